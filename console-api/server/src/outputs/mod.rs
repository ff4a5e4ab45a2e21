//! Outputs: where findings, coverage alarms and events are sent.
//!
//! A record joins the `queue` in the transaction that stores it. `delivery` takes it from there, and
//! `protocols`, `slack` and `ocsf` give it its form. `edit` is how an administrator sets an output.

pub mod bounds;
mod config;
pub mod delivery;
mod edit;
pub mod health;
mod line;
mod ocsf;
mod progress;
mod protocols;
pub mod queue;
pub mod repeats;
mod reply;
mod slack;

pub use self::config::{OutputFormat, OutputKind, OutputSettings, Topic, exists, remove};
pub use self::edit::{NewOutput, set};
