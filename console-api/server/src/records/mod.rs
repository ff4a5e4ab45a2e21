//! Findings and events: storing each one once, and searching them.

pub mod events;
pub mod findings;
pub mod rollups;
mod rule_devices;
mod search;
pub mod store;
pub mod triage;
pub mod upload;
