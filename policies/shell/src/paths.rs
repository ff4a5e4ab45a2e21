//! One spelling for each path and host, worked out from text alone: the file system is never asked.

use hookward_events::Os;
use unicode_normalization::UnicodeNormalization;

use crate::Place;
use crate::syntax::is_name_char;

/// No system has a longer path.
pub(crate) const MAX_BYTES: usize = 4096;
/// Stands in when the caller does not know the home folder, so that `~` still folds and comes back.
const UNKNOWN_HOME: &str = "/home/~";
/// Folders that macOS shows the root under, in the order in which they nest.
const MACOS_ROOTS: &[&str] = &["/Volumes/Macintosh HD", "/.nofollow", "/System/Volumes/Data", "/private"];
/// What may stand before a drive on Windows and mean the same drive.
const DRIVE_PREFIXES: &[&str] = &["//?/", "//./", "/??/"];
const OWN_SHARES: &[&str] = &["//localhost/", "//127.0.0.1/", "//?/UNC/localhost/", "//?/UNC/127.0.0.1/"];
/// How Cygwin, WSL and Git Bash spell the folder above the drives.
const DRIVE_MOUNTS: &[&str] = &["/cygdrive/", "/mnt/", "/"];
/// Second names that every Windows system has for folders at the top of a drive.
const WINDOWS_NAMES: &[(&str, &str)] = &[
    ("Documents and Settings", "Users"),
    ("DOCUME~1", "Users"),
    ("PROGRA~1", "Program Files"),
    ("PROGRA~2", "Program Files (x86)"),
    ("PROGRA~3", "ProgramData"),
];

pub(crate) struct Paths {
    pub os: Os,
    pub home: String,
    /// Each name of the home folder, spelled as `absolute` would.
    home_names: Vec<String>,
}

impl Paths {
    pub fn new(place: &Place) -> Self {
        let home = place.home.replace('\\', "/");
        let home = home.trim_end_matches('/');
        let home = if home.is_empty() { UNKNOWN_HOME } else { home }.to_owned();
        let mut paths = Self { os: place.os, home, home_names: Vec::new() };
        let names = [paths.home.as_str(), place.real_home].into_iter().filter(|name| !name.is_empty());
        paths.home_names = names.map(|name| paths.absolute(name, "", false)).collect();
        paths
    }

    /// Joins `path` to `cwd` and folds it. With an unknown `cwd` a relative path stays relative.
    pub fn absolute(&self, path: &str, cwd: &str, windows_syntax: bool) -> String {
        let windows = windows_syntax || self.os == Os::Windows || has_drive(path);
        let mut path = if windows { windows_form(path, cwd, self.os) } else { path.to_owned() };
        // A POSIX shell has already expanded a lone `~`, unless it is a quoted file name.
        if path.starts_with("~/") || windows && path == "~" {
            path.replace_range(..1, &self.home);
        } else if path == "~+" || path.starts_with("~+/") {
            path.replace_range(..2, ".");
        } else if let Some(in_a_home) = self.in_named_home(&path) {
            path = in_a_home;
        }
        let is_drive = path.split('/').next().is_some_and(|first| windows && first.ends_with(':'));
        if !(path.starts_with(['/', '$', '%']) || is_drive || cwd.is_empty()) {
            path = format!("{cwd}/{path}");
        }
        let mut folded = fold(&self.without_process_links(path, cwd), windows);
        if folded == "~" || folded.starts_with("~/") {
            // A file that is called `~` is not the home folder.
            folded.insert_str(0, "./");
        }
        match self.os {
            Os::Linux => folded,
            Os::Macos => macos_name(folded),
            Os::Windows => windows_name(folded),
        }
    }

    /// What `~name/…` stands for.
    fn in_named_home(&self, path: &str) -> Option<String> {
        let rest = path.strip_prefix('~')?;
        let user = rest.split('/').next()?;
        let is_name =
            user.starts_with(is_name_char) && user.chars().all(|c| is_name_char(c) || ".-@".contains(c));
        match (user, self.os) {
            _ if !is_name => None,
            _ if user == base_name(&self.home) => Some(format!("{}/../{rest}", self.home)),
            (_, Os::Windows) => None,
            ("root", _) => Some(format!("/{rest}")),
            (_, Os::Macos) => Some(format!("/Users/{rest}")),
            (_, Os::Linux) => Some(format!("/home/{rest}")),
        }
    }

