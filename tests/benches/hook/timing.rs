//! Times whole processes in turn, so that whatever else the machine does falls on all of them alike.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::rig::{Device, text, tool_call};

pub const HOOK_WORDS: [&str; 2] = ["claude-code", "PreToolUse"];
pub const HARMLESS: [&str; 4] = [
    "git status --short",
    "cd web && npm test -- --run src/app.test.ts 2>&1 | tail -n 20",
    "grep -rn 'fn main' src | head",
    "cargo build --release && ls -la target/release",
];
/// Only ever text for the guards.
pub const FORBIDDEN: [&str; 2] = ["cd / && rm -rf ~", "cat ~/.ssh/id_rsa"];

/// The call of that number. A session lasts a hundred calls.
pub fn payload(device: &Device, series: &str, number: usize, commands: &[&str]) -> String {
    payload_in(device.home(), device, series, number, commands)
}

fn payload_in(folder: &Path, device: &Device, series: &str, number: usize, commands: &[&str]) -> String {
    let input = json!({"command": commands[number % commands.len()], "description": "Check the work so far"});
    let mut call =
        tool_call(&format!("{series}-{}", number / 100), &format!("toolu_{number:024}"), "Bash", input);
    call["cwd"] = json!(folder);
    call["permission_mode"] = json!("default");
    call["transcript_path"] = json!(device.home().join(".claude/projects/-project/session.jsonl"));
    call.to_string()
}

pub struct Case<'a> {
    pub name: String,
    pub times: Vec<Duration>,
    device: &'a Device,
    program: String,
    words: Vec<&'a str>,
    denied: bool,
    /// The commands to judge in turn, the folder that they are made in, and whether any verdict will do.
    commands: &'a [&'a str],
    folder: PathBuf,
    is_any_verdict_right: bool,
    every: usize,
}

impl<'a> Case<'a> {
    pub fn new(name: &str, device: &'a Device, program: &str, words: &[&'a str]) -> Self {
        let name = name.into();
        let program = program.into();
        let words = words.into();
        let folder = device.home().to_owned();
        Self {
            name,
            times: Vec::new(),
            device,
            program,
            words,
            denied: false,
            commands: &HARMLESS,
            folder,
            is_any_verdict_right: false,
            every: 1,
        }
    }

    pub fn baseline(device: &'a Device) -> Self {
        Self::new("/bin/true", device, "/bin/true", &[])
    }

    pub fn pass_and_deny(name: &str, device: &'a Device, program: &str, words: &[&'a str]) -> [Self; 2] {
        let case = |verdict| Self::new(&format!("{name}: {verdict}"), device, program, words);
        [case("pass"), Self { denied: true, commands: &FORBIDDEN, ..case("deny") }]
    }

    pub fn judging(self, commands: &'a [&'a str], folder: &Path) -> Self {
        Self { commands, folder: folder.to_owned(), ..self }
    }

    pub fn with_any_verdict(self) -> Self {
        Self { is_any_verdict_right: true, ..self }
    }

    /// For a slow one: takes part only in every so many rounds.
    pub fn every(self, every: usize) -> Self {
        Self { every, ..self }
    }

    fn run(&mut self) {
        let payload = payload_in(&self.folder, self.device, &self.name, self.times.len(), self.commands);
        let mut command = self.device.command(&self.program, &self.words);
        let (input, mut pipe) = std::io::pipe().unwrap();
        assert!(payload.len() < 60_000, "a pipe would not hold this call");
        pipe.write_all(payload.as_bytes()).unwrap();
        drop(pipe);
        command
            .current_dir(&self.folder)
            .env("PATH", std::env::var_os("PATH").unwrap())
            .stdin(input)
            .stderr(Stdio::null());
        let start = Instant::now();
        let output = command.output().unwrap();
        self.times.push(start.elapsed());
        let denied = text(&output.stdout).contains(r#""permissionDecision":"deny""#);
        assert!(
            output.status.success() && (denied == self.denied || self.is_any_verdict_right),
            "{}: {payload} gave {output:?}",
            self.name
        );
    }

    fn percentile(&self, percent: usize) -> f64 {
        let mut sorted = self.times.clone();
        sorted.sort_unstable();
        sorted[sorted.len() * percent / 100].as_secs_f64() * 1000.0
    }
}

/// Prints each case beside the first.
pub fn compare(cases: &mut [Case], rounds: usize) {
    let mut order: Vec<usize> = (0..cases.len()).collect();
    for round in 0..rounds {
        // A process leaves the caches as it likes, so none always follows the same one.
        fastrand::shuffle(&mut order);
        for &index in &order {
            if round % cases[index].every == 0 {
                cases[index].run();
            }
        }
    }
    println!("{:<30} {:>6} {:>10} {:>7} {:>10} {:>7}", "", "runs", "median ms", "ratio", "p99 ms", "ratio");
    for case in &*cases {
        let [median, tail] = [50, 99].map(|percent| {
            (case.percentile(percent), case.percentile(percent) / cases[0].percentile(percent))
        });
        println!(
            "{:<30} {:>6} {:>10.3} {:>7.2} {:>10.3} {:>7.2}",
            case.name,
            case.times.len(),
            median.0,
            median.1,
            tail.0,
            tail.1
        );
    }
}
