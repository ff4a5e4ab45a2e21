//! The throwaway endpoint: getting onto it, and running Hookward's programs there.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Child, Command, Output};
use std::thread::sleep;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;

pub const HOME: &str = "/home/dev";
pub const PROJECT: &str = "/home/dev/project";
pub const HOOK: &str = "/usr/local/bin/hookward-hook";
const POWERSHELL: &str = "/var/tmp/hookward-powershell";

pub const BLESS: &str = "HOOKWARD_BLESS";

const PROGRAMS: [&str; 3] = [
    env!("CARGO_BIN_EXE_hookward"),
    env!("CARGO_BIN_EXE_hookward-hook"),
    env!("CARGO_BIN_EXE_hookward-console"),
];

/// Inside the sandbox, runs `body`. Outside, runs the test `path` inside a new one.
pub fn on_a_throwaway(path: &str, body: impl FnOnce()) {
    if Path::new("/etc/throwaway-endpoint").exists() {
        body();
        return fs::write("/out/passed", "").unwrap();
    }
    let (_, test) = path.split_once("::").unwrap();
    let endpoint = tempfile::Builder::new().prefix("hookward-live-").tempdir().unwrap();
    let this = std::env::current_exe().unwrap();
    let mut sandbox = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/hosts/sandbox"));
    sandbox.arg(endpoint.path()).arg("--bind").arg(&this);
    for program in PROGRAMS {
        sandbox.args(["--bind", program]);
    }
    for source in ["packaging", "policies/examples", "LICENSE", "fixtures/agents"] {
        sandbox.arg("--bind").arg(Path::new(env!("CARGO_MANIFEST_DIR")).join(source));
    }
    if Path::new(POWERSHELL).exists() {
        sandbox.args(["--bind", POWERSHELL]);
    }
    let knobs = std::env::vars().filter(|(name, _)| name.starts_with("HOOKWARD_FAULT_") || name == BLESS);
    let output = sandbox
        .args(["--", "env"])
        .args(knobs.map(|(name, value)| format!("{name}={value}")))
        .args(["sh", "-c", r#"install "$2" "$3" "$4" /usr/local/bin && exec "$0" --ignored --exact "$1""#])
        .arg(this.canonicalize().unwrap())
        .arg(test)
        .args(PROGRAMS.map(|program| fs::canonicalize(program).unwrap()))
        .output()
        .unwrap();
    print!("{}", fs::read_to_string(endpoint.path().join("out/report")).unwrap_or_default());
    keep_blessed(&endpoint.path().join("out/blessed"));
    if !endpoint.path().join("out/passed").exists() {
        panic!("{}\nThe endpoint is kept, with logs in {}/out", printed(&output), endpoint.keep().display());
    }
}

/// Has a line printed outside the sandbox, where `--nocapture` shows it.
pub fn report(line: &str) {
    write("/out/report", &format!("{}{line}\n", fs::read_to_string("/out/report").unwrap_or_default()));
}

/// Has a file of the repository rewritten once the test ends. The sandbox itself can only read them.
pub fn bless(path: &str, text: &str) {
    write(&format!("/out/blessed/{path}"), text);
}

fn keep_blessed(folder: &Path) {
    for file in
        walkdir::WalkDir::new(folder).into_iter().flatten().filter(|entry| entry.file_type().is_file())
    {
        let path = file.path().strip_prefix(folder).unwrap();
        fs::copy(file.path(), Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap();
    }
}

fn printed(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned()
}

/// `line` is split at spaces.
fn command(line: &str) -> Command {
    let mut words = line.split(' ');
    let mut command = Command::new(words.next().unwrap());
    command.args(words);
    command
}

/// Runs a command that must succeed, and gives what it printed.
pub fn run(line: &str) -> String {
    let output = command(line).output().unwrap();
    assert!(output.status.success(), "`{line}` ended with {}:\n{}", output.status, printed(&output));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

/// The objects that a command prints with `--json`, and its exit code.
pub fn json(line: &str) -> (Vec<Value>, Option<i32>) {
    let output = command(line).arg("--json").output().unwrap();
    eprint!("{}", String::from_utf8_lossy(&output.stderr));
    let objects = serde_json::Deserializer::from_slice(&output.stdout).into_iter().collect::<Result<_, _>>();
    (objects.unwrap_or_else(|cause| panic!("`{line}`: {cause}:\n{}", printed(&output))), output.status.code())
}

pub fn write(path: &str, text: &str) {
    fs::create_dir_all(Path::new(path).parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

/// Waits for something that a program in the background does.
pub fn eventually(what: &str, mut done: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(90);
    while !done() {
        assert!(Instant::now() < deadline, "waited in vain until {what}");
        sleep(Duration::from_millis(200));
    }
}

/// A program in the background, with its log in `/out`. It is killed when this is dropped.
pub struct Service(Child);

impl Service {
    pub fn start(name: &str, line: &str) -> Self {
        let log = File::options().create(true).append(true).open(format!("/out/{name}.log")).unwrap();
        Self(command(line).stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap())
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.0.id() as i32), signal).unwrap();
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
