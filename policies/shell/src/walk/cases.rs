//! `case`. A script on disk often holds many tasks and picks one by its arguments, so there the others are left out.

use super::flow::{Flow, Joined, Value};
use super::{Scope, Walker};
use crate::programs::Trait;
use crate::syntax::{Branch, Word};
use crate::wildcards::Matching;

/// A longer word is not compared with patterns, and then every branch is walked.
const LONGEST_WORD: usize = 256;
const MOST_ARGUMENTS: usize = 32;

impl Walker<'_> {
    pub(super) fn case(
        &mut self,
        subject: &[Word],
        branches: &[Branch],
        scope: &Scope,
        stdin: &Flow,
    ) -> Flow {
        let subject = self.tested_values(subject, scope, stdin);
        let choices = subject.first().and_then(|subject| self.choices(subject));
        let mut output = Joined::default();
        let mut falls_through = false;
        for branch in branches {
            let patterns = self.tested_values(&branch.patterns, scope, stdin);
            let may_match = |pattern: &Value, choice: &String| {
                pattern.unknown
                    || pattern.text.len() > LONGEST_WORD
                    || Matching::PLAIN.name(&pattern.text, choice)
            };
            let may_run = falls_through
                || choices.as_ref().is_none_or(|choices| {
                    patterns.iter().any(|pattern| choices.iter().any(|choice| may_match(pattern, choice)))
                });
            if may_run {
                let next = self.node(&branch.body, scope, stdin);
                self.join(&mut output, next);
            }
            falls_through = may_run && branch.falls_through;
        }
        output.finish(scope.dialect())
    }

    fn tested_values(&mut self, words: &[Word], scope: &Scope, stdin: &Flow) -> Vec<Value> {
        self.testing(true, |walker| {
            words.iter().map(|word| walker.expand_whole(&word.parts, scope, 0, stdin).0).collect()
        })
    }

    /// All that `subject` may be, if it is an argument of a script that a look-up found. Any argument may take its
    /// place, since a loop that shifts them is walked only once.
    fn choices(&self, subject: &Value) -> Option<Vec<String>> {
        let arguments = &self.scripts.current()?.arguments;
        let is_left_out = matches!(subject.as_str(), "$1" | "${1}" | "$@" | "${@}");
        let is_argument = subject.flow.kinds.has(Trait::Argument) && subject.flow.programs.is_empty();
        let is_plain = |value: &Value| !value.text.contains('$') && value.text.len() <= LONGEST_WORD;
        let is_known = (is_left_out || is_plain(subject)) && arguments.iter().all(is_plain);
        if !is_argument || !is_known || arguments.len() > MOST_ARGUMENTS {
            return None;
        }
        let own = if is_left_out { "" } else { subject.as_str() };
        Some([own].into_iter().chain(arguments.iter().map(Value::as_str)).map(str::to_owned).collect())
    }
}
