//! What the walk has learnt of each byte of a line, and the sensitive stretches that follow from it.

use std::ops::Range;

use hookward_events::secrets::{self, BODY_PREFIX, MASK, TextKind};

use crate::Sensitive;
use crate::syntax::{TextCursor, is_name_char};
use crate::text::Text;

/// Anything shorter, such as the `y` of `echo y |`, holds no secret and is worth more as evidence.
const SHORTEST_BODY: usize = 4;
/// How many of a line's secrets are also sought in its other words.
const MOST_SOUGHT_AGAIN: usize = 32;

#[derive(Clone, Copy)]
pub(super) enum Mark {
    Secret = 1,
    /// It is written to a file or fed to a program.
    Body = 2,
    /// It is a word of a command, and so is evidence even if it is a body too.
    Evidence = 4,
    /// It names a known program that is run, and so the variable that holds it is no secret, whatever its name.
    Program = 8,
    /// It has been searched for secrets as the program would receive it.
    Searched = 16,
}

pub(super) struct Marks(Vec<u8>);

impl Marks {
    pub fn for_line(line: &str) -> Self {
        Self(vec![0; line.len()])
    }

    /// Marks the places in the line where `piece`, a slice of `text`, was written.
    pub fn set(&mut self, text: &Text, piece: &str, mark: Mark) {
        for place in text.places_of(piece) {
            self.set_range(place, mark);
        }
    }

    pub fn clear(&mut self, text: &Text, mark: Mark) {
        for place in text.places_of(text) {
            self.clear_range(place, mark);
        }
    }

    pub fn search(&mut self, text: &Text, kind: TextKind) {
        for secret in secrets::find(text, kind) {
            self.set(text, &text[secret], Mark::Secret);
        }
        self.set(text, text, Mark::Searched);
    }

    fn set_range(&mut self, range: Range<usize>, mark: Mark) {
        for byte in self.0.get_mut(range).unwrap_or_default() {
            *byte |= mark as u8;
        }
    }

    fn clear_range(&mut self, range: Range<usize>, mark: Mark) {
        for byte in self.0.get_mut(range).unwrap_or_default() {
            *byte &= !(mark as u8);
        }
    }

    /// The longest stretches that have all of the marks `with` and none of those `without`.
    fn stretches(&self, with: &[Mark], without: &[Mark]) -> Vec<Range<usize>> {
        let bits = |marks: &[Mark]| marks.iter().fold(0, |bits, &mark| bits | mark as u8);
        let wanted = bits(with);
        let considered = wanted | bits(without);
        let mut stretches = Vec::new();
        let mut start = 0;
        for run in self.0.chunk_by(|a, b| (a & considered == wanted) == (b & considered == wanted)) {
            if run.first().is_some_and(|byte| byte & considered == wanted) {
                stretches.push(start..start + run.len());
            }
            start += run.len();
        }
        stretches
    }

    fn count(&self, range: &Range<usize>, mark: Mark) -> usize {
        self.0.get(range.clone()).unwrap_or_default().iter().filter(|&byte| byte & mark as u8 != 0).count()
    }

    pub fn finish(mut self, line: &str) -> Vec<Sensitive> {
        for secret in self.stretches(&[Mark::Secret], &[]) {
            if self.count(&(secret.start..secret.start + 1), Mark::Program) > 0 {
                self.clear_range(secret, Mark::Secret);
            }
        }
        let bodies = self.bodies(line);
        // Comments, and whatever else no program receives.
        self.search_line(line, &[Mark::Body, Mark::Searched], TextKind::Text);
        self.search_line(line, &[Mark::Body], TextKind::Name);
        self.mark_repeats(line);
        let secrets = joined(self.stretches(&[Mark::Secret], &[Mark::Body]), line, is_quoting);
        let mut parts: Vec<Sensitive> = bodies.into_iter().map(Sensitive::Body).collect();
        parts.extend(secrets.into_iter().map(Sensitive::Secret));
        parts.sort_by_key(|part| part.range().start);
        parts
    }

