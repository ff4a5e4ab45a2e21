//! A tool call as Claude Code hands it to its hook, for tests that need more calls than a real agent can make.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Command, Output, Stdio};

use serde_json::json;

use crate::endpoint::HOOK;

pub const DEV: u32 = 1000;

pub struct ToolCall<'a> {
    pub user: u32,
    pub session: &'a str,
    pub id: &'a str,
    pub command: &'a str,
}

impl ToolCall<'_> {
    pub fn payload(&self) -> String {
        json!({"hook_event_name": "PreToolUse", "session_id": self.session, "cwd": "/tmp/project", "tool_name": "Bash",
               "tool_use_id": self.id, "tool_input": {"command": self.command}})
        .to_string()
    }

    pub fn is_denied(&self) -> bool {
        self.is_denied_with(&[])
    }

    /// Any other reply than a deny or no opinion fails the test.
    pub fn is_denied_with(&self, variables: &[(&str, &str)]) -> bool {
        let mut hook = Command::new(HOOK);
        hook.args(["claude-code", "PreToolUse", "--scope", "managed"]).envs(variables.iter().copied());
        let output = feed(hook, self.user, &self.payload());
        let reply = String::from_utf8_lossy(&output.stdout);
        let is_denied = reply.contains(r#""permissionDecision":"deny""#);
        assert!(
            output.status.success()
                && output.stderr.is_empty()
                && (is_denied || ["", "{}"].contains(&reply.trim())),
            "call {} got {output:?}",
            self.id
        );
        is_denied
    }
}

/// Runs a command as that user, with that input.
pub fn feed(mut command: Command, user: u32, input: &str) -> Output {
    command.uid(user).gid(user).current_dir("/tmp");
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    child.wait_with_output().unwrap()
}
