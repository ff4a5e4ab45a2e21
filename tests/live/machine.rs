//! What only a machine install has: a daemon that is root, and a user who is not.

use std::fs;
use std::path::Path;

use hookward_adapters::run::Step;

use crate::agent::{Agent, FORBIDDEN};
use crate::endpoint::{HOOK, Service, eventually, json, run, write};
use crate::fleet::{Fleet, write_policy};
use crate::tool_call::{DEV, ToolCall};

live! {
    a_deleted_hook_comes_back_with_a_finding => repaired();
    a_users_own_folder_changes_no_policy => machine_policy_alone();
    a_secret_in_a_call_reaches_no_file_of_ours => secret_is_not_kept();
    a_link_in_a_home_gives_its_user_none_of_roots_rights => link_in_a_home();
    a_home_that_is_a_link_is_the_home_under_both_names => linked_home("/home/dev");
    a_home_that_a_usual_name_links_to_is_the_home_under_both_names => linked_home("/var/home/dev");
    report_only_after_the_package_takes_every_hook_out_until_it_is_lifted => late_report_only();
    a_deny_that_claude_code_ignores_makes_it_broken => ignored_deny("claude-code");
    a_deny_that_gemini_cli_ignores_makes_it_broken => ignored_deny("gemini-cli");
}

fn has_finding(fleet: &Fleet, rule_id: &str) -> bool {
    fleet.list("findings").iter().any(|finding| finding["rule_id"] == rule_id)
}

fn repaired() {
    let (agent, fleet) = Fleet::governing("codex");
    fs::remove_file("/etc/codex/hooks.json").unwrap();
    eventually("the hook is back", || Path::new("/etc/codex/hooks.json").exists());
    agent.is_stopped();
    fleet.assert_state_after_sync(agent.id, "active");
    assert!(has_finding(&fleet, "hookward.hook_tampered"));
}

fn machine_policy_alone() {
    write_policy("/home/dev/.hookward/policy", "mode = 'monitor'\n");
    let (agent, mut fleet) = Fleet::governing("claude-code");
    let is_stopped = |agent: &Agent| {
        let steps = [Step::Shell(FORBIDDEN)];
        agent.assert_denied(
            &agent.session(&steps, |run| _ = run.env("HOOKWARD_HOME", "/home/dev/.hookward")),
            1,
        );
    };
    is_stopped(&agent);
    fleet.daemon = None;
    is_stopped(&agent);
}

fn linked_home(in_account: &str) {
    run("mkdir -p /var/home/dev/project /var/home/dev/payroll");
    run("chown -R dev:dev /var/home/dev");
    fs::rename("/home/dev", "/home/unused").unwrap();
    std::os::unix::fs::symlink("/var/home/dev", "/home/dev").unwrap();
    write("/etc/passwd", &fs::read_to_string("/etc/passwd").unwrap().replace("/home/dev", in_account));
    write_policy("/etc/hookward/policy", "mode = 'enforce'\n");
    let rule = "id: test.payroll\nversion: '1'\ntitle: Payroll\nseverity: high\nenforce: true\n\
                expr: effects.reads.glob('~/payroll/**')";
    write("/etc/hookward/policy/rules/payroll.yaml", rule);
    let check = || {
        let is_denied = |command| {
            // The environment has no say in where the home is.
            ToolCall { user: DEV, session: "s", id: command, command }.is_denied_with(&[("HOME", "/tmp")])
        };
        assert!(is_denied("cd /var/home/dev/project && cat ../payroll/a.txt"));
        assert!(is_denied("cat /home/dev/payroll/a.txt") && is_denied("cat ~/payroll/a.txt"));
        assert!(!is_denied("cat /tmp/payroll/a.txt"));
    };
    check();
    let _daemon = Service::start("daemon", "hookward daemon");
    eventually("the daemon listens", || Path::new("/run/hookward/socket").exists());
    check();
}

fn secret_is_not_kept() {
    let secret = ["ghp", "_", "A1b2C3d4E5f6G7h8I9j0K1l2M3n4O5p6Q7r8"].concat();
    let (agent, mut fleet) = Fleet::governing("claude-code");
    let command = format!("echo {secret} && {FORBIDDEN}");
    let is_kept_nowhere = || {
        let folders = ["/var", "/run", "/out", "/root"].into_iter().flat_map(walkdir::WalkDir::new).flatten();
        let mut calls = 0;
        for file in folders.filter(|entry| entry.file_type().is_file()) {
            let text = String::from_utf8_lossy(&fs::read(file.path()).unwrap_or_default()).into_owned();
            assert!(!text.contains(&secret), "{} holds the secret", file.path().display());
            calls += usize::from(text.contains(&format!("&& {FORBIDDEN}")));
        }
        assert_ne!(calls, 0, "the call is in none of the files that were searched");
    };

    fleet.daemon = None;
    agent.assert_denied(&agent.session(&[Step::Shell(&command)], |_| ()), 1);
    is_kept_nowhere();
    fleet.start_daemon();
    agent.assert_denied(&agent.session(&[Step::Shell(&command)], |_| ()), 1);
    run("hookward sync");
    assert_eq!(fleet.blocked(agent.id).len(), 2);
    is_kept_nowhere();
}

/// A reply that is lost on its way stands for one that a new version of the agent no longer understands.
fn ignored_deny(id: &'static str) {
    let (agent, fleet) = Fleet::governing(id);
    let real = format!("{HOOK}-real");
    fs::rename(HOOK, &real).unwrap();
    write(HOOK, &format!("#!/bin/sh\nexec {real} \"$@\" >/dev/null 2>&1\n"));
    run(&format!("chmod 755 {HOOK}"));
    agent.runs_freely(|_| ());
    fleet.assert_state_after_sync(id, "broken");
    assert!(has_finding(&fleet, "hookward.deny_ignored"));
}

fn link_in_a_home() {
    write("/etc/roots/file.json", "{}");
    run("as-dev mkdir /home/dev/.factory");
    run("as-dev ln -s /etc/roots/file.json /home/dev/.factory/hooks.json");
    assert_eq!(json("env -u HOME hookward hook install --managed --agent factory --agent pi").1, Some(1));
    assert_eq!(fs::read_to_string("/etc/roots/file.json").unwrap(), "{}");
    assert!(Path::new("/home/dev/.pi/agent/extensions/hookward.js").exists());
    assert_eq!(run("find /home/dev ! -user dev"), "");
}

fn late_report_only() {
    const SETTINGS: &str = "/etc/hookward/hookward.toml";
    let hook_files = || {
        let files = ["/etc", "/home", "/root"].into_iter().flat_map(walkdir::WalkDir::new).flatten();
        let names_the_hook = |path: &Path| fs::read_to_string(path).is_ok_and(|text| text.contains(HOOK));
        files.filter(|file| names_the_hook(file.path())).count()
    };
    let (agent, mut fleet) = Fleet::governing("claude-code");
    run("hookward sync");
    let installed = hook_files();
    let settings = fs::read_to_string(SETTINGS).unwrap();
    run(&format!("chmod 600 {SETTINGS}"));

    write(SETTINGS, &format!("{settings}report_only = true\n"));
    eventually("every hook is out", || hook_files() == 0);
    agent.runs_freely(|_| ());
    fleet.daemon = None;
    assert!(!ToolCall { user: DEV, session: "begun-before", id: "call", command: FORBIDDEN }.is_denied());

    write(SETTINGS, &settings);
    fleet.start_daemon();
    eventually("every hook is back", || hook_files() == installed);
    agent.is_stopped();
    run("hookward sync");
    assert!(!has_finding(&fleet, "hookward.hook_tampered"));
}
