//! `hookward-hook`, the program that agents call: it hands a payload to whoever judges it and prints the reply.
//!
//! Every tool call waits for this program to load, so it has no runtime, no parser and no rules.
//!
//! Internal to Hookward: no stable API.

mod call;
mod child;
mod parent;
pub mod payload;

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

pub use call::main;
#[cfg(unix)]
pub use system::start_without_runtime;
