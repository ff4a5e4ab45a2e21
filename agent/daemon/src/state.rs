//! The files of the state folder, and who may read each. `docs/endpoint.md` lists them.

use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use hookward_platform::{files, users};
use hookward_protocol::layout::Layout;
use hookward_store::{Lifetime, OldPrograms, Recorder};
use semver::Version;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::release::swap::UpdateJournal;

pub const PUBLIC: u32 = 0o644;
pub const PRIVATE: u32 = 0o600;
/// A higher format may be written only when [`State::version_that_may_return`] gives none.
const FORMAT: u32 = 1;
const MOST_BYTES: u64 = 64 * 1024 * 1024;

/// A value that is kept as a JSON file of its own.
pub trait Saved: Serialize + DeserializeOwned {
    const FILE: &str;
    const MODE: u32;
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    value: T,
}

#[derive(Debug, thiserror::Error)]
#[error("it was written by a newer Hookward (format {0}). Upgrade Hookward")]
struct Newer(u32);

/// What this process is to the state folder.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// It alone installs and repairs hooks, and it goes on when the folder cannot be written.
    Daemon,
    /// It opens the services for itself, because no daemon answers.
    Command,
}

#[derive(Clone)]
pub struct State {
    pub layout: Layout,
}

impl State {
    pub fn find() -> Self {
        Self { layout: Layout::find() }
    }

    pub fn of_machine() -> Self {
        Self { layout: Layout::machine() }
    }

    /// Everything in the one folder.
    pub fn in_folder(folder: &Path) -> Self {
        Self { layout: Layout::user(folder) }
    }

    /// Whether this process may write the state and read everyone's records.
    pub fn is_ours(&self) -> bool {
        !self.layout.container && (!self.layout.machine || users::is_admin())
    }

    pub fn settings(&self) -> PathBuf {
        self.layout.config.join("hookward.toml")
    }

    pub fn policy_folder(&self) -> PathBuf {
        self.layout.config.join("policy")
    }

    pub fn store(&self) -> PathBuf {
        self.path(hookward_store::FILE)
    }

    pub(crate) fn start_recorder(&self, role: Role) -> Result<Recorder> {
        let lifetime = match role {
            Role::Daemon => Lifetime::Daemon,
            Role::Command => Lifetime::Command,
        };
        let state = self.clone();
        let old_programs = move || match state.version_that_may_return() {
            Some(_) => OldPrograms::MayReturn,
            None => OldPrograms::Gone,
        };
        Recorder::start(self.layout.clone(), lifetime, old_programs)
            .context("cannot start the store's writer")
    }

    /// While a self-update is on probation: the version that comes back if it fails. Nothing may be written that
    /// this version would refuse. Any user and any command can ask, with or without a daemon.
    pub fn version_that_may_return(&self) -> Option<Version> {
        // A journal that cannot be read brings no programs back.
        UpdateJournal::read(&self.layout.state).ok()?.version_that_may_return()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.layout.state.join(name)
    }

    pub fn user_key(&self, id: users::Id) -> PathBuf {
        self.path("keys").join(id.to_string())
    }

    /// Creates the folders, and mends their modes: a user's hook must reach the policy and their spool.
    pub fn prepare(&self) -> Result<()> {
        let folders =
            [(self.layout.state.clone(), 0o755), (self.path("keys"), 0o711), (self.layout.spools(), 0o1777)];
        // Where the state lies inside the settings' folder, whoever has that one has both.
        let outer = self
            .layout
            .state
            .parent()
            .filter(|outer| *outer == self.layout.config)
            .map(|outer| (outer.to_owned(), 0o755));
        for (folder, shared_mode) in outer.into_iter().chain(folders) {
            let made = if self.layout.machine {
                files::guard_dir(&folder, shared_mode)
            } else {
                files::create_dirs(&folder, 0o700).map(drop)
            };
            made.with_context(|| format!("cannot set up {}", folder.display()))?;
        }
        Ok(())
    }

    /// Fails if nothing in the folders may be believed. [`Self::prepare`] mends that.
    pub fn check_owner(&self) -> Result<()> {
        if self.layout.is_squatted() {
            bail!(
                "an ordinary user made {} or can write to it, so it is not used. Start the service, which mends that",
                self.layout.config.display()
            );
        }
        Ok(())
    }

    /// An open file to lock, so that processes take turns.
    pub fn lock_file(&self, name: &str) -> Result<File> {
        let path = self.path(&format!("{name}.lock"));
        files::open_private(&path).with_context(|| format!("cannot open {}", path.display()))
    }

    /// Waits for this process's turn, which lasts until the file is dropped.
    pub fn take_turn(&self, name: &str) -> Result<File> {
        let file = self.lock_file(name)?;
        file.lock()?;
        Ok(file)
    }

    pub fn load<T: Saved>(&self) -> Result<Option<T>> {
        let path = self.path(T::FILE);
        let read = || {
            let Some(bytes) = read_if_present(&path)? else { return Ok(None) };
            let Versioned { format, value } =
                serde_json::from_slice::<Versioned<&serde_json::value::RawValue>>(&bytes)?;
            ensure!(format <= FORMAT, Newer(format));
            Ok(Some(serde_json::from_str(value.get())?))
        };
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    /// For a value that can start afresh if its file is gone or damaged.
    pub fn load_or_default<T: Saved + Default>(&self) -> T {
        self.load().ok().flatten().unwrap_or_default()
    }

    /// A file in a newer format is left alone.
    pub fn save<T: Saved>(&self, value: &T) -> Result<()> {
        if let Some(newer) = self.load::<T>().err().filter(|error| error.is::<Newer>()) {
            return Err(newer);
        }
        write_if_changed(
            &self.path(T::FILE),
            &serde_json::to_vec(&Versioned { format: FORMAT, value })?,
            T::MODE,
        )
    }
}

pub fn read_if_present(path: &Path) -> std::io::Result<Option<Vec<u8>>> {
    match files::read_bounded(path, MOST_BYTES) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        bytes => bytes.map(Some),
    }
}

pub fn write_if_changed(path: &Path, bytes: &[u8], mode: u32) -> Result<()> {
    if read_if_present(path).is_ok_and(|old| old.as_deref() == Some(bytes)) {
        return Ok(());
    }
    files::write_atomic(path, bytes, mode).with_context(|| format!("cannot write {}", path.display()))
}
