//! The id of a call, which is the same wherever the call is judged, so that it is stored once.

use std::hash::{BuildHasher, RandomState};
use std::time::SystemTime;

/// The time comes first, so that the store's indexes grow at one end.
pub fn new() -> String {
    let millis = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
    format!("{millis:012x}{:016x}", RandomState::new().hash_one(std::process::id()))
}
