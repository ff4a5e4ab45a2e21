//! The engine through its public interface.

#![cfg(test)]

mod bundles;
mod catalog;
mod judging;
mod loading;
mod lookups;
mod params;
mod paths;
mod protect;
mod rule_tests;
mod sequences;
mod unjudged;

use hookward_events::{Event, EventType, Os};
use hookward_policies::{Context, Device, Judgement, Policy, Source};

/// A rule file with these keys besides the required ones.
fn rule(id: &str, keys: &str) -> String {
    format!("id: {id}\nversion: \"1\"\ntitle: Title of {id}\nseverity: high\n{keys}\n")
}

/// A folder without the catalog, with a file for each id and its keys.
fn source(settings: &str, rules: &[(&str, &str)]) -> Source {
    let mut source = Source::of([("policy.toml", format!("builtin_rules = false\n{settings}").as_str())]);
    source.files.extend(rules.iter().map(|(id, keys)| (format!("rules/{id}.yaml"), rule(id, keys))));
    source
}

fn policy(settings: &str, rules: &[(&str, &str)]) -> Policy {
    Policy::from_source(&source(settings, rules), &Device::default())
        .unwrap_or_else(|problems| panic!("{problems}"))
}

fn command(line: &str) -> Event {
    Event { command: line.into(), tool_name: "Bash".into(), ..Event::new(EventType::CommandExec) }
}

fn context() -> Context<'static> {
    Context::sample(Os::Linux)
}

fn ids(judgement: &Judgement) -> Vec<&str> {
    judgement.findings.iter().map(|finding| finding.rule_id.as_str()).collect()
}

fn repository(path: &str) -> std::path::PathBuf {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}
