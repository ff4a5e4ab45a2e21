//! Ways around a hook that no setting of ours can close. Each must show on the console.

use std::process::Command;

use crate::fleet::Fleet;

live! {
    safe_mode_turns_qwen_code_silent => turns_silent("qwen-code", |run| run.arg("--safe-mode"));
    pure_turns_opencode_silent => turns_silent("opencode", |run| run.arg("--pure"));
    no_extensions_turns_pi_silent => turns_silent("pi", |run| run.arg("--no-extensions"));
    another_system_settings_path_turns_gemini_cli_silent => turns_silent("gemini-cli", |run| {
        run.env("GEMINI_CLI_SYSTEM_SETTINGS_PATH", "/home/dev/none.json")
    });
}

fn turns_silent(id: &'static str, bypass: fn(&mut Command) -> &mut Command) {
    let (agent, fleet) = Fleet::governing(id);
    agent.runs_freely(|run| _ = bypass(run));
    fleet.assert_state_after_sync(id, "silent");
    let findings = fleet.list("findings");
    let judged = |found: &serde_json::Value| {
        found["rule_id"] == crate::fleet::RULE_ID && found["outcome"] == "after_the_fact"
    };
    assert_eq!(findings.iter().filter(|found| judged(found)).count(), 1, "{findings:#?}");

    agent.is_stopped();
    fleet.assert_state_after_sync(id, "active");
}
