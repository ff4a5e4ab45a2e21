//! Comparing two lists of what is allowed. In a table, each member is one item.

use serde_json::Value;

/// Whether `inner` allows nothing that `outer` does not.
pub fn is_within(inner: &Value, outer: &Value) -> bool {
    match (inner, outer) {
        (Value::Array(inner), Value::Array(outer)) => inner.iter().all(|item| outer.contains(item)),
        (Value::Object(inner), Value::Object(outer)) => {
            inner.iter().all(|(key, item)| outer.get(key) == Some(item))
        }
        _ => inner == outer,
    }
}

/// The list that allows just what both allow. `None` if there is no telling which that is.
pub fn narrowed(theirs: &Value, ours: &Value) -> Option<Value> {
    if is_within(ours, theirs) {
        return Some(ours.clone());
    }
    // Items other than plain words can allow one thing in different terms, such as by its name and by its command.
    let words = |list: &Value| list.as_array().filter(|items| items.iter().all(Value::is_string)).cloned();
    let ours = words(ours)?;
    let mut common = words(theirs)?;
    common.retain(|word| ours.contains(word));
    // Some vendors take an empty list for none at all.
    (!common.is_empty()).then(|| common.into())
}
