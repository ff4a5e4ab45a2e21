//! CEL expressions. The `cel` crate parses them; checking and evaluating are ours, because its evaluator has
//! no type checker and no budget, and copies each item of each loop.

mod calls;
mod collections;
mod eval;
mod facts;
mod functions;
mod gate;
mod glob;
mod lists;
mod loops;
mod lower;
mod node;
mod origins;
mod paths;
mod plan;
mod re2;
mod scalars;
mod schema;
mod sieve;
mod spelling;
mod strings;
mod syntax;
#[cfg(test)]
mod tests;
mod texts;
mod times;
mod trace;
mod types;
mod usage;
mod value;
mod witnesses;

use bumpalo::Bump;
use eval::Evaluator;
pub use facts::{Facts, LinkedFolder};
pub use gate::Directory;
use gate::Gate;
pub use glob::Globs;
pub use lists::{ParamLists, check_glob};
use lower::{Entry, Lowering};
use node::{ExprNode, Op, RootVariable};
pub use schema::NOT_RECORDED;
pub use spelling::HomeNames;
pub use texts::{Phrase, Texts};
pub use trace::Trace;
pub use usage::Usage;
pub use value::Fault;
use witnesses::Witnesses;

const MAX_BYTES: usize = 128 * 1024;
/// Parsing and checking recurse. An expression that is longer or deeper than this gets a stack of its own.
const SHORT_BYTES: usize = 2048;
const SHALLOW: u16 = 24;
const DEEP: u16 = 1000;
const STACK_BYTES: usize = 256 * 1024 * 1024;

#[derive(Clone, Copy)]
pub struct Options {
    /// Also prepare each pattern and look for likely mistakes.
    pub thorough: bool,
    pub is_step: bool,
}

/// An error or a warning about a place in an expression.
#[derive(Debug, Default)]
pub struct Remark {
    pub message: String,
    pub help: String,
    /// The text that it is about, if that is one word.
    pub word: String,
    /// In bytes from the start of the expression.
    pub offset: usize,
}

impl Remark {
    fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    fn help(self, help: impl Into<String>) -> Self {
        Self { help: help.into(), ..self }
    }

    fn at(self, word: &str) -> Self {
        Self { word: word.to_owned(), ..self }
    }
}

/// A boolean expression, checked and ready to run.
pub struct Condition {
    root: ExprNode,
    gate: Option<Gate>,
    expects_unparsed: bool,
    pub reads_denied: bool,
    pub usage: Usage,
}

impl Condition {
    /// The condition and the warnings about it, or its first error.
    pub fn compile(source: &str, options: Options) -> Result<(Self, Vec<Remark>), Remark> {
        Self::compile_as(source, options, Lowering::condition)
    }

    fn compile_as(source: &str, options: Options, lower: Entry) -> Result<(Self, Vec<Remark>), Remark> {
        if source.len() > MAX_BYTES {
            return Err(Remark::new("the expression is longer than 128 KB").help("Split the rule."));
        }
        let attempt = |depth| {
            let mut lowering = Lowering::new(options, depth);
            let lowered = lower(&mut lowering, &syntax::parse(source, depth)?);
            Ok((lowered, lowering.warnings))
        };
        let (lowered, warnings) = match (source.len() <= SHORT_BYTES).then(|| attempt(SHALLOW)) {
            Some(Ok(done @ (Ok(_), _))) => done,
            _ => on_big_stack(|| attempt(DEEP))??,
        };
        let place = |notes| on_big_stack(|| syntax::place(source, options, lower, notes));
        let mut root = match lowered {
            Ok(root) => root,
            Err(error) => return Err(place(vec![error])?.pop().unwrap_or_default()),
        };
        let warnings = if warnings.is_empty() { Vec::new() } else { place(warnings)? };
        origins::mark_paths(&mut root);
        let usage = Usage::of(&root);
        plan::optimize(&mut root);
        let expects_unparsed = root.reads(RootVariable::ParseFailed);
        let reads_denied = root.reads(RootVariable::Hookward);
        Ok((Self { gate: Gate::of(&root), root, expects_unparsed, reads_denied, usage }, warnings))
    }

    /// Takes what it spends from `steps`. `denied` is the value of `hookward.denied`.
    pub fn test(&self, facts: &Facts, denied: bool, steps: &mut u64) -> Result<bool, Fault> {
        if self.gate.as_ref().is_some_and(|gate| !gate.opens_for(&facts.signs)) {
            return Ok(false);
        }
        match self.test_if_known(facts, denied, steps) {
            Err(Fault::NotLookedUp) => Ok(false),
            answer => answer,
        }
    }

    /// As [`test`](Self::test), but it fails if the answer depends on what was not looked up.
    pub fn test_if_known(&self, facts: &Facts, denied: bool, steps: &mut u64) -> Result<bool, Fault> {
        let arena = Bump::new();
        let mut evaluator = self.evaluator(facts, &arena, denied, *steps);
        let answer = evaluator.test(&self.root);
        *steps = evaluator.meter.left;
        if answer == Err(Fault::Unparsed) { Ok(false) } else { answer }
    }

    /// What makes it true, as far as that is found within `steps`.
    pub fn witnesses(&self, facts: &Facts, steps: u64) -> Witnesses {
        let mut found = Witnesses::default();
        _ = self.evaluator(facts, &Bump::new(), false, steps).find_witnesses(&self.root, &mut found);
        found
    }

    /// How many turns its innermost loop takes over lists that the expression itself spells out.
    pub fn fixed_turns(&self) -> u64 {
        self.root.fixed_turns()
    }

    pub fn reads_event_field(&self, name: &str) -> bool {
        self.root.reads_event_field(name)
    }

    /// The agents that it is limited to, if one of its `&&` terms names them.
    pub fn agents(&self) -> Option<&[String]> {
        self.root.terms().iter().find_map(|term| match (&term.op, &term.args[..]) {
            (Op::Call(function), [field, agents])
                if [functions::EQUALS, functions::IN].contains(&function.name)
                    && matches!(field.op, Op::Field(schema::Field { name: "source_agent", .. })) =>
            {
                agents.texts()
            }
            _ => None,
        })
    }

    pub fn trace(&self, facts: &Facts, denied: bool, steps: u64) -> Trace {
        self.evaluator(facts, &Bump::new(), denied, steps).trace(&self.root)
    }

    fn evaluator<'a, 'e>(
        &self,
        facts: &'a Facts<'e>,
        arena: &'a Bump,
        denied: bool,
        steps: u64,
    ) -> Evaluator<'a, 'e> {
        let mut evaluator = Evaluator::new(facts, arena, steps);
        evaluator.denied = denied;
        evaluator.expects_unparsed = self.expects_unparsed;
        evaluator
    }
}

fn on_big_stack<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, Remark> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let thread = thread.map_err(|error| Remark::new(format!("cannot start the parser: {error}")))?;
        thread.join().map_err(|_| Remark::new("the parser failed on this expression"))
    })
}
