//! The password in a URL.

use super::looks_random;

/// How far into a URL its `@` is sought.
const LONGEST_LOGIN: usize = 2048;

pub(super) fn passwords(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices("://").filter_map(|(at, _)| {
        let rest = crate::text::cut(&text[at + 3..], LONGEST_LOGIN);
        let rest = rest.split(|c: char| c.is_whitespace() || "\"'`".contains(c)).next()?;
        let rest = rest.split("://").next()?;
        let is_web = text[..at].ends_with("http") || text[..at].ends_with("https");
        password(rest, is_web)
    })
}

/// `rest` follows the scheme. People leave `/`, `#` and `@` in a password as they are, and clients cope.
fn password(rest: &str, is_web: bool) -> Option<&str> {
    let first_at = rest.find('@')?;
    let host_end = rest[first_at..].find(['/', '?']).map_or(rest.len(), |length| first_at + length);
    let (login, _) = rest[..host_end].rsplit_once('@')?;
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    if user.contains(['/', '?', '#', '[']) {
        return None;
    }
    // In `host:8080/@scope`, what looks like a password is a port and a path.
    let after_port = password.trim_start_matches(|c: char| c.is_ascii_digit());
    let has_port = after_port.len() < password.len() && after_port.starts_with(['/', '?']);
    if has_port && (is_web || password.contains('?')) {
        return None;
    }
    let user_is_token =
        user.len() >= 16 && looks_random(user) && matches!(password, "" | "x" | "x-oauth-basic");
    Some(if user_is_token { user } else { password })
}
