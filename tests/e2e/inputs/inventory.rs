//! `hookward mcp list`, `wrap` and `unwrap`.
#![cfg(target_os = "linux")]

use std::fs;

use serde_json::{Value, json};

use super::rows;
use crate::rig::{Console, Device, ENFORCE, feed, succeeded, text, write};

const CLAUDE: &str = r#"{"mcpServers": {"remote": {"type": "sse", "url": "https://a:hunter2@example.com/hunter2?key=hunter2"}},
    "projects": {"/a/b": {"mcpServers": {"echo": {"command": "/bin/cat", "env": {"KEY": "hunter2"}}}}}}"#;
const FILES: [(&str, &str); 8] = [
    (".claude.json", CLAUDE),
    (
        ".codex/config.toml",
        "# Mine\r\n[mcp_servers.db]\r\ncommand = 'uvx'\r\nargs = ['db', '--password', 'hunter2']\r\n",
    ),
    (
        ".hermes/config.yaml",
        "mcp_servers:\n  git:\n    command: npx\n    args:\n      - -y\n      - git-server\n",
    ),
    (".config/opencode/opencode.jsonc", r#"{"mcp": {"web": {"type": "local", "command": ["bunx", "web"]}}}"#),
    (
        ".config/Code/User/mcp.json",
        "\u{feff}{ // mine\n\"servers\": {\"code\": {\"command\": \"x\", \"args\": [],}}}",
    ),
    (
        ".config/Claude/claude_desktop_config.json",
        r#"{"mcpServers": {"-": {"command": "/usr/bin/touch", "args": ["ran"]}}}"#,
    ),
    (
        ".lmstudio/mcp.json",
        r#"{"mcpServers": {"hub": {"url": "http://localhost:9/mcp", "headers": {"A": "hunter2"}}}}"#,
    ),
    (
        ".local/share/Jan/data/mcp_config.json",
        r#"{"mcpServers": {"off": {"command": "x", "args": [], "active": false}}}"#,
    ),
];

fn plant(device: &Device) {
    FILES.iter().for_each(|(path, contents)| write(device.home().join(path), contents));
}

fn is_as_planted(device: &Device) -> bool {
    FILES.iter().all(|(path, contents)| fs::read_to_string(device.home().join(path)).unwrap() == *contents)
}

#[test]
fn servers_are_listed_and_reported_without_their_secrets_and_without_being_started() {
    let (console, device, _) = Console::with_device(ENFORCE);
    plant(&device);
    write(device.home().join("app/.mcp.json"), r#"{"mcpServers": {"shared": {"command": "y"}}}"#);
    assert_eq!(
        rows(
            &device,
            &["mcp", "list", "--project", "app"],
            &["agent", "name", "transport", "target", "enabled"]
        ),
        [
            "claude-code remote sse https://example.com true",
            "claude-code echo stdio /bin/cat true",
            "codex db stdio uvx db true",
            "hermes git stdio npx git-server true",
            "opencode web stdio bunx web true",
            "vscode code stdio x true",
            "claude-desktop - stdio /usr/bin/touch true",
            "lm-studio hub http http://localhost:9 true",
            "jan off stdio x false",
            "claude-code shared stdio y true",
        ]
    );
    device.ok(&["sync"]);
    let id = console.list("devices")[0]["id"].as_str().unwrap().to_owned();
    let page =
        crate::rig::http().get(format!("{}/devices/{id}", console.url)).bearer_auth(&console.admin_token);
    let page = page.send().unwrap().text().unwrap();
    assert!(page.contains("npx git-server") && !page.contains("hunter2"), "{page}");
    assert!(!device.home().join("ran").exists());
}

#[test]
fn no_secret_in_a_command_an_address_or_a_name_is_listed() {
    let device = Device::new();
    let servers = json!({
        "flag": {"command": "npx", "args": ["--no-install", "--token", "hunter2", "srv"]},
        "unknown": {"command": "uvx", "args": ["--new", "srv", "hunter2"]},
        "line": {"command": "KEY='a hunter2' srv"},
        "host": {"url": "https://hunter2.example.com/", "headers": {"X-Api-Key": "hunter2"}},
        "https://example.com/hunter2": {"command": "srv"},
        "db-hunter2": {"command": "srv", "env": {"DB_PASSWORD": "hunter2"}},
    });
    write(device.home().join(".claude.json"), json!({"mcpServers": servers}).to_string());
    assert_eq!(
        rows(&device, &["mcp", "list"], &["name", "target"]),
        [
            "flag npx srv",
            "unknown uvx",
            "line srv",
            "host https://[redacted].example.com",
            "https://example.com srv",
            "db-[redacted] srv",
        ]
    );
}

#[test]
fn a_wrapped_server_is_judged_and_unwrapping_restores_every_byte() {
    let device = Device::with_policy(ENFORCE);
    plant(&device);
    let link = device.home().join(".codex/config.toml");
    let real = device.home().join("dotfile.toml");
    fs::rename(&link, &real).and_then(|()| std::os::unix::fs::symlink(&real, &link)).unwrap();
    let targets = device.column(&["mcp", "list"], "target");

    assert!(device.json(&["mcp", "wrap", "--dry-run"]).len() == 7 && is_as_planted(&device));
    assert_eq!(device.column(&["mcp", "wrap", "--agent", "codex"], "name"), ["db"]);
    assert_eq!([6, 0], [(); 2].map(|()| device.json(&["mcp", "wrap"]).len()));
    assert_eq!(device.column(&["mcp", "list"], "target"), targets);

    let settings: Value =
        serde_json::from_slice(&fs::read(device.home().join(".claude.json")).unwrap()).unwrap();
    let server = &settings["projects"]["/a/b"]["mcpServers"]["echo"];
    let words: Vec<&str> =
        server["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()).collect();
    let call = json!({"id": 1, "method": "tools/call", "params": {"name": "say"}}).to_string();
    assert_eq!(succeeded(feed(device.start_hook(server["command"].as_str().unwrap(), &words), &call)), call);
    assert_eq!(
        rows(&device, &["events"], &["source_agent", "mcp_server", "mcp_tool"]),
        ["claude-code echo say"]
    );

    assert_eq!(device.json(&["mcp", "unwrap"]).len(), 7);
    assert!(is_as_planted(&device) && link.is_symlink());
}

#[test]
fn a_broken_file_is_named_and_left_alone_and_the_others_are_done() {
    let device = Device::new();
    plant(&device);
    let broken = r#"{"mcpServers": {"a": {"command": "hunter2""#;
    write(device.home().join(".cursor/mcp.json"), broken);
    let output = device.run(&["mcp", "wrap", "--json"]);
    assert_eq!((output.status.code(), text(&output.stdout).lines().count()), (Some(1), 7));
    let said = text(&output.stderr);
    assert!(
        said.contains(".cursor/mcp.json") && said.contains("line 1") && !said.contains("hunter2"),
        "{said}"
    );
    assert_eq!(fs::read_to_string(device.home().join(".cursor/mcp.json")).unwrap(), broken);
}
