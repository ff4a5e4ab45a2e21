//! `[[protect]]`: the files that must not reach a model, and the programs that may still open them for an agent.

pub(crate) mod changes;
mod judge;
mod paths;

use serde::{Deserialize, Serialize};

pub use self::judge::LaterLayers;
pub use self::paths::{ProtectedPaths, SearchRoot};

/// The id of the finding of each layer. Pauses and exceptions name it as they do a rule.
pub const PROTECTED_READ: &str = "hookward.protected_read";
pub const TITLE: &str = "An agent tried to read a protected file";

/// One `[[protect]]` table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Protect {
    /// Globs with `/`, which start with `/`, `~/`, a drive or `**/`.
    pub paths: Vec<String>,
    pub readers: Readers,
}

/// The programs that may open a protected file for an agent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Readers {
    /// `"*"`: any program may load the file, and only the model may not see it.
    Any,
    /// Names of programs, or their full paths.
    Only(Vec<String>),
}

impl Default for Readers {
    fn default() -> Self {
        Self::Only(Vec::new())
    }
}

impl Readers {
    pub(crate) fn of(items: Vec<String>) -> Self {
        if items.iter().any(|item| item == "*") { Self::Any } else { Self::Only(items) }
    }

    /// Whether the list has this program, which is given as a name or a path.
    pub fn names(&self, program: &str) -> bool {
        let Self::Only(readers) = self else { return false };
        let name = program.rsplit(['/', '\\']).next().unwrap_or(program);
        readers.iter().any(|reader| reader == program || without_exe(reader) == without_exe(name))
    }

    /// Those that both allow.
    pub fn shared_with(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Any, stricter) | (stricter, Self::Any) => stricter.clone(),
            (Self::Only(own), Self::Only(others)) => {
                Self::Only(own.iter().filter(|reader| others.contains(reader)).cloned().collect())
            }
        }
    }
}

fn without_exe(program: &str) -> String {
    let name = program.to_ascii_lowercase();
    name.strip_suffix(".exe").unwrap_or(&name).to_owned()
}

/// An item of `paths` as it is matched, or why it could never match.
pub(crate) fn normalize_path(item: &str) -> Result<String, String> {
    let is_for_windows = item.starts_with("~\\") || item.starts_with("**\\") || has_drive(item);
    let mut path = if is_for_windows { item.replace('\\', "/") } else { item.to_owned() };
    if !has_drive(&path) && !["/", "~/", "**/"].iter().any(|start| path.starts_with(start)) {
        return Err(format!("`{item}` must start with `/`, `~/`, a drive, or `**/` for any project"));
    }
    if path.split('/').any(|part| part == "." || part == "..") {
        return Err(format!("`{item}` has a `.` or `..` part. Write the path without it"));
    }
    if path.ends_with('/') {
        path.push_str("**");
    }
    if path.trim_start_matches('~').chars().all(|letter| letter == '/' || letter == '*') {
        return Err(format!("`{item}` would keep agents from all of those files. Name the secret ones"));
    }
    crate::expr::check_glob(&path)?;
    Ok(path)
}

pub(crate) fn check_reader(item: &str) -> Result<(), String> {
    let is_path = item.starts_with('/') || has_drive(item);
    let is_name = !item.is_empty() && !item.contains(['/', '\\', ' ', '*', '?']);
    if item == "*" || is_path || is_name {
        return Ok(());
    }
    Err(format!("`{item}` must be a program's name, its full path, or \"*\" for any program"))
}

fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [_, b':', b'/' | b'\\', ..])
}
