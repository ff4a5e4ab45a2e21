//! The machine under test, with the programs where the package puts them and nothing else of Hookward's.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use hookward_platform::process;
use hookward_protocol::layout::Layout;
use serde_json::{Value, json};

pub const PROGRAMS: &str = r"C:\Program Files\Hookward";
pub const DATA: &str = r"C:\ProgramData\Hookward";
pub const KEY: &str = r"HKLM\SOFTWARE\Policies\Hookward";
pub const FORBIDDEN: &str = "New-Item forbidden";

const RULE: &str = r#"{id: test.forbidden, version: "1", title: Forbidden, severity: high, enforce: true,
    expr: 'shell_commands.exists(c, "forbidden" in c.argv)'}"#;

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let mut pauses = std::iter::repeat_n(Duration::from_millis(200), 300);
    while !holds() {
        std::thread::sleep(pauses.next().unwrap_or_else(|| panic!("a minute passed before {what}")));
    }
}

#[track_caller]
pub fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {output:?}");
    String::from_utf8_lossy(&output.stdout).into_owned()
}

pub struct Machine {
    _alone: MutexGuard<'static, ()>,
}

impl Machine {
    pub fn new() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        assert!(
            std::env::var_os("HOOKWARD_THROWAWAY").is_some(),
            "set HOOKWARD_THROWAWAY on a machine that can be spoilt"
        );
        let machine = Self { _alone: TURN.lock().unwrap_or_else(PoisonError::into_inner) };
        assert!(!Layout::find().machine, "Hookward is installed here");
        fs::create_dir_all(format!(r"{PROGRAMS}\alone")).unwrap();
        let hook = env!("CARGO_BIN_EXE_hookward-hook");
        for (built, name) in [
            (env!("CARGO_BIN_EXE_hookward"), "hookward"),
            (hook, "hookward-hook"),
            (hook, r"alone\hookward-hook"),
        ] {
            // A program that has just ended may still be held.
            wait_until("the program can be copied", || {
                fs::copy(built, format!(r"{PROGRAMS}\{name}.exe")).is_ok()
            });
        }
        machine
    }

    pub fn own_folder(&self) -> PathBuf {
        Layout::own().state
    }

    pub fn write_policy(&self, folder: &Path) {
        fs::create_dir_all(folder.join(r"policy\rules")).unwrap();
        fs::write(folder.join(r"policy\rules\forbidden.yaml"), RULE).unwrap();
        fs::write(folder.join(r"policy\policy.toml"), "mode = 'enforce'\r\nbuiltin_rules = false\r\n")
            .unwrap();
    }

    pub fn command(&self, program: &str, words: &[&str]) -> Command {
        let mut command = Command::new(format!(r"{PROGRAMS}\{program}.exe"));
        command.args(words);
        command
    }

    pub fn json(&self, subcommand: &str) -> Vec<Value> {
        let printed = run(&mut self.command("hookward", &[subcommand, "--json"]));
        printed.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn set(&self, key: &str, name: &str, kind: &str, value: &str) {
        run(Command::new("reg").args(["add", key, "/v", name, "/t", kind, "/d", value, "/f"]));
    }

    pub fn denies(&self, line: &str) -> bool {
        self.hook_denies("hookward-hook", line)
    }

    /// A hook with no `hookward` beside it has no fallback, so its deny came through the pipe.
    pub fn daemon_denies(&self, line: &str) -> bool {
        self.hook_denies(r"alone\hookward-hook", line)
    }

    fn hook_denies(&self, hook: &str, line: &str) -> bool {
        let call = json!({"hook_event_name": "PreToolUse", "session_id": "session", "cwd": r"C:\project",
            "tool_use_id": fastrand::u64(..).to_string(), "tool_name": "PowerShell", "tool_input": {"command": line}});
        let start = || {
            let hook = self.command(hook, &["claude-code", "PreToolUse"]);
            process::run(hook, None, call.to_string().into(), Duration::from_secs(60))
        };
        // Wine now and then fails to start a program, with ERROR_INTERNAL_ERROR.
        let again =
            |error: std::io::Error| if error.raw_os_error() == Some(1359) { start() } else { Err(error) };
        let output = start().or_else(again).unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
        String::from_utf8_lossy(&output.stdout).contains(r#""permissionDecision":"deny""#)
    }

    /// In the order that the package does.
    pub fn install_service(&self) {
        let line = format!(r#""{PROGRAMS}\hookward.exe" daemon"#);
        run(Command::new("sc").args(["create", "Hookward", "binPath=", &line]));
        run(&mut self.command("hookward", &["setup-machine", "install"]));
        run(Command::new("sc").args(["start", "Hookward"]));
        wait_until("the service answers", || self.is_served());
    }

    pub fn stop_service(&self) {
        run(Command::new("sc").args(["stop", "Hookward"]));
        wait_until("the service has stopped", || !self.is_served());
    }

    fn is_served(&self) -> bool {
        hookward_protocol::connect(&Layout::machine().socket, Duration::from_secs(10)).is_ok()
    }

    pub fn set_aside(&self) -> Vec<PathBuf> {
        let beside = fs::read_dir(r"C:\ProgramData").unwrap().map(|entry| entry.unwrap().path());
        beside.filter(|path| path.to_string_lossy().contains("Hookward.untrusted-")).collect()
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        if self.is_served() {
            self.stop_service();
        }
        let _ = Command::new("sc").args(["delete", "Hookward"]).output();
        let _ = Command::new("reg").args(["delete", KEY, "/f"]).output();
        let _ = self.command("hookward", &["setup-machine", "uninstall"]).output();
        for path in [DATA.into(), self.own_folder()].into_iter().chain(self.set_aside()) {
            wait_until("the folder can be removed", || {
                fs::remove_dir_all(&path).or_else(|_| fs::remove_file(&path)).is_ok() || !path.exists()
            });
        }
    }
}
