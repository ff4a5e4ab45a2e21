//! Going through the strings of a result, to search them or to replace them.

use serde_json::Value;

/// Gives a string's replacement, or `None` to leave it as it is.
pub type Edit<'e> = dyn FnMut(&str) -> Option<String> + 'e;

/// Pictures, and the copy of a file before its edit, which the agent keeps for itself.
const NOT_FOR_READING: [&str; 2] = ["inlineData", "originalFile"];

pub fn edit_value(value: &mut Value, edit: &mut Edit) {
    match value {
        Value::String(text) => {
            if let Some(edited) = edit(text) {
                *text = edited;
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| edit_value(item, edit)),
        Value::Object(fields)
            if fields.get("type").is_some_and(|kind| kind == "image" || kind == "audio") => {}
        Value::Object(fields) => {
            for (key, field) in fields {
                if !NOT_FOR_READING.contains(&key.as_str()) {
                    edit_value(field, edit);
                }
            }
        }
        _ => {}
    }
}

/// Edits the strings of JSON where they stand, so that every other byte stays. `None` if none changes.
///
/// It needs no valid JSON, and has no limit on depth or on the number of values.
pub fn edit_text(json: &str, edit: &mut Edit) -> Option<String> {
    let mut edited = String::new();
    let mut copied_until = 0;
    let mut opening = None;
    for quote in memchr::memchr_iter(b'"', json.as_bytes()) {
        let Some(start) = opening else {
            opening = Some(quote);
            continue;
        };
        let spelled = json.get(start + 1..quote)?;
        if spelled.bytes().rev().take_while(|byte| *byte == b'\\').count() % 2 == 1 {
            continue;
        }
        opening = None;
        let literal = json.get(start..=quote)?;
        let unescaped =
            if spelled.contains('\\') { serde_json::from_str::<String>(literal).ok() } else { None };
        let replacement = match unescaped {
            Some(text) => edit(&text).map(|text| Value::from(text).to_string()),
            None => edit(spelled).map(|text| format!("\"{text}\"")),
        };
        if let Some(replacement) = replacement {
            edited.extend([json.get(copied_until..start)?, &replacement]);
            copied_until = quote + 1;
        }
    }
    (copied_until > 0).then(|| edited + json.get(copied_until..).unwrap_or_default())
}
