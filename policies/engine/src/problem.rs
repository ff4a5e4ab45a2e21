//! What is wrong with a policy's files, told as a compiler would: where, what, and how to mend it.

use std::fmt;

use hookward_events::text::printable;
use serde::Serialize;

use crate::expr::Remark;

/// The most problems that one message shows, and the most characters of a line.
const SHOWN: usize = 20;
const EXCERPT_CHARS: usize = 100;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Problem {
    pub file: String,
    /// From 1, or 0 where the problem is with the whole file.
    pub line: usize,
    pub column: usize,
    pub message: String,
    pub help: String,
    #[serde(skip)]
    excerpt: String,
    #[serde(skip)]
    width: usize,
}

impl Problem {
    pub(crate) fn in_file(file: impl fmt::Display, message: impl Into<String>) -> Self {
        Self { file: file.to_string(), message: message.into(), ..Self::default() }
    }

    pub(crate) fn help(self, help: impl Into<String>) -> Self {
        Self { help: help.into(), ..self }
    }

    /// Underlines the whole of `word`.
    pub(crate) fn over(self, word: &str) -> Self {
        Self { width: word.chars().count(), ..self }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { line, column, .. } = self;
        let place = if *line == 0 { String::new() } else { format!(":{line}:{column}") };
        write!(f, "{}{place}: {}", printable(&self.file), printable(&self.message))?;
        if !self.excerpt.trim().is_empty() {
            let skipped = column.saturating_sub(EXCERPT_CHARS * 3 / 4);
            let part = |chars| printable(&self.excerpt.chars().skip(skipped).take(chars).collect::<String>());
            let indent = part(column.saturating_sub(skipped + 1)).chars().count();
            let marks = "^".repeat(self.width.clamp(1, EXCERPT_CHARS / 2));
            write!(f, "\n{line:>5} | {}\n      | {:indent$}{marks}", part(EXCERPT_CHARS), "")?;
        }
        if !self.help.contains("no-break")
            && let Some(at) = self
                .excerpt
                .chars()
                .position(|c| matches!(c, '\u{a0}' | '\u{200b}' | '\u{202f}' | '\u{3000}'))
        {
            write!(
                f,
                "\n  Column {} has a no-break or zero-width space, as copied text often does. Type it again.",
                at + 1
            )?;
        }
        if !self.help.is_empty() {
            write!(f, "\n  {}", printable(&self.help))?;
        }
        Ok(())
    }
}

/// Every problem that kept a policy from loading.
#[derive(Debug, Default)]
pub struct Problems(pub Vec<Problem>);

impl From<Problem> for Problems {
    fn from(problem: Problem) -> Self {
        Self(vec![problem])
    }
}

impl Problems {
    /// `value`, unless there is a problem.
    pub fn or<T>(self, value: T) -> Result<T, Self> {
        if self.0.is_empty() { Ok(value) } else { Err(self) }
    }

    /// Keeps the problems of a failure, so that one run reports them all.
    pub(crate) fn note<T>(&mut self, result: Result<T, Problems>) -> Option<T> {
        result.map_err(|problems| self.0.extend(problems.0)).ok()
    }
}

impl fmt::Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown: Vec<_> = self.0.iter().take(SHOWN).map(Problem::to_string).collect();
        f.write_str(&shown.join("\n\n"))?;
        match self.0.len().saturating_sub(SHOWN) {
            0 => Ok(()),
            more => write!(f, "\n\n… and {more} more"),
        }
    }
}

impl std::error::Error for Problems {}

/// A file that problems can point into.
#[derive(Clone)]
pub(crate) struct File<'a> {
    pub name: String,
    pub text: &'a str,
}

impl File<'_> {
    /// A problem at a byte offset.
    pub fn problem(&self, offset: usize, message: impl Into<String>) -> Problem {
        let (before, after) = self.text.split_at(self.text.floor_char_boundary(offset));
        let start = before.rsplit('\n').next().unwrap_or_default();
        Problem {
            line: 1 + before.matches('\n').count(),
            column: 1 + start.chars().count(),
            excerpt: format!("{start}{}", after.lines().next().unwrap_or_default()).replace('\t', " "),
            ..Problem::in_file(&self.name, message)
        }
    }

    /// Places a remark about the string `value`, which is written from `start` on. However it is quoted, its
    /// visible characters stand there in order, with only escapes and indentation between them.
    pub fn in_string(&self, start: usize, value: &str, remark: Remark) -> Problem {
        let mut written = self.text.get(start..).unwrap_or_default().char_indices();
        let mut found = 0;
        for (at, wanted) in value.char_indices().filter(|(_, c)| !c.is_whitespace()) {
            found = written.find(|(_, c)| *c == wanted).map_or(found, |(at, _)| at);
            if at >= remark.offset {
                break;
            }
        }
        self.problem(start + found, remark.message).help(remark.help).over(&remark.word)
    }
}

/// The byte offset of a line and a column, both counted from 1.
pub(crate) fn offset_of(text: &str, line: usize, column: usize) -> usize {
    let mut lines = text.split_inclusive('\n');
    let start: usize = lines.by_ref().take(line.saturating_sub(1)).map(str::len).sum();
    let before = lines.next().unwrap_or_default().chars().take(column.saturating_sub(1));
    start + before.map(char::len_utf8).sum::<usize>()
}

/// The valid name that `word` is most likely a slip for.
pub fn nearest<'a>(word: &str, valid: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = hookward_events::text::first_chars(word, 100).to_lowercase();
    let scored = valid.into_iter().filter_map(|name| {
        let lower = name.to_lowercase();
        let edits = strsim::damerau_levenshtein(&word, &lower);
        let overlaps = word.len().min(name.len()) >= 3 && (lower.contains(&word) || word.contains(&lower));
        (edits <= word.len().max(name.len()).div_ceil(3) || overlaps).then_some((edits, name))
    });
    scored.min_by_key(|(edits, _)| *edits).map(|(_, name)| name)
}

/// A line of help for an unknown name: the nearest valid one, or else all of them.
pub fn suggest<'a>(word: &str, valid: impl IntoIterator<Item = &'a str>) -> String {
    let valid: Vec<_> = valid.into_iter().collect();
    match nearest(word, valid.iter().copied()) {
        Some(name) => format!("Did you mean `{name}`?"),
        None if valid.is_empty() => String::new(),
        None => format!("Valid here: {}.", valid.join(", ")),
    }
}
