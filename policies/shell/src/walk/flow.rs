//! What is known of data on its way between commands: where it came from and, if it is literal, its text.

use std::rc::Rc;

use crate::Dialect;
use crate::programs::Traits;
use crate::syntax::{ITEM, UNKNOWN};

/// How many programs and files one flow remembers. Its kinds are never forgotten.
const REMEMBERED: usize = 32;

#[derive(Clone, Default)]
pub(super) struct Flow {
    pub kinds: Traits,
    pub programs: Vec<Rc<str>>,
    /// The files whose content it may hold.
    pub files: Vec<Rc<str>>,
    pub text: Option<Rc<str>>,
}

impl Flow {
    pub fn of_text(text: &str) -> Self {
        Self { text: Some(text.into()), ..Self::default() }
    }

    /// Takes on the origins of `other`, but not its text.
    pub fn merge(&mut self, other: &Flow) {
        self.kinds = self.kinds.with(other.kinds);
        other.programs.iter().for_each(|program| remember(&mut self.programs, program.clone()));
        other.files.iter().for_each(|file| remember(&mut self.files, file.clone()));
    }

    /// The literal text as a list, one item a line.
    pub fn lines(&self) -> impl Iterator<Item = &str> {
        let lines = self.text.as_deref().unwrap_or_default().split(['\n', ITEM]);
        lines.map(str::trim).filter(|line| !line.is_empty())
    }
}

pub(super) fn remember(list: &mut Vec<Rc<str>>, item: Rc<str>) {
    if !list.contains(&item) {
        // Credentials live in dot files and dot folders, so those are not pushed out by a crowd of others.
        let is_hidden = |path: &str| path.starts_with('.') || path.contains("/.");
        if list.len() < REMEMBERED {
            list.push(item);
        } else if is_hidden(&item)
            && let Some(plain) = list.iter_mut().find(|kept| !is_hidden(kept))
        {
            *plain = item;
        }
    }
}

/// The output of several commands, one after another.
#[derive(Default)]
pub(super) struct Joined {
    flow: Flow,
    text: String,
}

impl Joined {
    pub fn push(&mut self, next: &Flow) {
        self.flow.merge(next);
        let text = next.text.as_deref().unwrap_or(UNKNOWN);
        if !self.text.is_empty() && !text.is_empty() {
            self.text.push('\n');
        }
        self.text.push_str(text);
    }

    pub fn finish(self, dialect: Dialect) -> Flow {
        // PowerShell makes a value of all output, so pieces from branches that never run together would mislead.
        let misleads =
            dialect == Dialect::Powershell && self.text.contains('\n') && self.text.contains(UNKNOWN);
        Flow { text: (self.text != UNKNOWN && !misleads).then(|| self.text.into()), ..self.flow }
    }
}

/// A word after expansion, or a variable's value. What is unknown in it keeps its spelling.
#[derive(Clone, Default)]
pub(super) struct Value {
    pub text: String,
    pub unknown: bool,
    pub flow: Flow,
    /// Which of the command's written words it came from.
    pub word: Option<usize>,
}

impl Value {
    pub fn known(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn of_output(mut flow: Flow) -> Self {
        let text = flow.text.take();
        let text = text.as_deref().unwrap_or(UNKNOWN).trim_end_matches('\n');
        Self { text: text.to_owned(), unknown: text.contains('$'), flow, word: None }
    }

    pub fn into_flow(self) -> Flow {
        Flow { text: Some(self.text.into()), ..self.flow }
    }

    /// Another text with the same origins.
    pub fn with_text(&self, text: impl Into<String>) -> Self {
        Self { text: text.into(), unknown: self.unknown, flow: self.flow.clone(), word: self.word }
    }

    pub fn append(&mut self, text: &str, origin: &Value) {
        self.text.push_str(text);
        self.unknown |= origin.unknown;
        self.flow.merge(&origin.flow);
    }
}
