//! What a command line runs and what an action touches. Nothing is run and no file is opened: what is
//! known of the machine comes from the caller, as answers to the questions in `machine`.
//!
//! `syntax` reads each shell's text into one tree, `walk` goes through it as a shell would, and
//! `programs` says what each program does with its words. `resolve`, `recipes` and `git` follow links, scripts and
//! pushes. `docs/commands.md` and `docs/lookups.md` are the manual.
//!
//! Internal to Hookward: no stable API.

mod arguments;
mod environment;
mod git;
pub mod lost_work;
mod machine;
mod model;
mod paths;
mod programs;
mod readings;
mod recipes;
mod resolve;
mod syntax;
mod targets;
mod text;
mod tools;
mod walk;
mod wildcards;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use hookward_events::{Event, Os};
pub use machine::{Answer, DescribedMachine, FileKind, Machine, Needs, Question};
pub use model::{
    Analysis, Argument, Assignment, Command, Dialect, Effects, Found, Preview, Quote, Redirect, RedirectOp,
    Wrapper,
};
use paths::Paths;
use readings::Readings;
use syntax::Grammar;
pub use targets::package_id;
use walk::{WalkOutcome, Walker};

const MAX_BYTES: usize = 8 << 20;
const MAX_NESTING: usize = 50;
/// Nesting that is safe on any caller's stack. Ordinary commands stay within it and need no thread.
const SHALLOW_NESTING: usize = 7;
const DEEP_STACK_BYTES: usize = 32 << 20;

/// The `problem` of a line whose analysis panicked.
pub const CRASHED: &str = "the shell parser failed on the command";

/// Where an action takes place.
pub struct Place<'a> {
    pub os: Os,
    pub home: &'a str,
    /// The home folder's other name, where a link gives it two. Otherwise it is empty.
    pub real_home: &'a str,
    /// `None` where only the text can be judged, as for a transcript.
    pub machine: Option<&'a Machine>,
}

/// Reads the table of programs now, which the first analysis would otherwise wait for.
pub fn load_programs() {
    programs::load();
}

pub fn analyze(event: &Event, place: &Place) -> Analysis {
    let line = tools::command_line(event);
    if line.is_none() && !event.event_type.is_action() {
        return Analysis::default();
    }
    let paths = Paths::new(place);
    let cwd = folder_of(event, &paths);
    let machine = if event.event_type.is_action() { place.machine } else { None };
    let mut analysis = Analysis::default();
    if let Some(line) = line {
        let readings = Readings::of(event, &line, place.os);
        let walk = |machine| {
            let walked = with_enough_stack(|nesting| {
                Walker::new(&paths, machine, &cwd, nesting).analyze(&line, &readings)
            });
            walked.unwrap_or_else(|| Analysis { problem: Some(CRASHED.to_owned()), ..Analysis::default() })
        };
        analysis = walk(machine);
        // What a look-up finds must never be the reason why a call is not judged in full.
        let may_be_its_fault = analysis.problem.as_deref() == Some(CRASHED)
            || analysis.problem.is_some() && analysis.commands.iter().any(|command| command.found.is_some());
        if may_be_its_fault && machine.is_some() {
            let by_text = walk(None);
            if by_text.problem != analysis.problem {
                analysis = by_text;
                analysis.effects.complete = false;
            }
        }
    }
    // A result or a permission event repeats its action's command, and touches nothing itself.
    if event.event_type.is_action() {
        let lookups = machine::Lookups::new(&paths, place.machine);
        if lookups.needs().repository && analysis.repository.is_empty() {
            (analysis.repository, analysis.branch) = git::repository_of(&cwd, &lookups).unwrap_or_default();
            analysis.effects.complete &= lookups.take_complete();
        }
        targets::add(&mut analysis.commands, &paths, &lookups);
        lost_work::add(&mut analysis.commands, &cwd, &paths, &lookups);
        tools::add_effects(event, &paths, machine, &cwd, &mut analysis);
        for command in &analysis.commands {
            analysis.effects.add(&command.effects);
        }
        analysis.effects.complete &= analysis.problem.is_none();
        analysis.effects.drop_repeats();
    } else {
        analysis.effects = Effects::default();
    }
    analysis
}

/// The repository that an event's folder is in, as `HOST/PATH`. It is empty if there is none.
pub fn repository_of(event: &Event, place: &Place) -> String {
    let paths = Paths::new(place);
    let found = git::repository_of(&folder_of(event, &paths), &machine::Lookups::new(&paths, place.machine));
    found.map(|(repository, _branch)| repository).unwrap_or_default()
}

/// The absolute folder that the call is made in. It is empty if the event names none.
fn folder_of(event: &Event, paths: &Paths) -> String {
    let folder = if event.cwd.is_empty() { &event.project_path } else { &event.cwd };
    if folder.is_empty() { String::new() } else { paths.absolute(folder, "", false) }
}

/// A stretch of a command line that is not to be kept as it is.
#[derive(Clone, Debug, PartialEq)]
pub enum Sensitive {
    Secret(Range<usize>),
    /// Data that the line writes to a file or feeds to a program.
    Body(Range<usize>),
}

impl Sensitive {
    pub fn range(&self) -> &Range<usize> {
        let (Self::Secret(range) | Self::Body(range)) = self;
        range
    }
}

/// The sensitive stretches of `line` by their starts, which may overlap, or nothing if it could not be walked at all.
///
/// Only the text decides, so that an event and a finding about it are masked alike wherever they are read.
pub fn sensitive_parts(line: &str) -> Option<Vec<Sensitive>> {
    let paths = Paths::new(&Place { os: Os::Linux, home: "", real_home: "", machine: None });
    let find = |grammar| {
        with_enough_stack(|nesting| Walker::new(&paths, None, "", nesting).find_sensitive(line, grammar))
    };
    let mut parts = None;
    for grammar in Readings::of_text(line) {
        let found = find(grammar)?;
        if found.is_valid {
            return Some(found.parts);
        }
        parts.get_or_insert(found.parts);
    }
    // The line may be PowerShell's although nothing in it says so.
    let mut parts = parts?;
    let others = find(Grammar::Powershell)?.parts;
    parts.extend(others.into_iter().filter(|part| matches!(part, Sensitive::Secret(_))));
    parts.sort_by_key(|part| part.range().start);
    Some(parts)
}

/// Walks on this thread, and again on one with a large stack if the line is deeply nested. A panic gives nothing.
fn with_enough_stack<T: Send>(walk: impl Fn(usize) -> WalkOutcome<T> + Sync) -> Option<T> {
    // A bug in the analysis must not crash the hook, and with it the developer's call.
    let attempt = |nesting| catch_unwind(AssertUnwindSafe(|| walk(nesting))).ok();
    let shallow = attempt(SHALLOW_NESTING)?;
    if !shallow.is_too_deep {
        return Some(shallow.result);
    }
    drop(shallow);
    let deep = std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().stack_size(DEEP_STACK_BYTES);
        builder.spawn_scoped(scope, || attempt(MAX_NESTING)).ok()?.join().ok()?
    });
    deep.or_else(|| attempt(SHALLOW_NESTING)).map(|outcome| outcome.result)
}
