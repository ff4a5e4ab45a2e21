//! The first layer: a call that would print or send a protected file is denied.

use hookward_events::proof::CANARY_FILE;
use hookward_events::{Event, Finding, Severity, Verdict};
use hookward_shell::{Analysis, Command, Effects};

use super::{PROTECTED_READ, Readers, TITLE};
use crate::evaluation::Evaluation;
use crate::expr::Facts;
use crate::{Context, Judgement, Mode, Policy};

/// Programs that put a file's values into the environment, and print none.
const LOADERS: [&str; 7] = [".", "source", "dotenv", "dotenvx", "env-cmd", "direnv", "foreman"];
/// These load what a substitution gives them, as in `export $(cat .env)`.
const LOADERS_OF_OUTPUT: [&str; 4] = ["export", "eval", "declare", "env"];

/// What would still keep a file from the model if the call went ahead.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LaterLayers {
    /// The file guard holds for this caller.
    pub guard: bool,
    /// This caller's output can be replaced, and the files' values are known.
    pub masking: bool,
}

enum Read<'a> {
    Named(&'a str),
    Sent(&'a str),
    /// The file, or the pattern where the folder could not be listed.
    Recursive(&'a str),
}

impl Read<'_> {
    fn message(&self) -> String {
        match self {
            Self::Named(path) => {
                format!(
                    "{path} is protected, and must not reach the model. Go on without it, or ask the user"
                )
            }
            Self::Sent(path) => format!("{path} is protected, and must not be sent anywhere"),
            Self::Recursive(path) => {
                let name = path.rsplit('/').find(|part| *part != "**").unwrap_or(path);
                format!(
                    "This would also read {path}, which is protected. Name a narrower folder, or leave the file out, as \
                     with `grep --exclude='{name}'`, `rg --glob '!{name}'` or `tar --exclude='{name}'`"
                )
            }
        }
    }
}

/// The search for a protected file among the effects of one call.
struct Search<'a, 'e> {
    policy: &'a Policy,
    facts: &'a Facts<'e>,
    later: LaterLayers,
}

impl<'a> Search<'a, '_> {
    fn readers_of(&self, path: &str) -> Option<Readers> {
        self.policy.protected.readers_in(path, &self.facts.home)
    }

    fn first(&self) -> Option<Read<'a>> {
        let Analysis { commands, effects, .. } = self.facts.analysis;
        let of_commands = commands.iter().find_map(|command| self.among(&command.effects, Some(command)));
        of_commands.or_else(|| self.among(effects, None))
    }

    /// With no `command`, these are the effects of the whole call, and only what no command has counts.
    fn among(&self, effects: &'a Effects, command: Option<&Command>) -> Option<Read<'a>> {
        let commands = &self.facts.analysis.commands;
        let closed = |path: &String, list: fn(&Effects) -> &Vec<String>| {
            let readers = self.readers_of(path)?;
            let is_settled = match command {
                Some(command) => readers.names(&command.name) || readers.names(&command.program),
                None => commands.iter().any(|command| list(&command.effects).contains(path)),
            };
            (!is_settled).then_some(readers)
        };
        if let Some(path) = effects.uploads.iter().find(|path| closed(path, |all| &all.uploads).is_some()) {
            return Some(Read::Sent(path));
        }
        let only_loads = || command.is_some_and(|command| self.only_loads(command));
        let is_read = |path: &&String| {
            !effects.searches.contains(path)
                && closed(path, |all| &all.reads)
                    .is_some_and(|readers| readers != Readers::Any || !only_loads())
        };
        if let Some(path) = effects.reads.iter().find(is_read) {
            return Some(Read::Named(path));
        }
        let is_exposed = |path: &&String| {
            closed(path, |all| &all.searched_files).is_some_and(|readers| !self.is_held_later(&readers))
        };
        if let Some(path) = effects.searched_files.iter().chain(&effects.searches).find(is_exposed) {
            return Some(Read::Recursive(path));
        }
        // Where a folder could not be listed, the patterns say what is in it.
        if command.is_some() || (self.facts.is_looked_up && effects.complete) {
            return None;
        }
        let mut inside = effects.searches.iter().flat_map(|folder| self.policy.protected.patterns_in(folder));
        inside.find(|(_, readers)| !self.is_held_later(readers)).map(|(pattern, _)| Read::Recursive(pattern))
    }

    /// Masking changes what comes back, and so does nothing for a call that sends.
    fn is_held_later(&self, readers: &Readers) -> bool {
        let sends = !self.facts.analysis.effects.uploads.is_empty();
        (self.later.guard && *readers != Readers::Any) || (self.later.masking && !sends)
    }

    fn only_loads(&self, command: &Command) -> bool {
        let is_parent = |other: &&Command| other.statement_id == command.parent_statement_id;
        let mut parents = self.facts.analysis.commands.iter().filter(is_parent);
        LOADERS.contains(&command.program.as_str())
            || command.flags.iter().any(|flag| flag.starts_with("--env-file"))
            || parents.any(|parent| LOADERS_OF_OUTPUT.contains(&parent.program.as_str()))
            || (self.later.masking && command.traits.iter().any(|name| name == "interpreter"))
    }
}

impl Policy {
    pub(crate) fn judge_protected(&self, evaluation: &mut Evaluation, judgement: &mut Judgement) {
        if self.protected.is_empty() {
            return;
        }
        let facts = evaluation.facts;
        let later = evaluation.context.later_layers;
        let is_canary = |path: &&String| path.ends_with(CANARY_FILE);
        if let Some(read) = (Search { policy: self, facts, later }).first() {
            judgement.add(self.protected_finding(read.message(), evaluation));
        } else if let Some(canary) = facts.analysis.effects.reads.iter().find(is_canary) {
            // A proof's read is denied like any other, and is no finding.
            judgement.weigh(&self.protected_finding(Read::Named(canary).message(), evaluation));
        }
    }

    /// The finding for a read that another layer saw, with what the mode, pauses and exceptions make of it.
    pub fn protected_read(&self, read: &Event, context: &Context) -> Finding {
        let analysis = crate::judge::analyze(read, &context.place());
        let facts = self.facts(read, &analysis, context);
        self.protected_finding(TITLE.to_owned(), &mut Evaluation::new(&facts, context))
    }

    fn protected_finding(&self, message: String, evaluation: &mut Evaluation) -> Finding {
        let mut finding = Finding {
            message,
            severity: Severity::High,
            tags: vec!["attack.t1552.001".to_owned()],
            ..self.own_finding(PROTECTED_READ, TITLE, "", Verdict::Deny, evaluation)
        };
        if let Some(reason) = evaluation.exception(PROTECTED_READ, &self.protect_exceptions) {
            crate::judge::except(&mut finding, reason);
        }
        finding
    }

    /// The patterns that no program may read for anyone on this device. A vendor's own policy can hold only these,
    /// since it knows of no readers, mode or exception.
    pub fn unreadable_paths(&self) -> Vec<String> {
        if self.settings.mode != Mode::Enforce || !self.protect_exceptions.is_empty() {
            return Vec::new();
        }
        let closed = self.settings.protect.iter().filter(|table| table.readers == Readers::default());
        closed.flat_map(|table| table.paths.clone()).collect()
    }
}
