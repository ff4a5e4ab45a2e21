//! Sessions that ran in a container which shares the user's agent folder. They say nothing of this machine's hooks.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use hookward_events::Os;
use serde::{Deserialize, Serialize};

/// The notes that hold a [`SessionElsewhere`], by `USER/AGENT`.
pub const NOTES: &str = "elsewhere/";
/// The homes of the usual images for development.
const CONTAINER_HOMES: [&str; 3] = ["/home/vscode", "/home/node", "/home/codespace"];

/// The latest such session in which a call ran that a hook should have seen.
#[derive(Serialize, Deserialize)]
pub struct SessionElsewhere {
    pub user: String,
    pub agent: String,
    pub session_id: String,
    pub time: i64,
}

/// What tells a folder of this machine's from another's, without touching a mount.
pub struct LocalFolders {
    os: Os,
    home: String,
    /// The names in `/`.
    top: HashSet<String>,
}

impl LocalFolders {
    pub fn now(home: &str) -> Self {
        let entries = fs::read_dir("/").into_iter().flatten().flatten();
        let top = entries.map(|entry| entry.file_name().to_string_lossy().to_lowercase()).collect();
        Self { os: Os::HOST, home: home.to_owned(), top }
    }

    /// Only the top of a path counts, since a project on this machine may have been deleted since.
    pub fn lacks(&self, folder: &str) -> bool {
        let Some(first) = folder.strip_prefix('/').and_then(|rest| rest.split('/').next()) else {
            return false;
        };
        let is_in = |parent: &str| Path::new(folder).starts_with(parent);
        if first.is_empty() || is_in(&self.home) {
            return false;
        }
        match self.os {
            // Git Bash writes a drive as `/c`.
            Os::Windows => first.len() > 1,
            _ if self.os == Os::Macos && first == "home" => true,
            _ => {
                CONTAINER_HOMES.into_iter().any(is_in)
                    || (!self.top.is_empty() && !self.top.contains(&first.to_lowercase()))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_is_elsewhere_only_if_this_machine_cannot_have_had_it() {
        for (os, folder, is_elsewhere) in [
            (Os::Linux, "/workspaces/app", true),
            (Os::Linux, "/home/vscode/app", true),
            (Os::Linux, "/home/node/app", false),
            (Os::Linux, "/tmp/deleted", false),
            (Os::Linux, "", false),
            (Os::Macos, "/home/ubuntu/app", true),
            (Os::Windows, "/workspaces/app", true),
            (Os::Windows, "/c/src/app", false),
            (Os::Windows, r"D:\app", false),
        ] {
            let local =
                LocalFolders { os, home: "/home/node".into(), top: ["home".into(), "tmp".into()].into() };
            assert_eq!(local.lacks(folder), is_elsewhere, "{folder}");
        }
    }
}
