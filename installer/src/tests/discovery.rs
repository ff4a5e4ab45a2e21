//! Finding agents and their versions.

use std::os::unix::fs::symlink;

use super::*;

fn found(machine: &Machine) -> Vec<String> {
    let seen =
        survey::everyone(&machine.host, &machine.people, &[], None).into_iter().filter(|seen| seen.installed);
    seen.map(|seen| format!("{} {}", seen.coverage.agent, seen.coverage.version).trim().to_owned()).collect()
}

fn link_program(machine: &Machine, link: &str, program: &str) {
    machine.write(program, "");
    fs::create_dir_all(machine.path(link).parent().unwrap()).unwrap();
    symlink(machine.path(program), machine.path(link)).unwrap();
}

fn npm_install(machine: &Machine, prefix: &str, package: &str, program: &str, version: &str) {
    let folder = format!("{prefix}/lib/node_modules/{package}");
    machine.write(
        &format!("{folder}/package.json"),
        format!(r#"{{"name": "{package}", "version": "{version}"}}"#),
    );
    link_program(machine, &format!("{prefix}/bin/{program}"), &format!("{folder}/dist/bundle/cli.js"));
}

#[test]
fn versions_are_read_without_running_anything() {
    let machine = Machine::user();
    link_program(&machine, "~/.local/bin/claude", "~/.local/share/claude/versions/2.1.300");
    npm_install(&machine, "/usr/local", "@openai/codex", "codex", "0.177.3");
    npm_install(&machine, "~/.nvm/versions/node/v9.0.0", "@google/gemini-cli", "gemini", "0.1.0");
    npm_install(&machine, "~/.nvm/versions/node/v24.1.0", "@google/gemini-cli", "gemini", "0.72.0");
    machine.write("~/.nvm/versions/node/v24.1.0/bin/qwen", "");
    machine.write("~/.factory/state/last-startup-version", "0.225.2\n");
    link_program(&machine, "~/.local/bin/hermes", "~/tools/hermes/bin/hermes");
    machine.make_folder("~/tools/hermes/lib/python3.12/site-packages/hermes_agent-0.19.0.dist-info");
    machine.write("/usr/share/cursor/resources/app/package.json", r#"{"version": "3.0.1"}"#);
    let expected = [
        "claude-code 2.1.300",
        "codex 0.177.3",
        "cursor 3.0.1",
        "gemini-cli 0.72.0",
        "qwen-code",
        "factory 0.225.2",
        "hermes 0.19.0",
    ];
    assert_eq!(found(&machine), expected);
}

#[test]
fn windows_and_macos_have_their_own_places() {
    let windows = Machine::new(Os::Windows, false);
    windows.write("~/AppData/Roaming/npm/copilot.cmd", "");
    windows.write(
        "~/AppData/Roaming/npm/node_modules/@github/copilot/package.json",
        r#"{"name": "@github/copilot", "version": "1.0.102"}"#,
    );
    windows.make_folder("~/AppData/Local/hermes");
    assert_eq!(found(&windows), ["copilot 1.0.102", "hermes"]);

    let macos = Machine::new(Os::Macos, false);
    let info = "<plist><dict><key>CFBundleShortVersionString</key><string>0.200.1</string></dict></plist>";
    macos.write("/Applications/Zed.app/Contents/Info.plist", info);
    macos.make_folder("~/Library/Application Support/Claude/local-agent-mode-sessions");
    assert_eq!(found(&macos), ["claude-cowork", "zed 0.200.1"]);
    macos.assert_state("zed", CoverageState::Unsupported, "offers no hook");
}

#[test]
fn a_namesake_a_shared_folder_and_our_own_install_prove_nothing() {
    let machine = Machine::user();
    for path in [
        "/usr/bin/pi",
        "/usr/bin/goose",
        "/usr/local/bin/copilot",
        "/usr/bin/zed",
        "~/.gemini/other",
        "~/.agents/other",
    ] {
        machine.write(path, "");
    }
    machine.install("vscode");
    machine.install("kiro");
    assert_eq!(found(&machine), [""; 0]);
    machine.write("~/.kiro/argv.json", "{}");
    assert_eq!(found(&machine), ["kiro"]);
}

#[test]
fn an_old_release_gets_only_what_it_accepts() {
    let machine = Machine::user();
    npm_install(&machine, "/usr", "@anthropic-ai/claude-code", "claude", "2.0.44");
    machine.install("claude-code");
    let hooks = &machine.value("~/.claude/settings.json")["hooks"];
    assert!(hooks["SubagentStart"].is_array() && hooks["PermissionRequest"].is_null());
    assert_eq!(
        hooks["Stop"][0]["hooks"][0]["command"],
        "/usr/bin/hookward-hook claude-code Stop --scope user"
    );
    machine.assert_state("claude-code", CoverageState::Idle, "");

    let machine = Machine::managed();
    npm_install(&machine, "/usr", "@anthropic-ai/claude-code", "claude", "2.0.44");
    machine.install("claude-code");
    machine.assert_state("claude-code", CoverageState::Broken, "too old");
}
