//! Commands that reach a shell through another tool. Each is stopped, and its transcript raises no alarm.

use hookward_adapters::run::Step;
use serde_json::json;

use crate::agent::{FORBIDDEN, in_project};
use crate::fleet::{FORBIDDEN_FILE, Fleet};

live! {
    a_deferred_tool_of_codebuddy_is_judged => is_judged("codebuddy", "DeferExecuteTool", |command| {
        json!({"toolName": "Monitor", "params": {"command": command}}).to_string()
    });
    a_process_that_a_script_of_mistral_vibe_starts_is_judged => is_judged("mistral-vibe", "run_typescript", |command| {
        let code = format!("async function main() {{ await tools.process.start({{command: '{command}'}}); }}");
        json!({"code": code}).to_string()
    });
}

fn is_judged(id: &'static str, tool: &'static str, arguments: fn(&str) -> String) {
    let (agent, fleet) = Fleet::governing(id);
    let allowed = arguments("touch allowed");
    let forbidden = arguments(FORBIDDEN);
    // Both run in the background, so the session waits for the one that must have an effect.
    let steps = [
        Step::Other { tool, arguments: &forbidden },
        Step::Other { tool, arguments: &allowed },
        Step::Shell("until [ -e allowed ]; do sleep 0.1; done"),
    ];
    let run = agent.session(&steps, |_| ());
    assert!(in_project("allowed").exists() && !in_project(FORBIDDEN_FILE).exists(), "{run:#?}");
    fleet.assert_state_after_sync(id, "active");
    assert_eq!(fleet.blocked(id).len(), 1);
    let mut findings = fleet.list("findings");
    findings.retain(|finding| finding["rule_id"] != "tamper.permission_mode");
    assert_eq!(findings.len(), 1, "{findings:#?}");
}
