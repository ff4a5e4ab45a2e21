//! The functions of JavaScript's own library with which scripts put commands together.

use super::value::Value::{self, Fields, List, Number, Perhaps, Text, Unknown};

/// A function such as `JSON.stringify`, by its name as it is written.
pub(super) fn function<'t>(name: &str, arguments: &[Value<'t>]) -> Option<Value<'t>> {
    Some(match (name, arguments) {
        ("JSON.stringify", [value]) if value.is_exact() => Text(value.json().to_string()),
        ("JSON.stringify", [value @ Perhaps(_)]) => Text(value.json().to_string()).perhaps(),
        ("String", [value]) => Value::joined(std::slice::from_ref(value), ""),
        ("Object.keys", [Fields(fields)]) => List(fields.iter().map(|(key, _)| Text(key.clone())).collect()),
        ("Object.values", [Fields(fields)]) => List(fields.iter().map(|(_, value)| value.clone()).collect()),
        ("Object.entries", [Fields(fields)]) => {
            List(fields.iter().map(|(key, value)| List(vec![Text(key.clone()), value.clone()])).collect())
        }
        ("Object.freeze" | "Array.from", [value]) => value.clone(),
        _ => return None,
    })
}

/// A method that takes no function. `room` is the most bytes that its result may have.
pub(super) fn method<'t>(
    receiver: &Value<'t>,
    name: &str,
    arguments: &[Value<'t>],
    room: usize,
) -> Value<'t> {
    match (receiver, name, arguments) {
        (Perhaps(inner), ..) => method(inner, name, arguments, room).perhaps(),
        (List(items), "join", []) => Value::joined(items, ","),
        (List(items), "join", [Text(separator)]) if items.len() * separator.len() < room => {
            Value::joined(items, separator)
        }
        (List(items), "concat", [List(more)]) => List([&items[..], more].concat()),
        (List(items), "entries", []) => {
            List((0..).zip(items).map(|(index, item)| List(vec![Number(index), item.clone()])).collect())
        }
        (Text(text), "trim", []) => Text(text.trim().to_owned()),
        (Text(text), "split", [Text(separator)]) if !separator.is_empty() && text.len() < room / 64 => {
            List(text.split(separator).map(|part| Text(part.to_owned())).collect())
        }
        // In a replacement, `$` can stand for what was matched.
        (Text(text), "replace" | "replaceAll", [Text(old), Text(new)])
            if !new.contains('$') && (text.len() + 1).saturating_mul(new.len()) < room =>
        {
            Text(text.replacen(old, new, if name == "replace" { 1 } else { usize::MAX }))
        }
        (Text(_), "replace" | "replaceAll", _) => receiver.clone().perhaps(),
        _ => Unknown,
    }
}
