//! A machine that exists only as data, for tests.

use std::collections::BTreeMap;

use hookward_events::Event;
use serde::{Deserialize, Serialize};

use super::{Answer, FileKind, Machine, Needs, Question};
use crate::paths::{self, Paths};
use crate::{Analysis, Place};

/// Linux follows no more links than this in one path.
const MOST_LINKS: usize = 40;

/// A path may be absolute, start with `~/`, or be relative to the call's folder. The folders above it exist too.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct DescribedMachine {
    /// Each file's text.
    pub files: BTreeMap<String, String>,
    /// Needed only for a folder with nothing in it.
    pub folders: Vec<String>,
    /// Each symbolic link's target. A relative one starts at the link's own folder.
    pub links: BTreeMap<String, String>,
    /// The agent's environment.
    pub variables: BTreeMap<String, String>,
    /// The work that any command which can lose some would lose, a phrase each.
    pub unsaved: Vec<String>,
}

impl DescribedMachine {
    /// Analyses `event` on this machine, with every look-up. The machine of `place` is not used.
    pub fn analyze(&self, event: &Event, place: &Place) -> Analysis {
        let analyze = |machine: &Machine| crate::analyze(event, &Place { machine: Some(machine), ..*place });
        Machine::new(Needs::ALL).consult(analyze, self.answerer(event, place))
    }

    /// What [`Machine::consult`] takes to have its questions about `event` answered.
    pub fn answerer<'m>(
        &'m self,
        event: &Event,
        place: &Place,
    ) -> impl Fn(&[Question]) -> Vec<Answer> + use<'m> {
        let paths = Paths::new(place);
        let cwd = crate::folder_of(event, &paths);
        let absolute = |path: &str| paths.absolute(if path == "~" { "~/" } else { path }, &cwd, false);
        let mut tree = Tree { described: self, entries: BTreeMap::new() };
        for folder in self.folders.iter().chain([&cwd, &paths.home]) {
            tree.add(absolute(folder), TreeEntry::Folder);
        }
        for (path, text) in &self.files {
            tree.add(absolute(path), TreeEntry::File(text));
        }
        for (path, target) in &self.links {
            let path = absolute(path);
            let target = paths.absolute(target, paths::parent(&path).unwrap_or_default(), false);
            tree.add(path, TreeEntry::Link(target));
        }
        move |questions| questions.iter().map(|question| tree.answer(question)).collect()
    }
}

enum TreeEntry<'m> {
    File(&'m str),
    Folder,
    Link(String),
}

impl TreeEntry<'_> {
    fn kind(&self) -> FileKind {
        match self {
            Self::File(_) => FileKind::File,
            Self::Folder => FileKind::Folder,
            Self::Link(_) => FileKind::Link,
        }
    }
}

struct Tree<'m> {
    described: &'m DescribedMachine,
    /// By absolute path.
    entries: BTreeMap<String, TreeEntry<'m>>,
}

impl<'m> Tree<'m> {
    fn add(&mut self, path: String, entry: TreeEntry<'m>) {
        for folder in paths::ancestors(&path).skip(1) {
            self.entries.entry(folder.to_owned()).or_insert(TreeEntry::Folder);
        }
        self.entries.insert(path, entry);
    }

    fn answer(&self, question: &Question) -> Answer {
        let answer = match question {
            Question::Resolve(path) => {
                self.real(path).map(|real| Answer::Path { kind: self.kind(&real), real })
            }
            Question::Nearest { folder, name } => self.nearest(folder, name),
            Question::List(folder) => self.below(folder, |path, _| !path.contains('/')),
            Question::Walk(folder) => self.below(folder, |path, kind| {
                kind != FileKind::Folder && !path.split('/').any(|name| name == ".git")
            }),
            Question::Read(path) => self.read(path),
            Question::Variable(name) => {
                Some(self.described.variables.get(name).cloned().map_or(Answer::Missing, Answer::Text))
            }
            Question::Unsaved(_) => Some(Answer::Text(self.described.unsaved.join("\n"))),
            // A test gives an identity as a field of its event.
            Question::Identify(_) => None,
        };
        answer.unwrap_or(Answer::Failed)
    }

    fn kind(&self, real: &str) -> Option<FileKind> {
        self.entries.get(real).map(TreeEntry::kind)
    }

    /// `None` for a loop of links.
    fn real(&self, path: &str) -> Option<String> {
        let mut path = path.to_owned();
        for _ in 0..MOST_LINKS {
            let followed = paths::ancestors(&path).find_map(|link| match self.entries.get(link)? {
                TreeEntry::Link(target) => Some(paths::join(target, &path[link.len()..])),
                _ => None,
            });
            match followed {
                Some(followed) => path = followed,
                None => return Some(path),
            }
        }
        None
    }

    fn nearest(&self, folder: &str, name: &str) -> Option<Answer> {
        for folder in paths::ancestors(&self.real(folder)?) {
            let path = paths::join(folder, name);
            if let Some(kind) = self.kind(&self.real(&path)?) {
                return Some(Answer::Path { real: path, kind: Some(kind) });
            }
        }
        Some(Answer::Missing)
    }

    fn read(&self, path: &str) -> Option<Answer> {
        match self.entries.get(&self.real(path)?) {
            None => Some(Answer::Missing),
            Some(TreeEntry::File(text)) if !text.contains('\0') => Some(Answer::Text((*text).to_owned())),
            Some(_) => None,
        }
    }

    fn below(&self, folder: &str, is_wanted: impl Fn(&str, FileKind) -> bool) -> Option<Answer> {
        let folder = self.real(folder)?;
        match self.kind(&folder) {
            None => return Some(Answer::Missing),
            Some(FileKind::Folder) => {}
            Some(_) => return None,
        }
        let mut entries = Vec::new();
        for (path, entry) in &self.entries {
            if let Some(rest) = paths::below(path, &folder)
                && is_wanted(rest, entry.kind())
            {
                entries.push((rest.to_owned(), entry.kind()));
            }
        }
        entries.sort_by_key(|(path, _)| path.matches('/').count());
        Some(Answer::Entries { entries, is_whole: true })
    }
}
