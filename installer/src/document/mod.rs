//! Settings files as values, and changing a value in place so that everything else keeps its bytes.

mod json;
pub mod spans;
mod toml;
mod yaml;

use hookward_adapters::setup::Syntax;
use serde_json::Value;
use similar::{Algorithm, DiffTag};
pub use toml::from_toml;

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// Why a file cannot be read or changed. It never quotes the file, which may hold secrets.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Flaw(pub String);

impl Flaw {
    fn at(text: &str, offset: usize, message: impl std::fmt::Display) -> Self {
        let before = hookward_events::text::cut(text, offset);
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
        Self(format!("line {}, column {column}: {message}", before.matches('\n').count() + 1))
    }

    fn unusual() -> Self {
        Self("its layout cannot be edited without changing other settings".into())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Json,
    Toml,
    Yaml,
}

#[derive(Clone, Copy, Debug)]
enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

/// One change to the member that a path names.
#[derive(Clone, Copy, Debug)]
enum Change<'a> {
    /// It is new, and goes last in its table or list.
    Add(&'a Value),
    Replace(&'a Value),
    Remove,
}

/// A change to the member `last` of the table or list at `parent`.
struct Operation<'a> {
    parent: Vec<Step<'a>>,
    last: Step<'a>,
    change: Change<'a>,
}

impl Format {
    pub fn of(path: &str) -> Self {
        match path.rsplit('.').next().map(str::to_ascii_lowercase).as_deref() {
            Some("toml") => Self::Toml,
            Some("yaml" | "yml") => Self::Yaml,
            _ => Self::Json,
        }
    }

    /// The file's top-level table. A file with nothing but comments is an empty one.
    pub fn parse(self, text: &str) -> Result<Value, Flaw> {
        let text = text.trim_start_matches(BYTE_ORDER_MARK);
        let value = match self {
            Self::Json => json::parse(text, Syntax::LENIENT)?,
            Self::Toml => toml::parse(text)?,
            Self::Yaml => yaml::parse(text)?,
        };
        match value {
            Value::Null => Ok(Value::Object(Default::default())),
            Value::Object(_) => Ok(value),
            _ => Err(Flaw("line 1: expected a table of settings at the top level".into())),
        }
    }

    /// Why a reader of `syntax` would reject a file that we can read.
    pub fn check(self, text: &str, syntax: Syntax) -> Result<(), Flaw> {
        self.parse(text)?;
        match text.strip_prefix(BYTE_ORDER_MARK) {
            _ if self != Self::Json => Ok(()),
            Some(_) if !syntax.byte_order_mark => {
                Err(Flaw("line 1: it starts with a byte order mark (BOM)".into()))
            }
            rest => json::parse(rest.unwrap_or(text), syntax).map(drop),
        }
    }

    /// `text`, changed as little as it takes to mean `new`. The result is parsed again before it is returned.
    pub fn rewrite(self, text: &str, new: &Value) -> Result<String, Flaw> {
        let old = self.parse(text)?;
        let mut operations = Vec::new();
        compare(&mut Vec::new(), &old, new, &mut operations);
        if operations.is_empty() {
            return Ok(text.to_owned());
        }
        let body = text.trim_start_matches(BYTE_ORDER_MARK);
        let edited = match self {
            Self::Json => json::edit(body, &operations),
            // JSON is YAML too, and stays JSON.
            Self::Yaml if serde_json::from_str::<Value>(body).is_ok_and(|json| json.is_object()) => {
                json::edit(body, &operations)
            }
            Self::Toml => keeping_line_ends(body, |text| toml::edit(text, &operations)),
            Self::Yaml => keeping_line_ends(body, |text| yaml::edit(text, &operations)),
        };
        let mark = if body.len() < text.len() { BYTE_ORDER_MARK } else { "" };
        let edited = edited.map(|body| format!("{mark}{body}"));
        edited.filter(|text| self.parse(text).is_ok_and(|value| value == *new)).ok_or_else(Flaw::unusual)
    }
}

/// Lists the operations that turn `old` into `new`, each valid once those before it are done.
fn compare<'a>(
    path: &mut Vec<Step<'a>>,
    old: &'a Value,
    new: &'a Value,
    operations: &mut Vec<Operation<'a>>,
) {
    let mut member = |last: Step<'a>, old: Option<&'a Value>, new: Option<&'a Value>| {
        let change = match (old, new) {
            _ if old == new => return,
            (_, None) => Change::Remove,
            (None, Some(new)) => Change::Add(new),
            (Some(old @ Value::Object(_)), Some(new @ Value::Object(_)))
            | (Some(old @ Value::Array(_)), Some(new @ Value::Array(_))) => {
                path.push(last);
                compare(path, old, new, operations);
                path.pop();
                return;
            }
            (Some(_), Some(new)) => Change::Replace(new),
        };
        operations.push(Operation { parent: path.clone(), last, change });
    };
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            new.iter().for_each(|(key, value)| member(Step::Key(key), old.get(key), Some(value)));
            old.iter()
                .filter(|(key, _)| !new.contains_key(*key))
                .for_each(|(key, value)| member(Step::Key(key), Some(value), None));
        }
        (Value::Array(old), Value::Array(new)) => {
            let mut kept = 0;
            for (index, item) in old.iter().enumerate() {
                // If what belongs here comes later, this item is the one that went.
                let next = new.get(kept).filter(|next| *next == item || !old[index..].contains(next));
                member(Step::Index(kept), Some(item), next);
                kept += usize::from(next.is_some());
            }
            new.iter()
                .enumerate()
                .skip(kept)
                .for_each(|(index, item)| member(Step::Index(index), None, Some(item)));
        }
        _ => {}
    }
}

fn line_end(text: &str) -> &'static str {
    if text.matches("\r\n").count() * 2 > text.matches('\n').count() { "\r\n" } else { "\n" }
}

/// Runs an editor that knows only line feeds. Lines that it leaves alone keep their own ends.
fn keeping_line_ends(text: &str, edit: impl FnOnce(&str) -> Option<String>) -> Option<String> {
    let plain = text.replace("\r\n", "\n");
    let edited = edit(&plain)?;
    let [saved, old, new] =
        [text, &plain, &edited].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let runs = similar::capture_diff_slices(Algorithm::Myers, &old, &new).into_iter();
    runs.map(|run| match run.as_tag_tuple() {
        (DiffTag::Equal, kept, _) => Some(saved.get(kept)?.concat()),
        (_, _, added) => Some(new.get(added)?.concat().replace('\n', line_end(text))),
    })
    .collect()
}
