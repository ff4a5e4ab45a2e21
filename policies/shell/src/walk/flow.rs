//! What is known of data on its way between commands: where it came from and, if it is literal, its text.

use std::rc::Rc;

use indexmap::IndexSet;

use crate::Dialect;
use crate::programs::Traits;
use crate::syntax::{ITEM, UNKNOWN};
use crate::text::Text;

/// How many programs, and how many files, one flow remembers. Its kinds are never forgotten.
pub(super) const REMEMBERED: usize = 500;

#[derive(Clone, Default)]
pub(super) struct Flow {
    pub kinds: Traits,
    pub programs: Names,
    /// The files whose content it may hold.
    pub files: Names,
    pub text: Option<Rc<Text>>,
}

impl Flow {
    /// No output at all, as opposed to output that is not known.
    pub fn empty() -> Self {
        Self { text: Some(Rc::default()), ..Self::default() }
    }

    /// Takes on the origins of `other`, but not its text.
    pub fn merge(&mut self, other: &Flow) {
        self.kinds = self.kinds.with(other.kinds);
        self.programs.merge(&other.programs);
        self.files.merge(&other.files);
    }

    pub fn literal(&self) -> Option<&str> {
        self.text.as_deref().map(Text::as_str)
    }

    /// The literal text as a list, one item a line.
    pub fn lines(&self) -> impl Iterator<Item = &str> {
        let lines = self.literal().unwrap_or_default().split(['\n', ITEM]);
        lines.map(str::trim).filter(|line| !line.is_empty())
    }
}

/// Programs or files in the order in which they came. Flows share the set until one of them adds to it.
#[derive(Clone, Default)]
pub(super) struct Names(Option<Rc<IndexSet<Rc<str>>>>);

impl Names {
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flat_map(|set| set.iter()).map(|name| &**name)
    }

    pub fn len(&self) -> usize {
        self.0.as_ref().map_or(0, |set| set.len())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Whether some may have been left out.
    pub fn is_full(&self) -> bool {
        self.len() >= REMEMBERED
    }

    pub fn add(&mut self, name: Rc<str>) {
        // Credentials live in dot files and dot folders, so those get extra room once the list is full.
        let is_hidden = name.starts_with('.') || name.contains("/.");
        let room = if is_hidden { 2 * REMEMBERED } else { REMEMBERED };
        let set = self.0.get_or_insert_default();
        if set.len() < room && !set.contains(&name) {
            Rc::make_mut(set).insert(name);
        }
    }

    fn merge(&mut self, other: &Names) {
        match (&self.0, &other.0) {
            (None, _) => self.0.clone_from(&other.0),
            (Some(own), Some(others)) if !Rc::ptr_eq(own, others) => {
                for name in others.iter() {
                    self.add(name.clone());
                }
            }
            _ => {}
        }
    }
}

/// The output of several commands, one after another.
#[derive(Default)]
pub(super) struct Joined {
    flow: Flow,
    text: Text,
}

impl Joined {
    pub fn push(&mut self, next: &Flow) {
        self.flow.merge(next);
        if !self.text.is_empty() && next.literal() != Some("") {
            self.text.push_str("\n");
        }
        match &next.text {
            Some(text) => self.text.push_all(text),
            None => self.text.push_str(UNKNOWN),
        }
    }

    pub fn finish(self, dialect: Dialect) -> Flow {
        // PowerShell makes a value of all output, so pieces from branches that never run together would mislead.
        let misleads =
            dialect == Dialect::Powershell && self.text.contains('\n') && self.text.contains(UNKNOWN);
        let is_known = self.text.as_str() != UNKNOWN && !misleads;
        Flow { text: is_known.then(|| self.text.into()), ..self.flow }
    }
}

/// A word after expansion, or a variable's value. What is unknown in it keeps its spelling.
#[derive(Clone, Default)]
pub(super) struct Value {
    pub text: Text,
    pub unknown: bool,
    pub flow: Flow,
    /// Which of the command's written words it came from.
    pub word: Option<usize>,
}

impl Value {
    pub fn known(text: impl Into<Text>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn unknown(spelling: &str) -> Self {
        Self { unknown: true, ..Self::known(spelling) }
    }

    pub fn of_output(mut flow: Flow) -> Self {
        let text = match flow.text.take() {
            Some(text) => text.slice(text.trim_end_matches('\n')),
            None => UNKNOWN.into(),
        };
        Self { unknown: text.contains('$'), text, flow, word: None }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn into_flow(self) -> Flow {
        Flow { text: Some(self.text.into()), ..self.flow }
    }

    /// Another text with the same origins.
    pub fn with_text(&self, text: impl Into<Text>) -> Self {
        Self { text: text.into(), unknown: self.unknown, flow: self.flow.clone(), word: self.word }
    }

    /// A slice of this value's text, as a value.
    pub fn part(&self, piece: &str) -> Self {
        self.with_text(self.text.slice(piece))
    }

    /// Adds `piece`, a slice of the text of `origin`.
    pub fn append(&mut self, piece: &str, origin: &Value) {
        self.text.push(&origin.text, piece);
        self.unknown |= origin.unknown;
        self.flow.merge(&origin.flow);
    }
}
