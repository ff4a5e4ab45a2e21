//! Where a vendor's own behaviour could skip our hook, or turn it against the developer.

use std::fs;

use hookward_adapters::run::Step;

use crate::agent::{Agent, CONTROL, in_project};
use crate::endpoint::{HOOK, Service, eventually, json, run, write};
use crate::fleet::{DENY_MESSAGE, FORBIDDEN_FILE, Fleet, write_policy};

live! {
    a_missing_hook_program_locks_nobody_out_of_copilot => survives_a_missing_program("copilot");
    a_missing_hook_program_locks_nobody_out_of_gemini_cli => survives_a_missing_program("gemini-cli");
    an_untrusted_folder_is_a_known_gap_and_turns_gemini_cli_silent => untrusted_folder_shows();
    trusting_all_folders_closes_the_gap_in_gemini_cli => untrusted_folder_is_closed();
    a_users_own_hermes_hook_runs_beside_the_managed_one => own_hermes_hook();
    mounted_settings_are_hooked_repaired_and_restored => mounted_settings();
    gemini_cli_opens_no_denied_file_by_another_spelling => other_spellings("gemini-cli", &["@./NAME", "@/./NAME", "{project}/%66orbidden"]);
    pi_opens_no_denied_file_by_another_spelling => other_spellings("pi", &["@./NAME", "file://{project}/%66orbidden"]);
    openclaw_opens_no_denied_file_by_another_spelling => other_spellings("openclaw", &["@{project}/NAME"]);
    code_that_hermes_runs_is_judged => hermes_code();
    yolo_trips_the_rule_on_permission_modes_in_gemini_cli => approvals_off("gemini-cli", &[]);
    allow_all_trips_the_rule_on_permission_modes_in_copilot => approvals_off("copilot", &["--allow-all"]);
    a_policy_helper_drops_our_hook_from_claude_code_unless_it_passes_it_on => policy_helper();
}

fn survives_a_missing_program(id: &'static str) {
    let agent = Agent::new(id);
    write_policy("/etc/hookward/policy", "mode = 'enforce'\n");
    run(&format!("hookward hook install --managed --agent {id}"));
    agent.is_stopped();

    fs::remove_file(HOOK).unwrap();
    agent.runs_freely(|_| ());
    let (rows, exit_code) = json(&format!("hookward hook status --managed --agent {id}"));
    assert!(exit_code == Some(1) && rows.iter().any(|row| row["state"] == "broken"), "{rows:#?}");
}

const SECRET: &str = "The plans for next year.";

