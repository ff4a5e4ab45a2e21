//! The commands, from their arguments to their output.

use clap::Parser;

use super::*;
use crate::cli::{AgentsArgs, HookCommand};

#[derive(Parser)]
enum Program {
    #[command(subcommand)]
    Hook(HookCommand),
    Agents(AgentsArgs),
}

struct Ran {
    code: u8,
    out: String,
    errors: String,
}

/// `ROOT` stands for the machine's folder. The site is another folder, which must stay empty.
fn run(machine: &Machine, arguments: &str) -> Ran {
    let words =
        arguments.split(' ').map(|word| word.replace("ROOT", machine.folder.path().to_str().unwrap()));
    let mut out = Vec::new();
    let mut errors = Vec::new();
    let outside = tempfile::tempdir().unwrap();
    let site = |managed: bool| {
        assert!(!managed, "staging needs nothing of the machine's");
        Ok(Site {
            programs: outside.path().join("bin"),
            state: outside.path().join("state"),
            ..Site::default()
        })
    };
    let code = match Program::try_parse_from(["hookward".to_owned()].into_iter().chain(words)) {
        Ok(Program::Hook(command)) => command
            .run_to(&mut out, &mut errors, site, |_| panic!("a staged folder has no evidence"))
            .unwrap(),
        Ok(Program::Agents(command)) => command.print(&mut out, &machine.host).map(|()| 0).unwrap(),
        Err(error) => return Ran { code: 2, out: String::new(), errors: error.to_string() },
    };
    assert_eq!(fs::read_dir(outside.path()).unwrap().count(), 0);
    Ran { code, out: String::from_utf8(out).unwrap(), errors: String::from_utf8(errors).unwrap() }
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
        let machine = Machine::managed();
        let before = machine.snapshot();
        let staging = format!("--managed --root ROOT --os {os}");
        let ran = run(&machine, &format!("hook install {staging} --agent all"));
        assert!(
            ran.code == 0
                && ran.errors.lines().all(|line| line.starts_with("note: "))
                && ran.errors.contains("nothing is staged for factory"),
            "{}",
            ran.errors
        );
        let drop_in = machine.value(&format!("{file}/managed-settings.d/50-hookward.json"));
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
        assert_eq!(machine.snapshot(), before);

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
    let machine = Machine::managed();
    let before = machine.snapshot();
    let ran = run(&machine, "hook install --managed --root ROOT --agent codex --dry-run");
    assert!(ran.out.contains("would write") && ran.out.contains("+hooks = true"), "{}", ran.out);
    assert_eq!(machine.snapshot(), before);
}

#[test]
fn staging_follows_no_link_out_of_its_folder() {
    let machine = Machine::managed();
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
        let machine = Machine::user();
        let before = machine.snapshot();
        let flags = format!("--root ROOT --agent {agent} --settings {settings}");
        assert_eq!(run(&machine, &format!("hook install {flags}")).errors, "");
        assert!(machine.read(file).contains(words), "{}", machine.read(file));
        let status = objects(&run(&machine, &format!("hook status {flags} --json")));
        assert_eq!((&status[0]["state"], &status[0]["scope"]), (&"idle".into(), &"project".into()));
        run(&machine, &format!("hook uninstall {flags}"));
        assert_eq!(machine.snapshot(), before, "{agent}");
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
        let ran = run(&Machine::user(), arguments);
        assert!(ran.code == code && ran.errors.contains(words), "{arguments}: {}", ran.errors);
    }
}

#[test]
fn agents_lists_the_installed_ones_or_all_with_their_evidence() {
    let machine = Machine::managed();
    machine.write("/usr/bin/codex", "");
    let installed = objects(&run(&machine, "agents --json"));
    assert_eq!(installed.iter().map(|row| row["agent"].as_str().unwrap()).collect::<Vec<_>>(), ["codex"]);
    assert_eq!(installed[0]["evidence"]["macos"], vendor("codex").evidence(Os::Macos).unwrap().as_str());
    assert_eq!(run(&machine, "agents --all").out.lines().count(), hookward_adapters::VENDORS.len() + 1);
}
