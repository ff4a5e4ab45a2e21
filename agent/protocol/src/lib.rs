//! What the relay and the daemon must agree on: where things are, and how messages and spools are framed.
//!
//! The relay links this crate, and every tool call waits for the relay to load. So it has next to no dependencies.
//!
//! Internal to Hookward: no stable API.

pub mod call_id;
pub mod environment;
pub mod frame;
pub mod layout;
pub mod lookup;
pub mod message;
pub mod settings;
pub mod spool;

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

pub use system::{Stream, Until, connect};
