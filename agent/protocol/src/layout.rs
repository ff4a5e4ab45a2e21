//! Where Hookward keeps things: in a container's kit, else for the whole machine if it was set up that way, else for one user.

use std::env;
use std::path::{Path, PathBuf};

use crate::system;

/// Where a container has the kit that its host has made for it. Only root can create this on the host itself.
pub const KIT: &str = "/hookward";

#[derive(Clone, Debug)]
pub struct Layout {
    /// Whether this is the machine's install, which no user's environment or file can redirect.
    pub machine: bool,
    /// Whether this is a container's view of its host's install.
    pub container: bool,
    pub config: PathBuf,
    pub state: PathBuf,
    pub socket: PathBuf,
}

impl Layout {
    pub fn find() -> Self {
        // This comes first, since mounting the kit at its own path also makes the machine's folders appear.
        if cfg!(target_os = "linux") && Path::new(KIT).join("socket").exists() {
            return Self::kit(Path::new(KIT));
        }
        if system::is_set_up_for_machine() {
            return Self::machine();
        }
        Self::own()
    }

    /// A folder that a host's daemon keeps for one user's containers.
    pub fn kit(folder: &Path) -> Self {
        Self {
            machine: false,
            container: true,
            config: folder.to_owned(),
            state: folder.join("state"),
            socket: folder.join("socket"),
        }
    }

    /// This user's own folder, whether or not it applies.
    pub fn own() -> Self {
        let chosen = env::var_os("HOOKWARD_HOME").filter(|home| !home.is_empty()).map(PathBuf::from);
        Self::user(&chosen.unwrap_or_else(|| env::home_dir().unwrap_or_default().join(".hookward")))
    }

    pub fn machine() -> Self {
        Self {
            machine: true,
            container: false,
            config: system::CONFIG.into(),
            state: system::STATE.into(),
            socket: system::SOCKET.into(),
        }
    }

    /// Everything in the one folder `home`.
    pub fn user(home: &Path) -> Self {
        let home = std::path::absolute(home).unwrap_or_else(|_| home.to_owned());
        Self {
            machine: false,
            container: false,
            config: home.clone(),
            socket: system::socket_of(&home),
            state: home,
        }
    }

    /// Whether an ordinary user made the machine's folder, or may have filled it. Nothing in it is believed then.
    pub fn is_squatted(&self) -> bool {
        self.machine && system::is_squatted()
    }

    /// Where the system keeps what a configuration profile sets, if it has such a thing.
    pub fn profile(&self) -> Option<&'static Path> {
        if self.machine { system::PROFILE.map(Path::new) } else { None }
    }

    pub fn spools(&self) -> PathBuf {
        self.state.join("spool")
    }

    /// What to answer when nobody can judge: see [`crate::message::ReplyTable`].
    pub fn replies(&self) -> PathBuf {
        self.state.join("replies")
    }
}
