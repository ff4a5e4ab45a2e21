//! This process's processor time and heap. No library that we use wraps these calls.

#![allow(unsafe_code)]

use std::time::Duration;

use nix::libc;

pub fn processor_time() -> Option<Duration> {
    let mut time = std::mem::MaybeUninit::<libc::timespec>::zeroed();
    // SAFETY: the pointer is to a whole `timespec`, for which zeros are a valid value if the call fails.
    let time = unsafe {
        libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, time.as_mut_ptr());
        time.assume_init()
    };
    Some(Duration::new(time.tv_sec.try_into().ok()?, time.tv_nsec.try_into().ok()?))
}

/// By itself glibc gives back only the top of a heap.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub fn release_freed_memory() {
    // SAFETY: it takes no pointer, and touches only memory that is free.
    unsafe { libc::malloc_trim(0) };
}

#[cfg(target_os = "macos")]
pub fn release_freed_memory() {
    unsafe extern "C" {
        fn malloc_zone_pressure_relief(zone: *mut libc::c_void, goal: libc::size_t) -> libc::size_t;
    }
    // SAFETY: a null zone stands for all of them, and a goal of zero for as much as is free.
    unsafe { malloc_zone_pressure_relief(std::ptr::null_mut(), 0) };
}

/// musl unmaps each group of blocks as soon as all of it is free.
#[cfg(not(any(target_os = "macos", all(target_os = "linux", target_env = "gnu"))))]
pub fn release_freed_memory() {}

/// A limit on the dump's size would not hold where dumps go to a program, and children would inherit it.
#[cfg(target_os = "linux")]
pub fn forbid_core_dumps() {
    let _ = nix::sys::prctl::set_dumpable(false);
}

#[cfg(not(target_os = "linux"))]
pub fn forbid_core_dumps() {
    let none = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the pointer is to a whole `rlimit`, which outlives the call.
    unsafe { libc::setrlimit(libc::RLIMIT_CORE, &none) };
}
