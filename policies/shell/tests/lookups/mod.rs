//! What the analysis finds with a machine to ask.

mod git;
mod paths;
mod questions;
mod recipes;
mod scripts;
mod wipes;

use hookward_events::Event;
use hookward_shell::{Analysis, DescribedMachine};

use crate::{LINUX, WINDOWS, command};

/// A machine with these files. A text that starts with `-> ` makes a link, and a path that starts with `$` a variable.
fn machine(entries: &[(&str, &str)]) -> DescribedMachine {
    let mut machine = DescribedMachine::default();
    for &(path, text) in entries {
        match (path.strip_prefix('$'), text.strip_prefix("-> ")) {
            (Some(name), _) => machine.variables.insert(name.into(), text.into()),
            (_, Some(target)) => machine.links.insert(path.into(), target.into()),
            _ => machine.files.insert(path.into(), text.into()),
        };
    }
    machine
}

fn event(tool: &str, line: &str) -> Event {
    Event { cwd: if tool == "Bash" { "/srv/app" } else { r"C:\app" }.into(), ..command(tool, line) }
}

/// Analyses `line` in a project folder, on the system that `tool` is at home on.
#[track_caller]
fn run_on(machine: &DescribedMachine, tool: &str, line: &str) -> Analysis {
    let analysis = machine.analyze(&event(tool, line), if tool == "Bash" { &LINUX } else { &WINDOWS });
    assert_eq!(analysis.problem, None, "{line}");
    analysis
}

/// The lists with these names, with `|` between them, the project's folder left off, and `?` if incomplete.
fn lists(analysis: &Analysis, names: &str) -> String {
    let all = analysis.effects.lists();
    let list = |name| all.iter().find(|(own, _)| *own == name).expect("a list of effects").1.join(" ");
    let text = names.split(' ').map(list).collect::<Vec<_>>().join(" | ");
    let text = text + if analysis.effects.complete { "" } else { " ?" };
    let text =
        text.replace("/srv/app/", "").replace("C:/app/", "").replace("/srv/app", ".").replace("C:/app", ".");
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The words of the commands that look-ups found, and `?` if incomplete.
fn found(analysis: &Analysis) -> String {
    let commands =
        analysis.commands.iter().filter(|command| command.found.is_some() && !command.words.is_empty());
    let text = commands.map(|command| command.words.join(" ")).collect::<Vec<_>>().join("; ");
    (text + if analysis.effects.complete { "" } else { " ?" }).trim().to_owned()
}
