//! Running each hook line that is installed, as its agent would, with a call that the daemon only echoes.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hookward_adapters::setup::HOOK_PROGRAM;
use hookward_daemon::selftest::Echo;
use hookward_events::Os;
use hookward_events::text::count;
use hookward_installer::Format;
use hookward_platform::users::User;
use hookward_platform::{files, process};
use hookward_protocol::message::SELFTEST_PAYLOAD;
use serde_json::Value;

use super::check::Check;

const CHECK: &str = "hook lines";
const DEADLINE: Duration = Duration::from_secs(20);
const GIT_BASH: &str = r"C:\Program Files\Git\bin\bash.exe";
const POWERSHELL: &str = r"C:\Windows\System32\WindowsPowerShell\v1.0\powershell.exe";
const CMD: &str = r"C:\Windows\System32\cmd.exe";

/// One check for each file that has lines. A plugin has none: it starts the hook itself.
pub fn check_all(hook_files: &[PathBuf], user: &User) -> Vec<Check> {
    let mut checks = Vec::new();
    for file in hook_files {
        let run = |commands: Vec<Command>| {
            let lines = count(commands.len(), "call");
            commands.into_iter().try_for_each(|command| check_call(command, user))?;
            Ok(format!("{lines} from {} reached the daemon, and the replies came back", file.display()))
        };
        match commands_in(file) {
            Ok(commands) if commands.is_empty() => {}
            commands => checks
                .push(Check::of(CHECK, commands.and_then(run).with_context(|| file.display().to_string()))),
        }
    }
    if checks.is_empty() {
        checks.push(Check::skipped(CHECK, "no hook is installed"));
    }
    checks
}

/// Fails unless the payload reaches the daemon, and the output and exit code of its reply come back.
pub fn check_call(command: Command, user: &User) -> Result<()> {
    let shown = format!("{command:?}");
    let output = process::run(command, None, SELFTEST_PAYLOAD.to_vec(), DEADLINE).context(shown.clone())?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    let echo: Echo = serde_json::from_slice(&output.stdout).ok().with_context(|| {
        format!("{shown} got no reply from the daemon ({}). {}", output.status, complaint.trim())
    })?;
    ensure!(echo.user == user.name, "the daemon took the caller for {}", echo.user);
    ensure!(
        output.status.code() == Some(echo.exit_code.into()),
        "{shown} ended with {}, where a deny needs {}",
        output.status,
        echo.exit_code
    );
    Ok(())
}

fn commands_in(file: &Path) -> Result<Vec<Command>> {
    let text = files::read_text(file)?;
    let path = file.to_string_lossy();
    let mut commands = Vec::new();
    match file.extension().and_then(|extension| extension.to_str()) {
        _ if !text.contains(HOOK_PROGRAM) => {}
        Some("json" | "jsonc" | "toml" | "yaml" | "yml") => {
            collect(&Format::of(&path).parse(&text)?, &mut commands)
        }
        Some("ps1") => commands
            .push(with_words(POWERSHELL, ["-NoProfile", "-ExecutionPolicy", "Bypass", "-File", &path])),
        None => commands.push(Command::new(file)),
        Some(_) => {}
    }
    Ok(commands)
}

fn collect(value: &Value, commands: &mut Vec<Command>) {
    let program = value["exec"].as_str().or(value["command"].as_str());
    if let (Some(program), Some(words)) = (program, value["args"].as_array()) {
        let words = Vec::from_iter(words.iter().filter_map(Value::as_str));
        if is_our_line(&format!("{program} {}", words.join(" "))) {
            commands.push(with_words(program, words));
        }
        return;
    }
    match value {
        Value::String(line) if is_our_line(line) => commands.extend(in_its_shells(line)),
        Value::Array(items) => items.iter().for_each(|item| collect(item, commands)),
        Value::Object(fields) => fields.values().for_each(|field| collect(field, commands)),
        _ => {}
    }
}

fn is_our_line(line: &str) -> bool {
    line.contains(HOOK_PROGRAM) && line.contains(" --scope ")
}

/// On Windows, each form of line is written for one shell, or for all where the agent's is not known.
fn in_its_shells(line: &str) -> Vec<Command> {
    let powershell = || with_words(POWERSHELL, ["-NoProfile", "-NonInteractive", "-Command", line]);
    let bash = || Path::new(GIT_BASH).exists().then(|| with_words(GIT_BASH, ["-c", line]));
    let cmd = || {
        let mut command = with_words(CMD, ["/d", "/s", "/c"]);
        process::add_verbatim(&mut command, &format!("\"{line}\""));
        command
    };
    if Os::HOST != Os::Windows {
        vec![with_words("/bin/sh", ["-c", line])]
    } else if line.starts_with("& ") || line.starts_with("if (") {
        vec![powershell()]
    } else if line.starts_with(['\'', '[']) {
        bash().into_iter().collect()
    } else if line.contains('\\') {
        vec![cmd()]
    } else {
        [cmd(), powershell()].into_iter().chain(bash()).collect()
    }
}

fn with_words<'a>(program: &str, words: impl IntoIterator<Item = &'a str>) -> Command {
    let mut command = Command::new(program);
    command.args(words);
    command
}
