//! A fuzz target for each parser that we wrote. `tests/fuzz/run` fuzzes them, and `cargo test` runs them over
//! some seeds and over every input in `fixtures/fuzz/` that once made one fail.
//!
//! Internal to Hookward: no stable API.
#![allow(clippy::unwrap_used, reason = "test code")]

mod seeds;
mod targets;

use targets::*;

pub struct Target {
    pub name: &'static str,
    /// Panics if the parser does, or breaks a promise.
    pub run: fn(&[u8]),
    seeds: fn() -> Vec<Vec<u8>>,
}

pub const TARGETS: &[Target] = &[
    Target { name: "posix", run: |input| shell("Bash", input), seeds: || seeds::commands("posix") },
    Target {
        name: "powershell",
        run: |input| shell("PowerShell", input),
        seeds: || seeds::commands("powershell"),
    },
    Target { name: "cmd", run: |input| shell("cmd", input), seeds: || seeds::commands("cmd") },
    Target { name: "hook", run: hook, seeds: seeds::hook_calls },
    Target {
        name: "transcript",
        run: transcript,
        seeds: || seeds::lines("fixtures/agents", "/transcripts/"),
    },
    Target { name: "telemetry", run: telemetry, seeds: seeds::telemetry },
    Target { name: "rule", run: rule_file, seeds: || seeds::files("policies", ".yaml") },
    Target { name: "policy", run: policy, seeds: || seeds::files("policies", "policy.toml") },
    Target { name: "pattern", run: pattern, seeds: seeds::patterns },
    Target { name: "secrets", run: secrets, seeds: || seeds::commands("posix") },
    Target { name: "settings", run: settings, seeds: seeds::settings },
    Target { name: "frames", run: frames, seeds: || seeds::files("fixtures/formats", ".frame") },
];

impl Target {
    /// Every so many of the seeds, and all that was found before.
    pub fn inputs(&self, every: usize) -> Vec<Vec<u8>> {
        let found = seeds::files(&format!("fixtures/fuzz/{}", self.name), "");
        (self.seeds)().into_iter().step_by(every).chain(found).collect()
    }
}

#[test]
fn every_target_takes_its_seeds_and_what_once_made_it_fail() {
    for target in TARGETS {
        let inputs = target.inputs(20);
        assert!(!inputs.is_empty(), "{} has no seeds", target.name);
        for input in inputs {
            let held = std::panic::catch_unwind(|| (target.run)(&input));
            assert!(held.is_ok(), "{} fails on {}", target.name, input.escape_ascii());
        }
    }
}
