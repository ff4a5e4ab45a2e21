//! Where a vendor's own behaviour could skip our hook, or turn it against the developer.

use std::fs;

use hookward_adapters::run::Step;

use crate::agent::{Agent, in_project};
use crate::endpoint::{HOOK, json, run, write};
use crate::fleet::{DENY_MESSAGE, FORBIDDEN_FILE, Fleet, write_policy};

live! {
    a_missing_hook_program_locks_nobody_out_of_copilot => survives_a_missing_program("copilot");
    a_missing_hook_program_locks_nobody_out_of_gemini_cli => survives_a_missing_program("gemini-cli");
    an_untrusted_folder_is_a_known_gap_and_turns_gemini_cli_silent => untrusted_folder_shows();
    trusting_all_folders_closes_the_gap_in_gemini_cli => untrusted_folder_is_closed();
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
