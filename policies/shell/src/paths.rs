//! One spelling for each path and host, worked out from text alone: the file system is never asked.

use hookward_events::Os;

use crate::Place;
use crate::syntax::is_name_char;

/// Stands in when the caller does not know the home folder, so that `~` still folds and comes back.
const UNKNOWN_HOME: &str = "/home/~";

pub(crate) struct Paths {
    pub os: Os,
    pub home: String,
    /// Where links lead from `home`. Agents report their folder under this name.
    real_home: Option<String>,
}

impl Paths {
    pub fn new(place: &Place) -> Self {
        let home = place.home.replace('\\', "/");
        let home = home.trim_end_matches('/');
        let home = if home.is_empty() { UNKNOWN_HOME } else { home }.to_owned();
        let mut paths = Self { os: place.os, home, real_home: None };
        if !place.real_home.is_empty() {
            paths.real_home = Some(paths.absolute(place.real_home, "", false));
        }
        paths
    }

    /// Joins `path` to `cwd` and folds it. With an unknown `cwd` a relative path stays relative.
    pub fn absolute(&self, path: &str, cwd: &str, windows_syntax: bool) -> String {
        let windows = windows_syntax || self.os == Os::Windows || has_drive(path);
        let mut path = if windows { windows_form(path, self.os) } else { path.to_owned() };
        // A POSIX shell has already expanded a lone `~`, unless it is a quoted file name.
        if path.starts_with("~/") || windows && path == "~" {
            path.replace_range(..1, &self.home);
        } else if let Some(rest) = path.strip_prefix('~').filter(|_| !windows)
            && let Some(user) =
                rest.split('/').next().filter(|user| !user.is_empty() && user.chars().all(is_name_char))
        {
            path = match user {
                _ if user == base_name(&self.home) => format!("{}/../{rest}", self.home),
                "root" => format!("/{rest}"),
                _ => format!("/{}/{rest}", if self.os == Os::Macos { "Users" } else { "home" }),
            };
        }
        let is_drive = path.split('/').next().is_some_and(|first| windows && first.ends_with(':'));
        if !(path.starts_with(['/', '$', '%']) || is_drive || cwd.is_empty()) {
            path = format!("{cwd}/{path}");
        }
        let mut folded = fold(&path, windows);
        if folded == "~" || folded.starts_with("~/") {
            // A file that is called `~` is not the home folder.
            folded.insert_str(0, "./");
        }
        for alias in ["/proc/self/root", "/proc/1/root", "/System/Volumes/Data", "/private"] {
            let applies = alias.starts_with("/proc") || self.os == Os::Macos;
            if applies && folded.strip_prefix(alias).is_some_and(|rest| rest.starts_with('/')) {
                folded.replace_range(..alias.len(), "");
            }
        }
        folded
    }

    /// An absolute path as rules see it, with `~` for the home folder.
    pub fn shown(&self, mut path: String) -> String {
        let mut homes = std::iter::once(&self.home).chain(&self.real_home);
        if let Some(home) = homes.find(|home| self.is_within(&path, home)) {
            path.replace_range(..home.len(), "~");
        }
        path
    }

    fn is_within(&self, path: &str, folder: &str) -> bool {
        path.split_at_checked(folder.len()).is_some_and(|(head, rest)| {
            let same = head == folder || self.os != Os::Linux && head.eq_ignore_ascii_case(folder);
            same && (rest.is_empty() || rest.starts_with('/'))
        })
    }
}

pub(crate) fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [letter, b':'] | [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic())
}

fn windows_form(path: &str, os: Os) -> String {
    let path = path.replace('\\', "/");
    let path = path.strip_prefix("//?/").unwrap_or(&path);
    let path = path.strip_suffix("::$DATA").unwrap_or(path);
    match path.as_bytes() {
        // Git Bash's spelling of a drive.
        [b'/', letter] | [b'/', letter, b'/', ..] if os == Os::Windows && letter.is_ascii_alphabetic() => {
            format!("{}:{}", char::from(letter.to_ascii_uppercase()), path.get(2..).unwrap_or_default())
        }
        [letter, ..] if has_drive(path) => {
            format!("{}{}", char::from(letter.to_ascii_uppercase()), path.get(1..).unwrap_or_default())
        }
        _ => path.to_owned(),
    }
}

fn fold(path: &str, windows: bool) -> String {
    let root = match path {
        _ if windows && path.starts_with("//./") => "//./",
        _ if windows && path.starts_with("//") => "//",
        _ if path.starts_with('/') => "/",
        _ if has_drive(path) => path.get(..3).unwrap_or(path),
        _ => "",
    };
    let mut kept: Vec<&str> = Vec::new();
    for segment in path.get(root.len()..).unwrap_or_default().split('/') {
        match segment {
            "" | "." => {}
            ".." if kept.last().is_some_and(|last| *last != ".." && !last.contains('$')) => _ = kept.pop(),
            ".." if kept.is_empty() && !root.is_empty() => {}
            _ => kept.push(segment),
        }
    }
    match (root, kept.is_empty()) {
        ("", true) => ".".to_owned(),
        _ if root.ends_with(':') => format!("{root}/"),
        _ => root.to_owned() + &kept.join("/"),
    }
}

pub(crate) fn base_name(path: &str) -> &str {
    path.trim_end_matches(['/', '\\']).rsplit(['/', '\\']).next().unwrap_or_default()
}

/// Whether `path` is a stream or a sink, and no file.
pub(crate) fn is_stream(path: &str) -> bool {
    ["", "-", "/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/tty", "nul", "$null"]
        .iter()
        .any(|name| name.eq_ignore_ascii_case(path))
        || path.starts_with("/dev/fd/")
}

/// The host of a URL, of `host:port/path` or of `user@host:path`. Numeric addresses come out dotted.
pub(crate) fn host(address: &str) -> Option<String> {
    let authority = address.split_once("://").map_or(address, |(_, rest)| rest);
    let authority = authority.split(['/', '?', '#', '\\']).next()?.rsplit('@').next()?;
    let name = match authority.split_inclusive(']').next() {
        Some(bracketed) if bracketed.starts_with('[') => bracketed,
        _ => authority.split(':').next()?,
    };
    let parsed = url::Host::parse(name).ok()?.to_string();
    Some(parsed.trim_matches(['[', ']']).trim_end_matches('.').to_owned())
}

/// Whether a copy's source or destination is on another machine: `host:path` or a URL.
pub(crate) fn is_remote(path: &str) -> bool {
    !has_drive(path) && path.split(['/', '\\']).next().is_some_and(|first| first.contains(':'))
}
