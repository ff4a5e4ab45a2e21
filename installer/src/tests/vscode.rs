//! VS Code's plugin, the policy that enables it, and the file that it shares with Copilot CLI.

use hookward_events::CoverageState::{Broken, Idle};
use hookward_events::Scope;
use serde_json::json;

use super::*;

const POLICY: &str = "/etc/vscode/policy.json";
const PLUGIN: &str = "~/.copilot/installed-plugins/hookward/hookward";
const USER_HOOKS: &str = "~/.copilot/hooks/hookward.json";
const SETTINGS: &str = "~/.config/Code/User/settings.json";
const MACOS_PROFILE: &str = "/Library/Managed Preferences/com.microsoft.VSCode.plist";

fn shared_file(os: Os) -> &'static str {
    match os {
        Os::Linux => "/etc/github-copilot/managed-settings.json",
        Os::Macos => "/Library/Application Support/GitHubCopilot/managed-settings.json",
        Os::Windows => "C:/Program Files/GitHubCopilot/managed-settings.json",
    }
}

/// A machine on which `dev` has used VS Code.
fn with_vscode(os: Os) -> Machine {
    let machine = Machine::new(os, true);
    machine.write("~/.vscode/argv.json", "{}");
    machine
}

fn write_profile(machine: &Machine, path: &str, key: &str, list: &Value) {
    machine.write(path, format!("<plist><dict><key>{key}</key><string>{list}</string></dict></plist>"));
}

/// VS Code has a working hook at `scope`, and none at the other.
#[track_caller]
fn assert_hooked_at(machine: &Machine, scope: Scope) {
    let row = machine.status("vscode");
    assert_eq!((row.state, row.scope), (Idle, Some(scope)), "{row:#?}");
    assert_eq!(machine.path(PLUGIN).exists(), scope == Scope::Managed);
    assert_eq!(machine.path(USER_HOOKS).exists(), scope == Scope::User);
}

