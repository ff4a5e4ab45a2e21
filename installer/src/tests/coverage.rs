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
            "may be ignoring",
        ),
        ("claude-code", "~/.claude/settings.json", "{\n// mine\n}", "line 2"),
        ("gemini-cli", "~/.gemini/settings.json", "\u{feff}{}", "byte order mark"),
        ("qwen-code", "~/.qwen/settings.json", r#"{"a": [1,]}"#, "comma"),
        ("factory", "~/.factory/hooks.json", "\u{feff}{}", "byte order mark"),
        ("kimi-code", "~/.kimi-code/config.toml", "[[hooks]]\nname = 'x'\n", "`name`"),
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
