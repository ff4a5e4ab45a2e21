//! A policy folder as text, wherever it came from: a disk, a bundle, or nowhere.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::problem::{File, Problem, Problems};
use crate::ruleset::Language;

pub(crate) const SETTINGS_FILE: &str = "policy.toml";
const MAX_FILE_BYTES: u64 = 4 * 1024 * 1024;
const MAX_FOLDER_BYTES: usize = 8 * 1024 * 1024;

static CATALOG: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/catalog.rs"));

/// The default is no folder at all: the built-in catalog, monitoring.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Source {
    /// `policy.toml` and what is under `rules/`, by path within the folder.
    pub files: BTreeMap<String, String>,
    /// The copy of the catalog that a bundle carries. Without one, this program's own applies.
    pub(crate) catalog: Option<BTreeMap<String, String>>,
    /// The rest of that copy: the rules that the bundle's oldest release cannot load, under the release that can.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) later_catalog: BTreeMap<String, BTreeMap<String, String>>,
    #[serde(skip)]
    folder: PathBuf,
}

impl Source {
    pub fn of<'a>(files: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        Self {
            files: files.into_iter().map(|(path, text)| (path.into(), text.into())).collect(),
            ..Self::default()
        }
    }

    /// The built-in catalog as a folder of rules with their tests.
    pub fn of_catalog() -> Self {
        let mut source = Self::of([(SETTINGS_FILE, "builtin_rules = false")]);
        source.files.extend(CATALOG.iter().map(|(path, text)| (format!("rules/{path}"), (*text).to_owned())));
        source
    }

    pub fn read(folder: impl AsRef<Path>) -> Result<Self, Problems> {
        let folder = folder.as_ref();
        if !folder.is_dir() {
            let problem = Problem::in_file(folder.display(), "there is no such folder");
            return Err(problem
                .help("Name the folder that holds policy.toml and rules/. `hookward rules new` makes one.")
                .into());
        }
        let mut source = Self { folder: folder.to_owned(), ..Self::default() };
        let mut problems = Problems::default();
        let mut bytes = 0;
        let entries = WalkDir::new(folder).min_depth(1).follow_links(true).sort_by_file_name().into_iter();
        let is_hidden = |entry: &walkdir::DirEntry| entry.file_name().as_encoded_bytes().starts_with(b".");
        // Outside rules/, only the first two levels are searched for rules that lie in the wrong place.
        let is_near =
            |entry: &walkdir::DirEntry| entry.depth() <= 2 || entry.path().starts_with(folder.join("rules"));
        for entry in entries.filter_entry(|entry| !is_hidden(entry) && is_near(entry)) {
            let path = match entry {
                Ok(entry) if entry.file_type().is_file() => entry.into_path(),
                Err(error) if error.path().is_none_or(|path| is_read(&relative(path, folder))) => {
                    return Err(Problem::in_file(folder.display(), format!("cannot read it: {error}")).into());
                }
                _ => continue,
            };
            let name = relative(&path, folder);
            if name == SETTINGS_FILE || (is_read(&name) && is_yaml(&name)) {
                let text = problems.note(read_text(&path)).unwrap_or_default();
                bytes += text.len();
                source.files.insert(name, text);
            } else {
                problems.0.extend(misplaced(&path, &name));
            }
            if bytes > MAX_FOLDER_BYTES {
                return Err(
                    Problem::in_file(folder.display(), "its rules and tests come to more than 8 MB").into()
                );
            }
        }
        problems.or(source)
    }

    /// The catalog's files, by path within the catalog.
    pub(crate) fn catalog(&self) -> Vec<(&str, &str)> {
        match &self.catalog {
            Some(files) => {
                let later =
                    Language::ALL.iter().filter_map(|release| self.later_catalog.get(release.as_str()));
                files
                    .iter()
                    .chain(later.flatten())
                    .map(|(path, text)| (path.as_str(), text.as_str()))
                    .collect()
            }
            None => CATALOG.iter().copied().filter(|(path, _)| !is_test(path)).collect(),
        }
    }

    /// The same catalog, without the folder's own files.
    pub(crate) fn catalog_alone(&self) -> Self {
        Self { catalog: self.catalog.clone(), later_catalog: self.later_catalog.clone(), ..Self::default() }
    }

    pub(crate) fn settings_file(&self) -> File<'_> {
        self.file(SETTINGS_FILE, self.files.get(SETTINGS_FILE).map_or("", String::as_str))
    }

    /// The rule files, or else the test files.
    pub(crate) fn yaml_files(&self, tests: bool) -> impl Iterator<Item = File<'_>> {
        let chosen = self.files.iter().filter(move |(path, _)| is_yaml(path) && is_test(path) == tests);
        chosen.map(|(path, text)| self.file(path, text))
    }

    fn file<'a>(&self, path: &str, text: &'a str) -> File<'a> {
        File { name: self.folder.join(path).display().to_string(), text }
    }

    /// Whether every path is one that [`read`](Self::read) could have given, and so is safe to write.
    pub(crate) fn has_plain_paths(&self) -> bool {
        let is_plain =
            |part: &str| !part.is_empty() && !part.starts_with('.') && !part.contains(['\\', ':', '\0']);
        (self.files.keys()).all(|path| {
            path == SETTINGS_FILE || (is_read(path) && is_yaml(path) && path.split('/').all(is_plain))
        })
    }
}

fn relative(path: &Path, folder: &Path) -> String {
    path.strip_prefix(folder).unwrap_or(path).to_string_lossy().replace('\\', "/")
}

fn is_read(name: &str) -> bool {
    matches!(name, "" | "rules" | SETTINGS_FILE) || name.starts_with("rules/")
}

fn is_test(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(stem, _)| stem.ends_with("_tests"))
}

fn is_yaml(name: &str) -> bool {
    name.rsplit_once('.')
        .is_some_and(|(_, end)| end.eq_ignore_ascii_case("yaml") || end.eq_ignore_ascii_case("yml"))
}

/// A file that its author surely means to count, and that would silently not.
fn misplaced(path: &Path, name: &str) -> Option<Problem> {
    let lower = name.to_lowercase();
    let has_key = |text: &str, key: &str| text.lines().any(|line| line.starts_with(key));
    let is_rule = |text: String| has_key(&text, "severity:") && has_key(&text, "id:");
    let help = if matches!(lower.as_str(), SETTINGS_FILE | "policy.toml.txt") {
        "Name it policy.toml."
    } else if lower.ends_with(".yaml.txt") || lower.ends_with(".yml.txt") {
        "Remove `.txt` from its name."
    } else if is_yaml(name) && read_text(path).is_ok_and(is_rule) {
        "Rules go under rules/ in the policy folder. Move it there, or name the folder above rules/."
    } else {
        return None;
    };
    Some(Problem::in_file(path.display(), "this file would be ignored").help(help))
}

fn read_text(path: &Path) -> Result<String, Problems> {
    let mut bytes = Vec::new();
    let read =
        std::fs::File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
    let problem = |message: &str| Problem::in_file(path.display(), message);
    if read.map_err(|error| problem(&format!("cannot read it: {error}")))? as u64 > MAX_FILE_BYTES {
        return Err(problem("it is larger than 4 MB").into());
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        // A replaced character inside a pattern would quietly never match.
        (_, _, true) => Err(problem("it is not UTF-8 text").help("Save it as UTF-8.").into()),
        (text, ..) => Ok(text.replace("\r\n", "\n")),
    }
}
