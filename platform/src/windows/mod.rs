//! The system calls behind this crate, on Windows.

// Win32 is a C interface, and no well-kept crate wraps its tokens, access lists and pipes together.
#![allow(unsafe_code)]

mod accounts;
mod child;
mod desktop;
mod files;
mod id;
mod machine;
mod pipe;
pub mod resources;
mod security;
mod service;

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::windows::ffi::{OsStrExt, OsStringExt};
use std::os::windows::io::{FromRawHandle, OwnedHandle};

use windows_sys::Win32::Foundation::{HANDLE, INVALID_HANDLE_VALUE};

pub use self::accounts::*;
pub use self::child::*;
pub use self::files::*;
pub use self::id::{ADMIN, Id};
pub use self::machine::*;
pub use self::pipe::*;
pub use self::service::*;

/// A text as Win32 takes it.
fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}

/// The text at the start of a buffer that Win32 has filled.
fn narrow(buffer: &[u16]) -> OsString {
    OsString::from_wide(buffer.split(|&unit| unit == 0).next().unwrap_or_default())
}

/// For calls that give zero when they fail.
fn check(result: i32) -> io::Result<()> {
    if result == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// For calls that give an error's code, or zero.
fn check_code(code: u32) -> io::Result<()> {
    if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code.cast_signed())) }
}

fn has_code(error: &io::Error, code: u32) -> bool {
    error.raw_os_error() == Some(code.cast_signed())
}

/// # Safety
/// `handle` is what a call has just given, and nothing else closes it.
unsafe fn own(handle: HANDLE) -> io::Result<OwnedHandle> {
    if handle.is_null() || handle == INVALID_HANDLE_VALUE {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: it is open, and the caller hands it over.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}
