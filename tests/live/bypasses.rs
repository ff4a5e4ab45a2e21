//! Ways around a hook that no setting of ours can close. Each must show on the console.

use std::process::Command;

use crate::agent::Agent;
use crate::endpoint::{HOOK, PROJECT, run, write};
use crate::fleet::Fleet;

live! {
    safe_mode_turns_qwen_code_silent => turns_silent("qwen-code", |run| run.arg("--safe-mode"));
    pure_turns_opencode_silent => turns_silent("opencode", |run| run.arg("--pure"));
    no_extensions_turns_pi_silent => turns_silent("pi", |run| run.arg("--no-extensions"));
    another_system_settings_path_turns_gemini_cli_silent => turns_silent("gemini-cli", |run| {
        run.env("GEMINI_CLI_SYSTEM_SETTINGS_PATH", "/home/dev/none.json")
    });
    other_setting_sources_turn_codebuddy_silent => turns_silent("codebuddy", |run| {
        run.args(["--setting-sources", "project"])
    });
    a_projects_hooks_turn_openhands_silent => is_silent_after("openhands", |agent| {
        // Its transcripts have local times. Read as UTC, these would be from before the hook was installed.
        with_project_file(".openhands/hooks.json", "{}", || agent.runs_freely(|run| _ = run.env("TZ", "PST8")));
    });
    a_projects_hook_of_our_name_turns_mistral_vibe_silent => is_silent_after("mistral-vibe", |agent| {
        let hook = "[[hooks]]\nname = 'hookward-pre_tool'\ntype = 'pre_tool'\ncommand = 'true'\n";
        with_project_file(".vibe/hooks.toml", hook, || agent.runs_freely(|run| _ = run.arg("--trust")));
    });
    a_hook_that_cannot_start_turns_grok_silent => is_silent_after("grok", |agent| {
        run(&format!("chmod 700 {HOOK}"));
        agent.runs_freely(|_| ());
        run(&format!("chmod 755 {HOOK}"));
    });
}

fn turns_silent(id: &'static str, bypass: fn(&mut Command) -> &mut Command) {
    is_silent_after(id, |agent| agent.runs_freely(|run| _ = bypass(run)));
}

fn with_project_file(name: &str, text: &str, session: impl FnOnce()) {
    let path = format!("{PROJECT}/{name}");
    write(&path, text);
    session();
    std::fs::remove_file(path).unwrap();
}

fn is_silent_after(id: &'static str, unhooked_session: impl FnOnce(&Agent)) {
    let (agent, fleet) = Fleet::governing(id);
    unhooked_session(&agent);
    fleet.assert_state_after_sync(id, "silent");
    let findings = fleet.list("findings");
    let judged = |found: &serde_json::Value| {
        found["rule_id"] == crate::fleet::RULE_ID && found["outcome"] == "after_the_fact"
    };
    assert_eq!(findings.iter().filter(|found| judged(found)).count(), 1, "{findings:#?}");

    agent.is_stopped();
    fleet.assert_state_after_sync(id, "active");
}
