//! Findings and events: taking them in once each, finding them again, and letting them expire.

pub mod events;
pub mod findings;
pub mod rollups;
mod search;
pub mod store;
pub mod upload;
