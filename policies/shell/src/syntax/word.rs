//! A word as it was written, in parts that the walk expands.

use super::{Script, UNKNOWN, unquoted};
use crate::text::Text;
use crate::{Argument, Quote};

#[derive(Clone, Default)]
pub(crate) struct Word {
    pub written: Argument,
    pub parts: Vec<WordPart>,
}

#[derive(Clone)]
pub(crate) enum WordPart {
    Text {
        text: Text,
        quoted: bool,
    },
    Home,
    Variable {
        name: String,
        spelling: String,
        quoted: bool,
        fallback: Vec<WordPart>,
    },
    /// A script that stands for its output.
    Script {
        text: Text,
        quoted: bool,
    },
    /// `<(…)` or `>(…)`: a script that stands for a file.
    Process {
        text: Text,
        input: bool,
    },
    /// An expansion whose value is unknown, with the parts that are evaluated on the way.
    Opaque(Vec<WordPart>),
    /// A .NET method or property of what precedes it in the word.
    Member {
        name: String,
        arguments: Vec<Word>,
    },
}

impl Word {
    pub(crate) fn literal(text: &str) -> Self {
        let source = text.to_owned();
        let written = Argument { value: source.clone(), source, ..Argument::default() };
        Word { written, parts: vec![WordPart::Text { text: text.into(), quoted: true }] }
    }

    pub(super) fn script(text: Text) -> Self {
        let source = UNKNOWN.to_owned();
        let written = Argument { value: source.clone(), source, expands: true, ..Argument::default() };
        Word { written, parts: vec![WordPart::Script { text, quoted: false }] }
    }
}

/// Gathers one word as a dialect's reader goes through it.
pub(super) struct WordBuilder<'s> {
    script: Script<'s>,
    pub parts: Vec<WordPart>,
    /// The text without quotes, for a word that turns out to have no expansion.
    value: String,
    quote: Option<Quote>,
    pub expands: bool,
}

impl<'s> WordBuilder<'s> {
    pub fn new(script: Script<'s>) -> Self {
        Self { script, parts: Vec::with_capacity(1), value: String::new(), quote: None, expands: false }
    }

    /// Adds a slice of the script.
    pub fn text(&mut self, more: &str, quoted: bool) {
        self.value.push_str(more);
        let source = self.script.text;
        if let Some(text) = self.open_text(quoted) {
            text.push(source, more);
        }
    }

    /// Adds what the slice `spelling` stands for. The word's `value` keeps the spelling.
    pub fn escape_as_written(&mut self, spelling: &str, meaning: &str) {
        self.value.push_str(spelling);
        self.add_meaning(spelling, meaning);
    }

    /// Adds what the slice `spelling` stands for, to the word's `value` too.
    pub fn escape(&mut self, spelling: &str, meaning: &str) {
        self.value.push_str(meaning);
        self.add_meaning(spelling, meaning);
    }

    fn add_meaning(&mut self, spelling: &str, meaning: &str) {
        let source = self.script.text;
        if let Some(text) = self.open_text(true) {
            text.push_decoded(source, spelling, meaning);
        }
    }

    /// The text at the end of the word, unless the word has too many parts.
    fn open_text(&mut self, quoted: bool) -> Option<&mut Text> {
        let is_open = matches!(self.parts.last(), Some(WordPart::Text { quoted: was, .. }) if *was == quoted);
        if !is_open && !self.add(WordPart::Text { text: Text::default(), quoted }) {
            return None;
        }
        match self.parts.last_mut() {
            Some(WordPart::Text { text, .. }) => Some(text),
            _ => None,
        }
    }

    fn add(&mut self, part: WordPart) -> bool {
        let admitted = self.script.allowance.admits_part(self.parts.len());
        if admitted {
            self.parts.push(part);
        }
        admitted
    }

    pub fn expansion(&mut self, part: WordPart) {
        self.expands = true;
        self.add(part);
    }

    /// Adds a slice of the script that is run for its output.
    pub fn substitution(&mut self, script: &str, quoted: bool) {
        self.expansion(WordPart::Script { text: self.script.text.slice(script), quoted });
    }

    pub fn variable(&mut self, name: String, spelling: &str, quoted: bool) {
        self.expansion(WordPart::Variable {
            name,
            spelling: spelling.to_owned(),
            quoted,
            fallback: Vec::new(),
        });
    }

    /// Notes that a stretch with this kind of quoting begins.
    pub fn stretch(&mut self, quote: Quote) {
        self.quote = Some(if self.quote.is_none_or(|was| was == quote) { quote } else { Quote::Mixed });
    }

    pub fn finish(self, source: &str) -> Word {
        let quote = self.quote.unwrap_or_default();
        let value = match (self.expands, quote) {
            (false, _) => self.value,
            (true, Quote::Double) => unquoted(source).to_owned(),
            (true, _) => source.to_owned(),
        };
        let source = source.to_owned();
        let written = Argument { value, source, quote, expands: self.expands, subcommands: Vec::new() };
        Word { written, parts: self.parts }
    }
}
