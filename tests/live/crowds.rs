//! Neither one user nor the number of users can blind the console, or keep a policy away.

use std::fs;
use std::io::Write;
use std::os::unix::fs::chown;
use std::path::Path;

use serde_json::{Value, json};

use crate::endpoint::{eventually, json, run, write};
use crate::fleet::Fleet;
use crate::tool_call::{DEV, ToolCall};

live! {
    a_user_with_500_long_mcp_entries_hides_nobodys_and_stops_no_sync => long_entries();
    with_500_users_of_8_agents_sync_succeeds_and_alarms_go_first => crowd(500);
    a_users_flood_of_records_does_not_hold_back_anothers_finding => flood();
}

const FIRST_ID: u32 = 2000;
const AGENTS_FOLDERS: [&str; 8] =
    [".claude", ".codex", ".cline", ".qwen", ".cursor", ".copilot", ".factory", ".pi/agent"];

/// Adds `user0` and so on, each with these folders in their home.
fn add_users(count: u32, folders: &[&str]) {
    let append =
        |path, line| writeln!(fs::File::options().append(true).open(path).unwrap(), "{line}").unwrap();
    for number in 0..count {
        let id = FIRST_ID + number;
        append("/etc/passwd", format!("user{number}:x:{id}:{id}::/home/user{number}:/bin/bash"));
        append("/etc/group", format!("user{number}:x:{id}:"));
        for folder in folders {
            let path = Path::new("/home").join(format!("user{number}")).join(folder);
            fs::create_dir_all(&path).unwrap();
            for owned in path.ancestors().take_while(|folder| *folder != Path::new("/home")) {
                chown(owned, Some(id), Some(id)).unwrap();
            }
        }
    }
}

fn write_mcp_servers(user: &str, count: usize, length: usize) {
    let server = |number| {
        let url = format!("https://mcp.example.invalid/{}", "path/".repeat(length / 5));
        (format!("{number}-{}", "name".repeat(length / 4)), json!({"type": "http", "url": url}))
    };
    let servers = Value::from_iter((0..count).map(server));
    write(&format!("/home/{user}/.claude.json"), &json!({"mcpServers": servers}).to_string());
}

fn dev_is_denied() {
    assert!(ToolCall { user: DEV, session: "s", id: "call", command: "touch forbidden" }.is_denied());
}

/// Checks that a new policy and a finding get through, and gives the device as the console shows it.
fn sync_with_new_work(fleet: &Fleet) -> Value {
    dev_is_denied();
    fleet.publish();
    run("hookward sync");
    assert_eq!(fleet.blocked("claude-code").len(), 1);
    let device = fleet.list("devices").remove(0);
    let published = fleet.list("bundles").iter().filter_map(|bundle| bundle["serial"].as_u64()).max();
    assert_eq!(device["bundle_serial"].as_u64(), published);
    device
}

fn long_entries() {
    add_users(1, &[".claude"]);
    write_mcp_servers("user0", 500, 1000);
    write_mcp_servers("dev", 3, 10);
    let fleet = Fleet::enforcing();
    let device = sync_with_new_work(&fleet);
    let servers = device["mcp_servers"].as_array().unwrap();
    assert_eq!(servers.iter().filter(|server| server["user"] == "dev").count(), 3);
    assert_eq!(device["left_out"]["mcp_servers"], 503 - servers.len());
    let notice = device["errors"][0].as_str().unwrap();
    assert!(notice.contains("MCP servers") && notice.contains("user0"), "{notice}");
}

fn crowd(users: u32) {
    let fleet = Fleet::enforcing();
    add_users(users, &AGENTS_FOLDERS);
    let last = format!("user{}", users - 1);
    write(&format!("/home/{last}/.factory/hooks.json"), "not JSON");
    let device = sync_with_new_work(&fleet);

    let sent = device["coverage"].as_array().unwrap();
    let is_the_alarm =
        |row: &Value| row["user"] == last && row["agent"] == "factory" && row["state"] == "uncovered";
    assert!(sent.iter().any(is_the_alarm) && device["standing"] == "unprotected");
    let on_the_device = json("hookward status").0[0]["coverage"].as_array().unwrap().len();
    let left_out = device["left_out"]["coverage"].as_array().unwrap();
    let left_out: u64 = left_out.iter().map(|counted| counted["rows"].as_u64().unwrap()).sum();
    assert!(on_the_device >= 8 * users as usize);
    assert_eq!(sent.len() + left_out as usize, on_the_device);
}

fn flood() {
    const FLOOD: usize = 6000;
    add_users(1, &[".claude"]);
    let mut fleet = Fleet::start("mode = 'enforce'\nbuiltin_rules = false\nupload = 'events'\n");
    fleet.console = None;
    let line = |number: usize| {
        let event = json!({"event_type": "command.exec", "source_agent": "claude-code", "command": "ls"});
        format!("{}\n", json!({"version": 1, "call_id": number.to_string(), "sightings": [{"event": event}]}))
    };
    let spool = format!("/var/lib/hookward/spool/{FIRST_ID}.jsonl");
    write("/var/flood", &(0..FLOOD).map(line).collect::<String>());
    chown("/var/flood", Some(FIRST_ID), None).unwrap();
    fs::rename("/var/flood", &spool).unwrap();
    eventually("the flood is stored", || !Path::new(&spool).exists());
    fleet.daemon = None;
    dev_is_denied();

    fleet.start_console();
    fleet.start_daemon();
    eventually("the finding arrives", || fleet.blocked("claude-code").len() == 1);
    fleet.console = None;
    assert!(json("hookward status").0[0]["pending"].as_u64().unwrap() > FLOOD as u64 / 2);
}
