//! The commands and texts that make an expression true, so that a finding can point at them.

use hookward_shell::Command;

use super::eval::Evaluator;
use super::node::{ExprNode, LoopKind, Op};
use super::schema::Record;
use super::value::{Fault, Value};

#[derive(Default)]
pub struct Witnesses {
    /// Positions among `shell_commands`.
    pub commands: Vec<usize>,
    pub texts: Vec<String>,
}

impl<'a> Evaluator<'a, '_> {
    /// Adds the witnesses of `node`, which is true. A term under `!` has none.
    pub fn find_witnesses(&mut self, node: &'a ExprNode, found: &mut Witnesses) -> Result<(), Fault> {
        let node = node.uncached();
        match (&node.op, &node.args[..]) {
            (Op::And, terms) => {
                for term in terms {
                    self.find_witnesses(term, found)?;
                }
            }
            (Op::Or, terms) => {
                if let Some(term) = terms.iter().find(|term| self.test(term) == Ok(true)) {
                    self.find_witnesses(term, found)?;
                }
            }
            (Op::Not, _) => {}
            (Op::Loop(each), [range, condition]) if each.kind == LoopKind::Exists => {
                for item in self.items(range)?.iter() {
                    self.bind(each.slot, item);
                    if self.test(condition) == Ok(true) {
                        self.add_witness(item, found);
                        return self.find_witnesses(condition, found);
                    }
                }
            }
            (Op::Glob(Some(globs)), [subject]) => {
                let subject = self.eval(subject)?;
                found.texts.extend(self.glob(subject, globs)?.map(|(text, _)| text.to_owned()));
            }
            (Op::GlobParam(name), [subject]) => {
                let subject = self.eval(subject)?;
                found.texts.extend(self.glob_param(subject, name)?.map(|(text, _)| text.to_owned()));
            }
            (Op::Matches(Some(pattern)), [subject]) => {
                let is_match = |text| pattern.regex().is_ok_and(|regex| regex.is_match(text));
                let item = self
                    .eval(subject)?
                    .each()
                    .find(|item| matches!(item, Value::Str(text) if is_match(text)));
                self.add_witness(item.unwrap_or(Value::Null), found);
            }
            // The operand of `in`, or the first item of a list whose size is tested.
            (Op::Call(_) | Op::ComparePaths(..), [first, ..]) => {
                let first = first.uncached();
                let subject = match (&first.op, &first.args[..]) {
                    (Op::Call(function), [list]) if function.name == "size" => list,
                    _ => first,
                };
                let item = self.eval(subject)?.each().next();
                self.add_witness(item.unwrap_or(Value::Null), found);
            }
            _ => {}
        }
        Ok(())
    }

    fn add_witness(&self, value: Value, found: &mut Witnesses) {
        match value {
            Value::Str(text) => found.texts.push(text.to_owned()),
            Value::Record(Record::Command(command)) => {
                let is_same = |other: &Command| std::ptr::eq(other, command);
                found.commands.extend(self.facts.analysis.commands.iter().position(is_same));
            }
            _ => {}
        }
    }
}
