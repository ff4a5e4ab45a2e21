//! Reading one user's settings, within limits. Each file is read once.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use hookward_adapters::loads::{HOME_VARIABLES, PLUGIN_VARIABLES, PROJECT_VARIABLES};
use hookward_adapters::mcp_files;
use hookward_adapters::setup::Home;
use hookward_events::{Scope, text};
use hookward_installer::Format;
use hookward_platform::files;
pub(super) use hookward_platform::files::slashed;
use serde_json::Value;

use super::Client;
use super::digests::Digests;
use crate::mcp::identity::Surroundings;
use crate::mcp::secrets::Secrets;

const FILE_BYTES: u64 = 16 << 20;
/// Of one folder's entries, this many are looked at.
const MOST_NAMES: usize = 2000;
const MOST_PROBLEMS: usize = 20;
const MOST_PARENTS: usize = 32;

#[derive(Clone, Copy, Default)]
pub(super) struct Hashing {
    pub programs: bool,
    pub folders: bool,
}

impl Hashing {
    pub const ALL: Self = Self { programs: true, folders: true };
}

/// A file or folder that a template stands for.
#[derive(Clone)]
pub(super) struct Place {
    pub path: String,
    pub scope: Scope,
    /// The project that it is in, or that the call is made in.
    pub project: Option<String>,
}

pub(super) struct Reader<'a> {
    pub home: Home<'a>,
    /// With forward slashes.
    home_path: String,
    machine: bool,
    pub hashing: Hashing,
    pub digests: Digests,
    /// `None` for a file that is there and cannot be read.
    documents: RefCell<BTreeMap<String, Option<Rc<Value>>>>,
    listed: RefCell<BTreeSet<String>>,
    program_folders: OnceCell<Vec<PathBuf>>,
    problems: RefCell<BTreeSet<String>>,
}

impl<'a> Reader<'a> {
    pub fn new(home: Home<'a>, machine: bool, hashing: Hashing) -> Self {
        Self {
            home,
            home_path: slashed(home.path).trim_end_matches('/').to_owned(),
            machine,
            hashing,
            digests: Digests::default(),
            documents: RefCell::default(),
            listed: RefCell::default(),
            program_folders: OnceCell::new(),
            problems: RefCell::default(),
        }
    }

    pub fn complain(&self, problem: String) {
        let mut problems = self.problems.borrow_mut();
        if problems.len() < MOST_PROBLEMS {
            problems.insert(problem);
        }
    }

    pub fn problems(&self) -> BTreeSet<String> {
        self.problems.take()
    }

    /// The files that were looked for, and the folders that were listed.
    pub fn paths_tried(&self) -> Vec<String> {
        self.documents.borrow().keys().chain(self.listed.borrow().iter()).cloned().collect()
    }

    /// Null if the file is missing, and `None` if it cannot be read.
    pub fn try_document(&self, path: &str) -> Option<Rc<Value>> {
        let read = || {
            let document =
                read_document(path).map_err(|why| self.complain(format!("{path} cannot be read: {why}")));
            document.ok().map(Rc::new)
        };
        self.documents.borrow_mut().entry(path.to_owned()).or_insert_with(read).clone()
    }

    pub fn document(&self, path: &str) -> Rc<Value> {
        self.try_document(path).unwrap_or_default()
    }

    /// The first of these files in `folder` that has anything in it.
    pub fn first_document(&self, folder: &str, names: &[&str]) -> Rc<Value> {
        let mut documents = names.iter().map(|name| self.document(&format!("{folder}/{name}")));
        documents.find(|document| !document.is_null()).unwrap_or_default()
    }

    /// The document at a template that is not in a project.
    pub fn settings(&self, client: &str, template: &str) -> Rc<Value> {
        self.locate(client, template).map(|place| self.document(&place.path)).unwrap_or_default()
    }

    pub fn locate(&self, client: &str, template: &str) -> Option<Place> {
        let is_in_home = template.starts_with(['~', '{']) && !template.starts_with("{managed}");
        if !is_in_home && !self.machine {
            return None;
        }
        let scope = if is_in_home { Scope::User } else { Scope::Managed };
        Some(Place { path: mcp_files::locate(client, template, self.home)?, scope, project: None })
    }

