//! Follows `docs/tutorial.md` as a reader would: one block of commands at a time, in one shell.

use std::fs;
use std::io::Write;
use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

use crate::rig::*;

const PAGE: &str = include_str!("../../docs/tutorial.md");
const BLOCK_ENDED: &str = "the block has ended";

/// A shell that exits at the first command that fails.
struct Shell {
    process: Child,
    log: PathBuf,
    /// Where in the log the output of the last block begins.
    block_start: usize,
}

impl Shell {
    fn start(device: &Device) -> Self {
        let log = device.home().join("shell.log");
        let output = fs::File::create(&log).unwrap();
        let programs = Path::new(HOOKWARD).parent().unwrap();
        let mut command = device.command("/bin/bash", &["-e"]);
        command.env("PATH", format!("{}:/usr/bin:/bin", programs.display()));
        command.stdin(Stdio::piped()).stdout(output.try_clone().unwrap()).stderr(output);
        Self { process: command.process_group(0).spawn().unwrap(), log, block_start: 0 }
    }

    fn run(&mut self, commands: &str) {
        self.block_start += self.output().len();
        writeln!(self.process.stdin.as_mut().unwrap(), "{commands}\necho {BLOCK_ENDED}").unwrap();
        eventually(&format!("these commands end:\n{commands}"), || {
            assert!(self.process.try_wait().unwrap().is_none(), "{commands}\n{}", self.output());
            self.output().contains(BLOCK_ENDED)
        });
    }

    fn output(&self) -> String {
        text(&fs::read(&self.log).unwrap()[self.block_start..])
    }

    /// Waits, since a program in the background prints after its block has ended.
    fn expect(&self, shown: &str) {
        let what = format!("the output shows:\n{shown}\nIt began with:\n{}", self.output());
        eventually(&what, || shows(&self.output(), shown));
    }
}

impl Drop for Shell {
    fn drop(&mut self) {
        let _ = killpg(Pid::from_raw(self.process.id() as i32), Signal::SIGKILL);
        let _ = self.process.wait();
    }
}

/// Whether `output` has the text of `shown` in order. There, `…` stands for anything.
fn shows(mut output: &str, shown: &str) -> bool {
    for piece in shown.split(['\n', '…']) {
        match output.split_once(piece) {
            Some((_, rest)) => output = rest,
            None => return false,
        }
    }
    true
}

#[test]
fn every_command_of_the_tutorial_works_and_prints_what_the_page_shows() {
    let device = Device::new();
    let settings = device.home().join(".claude/settings.json");
    write(&settings, "{ \"model\": \"mine\" }\n");
    let free_address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let page = PAGE.replace("127.0.0.1:8080", &free_address.to_string());

    let mut shell = Shell::start(&device);
    for block in page.split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("sh", commands) => shell.run(commands),
            ("text", shown) => shell.expect(shown),
            (language, _) => panic!("nothing checks a block of {language}"),
        }
    }

    shell.run("wait");
    assert_eq!(fs::read_to_string(&settings).unwrap(), "{ \"model\": \"mine\" }\n");
    assert!(device.home().join("hookward-tutorial/device/bundle.json").exists());
    assert!(!device.state().exists(), "the tutorial keeps to its own folder");
}
