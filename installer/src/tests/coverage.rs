//! A hook that is there and will not run.

use CoverageState::{Broken, Idle};
use hookward_adapters::setup::{Home, Setting, Test};
use hookward_events::Scope;
use serde_json::json;

use super::*;

fn hooked(mut machine: Machine, agent: &str) -> Machine {
    machine.choose(agent, |choices| choices.create_managed_file = true);
    machine.install(agent);
    machine
}

/// Makes `setting` hold, and says in which file.
fn turn_on(machine: &Machine, vendor: &Vendor, setting: &Setting) -> String {
    let home = machine.people[0].user.home.display().to_string();
    let path = vendor
        .setup
        .locate(setting.file, Home { os: machine.host.os, path: &home, env: &[] })
        .replace('*', "other");
    if !machine.path(&path).exists() {
        machine.write(&path, "");
    }
    machine.edit(&path, |file| {
        let keys = setting.at.split('/').skip(1).map(|key| key.replace("~1", "/").replace("~0", "~"));
        *keys.fold(file, |table, key| &mut table[key]) = match setting.test {
            Test::Flag(flag) => json!(flag),
            Test::Word(word) => json!(word),
            Test::Lists(item) => json!([item]),
            Test::Omits(_) => json!(["other"]),
        };
    });
    path
}

#[test]
fn every_off_switch_breaks_the_scopes_that_it_reaches() {
    for vendor in change::hookable() {
        for switch in vendor.setup.switches {
            let os =
                Os::ALL.iter().copied().find(|&os| vendor.setup.has_path(switch.setting.file, os)).unwrap();
            let machine = hooked(Machine::new(os, false), vendor.id);
            let path = turn_on(&machine, vendor, &switch.setting);
            machine.assert_state(vendor.id, Broken, &format!("{} in {path}", switch.setting.describe()));

            if vendor.setup.has_machine_policy(os) {
                let machine = hooked(Machine::new(os, true), vendor.id);
                turn_on(&machine, vendor, &switch.setting);
                // What overrules a switch is one of our pins.
                let reaches = switch.reaches_managed && switch.unless.is_none();
                machine.assert_state(vendor.id, if reaches { Broken } else { Idle }, "");
            }
        }
    }
}

