//! `hookward hook` on a staged machine, and `hookward agents`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde_json::Value;

use crate::rig::{Device, text, write};

/// An empty folder that stands for a machine.
struct Machine {
    folder: tempfile::TempDir,
    /// Whoever stages it.
    caller: Device,
}

struct Ran {
    code: i32,
    out: String,
    errors: String,
}

impl Machine {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o755)).unwrap();
        Self { folder, caller: Device::new() }
    }

    fn path(&self, path: &str) -> PathBuf {
        self.folder.path().join(path.trim_start_matches('/'))
    }

    fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    fn is_empty(&self) -> bool {
        fs::read_dir(self.folder.path()).unwrap().next().is_none()
    }
}

/// `ROOT` stands for the machine's folder. The caller's own home must stay empty.
fn run(machine: &Machine, arguments: &str) -> Ran {
    let root = machine.folder.path().to_str().unwrap();
    let words: Vec<&str> =
        arguments.split(' ').map(|word| if word == "ROOT" { root } else { word }).collect();
    let caller = &machine.caller;
    let output = caller.run(&words);
    assert_eq!(fs::read_dir(caller.home()).unwrap().count(), 0);
    Ran { code: output.status.code().unwrap(), out: text(&output.stdout), errors: text(&output.stderr) }
}

fn objects(ran: &Ran) -> Vec<Value> {
    ran.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn staged_files_name_the_packaged_program_and_go_again_without_a_trace() {
    for (os, file, program) in [
        ("linux", "/etc/claude-code", "/usr/bin/hookward-hook"),
        ("macos", "/Library/Application Support/ClaudeCode", "/Library/Hookward/bin/hookward-hook"),
        ("windows", "/Program Files/ClaudeCode", r"C:\Program Files\Hookward\hookward-hook.exe"),
    ] {
        let machine = Machine::new();
        let staging = format!("--managed --root ROOT --os {os}");
        let ran = run(&machine, &format!("hook install {staging} --agent all"));
        assert!(
            ran.code == 0
                && ran.errors.lines().all(|line| line.starts_with("note: "))
                && ran.errors.contains("nothing is staged for factory"),
            "{}",
            ran.errors
        );
        let drop_in = machine.read(&format!("{file}/managed-settings.d/50-hookward.json"));
        let drop_in: Value = serde_json::from_str(&drop_in).unwrap();
        assert_eq!(drop_in["hooks"]["PreToolUse"][0]["hooks"][0]["command"], program);

        let ran = run(&machine, &format!("hook status {staging} --json"));
        assert!(
            ran.code == 0
                && objects(&ran).len() >= 10
                && objects(&ran).iter().all(|row| row["state"] == "idle"),
            "{}",
            ran.out
        );
        assert_eq!(run(&machine, &format!("hook uninstall {staging}")).code, 0);
        assert!(machine.is_empty());

        let ran = run(&machine, &format!("hook status {staging} --agent codex"));
        assert!(
            ran.code == 1 && ran.out.contains("uncovered") && ran.out.contains("remedy: Run"),
            "{}",
            ran.out
        );
    }
}

#[test]
fn a_dry_run_shows_the_lines_and_writes_nothing() {
    let machine = Machine::new();
    let ran = run(&machine, "hook install --managed --root ROOT --agent codex --dry-run");
    assert!(ran.out.contains("would write") && ran.out.contains("+hooks = true"), "{}", ran.out);
    assert!(machine.is_empty());
}

#[test]
fn staging_follows_no_link_out_of_its_folder() {
    let machine = Machine::new();
    let outside = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(outside.path(), machine.path("/etc")).unwrap();
    let ran = run(&machine, "hook install --managed --root ROOT --agent codex");
    assert!(ran.code == 1 && ran.errors.contains("a link leads out of"), "{}", ran.errors);
    assert_eq!(fs::read_dir(outside.path()).unwrap().count(), 0);
}

#[test]
fn settings_names_a_projects_file_or_a_plugins_folder() {
    for (agent, settings, file, words) in [
        (
            "openhands",
            "/p/.openhands/hooks.json",
            "/p/.openhands/hooks.json",
            "openhands PreToolUse --scope project",
        ),
        ("devin-cli", "/p/.devin/hooks.v1.json", "/p/.devin/hooks.v1.json", "{\n  \"Session"),
        ("copilot", "/p/.github/hooks/team.json", "/p/.github/hooks/team.json", "\"version\": 1"),
        ("goose", "/p/.agents/plugins/hookward", "/p/.agents/plugins/hookward/plugin.json", "hookward"),
        ("openclaw", "/p/x/hookward", "/p/x/hookward/openclaw.plugin.json", "\"id\": \"hookward\""),
        ("opencode", "/p/.opencode/plugin/team.js", "/p/.opencode/plugin/team.js", "\"project\""),
        (
            "agent-zero",
            "/../a0",
            "/a0/usr/extensions/python/tool_execute_before/_05_hookward.py",
            "\"project\"",
        ),
    ] {
        let machine = Machine::new();
        let flags = format!("--root ROOT --agent {agent} --settings {settings}");
        assert_eq!(run(&machine, &format!("hook install {flags}")).errors, "");
        assert!(machine.read(file).contains(words), "{}", machine.read(file));
        let status = objects(&run(&machine, &format!("hook status {flags} --json")));
        assert_eq!((&status[0]["state"], &status[0]["scope"]), (&"idle".into(), &"project".into()));
        run(&machine, &format!("hook uninstall {flags}"));
        assert!(machine.is_empty(), "{agent}");
    }
}

#[test]
fn wrong_usage_exits_2_and_a_refusal_1() {
    for (arguments, code, words) in [
        ("hook install --root ROOT --agent nope", 2, "claude-code, codex"),
        ("hook install --root ROOT --settings x.json", 2, "exactly one --agent"),
        ("hook status --os windows", 2, "--root"),
        ("hook install --root ROOT --agent agent-zero", 2, "--settings"),
        ("hook install --root ROOT --agent aider", 1, "offers no hook"),
    ] {
        let ran = run(&Machine::new(), arguments);
        assert!(ran.code == code && ran.errors.contains(words), "{arguments}: {}", ran.errors);
    }
}

#[test]
fn agents_lists_the_installed_ones_or_all_with_their_evidence() {
    let device = Device::new();
    write(device.home().join("bin/codex"), "");
    let installed = device.json(&["agents"]);
    let codex = installed.iter().find(|row| row["agent"] == "codex").unwrap();
    let evidence = hookward_adapters::vendor("codex").unwrap().evidence(hookward_events::Os::Macos);
    assert_eq!(codex["evidence"]["macos"], evidence.unwrap().as_str());
    assert!(installed.iter().all(|row| row["installed"] == true));
    assert_eq!(device.ok(&["agents", "--all"]).lines().count(), hookward_adapters::VENDORS.len() + 1);
}
