//! What makes Cursor drop a whole `hooks.json`, ours with the rest, without a word to its user.

use serde_json::Value;

use crate::setup::{Fault, View};

/// The events that Cursor's SDK 1.5.3 knows, beyond those in our own tables.
const OTHER_EVENTS: [&str; 4] = ["afterTabFileEdit", "stop", "preCompact", "workspaceOpen"];

struct Rejection {
    line: Option<usize>,
    cause: String,
    remedy: &'static str,
}

pub(super) fn fault(view: &View, path: &str) -> Option<Fault> {
    let document = view.files.document(path);
    // A file that has no hooks yet gets its missing parts from our install.
    document.get("hooks")?;
    let text = view.files.text(path);
    let as_read = serde_json::from_str::<Value>(&without_comments(&text)).ok();
    // A false comment that leaves valid JSON matters to us only if it swallows an entry of ours.
    let Rejection { line, cause, remedy } = match as_read {
        Some(read) if our_entries(view, &read) == our_entries(view, &document) => {
            invalid_value(view, path, &read)?
        }
        _ => false_comment(&text),
    };
    let line = line.map(|line| format!("line {line}: ")).unwrap_or_default();
    Some(Fault::new(format!("Cursor drops all of {path}: {line}{cause}."), format!("{remedy} in {path}.")))
}

/// Cursor cuts comments out before it parses, and does not look at whether they stand in a string.
fn without_comments(text: &str) -> String {
    let lines: Vec<&str> = text.lines().map(|line| line.split("//").next().unwrap_or_default()).collect();
    let mut kept = String::new();
    let uncommented = lines.join("\n");
    let mut rest = uncommented.as_str();
    while let Some((before, after)) = rest.split_once("/*")
        && let Some((_, after)) = after.split_once("*/")
    {
        kept.push_str(before);
        rest = after;
    }
    kept + rest
}

fn our_entries<'a>(view: &View, document: &'a Value) -> Vec<(&'a String, &'a Value)> {
    let owner = view.owner();
    let mut ours = Vec::new();
    for (event, entries) in document["hooks"].as_object().into_iter().flatten() {
        let entries = entries.as_array().into_iter().flatten();
        ours.extend(entries.filter(|entry| owner.owns(entry)).map(|entry| (event, entry)));
    }
    ours
}

/// Names the place at which Cursor cut what is no comment.
fn false_comment(text: &str) -> Rejection {
    let line_where = |is_it: &dyn Fn(&str) -> bool| text.lines().position(is_it).map(|index| index + 1);
    let in_string = line_where(&|line| is_in_a_string(line, "//"));
    let before_comments_end =
        line_where(&|line| line.split_once("//").is_some_and(|(_, cut)| cut.contains("*/")));
    if in_string.is_some() {
        Rejection {
            line: in_string,
            cause: "it takes `//` for a comment, even inside a string such as a URL".into(),
            remedy: r"Write that `//` as `\/\/`",
        }
    } else if before_comments_end.is_some() {
        Rejection {
            line: before_comments_end,
            cause: "it cuts a line at `//`, and with it the `*/` that ends a comment".into(),
            remedy: "Move that `*/` to a line of its own",
        }
    } else {
        Rejection {
            line: line_where(&|line| is_in_a_string(line, "/*")),
            cause: "it takes `/*` for a comment, even inside a string".into(),
            remedy: r"Write that `/*` as `/\u002a`",
        }
    }
}

/// Whether the first `mark` on a line of JSON stands between quotes.
fn is_in_a_string(line: &str, mark: &str) -> bool {
    line.split_once(mark).is_some_and(|(before, _)| {
        before.replace(r"\\", "").replace("\\\"", "").matches('"').count() % 2 == 1
    })
}

fn invalid_value(view: &View, path: &str, document: &Value) -> Option<Rejection> {
    let at = |pointer: &str, cause: String, remedy| {
        Some(Rejection { line: view.files.line(path, pointer), cause, remedy })
    };
    if document.get("version").is_some_and(|version| !is_count(version)) {
        return at("/version", "`version` is not a whole number".into(), "Set `version` to 1");
    }
    for (event, entries) in document["hooks"].as_object()? {
        let pointer = format!("/hooks/{}", event.replace('~', "~0").replace('/', "~1"));
        if !is_known_event(event) {
            let event = hookward_events::text::cut(event, 64);
            return at(&pointer, format!("it knows no event `{event}`"), "Correct or remove that event");
        }
        let Some(entries) = entries.as_array() else {
            return at(&pointer, format!("`{event}` is not a list"), "Make it a list");
        };
        for (index, entry) in entries.iter().enumerate() {
            if let Some(flaw) = flaw_in(entry) {
                return at(
                    &format!("{pointer}/{index}"),
                    format!("in someone else's hook, {flaw}"),
                    "Fix that entry",
                );
            }
        }
    }
    None
}

fn is_known_event(name: &str) -> bool {
    let mut ours = super::VENDOR.events.iter().chain(super::PROTOCOL.unhooked);
    OTHER_EVENTS.contains(&name) || ours.any(|event| event.name == name)
}

fn is_count(value: &Value) -> bool {
    value.as_f64().is_some_and(|number| number >= 1.0 && number.fract() == 0.0)
}

/// A key that is there with null counts as one of the wrong type.
fn flaw_in(entry: &Value) -> Option<&'static str> {
    let is_wrong =
        |key: &str, is_right: fn(&Value) -> bool| entry.get(key).is_some_and(|value| !is_right(value));
    let has_text = |value: &Value| value.as_str().is_some_and(|text| !text.trim().is_empty());
    let is_prompt = entry["type"] == "prompt";
    let checks = [
        (
            is_wrong("type", |kind| kind == "command" || kind == "prompt"),
            "`type` is neither `command` nor `prompt`",
        ),
        (is_prompt && !has_text(&entry["prompt"]), "`prompt` has no text"),
        (is_prompt && entry.get("model").is_some_and(|model| !has_text(model)), "`model` has no text"),
        (!is_prompt && !entry["command"].is_string(), "`command` is not a string"),
        (is_wrong("matcher", is_matcher), "`matcher` is not a regular expression"),
        (is_wrong("timeout", |timeout| timeout.as_f64() > Some(0.0)), "`timeout` is not a positive number"),
        (
            is_wrong("loop_limit", |limit| limit.is_null() || is_count(limit)),
            "`loop_limit` is not a positive whole number",
        ),
        (is_wrong("failClosed", Value::is_boolean), "`failClosed` is neither true nor false"),
    ];
    checks.into_iter().find_map(|(is_found, flaw)| is_found.then_some(flaw))
}

/// Cursor asks JavaScript, whose regular expressions are not RE2's. No matcher is ever run here.
fn is_matcher(value: &Value) -> bool {
    // Compiling takes time and stack, so a longer one is given the benefit of the doubt.
    const CHECKED_BYTES: usize = 512;
    value.as_str().is_some_and(|matcher| {
        matcher == "*" || matcher.len() > CHECKED_BYTES || regress::Regex::new(matcher).is_ok()
    })
}