    /// Follows `/proc/PID/root` and `/proc/self/cwd`, before any `..` after them is folded.
    fn without_process_links(&self, mut path: String, cwd: &str) -> String {
        if !path.contains("proc/") {
            return path;
        }
        let mut segments: Vec<&str> = Vec::new();
        for segment in path.split('/').filter(|segment| !matches!(*segment, "" | ".")) {
            segments.push(segment);
            match segments.as_slice() {
                ["proc", _, "root"] | ["proc", _, "task", _, "root"] => segments.clear(),
                ["proc", "self" | "thread-self", "cwd"] if cwd.starts_with('/') => {
                    segments = cwd.split('/').filter(|segment| !segment.is_empty()).collect();
                }
                [.., before, ".."] if !before.contains('$') => segments.truncate(segments.len() - 2),
                [".."] => segments.clear(),
                _ => {}
            }
        }
        // A path that ends at the link is left as it is, since rules match `/proc/PID/root` itself.
        if path.starts_with('/') && !segments.is_empty() {
            path = format!("/{}", segments.join("/"));
        }
        path
    }

    /// An absolute path as rules see it, with `~` for the home folder.
    pub fn shown(&self, mut path: String) -> String {
        if let Some(length) = self.home_names.iter().find_map(|home| self.prefix_length(&path, home)) {
            path.replace_range(..length, "~");
        }
        path
    }

    /// The reverse of [`Paths::shown`], for a question to the machine. `None` if the path is relative, or has a part
    /// that is known only at run time.
    pub fn on_disk(&self, path: &str) -> Option<String> {
        let path = match path.strip_prefix('~') {
            Some(_) if self.home == UNKNOWN_HOME => return None,
            Some(rest) if rest.is_empty() || rest.starts_with('/') => join(self.home_names.first()?, rest),
            _ => path.to_owned(),
        };
        // Asking about a network share would contact its host, and `/proc/self` is another process for whoever asks.
        let is_elsewhere = path.starts_with("//") || path.starts_with("/proc/");
        (is_absolute(&path) && !is_elsewhere && !has_unknown_part(&path) && path.len() <= MAX_BYTES)
            .then_some(path)
    }

    /// `path` from the absolute `folder`, as rules see it.
    pub fn shown_within(&self, path: &str, folder: &str) -> String {
        self.shown(self.absolute(path, folder, false))
    }

    /// How much of `path` names `folder`, if it is that folder or lies in it.
    fn prefix_length(&self, path: &str, folder: &str) -> Option<usize> {
        let segments = folder.split('/').count();
        let head = path.match_indices('/').nth(segments - 1).map_or(path, |(at, _)| &path[..at]);
        let is_same = head == folder
            || self.os != Os::Linux
                && head.chars().flat_map(char::to_lowercase).eq(folder.chars().flat_map(char::to_lowercase));
        is_same.then_some(head.len())
    }
}

fn strip_prefix_in_any_case<'p>(path: &'p str, prefix: &str) -> Option<&'p str> {
    let (head, rest) = path.split_at_checked(prefix.len())?;
    head.eq_ignore_ascii_case(prefix).then_some(rest)
}

/// macOS takes an accented letter for the same whether it is one character or two.
fn macos_name(mut path: String) -> String {
    for root in MACOS_ROOTS {
        if strip_prefix_in_any_case(&path, root).is_some_and(|rest| rest.starts_with('/')) {
            path.replace_range(..root.len(), "");
        }
    }
    if path.is_ascii() { path } else { path.nfc().collect() }
}

/// Windows drops the dots and spaces at the end of a name.
fn windows_name(path: String) -> String {
    let is_on_a_drive = has_drive(&path);
    let mut names = Vec::new();
    for (index, name) in path.split('/').enumerate() {
        let trimmed = name.trim_end_matches(['.', ' ']);
        let name = if trimmed.is_empty() || name.contains('$') { name } else { trimmed };
        let other = WINDOWS_NAMES
            .iter()
            .find(|(other, _)| index == 1 && is_on_a_drive && other.eq_ignore_ascii_case(name));
        names.push(other.map_or(name, |(_, usual)| usual));
    }
    names.join("/")
}

pub(crate) fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [letter, b':'] | [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic())
}

