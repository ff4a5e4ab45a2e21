//! A line that starts with a `cd` to a folder that is not there, and goes on in the folder that it meant to leave.
//!
//! Only a first command counts, since an earlier one may make the folder or tell the shell to stop at a failure. Where
//! such a line deletes something, it is walked once more without the `cd`.

use super::flow::Flow;
use super::{Scope, Walker};
use crate::Command;
use crate::syntax::Simple;

/// With these, git overwrites or deletes files in the folder where it runs.
const DISCARDING: &[&str] = &["reset", "clean", "checkout", "restore"];

#[derive(Default)]
pub(super) struct FirstFolder {
    /// Where the line's first command goes, if nothing checks that it gets there.
    unchecked: Option<String>,
    /// In the second walk, the first command stays where it is.
    pub is_missing: bool,
}

impl Walker<'_> {
    pub(super) fn is_unchecked_start(&self, simple: &Simple) -> bool {
        simple.is_unchecked && self.commands.is_empty() && !self.is_remote
    }

    pub(super) fn unchecked_start(&mut self, simple: &Simple, scope: &Scope, stdin: &Flow) -> Flow {
        let before = self.cwd.clone();
        let output = self.simple(simple, scope, stdin);
        if self.first_folder.is_missing {
            self.cwd = before;
        } else if self.cwd != before {
            self.first_folder.unchecked = Some(self.cwd.clone());
        }
        output
    }

    /// Whether the line would delete in another folder than it means to.
    pub(super) fn deletes_after_failed_cd(&self, commands: &[Command]) -> bool {
        let Some(folder) = &self.first_folder.unchecked else { return false };
        let discards = |command: &Command| {
            !command.effects.deletes.is_empty()
                || command.program == "git" && DISCARDING.contains(&command.subcommand.as_str())
        };
        commands.iter().any(discards)
            && self.lookups().resolve(folder).is_some_and(|found| found.kind.is_none())
    }
}
