//! What an uninstall must remember, in `hooks.json` in our state folder.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use hookward_adapters::setup::{Content, Edit};
use hookward_platform::files;
use serde::{Deserialize, Serialize};

use crate::host::Host;
use crate::plan::Undo;

const FORMAT: u32 = 1;
const FILE: &str = "hooks.json";
const LOCK: &str = "hooks.lock";
const BYTES: u64 = 256 * 1024 * 1024;

/// For each agent, what its users have set up for themselves.
pub type Claims = BTreeMap<String, Vec<String>>;

/// For each install, the values that it keeps in a file of machine policy that holds no hook.
pub type Pins = BTreeMap<String, Vec<Edit>>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    format: u32,
    /// The agents that a managed uninstall keeps unhooked until the next install.
    pub suspended: BTreeSet<String>,
    /// The machine's files, or those of the one user.
    pub own: Memory,
    /// What a managed install put in each user's home. Only that user's child acts on it.
    pub homes: BTreeMap<String, Memory>,
    /// What the one user asked for: each agent, with the variables that moved its folder then.
    pub asked: BTreeSet<(String, Vec<(String, String)>)>,
    /// How many folders were made to hold this file.
    folders_made: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    pub files: BTreeMap<String, Record>,
    /// The folders that we made.
    pub folders: BTreeSet<String>,
    pub claims: Claims,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// Each install that uses the file, with a digest of what it last wanted there.
    pub holders: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Pins::is_empty")]
    pub pins: Pins,
    /// How to find our part in it.
    pub withdrawn: Content,
    pub undo: Undo,
}

impl Memory {
    pub fn holds(&self, agent: &str) -> bool {
        self.files
            .values()
            .flat_map(|record| record.holders.keys())
            .any(|holder| holder.split(' ').next() == Some(agent))
    }

    pub fn files_of<'a>(&'a self, holder: &'a str) -> impl Iterator<Item = (&'a String, &'a Record)> {
        self.files.iter().filter(move |(_, record)| record.holders.contains_key(holder))
    }
}

impl Ledger {
    pub fn read(state: &Path) -> anyhow::Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let path = state.join(FILE);
        let bytes = match files::read_bounded(&path, BYTES) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            read => read.with_context(|| format!("cannot read {}", path.display()))?,
        };
        let damaged = || {
            format!("{} is damaged; delete it, and Hookward finds its hooks by their lines", path.display())
        };
        let Version { format } = serde_json::from_slice(&bytes).with_context(damaged)?;
        if format > FORMAT {
            bail!("{} has format {format}, from a newer Hookward; upgrade this one", path.display());
        }
        serde_json::from_slice(&bytes).with_context(damaged)
    }

    /// The claims of all users together.
    pub fn claims(&self) -> Claims {
        let mut all = Claims::new();
        for (agent, claims) in self.homes.values().flat_map(|home| &home.claims) {
            let merged = all.entry(agent.clone()).or_default();
            merged.extend(claims.iter().cloned());
            merged.sort();
            merged.dedup();
        }
        all
    }

    fn is_empty(&self) -> bool {
        *self == Self { format: self.format, folders_made: self.folders_made, ..Self::default() }
    }
}

/// The ledger, held against every other installer until this is closed.
pub struct Book {
    pub ledger: Ledger,
    saved: Ledger,
    state: PathBuf,
    mode: u32,
    /// `None` in a dry run, which writes nothing.
    lock: Option<File>,
    staged: bool,
}

impl Book {
    pub fn open(host: &Host) -> anyhow::Result<Self> {
        let state = host.state.clone();
        let staged = host.root.is_some();
        let lock = || -> std::io::Result<_> {
            if let Some(root) = &host.root {
                files::create_dirs(root, 0o755)?;
                crate::apply::stays_inside(root, &state.join(FILE))?;
            }
            loop {
                let made = files::create_dirs(&state, if host.managed || staged { 0o755 } else { 0o700 })?;
                let lock = files::open_private(state.join(LOCK))?;
                lock.lock()?;
                // Whoever held it may have emptied the ledger and removed the folder.
                if state.join(LOCK).exists() {
                    return Ok((Some(lock), made.len()));
                }
            }
        };
        let (lock, made) = if host.dry_run { Ok((None, 0)) } else { lock() }
            .with_context(|| format!("cannot write to {}", state.display()))?;
        let saved = match Ledger::read(&state) {
            // An ordinary user may try a managed install dry, and cannot read root's ledger.
            Err(_) if host.dry_run => Ledger::default(),
            read => read?,
        };
        let ledger = Ledger { format: FORMAT, folders_made: saved.folders_made.max(made), ..saved.clone() };
        Ok(Self { ledger, saved, state, mode: if staged { 0o644 } else { 0o600 }, lock, staged })
    }

    pub fn save(&mut self) -> anyhow::Result<()> {
        if self.lock.is_some() && self.ledger != self.saved {
            let path = self.state.join(FILE);
            files::write_atomic(&path, serde_json::to_vec_pretty(&self.ledger)?, self.mode)
                .with_context(|| format!("cannot write {}", path.display()))?;
            self.saved = self.ledger.clone();
        }
        Ok(())
    }

    /// Saves the ledger. One with nothing to remember leaves no trace.
    pub fn close(mut self) -> anyhow::Result<()> {
        self.ledger.homes.retain(|_, home| *home != Memory::default());
        let writes = self.lock.is_some();
        let empty = self.ledger.is_empty();
        if !empty {
            self.save()?;
        }
        if writes && (empty || self.staged) {
            let _ = fs::remove_file(self.state.join(LOCK));
        }
        if writes && empty {
            let _ = fs::remove_file(self.state.join(FILE));
            let _ = self.state.ancestors().take(self.ledger.folders_made).try_for_each(fs::remove_dir);
        }
        Ok(())
    }
}
