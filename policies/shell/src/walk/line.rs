//! A whole command line, in each of the ways in which it may be read.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::{Flow, Scope, WalkOutcome, Walker, wipes};
use crate::readings::{Confidence, Readings, is_windows_path};
use crate::syntax::{Grammar, HERE_DOCUMENT, ITEM_TEXT};
use crate::text::Text;
use crate::{Analysis, Command, Effects, MAX_BYTES};

/// What one shell makes of the line.
struct Reading {
    grammar: Grammar,
    commands: Vec<Command>,
    complete: bool,
    syntax_error: Option<String>,
}

impl Walker<'_> {
    pub fn analyze(mut self, line: &str, readings: &Readings) -> WalkOutcome<Analysis> {
        let cwd = self.cwd.clone();
        let mut analysis = self.read_line(line, readings);
        let mut is_too_deep = self.too_deep || self.scripts.is_too_deep();
        let is_short = line.len() <= wipes::MOST_BYTES;
        let empty = if is_short { self.empty_variables(&analysis.commands) } else { HashSet::new() };
        if !empty.is_empty() {
            let mut second = Walker::new(self.paths, self.lookups().machine(), &cwd, self.max_nesting);
            second.unset.empty = empty;
            wipes::add_wipes(&mut analysis.commands, second.read_line(line, readings).commands);
            is_too_deep |= second.too_deep;
        }
        if is_short && self.deletes_after_failed_cd(&analysis.commands) {
            let mut second = Walker::new(self.paths, self.lookups().machine(), &cwd, self.max_nesting);
            second.first_folder.is_missing = true;
            add_new(&mut analysis.commands, second.read_line(line, readings).commands);
            is_too_deep |= second.too_deep;
        }
        analysis.effects.complete &= self.lookups().take_complete();
        self.add_other_names(&mut analysis);
        (analysis.repository, analysis.branch) = self.git.first.unwrap_or_default();
        WalkOutcome { result: analysis, is_too_deep }
    }

    fn read_line(&mut self, line: &str, readings: &Readings) -> Analysis {
        let pieces = self.begin(line, Text::from);
        let mut all = Vec::new();
        for &grammar in &readings.grammars {
            all.push(self.reading(&pieces, grammar));
        }
        let is_valid = |reading: &Reading| reading.syntax_error.is_none();
        let first_is_valid = all.first().is_some_and(is_valid);
        let is_understood =
            first_is_valid || readings.confidence != Confidence::Certain && all.iter().any(is_valid);
        if all.len() > 1 {
            // PowerShell runs nothing of a line with a here-document, whose text would pass for commands.
            all.retain(|reading| {
                !reading.syntax_error.as_ref().is_some_and(|why| why.ends_with(HERE_DOCUMENT))
            });
        }
        if first_is_valid && readings.confidence == Confidence::Likely {
            all.retain(is_valid);
        }
        let mut analysis = Analysis::default();
        let mut all = all.into_iter();
        if let Some(first) = all.next() {
            analysis.commands = first.commands;
            analysis.effects = Effects { complete: first.complete, ..Effects::default() };
            if !is_understood {
                analysis.problem = first.syntax_error;
            }
        }
        for mut other in all {
            other.commands.retain(|command| is_meant_for(other.grammar, command));
            add_new(&mut analysis.commands, other.commands);
        }
        let past_limit = self.limit_problem();
        analysis.is_only_invalid = analysis.problem.is_some() && past_limit.is_none();
        analysis.problem = past_limit.or(analysis.problem);
        analysis
    }

    /// Sets the budget for `line`, and gives as much of it as is analysed.
    pub(super) fn begin<'l>(&mut self, line: &'l str, copy: impl Fn(&'l str) -> Text) -> Vec<Text> {
        self.budget = super::WalkBudget::for_line(line.len().min(MAX_BYTES));
        let line = line.strip_prefix('\u{feff}').unwrap_or(line);
        let mut pieces = vec![line];
        if line.len() > MAX_BYTES {
            self.fail(format!("the command is longer than {} MiB", MAX_BYTES >> 20));
            let head = line.floor_char_boundary(MAX_BYTES / 2);
            let tail = line.ceil_char_boundary(line.len() - MAX_BYTES / 2);
            pieces = vec![&line[..head], &line[tail..]];
        }
        // A shell drops NUL bytes.
        let without_nul =
            |text: Text| if text.contains(ITEM_TEXT) { text.replacing(ITEM_TEXT, "") } else { text };
        pieces.into_iter().map(copy).map(without_nul).collect()
    }

    fn reading(&mut self, pieces: &[Text], grammar: Grammar) -> Reading {
        let scope = Scope { grammar, ..Scope::default() };
        self.isolated(|walker| {
            for piece in pieces {
                walker.with_any_line_ends(piece, &scope);
            }
            Flow::default()
        });
        self.functions.clear();
        self.files.clear();
        self.overwritten.clear();
        self.git.start_again();
        self.unset.is_ruled_out = false;
        self.previous_folders.clear();
        Reading {
            grammar,
            commands: std::mem::take(&mut self.commands),
            complete: std::mem::replace(&mut self.complete, true),
            syntax_error: self.syntax_error.take(),
        }
    }

    /// A CR before a line feed is usually an editor's doing, but bash takes it as part of a word: a backslash
    /// before it continues no line, and a keyword or delimiter before it is none. So both readings are judged.
    fn with_any_line_ends(&mut self, text: &Text, scope: &Scope) {
        let nothing = Flow::default();
        if !text.contains("\r\n") {
            self.script(text, scope, &nothing);
            return;
        }
        self.isolated(|walker| walker.script(&text.replacing("\r\n", "\n"), scope, &nothing));
        if scope.grammar != Grammar::Posix {
            return;
        }
        let count = self.commands.len();
        let complete = self.complete;
        // Most scripts with such line ends are not valid as bash reads them, and that is no problem to report.
        self.script(text, &Scope { partial: true, ..scope.clone() }, &nothing);
        let mut second = self.commands.split_off(count);
        let known: HashSet<_> = self.commands.iter().map(without_returns).collect();
        second.retain(|command| {
            !command.executable.ends_with('\r') && !known.contains(&without_returns(command))
        });
        self.complete = complete && second.is_empty();
        self.commands.extend(second);
    }
}

