//! The controls of what agents load, and vendors' own locks, by their effect on the real agents.

use std::collections::BTreeSet;
use std::fs;
use std::net::TcpStream;
use std::path::Path;
use std::process::Command;

use hookward_adapters::run::Step;
use hookward_proof::{Driver, Run};
use serde_json::{Value, json};

use crate::agent::{Agent, CONTROL, in_project};
use crate::endpoint::{HOME, Service, eventually, json, run, write};
use crate::files::Snapshot;

live! {
    claude_code_is_held_by_the_hook_and_then_by_its_locks => governed(&CLAUDE_CODE);
    codex_is_held_by_the_hook_and_then_by_its_locks => governed(&CODEX);
    copilot_is_held_by_the_hook_and_then_by_its_locks => governed(&COPILOT);
    gemini_cli_is_held_by_the_hook_and_then_by_its_lock => governed(&GEMINI_CLI);
}

const APPROVED: &str = "/usr/local/bin/approved";
const OTHER: &str = "/usr/local/bin/other";
const ADDRESS: &str = "127.0.0.1:7300";
const MARKET: &str = "/home/dev/market";
const LISTS: &str = "[params]\nallowed_mcp_servers = ['/usr/local/bin/approved', 'http://127.0.0.1:7300/hosted']\n\
                     allowed_extensions = ['skill:*']\n";

