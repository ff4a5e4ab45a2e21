//! Findings and events: storing each one once, and searching them.

pub mod events;
pub mod findings;
pub mod rollups;
mod search;
pub mod store;
pub mod upload;
