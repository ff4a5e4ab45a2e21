//! Evaluates a checked expression within a step budget.

use std::collections::HashMap;

use bumpalo::Bump;

use super::functions::{ADD, Function, MAX_ARGUMENTS};
use super::glob::Globs;
use super::loops::Candidates;
use super::node::{ExprNode, Op, RootVariable};
use super::re2::Pattern;
use super::schema::{Hookward, Record};
use super::value::{Computed, Fault, List, Map, Meter, NO_SUCH_KEY, Value, WRONG_TYPE};
use super::{Facts, collections};

/// The steps that compiling a computed regular expression costs.
const COMPILE_STEPS: usize = 50_000;
/// The memory that an evaluation may take, besides two copies of the event's text.
const ROOM_BYTES: usize = 12 << 20;

/// One evaluation of one expression. `'e` is the event's life, and `'a` that of the values made on the way.
pub struct Evaluator<'a, 'e> {
    pub facts: &'a Facts<'e>,
    pub meter: Meter<'a>,
    pub denied: bool,
    /// An expression that tests `shell_parse_failed` sees an empty list where others see an unknown one.
    pub expects_unparsed: bool,
    /// Each loop variable, with a number that is new at each binding.
    variables: Vec<(Value<'a>, u64)>,
    bindings: u64,
    caches: Vec<Cache<'a>>,
    patterns: Option<HashMap<&'a str, Pattern>>,
}

#[derive(Clone, Copy)]
pub enum Cache<'a> {
    Empty,
    Value { binding: u64, value: Computed<'a> },
    Candidates(Candidates<'a>),
}

impl<'a, 'e> Evaluator<'a, 'e> {
    pub fn new(facts: &'a Facts<'e>, arena: &'a Bump, steps: u64) -> Self {
        Self {
            facts,
            meter: Meter {
                left: steps,
                room: ROOM_BYTES + 2 * (facts.event.command.len() + facts.event.content.len()),
                arena,
            },
            denied: false,
            expects_unparsed: false,
            variables: Vec::new(),
            bindings: 0,
            caches: Vec::new(),
            patterns: None,
        }
    }

    #[inline]
    pub fn bind(&mut self, slot: usize, value: Value<'a>) {
        self.bindings += 1;
        self.variables.resize(slot, (Value::Null, 0));
        self.variables.push((value, self.bindings));
    }

    pub fn cache(&mut self, number: usize) -> &mut Cache<'a> {
        if number >= self.caches.len() {
            self.caches.resize(number + 1, Cache::Empty);
        }
        &mut self.caches[number]
    }

    #[inline]
    pub fn test(&mut self, node: &'a ExprNode) -> Result<bool, Fault> {
        match self.eval(node)? {
            Value::Bool(answer) => Ok(answer),
            _ => Err(Fault::Failed("a condition is not true or false")),
        }
    }

    pub fn eval(&mut self, node: &'a ExprNode) -> Computed<'a> {
        self.meter.spend(1)?;
        match (&node.op, &node.args[..]) {
            (Op::Const(constant), _) => Ok(constant.value()),
            (Op::Var { slot, .. }, _) => self.variables.get(*slot).map(|(value, _)| *value).ok_or(WRONG_TYPE),
            (Op::Root(root), _) => self.root(*root),
            (Op::Field(field), [owner]) => match self.eval(owner)? {
                Value::Record(record) if field.is_looked_up => self.looked_up((field.get)(record)),
                Value::Record(record) => Ok((field.get)(record)),
                _ => Err(WRONG_TYPE),
            },
            (Op::And | Op::Or, terms) => {
                let decisive = matches!(node.op, Op::Or);
                self.seek(terms.iter(), decisive, Self::test)
            }
            (Op::Not, [inner]) => Ok(Value::Bool(!self.test(inner)?)),
            (Op::Call(function), args) => self.call(function, args),
            (Op::ComparePaths(function, origins), [first, second]) => {
                let values = [self.eval(first)?, self.eval(second)?];
                self.compare_paths(function, *origins, values)
            }
            (Op::Loop(each), [range, condition, rest @ ..]) => {
                self.repeat(each, range, condition, rest.first())
            }
            _ => self.eval_rarer(node),
        }
    }

    /// Apart from [`eval`](Self::eval) so that the common cases keep a small stack frame.
    #[inline(never)]
    fn eval_rarer(&mut self, node: &'a ExprNode) -> Computed<'a> {
        match (&node.op, &node.args[..]) {
            (Op::Glob(Some(globs)), [subject]) => {
                let subject = self.eval(subject)?;
                Ok(Value::Bool(self.glob(subject, globs)?.is_some()))
            }
            (Op::Glob(None), [subject, patterns]) => {
                let subject = self.eval(subject)?;
                let globs = self.computed_globs(patterns)?;
                Ok(Value::Bool(self.glob(subject, &globs)?.is_some()))
            }
            (Op::GlobInEventPath(origin), [subject, patterns]) => {
                self.glob_in_event_path(subject, *origin, patterns)
            }
            (Op::Param(name), _) => {
                let items = self.facts.params.get(name).map(|list| list.items.as_slice());
                Ok(Value::List(List::Strs(items.unwrap_or_default())))
            }
            (Op::HasParam(name), _) => Ok(Value::Bool(self.facts.params.get(name).is_some())),
            (Op::GlobParam(name), [subject]) => {
                let subject = self.eval(subject)?;
                Ok(Value::Bool(self.glob_param(subject, name)?.is_some()))
            }
            (Op::ArgumentsAsJson, _) => Ok(Value::Str(self.facts.arguments_as_json())),
            (Op::Matches(Some(pattern)), [subject]) => matches(self.eval(subject)?, pattern, &mut self.meter),
            (Op::Matches(None), [subject, pattern]) => {
                let (subject, Value::Str(source)) = (self.eval(subject)?, self.eval(pattern)?) else {
                    return Err(WRONG_TYPE);
                };
                let patterns = self.patterns.get_or_insert_default();
                self.meter
                    .spend(source.len() + if patterns.contains_key(source) { 0 } else { COMPILE_STEPS })?;
                matches(
                    subject,
                    patterns.entry(source).or_insert_with(|| Pattern::new(source.into())),
                    &mut self.meter,
                )
            }
            (Op::Cached(number), [inner]) => self.cached(*number, inner),
            (Op::If, [test, yes, no]) => {
                let branch = if self.test(test)? { yes } else { no };
                self.eval(branch)
            }
            (Op::Key(key), [owner]) => {
                let owner = self.eval(owner)?;
                self.member(owner, key)?.ok_or(NO_SUCH_KEY)
            }
            (Op::Has(key), [owner]) => {
                let owner = self.eval(owner)?;
                let value = self.member(owner, key)?;
                // As in a protobuf message, an empty field of a record counts as absent. An event is a map.
                let is_map = matches!(owner, Value::Map(_) | Value::Record(Record::Event(_)));
                Ok(Value::Bool(value.is_some_and(|value| is_map || !is_empty(value))))
            }
            (Op::List, items) => {
                let items = items.iter().map(|item| self.eval(item)).collect::<Result<Vec<_>, _>>()?;
                Ok(Value::List(List::Values(self.meter.keep(&items)?)))
            }
            (Op::Map, parts) => {
                let pairs =
                    parts.as_chunks().0.iter().map(|[key, value]| Ok((self.eval(key)?, self.eval(value)?)));
                let pairs = pairs.collect::<Result<Vec<_>, _>>()?;
                collections::check_keys(pairs.iter().map(|(key, _)| *key))?;
                Ok(Value::Map(Map::Pairs(self.meter.keep(&pairs)?)))
            }
            _ => Err(WRONG_TYPE),
        }
    }

    /// `||` if `decisive` is true, else `&&`. As CEL has it, a decisive item outweighs another's failure.
    #[inline]
    pub fn seek<T>(
        &mut self,
        items: impl Iterator<Item = T>,
        decisive: bool,
        mut test: impl FnMut(&mut Self, T) -> Result<bool, Fault>,
    ) -> Computed<'a> {
        let mut otherwise = Ok(Value::Bool(!decisive));
        for item in items {
            match test(self, item) {
                Ok(answer) if answer == decisive => return Ok(Value::Bool(decisive)),
                Ok(_) => {}
                Err(Fault::OverBudget) => return Err(Fault::OverBudget),
                Err(fault) => otherwise = otherwise.and(Err(fault)),
            }
        }
        otherwise
    }

    /// A value that look-ups fill in. Without them, an empty one is unknown, so that not even `!` makes it match.
    fn looked_up(&self, value: Value<'a>) -> Computed<'a> {
        if !self.facts.is_looked_up && is_empty(value) { Err(Fault::NotLookedUp) } else { Ok(value) }
    }

    fn root(&self, root: RootVariable) -> Computed<'a> {
        let facts = self.facts;
        Ok(match root {
            RootVariable::Event => Value::Record(Record::Event(facts.event)),
            RootVariable::Effects => Value::Record(Record::Effects(&facts.analysis.effects)),
            RootVariable::Commands if facts.parse_failed() && !self.expects_unparsed => {
                return Err(Fault::Unparsed);
            }
            RootVariable::Commands => Value::List(List::Commands(&facts.analysis.commands)),
            RootVariable::Repository => self.looked_up(Value::Str(&facts.analysis.repository))?,
            RootVariable::Branch => self.looked_up(Value::Str(&facts.analysis.branch))?,
            RootVariable::ParseFailed => Value::Bool(facts.parse_failed()),
            RootVariable::Hookward if self.denied => {
                Value::Record(Record::Hookward(&Hookward { denied: true }))
            }
            RootVariable::Hookward => Value::Record(Record::Hookward(&Hookward { denied: false })),
        })
    }

    #[inline]
    fn call(&mut self, function: &Function, args: &'a [ExprNode]) -> Computed<'a> {
        let mut values = [Value::Null; MAX_ARGUMENTS];
        for (value, arg) in values.iter_mut().zip(args) {
            *value = match self.eval(arg) {
                // A sum of lists still has the items that are known.
                Err(Fault::NotLookedUp) if function.name == ADD && arg.ty.is_list() => {
                    Value::List(List::Strs(&[]))
                }
                computed => computed?,
            };
        }
        (function.code)(&mut self.meter, values.get(..args.len()).ok_or(WRONG_TYPE)?)
    }

    fn member(&mut self, owner: Value<'a>, key: &'a str) -> Result<Option<Value<'a>>, Fault> {
        match owner {
            Value::Map(map) => map.get(Value::Str(key), &mut self.meter),
            Value::Record(record) => Ok(record.shape().field(key).map(|field| (field.get)(record))),
            _ => Err(WRONG_TYPE),
        }
    }

    fn cached(&mut self, number: usize, inner: &'a ExprNode) -> Computed<'a> {
        // An inner variable is bound anew whenever an outer one is, so the innermost stands for them all.
        let innermost = inner.slots.checked_ilog2().and_then(|slot| self.variables.get(slot as usize));
        let now = innermost.map_or(0, |(_, binding)| *binding);
        match *self.cache(number) {
            Cache::Value { binding, value } if binding == now => value,
            _ => {
                let value = self.eval(inner);
                *self.cache(number) = Cache::Value { binding: now, value };
                value
            }
        }
    }

    /// The first of `subject`'s texts that matches, and the pattern that it matches.
    pub fn glob<'g>(
        &mut self,
        subject: Value<'a>,
        globs: &'g Globs,
    ) -> Result<Option<(&'a str, &'g str)>, Fault> {
        for item in subject.each() {
            let Value::Str(text) = item else { return Err(WRONG_TYPE) };
            let mut steps = 0;
            let found = globs.find(text, &self.facts.home, &mut steps);
            self.meter.spend(steps)?;
            if let Some(pattern) = found {
                return Ok(Some((text, pattern)));
            }
        }
        Ok(None)
    }

    /// As [`glob`](Self::glob), with a list of `[params]`. One that is not set matches nothing.
    pub fn glob_param(
        &mut self,
        subject: Value<'a>,
        name: &str,
    ) -> Result<Option<(&'a str, &'a str)>, Fault> {
        match self.facts.params.get(name) {
            Some(list) => self.glob(subject, &list.globs),
            None => Ok(None),
        }
    }

    fn computed_globs(&mut self, patterns: &'a ExprNode) -> Result<Globs, Fault> {
        let mut sources = Vec::new();
        for item in self.eval(patterns)?.each() {
            let Value::Str(source) = item else { return Err(WRONG_TYPE) };
            self.meter.spend(source.len().saturating_mul(16))?;
            sources.push(source.to_owned());
        }
        self.prepare_globs(sources)
    }

    pub fn prepare_globs(&mut self, sources: Vec<String>) -> Result<Globs, Fault> {
        let globs = Globs::new(sources);
        let alternatives = globs.check().or(Err(Fault::Failed("a computed glob pattern is malformed")))?;
        self.meter.spend(100 * alternatives)?;
        Ok(globs)
    }
}

fn matches<'a>(subject: Value<'a>, pattern: &Pattern, meter: &mut Meter) -> Computed<'a> {
    for item in subject.each() {
        let Value::Str(text) = item else { return Err(WRONG_TYPE) };
        meter.spend(Pattern::cost(text))?;
        if pattern.regex().or(Err(Fault::Failed("a regular expression is malformed")))?.is_match(text) {
            return Ok(Value::Bool(true));
        }
    }
    Ok(Value::Bool(false))
}

fn is_empty(value: Value) -> bool {
    matches!(value, Value::Bool(false) | Value::Int(0) | Value::Str(""))
        || matches!(value, Value::Record(Record::Found(found)) if found.by.is_empty())
        || matches!(value, Value::List(list) if list.len() == 0)
}
