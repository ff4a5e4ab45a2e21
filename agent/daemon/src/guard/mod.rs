//! The file guard: a process of its own that refuses agents the opens of protected files. Only Linux has one.
//!
//! `docs/protect.md` says what it holds against, and what it does not.

#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(not(target_os = "linux"), path = "unsupported.rs")]
mod system;

use std::sync::Arc;

use hookward_protocol::layout::Layout;

pub use self::system::{GuardService, HookCaller, serve_guard, serve_holder, serve_reader, serve_tag};
use crate::health::Health;
use crate::notices::Notices;
use crate::protect::projects::Projects;

/// The subcommand that is the guard.
pub const GUARD_CHILD: &str = "guard-files";
/// The subcommand that finds one user's files, and holds them open until the guard has marked them.
pub const HOLDER_CHILD: &str = "hold-protected-files";
/// The subcommand that looks up guarded files for a hook, as its user.
pub const READER_CHILD: &str = "read-guarded-files";
/// The subcommand that tags an agent's process, as its user.
pub const TAG_CHILD: &str = "tag-agent";

/// What the service is handed.
#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux has a guard"))]
pub(crate) struct Surroundings {
    pub layout: Layout,
    pub health: Arc<Health>,
    pub notices: Arc<Notices>,
    pub projects: Arc<Projects>,
}

/// How the guard stands for one user.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Standing {
    pub holds: bool,
    /// What it does not cover, as coverage words a gap.
    pub gaps: Vec<String>,
}
