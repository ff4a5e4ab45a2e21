//! YAML: read with `serde-saphyr`, edited with `yaml-edit`, so that each checks the other.

use serde_json::Value;
use yaml_edit::{ScalarValue, YamlFile, YamlNode, YamlValue};

use super::{Change, Flaw, Operation, Step};

pub fn parse(text: &str) -> Result<Value, Flaw> {
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| Flaw(error.to_string()))
}

pub(super) fn edit(text: &str, operations: &[Operation]) -> Option<String> {
    operations.iter().try_fold(text.to_owned(), |text, operation| apply(text, operation))
}

fn apply(mut text: String, operation: &Operation) -> Option<String> {
    if parse(&text).ok()?.is_null() {
        let (Step::Key(key), Change::Add(value)) = (operation.last, operation.change) else { return None };
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        return Some(text + &serde_saphyr::to_string(&serde_json::json!({key: value})).ok()?);
    }
    let file: YamlFile = text.parse().ok()?;
    let root = YamlNode::Mapping(file.document()?.as_mapping()?);
    let parent = operation.parent.iter().try_fold(root, |node, step| match *step {
        Step::Key(key) => node.get(key),
        Step::Index(index) => node.get_item(index),
    })?;
    match (operation.change, operation.last) {
        (Change::Add(value) | Change::Replace(value), Step::Key(key)) => {
            parent.as_mapping()?.set(key, convert(value))
        }
        (Change::Add(value), Step::Index(_)) => parent.as_sequence()?.push(convert(value)),
        (Change::Replace(value), Step::Index(index)) => {
            parent.as_sequence()?.set(index, convert(value)).then_some(())?
        }
        (Change::Remove, Step::Key(key)) => drop(parent.as_mapping()?.remove(key)),
        (Change::Remove, Step::Index(index)) => drop(parent.as_sequence()?.remove(index)),
    }
    Some(file.to_string())
}

fn convert(value: &Value) -> YamlValue {
    match value {
        Value::Object(fields) => {
            YamlValue::Mapping(fields.iter().map(|(key, value)| (key.clone(), convert(value))).collect())
        }
        Value::Array(items) => YamlValue::Sequence(items.iter().map(convert).collect()),
        Value::String(text) => ScalarValue::double_quoted(text).into(),
        _ => ScalarValue::parse(value.to_string()).into(),
    }
}
