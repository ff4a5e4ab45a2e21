//! The operating system: users and homes, files, child processes, local sockets, services and the registry.
//!
//! Each public module is the same on every system. The calls behind them are in `unix/` and `windows/`.
//!
//! Internal to Hookward: no stable API.

pub mod files;
pub mod homes;
pub mod host;
pub mod lasting;
#[cfg(target_os = "linux")]
pub mod linux;
pub mod process;
pub mod random;
pub mod registry;
pub mod resources;
pub mod service;
mod sid;
pub mod socket;
pub mod user_child;
pub mod users;
pub mod wrapper;

#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod system;

/// For the fuzz targets.
pub mod parsers {
    pub use crate::sid::Id as SecurityId;
    #[cfg(unix)]
    pub use crate::system::{passwd_line, proxy_exceptions_in, quoted_property};
}

/// What the relay needs on Windows. Elsewhere it does without this crate.
#[cfg(windows)]
pub mod relay {
    pub use crate::system::{admin_owns, append_to_own, connect, current_id, is_squatted};
}