#[test]
fn on_linux_the_device_policy_enables_the_plugin_and_copilots_settings_are_left_alone() {
    let machine = with_vscode(Os::Linux);
    machine.write(POLICY, r#"{"ChatEnabledPlugins": {"theirs@market": false}}"#);
    machine.converge();
    assert_hooked_at(&machine, Scope::Managed);
    let plugins = json!({"theirs@market": false, "hookward@hookward": true});
    assert_eq!(
        machine.value(POLICY),
        json!({"ChatEnabledPlugins": plugins, "ChatHooks": true, "ChatPluginsEnabled": true})
    );
    assert!(!machine.path(shared_file(Os::Linux)).exists());
}

#[test]
fn a_removed_plugin_and_a_removed_policy_come_back() {
    let machine = with_vscode(Os::Linux);
    machine.converge();
    let installed = machine.snapshot();
    fs::remove_dir_all(machine.path(PLUGIN)).unwrap();
    fs::remove_file(machine.path(POLICY)).unwrap();
    assert_eq!(kinds(machine.converge()), [ChangeKind::Repaired; 3]);
    assert_eq!(machine.snapshot(), installed);
}

#[test]
fn elsewhere_copilots_settings_are_created_only_on_request() {
    for os in [Os::Macos, Os::Windows] {
        let mut machine = with_vscode(os);
        machine.converge();
        assert_hooked_at(&machine, Scope::User);
        let before = machine.snapshot();

        machine.choose("vscode", |choices| choices.create_managed_file = true);
        machine.converge();
        assert_hooked_at(&machine, Scope::Managed);
        assert_eq!(machine.value(shared_file(os)), json!({"enabledPlugins": {"hookward@hookward": true}}));

        machine.host.choices.clear();
        machine.converge();
        assert_eq!(machine.snapshot(), before);
    }
}

#[test]
fn a_profile_that_enables_the_plugin_needs_no_file_of_ours() {
    let mut machine = with_vscode(Os::Macos);
    write_profile(&machine, MACOS_PROFILE, "ChatEnabledPlugins", &json!({"hookward@hookward": true}));
    machine.choose("copilot", |choices| choices.managed_only = true);
    machine.converge();
    assert_hooked_at(&machine, Scope::Managed);
    assert_eq!(machine.value(shared_file(Os::Macos)), json!({"allowManagedHooksOnly": true}));
}

#[test]
fn copilots_managed_only_takes_effect_and_vs_code_stays_hooked_by_the_same_command() {
    for &os in Os::ALL {
        let mut machine = with_vscode(os);
        machine.converge();
        let before = machine.snapshot();

        machine.choose("copilot", |choices| choices.managed_only = true);
        machine.install("copilot");
        assert_eq!(machine.value(shared_file(os))["allowManagedHooksOnly"], true, "{os}");
        assert_hooked_at(&machine, Scope::Managed);
        assert_eq!(kinds(machine.converge()), [], "{os}: the two installs undo each other");

        machine.host.choices.clear();
        machine.install("copilot");
        assert_eq!(machine.snapshot(), before, "{os}");
    }
}

#[test]
fn a_file_that_both_agents_pin_gets_its_bytes_back_in_either_order() {
    const THEIRS: &str = "{\r\n\t\"enabledPlugins\": {\"theirs@market\": true}\r\n}";
    for order in [["copilot", "vscode"], ["vscode", "copilot"]] {
        let mut machine = with_vscode(Os::Linux);
        let file = shared_file(Os::Linux);
        machine.write(file, THEIRS);
        machine.choose("copilot", |choices| choices.managed_only = true);
        machine.choose("vscode", |choices| choices.create_managed_file = true);
        machine.converge();
        assert_hooked_at(&machine, Scope::Managed);

        machine.uninstall(order[0]);
        assert_eq!(machine.read(file).contains("hookward@"), order[0] == "copilot");
        assert_eq!(machine.read(file).contains("allowManagedHooksOnly"), order[0] == "vscode");
        machine.uninstall(order[1]);
        assert_eq!(machine.read(file), THEIRS);
    }
}

#[test]
fn managed_only_waits_while_a_list_that_we_cannot_write_lacks_the_plugin() {
    let copilots_profile = "/Library/Managed Preferences/com.github.copilot.plist";
    for (profile, key) in [(MACOS_PROFILE, "ChatEnabledPlugins"), (copilots_profile, "enabledPlugins")] {
        let mut machine = with_vscode(Os::Macos);
        write_profile(&machine, profile, key, &json!({"theirs@market": false}));
        machine.choose("copilot", |choices| choices.managed_only = true);
        machine.converge();
        assert_hooked_at(&machine, Scope::User);
        assert!(!machine.path(shared_file(Os::Macos)).exists());
        assert!(machine.status("copilot").gaps.concat().contains("enables its plugin"));

        write_profile(&machine, profile, key, &json!({"hookward@hookward": true}));
        machine.converge();
        assert_hooked_at(&machine, Scope::Managed);
        assert!(!machine.status("copilot").gaps.concat().contains("rewrite"));
    }
}

#[test]
fn an_administrators_own_restriction_is_met_with_the_plugin_and_stops_a_users_hook() {
    for key in ["allowManagedHooksOnly", "strictPluginOnlyCustomization"] {
        for &os in Os::ALL {
            let mut machine = with_vscode(os);
            machine.write(shared_file(os), json!({key: true}).to_string());
            machine.host.managed = false;
            machine.install("vscode");
            machine.assert_state("vscode", Broken, key);
            machine.uninstall("vscode");

            machine.host.managed = true;
            machine.converge();
            assert_hooked_at(&machine, Scope::Managed);
        }
    }
}

#[test]
fn a_version_from_before_managed_plugins_keeps_the_user_scope_hook_until_it_is_updated() {
    let machine = with_vscode(Os::Linux);
    let package = "/usr/share/code/resources/app/package.json";
    machine.write(package, r#"{"version": "1.120.0"}"#);
    machine.converge();
    assert_hooked_at(&machine, Scope::User);
    assert!(!machine.read(POLICY).contains("ChatEnabledPlugins"));
    machine.write(package, r#"{"version": "1.139.1"}"#);
    machine.converge();
    assert_hooked_at(&machine, Scope::Managed);
}

#[test]
fn the_device_policy_overrules_a_users_switches_while_it_is_there() {
    for setting in ["chat.useHooks", "chat.plugins.enabled"] {
        let machine = with_vscode(Os::Linux);
        machine.write(SETTINGS, json!({setting: false}).to_string());
        assert!(!machine.status("vscode").reason.contains("not enough"));
        machine.converge();
        assert_hooked_at(&machine, Scope::Managed);
        fs::remove_file(machine.path(POLICY)).unwrap();
        machine.assert_state("vscode", Broken, setting);
    }
}

#[test]
fn what_keeps_the_plugin_from_running_is_named_with_its_remedy() {
    let in_plugin = |name: &str| format!("{PLUGIN}/{name}");
    let theirs_only = r#"{"allowManagedHooksOnly": true, "enabledPlugins": {"hookward@hookward": false}}"#;
    for (path, text, cause, remedy) in [
        (POLICY.into(), r#"{"ChatPluginsEnabled": false}"#, "`ChatPluginsEnabled` is false", "Change"),
        (POLICY.into(), r#"{"ChatAllowManagedHooksOnly": true}"#, "no policy in force", "hook install"),
        (POLICY.into(), "\u{feff}{}", "line 1: it starts with a byte order mark", "plain JSON"),
        (POLICY.into(), "{\n  // Ours\n  \"UpdateMode\": \"none\"\n}", "line 2", "plain JSON"),
        (POLICY.into(), "{\n\n  \"UpdateMode\": \"none\",\n}", "line 3", "plain JSON"),
        (shared_file(Os::Linux).into(), theirs_only, "disables the hook's plugin", "`enabledPlugins`"),
        (in_plugin(".claude-plugin/plugin.json"), "{}", "takes the place", "Delete"),
        (in_plugin("plugin.json"), r#"{"hooks": {}}"#, "a changed one", "hook install"),
    ] {
        let machine = with_vscode(Os::Linux);
        machine.converge();
        machine.write(&path, text);
        machine.assert_state("vscode", Broken, cause);
        assert!(machine.status("vscode").remedy.contains(remedy), "{:#?}", machine.status("vscode"));
    }
}

#[test]
fn staged_files_hold_the_restriction_and_the_plugins_entry_together() {
    let mut machine = Machine::new(Os::Windows, true);
    machine.people.clear();
    machine.choose("copilot", |choices| choices.managed_only = true);
    let jobs = ["copilot", "vscode"].map(|id| Job::new(vendor(id), Action::Hook));
    kinds(change::on_request(&machine.host, &[], &jobs));
    assert_eq!(
        machine.value(shared_file(Os::Windows)),
        json!({"allowManagedHooksOnly": true, "enabledPlugins": {"hookward@hookward": true}})
    );
}
