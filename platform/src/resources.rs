//! What this process uses of the machine.

use std::time::Duration;

use crate::system;

/// The processor time of all its threads so far. Zero if the system will not say.
pub fn processor_time() -> Duration {
    system::resources::processor_time().unwrap_or_default()
}

/// Gives freed memory back to the system, where the allocator would otherwise keep it.
pub fn release_freed_memory() {
    system::resources::release_freed_memory();
}

/// Keeps this process's memory out of core dumps from now on, for one that holds secrets.
pub fn forbid_core_dumps() {
    static ONCE: std::sync::Once = std::sync::Once::new();
    ONCE.call_once(system::resources::forbid_core_dumps);
}
