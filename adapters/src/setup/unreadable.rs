//! The policy's protected paths, as vendors' own settings spell them.

use serde_json::Value;

use super::View;

impl View<'_> {
    /// A pattern with braces or an escape is left to our own layers, since vendors' patterns have neither.
    fn plain_patterns(&self) -> impl Iterator<Item = &String> {
        self.unreadable.iter().filter(|path| !path.contains(['{', '\\', '(', ')']))
    }

    /// Whether the agent's sandbox is to be switched on. With nothing to keep from it, it would only cost.
    pub(crate) fn is_sandboxed(&self) -> bool {
        self.choices.sandbox
            && self.setup().sandboxes_on.contains(&self.home.os)
            && !self.unreadable.is_empty()
    }

    pub(crate) fn denies_reads(&self) -> bool {
        self.is_sandboxed()
            || (self.setup().denies_reads_on.contains(&self.home.os) && !self.unreadable.is_empty())
    }
}

/// Rules of the form `Read(PATH)`, in which a full path starts with two slashes and a drive is a folder.
pub fn read_rules(view: &View) -> Value {
    let rule = |path: &String| match path.split_once(":/") {
        Some((drive, rest)) if drive.len() == 1 => format!("Read(//{}/{rest})", drive.to_ascii_lowercase()),
        _ if path.starts_with('/') => format!("Read(/{path})"),
        _ => format!("Read({path})"),
    };
    view.plain_patterns().map(rule).collect()
}

/// For a sandbox, which takes a relative path as relative to the settings file, and so knows no projects.
pub fn fixed_paths(view: &View) -> Value {
    view.plain_patterns().filter(|path| !path.starts_with("**")).cloned().collect()
}
