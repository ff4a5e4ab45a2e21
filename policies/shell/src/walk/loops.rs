//! A loop's commands are listed once, with the operands and effects of all its values.

use super::budget::{ITEM_BYTES, list_weight, weight};
use super::flow::{Flow, Joined, Value};
use super::{Scope, Walker};
use crate::Command;
use crate::model::drop_repeats;
use crate::syntax::{Body, ITEM, UNKNOWN, Word};

impl Walker<'_> {
    pub(super) fn repeat(
        &mut self,
        variable: &str,
        words: &[Word],
        body: &Body,
        scope: &Scope,
        stdin: &Flow,
    ) -> Flow {
        let mut values = self.loop_values(words, scope, stdin).into_iter();
        let first = self.commands.len();
        let mut output = Joined::default();
        self.variables.set(variable, values.next().unwrap_or_else(|| Value::unknown(UNKNOWN)));
        let round = self.node(&body.node, scope, stdin);
        self.join(&mut output, round);
        let listed = self.commands.len() - first;
        for value in values {
            if !self.admits_repeat(body, [variable, value.as_str()].into_iter()) {
                continue;
            }
            self.variables.set(variable, value);
            let again = self.commands.len();
            let round = self.node(&body.node, scope, stdin);
            self.join(&mut output, round);
            for (offset, command) in self.commands.split_off(again).into_iter().enumerate() {
                match self.commands.get_mut(first + offset) {
                    Some(same) if offset < listed && is_same_call(same, &command) => {
                        self.budget.refund(absorb(same, command));
                    }
                    _ => self.commands.push(command),
                }
            }
        }
        for command in self.commands.iter_mut().skip(first).take(listed) {
            command.effects.drop_repeats();
            drop_repeats(&mut command.operands);
            drop_repeats(&mut command.options);
        }
        output.finish(scope.dialect())
    }

    fn loop_values(&mut self, words: &[Word], scope: &Scope, stdin: &Flow) -> Vec<Value> {
        let mut values = Vec::new();
        for word in words {
            for value in self.expand(word, scope, 0, stdin).0 {
                let items = value.text.split([ITEM, '\n']).filter(|item| !item.is_empty());
                if self.afford(items.clone().count() * ITEM_BYTES) {
                    values.extend(items.map(|item| value.part(item)));
                }
            }
        }
        values
    }
}

fn is_same_call(a: &Command, b: &Command) -> bool {
    (&a.name, &a.argv, &a.subcommand, &a.flags, &a.traits, &a.runs, &a.code)
        == (&b.name, &b.argv, &b.subcommand, &b.flags, &b.traits, &b.runs, &b.code)
}

/// Adds what a later round of a command touches to its first. Gives how much memory that frees.
fn absorb(listed: &mut Command, mut repeat: Command) -> usize {
    listed.effects.add(&std::mem::take(&mut repeat.effects));
    let freed = weight(&repeat) - list_weight(&repeat.operands) - list_weight(&repeat.options);
    listed.operands.append(&mut repeat.operands);
    listed.options.append(&mut repeat.options);
    freed
}
