//! This process's processor time and heap.

#![allow(unsafe_code, reason = "no library that we use wraps this call")]

use std::time::Duration;

use windows_sys::Win32::Foundation::FILETIME;
use windows_sys::Win32::System::Threading::{GetCurrentProcess, GetProcessTimes};

pub fn processor_time() -> Option<Duration> {
    let [mut created, mut ended, mut kernel, mut user] = [FILETIME::default(); 4];
    // SAFETY: the handle is always valid, and each pointer is to a `FILETIME` that outlives the call.
    let succeeded =
        unsafe { GetProcessTimes(GetCurrentProcess(), &mut created, &mut ended, &mut kernel, &mut user) };
    // A tick is 100 ns.
    let ticks = |time: FILETIME| u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime);
    (succeeded != 0).then(|| Duration::from_micros((ticks(kernel) + ticks(user)) / 10))
}

/// The heap gives up large free ranges by itself.
pub fn release_freed_memory() {}

/// Windows writes a dump only where an administrator has set that up, and a process cannot overrule them.
pub fn forbid_core_dumps() {}
