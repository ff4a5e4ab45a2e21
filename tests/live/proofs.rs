//! `hookward doctor --prove`, on the real agents.

use std::fs;

use hookward_events::proof::FOLDER_PREFIX;
use serde_json::{Value, json};

use crate::agent::Agent;
use crate::endpoint::{eventually, json, run, write};
use crate::files::Snapshot;
use crate::fleet::Fleet;

live! {
    with_no_hook_a_proof_fails => for id in ["claude-code", "codex", "copilot", "gemini-cli", "qwen-code"] {
        assert_proof(id, "failed");
    };
    one_users_own_hooks_are_proven => user_scope();
    a_users_codex_hook_is_proven_once_it_is_trusted => codex_trust();
    a_proof_sees_no_credential_and_leaves_nothing => no_credentials();
    an_agent_that_runs_no_command_is_inconclusive => no_commands();
    the_daemon_proves_a_new_install => proven_by_the_daemon();
}

fn assert_proof(id: &str, expected: &str) {
    let (objects, exit_code) = json(&format!("as-dev hookward doctor --prove --agent {id}"));
    let proofs: Vec<_> =
        objects.iter().filter(|object| object["agent"] == id && object["proof"].is_string()).collect();
    assert!(matches!(proofs[..], [proof] if proof["proof"] == expected), "{objects:#?}");
    assert_eq!(exit_code, Some(i32::from(expected != "proven")), "{objects:#?}");
}

pub fn proven_in_monitor_mode(id: &'static str) {
    let agent = Agent::new(id);
    let fleet = Fleet::start("mode = 'monitor'\n");
    fleet.await_hook(id);
    assert_proof(id, "proven");

    // A proof's own calls are no use of the agent.
    fleet.assert_state_after_sync(id, "idle");
    let row = fleet.coverage(id);
    assert!(row["proof"] == "proven" && row["proof_time"].is_string(), "{row:#}");
    assert_eq!(row["proof_agent_version"], agent.version());
}

fn user_scope() {
    for id in ["claude-code", "copilot", "gemini-cli", "qwen-code", "opencode", "hermes"] {
        run(&format!("as-dev hookward hook install --agent {id}"));
        assert_proof(id, "proven");
    }
    // A proof sees the user's own switches.
    let settings = "/home/dev/.claude/settings.json";
    write(settings, &fs::read_to_string(settings).unwrap().replacen('{', r#"{"disableAllHooks": true,"#, 1));
    assert_proof("claude-code", "failed");
}

fn codex_trust() {
    // The install's exit code may tell that the hook awaits trust.
    json("as-dev hookward hook install --agent codex");
    assert_proof("codex", "failed");

    // This is what Codex records when the user trusts a hook under `/hooks`.
    let file = "/home/dev/.codex/hooks.json";
    let hooks: Value = serde_json::from_str(&fs::read_to_string(file).unwrap()).unwrap();
    let ours = &hooks["hooks"]["PreToolUse"][0]["hooks"][0];
    let hook =
        json!({"async": false, "command": ours["command"], "timeout": ours["timeout"], "type": "command"});
    write("/tmp/hook", &json!({"event_name": "pre_tool_use", "hooks": [hook]}).to_string());
    let digest = &run("sha256sum /tmp/hook")[..64];
    let trust = format!("[hooks.state.'{file}:pre_tool_use:0:0']\ntrusted_hash = 'sha256:{digest}'\n");
    write("/home/dev/.codex/config.toml", &trust);
    assert_proof("codex", "proven");
}

fn no_credentials() {
    // The user's own hook runs inside the proof, and reports what can be found there.
    let report = r#"{ env; find "$HOME" -type f -exec cat {} +; } >/out/seen"#;
    let hooks = json!({"PreToolUse": [{"hooks": [{"type": "command", "command": report}]}]});
    write(
        "/home/dev/.claude/settings.json",
        &json!({"env": {"TOKEN": "PLANTED"}, "hooks": hooks}).to_string(),
    );
    write("/home/dev/.claude/.credentials.json", r#"{"token": "PLANTED"}"#);
    run("chown -R dev:dev /home/dev");
    run("hookward hook install --managed --agent claude-code");

    let before = Snapshot::take();
    run("as-dev ANTHROPIC_AUTH_TOKEN=PLANTED hookward doctor --prove --agent claude-code");
    let seen = String::from_utf8_lossy(&fs::read("/out/seen").unwrap()).into_owned();
    assert!(
        seen.contains("ANTHROPIC_API_KEY=dummy") && seen.contains("/out/seen") && !seen.contains("PLANTED")
    );
    assert_eq!(before.changes(&Snapshot::take()).first(), None);
    assert!(!run("ls /tmp").contains(FOLDER_PREFIX));
}

fn no_commands() {
    write("/etc/claude-code/managed-settings.json", r#"{"permissions": {"deny": ["Bash"]}}"#);
    run("hookward hook install --managed --agent claude-code");
    assert_proof("claude-code", "inconclusive");
}

fn proven_by_the_daemon() {
    let agent = Agent::new("claude-code");
    let fleet = Fleet::start("prove = true\n");
    eventually("the console shows the proof", || {
        run("hookward sync");
        fleet.coverage(agent.id)["proof"] == "proven"
    });
}
