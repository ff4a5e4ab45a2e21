//! What changes devices (enrolment, heartbeats, silence, an administrator), and the lists of the fleet.

mod alarms;
pub mod changes;
pub mod days;
pub mod enrol;
mod facets;
pub mod heartbeat;
pub mod history;
pub mod identity;
pub mod inventory;
pub mod items;
pub mod listing;
pub mod presence;
pub mod refusals;
pub mod report;
pub mod roster;
mod trail;
