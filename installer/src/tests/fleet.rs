//! What the daemon does over time: repairs, newcomers, and the policy's choices.

use hookward_events::Scope;
use serde_json::json;

use super::*;

const DROP_IN: &str = "/etc/claude-code/managed-settings.d/50-hookward.json";
const RECEIVER: &str = "127.0.0.1:4318";

#[test]
fn machine_policy_is_written_for_agents_that_are_not_installed_and_homes_are_left_alone() {
    let machine = Machine::managed();
    let report = machine.converge();
    assert!(
        report.changes.iter().all(|change| change.user.is_empty() && change.kind == ChangeKind::Installed)
    );
    let mut agents: Vec<&str> = report.changes.iter().map(|change| change.agent.as_str()).collect();
    agents.sort_unstable();
    agents.dedup();
    assert_eq!(
        agents.join(" "),
        "auggie claude-code codex copilot cursor gemini-cli grok hermes kilo opencode qwen-code vscode windsurf"
    );
    assert_eq!((machine.mode(DROP_IN), machine.mode("/etc/claude-code")), (0o644, 0o755));
    assert_eq!(fs::read_dir(machine.path("~")).unwrap().count(), 0);
    assert_eq!(kinds(machine.converge()), []);
    assert_eq!(machine.rows(&[]), []);
}

#[test]
fn one_agents_broken_file_stops_no_other() {
    let machine = Machine::managed();
    machine.write("/etc/cursor/hooks.json", "{");
    assert_eq!(machine.converge().errors.len(), 1);
    machine.assert_state("gemini-cli", CoverageState::Idle, "");
    machine.assert_state("cursor", CoverageState::Uncovered, "cannot load /etc/cursor/hooks.json");
}

#[test]
fn tampering_is_repaired_and_reported_as_such() {
    let machine = Machine::managed();
    machine.make_folder("~/.pi/agent");
    machine.converge();
    let installed = machine.snapshot();
    let tamperings: [&dyn Fn(); 6] = [
        &|| fs::remove_dir_all(machine.path("/etc/claude-code")).unwrap(),
        &|| machine.edit(DROP_IN, |file| file["disableAllHooks"] = true.into()),
        &|| machine.write(DROP_IN, "{"),
        &|| files::set_mode(machine.path(DROP_IN), 0o600).unwrap(),
        &|| machine.edit("/etc/gemini-cli/settings.json", |file| file["hooks"]["BeforeTool"] = json!([])),
        &|| fs::remove_file(machine.path("~/.pi/agent/extensions/hookward.js")).unwrap(),
    ];
    for tamper in tamperings {
        tamper();
        assert_eq!(kinds(machine.converge()), [ChangeKind::Repaired]);
        assert_eq!((machine.snapshot(), machine.mode(DROP_IN)), (installed.clone(), 0o644));
    }
}

#[test]
fn a_contested_file_is_left_alone() {
    let mut machine = Machine::managed();
    machine.converge();
    machine.write(DROP_IN, "{}");
    machine.host.leave_alone = vec![machine.path(DROP_IN)];
    assert_eq!(kinds(machine.converge()), []);
}

#[test]
fn a_user_or_an_agent_that_arrives_later_is_hooked_and_one_that_leaves_is_not_brought_back() {
    let mut machine = Machine::managed();
    machine.converge();
    machine.add_user("new");
    machine.make_folder("/home/new/.kimi-code");
    let report = machine.converge();
    assert_eq!(
        report.changes.iter().map(|change| (&*change.agent, &*change.user, change.kind)).collect::<Vec<_>>(),
        [("kimi-code", "new", ChangeKind::Installed)]
    );
    let row = &machine.rows(&[])[0];
    assert_eq!((&*row.user, row.state, row.scope), ("new", CoverageState::Idle, Some(Scope::User)));
    assert!(row.gaps.contains(&"the user can remove the hook".to_owned()));

    let site = Site { state: machine.path("/state"), ..Site::default() };
    assert!(crate::watched(&site).in_homes["new"].contains(&"/home/new/.kimi-code/config.toml".into()));

    fs::remove_dir_all(machine.path("/home/new/.kimi-code")).unwrap();
    assert_eq!(kinds(machine.converge()), []);
}

