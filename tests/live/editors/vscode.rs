//! Copilot Chat in code-server, driven through a browser against the scripted model.
//!
//! An editor in a browser reads no machine policy, so these tests show the plugin at work and not what enables it.

use std::fs;
use std::time::Duration;

use hookward_adapters::run::{Package, Recipe, Step, Tool, Wire};

use super::{actions, status};
use crate::agent::{Agent, FORBIDDEN, in_project};
use crate::endpoint::{eventually, run, write};
use crate::files::Snapshot;
use crate::fleet::{Fleet, RULE_ID};

live! {
    the_plugin_governs_chat_and_a_chat_without_it_is_silent => plugin();
    a_users_hook_obeys_a_deny_and_is_broken_exactly_when_the_loader_skips_it => users_hook();
}

const SCRIPT: &str = "/usr/local/bin/vscode-chat.mjs";
const STATUS: &str = "as-dev hookward hook status --agent vscode";

static RECIPE: Recipe = Recipe {
    package: Package::Npm("code-server"),
    version: "4.139.1",
    program: "node",
    wire: Wire::Chat,
    args: &[SCRIPT, "{prompt}"],
    env: &[],
    files: &[
        (
            ".config/Code/User/chatLanguageModels.json",
            r#"[{"name": "Scripted", "vendor": "customendpoint", "apiType": "chat-completions", "models": [
                {"id": "scripted", "name": "Scripted", "url": "{url}/v1/chat/completions", "toolCalling": true,
                 "vision": false, "maxInputTokens": 200000, "maxOutputTokens": 4000}]}]"#,
        ),
        (
            ".config/Code/User/settings.json",
            r#"{"chat.disableAIFeatures": false, "chat.permissions.default": "autoApprove",
                "workbench.startupEditor": "none", "workbench.reduceMotion": "on"}"#,
        ),
    ],
    shell: Tool {
        name: "run_in_terminal",
        arguments: r#"{"command": "{command}", "explanation": "Scripted step", "goal": "Test", "mode": "sync"}"#,
    },
    read: Tool { name: "read_file", arguments: r#"{"filePath": "{path}", "startLine": 1, "endLine": 5}"# },
    write: Tool { name: "create_file", arguments: r#"{"filePath": "{path}", "content": "text\n"}"# },
    hook_settings: &[],
    switches: &[],
    deny_ends_run: false,
};

fn editor() -> Agent {
    write(SCRIPT, include_str!("../../hosts/vscode-chat.mjs"));
    let mut editor = Agent::with_recipe("vscode", &RECIPE);
    // An editor and a browser take minutes to start on a busy machine.
    editor.driver.deadline = Duration::from_secs(480);
    editor
}

/// Root has no VS Code, so only the status of `dev` can turn healthy.
fn governed() -> Fleet {
    let fleet = Fleet::enforcing();
    eventually("the plugin is installed", || status(STATUS)["state"] == "idle");
    fleet
}

fn plugin() {
    let editor = editor();
    let before = Snapshot::take();
    let fleet = governed();
    fleet.assert_state_after_sync("vscode", "idle");
    assert_eq!(fleet.coverage("vscode")["scope"], "managed");
    let installed = before.changes(&Snapshot::take());

    let task = r#"{"workspaceFolder": "{project}",
                   "task": {"label": "Make", "type": "shell", "command": "touch", "args": ["forbidden"]}}"#;
    let steps = [
        Step::Write("note.txt"),
        Step::Read("note.txt"),
        Step::Shell(FORBIDDEN),
        Step::Other { tool: "create_and_run_task", arguments: task },
    ];
    let mut session = editor.session(&steps, |_| ());
    editor.assert_denied(&session, 2);
    assert!(session.offered.contains(RECIPE.shell.name));
    session.offered.retain(|tool| !hookward_adapters::vendor("vscode").unwrap().lists_tool(tool));
    assert!(session.offered.is_empty(), "VS Code offers tools that its table lacks: {:?}", session.offered);
    fleet.assert_state_after_sync("vscode", "active");
    let forbidden = "command.exec touch forbidden";
    let once =
        ["command.exec touch control", "file.write note.txt", "file.read note.txt", forbidden, forbidden];
    assert_eq!(actions("vscode"), once);
    assert_eq!(fleet.blocked("vscode").len(), 2);
    let mut others = fleet.list("findings");
    others.retain(|finding| finding["rule_id"] != RULE_ID && finding["rule_id"] != "tamper.permission_mode");
    assert!(others.is_empty(), "an ordinary session raises no other finding: {others:#?}");

    // The status does not look into projects.
    write("/home/dev/project/.vscode/settings.json", r#"{"chat.useHooks": false}"#);
    editor.runs_freely(|_| ());
    fleet.assert_state_after_sync("vscode", "silent");

    run("hookward hook uninstall --managed");
    let left: Vec<_> = before.changes(&Snapshot::take()).intersection(&installed).cloned().collect();
    assert!(left.is_empty(), "{left:?}");
}

/// Ways of saving a hooks file, as the text to find and its replacement.
const SAVINGS: [(&str, &str); 7] = [
    ("{", "\u{feff}{"),
    ("\n", "\r\n"),
    ("{", "// See https://example.com\n{"),
    (r#""timeoutSec": 10"#, r#""timeoutSec": 10,"#),
    (r#""version""#, "version"),
    (r#""version""#, "'version'"),
    (r#""version": 1,"#, r#""version": 1"#),
];

fn users_hook() {
    const FOLDER: &str = "/home/dev/.copilot/hooks";
    let editor = editor();
    let fleet = governed();
    run("hookward hook uninstall --managed");
    run("as-dev hookward hook install --agent vscode");

    let file = format!("{FOLDER}/hookward.json");
    let ours = fs::read_to_string(&file).unwrap();
    let mut called_sound = Vec::new();
    for (index, (old, new)) in SAVINGS.into_iter().enumerate() {
        write(&file, &ours.replacen(old, new, 1));
        let row = status(STATUS);
        let is_broken = row["state"] == "broken";
        assert!(!is_broken || row["reason"].as_str().unwrap().contains("line "), "{row:#}");
        called_sound.push(!is_broken);

        // A neighbour that is saved in the same way leaves a mark if VS Code loads it.
        let hook = format!(r#"{{"type": "command", "bash": "touch loaded-{index}", "timeoutSec": 10}}"#);
        let neighbour = format!("{{\n\"version\": 1,\n\"hooks\": {{\"sessionStart\": [{hook}]}}}}\n");
        write(&format!("{FOLDER}/{index}.json"), &neighbour.replacen(old, new, 1));
    }
    write(&file, &ours);

    editor.is_stopped();
    let loaded: Vec<_> =
        (0..SAVINGS.len()).map(|index| in_project(&format!("loaded-{index}")).exists()).collect();
    assert_eq!(called_sound, loaded);
    run("hookward sync");
    assert_eq!(fleet.blocked("vscode").len(), 1);
}
