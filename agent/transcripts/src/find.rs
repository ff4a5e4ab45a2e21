//! Finds the transcripts in a home.

use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Instant, UNIX_EPOCH};

use hookward_adapters::setup::Home;
use hookward_adapters::transcript::{Format, Layout, Source};
use hookward_adapters::{VENDORS, Vendor};
use hookward_events::Os;
use hookward_platform::files::Mounts;
use serde::{Deserialize, Serialize};

use crate::moved::Variable;
use crate::walk::{Unlisted, Walk};

/// One transcript. A database's size and time include those of its write-ahead log, and so it is with a folder of parts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Found {
    pub agent: String,
    #[serde(with = "any_path")]
    pub path: PathBuf,
    pub size: u64,
    /// In Unix milliseconds.
    pub modified: i64,
    /// Which of the agent's kinds of file this is.
    kind: usize,
}

/// A path in JSON, also one that is not UTF-8.
mod any_path {
    use std::ffi::OsString;
    use std::path::{Path, PathBuf};

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Written {
        Text(String),
        Units(OsString),
    }

    pub fn serialize<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
        match path.to_str() {
            Some(text) => text.serialize(serializer),
            None => path.as_os_str().serialize(serializer),
        }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
        Ok(match Written::deserialize(deserializer)? {
            Written::Text(text) => text.into(),
            Written::Units(units) => units.into(),
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reach {
    Everywhere,
    /// For when a listing has stalled, most likely on a link to a dead mount.
    LocalDisks,
}

/// What a search found, and what it could not look at.
#[derive(Default)]
pub struct Listing {
    pub files: Vec<Found>,
    pub unlisted: Vec<Unlisted>,
    /// The time ran out before the end.
    pub is_cut_short: bool,
}

/// A folder in which transcripts appear.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Root {
    pub path: PathBuf,
    /// They may lie in the folders below it.
    pub recursive: bool,
}

/// One kind of file of one agent.
#[derive(Clone, Copy)]
pub(crate) struct Kind {
    pub(crate) vendor: &'static Vendor,
    pub(crate) format: &'static Format,
    /// None for an export, which lies wherever it was saved.
    pub(crate) source: Option<&'static Source>,
    index: usize,
}

impl Kind {
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        VENDORS.iter().filter_map(|&vendor| Some((vendor, vendor.transcripts?))).flat_map(
            |(vendor, known)| {
                let kept = known.sources.iter().map(|source| (source.format, Some(source)));
                let formats = kept.chain(known.exports.iter().map(|&format| (format, None)));
                formats.enumerate().map(move |(index, (format, source))| Self {
                    vendor,
                    format,
                    source,
                    index,
                })
            },
        )
    }

    pub(crate) fn is_history(&self) -> bool {
        self.source.is_some_and(|source| source.is_history)
    }

    pub(crate) fn is_named(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        self.source.is_some_and(|source| (source.is_named)(&name))
    }

    /// The regular file at `path`, as one of this kind.
    pub(crate) fn found(&self, path: &Path) -> io::Result<Found> {
        let own = fs::metadata(path)?;
        if !own.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let mut size = own.len();
        let mut modified = modified(&own);
        let beside = match self.format.layout {
            Layout::Table { .. } => Some(with_suffix(path, "-wal")),
            Layout::Parts { folder, .. } => Some(path.with_file_name(folder)),
            _ => None,
        };
        if let Some(beside) = beside.and_then(|path| fs::metadata(path).ok()) {
            size = size.saturating_add(beside.len());
            modified = modified.max(self::modified(&beside));
        }
        Ok(Found {
            agent: self.vendor.id.to_owned(),
            path: path.to_owned(),
            size,
            modified,
            kind: self.index,
        })
    }

    /// The fixed start of the folder in `home`, and the parts after it, from the first `*` on.
    pub(crate) fn folder(&self, home: Home) -> Option<(PathBuf, &'static str)> {
        let template = self.source?.folder;
        if let Some(variable) = template.strip_prefix('$') {
            let folder = PathBuf::from(&home.env.iter().find(|(name, _)| name == variable)?.1);
            return folder.is_absolute().then_some((folder, ""));
        }
        let (fixed, rest) = template.split_at(template.find("/*").unwrap_or(template.len()));
        Some((self.vendor.setup.locate(fixed, home).into(), rest))
    }

    fn files(&self, start: PathBuf, rest: &str, walk: &mut Walk) -> Vec<Found> {
        let depth = self.source.map_or(1, |source| source.depth);
        let mut files = Vec::new();
        for folder in expand(start, rest, walk) {
            for path in walk.files(&folder, depth, |path| self.is_named(path)) {
                match self.found(&path) {
                    Ok(found) => files.push(found),
                    Err(cause) => walk.note(path, cause),
                }
            }
        }
        files
    }
}

/// The folders that `rest` names below `start`, where a part that is `*` stands for every folder there.
fn expand(start: PathBuf, rest: &str, walk: &mut Walk) -> Vec<PathBuf> {
    let mut folders = vec![start];
    for part in rest.split('/').skip(1) {
        folders = match part {
            "*" => folders.iter().flat_map(|folder| walk.entries(folder)).map(|entry| entry.path()).collect(),
            _ => folders.iter().map(|folder| folder.join(part)).collect(),
        };
    }
    folders
}

impl Found {
    /// None if this came from a release that knows other kinds.
    pub(crate) fn kind(&self) -> Option<Kind> {
        Kind::all().find(|kind| kind.index == self.kind && kind.vendor.id == self.agent)
    }
}

/// The agents whose transcripts can be read.
pub fn agents() -> impl Iterator<Item = &'static str> {
    VENDORS.iter().filter(|vendor| vendor.transcripts.is_some()).map(|vendor| vendor.id)
}

