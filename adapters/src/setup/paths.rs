//! Path templates, and the variables that move an agent's folders.
//!
//! A template starts with `~`, `{root}` (the agent's folder in a home), `{managed}` (its machine policy),
//! `{config}`, `{data}`, `{apps}` or `{local}`, or is absolute. Results use forward slashes on every system.

use hookward_events::Os;

use super::Setup;

#[derive(Clone, Copy, Debug)]
pub struct PerOs {
    pub linux: &'static str,
    pub macos: &'static str,
    pub windows: &'static str,
}

impl PerOs {
    pub const fn all(value: &'static str) -> Self {
        Self { linux: value, macos: value, windows: value }
    }

    pub const fn unix(unix: &'static str, windows: &'static str) -> Self {
        Self { linux: unix, macos: unix, windows }
    }

    pub fn on(&self, os: Os) -> &'static str {
        match os {
            Os::Linux => self.linux,
            Os::Macos => self.macos,
            Os::Windows => self.windows,
        }
    }
}

/// An agent's folder in a home.
#[derive(Clone, Copy, Debug)]
pub struct Root {
    pub default: PerOs,
    /// Variables that move it, each with what to append; the first that is set wins. `/..` takes the parent.
    pub overrides: &'static [(&'static str, &'static str)],
}

impl Root {
    pub const fn at(default: &'static str) -> Self {
        Self { default: PerOs::all(default), overrides: &[] }
    }

    pub const fn moved_by(self, overrides: &'static [(&'static str, &'static str)]) -> Self {
        Self { overrides, ..self }
    }
}

/// A user's home and environment.
#[derive(Clone, Copy, Debug)]
pub struct Home<'a> {
    pub os: Os,
    pub path: &'a str,
    pub env: &'a [(String, String)],
}

/// The system's own folders in a home: the template's first part, the variable on Unix and on Windows, the default.
const FOLDERS: [(&str, PerOs, PerOs); 4] = [
    ("{config}", PerOs::all("XDG_CONFIG_HOME"), PerOs::all(".config")),
    ("{data}", PerOs::all("XDG_DATA_HOME"), PerOs::all(".local/share")),
    (
        "{apps}",
        PerOs { linux: "XDG_CONFIG_HOME", macos: "", windows: "APPDATA" },
        PerOs { linux: ".config", macos: "Library/Application Support", windows: "AppData/Roaming" },
    ),
    (
        "{local}",
        PerOs { linux: "XDG_DATA_HOME", macos: "", windows: "LOCALAPPDATA" },
        PerOs { linux: ".local/share", macos: "Library/Application Support", windows: "AppData/Local" },
    ),
];

pub(super) fn is_in_home(template: &str) -> bool {
    template.starts_with(['~', '{']) && !template.starts_with("{managed}")
}

impl Home<'_> {
    fn tidy(&self, path: &str) -> String {
        let path = if self.os == Os::Windows { path.replace('\\', "/") } else { path.to_owned() };
        path.trim_end_matches('/').to_owned()
    }

    /// The folder that a variable names. A relative one depends on where the agent is started, so it is ignored.
    fn folder(&self, variable: &str) -> Option<String> {
        let path = self.tidy(&self.env.iter().find(|(name, _)| name == variable)?.1);
        match path.strip_prefix("~/") {
            Some(rest) => Some(format!("{}/{rest}", self.tidy(self.path))),
            None => (path.starts_with('/') || path.get(1..3) == Some(":/")).then_some(path),
        }
    }
}

impl Setup {
    /// The agent's folder in `home`.
    pub fn root(&self, home: Home) -> String {
        let moved = self.root.overrides.iter().find_map(|&(variable, tail)| {
            let folder = home.folder(variable)?;
            match tail {
                "/.." => folder.rsplit_once('/').map(|(parent, _)| parent.to_owned()),
                _ => Some(folder + tail),
            }
        });
        moved.unwrap_or_else(|| self.locate(self.root.default.on(home.os), home))
    }

    /// The path that `template` stands for.
    pub fn locate(&self, template: &str, home: Home) -> String {
        let (first, rest) = template.split_at(template.find('/').unwrap_or(template.len()));
        let start = match first {
            "~" => home.tidy(home.path),
            "{root}" => self.root(home),
            "{managed}" => self.managed_folder.on(home.os).to_owned(),
            _ => match FOLDERS.iter().find(|(name, ..)| *name == first) {
                Some((_, variable, default)) => home
                    .folder(variable.on(home.os))
                    .unwrap_or_else(|| format!("{}/{}", home.tidy(home.path), default.on(home.os))),
                None => first.to_owned(),
            },
        };
        start + rest
    }

    /// Whether `template` is a path on this system. Tables list the fixed paths of all three side by side.
    pub fn has_path(&self, template: &str, os: Os) -> bool {
        match template.split('/').next() {
            Some("") if template.starts_with("/Library/") || template.starts_with("/Applications/") => {
                os == Os::Macos
            }
            Some("") => os == Os::Linux,
            Some("C:") => os == Os::Windows,
            Some("{managed}") => self.has_machine_policy(os),
            _ => true,
        }
    }

    /// The variables that may move this agent's folders.
    pub fn variables(&self) -> impl Iterator<Item = &'static str> {
        let general = ["XDG_CONFIG_HOME", "XDG_DATA_HOME", "APPDATA", "LOCALAPPDATA"];
        self.root.overrides.iter().map(|(variable, _)| *variable).chain(general)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SETUP: Setup = Setup {
        root: Root::at("{config}/tool").moved_by(&[
            ("TOOL_DIR", ""),
            ("TOOL_FILE", "/.."),
            ("TOOL_HOME", "/.tool"),
        ]),
        ..Setup::BASE
    };

    fn root(os: Os, path: &str, variable: &str, value: &str) -> String {
        SETUP.root(Home { os, path, env: &[(variable.to_owned(), value.to_owned())] })
    }

    #[test]
    fn variables_move_the_root() {
        assert_eq!(root(Os::Linux, "/home/a", "TOOL_DIR", "/x/"), "/x");
        assert_eq!(root(Os::Linux, "/home/a", "TOOL_DIR", "~/x"), "/home/a/x");
        assert_eq!(root(Os::Linux, "/home/a", "TOOL_FILE", "/x/config.json"), "/x");
        assert_eq!(root(Os::Linux, "/home/a", "TOOL_HOME", "/x"), "/x/.tool");
        assert_eq!(root(Os::Macos, "/Users/a", "XDG_CONFIG_HOME", "/x"), "/x/tool");
        assert_eq!(root(Os::Windows, r"C:\Users\a", "TOOL_DIR", r"D:\x"), "D:/x");
    }

    #[test]
    fn empty_and_relative_values_are_ignored() {
        assert_eq!(root(Os::Linux, "/home/a", "TOOL_DIR", ""), "/home/a/.config/tool");
        assert_eq!(root(Os::Windows, r"C:\Users\a\", "TOOL_DIR", "x"), "C:/Users/a/.config/tool");
    }
}
