//! Calls judged against a real disk and real git, through the daemon and without it. No judged command is ever run.

mod bad_input;
mod files;
mod lost_work;

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::rig::*;

const CATALOG: &str = "mode = 'enforce'\nenforce = ['*']\n";

/// A device whose user has a project, which is a repository with one commit.
struct Project {
    device: Device,
    folder: PathBuf,
    daemon: Option<Running>,
}

impl Project {
    fn new(policy: &str) -> Self {
        let device = Device::with_policy(policy);
        let search_path = std::env::var_os("PATH").unwrap();
        let git =
            std::env::split_paths(&search_path).map(|folder| folder.join("git")).find(|git| git.is_file());
        std::fs::create_dir(device.home().join("bin")).unwrap();
        symlink(git.expect("these tests need git"), device.home().join("bin/git")).unwrap();
        write(device.home().join(".gitconfig"), "[user]\nname = Dev\nemail = dev@example.invalid\n");
        let project = Self { folder: device.home().join("project"), daemon: Some(device.daemon()), device };
        project.write("src/main.rs", "fn main() {}\n");
        project.write(".gitignore", "/target\n.env\n");
        project.git("init --quiet --initial-branch main");
        project.commit();
        project
    }

    fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        write(self.folder.join(name), text);
    }

    fn write_program(&self, name: &str, text: &str) {
        self.write(name, text);
        std::fs::set_permissions(self.folder.join(name), PermissionsExt::from_mode(0o755)).unwrap();
    }

    fn link(&self, name: &str, target: impl AsRef<Path>) {
        symlink(target, self.folder.join(name)).unwrap();
    }

    fn git(&self, words: &str) {
        let mut git: Command = self.device.command("git", &words.split(' ').collect::<Vec<_>>());
        succeeded(git.current_dir(&self.folder).output().unwrap());
    }

    fn commit(&self) {
        self.git("add --all");
        self.git("commit --quiet --message work");
    }

    /// The reason, if the call is denied.
    #[track_caller]
    fn call_with(&self, variables: &[(&str, &str)], tool: &str, input: Value) -> Option<String> {
        // Each call has a session of its own, so that no sequence rule joins them.
        let mut call = tool_call(&fastrand::u64(..).to_string(), "call", tool, input);
        call["cwd"] = json!(self.folder);
        let mut hook = self.device.command(HOOK, &["claude-code", "PreToolUse"]);
        hook.envs(variables.iter().copied())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        denial(feed(hook.spawn().unwrap(), call.to_string()))
    }

    #[track_caller]
    fn reason(&self, command: &str) -> Option<String> {
        self.call_with(&[], "Bash", json!({"command": command}))
    }

    #[track_caller]
    fn assert_denied(&self, command: &str, words: &str) {
        let reason = self.reason(command);
        assert!(reason.as_ref().is_some_and(|reason| reason.contains(words)), "{command}: {reason:?}");
    }

    #[track_caller]
    fn assert_passed(&self, commands: &[&str]) {
        for command in commands {
            assert_eq!(self.reason(command), None, "{command}");
        }
    }

    fn with_and_without_daemon(mut self, check: impl Fn(&Self)) {
        check(&self);
        self.daemon = None;
        check(&self);
    }
}
