//! Finds the transcripts in a home.

use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use hookward_adapters::setup::Home;
use hookward_adapters::transcript::{Format, Layout, Source};
use hookward_adapters::{VENDORS, Vendor};
use hookward_events::Os;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

/// One transcript. A database's size and time include those of its write-ahead log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Found {
    pub agent: String,
    pub path: PathBuf,
    pub size: u64,
    /// In Unix milliseconds.
    pub modified: i64,
    /// Which of the agent's kinds of file this is.
    kind: usize,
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
        let name = path.file_name().and_then(|name| name.to_str());
        self.source.zip(name).is_some_and(|(source, name)| (source.is_named)(name))
    }

    /// The regular file at `path`, as one of this kind.
    pub(crate) fn found(&self, path: PathBuf) -> Option<Found> {
        let own = fs::metadata(&path).ok().filter(Metadata::is_file)?;
        let (mut size, mut modified) = (own.len(), modified(&own));
        if matches!(self.format.layout, Layout::Table { .. })
            && let Ok(log) = fs::metadata(with_suffix(&path, "-wal"))
        {
            size += log.len();
            modified = modified.max(self::modified(&log));
        }
        Some(Found { agent: self.vendor.id.to_owned(), path, size, modified, kind: self.index })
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

    fn files(&self, home: Home) -> Vec<Found> {
        let (Some(source), Some((start, rest))) = (self.source, self.folder(home)) else { return Vec::new() };
        let mut folders = vec![start];
        for part in rest.split('/').skip(1) {
            folders = match part {
                "*" => folders
                    .iter()
                    .flat_map(fs::read_dir)
                    .flatten()
                    .flatten()
                    .map(|entry| entry.path())
                    .collect(),
                _ => folders.iter().map(|folder| folder.join(part)).collect(),
            };
        }
        let entries =
            folders.iter().flat_map(|folder| WalkDir::new(folder).min_depth(1).max_depth(source.depth));
        let named = entries.flatten().filter(|entry| self.is_named(entry.path()));
        named.filter_map(|entry| self.found(entry.into_path())).collect()
    }
}

impl Found {
    /// None if this came from a release that knows other kinds.
    pub(crate) fn kind(&self) -> Option<Kind> {
        Kind::all().find(|kind| kind.index == self.kind && kind.vendor.id == self.agent)
    }
}

/// The transcripts in `home` that may grow. Prompt histories are left out, as they only repeat the sessions.
pub fn discover(home: &Path, env: &[(String, String)]) -> Vec<Found> {
    discover_where(home, env, |kind| !kind.is_history())
}

pub(crate) fn discover_where(
    home: &Path,
    env: &[(String, String)],
    wanted: impl Fn(&Kind) -> bool,
) -> Vec<Found> {
    let home = Home { os: Os::HOST, path: &home.to_string_lossy(), env };
    let mut found: Vec<_> = Kind::all().filter(wanted).flat_map(|kind| kind.files(home)).collect();
    sort(&mut found);
    found
}

/// Sorts as text, which puts a session's file before the folder of its subagents.
pub(crate) fn sort(found: &mut Vec<Found>) {
    found.sort_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
    found.dedup_by(|a, b| a.path.as_os_str() == b.path.as_os_str());
}

/// The folders to watch for what [`discover`] finds. Only those that exist are given.
pub fn roots(home: &Path, env: &[(String, String)]) -> Vec<Root> {
    let home = Home { os: Os::HOST, path: &home.to_string_lossy(), env };
    let root = |kind: Kind| {
        let (path, rest) = kind.folder(home)?;
        path.is_dir().then_some(Root { path, recursive: !rest.is_empty() || kind.source?.depth > 1 })
    };
    let mut roots: Vec<_> = Kind::all().filter(|kind| !kind.is_history()).filter_map(root).collect();
    roots.sort();
    roots.dedup();
    roots
}

pub(crate) fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

fn modified(metadata: &Metadata) -> i64 {
    let age = metadata.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    age.and_then(|age| age.as_millis().try_into().ok()).unwrap_or_default()
}
