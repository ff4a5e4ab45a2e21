//! A device and a console to test with. Each process gets an empty environment and a temporary home.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use hookward_events::time;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};
use tempfile::TempDir;

pub const HOOKWARD: &str = env!("CARGO_BIN_EXE_hookward");
pub const HOOK: &str = env!("CARGO_BIN_EXE_hookward-hook");
pub const CONSOLE: &str = env!("CARGO_BIN_EXE_hookward-console");

pub const ENFORCE: &str = "mode = 'enforce'\nbuiltin_rules = false\nhelp = 'Ask in the security channel.'\n";
const RULE: &str = r#"
id: test.forbidden
version: "1"
title: The forbidden file
severity: high
expr: >-
  event.event_type == "file.write" && event.file_path.endsWith("/forbidden")
  || event.event_type == "command.exec" && shell_commands.exists(c, c.name == "touch" && "forbidden" in c.argv)
enforce: true
deny_message: That file is off limits.
"#;

/// Waits for something that another process does.
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let end = Instant::now() + Duration::from_secs(90);
    while !holds() {
        assert!(Instant::now() < end, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

pub fn write(path: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
    fs::create_dir_all(path.as_ref().parent().unwrap()).unwrap();
    fs::write(path, contents).unwrap();
}

/// The files under `folder` that hold `needle`.
pub fn files_holding(folder: &Path, needle: &str) -> Vec<PathBuf> {
    let files =
        walkdir::WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    files
        .map(|entry| entry.path().to_owned())
        .filter(|path| text(&fs::read(path).unwrap_or_default()).contains(needle))
        .collect()
}

#[track_caller]
pub fn succeeded(output: Output) -> String {
    assert!(output.status.success(), "{}\n{}{}", output.status, text(&output.stdout), text(&output.stderr));
    text(&output.stdout)
}

/// A process that is killed when the test is done with it.
pub struct Running(pub Child);

impl Running {
    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.0.id() as i32), signal).unwrap();
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub fn tool_call(session: &str, id: &str, tool: &str, input: Value) -> Value {
    json!({"hook_event_name": "PreToolUse", "session_id": session, "cwd": "/project", "tool_use_id": id,
           "tool_name": tool, "tool_input": input})
}

pub fn shell_call(command: &str) -> Value {
    tool_call("session", &format!("call-{}", fastrand::u64(..)), "Bash", json!({"command": command}))
}

/// The reason that Claude Code would be given for a deny; `None` for no opinion.
#[track_caller]
pub fn denial(output: Output) -> Option<String> {
    assert_eq!((output.status.code(), text(&output.stderr)), (Some(0), String::new()));
    if ["", "{}"].contains(&text(&output.stdout).trim()) {
        return None;
    }
    let reply: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(reply["hookSpecificOutput"]["permissionDecision"], "deny");
    Some(reply["hookSpecificOutput"]["permissionDecisionReason"].as_str().unwrap().to_owned())
}

pub struct Device {
    folder: TempDir,
}

impl Device {
    pub fn new() -> Self {
        assert!(
            !hookward_protocol::layout::Layout::find().machine,
            "these tests would use this machine's own install"
        );
        Self { folder: tempfile::tempdir().unwrap() }
    }

    /// With a local policy folder that has these settings and one rule, against `touch forbidden`.
    pub fn with_policy(settings: &str) -> Self {
        let device = Self::new();
        write_policy(&device.state().join("policy"), settings);
        device
    }

    pub fn home(&self) -> &Path {
        self.folder.path()
    }

    pub fn state(&self) -> PathBuf {
        self.home().join(".hookward")
    }

    pub fn command(&self, program: impl AsRef<Path>, words: &[&str]) -> Command {
        let mut command = Command::new(program.as_ref());
        command.args(words).env_clear().env("HOME", self.home()).env("PATH", self.home().join("bin"));
        command.current_dir(self.home()).stdin(Stdio::null());
        command
    }

    pub fn run(&self, words: &[&str]) -> Output {
        self.command(HOOKWARD, words).output().unwrap()
    }

    #[track_caller]
    pub fn ok(&self, words: &[&str]) -> String {
        succeeded(self.run(words))
    }

    #[track_caller]
    pub fn json(&self, words: &[&str]) -> Vec<Value> {
        self.ok(&[words, &["--json"]].concat())
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    pub fn status(&self) -> Value {
        self.json(&["status"]).remove(0)
    }

    /// One field of each object that a command prints.
    #[track_caller]
    pub fn column(&self, words: &[&str], field: &str) -> Vec<String> {
        column(&self.json(words), field)
    }

    pub fn daemon(&self) -> Running {
        let log = fs::File::options().create(true).append(true).open(self.home().join("daemon.log")).unwrap();
        let daemon = Running(self.command(HOOKWARD, &["daemon"]).stderr(log).spawn().unwrap());
        eventually("the daemon listens", || {
            std::os::unix::net::UnixStream::connect(self.state().join("socket")).is_ok()
        });
        daemon
    }

    /// A hook whose input is still open.
    pub fn start_hook(&self, program: impl AsRef<Path>, words: &[&str]) -> Child {
        self.command(program, words)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    }

    pub fn hook(&self, words: &[&str], payload: impl AsRef<[u8]>) -> Output {
        feed(self.start_hook(HOOK, words), payload)
    }

    /// Claude Code's call of a tool; gives the reason if it is denied.
    #[track_caller]
    pub fn call(&self, payload: impl AsRef<[u8]>) -> Option<String> {
        denial(self.hook(&["claude-code", "PreToolUse"], payload))
    }

    #[track_caller]
    pub fn denies(&self, command: &str) -> bool {
        self.call(shell_call(command).to_string()).is_some()
    }

    pub fn spooled(&self) -> usize {
        files_holding(&self.state().join("spool"), "call_id").len()
    }
}

/// Appends a shell call that ran to Claude Code's transcript of `session`.
pub fn transcribe(device: &Device, session: &str, id: &str, command: &str, at: i64) -> PathBuf {
    let row = |kind: &str, content| {
        json!({"type": kind, "uuid": format!("{kind}-{id}"), "sessionId": session, "timestamp": time::format(at),
               "cwd": "/tmp/project", "version": "2.1.358", "message": {"role": kind, "content": [content]}})
    };
    let asked = row(
        "assistant",
        json!({"type": "tool_use", "id": id, "name": "Bash", "input": {"command": command}}),
    );
    let mut ran =
        row("user", json!({"type": "tool_result", "tool_use_id": id, "content": "done", "is_error": false}));
    ran["toolUseResult"] = json!({"stdout": "done", "stderr": "", "interrupted": false});
    let path = device.home().join(format!(".claude/projects/-project/{session}.jsonl"));
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    writeln!(fs::File::options().create(true).append(true).open(&path).unwrap(), "{asked}\n{ran}").unwrap();
    path
}

/// A folder with the relay and no `hookward`. A link, since a fresh copy may still be open in another test's child.
pub fn relay_alone() -> TempDir {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    fs::hard_link(HOOK, folder.path().join("hookward-hook")).unwrap();
    folder
}

pub fn feed(mut child: Child, input: impl AsRef<[u8]>) -> Output {
    child.stdin.take().unwrap().write_all(input.as_ref()).unwrap();
    child.wait_with_output().unwrap()
}

pub fn column(objects: &[Value], field: &str) -> Vec<String> {
    objects
        .iter()
        .map(|object| object[field].as_str().map_or_else(|| object[field].to_string(), Into::into))
        .collect()
}

pub fn write_policy(folder: &Path, settings: &str) {
    write(folder.join("policy.toml"), settings);
    write(folder.join("rules/forbidden.yaml"), RULE);
}

/// A console, and the machine of the security engineer who runs it.
pub struct Console {
    pub engineer: Device,
    pub url: String,
    pub admin_token: String,
    pub enroll_token: String,
    /// The flags that name its database.
    storage: Vec<String>,
    server: Option<Running>,
}

impl Console {
    pub fn new() -> Self {
        Self::on(&["--data", "data"])
    }

    pub fn on(storage: &[&str]) -> Self {
        let engineer = Device::new();
        let token = |role| {
            let mut create = engineer.command(CONSOLE, &["token", "create", "--role", role]);
            succeeded(create.args(storage).output().unwrap()).trim().to_owned()
        };
        let admin_token = token("admin");
        let enroll_token = token("enroll");
        let storage = storage.iter().map(|flag| (*flag).to_owned()).collect();
        let url = "http://127.0.0.1:0".into();
        let mut console = Self { engineer, url, admin_token, enroll_token, storage, server: None };
        console.start();
        console
    }

    /// On the port that it had before, if any.
    pub fn start(&mut self) {
        self.start_with(&[]);
    }

    pub fn start_with(&mut self, flags: &[&str]) {
        let words = [&["serve", "--listen", self.url.trim_start_matches("http://")], flags].concat();
        let mut server = self
            .engineer
            .command(CONSOLE, &words)
            .args(&self.storage)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut line = String::new();
        BufReader::new(server.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        self.server = Some(Running(server));
        self.url = line.trim().strip_prefix("listening on ").unwrap().to_owned();
    }

    pub fn stop(&mut self) {
        self.server = None;
    }

    pub fn signal(&self, signal: Signal) {
        self.server.as_ref().unwrap().signal(signal);
    }

    /// Makes the key file `name`, and gives its public key.
    pub fn keygen(&self, name: &str) -> String {
        self.engineer.ok(&["bundle", "keygen", name]).trim().to_owned()
    }

    /// Builds the usual rule with these settings and flags, and gives the bundle.
    pub fn build(&self, settings: &str, flags: &[&str]) -> Vec<u8> {
        write_policy(&self.engineer.home().join("policy"), settings);
        self.engineer.ok(&[&["bundle", "build", "policy", "--out", "bundle"], flags].concat());
        fs::read(self.engineer.home().join("bundle")).unwrap()
    }

    /// An operator's command against this console.
    pub fn operator_command(&self, words: &[&str]) -> Command {
        let mut command = self.engineer.command(HOOKWARD, &[words, &["--console", &self.url]].concat());
        command.env("HOOKWARD_TOKEN", &self.admin_token);
        command
    }

    pub fn bundle_command(&self, words: &[&str]) -> Command {
        self.operator_command(&[&["bundle"], words].concat())
    }

    pub fn bundle(&self, words: &[&str]) -> Output {
        self.bundle_command(words).output().unwrap()
    }

    /// Builds and pushes. Gives all that the push printed.
    #[track_caller]
    pub fn publish(&self, settings: &str, flags: &[&str]) -> String {
        self.build(settings, flags);
        let output = self.bundle(&["push", "bundle", "--yes"]);
        text(&output.stderr) + &succeeded(output)
    }

    /// Points a device at `url`, which leads to this console.
    pub fn configure(&self, device: &Device, url: &str, keys: &[&str], more: &str) {
        let settings = format!(
            "console_url = {url:?}\nenroll_token = {:?}\ntrusted_keys = {keys:?}\n{more}",
            self.enroll_token
        );
        write(device.state().join("hookward.toml"), settings);
    }

    /// A console with an enforcing bundle, signed by the file `key`, and a device that is set up for it.
    pub fn with_device(settings: &str) -> (Self, Device, String) {
        let console = Self::new();
        let device = Device::new();
        let key = console.keygen("key");
        console.publish(settings, &["--key", "key"]);
        console.configure(&device, &console.url, &[&key], "");
        (console, device, key)
    }

    #[track_caller]
    pub fn post(&self, route: &str, body: Value) -> Value {
        let request = http().post(format!("{}/api/v1/{route}", self.url)).bearer_auth(&self.admin_token);
        let reply = request.json(&body).send().unwrap();
        assert!(reply.status().is_success(), "{route}: {}", reply.text().unwrap());
        reply.json().unwrap()
    }

    pub fn list(&self, what: &str) -> Vec<Value> {
        let request = http().get(format!("{}/api/v1/{what}", self.url)).bearer_auth(&self.admin_token);
        let mut page: Value = request.send().unwrap().error_for_status().unwrap().json().unwrap();
        serde_json::from_value(page["items"].take()).unwrap()
    }
}

pub fn http() -> reqwest::blocking::Client {
    let builder = reqwest::blocking::Client::builder().no_proxy().tls_certs_only([]);
    builder.redirect(reqwest::redirect::Policy::none()).build().unwrap()
}
