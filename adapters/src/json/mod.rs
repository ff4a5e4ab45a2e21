//! Reading the JSON that agents really send, and finding things in it.

mod salvage;

use std::borrow::Cow;

use hookward_events::Cause;
use serde_json::{Map, Value};

/// What could be read of a payload.
#[derive(Debug)]
pub struct Read {
    pub value: Value,
    /// Why `value` is not all of it. What loses nothing, such as dropping a BOM, is no problem.
    pub problem: Option<String>,
}

/// A value in memory takes many times its bytes, so their number is bounded.
const MOST_VALUES: usize = 200_000;

/// Reads the first JSON value in `bytes`, as far as it goes.
pub fn read(bytes: &[u8]) -> Read {
    let surely_small = bytes.len() <= MOST_VALUES;
    if surely_small && let Ok(value) = serde_json::from_slice(bytes) {
        return Read { value, problem: None };
    }
    salvage::read(&encoding_rs::UTF_8.decode(bytes).0)
}

/// Whether `text` starts as an object in JSON does, and not as a shell's `{ …; }`.
pub(crate) fn is_an_object(text: &str) -> bool {
    text.trim_start().strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with(['"', '}']))
}

/// Whose doing a [`Read::problem`] is. A call can be padded past a limit, but its agent writes the JSON.
pub fn cause_of(problem: &str) -> Cause {
    if salvage::LIMITS.contains(&problem) { Cause::OwnText } else { Cause::External }
}

/// The value at a path such as `workspace_roots.0`, where `-1` is an array's last item. Null is no value.
pub fn at<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    at_item(value, path, 0)
}

/// As [`at`], and a `#` in the path is item `index` of an array, or a value that is no array.
pub(crate) fn at_item<'a>(value: &'a Value, path: &str, index: usize) -> Option<&'a Value> {
    let found = path.split('.').try_fold(value, |value, step| match (value, step) {
        (Value::Array(items), "#") => items.get(index),
        (Value::Array(items), "-1") => items.last(),
        (Value::Array(items), _) => items.get(step.parse::<usize>().ok()?),
        (_, "#") => Some(value),
        _ => value.get(step),
    });
    found.filter(|value| !value.is_null())
}

/// The first of `paths` that holds a string with something in it.
pub fn text<'a>(value: &'a Value, paths: &[&str]) -> &'a str {
    paths.iter().find_map(|path| at(value, path)?.as_str().filter(|text| !text.is_empty())).unwrap_or("")
}

/// Moves out the first of `paths` that holds a value, so that a large one is not copied.
pub(crate) fn take(value: &mut Value, paths: &[&str]) -> Option<Value> {
    let path = paths.iter().find(|path| at(value, path).is_some())?;
    path.split('.').try_fold(value, |value, step| value.get_mut(step)).map(Value::take)
}

/// Every value at `path`, going through each item of any array on the way.
pub(crate) fn each<'a>(value: &'a Value, path: &str, found: &mut Vec<&'a Value>) {
    if let Value::Array(items) = value {
        items.iter().for_each(|item| each(item, path, found));
    } else if path.is_empty() {
        found.push(value);
    } else {
        let (step, rest) = path.split_once('.').unwrap_or((path, ""));
        if let Some(inner) = value.get(step) {
            each(inner, rest, found);
        }
    }
}

/// Roughly the bytes of memory that an object takes.
pub(crate) fn memory_of(members: &Map<String, Value>) -> usize {
    /// A member's key, hash and place in the index.
    const ENTRY_BYTES: usize = 100;
    fn of_value(value: &Value) -> usize {
        let held = match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(of_value).sum(),
            Value::Object(members) => memory_of(members),
            _ => 0,
        };
        size_of::<Value>() + held
    }
    members.iter().map(|(key, value)| ENTRY_BYTES + key.len() + of_value(value)).sum()
}

/// A message's words: a string, or the text parts of an array, less those that the agent made up itself.
pub fn content(value: &Value) -> Cow<'_, str> {
    let Value::Array(parts) = value else {
        return Cow::Borrowed(value.as_str().unwrap_or(""));
    };
    let spoken = |part: &&Value| ["synthetic", "ignored", "thought"].iter().all(|mark| part[mark] != true);
    let texts: Vec<&str> =
        parts.iter().filter(spoken).filter_map(|part| part.as_str().or(part["text"].as_str())).collect();
    Cow::Owned(texts.join("\n"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn paths_go_through_objects_and_arrays() {
        let value = json!({"a": [{"b": ""}, {"b": "x"}], "none": null});
        assert_eq!(text(&value, &["none", "a.0.b", "a.9.b", "a.-1.b"]), "x");
        assert_eq!(at_item(&value, "a.#.b.#", 1), Some(&json!("x")));
        assert_eq!(at(&value, "none"), None);
    }

    #[test]
    fn content_is_the_text_that_someone_wrote() {
        let parts = json!([{"text": "a"}, {"type": "image"}, {"text": "file body", "synthetic": true}, "b"]);
        assert_eq!(content(&parts), "a\nb");
    }
}