/// The transcripts in `home` that may grow. Prompt histories are left out, as they only repeat the sessions.
pub fn discover(home: &Path, env: &[Variable]) -> Vec<Found> {
    search(home, env, &[], Walk::default(), |kind| !kind.is_history()).files
}

/// As [`discover`] for one agent, also in the folders that each of `moved` gives it.
pub fn list(
    agent: &str,
    home: &Path,
    env: &[Variable],
    moved: &[Variable],
    reach: Reach,
    deadline: Instant,
) -> Listing {
    let stay_local = (reach == Reach::LocalDisks).then(Mounts::read);
    let walk = Walk { deadline: Some(deadline), stay_local, ..Walk::default() };
    search(home, env, moved, walk, |kind| kind.vendor.id == agent && !kind.is_history())
}

pub(crate) fn search(
    home: &Path,
    env: &[Variable],
    moved: &[Variable],
    mut walk: Walk,
    wanted: impl Fn(&Kind) -> bool,
) -> Listing {
    let mut files = Vec::new();
    for kind in Kind::all().filter(wanted) {
        for (start, rest) in folders(&kind, home, env, moved) {
            files.extend(kind.files(start, rest, &mut walk));
        }
    }
    sort(&mut files);
    walk.unlisted.sort_by(|a, b| a.path.cmp(&b.path));
    walk.unlisted.dedup_by(|a, b| a.path == b.path);
    Listing { files, unlisted: walk.unlisted, is_cut_short: walk.is_cut_short }
}

/// [`Kind::folder`] under `env`, and under each of `moved`.
fn folders(kind: &Kind, home: &Path, env: &[Variable], moved: &[Variable]) -> Vec<(PathBuf, &'static str)> {
    let path = home.to_string_lossy();
    let environments = [env].into_iter().chain(moved.chunks(1));
    let mut folders: Vec<_> =
        environments.filter_map(|env| kind.folder(Home { os: Os::HOST, path: &path, env })).collect();
    folders.sort();
    folders.dedup();
    folders
}

/// Sorts as text, which puts a session's file before the folder of its subagents.
pub(crate) fn sort(found: &mut Vec<Found>) {
    found.sort_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
    found.dedup_by(|a, b| a.path.as_os_str() == b.path.as_os_str());
}

/// The folders to watch for what [`list`] finds. Only those that exist are given.
pub fn roots(home: &Path, env: &[Variable], moved: &[Variable]) -> Vec<Root> {
    let mut roots = Vec::new();
    for kind in Kind::all().filter(|kind| !kind.is_history()) {
        let is_deep = kind.source.is_some_and(|source| source.depth > 1);
        for (path, rest) in folders(&kind, home, env, moved).into_iter().filter(|(path, _)| path.is_dir()) {
            if kind.source.is_some_and(|source| source.is_among_other_data) {
                let each = expand(path, rest, &mut Walk::default()).into_iter().filter(|path| path.is_dir());
                roots.extend(each.map(|path| Root { path, recursive: is_deep }));
            } else {
                roots.push(Root { path, recursive: is_deep || !rest.is_empty() });
            }
        }
    }
    roots.sort_by(|a, b| (&a.path, !a.recursive).cmp(&(&b.path, !b.recursive)));
    roots.dedup_by(|later, first| later.path == first.path);
    roots
}

pub(crate) fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

pub(crate) fn modified(metadata: &Metadata) -> i64 {
    let age = metadata.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    age.and_then(|age| age.as_millis().try_into().ok()).unwrap_or_default()
}
