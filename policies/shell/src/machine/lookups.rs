//! Asks the machine about paths as the analysis spells them, and remembers whether an answer was lacking.

use std::cell::Cell;

use super::{Answer, FileKind, Machine, Needs, Question};
use crate::Command;
use crate::environment::Setting;
use crate::paths::Paths;

/// Each method takes a path as effects have it, with `~` or without, and gives paths with `~`.
///
/// `None` means that there is no machine, that there is no such thing, or that the look-up failed or has no answer
/// yet. Only the last two make [`Lookups::take_complete`] false.
pub(crate) struct Lookups<'a> {
    paths: &'a Paths,
    machine: Option<&'a Machine>,
    complete: Cell<bool>,
}

/// Where a path leads.
pub(crate) struct Resolved {
    pub path: String,
    /// `None` if nothing is there yet.
    pub kind: Option<FileKind>,
}

impl<'a> Lookups<'a> {
    pub fn new(paths: &'a Paths, machine: Option<&'a Machine>) -> Self {
        Self { paths, machine, complete: Cell::new(true) }
    }

    /// Without a machine, nothing is needed.
    pub fn needs(&self) -> Needs {
        self.machine.map(|machine| machine.needs).unwrap_or_default()
    }

    /// Whether every question since the last call was answered in full. It belongs in `Effects::complete`.
    pub fn take_complete(&self) -> bool {
        self.complete.replace(true)
    }

    /// Notes that something could not be followed to its end.
    pub fn mark_incomplete(&self) {
        self.complete.set(false);
    }

    pub fn paths(&self) -> &'a Paths {
        self.paths
    }

    pub fn machine(&self) -> Option<&'a Machine> {
        self.machine
    }

    /// Asks for a file that will probably be read, which saves a round. It does no harm if that fails.
    pub fn prefetch(&self, path: &str) {
        if let (Some(machine), Some(path)) = (self.machine, self.paths.on_disk(path)) {
            machine.ask(Question::Read(path));
        }
    }

    /// Whether the machine has said that there is no such file.
    pub fn lacks_file(&self, path: &str) -> bool {
        let ask = |(machine, path): (&'a Machine, String)| machine.ask(Question::Read(path));
        self.machine.zip(self.paths.on_disk(path)).and_then(ask) == Some(&Answer::Missing)
    }

    /// Whether the machine has said that the agent has no such variable, or an empty one.
    pub fn lacks_variable(&self, name: &str) -> bool {
        let answer = self.machine.and_then(|machine| machine.ask(Question::Variable(name.to_owned())));
        answer.is_some_and(|answer| *answer == Answer::Missing || answer.text() == Some(""))
    }

    pub fn ask(&self, question: Question) -> Option<&'a Answer> {
        match self.machine?.ask(question) {
            Some(Answer::Missing) => None,
            None | Some(Answer::Failed) => {
                self.complete.set(false);
                None
            }
            answer => answer,
        }
    }

    /// A path that is relative, or known only at run time, is not asked about.
    fn ask_about(&self, path: &str, question: impl FnOnce(String) -> Question) -> Option<&'a Answer> {
        self.machine?;
        self.ask(question(self.paths.on_disk(path)?))
    }

    /// The text of a small file, less its byte order mark.
    pub fn read(&self, path: &str) -> Option<&'a str> {
        let text = self.ask_about(path, Question::Read)?.text()?;
        Some(text.strip_prefix('\u{feff}').unwrap_or(text))
    }

    pub fn resolve(&self, path: &str) -> Option<Resolved> {
        self.resolved(self.ask_about(path, Question::Resolve)?)
    }

    /// The nearest file or folder called `name`, in `folder` or one above it.
    pub fn nearest(&self, folder: &str, name: &str) -> Option<Resolved> {
        self.resolved(self.ask_about(folder, |folder| Question::Nearest { folder, name: name.to_owned() })?)
    }

    fn resolved(&self, answer: &Answer) -> Option<Resolved> {
        let Answer::Path { real, kind } = answer else { return None };
        Some(Resolved { path: self.paths.shown(self.paths.absolute(real, "", false)), kind: *kind })
    }

    pub fn list(&self, folder: &str) -> Option<&'a [(String, FileKind)]> {
        self.entries(self.ask_about(folder, Question::List)?)
    }

    /// The files below a folder, by their paths from it.
    pub fn walk(&self, folder: &str) -> Option<&'a [(String, FileKind)]> {
        self.entries(self.ask_about(folder, Question::Walk)?)
    }

    fn entries(&self, answer: &'a Answer) -> Option<&'a [(String, FileKind)]> {
        let Answer::Entries { entries, is_whole } = answer else { return None };
        if !is_whole {
            self.complete.set(false);
        }
        Some(entries)
    }

    /// A variable of the agent's own environment.
    pub fn variable(&self, name: &str) -> Option<&'a str> {
        self.ask(Question::Variable(name.to_owned()))?.text()
    }

    /// A variable as `command` would see it: what the line has set, or else the agent's own. An empty one is not set.
    pub fn variable_for(&self, command: &Command, name: &str) -> Option<Setting> {
        let setting = match command.environment.get(name) {
            Some(setting) => setting.clone(),
            None => Setting::Text(self.variable(name)?.to_owned()),
        };
        (setting.text() != Some("")).then_some(setting)
    }
}
