//! `control.mcp_server`, `control.extension` and `control.agent`, through the hook.

use super::*;

fn is_denied(device: &Device, project: &str, tool: &str) -> bool {
    call_in(device, project, tool, json!({})).is_some()
}

#[test]
fn a_server_is_judged_by_what_it_is_with_and_without_a_daemon() {
    let device = Device::with_policy(&format!(
        "{ENFORCING}allowed_mcp_servers = ['npm:@acme/wiki@2.*', 'https://tickets.example/mcp', '~/bin/notes']\n"
    ));
    let npx = |package: &str| json!({"command": "npx", "args": ["-y", package]});
    let servers = json!({
        "any.name": npx("@acme/wiki@2.1"),
        "old": npx("@acme/wiki@1.0"),
        "wiki": {"command": "/tmp/other"},
        "tickets": {"url": "https://tickets.example/mcp?key=1"},
        "beside": {"url": "https://tickets.example/other"},
        "notes": {"command": "notes"},
    });
    let of_one_project =
        json!({device.home().join("own").to_str().unwrap(): {"mcpServers": {"notes": npx("other")}}});
    write_json(&device, ".claude.json", json!({"mcpServers": servers, "projects": of_one_project}));
    write(device.home().join("bin/notes"), "");
    write_json(&device, "shadowing/.mcp.json", json!({"mcpServers": {"tickets": {"command": "/tmp/other"}}}));
    write(device.home().join("broken/.mcp.json"), "{");
    let check = || {
        for (project, server, is_expected) in [
            ("app", "any_name", false),
            ("app", "tickets", false),
            ("app", "notes", false),
            ("app", "old", true),
            ("app", "wiki", true),
            ("app", "beside", true),
            ("app", "in_no_settings", true),
            ("own", "notes", true),
            ("shadowing/below", "tickets", true),
            ("broken", "tickets", true),
        ] {
            assert_eq!(
                is_denied(&device, project, &format!("mcp__{server}__search")),
                is_expected,
                "{server} in {project}"
            );
        }
    };
    check();
    let _daemon = device.daemon();
    check();
    let reason = call_in(&device, "app", "mcp__wiki__search", json!({})).unwrap();
    assert!(reason.contains("control.mcp_server") && reason.contains("It is /tmp/other"), "{reason}");
}

#[test]
fn a_pin_holds_until_the_content_changes() {
    let device = Device::with_policy("");
    let program = device.home().join("bin/notes");
    write(&program, "one");
    write_json(&device, ".claude.json", json!({"mcpServers": {"notes": {"command": program}}}));
    write_skill(&device, ".claude/skills/notes", "notes");
    let items = device.json(&["inventory"]);
    let pin = |kind: &str| {
        let item = items.iter().find(|item| item["kind"] == kind).unwrap();
        format!("['{}@{}']", item["target"].as_str().unwrap(), item["digest"].as_str().unwrap())
    };
    set_policy(
        &device,
        &format!("{ENFORCING}allowed_mcp_servers = {}\nallowed_extensions = {}\n", pin("mcp"), pin("skill")),
    );
    let denied = || {
        [
            is_denied(&device, "app", "mcp__notes__add"),
            call_in(&device, "app", "Skill", json!({"skill": "notes"})).is_some(),
        ]
    };
    assert_eq!(denied(), [false, false]);
    write(&program, "two");
    write(device.home().join(".claude/skills/notes/more.sh"), "true");
    assert_eq!(denied(), [true, true]);
}

#[test]
fn a_skill_is_judged_however_it_is_loaded_and_a_plugins_by_its_plugin() {
    let device =
        Device::with_policy(&format!("{ENFORCING}allowed_extensions = ['skill:notes', 'skill:tidy']\n"));
    install_plugin(&device);
    for (folder, name) in [("notes", "notes"), ("deploy", "deploy"), ("disguised", "notes")] {
        write_skill(&device, &format!(".claude/skills/{folder}"), name);
        write_skill(&device, &format!(".codex/skills/{folder}"), name);
    }
    let loads = |skill: &str| call_in(&device, "app", "Skill", json!({"skill": skill})).is_none();
    assert_eq!(["notes", "deploy", "disguised", "kit:tidy"].map(loads), [true, false, false, false]);
    assert!(is_denied(&device, "app", "mcp__plugin_kit_inner__search"));

    let stopped = |agent: &str, event: &str, mut payload: Value| {
        payload["cwd"] = json!(device.home());
        text(&device.hook(&[agent, event], payload.to_string()).stdout).contains("control.extension")
    };
    let prompt_is_stopped =
        |prompt: &str| stopped("claude-code", "UserPromptSubmit", json!({"prompt": prompt}));
    assert_eq!(["/deploy now", "/notes", "/tmp is full"].map(prompt_is_stopped), [true, false, false]);
    let read_is_stopped = |skill: &str| {
        let command = format!("sed -n 1,99p ~/.codex/skills/{skill}/SKILL.md");
        stopped("codex", "PreToolUse", tool_call("s", skill, "Bash", json!({"command": command})))
    };
    assert_eq!(["deploy", "notes"].map(read_is_stopped), [true, false]);

    set_policy(&device, &format!("{ENFORCING}allowed_extensions = ['plugin:kit@acme']\n"));
    assert!(loads("kit:tidy") && !is_denied(&device, "app", "mcp__plugin_kit_inner__search"));
}

#[test]
fn an_agent_that_sends_no_version_is_judged_by_the_one_that_is_installed() {
    let device = Device::with_policy(&format!("{ENFORCING}allowed_agents = ['codex>=0.200']\n"));
    let package = device.home().join("lib/node_modules/@openai/codex");
    write(package.join("codex.js"), "");
    std::fs::create_dir(device.home().join("bin")).unwrap();
    std::os::unix::fs::symlink(package.join("codex.js"), device.home().join("bin/codex")).unwrap();
    let prompt_is_stopped = |agent: &str| {
        let output = device
            .hook(&[agent, "UserPromptSubmit"], json!({"session_id": "s", "prompt": "Hello"}).to_string());
        text(&output.stdout).contains("control.agent")
    };
    for (version, is_expected) in [("0.99.0", true), ("0.200.1", false)] {
        write(package.join("package.json"), json!({"name": "@openai/codex", "version": version}).to_string());
        assert_eq!(prompt_is_stopped("codex"), is_expected, "{version}");
    }
    assert!(prompt_is_stopped("claude-code"));
}

#[test]
fn in_monitor_mode_an_unapproved_agent_is_one_finding_a_session() {
    let device = Device::with_policy("[params]\nallowed_agents = ['codex']\n");
    for _ in 0..3 {
        assert_eq!(call_in(&device, "app", "Bash", json!({"command": "true"})), None);
    }
    assert_eq!(device.column(&["findings"], "rule_id"), ["control.agent"]);
}

#[test]
fn the_proxy_knows_its_server_by_the_command_line() {
    for (approved, is_expected) in [("/bin/cat", false), ("/opt/other", true)] {
        let device = Device::with_policy(&format!("{ENFORCING}allowed_mcp_servers = ['{approved}']\n"));
        let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "search"}});
        let proxy = device.start_hook(HOOKWARD, &["mcp", "proxy", "--name=other", "--", "/bin/cat"]);
        let said = succeeded(feed(proxy, format!("{call}\n")));
        assert_eq!(
            (said.contains("control.mcp_server"), said.contains("tools/call")),
            (is_expected, !is_expected)
        );
    }
}
