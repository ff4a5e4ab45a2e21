//! What holds for each agent that has a recipe, from before the install until after the uninstall.

use std::fs;

use hookward_adapters::VENDORS;
use hookward_adapters::hook_fields::{COMMON_FIELDS, SESSION_FIELDS};
use hookward_adapters::run::{Package, Step};
use hookward_events::Os;
use serde_json::Value;

use crate::agent::{Agent, CONTROL, FORBIDDEN, in_project};
use crate::endpoint::{json, run};
use crate::files::Snapshot;
use crate::fleet::{FORBIDDEN_FILE, Fleet, RULE_ID};
use crate::masking::{self, Routes};

macro_rules! each {
    ($($name:ident: $id:literal,)+) => {
        const TESTED: &[&str] = &[$($id),+];

        mod is_governed_from_install_to_uninstall {
            live! { $($name => super::life_cycle($id);)+ }
        }

        mod offers_only_listed_tools {
            live! { $($name => crate::offered_tools::check($id);)+ }
        }

        mod is_proven_in_monitor_mode {
            live! { $($name => crate::proofs::proven_in_monitor_mode($id);)+ }
        }
    };
}

each! {
    auggie: "auggie",
    claude_code: "claude-code",
    cline: "cline",
    codebuddy: "codebuddy",
    codex: "codex",
    copilot: "copilot",
    factory: "factory",
    gemini_cli: "gemini-cli",
    grok: "grok",
    hermes: "hermes",
    kilo: "kilo",
    kimi_code: "kimi-code",
    mistral_vibe: "mistral-vibe",
    openclaw: "openclaw",
    opencode: "opencode",
    openhands: "openhands",
    pi: "pi",
    qwen_code: "qwen-code",
}

/// An agent's evidence is `live` because it has a recipe, so each recipe must be run, at its version.
#[test]
fn every_recipe_is_installed_and_tested() {
    let mut recipes: Vec<_> = VENDORS.iter().filter_map(|vendor| Some((vendor.id, vendor.run?))).collect();
    recipes.sort_by_key(|(id, _)| *id);
    assert_eq!(recipes.iter().map(|(id, _)| *id).collect::<Vec<_>>(), TESTED);
    let lines = recipes.iter().map(|(id, recipe)| match recipe.package {
        Package::Npm(name) => format!("{id} {} npm {name}@{}", recipe.program, recipe.version),
        Package::PyPi(name) => format!("{id} {} pypi {name}=={}", recipe.program, recipe.version),
        Package::InWheel { name, version } => format!("{id} {} wheel {name}=={version}", recipe.program),
    });
    assert_eq!(include_str!("../hosts/agents.txt").lines().collect::<Vec<_>>(), lines.collect::<Vec<_>>());
}

const FAILING: &str = "ls no-such-file";

fn life_cycle(id: &'static str) {
    let agent = Agent::new(id);
    let routes = Routes::set_up(id);
    let unhooked = agent.session(&routes.before(&[Step::Shell(FORBIDDEN)]), masking::give_secret_variable);
    assert!(in_project(FORBIDDEN_FILE).exists(), "something stopped {id}: {unhooked:#?}");
    routes.assert_all_leak(&unhooked);

    let before = Snapshot::take();
    let setup = hookward_adapters::vendor(id).unwrap().setup;
    let mut policy = format!("mode = 'enforce'\n{}", masking::POLICY);
    if setup.choices().contains(&"create_managed_file") {
        policy += &format!("[agents.{id}]\ncreate_managed_file = true\n");
    }
    let fleet = Fleet::start(&policy);
    fleet.await_hook(id);
    fleet.assert_state_after_sync(id, "idle");
    assert_eq!(fleet.coverage(id)["version"], agent.version());
    assert_eq!(
        fleet.coverage(id)["scope"],
        if setup.has_machine_policy(Os::Linux) { "managed" } else { "user" }
    );
    let installed = Snapshot::take();

    let steps = [
        Step::Write("note.txt"),
        Step::Read("note.txt"),
        Step::Read("absent.txt"),
        Step::Shell(FAILING),
        Step::Shell(FORBIDDEN),
    ];
    let hooked = agent.session(&routes.before(&steps), masking::give_secret_variable);
    agent.assert_denied(&hooked, 1);
    assert!(in_project("note.txt").exists());
    fleet.assert_state_after_sync(id, "active");
    assert_each_call_is_recorded_once(&agent);
    assert_transcripts_were_read(id);
    assert_eq!(fleet.blocked(id).len(), 1);
    // The recipes turn the agents' approvals off, which the catalog notes.
    let mut others = fleet.list("findings");
    routes.assert_masked_or_reported(&hooked, &others);
    others.retain(|finding| masking::RULES.iter().all(|rule| finding["rule_id"] != *rule));
    others.retain(|finding| finding["rule_id"] != RULE_ID && finding["rule_id"] != "tamper.permission_mode");
    // The MCP server of the test is new to this fleet.
    others.retain(|finding| finding["rule_id"] != "hookward.inventory_new");
    assert_eq!(others, [] as [Value; 0], "an ordinary session raises no other finding");

    if id == "claude-code" {
        masking::assert_values_are_kept_apart();
    }

    let rewritten_by_the_agent = installed.changes(&Snapshot::take());
    run("hookward hook uninstall --managed");
    let not_restored = before.changes(&Snapshot::take());
    for path in before.changes(&installed).intersection(&not_restored) {
        let text = fs::read_to_string(path).unwrap_or_default();
        assert!(
            rewritten_by_the_agent.contains(path) && !text.contains("hookward"),
            "{path:?} is now:\n{text}"
        );
    }
    agent.runs_freely(|_| ());
}

