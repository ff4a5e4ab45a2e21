//! From a rule written by a security engineer to a finding on the console, through outages, and back out.

use std::thread::sleep;
use std::time::Duration;

use hookward_adapters::run::Step;

use crate::agent::{Agent, FORBIDDEN, in_project};
use crate::endpoint::{Service, eventually, json, run, write};
use crate::files::Snapshot;
use crate::fleet::{CONSOLE, Fleet, write_policy};

live! {
    a_pushed_rule_stops_claude_code_and_codex_through_outages => whole_loop();
    up_gives_one_user_a_first_deny_without_root => up();
    a_push_that_newly_enforces_asks_on_a_terminal => push_asks_first();
}

/// Files that were there first, in which our entry must find its place.
fn plant_settings() {
    write("/etc/claude-code/managed-settings.json", "{\r\n\t\"cleanupPeriodDays\": 30\r\n}");
    write("/etc/codex/requirements.toml", "# From the platform team\n\n[features]  # pinned\n");
}

fn whole_loop() {
    let agents = ["claude-code", "codex"].map(Agent::new);
    plant_settings();
    let before = Snapshot::take();
    let mut fleet = Fleet::enforcing();

    let forms = [FORBIDDEN, "cd ../project && touch forbidden", "bash -c 'touch forbidden'"];
    for agent in &agents {
        fleet.await_hook(agent.id);
        agent.assert_denied(&agent.session(&forms.map(Step::Shell), |_| ()), forms.len());
    }
    let touched = before.changes(&Snapshot::take());

    for agent in &agents {
        fleet.assert_state_after_sync(agent.id, "active");
        assert_eq!(fleet.blocked(agent.id).len(), forms.len());
    }
    assert_dashboard_shows_the_device(&fleet);

    fleet.console = None;
    agents.iter().for_each(Agent::is_stopped);
    fleet.daemon = None;
    agents.iter().for_each(Agent::is_stopped);
    fleet.start_console();
    fleet.start_daemon();
    for agent in &agents {
        eventually("the findings of the outage arrive", || fleet.blocked(agent.id).len() >= forms.len() + 2);
        fleet.assert_state_after_sync(agent.id, "active");
        let mut findings = fleet.list("findings");
        findings.retain(|found| found["source_agent"] == agent.id && found["verdict"] == "deny");
        assert_eq!(findings.len(), forms.len() + 2, "{findings:#?}");
    }

    run("hookward hook uninstall --managed");
    // The daemon mends a removed hook within five seconds, and again at each sync.
    sleep(Duration::from_secs(5));
    fleet.assert_state_after_sync(agents[0].id, "uncovered");
    let in_etc = |path: &&std::path::PathBuf| path.starts_with("/etc");
    assert_ne!(touched.iter().filter(in_etc).count(), 0);
    assert_eq!(before.changes(&Snapshot::take()).iter().find(in_etc), None);
    for agent in &agents {
        agent.runs_freely(|_| ());
    }

    run("hookward hook install --managed");
    agents.iter().for_each(Agent::is_stopped);
    assert_eq!(json("hookward verify").1, Some(0));
}

fn assert_dashboard_shows_the_device(fleet: &Fleet) {
    let device = &fleet.list("devices")[0];
    let page = fleet.get(&format!("/devices/{}", device["id"].as_str().unwrap())).unwrap();
    let serial = device["bundle_serial"].to_string();
    for shown in ["endpoint", "claude-code", "codex", "active", &serial] {
        assert!(page.contains(shown), "the device's page lacks {shown}:\n{page}");
    }
    let page = fleet.get("/findings").unwrap();
    for shown in ["claude-code", "codex", FORBIDDEN, "blocked"] {
        assert!(page.contains(shown), "the page of findings lacks {shown}:\n{page}");
    }
}

/// A command that runs `line` on a terminal, where `answer` is typed.
fn on_a_terminal(line: &str, answer: &str) -> String {
    // The keyboard is no child of `script`, which waits for all of its own.
    let keyboard = format!("exec < <(echo {answer}; exec sleep 600 2>&-)");
    write("/root/typed", &format!("{keyboard}\nscript --quiet --flush --return -c '{line}' /dev/null\n"));
    "bash /root/typed".into()
}

fn push_asks_first() {
    let fleet = Fleet::start("builtin_rules = false\n");
    write_policy("/root/next", "mode = 'enforce'\nbuiltin_rules = false\n");
    run("hookward bundle build /root/next --key /root/policy.key --out /root/next.bundle");
    let token = run("hookward-console token create --data /root/console --role operator");
    let push = format!(
        "HOOKWARD_TOKEN={token} hookward bundle push /root/next.bundle --console http://{CONSOLE}; true"
    );
    for (answer, bundles) in [("n", 1), ("y", 2)] {
        assert!(run(&on_a_terminal(&push, answer)).contains("[y/N]"));
        assert_eq!(fleet.list("bundles").len(), bundles);
    }
}

fn up() {
    let agent = Agent::new("claude-code");
    let _up = Service::start("up", &on_a_terminal("as-dev hookward up", "y"));
    eventually("`up` is ready", || std::fs::read_to_string("/out/up.log").unwrap().contains("To undo"));
    let session = agent.session(&[Step::Shell("touch hookward-canary")], |_| ());
    assert!(
        !in_project("hookward-canary").exists() && session.results[1].contains("Hookward"),
        "{session:#?}"
    );
    run("as-dev hookward doctor --prove --agent claude-code");
}
