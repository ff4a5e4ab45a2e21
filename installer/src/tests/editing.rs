//! Files as people really save them.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::*;
use crate::apply::{FileSwap, Target};

const CLAUDE: &str = "~/.claude/settings.json";

#[track_caller]
fn round_trip(machine: &Machine, agent: &str, path: &str, text: &str) {
    machine.write(path, text);
    assert!(!machine.install(agent).is_empty(), "{text:?}");
    assert_ne!(machine.read(path), text);
    assert_eq!(machine.install(agent), [], "{text:?}");
    machine.uninstall(agent);
    assert_eq!(machine.read(path), text);
}

#[test]
fn json_of_any_layout_comes_back_byte_for_byte() {
    for text in [
        "",
        "{}",
        "{ }\n",
        "{\n}\n",
        "// only a comment",
        "{ /* mine */ \"z\": 1, \"a\": 2 }\n",
        "{\"a\":1,\"hooks\":{\"Stop\":[]}}",
        "{\n\t\"a\": 1 // why\n}",
        "{\r\n  \"a\": 1, // why\r\n}\r\n",
        "{\n  // nothing yet\n}\n",
        "\u{feff}{\n    \"naïve\": \"ü\\u00e9\",\r\n    \"hooks\": null\n}",
        "{\"hooks\": {\"Stop\": [ ], \"PreToolUse\": [\n],},}",
        "{\"hooks\": {}, \"hooks\": {}, \"big\": 123456789012345678901234567890, \"e\": 1.0E3}",
        "{json5: 'yes', hex: 0x10}",
    ] {
        round_trip(&Machine::user(), "claude-code", CLAUDE, text);
    }
}

#[test]
fn toml_of_any_layout_comes_back_byte_for_byte() {
    for text in [
        "",
        "# only a comment",
        "model = 'x' # why\r\n\r\n[providers.a]\r\nwhen = 2026-01-01T00:00:00Z\nkey = \"\"\"a\r\nb\"\"\"",
        "hooks = []\n",
        "hooks = [ { event = \"Stop\", command = \"x\" }, ] # inline\n",
        "[[hooks]]\nevent = \"Stop\"\ncommand = \"x\"\n\n[later]\na.b = 1\nc = 2\na.d = 3\n# the end\n",
    ] {
        round_trip(&Machine::user(), "kimi-code", "~/.kimi-code/config.toml", text);
    }
    for text in [
        "[features]\nhooks   =  false # off\n",
        "features.other = true\n[x]\n",
        "features = { a = 1 }\n",
        "[features.deep]\na = 1",
    ] {
        round_trip(&Machine::managed(), "codex", "/etc/codex/requirements.toml", text);
    }
}

#[test]
fn yaml_of_any_layout_comes_back_byte_for_byte() {
    for text in [
        "",
        "# only a comment",
        "---\n# empty\n",
        "model: x # why",
        "hooks: {}\nafter: no\n",
        "hooks:\nafter: 1\n",
        "hooks: ~ # none yet\n",
        "hooks:\n  # none yet\n  pre_tool_call: []\n",
        "a: &shared\r\n  b: 1\r\nc: *shared\r\nhooks:\r\n  pre_tool_call:\r\n  - command: x # mine\r\n\r\n# the end\r\n",
        "hooks:\n    pre_tool_call:\n        -   command: x\ntext: |\n    one\n    two\n",
        "hooks: {pre_tool_call: [{command: x}]}\n",
        "prompt: >\n  folded\n  text\n\n# a: 1\n",
        "{\"model\": {\"default\": \"x\"}}",
    ] {
        round_trip(&Machine::user(), "hermes", "~/.hermes/config.yaml", text);
    }
}

#[test]
fn our_entry_follows_the_files_indentation_and_leaves_comments_in_place() {
    let machine = Machine::user();
    machine.write("~/.config/crush/crush.json", "{\n\t\"a\": 1 // about a\n}\n");
    machine.install("crush");
    let text = machine.read("~/.config/crush/crush.json");
    assert!(
        text.starts_with("{\n\t\"a\": 1, // about a\n\t\"hooks\": {\n\t\t\"PreToolUse\": [\n\t\t\t{\n"),
        "{text}"
    );
}

#[test]
fn uninstall_keeps_what_others_added_since() {
    let machine = Machine::user();
    machine.install("claude-code");
    let theirs = json!({"type": "command", "command": "theirs"});
    machine.edit(CLAUDE, |settings| {
        settings["model"] = "x".into();
        settings["hooks"]["Stop"].as_array_mut().unwrap().push(json!({"hooks": [theirs]}));
        settings["hooks"]["PreToolUse"][0]["hooks"].as_array_mut().unwrap().push(theirs.clone());
    });
    assert_eq!(machine.install("claude-code"), []);
    machine.uninstall("claude-code");
    let list = json!([{"hooks": [theirs]}]);
    assert_eq!(machine.value(CLAUDE), json!({"hooks": {"PreToolUse": list, "Stop": list}, "model": "x"}));
}