fn without_returns(command: &Command) -> Vec<String> {
    let targets = command.redirects.iter().map(|redirect| &redirect.target);
    let words = command.words.iter().chain(targets).map(|word| word.replace('\r', ""));
    words.filter(|word| !word.is_empty()).collect()
}

/// Whether a command of a less likely reading is more than a misreading of another shell's syntax.
fn is_meant_for(grammar: Grammar, command: &Command) -> bool {
    let has_no_program = command.name.is_empty() && !command.words.is_empty();
    // A POSIX shell drops the backslash of `rm $HOME\tmp`, and what is left would look like a user's home folder.
    let sources = command.arguments.iter().map(|argument| &argument.source);
    let targets = command.redirects.iter().map(|redirect| &redirect.target_source);
    let loses_backslashes =
        grammar == Grammar::Posix && sources.chain(targets).any(|word| is_windows_path(word));
    !has_no_program && !loses_backslashes
}

/// Adds the commands that differ from all those listed.
fn add_new(listed: &mut Vec<Command>, others: Vec<Command>) {
    let known: HashSet<u64> = listed.iter().map(fingerprint).collect();
    listed.extend(others.into_iter().filter(|command| !known.contains(&fingerprint(command))));
}

fn fingerprint(command: &Command) -> u64 {
    let Command { program, words, assignments, receives, runs, effects, folder, .. } = command;
    let mut hasher = DefaultHasher::new();
    (program, words, assignments, receives, runs, effects, folder).hash(&mut hasher);
    hasher.finish()
}