#[test]
fn a_managed_uninstall_suspends_repair_until_the_next_install() {
    let machine = Machine::managed();
    machine.converge();
    machine.uninstall("claude-code");
    assert_eq!(kinds(machine.converge()), []);
    machine.assert_state("claude-code", CoverageState::Uncovered, "suspended");
    machine.install("claude-code");
    fs::remove_file(machine.path(DROP_IN)).unwrap();
    assert_eq!(kinds(machine.converge()), [ChangeKind::Repaired]);
}

#[test]
fn the_off_switch_takes_the_hook_out_and_its_removal_puts_it_back() {
    for mut machine in [Machine::managed(), Machine::user()] {
        machine.make_folder("~/.claude");
        machine.converge();
        machine.install("claude-code");
        machine.choose("claude-code", |choices| choices.hooks = false);
        assert_eq!(kinds(machine.converge()), [ChangeKind::Removed]);
        machine.assert_state("claude-code", CoverageState::Uncovered, "hooks = false");
        machine.host.choices.clear();
        assert_eq!(kinds(machine.converge()), [ChangeKind::Installed]);
    }
}

#[test]
fn for_one_user_only_what_they_asked_for_is_kept_where_they_asked_for_it() {
    let mut machine = Machine::user();
    machine.make_folder("~/.claude");
    machine.make_folder("/srv/codex");
    let before = machine.snapshot();
    assert_eq!(kinds(machine.converge()), []);
    machine.people[0].env = vec![("CODEX_HOME".into(), "/srv/codex".into())];
    machine.install("codex");
    machine.people[0].env.clear();
    machine.write("/srv/codex/config.toml", "");
    fs::remove_file(machine.path("/srv/codex/hooks.json")).unwrap();
    assert_eq!(kinds(machine.converge()), [ChangeKind::Repaired]);
    fs::remove_file(machine.path("/srv/codex/config.toml")).unwrap();
    machine.uninstall("codex");
    assert_eq!(machine.snapshot(), before);
}

