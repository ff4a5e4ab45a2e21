//! The look-ups that a `hookward` child answers, since the relay itself runs no git and parses no settings.

use std::env;
use std::io::{self, Read, Write};
use std::process::{Command, Stdio};
use std::time::Instant;

use super::question::Answer;

/// Each takes the milliseconds that it may use as its argument, and the request on standard input.
pub const UNSAVED_COMMAND: &str = "unsaved-work";
pub const IDENTIFY_COMMAND: &str = "identify-call";
const ANSWER_BYTES: u64 = 16 * 1024;

pub fn ask(subcommand: &str, request: &str, deadline: Instant) -> io::Result<Answer> {
    let Some(time_left) = deadline.checked_duration_since(Instant::now()) else { return Ok(Answer::Failed) };
    let program = env::current_exe()?.with_file_name(format!("hookward{}", env::consts::EXE_SUFFIX));
    let mut command = Command::new(program);
    command.arg(subcommand).arg(time_left.as_millis().to_string());
    // A program that is missing says nothing of the work, so that is no "there is none".
    let started = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
    let Ok(mut child) = started else { return Ok(Answer::Failed) };
    if let Some(mut stdin) = child.stdin.take() {
        // If it ends without reading, its status says so.
        let _ = stdin.write_all(request.as_bytes());
    }
    let mut text = String::new();
    let was_read =
        child.stdout.take().is_some_and(|out| out.take(ANSWER_BYTES).read_to_string(&mut text).is_ok());
    Ok(if child.wait()?.success() && was_read { Answer::Text(text) } else { Answer::Failed })
}
