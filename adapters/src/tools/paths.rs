//! Paths as events hold them: as the agent wrote them, with `/` on every system.

use hookward_events::Os;

pub(super) fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic())
}

/// Elsewhere than on Windows a backslash can be part of a name, and stays.
pub(crate) fn with_slashes(path: &str, os: Os) -> String {
    if os != Os::Windows && !has_drive(path) {
        return path.to_owned();
    }
    // Editors send the path of a file URL, `/c:/x`, and Windows has the long form `\\?\C:\x`.
    let plain =
        ["/", r"\\?\"].iter().find_map(|prefix| path.strip_prefix(prefix).filter(|rest| has_drive(rest)));
    plain.unwrap_or(path).replace('\\', "/")
}

/// `path` as seen from `folder`.
pub(super) fn join(folder: &str, path: &str) -> String {
    if folder.is_empty() || path.starts_with(['/', '~']) || has_drive(path) {
        path.to_owned()
    } else {
        format!("{}/{path}", folder.trim_end_matches('/'))
    }
}
