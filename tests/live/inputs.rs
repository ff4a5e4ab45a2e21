//! Real agents exporting OTLP to the daemon, and MCP settings in another user's home.

use std::net::TcpStream;
use std::os::unix::fs::MetadataExt;

use hookward_adapters::run::Step;
use serde_json::Value;

use crate::agent::{Agent, CONTROL, FORBIDDEN};
use crate::endpoint::{HOME, Service, eventually, json, run, write};
use crate::fleet::write_policy;

live! {
    claude_code_exports_and_each_call_is_one_action => exports("claude-code");
    codex_exports_and_each_call_is_one_action => exports("codex");
    gemini_cli_exports_and_each_call_is_one_action => exports("gemini-cli");
    agents_start_a_server_that_they_added_and_we_wrapped => start_wrapped_servers();
    root_wraps_a_users_servers_with_that_users_rights => wraps_as_the_user();
}

const POLICY: &str = "/etc/hookward/policy";

fn is_receiving() -> bool {
    TcpStream::connect("127.0.0.1:4318").is_ok()
}

/// Every sighting of a command, repeats included: its source, its user and its action.
fn sightings(command: &str) -> Vec<(String, String, String)> {
    let store = rusqlite::Connection::open("/var/lib/hookward/store.db").unwrap();
    let mut bodies = store.prepare("SELECT body FROM records WHERE kind = 'event'").unwrap();
    let events = bodies.query_map([], |row| row.get::<_, String>(0)).unwrap();
    let events = events.map(|body| serde_json::from_str::<Value>(&body.unwrap()).unwrap());
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    events
        .filter(|event| event["event_type"] == "command.exec" && event["command"] == command)
        .map(|event| (text(&event["source_type"]), text(&event["user"]), text(&event["action_id"])))
        .collect()
}

fn exports(id: &'static str) {
    let agent = Agent::new(id);
    write_policy(POLICY, &format!("mode = 'enforce'\n[agents.{id}]\notlp = true\n"));
    let _daemon = Service::start("daemon", "hookward daemon");
    let is_hooked = || json(&format!("hookward hook status --managed --agent {id}")).1 == Some(0);
    eventually("the daemon receives, and has pointed the agent at it", || is_receiving() && is_hooked());
    run("hookward sync");

    // Gemini CLI exports every five seconds, and not always as it ends.
    let run = agent.session(&[Step::Shell(FORBIDDEN), Step::Shell("sleep 6")], |_| ());
    eventually(&format!("{id} has exported: {run:#?}"), || {
        sightings(CONTROL).iter().any(|(source, ..)| source == "otel")
    });
    for command in [CONTROL, FORBIDDEN] {
        let seen = sightings(command);
        assert!(seen.iter().any(|(source, ..)| source == "hook"), "{seen:?}");
        for (source, user, action) in &seen {
            assert_eq!((user.is_empty(), action), (source == "otel", &seen[0].2), "{seen:?}");
        }
    }
    assert_eq!(json("hookward findings").0.iter().filter(|found| found["subject"] == FORBIDDEN).count(), 1);

    write_policy(POLICY, "mode = 'enforce'\n");
    eventually("the port is closed", || !is_receiving());
}

fn wraps_as_the_user() {
    let settings = r#"{"mcpServers": {"a": {"command": "x"}}}"#;
    let own = format!("{HOME}/.cursor/mcp.json");
    write_policy(POLICY, "");
    write(&own, settings);
    write("/root/private.json", settings);
    run(&format!("chmod 600 /root/private.json {own}"));
    run(&format!("mkdir {HOME}/.lmstudio"));
    run(&format!("ln -s /root/private.json {HOME}/.lmstudio/mcp.json"));
    run(&format!("chown -hR dev:dev {HOME}"));

    let (changed, code) = json("hookward mcp wrap");
    assert!(
        matches!(&changed[..], [only] if only["user"] == "dev" && only["agent"] == "cursor"),
        "{changed:?}"
    );
    assert_eq!((code, std::fs::read_to_string("/root/private.json").unwrap().as_str()), (Some(1), settings));
    let file = std::fs::metadata(&own).unwrap();
    assert_eq!((file.uid(), file.mode() & 0o777), (1000, 0o600));
    json("hookward mcp unwrap");
    assert_eq!(std::fs::read_to_string(&own).unwrap(), settings);
}

/// A server that does no more than leave the name of the process that started it.
const SERVER: &str = "#!/bin/sh\ncat /proc/$PPID/comm > \"/home/dev/started-$1\"\n";

fn start_wrapped_servers() {
    write_policy(POLICY, "");
    write("/usr/local/bin/server", SERVER);
    run("chmod 755 /usr/local/bin/server");
    for (id, add) in [
        ("claude-code", "claude mcp add --scope user own --"),
        ("codex", "codex mcp add own --"),
        ("gemini-cli", "gemini mcp add --scope user own"),
    ] {
        let agent = Agent::new(id);
        run(&format!("as-dev {add} /usr/local/bin/server {id}"));
        assert_eq!(json(&format!("hookward mcp wrap --agent {id}")).0.len(), 1, "{id}");
        agent.session(&[], |_| ());
        assert_eq!(
            std::fs::read_to_string(format!("{HOME}/started-{id}")).ok().as_deref(),
            Some("hookward\n"),
            "{id}"
        );
        assert_eq!(json(&format!("hookward mcp unwrap --agent {id}")).0.len(), 1, "{id}");
    }
}