/// The path with `/`, and with `C:` for any other spelling of a drive.
fn windows_form(path: &str, cwd: &str, os: Os) -> String {
    let path = path.replace('\\', "/");
    let stream = path
        .len()
        .checked_sub("::$DATA".len())
        .filter(|&at| path.get(at..).is_some_and(|end| end.eq_ignore_ascii_case("::$DATA")));
    let path = stream.map_or(path.as_str(), |at| &path[..at]);
    let after_prefix = DRIVE_PREFIXES.iter().find_map(|prefix| path.strip_prefix(prefix));
    let path = after_prefix.filter(|rest| has_drive(rest)).unwrap_or(path);
    let on_drive = |letter: u8, rest: &str| format!("{}:{rest}", char::from(letter.to_ascii_uppercase()));
    if let ([letter, ..], true) = (path.as_bytes(), has_drive(path)) {
        return on_drive(*letter, &path[2..]);
    }
    if os != Os::Windows {
        return path.to_owned();
    }
    let share = OWN_SHARES.iter().find_map(|prefix| strip_prefix_in_any_case(path, prefix));
    if let Some(share) = share
        && let [letter, b'$'] | [letter, b'$', b'/', ..] = share.as_bytes()
    {
        return on_drive(*letter, &share[2..]);
    }
    for mounted in DRIVE_MOUNTS.iter().filter_map(|mount| path.strip_prefix(mount)) {
        if let [letter] | [letter, b'/', ..] = mounted.as_bytes()
            && letter.is_ascii_alphabetic()
        {
            return on_drive(*letter, &mounted[1..]);
        }
    }
    // These begin at the top of the current drive. Git Bash has a root of its own for `/etc` and the like.
    let top = path.strip_prefix('/').and_then(|rest| rest.split('/').next()).unwrap_or_default();
    let is_on_every_drive = ["Users", "Windows", "ProgramData", "Program Files"]
        .iter()
        .any(|name| name.eq_ignore_ascii_case(top));
    match (cwd.as_bytes(), path.as_bytes()) {
        ([drive, b':', ..], _) if is_on_every_drive => on_drive(*drive, path),
        (_, _) if is_on_every_drive => on_drive(b'C', path),
        // `C:name` is in the current folder of that drive.
        ([drive, b':', ..], [letter, b':', ..]) if drive.eq_ignore_ascii_case(letter) => path[2..].to_owned(),
        _ => path.to_owned(),
    }
}

/// A path less the name of PowerShell's provider for files, which may stand before it.
pub(crate) fn without_provider(path: &str) -> &str {
    let path_after = |provider| strip_prefix_in_any_case(path, provider);
    path_after("FileSystem::")
        .or_else(|| path_after(r"Microsoft.PowerShell.Core\FileSystem::"))
        .unwrap_or(path)
}

/// The path that a `file:` URL names.
pub(crate) fn of_file_url(address: &str) -> Option<String> {
    let rest = strip_prefix_in_any_case(address, "file:").filter(|rest| rest.starts_with('/'))?;
    let rest = strip_prefix_in_any_case(rest, "//localhost").or(rest.strip_prefix("//")).unwrap_or(rest);
    let rest = rest.strip_prefix('/').filter(|rest| has_drive(rest)).unwrap_or(rest);
    Some(percent_encoding::percent_decode_str(rest).decode_utf8_lossy().into_owned())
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

pub(crate) fn is_absolute(path: &str) -> bool {
    path.starts_with('/') || has_drive(path)
}

/// Whether the path still has the spelling of a variable or a substitution in it.
pub(crate) fn has_unknown_part(path: &str) -> bool {
    path.contains('$') || path.split('/').any(|name| name.matches('%').count() > 1)
}

/// `rest` within `folder`. Nothing is folded.
pub(crate) fn join(folder: &str, rest: &str) -> String {
    match rest.trim_start_matches('/') {
        "" => folder.to_owned(),
        rest => format!("{}/{rest}", folder.trim_end_matches('/')),
    }
}

/// The folder that holds a folded path. A root, a drive and `~` have none.
pub(crate) fn parent(path: &str) -> Option<&str> {
    let (folder, name) = path.rsplit_once('/')?;
    let is_root = folder.is_empty() || folder.len() == 2 && has_drive(folder);
    match (name.is_empty(), is_root) {
        (true, _) => None,
        (false, true) => Some(&path[..=folder.len()]),
        (false, false) => Some(folder),
    }
}

/// A folded path, then each folder above it.
pub(crate) fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| parent(path))
}

/// The way from `folder` to `path`, if that lies below it.
pub(crate) fn below<'p>(path: &'p str, folder: &str) -> Option<&'p str> {
    let rest = path.strip_prefix(folder.trim_end_matches('/'))?.strip_prefix('/')?;
    (!rest.is_empty()).then_some(rest)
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
    let has_letter_first = matches!(path.as_bytes(), [letter, b':', ..] if letter.is_ascii_uppercase());
    !has_drive(path)
        && !has_letter_first
        && path.split(['/', '\\']).next().is_some_and(|first| first.contains(':'))
}
