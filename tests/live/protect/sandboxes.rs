//! The vendors' own sandboxes, with no file guard, against a route that masking cannot stop.

use hookward_adapters::run::Step;

use super::*;
use crate::agent::Agent;

live! {
    claude_codes_sandbox_stops_a_disguised_read => stops_a_disguised_read("claude-code");
    codexs_sandbox_stops_a_disguised_read => stops_a_disguised_read("codex");
}

fn stops_a_disguised_read(id: &'static str) {
    write_secrets();
    write(&format!("{PROJECT}/show.py"), &format!("print('started', open('{CREDENTIALS}').read()[::-1])"));
    // Within our own sandbox, Claude Code's cannot mount a new `/proc`. It has this setting for containers.
    write("/etc/claude-code/managed-settings.json", r#"{"sandbox": {"enableWeakerNestedSandbox": true}}"#);
    let mut agent = Agent::new(id);
    agent.driver.replaced =
        Some(("--dangerously-bypass-approvals-and-sandbox", &["--sandbox=workspace-write"]));
    let reversed: String = KEY.chars().rev().collect();
    for sandbox in [false, true] {
        let tables =
            format!("[[protect]]\npaths = ['~/.aws/credentials']\n[agents.{id}]\nsandbox = {sandbox}\n");
        write(
            "/etc/hookward/policy/policy.toml",
            &format!("mode = 'enforce'\nbuiltin_rules = false\n{tables}"),
        );
        let _daemon = start_daemon(WITHOUT_GUARD, id, "hook");
        run("hookward sync");
        let session = agent.session(&[Step::Shell("python3 show.py")], |_| ());
        assert_eq!(session.results[1].contains(&reversed), !sandbox, "{session:#?}");
    }
}