#[test]
fn report_only_writes_nothing_and_predicts_shadowing() {
    let mut machine = Machine::managed();
    machine.host.report_only = true;
    machine.write("~/.claude/remote-settings.json", r#"{"model": "x"}"#);
    let before = machine.snapshot();
    machine.converge();
    assert!(machine.request("codex", Action::Insist).errors.concat().contains("report_only"));
    assert_eq!(machine.snapshot(), before);
    machine.assert_state("claude-code", CoverageState::Uncovered, "shadowed");
}

#[test]
fn hermes_gets_consent_for_our_lines_alone_and_a_user_keeps_their_own_hook() {
    let mut machine = Machine::managed();
    let allowlist = "/home/other/.hermes/shell-hooks-allowlist.json";
    machine.add_user("other");
    machine.make_folder("/home/other/.hermes");
    machine.write("~/.hermes/config.yaml", "model: x\n");
    machine.converge();
    assert!(machine.value("/etc/hermes/config.yaml")["hooks"]["pre_tool_call"].is_array());
    assert!(!machine.read("/etc/hermes/config.yaml").contains("auto_accept"));
    let consent = json!({"event": "pre_tool_call", "command": "/usr/bin/hookward-hook hermes pre_tool_call --scope managed"});
    assert!(machine.value(allowlist)["approvals"].as_array().unwrap().contains(&consent));

    let own = "hooks:\n  pre_tool_call:\n    - command: mine\n";
    machine.write("~/.hermes/config.yaml", own);
    assert!(!kinds(machine.converge()).contains(&ChangeKind::Repaired));
    assert_eq!(machine.value("~/.hermes/config.yaml")["plugins"]["enabled"], json!(["hookward"]));
    let own_hooks = ".hermes/plugins/hookward/own_hooks.py";
    assert!(
        machine.path(&format!("~/{own_hooks}")).exists()
            && !machine.path(&format!("/home/other/{own_hooks}")).exists()
    );
    assert_eq!(
        machine.rows(&[]).iter().map(|row| (row.state, row.scope)).collect::<Vec<_>>(),
        [(CoverageState::Idle, Some(Scope::Managed)); 2]
    );
    // Calls are judged without the plugin, so its loss is no alarm.
    fs::remove_dir_all(machine.path("~/.hermes/plugins/hookward")).unwrap();
    machine.assert_state("hermes", CoverageState::Idle, "managed");
    assert_eq!(kinds(machine.converge()), [ChangeKind::Installed; 3]);

    machine.choose("hermes", |choices| choices.managed_only = true);
    machine.converge();
    assert!(!machine.path(&format!("~/{own_hooks}")).exists());
    machine.host.choices.clear();
    machine.converge();
    assert_eq!(kinds(machine.converge()), []);

    machine.uninstall("hermes");
    assert_eq!(machine.read("~/.hermes/config.yaml"), own);
    assert_eq!(fs::read_dir(machine.path("/home/other/.hermes")).unwrap().count(), 0);
}

#[test]
fn a_file_that_would_displace_other_policy_is_not_created() {
    let machine = Machine::managed();
    machine.make_folder("~/.factory");
    machine.write("/etc/windsurf/hooks.json", r#"{"hooks": {"pre_run_command": [{"command": "theirs"}]}}"#);
    machine.converge();
    assert!(!machine.path("/etc/factory").exists() && !machine.path("/etc/devin").exists());
    machine.assert_state("windsurf", CoverageState::Idle, "managed");
    assert!(machine.status("factory").gaps.concat().contains("create_managed_file"));

    machine.write("/etc/factory/settings.json", "{}");
    machine.converge();
    machine.assert_state("factory", CoverageState::Idle, "managed");
    assert!(!machine.path("~/.factory/hooks.json").exists());
}

#[test]
fn an_exporter_that_is_set_is_never_replaced() {
    let elsewhere = "https://otel.example.invalid";
    let cases = [
        (
            "claude-code",
            DROP_IN,
            "/etc/claude-code/managed-settings.json",
            json!({"env": {"OTEL_LOGS_EXPORTER": "otlp"}}),
        ),
        (
            "claude-code",
            DROP_IN,
            "~/.claude/settings.json",
            json!({"env": {"OTEL_EXPORTER_OTLP_ENDPOINT": elsewhere}}),
        ),
        ("codex", "/etc/codex/config.toml", "~/.codex/config.toml", json!({"otel": {"exporter": "none"}})),
        (
            "gemini-cli",
            "/etc/gemini-cli/settings.json",
            "~/.gemini/settings.json",
            json!({"telemetry": {"otlpEndpoint": elsewhere}}),
        ),
        (
            "qwen-code",
            "/etc/qwen-code/settings.json",
            "/etc/qwen-code/system-defaults.json",
            json!({"telemetry": {"outfile": "x"}}),
        ),
    ];
    for (agent, ours, theirs, exporter) in cases {
        let mut machine = Machine::managed();
        machine.choose(agent, |choices| choices.otlp = true);
        machine.install(agent);
        assert!(machine.read(ours).contains(RECEIVER), "{agent}");
        machine.write(theirs, Format::of(theirs).rewrite("", &exporter).unwrap());
        machine.install(agent);
        assert!(!fs::read_to_string(machine.path(ours)).unwrap_or_default().contains(RECEIVER), "{agent}");
        assert_eq!(machine.value(theirs), exporter);
    }
}

#[test]
fn one_users_own_exporter_costs_no_other_user_ours() {
    let mut machine = Machine::managed();
    machine.add_user("other");
    machine.make_folder("/home/other/.claude");
    machine.choose("claude-code", |choices| choices.otlp = true);
    machine.converge();
    let before = machine.snapshot();

    machine.write("~/.claude/settings.json", r#"{"env": {"OTEL_LOGS_EXPORTER": "console"}}"#);
    machine.converge();
    assert!(machine.read("/home/other/.claude/settings.json").contains(RECEIVER));
    assert!(
        !machine.read(DROP_IN).contains(RECEIVER)
            && !machine.read("~/.claude/settings.json").contains(RECEIVER)
    );

    fs::remove_dir_all(machine.path("~/.claude")).unwrap();
    machine.converge();
    assert_eq!(machine.snapshot(), before);
}

#[test]
fn a_file_that_two_agents_load_stays_until_neither_needs_it() {
    let machine = Machine::user();
    let before = machine.snapshot();
    machine.install("copilot");
    assert_eq!(machine.install("vscode"), []);
    machine.uninstall("copilot");
    machine.assert_state("vscode", CoverageState::Idle, "");
    machine.uninstall("vscode");
    assert_eq!(machine.snapshot(), before);
}

#[test]
fn a_program_that_a_user_could_replace_is_refused() {
    let machine = Machine::managed();
    for name in ["hookward", "hookward-hook"] {
        machine.write(&format!("/open/{name}"), "");
    }
    files::set_mode(machine.path("/open"), 0o777).unwrap();
    let host = Host::of(&Site { programs: machine.path("/open"), ..Site::default() });
    assert!(host.check_program().unwrap_err().to_string().contains("an ordinary user could replace it"));
}