#[test]
fn a_required_header_stays_while_anyone_has_a_hook() {
    let machine = Machine::user();
    machine.install("cursor");
    machine.edit("~/.cursor/hooks.json", |file| file["hooks"]["mine"] = json!([{"command": "theirs"}]));
    machine.uninstall("cursor");
    assert_eq!(
        machine.value("~/.cursor/hooks.json"),
        json!({"version": 1, "hooks": {"mine": [{"command": "theirs"}]}})
    );
}

#[test]
fn a_pin_gives_back_the_old_value_unless_someone_set_another() {
    let machine = Machine::managed();
    let path = "/etc/qwen-code/settings.json";
    round_trip(&machine, "qwen-code", path, "{\"disableAllHooks\":   true}\n");
    machine.install("qwen-code");
    assert_eq!(machine.value(path)["disableAllHooks"], false);
    machine.edit(path, |settings| settings["disableAllHooks"] = "theirs".into());
    machine.uninstall("qwen-code");
    assert_eq!(machine.value(path), json!({"disableAllHooks": "theirs"}));
}

#[test]
fn others_hooks_keep_their_positions() {
    let machine = Machine::user();
    let path = "~/.codex/hooks.json";
    let group = |name| json!({"hooks": [{"type": "command", "command": name}]});
    machine.write(path, json!({"hooks": {"PreToolUse": [group("one"), group("two")]}}).to_string());
    machine.install("codex");
    machine.edit(path, |file| {
        file["hooks"]["PreToolUse"][2]["hooks"][0]["timeout"] = 1.into();
        file["hooks"]["PreToolUse"].as_array_mut().unwrap().push(group("four"));
    });
    assert_eq!(machine.install("codex"), [ChangeKind::Repaired]);
    let list = machine.value(path)["hooks"]["PreToolUse"].clone();
    assert_eq!([&list[0], &list[1], &list[3]], [&group("one"), &group("two"), &group("four")]);
    assert_eq!(list[2]["hooks"][0]["timeout"], 10);
}

#[test]
fn a_file_that_cannot_be_read_is_left_alone_and_the_error_names_the_cause() {
    let deep = "[".repeat(100_000);
    let dotted = format!("a = {}1{}", format!("{{{}a = ", "a.".repeat(78)).repeat(79), "}".repeat(79));
    let cases: [(&str, &str, &[u8], &str); 11] = [
        ("claude-code", CLAUDE, b"{\"key\": \"s3cret\"", "line 1"),
        ("claude-code", CLAUDE, b"{\n\"a\": \"s3cret\"\n\"b\": 2}", "comma"),
        ("claude-code", CLAUDE, b"[\"s3cret\"]", "a table of settings"),
        ("claude-code", CLAUDE, b"{\"hooks\": \"s3cret\"}", "`hooks` is not a table"),
        ("claude-code", CLAUDE, b"\xff\xfe{\0}\0", "UTF-16"),
        ("claude-code", CLAUDE, b"{\n\"a\": \"caf\xe9\"}", "line 2: it is not UTF-8"),
        ("claude-code", CLAUDE, deep.as_bytes(), "line 1"),
        ("claude-code", CLAUDE, &vec![b' '; 5 << 20], "larger than"),
        ("kimi-code", "~/.kimi-code/config.toml", b"a = 1\nkey = s3cret", "line 2"),
        ("kimi-code", "~/.kimi-code/config.toml", dotted.as_bytes(), "more than 128 levels"),
        ("hermes", "~/.hermes/config.yaml", b"a: 1\nkey: [s3cret\nb: }", "line"),
    ];
    for (agent, path, bytes, cause) in cases {
        let machine = Machine::user();
        machine.write(path, bytes);
        let errors = machine.request(agent, Action::Insist).errors.concat();
        let named = [cause, machine.path(path).to_str().unwrap(), "was not changed", "hookward hook install"]
            .map(|words| errors.contains(words));
        assert!(named == [true; 4] && !errors.contains("s3cret"), "{errors}");
        assert!(fs::read(machine.path(path)).unwrap() == bytes);
    }
}

#[test]
fn a_link_and_a_mode_are_kept() {
    let machine = Machine::user();
    machine.write("~/dotfiles/claude.json", "{}\n");
    files::set_mode(machine.path("~/dotfiles/claude.json"), 0o640).unwrap();
    machine.make_folder("~/.claude");
    symlink("../dotfiles/claude.json", machine.path(CLAUDE)).unwrap();
    machine.install("claude-code");
    assert!(
        machine.path(CLAUDE).is_symlink() && machine.read("~/dotfiles/claude.json").contains("hookward-hook")
    );
    assert_eq!(machine.mode(CLAUDE), 0o640);
    machine.uninstall("claude-code");
    assert!(machine.path(CLAUDE).is_symlink() && machine.read(CLAUDE) == "{}\n");
}