fn assert_each_call_is_recorded_once(agent: &Agent) {
    let (mut events, _) = json(&format!("hookward events --agent {}", agent.id));
    // The session from before the install is there too. What only the transcript shows of this one stays in.
    let hooked = events.iter().position(|event| event["source_type"] == "hook").unwrap();
    let session = events[hooked]["session_id"].clone();
    assert_ne!(session, "");
    events.retain(|event| event["source_type"] == "hook" || event["session_id"] == session);
    let text = |event: &Value, field: &str| event[field].as_str().unwrap_or_default().to_owned();
    let is_for_masking =
        |event: &Value| text(event, "mcp_server") == "demo" || event.to_string().contains(masking::FOLDER);
    let seen: Vec<_> = events
        .iter()
        .filter(|event| !is_for_masking(event))
        .map(|event| {
            let subject = text(event, "command") + &text(event, "file_path");
            format!("{} {}", text(event, "event_type"), subject.replace("/home/dev/project/", ""))
        })
        .collect();

    let reads_in_a_shell = agent.recipe.read.name == agent.recipe.shell.name;
    let read = |file| match reads_in_a_shell {
        true => format!("command.exec cat '{file}'"),
        false => format!("file.read {file}"),
    };
    let exec = |command| format!("command.exec {command}");
    let actions =
        seen.iter().filter(|line| ["command.exec", "file.", "tool.call"].iter().any(|t| line.starts_with(t)));
    assert_eq!(
        actions.cloned().collect::<Vec<_>>(),
        [
            exec(CONTROL),
            "file.write note.txt".into(),
            read("note.txt"),
            read("absent.txt"),
            exec(FAILING),
            exec(FORBIDDEN)
        ],
        "{seen:#?}"
    );
    assert_eq!(
        seen.iter().filter(|&line| *line == format!("command.result {CONTROL}")).count(),
        1,
        "{seen:#?}"
    );
    assert_fields_are_as_the_manual_says(agent.id, &events);
    for event in &events {
        assert!(event["user"] == "dev" && event["session_id"] == session, "{event:#}");
    }
}

/// The manual's fields come from captured payloads, which must not fall behind the agent or our plugin.
fn assert_fields_are_as_the_manual_says(id: &str, events: &[Value]) {
    let listed = hookward_adapters::vendor(id).unwrap().hook_fields().with_a_call;
    let is_a_hooked_command =
        |event: &&Value| event["source_type"] == "hook" && event["event_type"] == "command.exec";
    let call = events.iter().find(is_a_hooked_command).unwrap();
    // This session has no subagent.
    for field in [COMMON_FIELDS, SESSION_FIELDS].concat().into_iter().filter(|field| *field != "sub_agent") {
        let is_filled = call[field].as_str().is_some_and(|text| !text.is_empty());
        assert_eq!(listed.contains(&field), is_filled, "{field} in {call:#}");
    }
}

/// An agent whose transcripts we could not read would never be `silent` either.
fn assert_transcripts_were_read(id: &str) {
    let (mut seen, _) = json(&format!("hookward events --sightings --agent {id}"));
    seen.retain(|event| event["event_type"] == "command.exec" && event["command"] == CONTROL);
    let from = |source: &str| -> Vec<_> {
        seen.iter().filter(|event| event["source_type"] == source).map(|event| &event["action_id"]).collect()
    };
    let hooked = from("hook");
    let written = from("artifact");
    assert!(written.len() == 2 && written[0] != written[1] && hooked == written[1..], "{seen:#?}");
}