    /// Each path once, and as the user's where a project's is the same. A last part may be `*.json`.
    pub fn places<T: AsRef<str>>(
        &self,
        client: &Client,
        templates: impl IntoIterator<Item = T>,
    ) -> Vec<Place> {
        let mut places = Vec::new();
        for template in templates {
            let template = template.as_ref();
            let Some(inside) = template.strip_prefix("./") else {
                places.extend(self.locate(client.id, template));
                continue;
            };
            places.extend(client.projects.iter().map(|project| Place {
                path: format!("{project}/{inside}"),
                scope: Scope::Project,
                project: Some(project.clone()),
            }));
        }
        places.sort_by_key(|place| place.scope == Scope::Project);
        let mut seen = BTreeSet::new();
        let expanded = places.into_iter().flat_map(|place| self.matching(place));
        expanded.filter(|place| seen.insert(place.path.clone())).collect()
    }

    fn matching(&self, place: Place) -> Vec<Place> {
        let Some(folder) = place.path.strip_suffix("/*.json") else { return vec![place] };
        let names = self.names(folder).into_iter().filter(|name| name.ends_with(".json"));
        names.map(|name| Place { path: format!("{folder}/{name}"), ..place.clone() }).collect()
    }

    /// Sorted.
    pub fn names(&self, folder: &str) -> Vec<String> {
        self.listed.borrow_mut().insert(folder.to_owned());
        let entries = std::fs::read_dir(folder).into_iter().flatten().flatten().take(MOST_NAMES + 1);
        let mut names: Vec<String> =
            entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        if names.len() > MOST_NAMES {
            self.complain(format!("{folder} has more than the limit of {MOST_NAMES} entries"));
        }
        names.sort();
        names
    }

    /// A path as it is reported, which is the same for every user who has it in their home.
    pub fn shown(&self, path: &str) -> String {
        match path
            .strip_prefix(&self.home_path)
            .filter(|rest| rest.starts_with('/') && !self.home_path.is_empty())
        {
            Some(rest) => shown_text(&format!("~{rest}")),
            None => shown_text(path),
        }
    }
}

/// Someone else's text, without what looks like a key.
pub(super) fn shown_text(said: &str) -> String {
    text::cut(&Secrets::default().mask(text::cut(said, 4096)), 300).to_owned()
}

fn read_document(path: &str) -> anyhow::Result<Value> {
    let text = match files::read_text_bounded(path, FILE_BYTES) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(Value::Null);
        }
        text => text?,
    };
    // A call waits for this, and the strict reader is much the faster.
    match serde_json::from_str(&text) {
        Ok(plain) => Ok(plain),
        Err(_) => Ok(Format::of(path).parse(&text)?),
    }
}

/// Agents also read the settings of the folders above a project, and of the repository that a worktree belongs to.
pub(super) fn with_parents(projects: &[String]) -> Vec<String> {
    let mut all: Vec<String> = Vec::new();
    for project in projects.iter().map(slashed).filter(|own| Path::new(own).is_absolute()) {
        for folder in Path::new(&project).ancestors().take(MOST_PARENTS).filter_map(Path::to_str) {
            let folder = folder.trim_end_matches('/');
            if all.iter().any(|known| known == folder) {
                break;
            }
            all.push(folder.to_owned());
            let link = files::read_text_bounded(format!("{folder}/.git"), 4096).unwrap_or_default();
            if let Some((repository, _)) = link.trim_start_matches("gitdir: ").split_once("/.git/worktrees/")
            {
                all.push(repository.to_owned());
            }
        }
    }
    all
}

/// Where a server or a hook is set up.
pub(super) struct Setting<'a> {
    pub reader: &'a Reader<'a>,
    pub project: Option<&'a str>,
    pub plugin_folder: Option<&'a str>,
}

impl Surroundings for Setting<'_> {
    fn expand(&self, word: &str) -> String {
        let mut word = word.replace("${/}", "/");
        let folders = [
            (PLUGIN_VARIABLES, self.plugin_folder),
            (PROJECT_VARIABLES, self.project),
            (HOME_VARIABLES, Some(self.home())),
        ];
        for (names, folder) in folders {
            let Some(folder) = folder.filter(|_| word.contains('$')) else { continue };
            for name in names {
                word = word
                    .replace(&format!("${{{name}}}"), folder)
                    .replace(&format!("${name}/"), &format!("{folder}/"));
            }
        }
        word
    }

    fn folder(&self) -> Option<&str> {
        self.project
    }

    fn find_program(&self, name: &str) -> Option<String> {
        let reader = self.reader;
        let folders = reader.program_folders.get_or_init(|| hookward_installer::program_folders(reader.home));
        let endings: &[&str] = if cfg!(windows) { &[".exe", ".cmd", ""] } else { &[""] };
        let mut paths = folders
            .iter()
            .flat_map(|folder| endings.iter().map(move |end| folder.join(format!("{name}{end}"))));
        paths.find(|path| path.is_file())?.to_str().map(slashed)
    }

    fn home(&self) -> &str {
        &self.reader.home_path
    }
}
