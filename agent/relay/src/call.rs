//! One hook call from start to end: the daemon, else a child, else the table of replies.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufReader, ErrorKind, IsTerminal, Write};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant, SystemTime};
use std::{env, fs, thread};

use crate::frame::Frame;
use crate::layout::Layout;
use crate::message::{FALLBACK_COMMAND, ReplyTable, Request, Response};
use crate::system::{self, Stream, Until};
use crate::{payload, spool};

// From the start of the process. Together they keep the answer inside 3 s, the shortest timeout of any agent.
const PAYLOAD_BY: Duration = Duration::from_millis(1500);
const DAEMON_BY: Duration = Duration::from_millis(2000);
const ANSWER_BY: Duration = Duration::from_millis(2800);
const DAEMON_WAIT: Duration = Duration::from_secs(1);
const LAST_LOOK: Duration = Duration::from_millis(20);

const PASSED_VARIABLES: &str = include_str!("../../../adapters/hook-env.txt");
const USAGE: &str = "usage: hookward-hook AGENT EVENT [--scope managed|user|project]\n\n\
    AI agents run this with a call on standard input. `hookward hook install` sets that up.";

/// Gives the exit code.
pub fn main() -> u8 {
    let start = Instant::now();
    let arguments: Vec<String> =
        env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    let response = match arguments.first().map(String::as_str) {
        Some("--version" | "-V") => says(concat!("hookward-hook ", env!("CARGO_PKG_VERSION"))),
        Some("--help" | "-h") => says(USAGE),
        None if io::stdin().is_terminal() => says(USAGE),
        _ => answer(&arguments, start),
    };
    // An agent that has stopped listening is past caring, and must not see a crash.
    let _ = io::stdout().write_all(response.stdout.as_bytes()).and_then(|()| io::stdout().flush());
    let _ = io::stderr().write_all(response.stderr.as_bytes());
    response.exit_code
}

fn says(text: &str) -> Response {
    Response { stdout: format!("{text}\n"), ..Response::default() }
}

/// Agents read the usual exit code of a usage error as a deny, so words that we do not know are passed over.
fn answer(arguments: &[String], start: Instant) -> Response {
    let word = |index: usize| arguments.get(index).map_or("", String::as_str);
    let scope = arguments.iter().enumerate().find_map(|(index, flag)| match flag.as_str() {
        "--scope" => Some(word(index + 1)),
        flag => flag.strip_prefix("--scope="),
    });
    let (payload, fault) = payload::read(system::read_until(io::stdin(), start + PAYLOAD_BY));
    let request = Request {
        call_id: mint_id().into(),
        agent: word(0).into(),
        event: word(1).into(),
        scope: scope.unwrap_or("user").into(),
        env: passed_variables(),
        payload: &payload,
        fault: fault.into(),
    };
    let (layout, message) = (Layout::find(), request.encode());
    let mut awaited = None;
    ask_daemon(&layout, &message, (Instant::now() + DAEMON_WAIT).min(start + DAEMON_BY), &mut awaited)
        .or_else(|| ask_child(message, start + ANSWER_BY))
        // A call of megabytes takes the child as long as the daemon, which began a second earlier.
        .or_else(|| hear(&awaited?, (start + ANSWER_BY).max(Instant::now() + LAST_LOOK)).ok()?)
        .unwrap_or_else(|| give_up(&layout, &request))
}

fn passed_variables() -> Vec<(String, String)> {
    PASSED_VARIABLES
        .lines()
        .filter(|name| !name.is_empty() && !name.starts_with('#'))
        .filter_map(|name| Some((name.to_owned(), env::var(name).ok()?)))
        .collect()
}

fn now_millis() -> u128 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis()
}

/// Time first, so that the store's indexes grow at one end.
pub(crate) fn mint_id() -> String {
    format!("{:012x}{:016x}", now_millis(), RandomState::new().hash_one(std::process::id()))
}

/// Leaves the connection in `awaited` if the daemon has the whole call.
fn ask_daemon(
    layout: &Layout,
    message: &[u8],
    deadline: Instant,
    awaited: &mut Option<Stream>,
) -> Option<Response> {
    if spool::daemon_just_stalled(layout) {
        return None;
    }
    let mut exchange = || {
        let stream = system::connect(&layout.socket, DAEMON_WAIT / 2)?;
        Until(&stream, deadline).write_all(message)?;
        hear(awaited.insert(stream), deadline)
    };
    exchange().unwrap_or_else(|error| {
        if matches!(error.kind(), ErrorKind::TimedOut | ErrorKind::WouldBlock) {
            spool::mark_stalled(layout);
        }
        None
    })
}

fn hear(daemon: &Stream, deadline: Instant) -> io::Result<Option<Response>> {
    Frame::read_trusted(&mut BufReader::with_capacity(2048, Until(daemon, deadline)))
        .map(|frame| Response::decode(&frame))
}

fn ask_child(message: Vec<u8>, deadline: Instant) -> Option<Response> {
    let program = env::current_exe().ok()?.with_file_name(format!("hookward{}", env::consts::EXE_SUFFIX));
    let mut command = Command::new(program);
    command.arg(FALLBACK_COMMAND).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().ok()?;
    let (mut stdin, stdout) = (child.stdin.take()?, child.stdout.take()?);
    thread::Builder::new().spawn(move || stdin.write_all(&message)).ok()?;
    let mut output = BufReader::new(system::read_until(stdout, deadline));
    let response = Frame::read_trusted(&mut output).ok().as_ref().and_then(Response::decode);
    // The child answers first and spools afterwards. Its answer stands even if the disk then holds it up.
    if io::copy(&mut output, &mut io::sink()).is_ok() {
        let _ = child.try_wait();
    } else if response.is_none() {
        let _ = child.kill();
    }
    response
}

/// Nobody could judge the call. It gets the policy's `on_error`, and the spool a line that becomes a finding.
fn give_up(layout: &Layout, request: &Request) -> Response {
    if layout.is_squatted() {
        return Response::default();
    }
    let table = ReplyTable(fs::read(layout.replies()).unwrap_or_default());
    let response = table.find(&request.agent, &request.event).unwrap_or_default();
    let name = |text: &str| -> String {
        text.chars().filter(|c| c.is_ascii_alphanumeric() || "-_.:".contains(*c)).take(64).collect()
    };
    let line = format!(
        r#"{{"version":{},"call_id":"{}","returned":"{}","unjudged":{{"agent":"{}","event":"{}","time":{}}}}}"#,
        spool::VERSION,
        request.call_id,
        if response.verdict == "deny" { "deny" } else { "pass" },
        name(&request.agent),
        name(&request.event),
        now_millis(),
    );
    let _ = spool::append(layout, line.as_bytes(), true);
    response
}
