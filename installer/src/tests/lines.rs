//! The lines that we write, run by a real shell.

use std::process::Command;

use hookward_adapters::setup::{HookInvocation, Shell};
use hookward_events::Scope;

use super::*;

const POWERSHELL: &str = "/var/tmp/hookward-powershell/bin/pwsh";

/// The agent, whether managed, its file, the place of its tool hook's shell line, and that event.
const GUARDED: [(&str, bool, &str, &str, &str); 4] = [
    (
        "copilot",
        true,
        "/etc/github-copilot/policy.d/hookward.json",
        "/hooks/preToolUse/0/args/1",
        "preToolUse",
    ),
    ("copilot", false, "~/.copilot/hooks/hookward.json", "/hooks/preToolUse/0/bash", "preToolUse"),
    (
        "gemini-cli",
        true,
        "/etc/gemini-cli/settings.json",
        "/hooks/BeforeTool/0/hooks/0/command",
        "BeforeTool",
    ),
    (
        "antigravity",
        false,
        "~/.gemini/config/hooks.json",
        "/hookward/PreToolUse/0/hooks/0/command",
        "PreToolUse",
    ),
];

fn run(line: &Value) -> (Option<i32>, String, String) {
    let output = Command::new("/bin/sh").args(["-c", line.as_str().unwrap()]).output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap().trim().to_owned());
    (output.status.code(), stdout, stderr)
}

#[test]
fn a_guarded_line_gives_no_opinion_without_its_program_and_passes_on_all_else() {
    for (agent, managed, path, at, event) in GUARDED {
        let mut machine = Machine::new(Os::Linux, managed);
        let program = machine.path("/it's a $place/hookward-hook");
        machine.host.program = program.display().to_string();
        machine.install(agent);
        let line = machine.value(path).pointer(at).unwrap().clone();
        let neutral = vendor(agent).reply(event, hookward_events::Verdict::Pass, "").stdout.trim().to_owned();
        assert_eq!(run(&line), (Some(0), neutral, String::new()), "{agent}");

        fs::create_dir(program.parent().unwrap()).unwrap();
        std::os::unix::fs::symlink("/bin/echo", &program).unwrap();
        let scope = if managed { "managed" } else { "user" };
        assert_eq!(run(&line), (Some(0), format!("{agent} {event} --scope {scope}"), String::new()));
    }
}

/// The program, under a folder with a space and an apostrophe, prints its arguments and exits 2.
#[test]
#[ignore = "needs PowerShell: run tests/full"]
fn windows_lines_start_the_program_in_powershell_and_in_bash() {
    let machine = Machine::user();
    let program = machine.path("/Program Files/o'brien/hookward-hook");
    machine.write("/Program Files/o'brien/hookward-hook", "#!/bin/sh\necho \"$@\"\nexit 2\n");
    files::set_mode(&program, 0o755).unwrap();
    let call = HookInvocation {
        os: Os::Windows,
        program: program.to_str().unwrap(),
        agent: "tool",
        event: &vendor("codex").events[0],
        scope: Scope::User,
        neutral: r#"{"decision":"ask"}"#,
        version: "",
    };
    let start = |shell: &str, line: String| {
        let options: &[&str] = if shell == POWERSHELL { &["-NoProfile", "-Command"] } else { &["-c"] };
        let mut command = Command::new(shell);
        command.args(options).arg(line).env("HOME", machine.path("~"));
        let quiet = [
            ("POWERSHELL_TELEMETRY_OPTOUT", "1"),
            ("POWERSHELL_UPDATECHECK", "Off"),
            ("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1"),
        ];
        let output = command
            .envs(quiet)
            .env("DOTNET_ROOT", "/var/tmp/hookward-powershell/lib/dotnet")
            .output()
            .expect("run tests/setup/powershell");
        (output.status.code(), String::from_utf8(output.stdout).unwrap().trim().to_owned())
    };
    let denied = (Some(2), call.arguments().join(" "));
    assert_eq!(start(POWERSHELL, call.line(Shell::PowerShell)), denied);
    assert_eq!(start(POWERSHELL, call.guarded_line(Shell::PowerShell)), denied);
    assert_eq!(start(POWERSHELL, call.line(Shell::Any)).1, denied.1);
    assert_eq!(start("bash", call.line(Shell::Any)), denied);
    assert_eq!(start("bash", call.line(Shell::Posix)), denied);
    // The ways in which Cursor hands over a payload.
    for form in ["'{}' | & LINE", "'{}' | & { $input | LINE }"] {
        assert_eq!(start(POWERSHELL, form.replace("LINE", &call.line(Shell::Any))).1, denied.1);
    }
    let by_exit_code = HookInvocation { event: &vendor("kiro").events[2], ..call };
    for shell in [POWERSHELL, "bash"] {
        assert_eq!(
            start(shell, by_exit_code.line(Shell::Any)),
            (Some(2), by_exit_code.arguments().join(" "))
        );
    }
    fs::remove_file(&program).unwrap();
    assert_eq!(start(POWERSHELL, call.guarded_line(Shell::PowerShell)), (Some(0), call.neutral.to_owned()));
}

