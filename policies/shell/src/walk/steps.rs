//! Finds the script on disk, or the recipes, that a command runs.

use super::Walker;
use super::call::ExpandedCommand;
use super::flow::Value;
use super::scripts::is_sourced;
use super::start::grammar_of;
use super::touch::Touch;
use crate::programs::{Invocation, Role, Trait};
use crate::recipes::{self, RecipeSources, RecipeStep, Request, ScriptUse};
use crate::resolve::LastLink;
use crate::{Command, paths};

/// A script that a command runs.
struct ScriptCall {
    /// As effects have it.
    path: String,
    usage: ScriptUse,
    /// The place of its arguments among the command's words.
    first_argument: usize,
}

impl Walker<'_> {
    /// What `command` runs that is not in its words.
    pub(super) fn steps_of(
        &self,
        command: &Command,
        invocation: &Invocation,
        call: &ExpandedCommand,
    ) -> Vec<RecipeStep> {
        if self.is_remote || !self.lookups().needs().scripts {
            return Vec::new();
        }
        let words: Vec<&str> = call.values.iter().map(Value::as_str).collect();
        let folder = self.paths.on_disk(&command.folder).unwrap_or_default();
        let request = Request { program: &command.program, words: &words, folder: &folder, command };
        let rewritten = |path: &str| {
            let held = self.files.get(path)?.literal()?;
            self.overwritten.contains(path).then(|| held.to_owned())
        };
        let sources =
            RecipeSources::new(self.paths, &self.resolver, &rewritten, &self.scripts.file_bytes_left);
        let asks_for_help = invocation.traits.has(Trait::Help);
        let mut steps = if asks_for_help { Vec::new() } else { recipes::steps(&request, &sources) };
        let Some(script) = self.script_call(&request, invocation, call) else { return steps };
        let path = self.resolver.through_links_made(&script.path, LastLink::Followed).unwrap_or(script.path);
        // A script that the line has written is walked as part of the line.
        if rewritten(&path).is_none()
            && let Some(step) =
                recipes::script(&path, script.usage, script.first_argument, &request, &sources)
        {
            // A script that does not know the flag does its usual work.
            let only_helps = asks_for_help && words.last().is_some_and(|flag| step.text.contains(flag));
            if !only_helps {
                steps.push(step);
            }
        }
        steps
    }

    fn script_call(
        &self,
        request: &Request,
        invocation: &Invocation,
        call: &ExpandedCommand,
    ) -> Option<ScriptCall> {
        let traits = invocation.traits;
        let is_shell = traits.has(Trait::Shell) && !traits.has(Trait::Foreign) && !traits.has(Trait::DryRun);
        let file = invocation.with_role(Role::Program).next().filter(|file| !paths::is_stream(file.text));
        let (index, text, usage) = match file {
            Some(file) if is_sourced(request.program) => {
                (file.index, file.text, ScriptUse::By(call.scope.grammar))
            }
            Some(file) if is_shell => (file.index, file.text, ScriptUse::By(grammar_of(traits))),
            None if is_shell => {
                let path = file_on_input(invocation, call)?.to_owned();
                let usage = ScriptUse::By(grammar_of(traits));
                return Some(ScriptCall { path, usage, first_argument: call.values.len() });
            }
            _ if recipes::may_be_script(request, traits) => (0, *request.words.first()?, ScriptUse::ByName),
            _ => return None,
        };
        let touch = Touch::new(self, call.scope.dialect(), call.stdin).within(request.folder);
        let path = self.paths.shown(touch.known_path(text, call.values.get(index)?));
        Some(ScriptCall { path, usage, first_argument: index + 1 })
    }
}

/// The file in `sh < FILE` or `cat FILE | sh`.
fn file_on_input<'c>(invocation: &Invocation, call: &'c ExpandedCommand) -> Option<&'c str> {
    let has_own_script =
        invocation.uses.iter().any(|one| matches!(one.role, Role::Script | Role::Line | Role::Encoded));
    let is_unchanged =
        call.stdin.programs.iter().all(|program| program == "cat") && call.stdin.files.len() == 1;
    if is_unchanged && !has_own_script { call.stdin.files.iter().next() } else { None }
}
