//! Agents that change a tool's path after the hook has seen it. Rules must judge the file that is really opened.

use hookward_events::EventType::{FileDelete, FileRead, FileWrite};
use percent_encoding::percent_decode_str;

use super::actions::Action;

/// Gemini CLI decodes a path once for each function that it passes through.
const MOST_DECODINGS: usize = 3;
/// A path longer than this counts only as it is when fully decoded, so that its copies take little memory.
const LONG_BYTES: usize = 64 << 10;

/// Gives the paths that an agent may open for one that the model wrote.
pub(crate) type Resolver = fn(&str) -> Vec<String>;

/// One action for each path that `action` may stand for.
pub(super) fn resolved(action: Action<'_>, resolver: Option<Resolver>) -> Vec<Action<'_>> {
    let is_on_a_file = matches!(action.event_type, FileRead | FileWrite | FileDelete);
    match resolver {
        Some(resolver) if is_on_a_file => {
            let paths = resolver(&action.subject).into_iter();
            paths.map(|path| Action { subject: path.into(), ..action.clone() }).collect()
        }
        _ => vec![action],
    }
}

pub(crate) fn decoded(path: &str) -> String {
    percent_decode_str(path).decode_utf8_lossy().into_owned()
}

/// The path in a `file:` URL, still encoded.
pub(crate) fn in_file_url(url: &str) -> Option<&str> {
    let rest = url.strip_prefix("file://")?;
    Some(rest.strip_prefix("localhost").unwrap_or(rest))
}

/// Pi, and OpenClaw, which is built on it: one `@` goes, unusual spaces become plain ones, and a URL is decoded.
pub(crate) fn as_pi_does(written: &str) -> Vec<String> {
    let is_unusual_space =
        |letter| matches!(letter, '\u{a0}' | '\u{2000}'..='\u{200a}' | '\u{202f}' | '\u{205f}' | '\u{3000}');
    let path = written.strip_prefix('@').unwrap_or(written).replace(is_unusual_space, " ");
    vec![in_file_url(&path).map_or_else(|| path.clone(), decoded)]
}

/// Gemini CLI drops a leading `@` unless a file has that very name, which a hook cannot see, so both count.
pub(crate) fn as_gemini_does(written: &str) -> Vec<String> {
    let written = written.replace('\0', "");
    let mut starts = vec![written.as_str()];
    if let Some(bare) = written.strip_prefix('@') {
        // It drops the slashes after the `@` too, but not in every tool.
        starts = vec![bare.trim_start_matches(['/', '\\']), bare, &written];
    }
    let mut paths: Vec<String> = Vec::new();
    for start in starts {
        let mut path = in_file_url(start).unwrap_or(start).to_owned();
        for decodings in 0..=MOST_DECODINGS {
            let next = decoded(&path);
            let counts = path.len() <= LONG_BYTES || decodings == MOST_DECODINGS;
            if counts && !path.is_empty() && !paths.contains(&path) {
                paths.push(path);
            }
            path = next;
        }
    }
    paths
}
