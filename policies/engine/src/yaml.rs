//! Reading YAML, and pointing into it.

use serde::de::DeserializeOwned;
use serde_saphyr::{Error, Location, Options, Spanned, UserMessageFormatter};

use crate::expr::Remark;
use crate::problem::{File, Problem, Problems, offset_of, suggest};

const USE_A_BLOCK: &str =
    "YAML gives `!`, `: `, `[` and quotes a meaning. Write `expr: |`, and the expression indented below it.";

impl File<'_> {
    pub fn yaml<T: DeserializeOwned>(&self, options: Options) -> Result<T, Problems> {
        serde_saphyr::from_str_with_options(self.text, options).map_err(|error| self.explain(&error).into())
    }

    fn explain(&self, error: &Error) -> Problem {
        use serde_saphyr::MessageFormatter;
        let offset = error.location().map_or(0, |location| self.offset(location));
        let at = |message: &str| self.problem(offset, message);
        if self.text.lines().all(|line| line.trim().is_empty() || line.trim().starts_with('#')) {
            return Problem::in_file(&self.name, "the file is empty").help("Write it, or remove it.");
        }
        match error.without_snippet() {
            Error::SerdeUnknownField { field, expected, .. } => match field.as_str() {
                "decision" => at("`decision` rules call a model, which Hookward does not do")
                    .help("Write the condition as `expr`, or leave this rule out."),
                "rules" => at("unknown key `rules`")
                    .help("Put each rule in a file of its own, with its keys at the top."),
                _ => at(&format!("unknown key `{field}`")).help(suggest(field, expected.iter().copied())),
            }
            .over(field),
            Error::SerdeMissingField { field, .. } => at(&format!("the key `{field}` is missing")),
            other => {
                let line =
                    self.text.get(..offset).and_then(|before| before.rsplit('\n').next()).unwrap_or_default();
                let problem = at(match &*UserMessageFormatter.format_message(other) {
                    "null is not allowed here" => "a value is missing",
                    "expected mapping start" => "expected a `key: value` line",
                    "expected sequence start" => "expected a list, such as [a, b]",
                    "invalid boolean" => "expected true or false",
                    message => message,
                });
                if line.trim_start_matches([' ', '-']).starts_with("expr:") {
                    return problem.help(USE_A_BLOCK);
                }
                problem
            }
        }
    }

    fn offset(&self, location: Location) -> usize {
        offset_of(self.text, location.line() as usize, location.column() as usize)
    }

    pub fn at<T>(&self, value: &Spanned<T>, message: impl Into<String>) -> Problem {
        self.problem(self.offset(value.referenced), message)
    }

    /// The one of `choices` that `written` names, in any letter case.
    pub fn choice<T: Copy + ToString>(&self, written: &Spanned<String>, choices: &[T]) -> Result<T, Problem> {
        let names: Vec<_> = choices.iter().map(T::to_string).collect();
        match names.iter().position(|name| name.eq_ignore_ascii_case(written.value.trim())) {
            Some(position) => Ok(choices[position]),
            None => {
                let help = suggest(&written.value, names.iter().map(String::as_str));
                Err(self.at(written, format!("unknown value `{}`", written.value)).help(help))
            }
        }
    }

    /// YAML takes the `!` of `expr: ! x` for a tag and drops it, which would turn the rule inside out.
    pub fn refuse_tag(&self, scalar: &Spanned<String>) -> Result<(), Problem> {
        let start = self.offset(scalar.defined);
        let before = self.text.get(..start).unwrap_or_default();
        let after_key =
            before.rsplit_once("expr:").and_then(|(head, _)| self.text.get(head.len() + "expr:".len()..));
        match after_key
            .map(str::trim_start)
            .filter(|value| value.starts_with('!') && !value.starts_with("!!str"))
        {
            Some(value) => {
                Err(self.problem(self.text.len() - value.len(), "YAML drops this `!`").help(USE_A_BLOCK))
            }
            None => Ok(()),
        }
    }

    /// Places a remark about the expression in `scalar`.
    pub fn within(&self, scalar: &Spanned<String>, remark: Remark) -> Problem {
        let start = self.offset(scalar.defined);
        let rest = self.text.get(start..).unwrap_or_default();
        let opening = match rest.chars().next() {
            _ if rest.starts_with(scalar.value.lines().next().unwrap_or_default()) => 0,
            Some('|' | '>') => rest.find('\n').unwrap_or(0),
            Some('"' | '\'') => 1,
            _ => 0,
        };
        self.in_string(start + opening, &scalar.value, remark)
    }
}
