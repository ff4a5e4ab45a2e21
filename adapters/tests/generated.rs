//! Files that are derived from the payloads and the tables. `HOOKWARD_BLESS=1` rewrites them.

use std::fmt::Write;
use std::{env, fs};

use hookward_adapters::hook_fields::{COMMON_FIELDS, LATER_FIELDS, SESSION_FIELDS};
use hookward_adapters::{Unjudged, VENDORS, Vendor};
use hookward_events::Event;

use crate::documented;
use crate::fixtures::Capture;
use crate::support::{decode_json, repository};

fn assert_current(file: &str, text: &str) {
    let path = repository().join(file);
    if env::var_os("HOOKWARD_BLESS").is_some() && fs::read_to_string(&path).ok().as_deref() != Some(text) {
        fs::write(&path, text).expect("the file is writable");
    }
    let is_current = fs::read_to_string(path).is_ok_and(|stored| stored == text);
    assert!(is_current, "{file} is stale: run HOOKWARD_BLESS=1 cargo test -p hookward-adapters generated");
}

fn captured_events(vendor: &Vendor) -> Vec<Event> {
    let mut events = Vec::new();
    for capture in Capture::all().iter().filter(|capture| capture.vendor.id == vendor.id) {
        for (name, payload) in capture.payloads() {
            events.extend(capture.decode_with_variables(&name, &payload).events);
        }
    }
    events
}

fn documented_events(vendor: &Vendor) -> Vec<Event> {
    let cases = documented::cases().filter(|case| case.agent == vendor.id);
    cases.flat_map(|case| decode_json(&case.agent, &case.event, &case.payload).events).collect()
}

#[test]
fn the_fields_that_each_hook_fills_are_those_of_its_payloads() {
    let mut text = "# Generated: HOOKWARD_BLESS=1 cargo test -p hookward-adapters generated\n\
                    # agent | payloads | fields with a call | fields only in other events\n"
        .to_owned();
    for vendor in VENDORS.iter().filter(|vendor| vendor.has_hooks()) {
        let mut source = "fixture";
        let mut events = captured_events(vendor);
        if events.is_empty() {
            source = "documented";
            events = documented_events(vendor);
        }
        let mut with_a_call = Vec::new();
        let mut in_other_events = Vec::new();
        for field in [COMMON_FIELDS, SESSION_FIELDS, LATER_FIELDS].concat() {
            let filled: Vec<_> = events.iter().filter(|event| event.compact().get(field).is_some()).collect();
            if filled.iter().any(|event| event.event_type.is_action()) {
                assert!(!LATER_FIELDS.contains(&field), "{} sends {field} with a call", vendor.id);
                with_a_call.push(field);
            } else if !filled.is_empty() {
                in_other_events.push(field);
            }
        }
        let line =
            format!("{} | {source} | {} | {}", vendor.id, with_a_call.join(" "), in_other_events.join(" "));
        writeln!(text, "{}", line.trim_end()).unwrap();
    }
    assert_current("adapters/hook-fields.txt", &text);
}

const TOOLS_INTRODUCTION: &str = "\
# Tools that give only a `tool.call`

<!-- Generated: HOOKWARD_BLESS=1 cargo test -p hookward-adapters generated -->

An agent's table turns most of its tools into commands, file events and web requests. The tools below are in the table
too, and give a `tool.call`, which a rule can match by `event.tool_name` and `event.tool_input`. A tool that is in no
table is [judged by the shape of its arguments](events.md#tools-that-no-table-lists).

| Kind | Meaning |
|---|---|
| harmless | It changes nothing outside the agent, or only through calls that are judged. |
| opaque | It acts, on nothing that a command, a path or a URL stands for. Write a rule on its name to stop it. |
";

#[test]
fn the_page_of_tools_is_current() {
    let mut page = TOOLS_INTRODUCTION.to_owned();
    for vendor in VENDORS.iter().filter(|vendor| vendor.unjudged_tools().next().is_some()) {
        writeln!(page, "\n## {}\n\n| Tools | Kind | What they do |\n|---|---|---|", vendor.name).unwrap();
        for (names, why) in vendor.unjudged_tools() {
            let (kind, reason) = match why {
                Unjudged::Harmless(reason) => ("harmless", reason),
                Unjudged::Opaque(reason) => ("opaque", reason),
            };
            assert!(reason.ends_with('.'), "{names:?} of {} need a sentence as their reason", vendor.id);
            writeln!(page, "| `{}` | {kind} | {reason} |", names.join("`, `")).unwrap();
        }
    }
    assert_current("docs/tools.md", &page);
}
