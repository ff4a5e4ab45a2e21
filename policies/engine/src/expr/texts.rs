//! Expressions that give text and not a verdict.

use bumpalo::Bump;

use super::lower::Lowering;
use super::value::{self, Value};
use super::{Condition, Facts, Fault, Options, Remark, Usage};

/// An expression that gives a list of strings.
pub struct Texts(Condition);

impl Texts {
    pub fn compile(source: &str, options: Options) -> Result<(Self, Vec<Remark>), Remark> {
        let (expression, warnings) = Condition::compile_as(source, options, Lowering::texts)?;
        Ok((Self(expression), warnings))
    }

    pub fn usage(&self) -> &Usage {
        &self.0.usage
    }

    /// Gives each text to `convert`.
    pub fn map<T>(&self, facts: &Facts, steps: u64, convert: impl Fn(&str) -> T) -> Result<Vec<T>, Fault> {
        let arena = Bump::new();
        let converted =
            |item| if let Value::Str(text) = item { Ok(convert(text)) } else { Err(value::WRONG_TYPE) };
        match self.0.evaluator(facts, &arena, false, steps).eval(&self.0.root) {
            Err(Fault::NotLookedUp | Fault::Unparsed) => Ok(Vec::new()),
            list => list?.each().map(converted).collect(),
        }
    }
}

/// An expression that gives text for a message.
pub struct Phrase(Condition);

impl Phrase {
    pub fn compile(source: &str, options: Options) -> Result<(Self, Vec<Remark>), Remark> {
        let (expression, warnings) = Condition::compile_as(source, options, Lowering::text)?;
        Ok((Self(expression), warnings))
    }

    pub fn usage(&self) -> &Usage {
        &self.0.usage
    }

    /// `None` if it fails or gives no text.
    pub fn say(&self, facts: &Facts, steps: u64) -> Option<String> {
        match self.0.evaluator(facts, &Bump::new(), false, steps).eval(&self.0.root) {
            Ok(Value::Str(text)) if !text.is_empty() => Some(text.to_owned()),
            _ => None,
        }
    }
}
