//! Text that can remember where in the command line each part of it was written.
//!
//! Masking needs that: a password may reach its program through quotes, a variable, a pipe and a nested script,
//! and it is the place where it was typed that must be masked. Judging does not, and then nothing is remembered.

use std::ops::{Deref, Range};

#[derive(Clone, Default)]
pub(crate) struct Text {
    string: String,
    /// In the order of `string`. What no run covers was not written in the line.
    runs: Vec<Run>,
}

#[derive(Clone)]
struct Run {
    own: Range<usize>,
    /// Its length differs from that of `own` for an escape or for encoded text, which has no parts.
    written: Range<usize>,
}

impl Run {
    fn is_verbatim(&self) -> bool {
        self.own.len() == self.written.len()
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.string
    }
}

impl From<&str> for Text {
    fn from(string: &str) -> Self {
        string.to_owned().into()
    }
}

impl From<String> for Text {
    fn from(string: String) -> Self {
        Self { string, runs: Vec::new() }
    }
}

impl Text {
    /// A slice of the command line itself, whose parts are to be traced.
    pub fn traced(line: &str, piece: &str) -> Self {
        let start = piece.as_ptr().addr().wrapping_sub(line.as_ptr().addr());
        let whole = Run { own: 0..piece.len(), written: start..start.saturating_add(piece.len()) };
        Self { string: piece.to_owned(), runs: vec![whole] }
    }

    pub fn as_str(&self) -> &str {
        &self.string
    }

    /// Adds text that was not written in the line.
    pub fn push_str(&mut self, more: &str) {
        self.string.push_str(more);
    }

    pub fn push_all(&mut self, more: &Text) {
        self.push(more, more);
    }

    /// Adds `piece`, which keeps its place in the line if it is a slice of `source`.
    pub fn push(&mut self, source: &Text, piece: &str) {
        let start = self.string.len();
        self.string.push_str(piece);
        for run in source.runs_of(piece) {
            self.add_run(Run { own: start + run.own.start..start + run.own.end, written: run.written });
        }
    }

    /// Adds `meaning`, for which the slice `spelling` of `source` stands.
    pub fn push_decoded(&mut self, source: &Text, spelling: &str, meaning: &str) {
        let start = self.string.len();
        self.string.push_str(meaning);
        let mut places = source.places_of(spelling);
        let Some(mut written) = places.next() else { return };
        for place in places {
            // Only adjacent pieces extend the place. Pieces from elsewhere in the line are left out of it.
            if place.start >= written.end && place.start - written.end <= 2 {
                written.end = place.end;
            }
        }
        if !meaning.is_empty() {
            self.runs.push(Run { own: start..self.string.len(), written });
        }
    }

    fn add_run(&mut self, run: Run) {
        if let Some(last) = self.runs.last_mut()
            && last.is_verbatim()
            && run.is_verbatim()
            && last.own.end == run.own.start
            && last.written.end == run.written.start
        {
            last.own.end = run.own.end;
            last.written.end = run.written.end;
        } else {
            self.runs.push(run);
        }
    }

    /// A copy of `piece`, which is a slice of this text.
    pub fn slice(&self, piece: &str) -> Text {
        let mut slice = Text::default();
        slice.push(self, piece);
        slice
    }

    /// Puts `to` in the place of each `from`.
    pub fn replacing(&self, from: &str, to: &str) -> Text {
        let mut replaced = Text::default();
        let mut done = 0;
        for (at, found) in self.match_indices(from) {
            replaced.push(self, &self[done..at]);
            replaced.push_decoded(self, found, to);
            done = at + found.len();
        }
        replaced.push(self, &self[done..]);
        replaced
    }

    pub fn joined<'t>(texts: impl IntoIterator<Item = &'t Text>, separator: &str) -> Text {
        let mut joined = Text::default();
        for (index, text) in texts.into_iter().enumerate() {
            if index > 0 {
                joined.push_str(separator);
            }
            joined.push_all(text);
        }
        joined
    }

    /// Where in the line `piece`, a slice of this text, was written.
    pub fn places_of(&self, piece: &str) -> impl Iterator<Item = Range<usize>> {
        self.runs_of(piece).map(|run| run.written)
    }

    /// The runs within `piece`, counted from its start. There are none if it is no slice of this text.
    fn runs_of(&self, piece: &str) -> impl Iterator<Item = Run> {
        let start = piece.as_ptr().addr().wrapping_sub(self.string.as_ptr().addr());
        let is_slice = start < self.string.len() && !piece.is_empty();
        let runs = if is_slice { self.runs.as_slice() } else { &[] };
        let end = start.saturating_add(piece.len());
        let first = runs.partition_point(|run| run.own.end <= start);
        runs[first..].iter().take_while(move |run| run.own.start < end).map(move |run| {
            let from = run.own.start.max(start);
            let to = run.own.end.min(end);
            let written = if run.is_verbatim() {
                let at = run.written.start + (from - run.own.start);
                at..at + (to - from)
            } else {
                run.written.clone()
            };
            Run { own: from - start..to - start, written }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_piece_keeps_its_place_through_slices_and_replacements() {
        let written = r#"say "a\"b" c"#;
        let line = Text::traced(written, written);
        let word = line.slice(&line[5..9]).replacing("\\\"", "\"");
        let joined = Text::joined([&Text::from("x"), &word], " ");
        assert_eq!(joined.as_str(), "x a\"b");
        assert_eq!(Vec::from_iter(joined.places_of(&joined)), [5..6, 6..8, 8..9]);
        assert_eq!(joined.places_of("a").count(), 0);
    }
}
