//! Agents in containers. Only on Linux does a container share the daemon's kernel, and so a socket with it.
//!
//! A *kit* is a folder for one user's containers: the programs, vendors' machine policy, the policy in force and a socket.

#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(not(target_os = "linux"), path = "unsupported.rs")]
mod system;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use self::system::{ContainerService, withdraw_hooks};

/// What a container is to mount.
#[derive(Serialize, Deserialize)]
pub struct KitFolders {
    pub kit: PathBuf,
    /// The names in the kit's `etc`, one for each folder of machine policy.
    pub policy_folders: Vec<String>,
}

/// An agent that was seen to run where no hook of ours can reach it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct UnreachedAgent {
    /// Empty if it runs as root, or as an id that is nobody's here.
    pub user: String,
    pub agent: &'static str,
    /// As in "Docker container 3f2a9c0d41b7".
    pub container: String,
}
