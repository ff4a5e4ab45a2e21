//! `hookward-hook`, the program that agents call: it hands a payload to whoever judges it and prints the reply.
//!
//! Every tool call waits for this program to load, so it has no runtime, no parser and no rules. It also holds
//! what it must agree on with the daemon: where things are, and how messages and spools are framed.
//!
//! Internal to Hookward: no stable API.

mod call;
mod child;
pub mod frame;
pub mod layout;
pub mod message;
mod parent;
pub mod payload;
pub mod settings;
pub mod spool;

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

pub use call::main;
#[cfg(unix)]
pub use system::start_without_runtime;
pub use system::{Until, connect};
