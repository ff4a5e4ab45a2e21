//! Running git in a repository that nobody has vouched for. It runs no program that the repository or its settings name.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use hookward_platform::process;

/// Each of these would otherwise let the repository's settings start a program.
const SAFE_SETTINGS: &[&str] = &[
    "core.fsmonitor=",
    "core.hooksPath=/dev/null",
    "diff.external=",
    "log.showSignature=false",
    "submodule.recurse=false",
];

pub struct GitRunner {
    /// The top of the working tree.
    pub root: PathBuf,
    /// Where git runs, from which the command's own paths start.
    folder: PathBuf,
    program: PathBuf,
    deadline: Instant,
}

/// The top of the working tree that holds this path.
pub fn root_of(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}

impl GitRunner {
    /// `None` if the folder is in no repository.
    pub fn at(folder: &Path, deadline: Instant) -> Result<Option<Self>> {
        let Some(root) = root_of(folder) else { return Ok(None) };
        // A project may have put a folder of its own on the PATH.
        let programs = env::var_os("PATH").unwrap_or_default();
        let mut programs = env::split_paths(&programs)
            .filter(|folder| folder.is_absolute() && (!folder.starts_with(root) || root.parent().is_none()))
            .map(|folder| folder.join(format!("git{}", env::consts::EXE_SUFFIX)));
        let program = programs.find(|program| program.is_file()).context("git is not on the PATH")?;
        Ok(Some(Self { root: root.to_owned(), folder: folder.to_owned(), program, deadline }))
    }

    /// What the command prints, in items that end with a zero byte or a line end. It must not read the working tree.
    pub fn list(&self, words: &[&str]) -> Result<Vec<String>> {
        items(self.run(&[], words)?)
    }

    /// Whether the command succeeds. It must not read the working tree.
    pub fn holds(&self, words: &[&str]) -> Result<bool> {
        Ok(self.run(&[], words)?.status.success())
    }

    /// As [`Self::list`], for a command that compares files, which git would pass through their filters.
    pub fn compare(&self, words: &[&str]) -> Result<Vec<String>> {
        items(self.run(&self.settings_without_filters()?, words)?)
    }

    fn settings_without_filters(&self) -> Result<Vec<String>> {
        // It exits with 1 if there is no filter.
        let output = self.run(&[], &["config", "--null", "--name-only", "--get-regexp", r"^filter\."])?;
        ensure!(matches!(output.status.code(), Some(0 | 1)), "git cannot read its settings");
        let mut settings = Vec::new();
        for key in String::from_utf8(output.stdout)?.split_terminator('\0') {
            ensure!(!key.contains('='), "a filter has a name that cannot be switched off");
            let value = if key.ends_with(".required") { "false" } else { "" };
            settings.push(format!("{key}={value}"));
        }
        Ok(settings)
    }

    fn run(&self, settings: &[String], words: &[&str]) -> Result<Output> {
        let mut command = Command::new(&self.program);
        command.current_dir(&self.folder).args(["--no-pager", "--no-optional-locks"]);
        for setting in SAFE_SETTINGS.iter().copied().chain(settings.iter().map(String::as_str)) {
            command.args(["-c", setting]);
        }
        let is_gits = |name: &OsString| name.as_encoded_bytes().starts_with(b"GIT_");
        for (name, _) in env::vars_os().filter(|(name, _)| is_gits(name)) {
            command.env_remove(name);
        }
        // A partial clone would fetch what it lacks, through a program that its settings may name.
        command.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "none").args(words);
        let time_left = self.deadline.saturating_duration_since(Instant::now());
        Ok(process::run(command, None, Vec::new(), time_left)?)
    }
}

fn items(output: Output) -> Result<Vec<String>> {
    ensure!(output.status.success(), "git failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    let text = String::from_utf8_lossy(&output.stdout);
    let end = if text.contains('\0') { '\0' } else { '\n' };
    Ok(text.split_terminator(end).map(str::to_owned).collect())
}