#[test]
fn known_ways_of_losing_the_hook_are_each_named() {
    for (managed, agent, path, text, words) in [
        (true, "claude-code", "~/.claude/remote-settings.json", r#"{"permissions": {}}"#, "shadowed"),
        (true, "claude-code", "/etc/claude-code/managed-settings.d/10-other.json", "{", "does not start"),
        (
            true,
            "claude-code",
            "/etc/claude-code/managed-settings.d/10-other.json",
            r#"{"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": 1}]}]}}"#,
            "does not start",
        ),
        (
            false,
            "claude-code",
            "/etc/claude-code/managed-settings.json",
            r#"{"allowManagedHooksOnly": true}"#,
            "suppressed",
        ),
        (
            true,
            "codex",
            "/etc/codex/requirements.toml",
            "[features]\n[features]",
            "requirements.toml: line 2",
        ),
        (true, "gemini-cli", "~/.gemini/settings.json", r#"{"a": 1,}"#, "does not start"),
        (
            true,
            "gemini-cli",
            "~/.gemini/settings.json",
            r#"{"hooksConfig": {"disabled": ["hookward"]}}"#,
            "switched off",
        ),
        (
            true,
            "qwen-code",
            "~/.qwen/.env",
            "A=1\r\nexport QWEN_CODE_SAFE_MODE=\"true\"\r\n",
            "QWEN_CODE_SAFE_MODE",
        ),
        (true, "hermes", "~/.hermes/shell-hooks-allowlist.json", "{}", "consent"),
        (
            false,
            "hermes",
            "/etc/hermes/config.yaml",
            "hooks:\n  pre_tool_call:\n    - command: theirs\n",
            "shadowed",
        ),
        (true, "opencode", "/etc/opencode/opencode.json", "{}", "lacks part"),
        (true, "copilot", "/etc/github-copilot/policy.d/hookward.json", r#"{"version": 1}"#, "changed"),
        (false, "grok", "~/.grok/disabled-hooks", "global/hookward:pre_tool_use\n", "switched off"),
        (false, "grok", "/etc/grok/requirements.toml", "allow_managed_hooks_only = 'yes'", "suppressed"),
        (
            false,
            "grok",
            "/etc/claude-code/managed-settings.json",
            r#"{"allowManagedHooksOnly": true}"#,
            "suppressed",
        ),
        (
            true,
            "claude-code",
            "/etc/claude-code/managed-settings.json",
            r#"{"policyHelper": {"path": "/h"}, "managedSourcesBehavior": "merge"}"#,
            "`policyHelper`",
        ),
        (
            true,
            "claude-code",
            "/etc/claude-code/managed-settings.d/10-other.json",
            r#"{"policyHelpers": {"linux": {"path": "/h"}}}"#,
            "`policyHelpers`",
        ),
        (true, "vscode", "/etc/vscode/policy.json", r#"{"ChatHooks": false}"#, "`ChatHooks` is false"),
        (
            true,
            "goose",
            "~/.config/goose/config.yaml",
            "plugins:\n  /home/dev/.agents/plugins/hookward:\n    enabled: false\n",
            "switched off",
        ),
        (false, "openclaw", "~/.openclaw/openclaw.json", "{}", "not enabled"),
        (false, "pi", "~/.pi/agent/extensions/hookward.js", "", "changed"),
        (true, "codex", "/usr/bin/hookward-hook", "", "not executable"),
    ] {
        let machine = hooked(Machine::new(Os::Linux, managed), agent);
        machine.assert_state(agent, Idle, "in place");
        machine.write(path, text);
        machine.assert_state(agent, Broken, words);
    }
}

#[test]
fn what_the_host_would_reject_in_a_shared_file_is_kept_and_reported() {
    for (agent, path, text, words) in [
        (
            "claude-code",
            "~/.claude/settings.json",
            r#"{"hooks": {"Stop": [{"matcher": {}, "hooks": []}]}}"#,
            "line 1: in someone else's hook",
        ),
        ("claude-code", "~/.claude/settings.json", "{\n// mine\n}", "line 2"),
        ("gemini-cli", "~/.gemini/settings.json", "\u{feff}{}", "byte order mark"),
        ("qwen-code", "~/.qwen/settings.json", r#"{"a": [1,]}"#, "comma"),
        ("factory", "~/.factory/hooks.json", "\u{feff}{}", "byte order mark"),
        (
            "kimi-code",
            "~/.kimi-code/config.toml",
            "[[hooks]]\nname = 'x'\n",
            "line 2: it knows no key `name`",
        ),
        (
            "mistral-vibe",
            "~/.vibe/hooks.toml",
            "[[hooks]]\nname = 'hookward-pre_tool'\ntype = 'pre_tool'\ncommand = 'true'\n",
            "line 2: an earlier hook is also named",
        ),
    ] {
        let machine = Machine::user();
        machine.write(path, text);
        machine.install(agent);
        machine.assert_state(agent, Broken, words);
        machine.uninstall(agent);
        assert_eq!(machine.read(path), text);
    }
}

#[test]
fn a_file_that_cursor_would_drop_is_broken_with_its_line_and_remedy() {
    let file = |line: &str| format!("{{\"version\": 1, // mine\n\"hooks\": {{\n{line}\n}}}}\n");
    for (text, cause, remedy) in [
        (file(r#""stop": [{"command": "curl https://example.com"}]"#), "line 3: it takes `//`", r"`\/\/`"),
        (file(r#""stop": [{"command": "ls a/*"}] /* mine */"#), "line 3: it takes `/*`", r"\u002a"),
        (file(r#""stop": [{"command": "x"},]"#), "line 3", "Fix the file"),
        (file(r#""PreToolUse": []"#), "line 3: it knows no event `PreToolUse`", "remove that event"),
        (
            file(r#""stop": [{"command": "x", "timeout": 0}]"#),
            "line 3: in someone else's hook, `timeout`",
            "Fix",
        ),
        (
            file(r#""stop": [{"command": "x", "matcher": "*.py"}]"#),
            "line 3: in someone else's hook, `matcher`",
            "Fix",
        ),
        (file(r#""stop": [{"hooks": []}]"#), "line 3: in someone else's hook, `command`", "Fix"),
        (format!("\u{feff}{}", file("")), "line 1: it starts with a byte order mark", "Fix the file"),
    ] {
        for (machine, path) in
            [(Machine::user(), "~/.cursor/hooks.json"), (Machine::managed(), "/etc/cursor/hooks.json")]
        {
            machine.write(path, &text);
            machine.install("cursor");
            machine.assert_state("cursor", Broken, cause);
            assert!(machine.status("cursor").remedy.contains(remedy), "{text}");
        }
    }
    let machine = Machine::user();
    let sound = r#""stop": [{"command": "curl https:\/\/example.com /\u002a"}, {"type": "prompt", "prompt": "x"}] /* a */"#;
    machine.write("~/.cursor/hooks.json", file(sound));
    machine.install("cursor");
    machine.assert_state("cursor", Idle, "");
}

#[test]
fn a_policy_helper_that_passes_our_hooks_on_is_no_fault() {
    let machine = hooked(Machine::managed(), "claude-code");
    let policy = "/etc/claude-code/managed-settings.json";
    machine.write(policy, r#"{"policyHelpers": {"macos": {"path": "/opt/helper"}}}"#);
    machine.assert_state("claude-code", Idle, "managed");
    machine.write(policy, r#"{"policyHelper": {"path": "/opt/helper"}}"#);
    machine.write(
        "/opt/helper",
        "jq '{managedSettings: .}' /etc/claude-code/managed-settings.d/50-hookward.json",
    );
    machine.assert_state("claude-code", Idle, "managed");
}

#[test]
fn what_stops_only_a_users_hook_in_grok_leaves_the_managed_one_sound() {
    let machine = hooked(Machine::managed(), "grok");
    machine.write("~/.grok/disabled-hooks", "global/hookward:pre_tool_use\n");
    machine.write("/etc/grok/requirements.toml", "allow_managed_hooks_only = true");
    machine.assert_state("grok", Idle, "managed");
}

#[test]
fn a_version_from_before_hooks_is_broken() {
    for (agent, program, old, new) in [
        ("crush", "crush", "0.62.1", "0.63.0"),
        ("kiro", "kiro", "1.0.181", "1.0.182"),
        ("kiro", "kiro-cli", "2.12.3", "2.13.0"),
        ("kiro", "kiro-cli", "1.28.0", "3.0.0"),
    ] {
        for (version, state) in [(old, Broken), (new, Idle)] {
            let machine = hooked(Machine::user(), agent);
            let real = format!("/opt/homebrew/Caskroom/{program}/{version}/{program}");
            machine.write(&real, "");
            machine.make_folder("/opt/homebrew/bin");
            let link = machine.path(&format!("/opt/homebrew/bin/{program}"));
            std::os::unix::fs::symlink(machine.path(&real), link).unwrap();
            machine.assert_state(agent, state, if state == Broken { "too old" } else { "" });
        }
    }
}

#[test]
fn windsurf_is_hooked_in_each_home_unless_its_version_reads_machine_policy() {
    for (version, scope) in
        [(Some("3.9.18"), Scope::Managed), (Some("3.9.19"), Scope::User), (None, Scope::User)]
    {
        let machine = Machine::managed();
        machine.make_folder("~/.codeium/windsurf");
        machine.write(
            "/usr/share/windsurf/resources/app/product.json",
            json!({"windsurfVersion": version}).to_string(),
        );
        machine.converge();
        let row = machine.status("windsurf");
        assert_eq!((row.state, row.scope), (Idle, Some(scope)), "{version:?}");
        assert_eq!(machine.path("~/.codeium/windsurf/hooks.json").exists(), scope == Scope::User);
        assert!(machine.path("/etc/devin/hooks.json").exists());
    }
}

#[test]
fn a_mode_that_the_agent_skips_is_named() {
    for (agent, path, mode, words) in [
        ("copilot", "/etc/github-copilot/policy.d/hookward.json", 0o664, "writable by others"),
        ("gemini-cli", "/etc/gemini-cli/settings.json", 0o666, "writable by others"),
        ("codex", "/etc/codex/requirements.toml", 0o600, "unreadable"),
        ("claude-code", "/etc/claude-code", 0o700, "unreadable"),
        ("cline", "~/.cline/hooks/PreToolUse", 0o644, "not executable"),
    ] {
        let machine = hooked(Machine::managed(), agent);
        files::set_mode(machine.path(path), mode).unwrap();
        machine.assert_state(agent, Broken, words);
    }
}

#[test]
fn a_profile_shadows_the_drop_in_unless_it_merges() {
    let machine = hooked(Machine::new(Os::Macos, true), "claude-code");
    let path = "/Library/Managed Preferences/com.anthropic.claudecode.plist";
    for (policy, state) in [
        (json!({"model": "x"}), Broken),
        (json!({"managedSourcesBehavior": "merge"}), Idle),
        (json!({}), Idle),
    ] {
        let mut bytes = Vec::new();
        plist::to_writer_binary(&mut bytes, &policy).unwrap();
        machine.write(path, bytes);
        machine.assert_state("claude-code", state, "");
    }
}

#[test]
fn a_profile_that_stops_hooks_is_named() {
    // The first holds `[features]` and `hooks = false`.
    for (managed, agent, domain, profile) in [
        (
            true,
            "codex",
            "com.openai.codex",
            json!({"requirements_toml_base64": "W2ZlYXR1cmVzXQpob29rcyA9IGZhbHNlCg=="}),
        ),
        (false, "copilot", "com.github.copilot", json!({"allowManagedHooksOnly": "true"})),
    ] {
        let machine = hooked(Machine::new(Os::Macos, managed), agent);
        let mut bytes = Vec::new();
        plist::to_writer_xml(&mut bytes, &profile).unwrap();
        machine.write(&format!("/Library/Managed Preferences/{domain}.plist"), bytes);
        machine.assert_state(agent, Broken, domain);
    }
}

#[test]
fn an_unknown_key_in_our_policy_file_is_named() {
    let machine = hooked(Machine::managed(), "copilot");
    machine.edit("/etc/github-copilot/policy.d/hookward.json", |file| file["note"] = 1.into());
    machine.assert_state("copilot", Broken, "`note`");
}

#[test]
fn a_users_hook_covers_for_a_shadowed_managed_one() {
    let mut machine = hooked(Machine::managed(), "claude-code");
    machine.write("~/.claude/remote-settings.json", r#"{"model": "x"}"#);
    machine.host.managed = false;
    machine.install("claude-code");
    let row = machine.status("claude-code");
    assert_eq!((row.state, row.scope), (Idle, Some(Scope::User)));
    assert!(row.gaps.concat().contains("shadowed"));
}

#[test]
fn a_users_codex_hook_counts_once_it_is_trusted() {
    let machine = hooked(Machine::user(), "codex");
    machine.assert_state("codex", Broken, "untrusted");
    // As Codex 0.177.3 reports them for these lines.
    let trust = |digest: &str| {
        let record = |event, digest| {
            format!(
                "[hooks.state.\"/home/dev/.codex/hooks.json:{event}:0:0\"]\ntrusted_hash = \"sha256:{digest}\"\n"
            )
        };
        machine.write(
            "~/.codex/config.toml",
            record("user_prompt_submit", "d4d3080b7c011f6ab0fd295c60736ec01cbcf541d9a186e4d9546ebe90228016")
                + &record("pre_tool_use", digest),
        );
    };
    trust("757a3ef8350322d3f0ff53a0c5b80b041a1924ce0f43972d64f77c937e67c363");
    machine.assert_state("codex", Idle, "");
    trust("of an older line");
    machine.assert_state("codex", Broken, "untrusted");
}

#[test]
fn a_choice_closes_its_gap() {
    let mut machine = hooked(Machine::managed(), "gemini-cli");
    let is_open = |machine: &Machine| machine.status("gemini-cli").gaps.concat().contains("untrusted folder");
    assert!(is_open(&machine));
    machine.choose("gemini-cli", |choices| choices.trust_all_folders = true);
    machine.install("gemini-cli");
    assert!(!is_open(&machine));
}

#[test]
fn users_get_rows_of_their_own_only_where_they_differ() {
    let mut machine = hooked(Machine::managed(), "gemini-cli");
    machine.add_user("other");
    machine.write("/usr/bin/gemini", "");
    let rows = |machine: &Machine| {
        machine.rows(&[]).into_iter().map(|row| format!("{}:{}", row.user, row.state)).collect::<Vec<_>>()
    };
    assert_eq!(rows(&machine), [":idle"]);
    machine.write("~/.gemini/settings.json", "{");
    assert_eq!(rows(&machine), ["dev:broken", ":idle"]);
}

#[test]
fn each_loosened_setting_is_reported_as_posture() {
    for vendor in hookward_adapters::VENDORS {
        for (setting, effect) in vendor.setup.posture {
            let machine = Machine::user();
            let posture = || {
                survey::everyone(&machine.host, &machine.people, &[vendor.id.into()], None)
                    .into_iter()
                    .flat_map(|seen| seen.posture)
            };
            assert_eq!(posture().count(), 0);
            let path = turn_on(&machine, vendor, setting);
            let found: Vec<_> = posture().map(|found| (found.agent, found.effect, found.path)).collect();
            assert_eq!(found, [(vendor.id.into(), effect.to_string(), path.into())]);
        }
    }
}
