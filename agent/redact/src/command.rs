//! Masks a command line from its parsed form: secrets go, bodies become their size and digest, and the rest stays.

use hookward_events::secrets::BODY_PREFIX;
use hookward_events::{DigestKey, MASK, scrub};
use hookward_shell::Sensitive;

pub(crate) fn masked(line: &str, key: &DigestKey) -> String {
    let Some(parts) = hookward_shell::sensitive_parts(line) else { return scrub(line).into_owned() };
    let mut masked = String::new();
    let mut done = 0;
    for part in parts {
        let range = part.range();
        if range.end <= done {
            continue;
        }
        let start = line.floor_char_boundary(range.start).max(done);
        let end = line.ceil_char_boundary(range.end).max(start);
        masked.push_str(&line[done..start]);
        match part {
            Sensitive::Secret(_) => masked.push_str(MASK),
            Sensitive::Body(_) => push_body(&mut masked, &line[start..end], key),
        }
        done = end;
    }
    masked.push_str(&line[done..]);
    masked
}

/// The line ends around a body stay, so that a here-document still ends where it did.
fn push_body(masked: &mut String, body: &str, key: &DigestKey) {
    if body.starts_with(['\r', '\n']) {
        masked.push('\n');
    }
    masked.push_str(&format!("{BODY_PREFIX}{}:{}]", body.len(), key.digest(&[body])));
    masked.push_str(["\r\n", "\n"].into_iter().find(|end| body.ends_with(end)).unwrap_or_default());
}
