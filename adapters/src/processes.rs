//! Telling an agent's process from any other, by its program.
//!
//! Only an agent that runs in a terminal is recognised. An editor also hosts the developer's own shell.

use crate::{VENDORS, Vendor};

const INTERPRETERS: [&str; 9] = ["node", "nodejs", "bun", "python", "ruby", "perl", "sh", "dash", "bash"];
/// After one of these comes code or a module's name, and no script.
const INLINE_FLAGS: [&str; 5] = ["-c", "-e", "-m", "--eval", "--print"];

/// What a process runs.
#[derive(Clone, Debug, Default)]
pub struct Program {
    /// Its full path, with no link in it.
    pub executable: String,
    /// Its command line.
    pub words: Vec<String>,
}

pub fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

impl Program {
    fn is_interpreter(&self) -> bool {
        let name = base_name(&self.executable);
        INTERPRETERS.contains(&name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'))
    }

    /// The file that an interpreter was given, as the command line has it.
    pub fn script(&self) -> Option<&str> {
        if !self.is_interpreter() {
            return None;
        }
        let is_inline = |word: &str| {
            let is_cluster = word.starts_with('-') && !word.starts_with("--");
            INLINE_FLAGS.contains(&word) || (is_cluster && word.ends_with('c'))
        };
        let mut words = self.words.iter().skip(1).map(String::as_str).take_while(|word| !is_inline(word));
        words.find(|word| !word.is_empty() && !word.starts_with('-'))
    }

    /// The agent that this is beyond doubt, with nothing else to go by.
    pub fn agent(&self) -> Option<&'static Vendor> {
        let is_it = |vendor: &&&Vendor| {
            self.is_installed_as(vendor) || (!vendor.setup.common_name && self.is_named_as(vendor))
        };
        VENDORS.iter().find(is_it).copied()
    }

    /// Whether this is `vendor`'s, given that it has started that vendor's hook. A common name is then enough, and so
    /// is the title that an interpreter has written over its command line.
    pub fn is_hooked_agent(&self, vendor: &Vendor) -> bool {
        let title = self.words.first().map_or("", |word| base_name(word.trim_end()));
        let is_titled = |name: &&str| title.split(['-', ' ']).next() == Some(name) || title == *name;
        self.is_installed_as(vendor)
            || self.is_named_as(vendor)
            || (self.is_interpreter() && vendor.setup.in_terminal.iter().any(is_titled))
    }

    fn paths(&self) -> impl Iterator<Item = &str> {
        [self.executable.as_str()].into_iter().chain(self.script())
    }

    fn is_named_as(&self, vendor: &Vendor) -> bool {
        self.paths().any(|path| vendor.setup.in_terminal.contains(&base_name(path)))
    }

    fn is_installed_as(&self, vendor: &Vendor) -> bool {
        let setup = vendor.setup;
        let is_in_package = |path: &str, package: &str| {
            let Some((_, inner)) = path.rsplit_once("/node_modules/") else { return false };
            inner
                .strip_prefix(package)
                .is_some_and(|rest| rest.starts_with('/') || rest.starts_with("-linux"))
        };
        // The vendors' own installers keep each release as `NAME/versions/NUMBER`.
        let is_release = |path: &str, name: &str| {
            path.split_once("/versions/").is_some_and(|(folder, _)| base_name(folder) == name)
        };
        !setup.in_terminal.is_empty()
            && self.paths().any(|path| {
                setup.packages.iter().any(|package| is_in_package(path, package))
                    || setup.in_terminal.iter().any(|name| is_release(path, name))
            })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn program(executable: &str, line: &str) -> Program {
        Program { executable: executable.into(), words: line.split(' ').map(str::to_owned).collect() }
    }

    #[test]
    fn agents_are_recognised_and_the_developers_programs_are_not() {
        for (executable, line, agent) in [
            ("/home/a/.local/share/claude/versions/2.1.358", "claude", Some("claude-code")),
            ("/usr/lib/node_modules/@github/copilot-linux-x64/copilot", "copilot", Some("copilot")),
            ("/usr/bin/node", "node --no-warnings /usr/bin/gemini -p x", Some("gemini-cli")),
            ("/usr/bin/python3.12", "python3 /home/a/.local/bin/aider", Some("aider")),
            ("/usr/share/cursor/cursor", "cursor .", None),
            ("/usr/share/kiro/kiro", "kiro", None),
            ("/usr/bin/vim", "vim /usr/bin/gemini", None),
            ("/usr/bin/bash", "bash -lc claude", None),
            ("/usr/bin/node", "node lint.js node_modules/@openai/codex/a.js", None),
            ("/usr/local/bin/goose", "goose up", None),
        ] {
            assert_eq!(program(executable, line).agent().map(|vendor| vendor.id), agent, "{line}");
        }
    }

    #[test]
    fn a_hook_settles_a_common_name_and_never_makes_a_shell_an_agent() {
        let pi = crate::vendor("pi").unwrap();
        assert!(program("/usr/bin/node", "pi").agent().is_none());
        assert!(program("/usr/bin/node", "pi").is_hooked_agent(pi));
        for vendor in VENDORS {
            assert!(!program("/usr/bin/bash", "-bash").is_hooked_agent(vendor));
            assert!(!program("/usr/share/code/code", "code").is_hooked_agent(vendor));
        }
    }
}
