//! The sync service: what a device and its console exchange.
//!
//! Reporting, pulling policy and uploading are three jobs, and none needs another to succeed. The daemon runs each on its
//! own schedule, and `hookward sync` runs them all now.

mod agenda;
mod api;
mod heartbeat;
mod hunts;
mod inbox;
mod link;
mod pacing;
mod pull;
mod requests;
mod schedule;
mod service;
#[cfg(test)]
mod tests;
mod trial;
mod upload;

pub(crate) use self::heartbeat::{Agents, trail};
pub(crate) use self::link::ConsoleLink;
pub(crate) use self::schedule::{CHORES, CurrentSchedule};
pub(crate) use self::service::SyncService;
pub use self::service::Synced;