#[test]
fn timeouts_are_in_each_hosts_unit() {
    for (agent, path, at, timeout) in [
        ("claude-code", "~/.claude/settings.json", "/hooks/PreToolUse/0/hooks/0/timeout", 10),
        ("codex", "~/.codex/hooks.json", "/hooks/SessionEnd/0/hooks/0/timeout", 3),
        ("gemini-cli", "~/.gemini/settings.json", "/hooks/BeforeTool/0/hooks/0/timeout", 10_000),
        ("qwen-code", "~/.qwen/settings.json", "/hooks/PreToolUse/0/hooks/0/timeout", 10_000),
        ("auggie", "~/.augment/settings.json", "/hooks/PreToolUse/0/hooks/0/timeout", 10_000),
    ] {
        let machine = Machine::user();
        machine.install(agent);
        assert_eq!(machine.value(path).pointer(at).unwrap(), timeout, "{agent}");
    }
}

#[test]
fn each_host_on_windows_gets_the_form_of_its_shell() {
    for (agent, path, at, start) in [
        (
            "claude-code",
            "~/.claude/settings.json",
            "/hooks/Stop/0/hooks/0/command",
            r"C:\Program Files\Hookward\hookward-hook.exe",
        ),
        (
            "cursor",
            "~/.cursor/hooks.json",
            "/hooks/preToolUse/0/command",
            r#"C:/"Program Files"/Hookward/hookward-hook.exe cursor"#,
        ),
        ("codex", "~/.codex/hooks.json", "/hooks/PreToolUse/0/hooks/0/command", r#"C:/"Program Files"/"#),
        (
            "antigravity",
            "~/.gemini/config/hooks.json",
            "/hookward/PreToolUse/0/hooks/0/command",
            r"C:\PROGRA~1\Hookward\hookward-hook.exe antigravity PreToolUse --scope user",
        ),
        (
            "kiro",
            "~/.kiro/hooks/hookward.json",
            "/hooks/2/action/command",
            r#"C:/"Program Files"/Hookward/hookward-hook.exe kiro PreToolUse --scope user ; exit $LASTEXITCODE"#,
        ),
        (
            "codebuddy",
            "~/.codebuddy/settings.json",
            "/hooks/Stop/0/hooks/0/command",
            "'C:/Program Files/Hookward/hookward-hook.exe' ",
        ),
        (
            "kimi-code",
            "~/.kimi-code/config.toml",
            "/hooks/0/command",
            r#"C:/"Program Files"/Hookward/hookward-hook.exe kimi-code"#,
        ),
        (
            "copilot",
            "~/.copilot/hooks/hookward.json",
            "/hooks/preToolUse/0/powershell",
            "if (Test-Path -LiteralPath 'C:",
        ),
    ] {
        let machine = Machine::new(Os::Windows, false);
        machine.install(agent);
        let file = machine.value(path);
        assert!(
            file.pointer(at).and_then(Value::as_str).is_some_and(|line| line.starts_with(start)),
            "{file:#}"
        );
    }
}
