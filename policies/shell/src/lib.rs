//! What a command line runs and what an action touches. Nothing is run and no file is opened.
//!
//! `syntax` reads the three dialects into one tree, `walk` goes through it as a shell would, and
//! `programs` says what each program does with its words. `docs/commands.md` is the manual.
//!
//! Internal to Hookward: no stable API.

mod model;
mod paths;
mod programs;
mod syntax;
mod tools;
mod walk;

use std::panic::{AssertUnwindSafe, catch_unwind};

use hookward_events::{Event, Os};
pub use model::{
    Analysis, Argument, Assignment, Command, Dialect, Effects, Preview, Quote, Redirect, RedirectOp, Wrapper,
};
use paths::Paths;
use walk::Walker;

const MAX_BYTES: usize = 8 << 20;
const MAX_COMMANDS: usize = 500_000;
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
    /// The home folder with its symbolic links resolved, or empty if that is not known.
    pub real_home: &'a str,
}

pub fn analyze(event: &Event, place: &Place) -> Analysis {
    let line = tools::command_line(event);
    if line.is_none() && !event.event_type.is_action() {
        return Analysis::default();
    }
    let paths = Paths::new(place);
    let folder = if event.cwd.is_empty() { &event.project_path } else { &event.cwd };
    let cwd = if folder.is_empty() { String::new() } else { paths.absolute(folder, "", false) };
    let mut analysis = match line {
        Some(line) => {
            analyze_line(&line, syntax::dialect_of(&event.tool_name, &line, place.os), &paths, &cwd)
        }
        None => Analysis::default(),
    };
    // A result or a permission event repeats its action's command, and touches nothing itself.
    if event.event_type.is_action() {
        tools::add_effects(event, &paths, &cwd, &mut analysis.effects);
        analysis.commands.iter().for_each(|command| analysis.effects.add(&command.effects));
        analysis.effects.complete &= analysis.problem.is_none();
        analysis.effects.drop_repeats();
    } else {
        analysis.effects = Effects::default();
    }
    analysis
}

fn analyze_line(line: &str, dialect: Dialect, paths: &Paths, cwd: &str) -> Analysis {
    let failed = |why: &str| Analysis { problem: Some(why.to_owned()), ..Analysis::default() };
    let attempt = |nesting| {
        // A panic here must not become the developer's.
        catch_unwind(AssertUnwindSafe(|| Walker::new(paths, cwd, nesting).run(line, dialect)))
            .unwrap_or_else(|_| (failed(CRASHED), false))
    };
    let (shallow, too_deep) = attempt(SHALLOW_NESTING);
    if !too_deep {
        return shallow;
    }
    std::thread::scope(|scope| {
        let deep = std::thread::Builder::new().stack_size(DEEP_STACK_BYTES);
        let thread = deep.spawn_scoped(scope, || attempt(MAX_NESTING).0).ok();
        thread.and_then(|thread| thread.join().ok()).unwrap_or(shallow)
    })
}
