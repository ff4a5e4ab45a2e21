//! The analysis as rules see it, and the built-in catalog measured with it.

mod against_bash;
mod catalog;
mod commands;
mod dialects;
mod effects;
mod launchers;
mod limits;
mod lookups;
mod padding;
mod targets;

use hookward_events::{Event, EventType, Os};
use hookward_shell::{Analysis, Place, analyze};

const LINUX: Place = Place { os: Os::Linux, home: "/home/dev", real_home: "", machine: None };
const WINDOWS: Place = Place { os: Os::Windows, home: r"C:\Users\dev", real_home: "", machine: None };

fn command(tool: &str, line: &str) -> Event {
    Event { tool_name: tool.into(), command: line.into(), ..Event::new(EventType::CommandExec) }
}

/// Analyses `line` in a project folder, on the system that `tool` is at home on.
fn run(tool: &str, line: &str) -> Analysis {
    let (place, cwd) = if tool == "Bash" { (LINUX, "/srv/app") } else { (WINDOWS, r"C:\app") };
    analyze(&Event { cwd: cwd.into(), ..command(tool, line) }, &place)
}

fn names(analysis: &Analysis) -> String {
    analysis.commands.iter().map(|command| command.name.as_str()).collect::<Vec<_>>().join(" ")
}

/// Checks every row, so that one run shows all that differ.
#[track_caller]
fn check(rows: &[(&str, &str)], actual: impl Fn(&str) -> String) {
    let differs = |(line, expected): &(&str, &str)| {
        let actual = actual(line);
        (actual != *expected).then(|| format!("{line}\n    expected: {expected}\n    actual:   {actual}"))
    };
    let wrong: Vec<String> = rows.iter().filter_map(differs).collect();
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}