    /// Settles which stretches are bodies, and leaves the mark on those alone.
    fn bodies(&mut self, line: &str) -> Vec<Range<usize>> {
        for place in placeholders(line) {
            self.set_range(place, Mark::Evidence);
        }
        let mut bodies = joined(self.stretches(&[Mark::Body], &[Mark::Evidence]), line, is_within_data);
        bodies.retain(|body| {
            let is_only_a_secret = self.count(body, Mark::Secret) == body.len();
            line.get(body.clone()).is_some_and(|text| text.trim().len() >= SHORTEST_BODY) && !is_only_a_secret
        });
        self.clear_range(0..line.len(), Mark::Body);
        for body in &bodies {
            self.set_range(body.clone(), Mark::Body);
        }
        bodies
    }

    fn search_line(&mut self, line: &str, without: &[Mark], kind: TextKind) {
        for stretch in self.stretches(&[], without) {
            for secret in secrets::find(line.get(stretch.clone()).unwrap_or_default(), kind) {
                self.set_range(stretch.start + secret.start..stretch.start + secret.end, Mark::Secret);
            }
        }
    }

    /// A secret is still one where nothing names it. Words such as `postgres` are left, since they say more there.
    fn mark_repeats(&mut self, line: &str) {
        let found = self.stretches(&[Mark::Secret], &[Mark::Body]);
        let texts = found.into_iter().filter_map(|secret| line.get(secret));
        let continues_word = |c: char| c.is_alphanumeric() || "._-".contains(c);
        for secret in texts.filter(|text| secrets::looks_random(text)).take(MOST_SOUGHT_AGAIN) {
            for (at, _) in line.match_indices(secret) {
                let end = at + secret.len();
                if !line[..at].ends_with(continues_word) && !line[end..].starts_with(continues_word) {
                    self.set_range(at..end, Mark::Secret);
                }
            }
        }
    }
}

/// Where an earlier masking has left its marks, which a second one keeps.
fn placeholders(line: &str) -> impl Iterator<Item = Range<usize>> {
    let masks = line.match_indices(MASK).map(|(at, _)| at..at + MASK.len());
    let bodies = line
        .match_indices(BODY_PREFIX)
        .filter_map(|(at, _)| Some(at..at + secrets::body_length(&line[at..])?));
    masks.chain(bodies)
}

/// Joins the stretches between which the line has only such text as `is_bridge` allows.
fn joined(stretches: Vec<Range<usize>>, line: &str, is_bridge: fn(&str) -> bool) -> Vec<Range<usize>> {
    let mut joined: Vec<Range<usize>> = Vec::new();
    for stretch in stretches {
        match joined.last_mut() {
            Some(last) if line.get(last.end..stretch.start).is_some_and(is_bridge) => last.end = stretch.end,
            _ => joined.push(stretch),
        }
    }
    joined
}

/// Whether `gap` is a continued line, or quotes that close and open again. Taking it out changes no other word.
fn is_quoting(gap: &str) -> bool {
    let gap = gap.replace("\\\r\n", "").replace("\\\n", "");
    let (first, second) = gap.split_at_checked(gap.len() / 2).unwrap_or_default();
    first == second && gap.chars().all(|c| "'\"\\".contains(c))
}

/// The same where `gap` may also hold blanks and variables, but nothing that runs a command or ends one.
fn is_within_data(gap: &str) -> bool {
    let mut cursor = TextCursor::new(gap);
    let mut quotes = String::new();
    loop {
        cursor.take_while(|c| " \t\r".contains(c));
        if cursor.eat("\\\r\n") || cursor.eat("\\\n") || cursor.eat("%s") {
            continue;
        }
        match cursor.bump() {
            "" => return is_quoting(&quotes),
            quote @ ("'" | "\"" | "\\") => quotes.push_str(quote),
            "$" => {
                let has_braces = cursor.eat("{");
                let name = cursor.take_while(|c| is_name_char(c) || c == ':');
                if name.is_empty() || has_braces && !cursor.eat("}") {
                    return false;
                }
            }
            _ => return false,
        }
    }
}
