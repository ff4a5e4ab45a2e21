//! A CR before a line feed is usually an editor's doing, but bash takes it as part of a word: a backslash before it
//! continues no line, and a keyword or delimiter before it is none. So both readings are judged.

use std::collections::HashSet;

use super::{Flow, Scope, Walker};
use crate::{Command, Dialect};

impl Walker<'_> {
    pub(super) fn with_any_line_ends(&mut self, text: &str, scope: &Scope) {
        let (plain, nothing) = (text.replace("\r\n", "\n"), Flow::default());
        if plain.len() == text.len() || scope.dialect != Dialect::Posix {
            self.script(&plain, scope, &nothing);
            return;
        }
        self.isolated(|walker| walker.script(&plain, scope, &nothing));
        let (count, complete) = (self.commands.len(), self.complete);
        // Most scripts with such line ends are not valid as bash reads them, and that is no problem to report.
        self.script(text, &Scope { partial: true, ..scope.clone() }, &nothing);
        let second = self.commands.split_off(count);
        let known: HashSet<_> = self.commands.iter().map(spelling).collect();
        let can_start = |command: &Command| !command.executable.ends_with('\r');
        self.commands.extend(
            second.into_iter().filter(|command| can_start(command) && !known.contains(&spelling(command))),
        );
        self.complete = complete && self.commands.len() == count;
    }
}

fn spelling(command: &Command) -> Vec<String> {
    let targets = command.redirects.iter().map(|redirect| &redirect.target);
    let words = command.words.iter().chain(targets).map(|word| word.replace('\r', ""));
    words.filter(|word| !word.is_empty()).collect()
}