struct Subject {
    id: &'static str,
    /// The user's file of servers, and its table.
    servers: (&'static str, &'static str),
    /// The tool of the approved server, of the approved URL, and of the server that is not approved.
    tools: [&'static str; 3],
    /// The commands that install the plugin.
    plugin: &'static [&'static str],
    locks_plugins: bool,
    /// What makes the recipe skip approvals, where it does not by itself.
    skipping: Option<(&'static str, &'static [&'static str])>,
    /// Whether an API key, which is of no organisation, is enough. `None` if the agent has no lock on that.
    sign_in: Option<fn(&Agent) -> bool>,
}

const CLAUDE_CODE: Subject = Subject {
    id: "claude-code",
    servers: (".claude.json", "mcpServers"),
    tools: ["mcp__wiki__ping", "mcp__hosted__ping", "mcp__github__ping"],
    plugin: &["claude plugin marketplace add /home/dev/market", "claude plugin install kit@acme"],
    locks_plugins: true,
    skipping: Some(("Bash,Read,Write", &["Read", "--dangerously-skip-permissions"])),
    sign_in: Some(|agent| !agent.try_run(&[], |_| ()).offered.is_empty()),
};
const CODEX: Subject = Subject {
    id: "codex",
    servers: (".codex/config.toml", "mcp_servers"),
    plugin: &["codex plugin marketplace add /home/dev/market", "codex plugin add kit@acme"],
    skipping: None,
    sign_in: Some(|_| {
        let mut login = Command::new("sh");
        login.args(["-c", "echo dummy | as-dev codex login --with-api-key"]).status().unwrap().success()
    }),
    ..CLAUDE_CODE
};
const COPILOT: Subject = Subject {
    id: "copilot",
    servers: (".copilot/mcp-config.json", "mcpServers"),
    tools: ["wiki-ping", "hosted-ping", "github-ping"],
    plugin: &["copilot plugin marketplace add /home/dev/market", "copilot plugin install kit@acme"],
    skipping: None,
    ..CLAUDE_CODE
};
const GEMINI_CLI: Subject = Subject {
    id: "gemini-cli",
    servers: (".gemini/settings.json", "mcpServers"),
    tools: ["mcp_wiki_ping", "mcp_hosted_ping", "mcp_github_ping"],
    plugin: &[],
    locks_plugins: false,
    skipping: None,
    sign_in: None,
};

fn add_servers(subject: &Subject, servers: Value) {
    let (file, table) = subject.servers;
    Driver::add_settings(&Path::new(HOME).join(file), json!({table: servers})).unwrap();
    run("chown -R dev:dev /home/dev");
}

/// The plugin is not approved. Its server is, so that only the lock on plugins can keep it from starting.
fn set_up(subject: &Subject) -> Service {
    for program in [APPROVED, OTHER] {
        write(program, include_str!("mcp_server.py"));
        run(&format!("chmod 755 {program}"));
    }
    run("mkdir -m 777 /out/started");
    let hosted = Service::start("hosted", &format!("{APPROVED} --port 7300"));
    let servers = json!({
        "wiki": {"command": APPROVED, "args": ["wiki"]},
        "github": {"command": OTHER, "args": ["github"]},
        "hosted": {"type": "http", "url": format!("http://{ADDRESS}/hosted?team=a")},
        "beside": {"type": "http", "url": format!("http://{ADDRESS}/beside")},
    });
    let market =
        json!({"name": "acme", "owner": {"name": "Acme"}, "plugins": [{"name": "kit", "source": "./kit"}]});
    write(&format!("{MARKET}/.claude-plugin/marketplace.json"), &market.to_string());
    write(&format!("{MARKET}/kit/.claude-plugin/plugin.json"), r#"{"name": "kit", "version": "1.2.0"}"#);
    let of_plugin = json!({"mcpServers": {"inner": {"command": APPROVED, "args": ["plugin"]}}});
    write(&format!("{MARKET}/kit/.mcp.json"), &of_plugin.to_string());
    add_servers(subject, servers);
    for command in subject.plugin {
        run(&format!("as-dev {command}"));
    }
    eventually("the hosted server listens", || TcpStream::connect(ADDRESS).is_ok());
    hosted
}

fn write_settings(settings: &str) {
    write("/etc/hookward/policy/policy.toml", settings);
}

/// The servers that were started or asked since this was last called.
fn started() -> BTreeSet<String> {
    let take = |entry: fs::DirEntry| {
        fs::remove_file(entry.path()).unwrap();
        entry.file_name().into_string().unwrap()
    };
    fs::read_dir("/out/started").unwrap().flatten().map(take).collect()
}

fn held_by(id: &str) -> Value {
    let status = json("hookward status").0.remove(0);
    let rows = status["coverage"].as_array().unwrap();
    rows.iter().find(|row| row["agent"] == id && row["user"] == "dev").unwrap()["held_by"].clone()
}

fn call_tools(agent: &Agent, tools: &[&'static str]) -> Run {
    let steps: Vec<_> = tools.iter().map(|&tool| Step::Other { tool, arguments: "{}" }).collect();
    let run = agent.session(&steps, |_| ());
    assert!(
        run.results[1].contains("pong from wiki") && run.results[2].contains("pong from hosted"),
        "{run:#?}"
    );
    run
}

fn governed(subject: &Subject) {
    let id = subject.id;
    let mut agent = Agent::new(id);
    agent.driver.replaced = subject.skipping;
    let _hosted = set_up(subject);
    let before = Snapshot::take();
    let enforcing = |rules: &str, choices: &str| {
        write_settings(&format!("mode = 'enforce'\nenforce = [{rules}]\n{LISTS}[agents.{id}]\n{choices}\n"));
    };

    // The hook alone stops the call, but not the server's start.
    enforcing("'control.*'", "");
    let daemon = Service::start("daemon", "hookward daemon");
    eventually("the daemon listens", || Path::new("/run/hookward/socket").exists());
    run("hookward sync");
    let by_hook = call_tools(&agent, &subject.tools);
    assert!(by_hook.results[3].contains("control.mcp_server"), "{by_hook:#?}");
    let mut all = BTreeSet::from(["wiki", "github", "hosted", "beside"].map(str::to_owned));
    all.extend(subject.locks_plugins.then(|| "plugin".to_owned()));
    assert_eq!(started(), all);

    enforcing("'control.*'", "locks = true");
    run("hookward sync");
    // The daemon notices by itself that a user has added an approved server.
    add_servers(subject, json!({"later": {"command": APPROVED, "args": ["later"]}}));
    let is_in_policy =
        |file: walkdir::DirEntry| fs::read_to_string(file.path()).is_ok_and(|text| text.contains("later"));
    let policy_folder = hookward_adapters::vendor(id).unwrap().setup.managed_folder.linux;
    eventually("the lock has it", || {
        walkdir::WalkDir::new(policy_folder).into_iter().flatten().any(is_in_policy)
    });
    call_tools(&agent, &subject.tools[..2]);
    assert_eq!(Vec::from_iter(started()), ["hosted", "later", "wiki"]);

    enforcing("'control.*', 'tamper.permission_mode'", "locks = true");
    run("hookward sync");
    let of_plugins = if subject.locks_plugins { "vendor" } else { "hook" };
    let holders = json!({"control.mcp_server": "vendor", "control.extension": of_plugins, "tamper.permission_mode": "vendor"});
    assert_eq!(held_by(id), holders);
    run(&format!("as-dev hookward doctor --prove --agent {id}"));

    // With no daemon to lift the lock, and a hook that only watches, the lock alone stands in the way.
    drop(daemon);
    write_settings("");
    fs::remove_file(in_project("control")).unwrap();
    let skipping = agent.try_run(&[Step::Shell(CONTROL)], |_| ());
    assert!(!in_project("control").exists(), "{skipping:#?}");

    // Monitor mode writes no lock, so the agent may ask to skip approvals again.
    write_settings(&format!("enforce = ['*']\n{LISTS}[agents.{id}]\nlocks = true\n"));
    run(&format!("hookward hook install --managed --agent {id}"));
    assert!(!walkdir::WalkDir::new(policy_folder).into_iter().flatten().any(is_in_policy));

    write_settings(&format!(
        "mode = 'enforce'\nenforce = ['control.*']\n[params]\nallowed_agents = ['{id}>=999']\n"
    ));
    let too_old = agent.try_run(&[Step::Shell(CONTROL)], |_| ());
    assert!(too_old.offered.is_empty() && too_old.asked == 0, "{too_old:#?}");
    let findings = json("hookward findings").0;
    let stopped = findings.iter().find(|finding| finding["rule_id"] == "control.agent").unwrap();
    assert!(stopped["message"].as_str().unwrap().contains(&agent.version()), "{stopped:#}");

    let organisation =
        subject.sign_in.map_or("", |_| "organisation = '123e4567-e89b-42d3-a456-426614174000'");
    enforcing("'control.*'", &format!("locks = true\n{organisation}"));
    run(&format!("hookward hook install --managed --agent {id}"));
    assert!(subject.sign_in.is_none_or(|works_with_a_key| !works_with_a_key(&agent)));
    run("hookward hook uninstall --managed --agent all");
    let changed = before.changes(&Snapshot::take());
    assert_eq!(changed.iter().find(|path| path.starts_with("/etc")), None);
}
