//! Why an expression is true or false for an event, term by term.

use serde::Serialize;

use super::eval::Evaluator;
use super::node::{ExprNode, Loop, LoopKind, Op};
use super::value::{Fault, Value};

/// The most items of a loop that are tried for the one that comes nearest to matching.
const NEAR_MISS_TRIES: usize = 200;

/// One term of an expression and what it came to.
#[derive(Debug, Serialize)]
pub struct Trace {
    pub term: String,
    /// `None` if it failed.
    pub holds: Option<bool>,
    /// Whether it has no answer only because nothing was looked up. The rule then does not match.
    #[serde(skip)]
    pub needs_look_up: bool,
    /// The values that decided it, or the failure.
    pub because: Vec<String>,
    pub parts: Vec<Trace>,
}

impl<'a> Evaluator<'a, '_> {
    pub fn trace(&mut self, node: &'a ExprNode) -> Trace {
        let node = node.uncached();
        let answer = self.test(node);
        let mut trace = Trace {
            term: String::new(),
            holds: answer.ok(),
            needs_look_up: answer == Err(Fault::NotLookedUp),
            because: Vec::new(),
            parts: Vec::new(),
        };
        match (&node.op, &node.args[..]) {
            _ if answer == Err(Fault::OverBudget) => trace.term = node.to_string(),
            (Op::And, terms) => {
                trace.term = "all of".into();
                trace.parts = terms.iter().map(|term| self.trace(term)).collect();
            }
            (Op::Or, terms) => {
                trace.term = "any of".into();
                trace.parts = terms.iter().map(|term| self.trace(term)).collect();
                // The choices that did not match say nothing of why one did.
                trace.parts.retain(|part| answer != Ok(true) || part.holds == Some(true));
            }
            (Op::Not, [inner]) if matches!(inner.uncached().op, Op::And | Op::Or | Op::Loop(_)) => {
                trace.term = "not".into();
                trace.parts = vec![self.trace(inner)];
            }
            (Op::Not, [inner]) => {
                trace.term = node.to_string();
                trace.because = self.evidence(inner.uncached());
            }
            (Op::Loop(each), [range, condition]) if matches!(each.kind, LoopKind::Exists | LoopKind::All) => {
                trace.term = format!("{range}.{}({}, …)", each.kind.name(), each.variable);
                self.trace_loop(each, range, condition, &mut trace);
            }
            _ => {
                trace.term = node.to_string();
                trace.because = self.evidence(node);
            }
        }
        if let (Err(fault), true) = (answer, trace.parts.is_empty()) {
            trace.because.push(fault.to_string());
        }
        trace
    }

    /// Shows the item that decided the loop, or else the one that gets furthest through the terms.
    fn trace_loop(&mut self, each: &Loop, range: &'a ExprNode, condition: &'a ExprNode, trace: &mut Trace) {
        let Ok(items) = self.items(range) else { return };
        let decisive = each.kind == LoopKind::Exists;
        let decided = trace.holds == Some(decisive);
        let mut best: Option<((usize, usize), Value)> = None;
        for item in items.iter().take(if decided { usize::MAX } else { NEAR_MISS_TRIES }) {
            self.bind(each.slot, item);
            match self.test(condition) {
                Err(Fault::OverBudget) => break,
                answer if answer.ok() == trace.holds && (decided || answer.is_err()) => {
                    best = Some(((0, 0), item));
                    break;
                }
                _ if decided => {}
                _ => {
                    let holds: Vec<_> =
                        condition.terms().iter().map(|term| self.test(term) == Ok(true)).collect();
                    let held = (
                        holds.iter().take_while(|holds| **holds).count(),
                        holds.iter().filter(|holds| **holds).count(),
                    );
                    best = best.filter(|(most, _)| *most >= held).or(Some((held, item)));
                }
            }
        }
        let Some((_, item)) = best else {
            trace.because.extend((items.len() == 0).then(|| format!("{range} is empty")));
            return;
        };
        let lead = match (trace.holds, decided) {
            (Some(false), false) if items.len() > 1 => "nearest: ",
            (Some(true), false) if items.len() > 1 => "for example: ",
            _ => "",
        };
        trace.because.push(format!("{lead}{} is {item}", each.variable));
        self.bind(each.slot, item);
        trace.parts = condition.terms().iter().map(|term| self.trace(term)).collect();
    }

    /// The values that a comparison or a call was given.
    fn evidence(&mut self, node: &'a ExprNode) -> Vec<String> {
        if let (Op::Glob(Some(globs)), [subject]) = (&node.op, &node.args[..])
            && let Ok(Some((text, pattern))) =
                self.eval(subject).and_then(|subject| self.glob(subject, globs))
        {
            return vec![format!("{} matches {}", Value::Str(text), Value::Str(pattern))];
        }
        if let (Op::GlobParam(name), [subject]) = (&node.op, &node.args[..])
            && let Ok(Some((text, _))) = self.eval(subject).and_then(|subject| self.glob_param(subject, name))
        {
            return vec![format!("{} is covered by params.{name}", Value::Str(text))];
        }
        let operands = match node.op {
            Op::Call(_)
            | Op::ComparePaths(..)
            | Op::Glob(_)
            | Op::GlobParam(_)
            | Op::GlobInEventPath(_)
            | Op::Matches(_) => &node.args[..],
            _ => &[],
        };
        let computed = operands.iter().filter(|operand| !matches!(operand.op, Op::Const(_) | Op::Var { .. }));
        computed.filter_map(|operand| Some(format!("{operand} is {}", self.eval(operand).ok()?))).collect()
    }
}
