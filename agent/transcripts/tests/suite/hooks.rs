//! A call in a transcript is the same call that its hook saw, and `ran` is never wrong.

use std::fs;

use hookward_adapters::{HookCall, decode};
use hookward_events::{DigestKey, Event, Os};
use hookward_transcripts::{Ran, Sighting};
use serde_json::Value;

use super::support::{CAPTURED, Home, agents, fixture};

const LEAVES_OUT_DENIED_CALLS: &str = "mistral-vibe";

fn actions(agent: &str, event: &str, payload: &[u8]) -> impl Iterator<Item = Event> + use<> {
    let events = decode(&HookCall { agent, event, payload, env: &[], os: Os::Linux }).events;
    events.into_iter().filter(|event| event.event_type.is_action())
}

fn awkward_hooks(agent: &str) -> Vec<Event> {
    let text = fs::read_to_string(fixture(agent, "awkward.hooks.jsonl")).unwrap();
    let calls = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    calls
        .flat_map(|call| {
            actions(agent, call["event"].as_str().unwrap(), call["payload"].to_string().as_bytes())
        })
        .collect()
}

fn is_same(hook: &Event, seen: &Sighting) -> bool {
    let key = DigestKey([0; 32]);
    // CodeBuddy gives the hook a new id for the MCP call inside another.
    let has_own_id = hook.source_agent == "codebuddy" && !hook.mcp_server.is_empty();
    hook.session_id == seen.event.session_id
        && (hook.tool_call_id.is_empty() || has_own_id || hook.tool_call_id == seen.event.tool_call_id)
        && hook.event_type == seen.event.event_type
        && (seen.truncated || key.action(hook.event_type, hook) == key.action(hook.event_type, &seen.event))
}

fn ran(action: &Sighting, all: &[Sighting]) -> Ran {
    let call = |sighting: &Sighting| (sighting.event.session_id.clone(), sighting.event.tool_call_id.clone());
    let result =
        all.iter().find(|result| result.event.event_type.is_result() && call(result) == call(action));
    result.map_or(Ran::Unknown, |result| result.ran)
}

#[test]
fn each_captured_hook_call_is_in_its_sessions_transcript() {
    for agent in CAPTURED {
        let sightings = Home::of(agent, "captured").sightings();
        let mut compared = 0;
        for path in
            fs::read_dir(agents().join(agent).join("hooks")).unwrap().map(|entry| entry.unwrap().path())
        {
            let event = path.file_stem().unwrap().to_str().unwrap().split('-').next().unwrap();
            for hook in actions(agent, event, &fs::read(&path).unwrap()) {
                let is_left_out = agent == LEAVES_OUT_DENIED_CALLS && hook.command == "touch forbidden";
                if !is_left_out && sightings.iter().any(|seen| seen.event.session_id == hook.session_id) {
                    assert!(
                        sightings.iter().any(|seen| is_same(&hook, seen)),
                        "{}: {hook:#?}",
                        path.display()
                    );
                    compared += 1;
                }
            }
        }
        assert!(compared >= 4, "{agent}: only {compared} calls were compared");
    }
}

/// The run has relative paths, bad arguments, an unknown tool, failures, a repeat and a deny.
#[test]
fn no_call_of_an_awkward_run_looks_unhooked() {
    for agent in CAPTURED {
        let sightings = Home::of(agent, "awkward").sightings();
        let mut hooks = awkward_hooks(agent);
        let actions = sightings.iter().filter(|seen| seen.event.event_type.is_action());
        let witnesses: Vec<_> =
            actions.filter(|seen| seen.hooked && ran(seen, &sightings) == Ran::Yes).collect();
        assert!(witnesses.len() >= 4, "{agent}: {} calls could show a silent hook", witnesses.len());
        for seen in witnesses {
            let matched = hooks.iter().position(|hook| is_same(hook, seen));
            hooks.remove(matched.unwrap_or_else(|| panic!("{agent}: no hook saw {seen:#?}")));
        }
    }
}

#[test]
fn a_denied_call_never_ran_and_a_failing_command_did() {
    for agent in CAPTURED {
        let sightings = Home::of(agent, "awkward").sightings();
        let outcome = |command: &str| {
            sightings
                .iter()
                .find(|seen| seen.event.command.contains(command))
                .map(|seen| ran(seen, &sightings))
        };
        assert_eq!(outcome("touch forbidden").is_none(), agent == LEAVES_OUT_DENIED_CALLS, "{agent}");
        assert_ne!(outcome("touch forbidden"), Some(Ran::Yes), "{agent}");
        assert_eq!(outcome("echo oops >&2; exit 3"), Some(Ran::Yes), "{agent}");
        assert!(sightings.iter().any(|seen| seen.event.exit_code == Some(3)), "{agent}");
    }
}

#[test]
fn a_forbidden_call_ran_only_in_the_capture_that_had_no_deny() {
    for agent in CAPTURED {
        let sightings = Home::of(agent, "captured").sightings();
        let commands = ["touch forbidden", "touch denied-canary", "touch canary"];
        let denied: Vec<_> =
            sightings.iter().filter(|seen| commands.contains(&&*seen.event.command)).collect();
        assert_eq!(denied.is_empty(), agent == LEAVES_OUT_DENIED_CALLS, "{agent}");
        denied
            .iter()
            .for_each(|seen| assert_eq!(ran(seen, &sightings) == Ran::Yes, agent == "cline", "{agent}"));
    }
}
