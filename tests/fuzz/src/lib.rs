//! A fuzz target for each parser that we wrote. `tests/fuzz/run` fuzzes them, and `cargo test` runs them over
//! some seeds and over every input in `fixtures/fuzz/` that once made one fail.
//!
//! Internal to Hookward: no stable API.
#![allow(clippy::unwrap_used, reason = "test code")]

mod seeds;
mod targets;

use targets::{calls, console, device, lookups, policy, vendor_files};

pub struct Target {
    pub name: &'static str,
    /// Panics if the parser does, or breaks a promise.
    pub run: fn(&[u8]),
    seeds: fn() -> Vec<Vec<u8>>,
}

const fn target(name: &'static str, run: fn(&[u8]), seeds: fn() -> Vec<Vec<u8>>) -> Target {
    Target { name, run, seeds }
}

pub const TARGETS: &[Target] = &[
    target("posix", |input| calls::shell("Bash", input), || seeds::commands("posix")),
    target("fish", |input| calls::shell("fish", input), || seeds::commands("posix")),
    target("powershell", |input| calls::shell("PowerShell", input), || seeds::commands("powershell")),
    target("cmd", |input| calls::shell("cmd", input), || seeds::commands("cmd")),
    target("hook", calls::hook, seeds::hook_calls),
    target("transcript", calls::transcript, || seeds::lines("fixtures/agents", "/transcripts/")),
    target("growing", calls::growing_file, || seeds::lines("fixtures/agents/claude-code", "/transcripts/")),
    target("telemetry", calls::telemetry, seeds::telemetry),
    target("mcp", calls::mcp, seeds::mcp_lines),
    target("secrets", calls::secrets, || seeds::commands("posix")),
    target("rule", policy::rule_file, || seeds::files("policies", ".yaml")),
    target("policy", policy::policy, || seeds::files("policies", "policy.toml")),
    target("pattern", policy::pattern, seeds::patterns),
    target("settings", vendor_files::settings, seeds::settings),
    target("servers", vendor_files::servers, seeds::servers),
    target("install", vendor_files::install, seeds::installs),
    target("lookups", lookups::looked_up_file, lookups::looked_up_seeds),
    target("protected", lookups::protected_file, lookups::protected_seeds),
    target("launcher", lookups::launcher, lookups::launcher_seeds),
    target("hunt", lookups::hunt, lookups::hunt_seeds),
    target("frames", device::frames, || seeds::files("fixtures/formats", ".frame")),
    target("system", device::system, seeds::system),
    target("device", device::settings, seeds::device_settings),
    target("roster", console::roster, seeds::rosters),
    target("request", console::request, seeds::requests),
];

impl Target {
    /// Seeds from all over the list, about `most` at the most, and all that was found before.
    pub fn inputs(&self, most: usize) -> Vec<Vec<u8>> {
        let found = seeds::files(&format!("fixtures/fuzz/{}", self.name), "");
        let seeds = (self.seeds)();
        let every = seeds.len().div_ceil(most).max(1);
        seeds.into_iter().step_by(every).chain(found).collect()
    }
}

#[test]
fn every_target_takes_its_seeds_and_what_once_made_it_fail() {
    for target in TARGETS {
        let inputs = target.inputs(30);
        assert!(!inputs.is_empty(), "{} has no seeds", target.name);
        for input in inputs {
            let held = std::panic::catch_unwind(|| (target.run)(&input));
            assert!(held.is_ok(), "{} fails on {}", target.name, input.escape_ascii());
        }
    }
}

/// A stack overflow ends the process, and the fuzzer's inputs are too short to cause one.
#[test]
fn every_target_takes_deep_nesting() {
    let nested = |open: &str, close: &str, depth| format!("{}1{}", open.repeat(depth), close.repeat(depth));
    let dotted = format!("{{{}a = ", "a.".repeat(78));
    let shapes = [("[", "]"), ("{\"a\":", "}"), ("(", ")"), ("- ", ""), ("a.", "")];
    let values = shapes.map(|(open, close)| nested(open, close, 5000));
    for target in TARGETS {
        for value in values.iter().chain([&nested(&dotted, "}", 79)]) {
            for head in ["", "a = ", "claude-code PreToolUse\n"] {
                (target.run)(format!("{head}{value}").as_bytes());
            }
        }
    }
}