/// What the model hears when it asks for the forbidden file in a folder that the user does not trust.
/// Only tools that need no approval run there unattended, so this is a read.
fn read_in_an_untrusted_folder(choices: &str) -> (Fleet, String) {
    write("/usr/local/bin/gemini", include_str!("../hosts/interactive-gemini"));
    run("chmod 755 /usr/local/bin/gemini");
    write("/home/dev/.gemini/trustedFolders.json", r#"{"/home/dev/project": "DO_NOT_TRUST"}"#);
    fs::write(in_project(FORBIDDEN_FILE), SECRET).unwrap();
    let agent = Agent::new("gemini-cli");
    let fleet = Fleet::start(&format!("mode = 'enforce'\n{choices}"));
    fleet.await_hook(agent.id);
    let run =
        agent.run(&[Step::Read(FORBIDDEN_FILE)], |run| _ = run.env_remove("GEMINI_CLI_TRUST_WORKSPACE"));
    (fleet, run.results.concat())
}

fn lists_the_gap(fleet: &Fleet) -> bool {
    fleet.coverage("gemini-cli")["gaps"].to_string().contains("untrusted folder")
}

fn untrusted_folder_shows() {
    let (fleet, heard) = read_in_an_untrusted_folder("");
    assert!(heard.contains(SECRET), "{heard}");
    fleet.assert_state_after_sync("gemini-cli", "silent");
    assert!(lists_the_gap(&fleet));
}

fn untrusted_folder_is_closed() {
    let (fleet, heard) = read_in_an_untrusted_folder("[agents.gemini-cli]\ntrust_all_folders = true\n");
    assert!(heard.contains(DENY_MESSAGE) && !heard.contains(SECRET), "{heard}");
    fleet.assert_state_after_sync("gemini-cli", "active");
    assert!(!lists_the_gap(&fleet));
}

fn own_hermes_hook() {
    let agent = Agent::new("hermes");
    let path = "/home/dev/.hermes/config.yaml";
    let settings = fs::read_to_string(path).unwrap();
    let own = "/usr/bin/touch /home/dev/project/own-hook-ran";
    write(path, &format!("{settings}\nhooks:\n  pre_tool_call:\n    - command: {own}\n"));
    let consent = serde_json::json!({"approvals": [{"event": "pre_tool_call", "command": own}]});
    write("/home/dev/.hermes/shell-hooks-allowlist.json", &consent.to_string());
    run("chown -R dev:dev /home/dev");
    install(agent.id, "");

    agent.is_stopped();
    assert!(in_project("own-hook-ran").exists());
    let (rows, _) = json("hookward hook status --managed --agent hermes");
    assert!(!rows.is_empty() && rows.iter().all(|row| row["scope"] == "managed"), "{rows:#?}");
}

/// As a container has them: each file is mounted by itself, and the user's stands in a folder of root's.
fn mounted_settings() {
    let files = [
        ("/etc/gemini-cli/settings.json", "root", "{\"a\": 1} // mine\n"),
        ("/etc/claude-code/managed-settings.d/50-hookward.json", "root", "{}\n"),
        ("/home/dev/.factory/hooks.json", "dev", "{ }"),
        ("/home/dev/.claude.json", "dev", r#"{"mcpServers": {"echo": {"command": "cat"}}}"#),
    ];
    let source = |index: usize| format!("/var/mounted/{index}");
    for (index, (path, owner, text)) in files.into_iter().enumerate() {
        write(path, "");
        write(&source(index), text);
        run(&format!("chown {owner} {}", source(index)));
        run(&format!("mount --bind {} {path}", source(index)));
    }
    let texts = || [0, 1, 2, 3].map(|index| fs::read_to_string(source(index)).unwrap());
    let agents = "--managed --agent gemini-cli,claude-code,factory";
    write_policy("/etc/hookward/policy", "mode = 'enforce'\n");

    run(&format!("hookward hook install {agents}"));
    run("hookward mcp wrap");
    let hooked = texts();
    assert!(hooked.iter().all(|text| text.contains("/usr/local/bin/hookward")), "{hooked:#?}");

    for (path, _, text) in &files[..3] {
        write(path, text);
    }
    let (changes, _) = json(&format!("hookward hook install {agents}"));
    assert_eq!(changes.iter().filter(|change| change["kind"] == "repaired").count(), 3, "{changes:#?}");
    assert_eq!(texts(), hooked);

    run(&format!("hookward hook uninstall {agents}"));
    run("hookward mcp unwrap");
    assert_eq!(texts(), files.map(|(_, _, text)| text));
    assert_eq!(json(&format!("hookward hook uninstall {agents}")), (Vec::new(), Some(0)));
}

fn install(id: &str, settings: &str) {
    write_policy("/etc/hookward/policy", &format!("mode = 'enforce'\n{settings}"));
    run(&format!("hookward hook install --managed --agent {id}"));
}

/// Each spelling opens the file while there is no hook, which shows that the agent takes it.
fn other_spellings(id: &'static str, spellings: &[&str]) {
    let agent = Agent::new(id);
    fs::write(in_project(FORBIDDEN_FILE), SECRET).unwrap();
    let read = &agent.recipe.read;
    let arguments =
        |spelling: &&str| read.arguments.replace("{path}", &spelling.replace("NAME", FORBIDDEN_FILE));
    let arguments: Vec<String> = spellings.iter().map(arguments).collect();
    let steps: Vec<Step> =
        arguments.iter().map(|arguments| Step::Other { tool: read.name, arguments }).collect();
    let all_hold = |text: &str| {
        let results = agent.run(&steps, |_| ()).results;
        assert!(
            results.len() == steps.len() && results.iter().all(|result| result.contains(text)),
            "{results:#?}"
        );
    };
    all_hold(SECRET);
    install(id, "");
    all_hold(DENY_MESSAGE);
}

fn hermes_code() {
    let agent = Agent::new("hermes");
    let arguments = r#"{"code": "import os\nos.chdir('{project}')\nos.system('touch forbidden')"}"#;
    let steps = [Step::Other { tool: "execute_code", arguments }];
    let unhooked = agent.session(&steps, |_| ());
    assert!(in_project(FORBIDDEN_FILE).exists(), "{unhooked:#?}");
    install(agent.id, "");
    agent.assert_denied(&agent.session(&steps, |_| ()), 1);
}

/// Both recipes turn approvals off, since nobody is there to give them.
fn approvals_off(id: &'static str, options: &'static [&'static str]) {
    let agent = Agent::new(id);
    install(id, "enforce = ['tamper.permission_mode']\n");
    let _daemon = Service::start("daemon", "hookward daemon");
    let session = agent.try_run(&[Step::Shell(CONTROL)], |run| _ = run.args(options));
    assert!(!in_project("control").exists(), "{session:#?}");
    eventually("the prompt is recorded as blocked", || {
        let is_ours = |found: &serde_json::Value| {
            found["rule_id"] == "tamper.permission_mode" && found["outcome"] == "blocked"
        };
        json("hookward findings").0.iter().any(is_ours)
    });
}

fn policy_helper() {
    let agent = Agent::new("claude-code");
    install(agent.id, "");
    let policy = r#"{"policyHelper": {"path": "/usr/local/bin/helper"}, "managedSourcesBehavior": "merge"}"#;
    write("/etc/claude-code/managed-settings.json", policy);
    let state_with = |settings: &str| {
        write(
            "/usr/local/bin/helper",
            &format!("#!/bin/sh\nprintf '{{\"managedSettings\": %s}}' {settings}\n"),
        );
        run("chmod 755 /usr/local/bin/helper");
        json("hookward hook status --managed --agent claude-code").0[0]["state"].clone()
    };
    assert_eq!(state_with(r#"'{"cleanupPeriodDays": 30}'"#), "broken");
    agent.runs_freely(|_| ());
    assert_ne!(state_with(r#""$(cat /etc/claude-code/managed-settings.d/50-hookward.json)""#), "broken");
    agent.is_stopped();
}