#[test]
fn a_dangling_link_creates_no_file_outside_the_home() {
    let cases = [
        (Machine::user(), "claude-code", CLAUDE, "../../../srv/new"),
        (Machine::user(), "claude-code", CLAUDE, "../second-link"),
        (Machine::user(), "claude-code", CLAUDE, "../linked-folder/new"),
        (Machine::user(), "cline", "~/.cline/hooks/PreToolUse", "../../../../srv/new"),
        (Machine::managed(), "hermes", "~/.hermes/shell-hooks-allowlist.json", "../../../srv/new"),
        (Machine::managed(), "gemini-cli", "/etc/gemini-cli/settings.json", "../../srv/new"),
    ];
    for (machine, agent, link, target) in cases {
        machine.make_folder("/srv");
        machine.make_folder(link.rsplit_once('/').unwrap().0);
        symlink("../../srv/new", machine.path("~/second-link")).unwrap();
        symlink("../../srv", machine.path("~/linked-folder")).unwrap();
        symlink(target, machine.path(link)).unwrap();
        let errors = machine.request(agent, Action::Insist).errors.concat();
        assert!(errors.contains("which does not exist"), "{link} to {target}: {errors}");
        assert_eq!(fs::read_dir(machine.path("/srv")).unwrap().count(), 0, "{link} to {target}");
    }
}

#[test]
fn a_dangling_link_within_the_home_is_filled_and_emptied_again() {
    let machine = Machine::user();
    machine.make_folder("~/dotfiles");
    machine.make_folder("~/.claude");
    symlink("../dotfiles/claude.json", machine.path(CLAUDE)).unwrap();
    let before = machine.snapshot();
    machine.install("claude-code");
    assert!(machine.read("~/dotfiles/claude.json").contains("hookward-hook"));
    machine.uninstall("claude-code");
    assert_eq!(machine.snapshot(), before);
}

#[test]
fn a_pipe_in_a_files_place_is_refused_without_waiting() {
    let machine = Machine::user();
    machine.make_folder("~/.claude");
    nix::unistd::mkfifo(&machine.path(CLAUDE), nix::sys::stat::Mode::S_IRWXU).unwrap();
    assert!(machine.request("claude-code", Action::Insist).errors.concat().contains("not a regular file"));
    machine.assert_state("claude-code", CoverageState::Broken, "unreadable");
}

#[test]
fn a_file_changed_since_it_was_read_is_not_replaced() {
    let machine = Machine::user();
    let content =
        hookward_adapters::setup::Content::Document { zones: Vec::new(), edits: Vec::new(), ours: false };
    let want = hookward_adapters::setup::Want {
        path: "/home/dev/f.json".into(),
        in_home: true,
        runs_hook: true,
        optional: false,
        content,
    };
    let target = Target::of(&machine.host.disk(&Memory::default()), &want, true).unwrap();
    machine.write("~/f.json", "the host's edit");
    let before = machine.snapshot();
    for (old, new) in [(None, Some("ours")), (Some("as read"), Some("ours")), (Some("as read"), None)] {
        assert_eq!(target.swap(old.map(str::as_bytes), new.map(str::as_bytes)).unwrap(), FileSwap::Raced);
        assert_eq!(machine.snapshot(), before);
    }
}

#[test]
fn a_users_own_script_keeps_its_name() {
    let machine = Machine::user();
    machine.write("~/.cline/hooks/PreToolUse", "#!/bin/sh\ntheirs\n");
    let before = machine.snapshot();
    machine.install("cline");
    assert!(machine.read("~/.cline/hooks/PreToolUse.sh").contains("hookward-hook cline PreToolUse"));
    assert_eq!(machine.mode("~/.cline/hooks/PreToolUse.sh"), 0o755);
    machine.uninstall("cline");
    assert_eq!(machine.snapshot(), before);

    machine.write("~/.cline/hooks/PreToolUse.sh", "theirs too");
    assert!(machine.request("cline", Action::Insist).errors.concat().contains("someone else's hook"));
    assert_eq!(machine.read("~/.cline/hooks/PreToolUse.sh"), "theirs too");
}

#[test]
fn a_file_keeps_the_form_that_its_other_hooks_depend_on() {
    let theirs = json!([{"hooks": [{"type": "command", "command": "theirs"}]}]);
    for (agent, path, file, list) in [
        ("factory", "~/.factory/settings.json", json!({"hooks": {"Stop": theirs}}), "/hooks/PreToolUse"),
        ("factory", "~/.factory/hooks.json", json!({"hooks": {"Stop": theirs}}), "/hooks/PreToolUse"),
        ("factory", "~/.factory/hooks/hooks.json", json!({"Stop": theirs}), "/PreToolUse"),
        ("openhands", "~/.openhands/hooks.json", json!({"stop": theirs}), "/pre_tool_use"),
        ("openhands", "~/.openhands/hooks.json", json!({"Stop": theirs}), "/PreToolUse"),
    ] {
        let machine = Machine::user();
        machine.write(path, file.to_string());
        assert_eq!(machine.install(agent), [ChangeKind::Installed]);
        assert!(machine.value(path).pointer(list).is_some(), "{path}");
        machine.assert_state(agent, CoverageState::Idle, "");
    }
}

#[test]
fn a_ledger_from_a_newer_release_is_refused() {
    let machine = Machine::user();
    machine.write("/state/hooks.json", r#"{"format": 2}"#);
    assert!(machine.request("codex", Action::Insist).errors.concat().contains("newer Hookward"));
    assert!(!machine.path("~/.codex").exists());
}
