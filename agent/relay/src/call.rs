//! One hook call from start to end: the daemon, else a child, else the table of replies.

use std::io::{self, BufReader, ErrorKind, IsTerminal, Write};
use std::time::{Duration, Instant, SystemTime};
use std::{env, fs};

use hookward_protocol::frame::Frame;
use hookward_protocol::layout::Layout;
use hookward_protocol::message::{
    Daemon, FALLBACK_GRACE, FALLBACK_TIME, MESSAGE_BYTES, Progress, ReplyTable, Request, Response,
};
use hookward_protocol::{Stream, Until, call_id, environment, lookup, spool};

use crate::child::{self, Heard};
use crate::system::Lookers;
use crate::{parent, payload, system};

// From the start of the process. Together they keep the answer inside 3 s, the shortest timeout of any agent.
const PAYLOAD_BY: Duration = Duration::from_millis(1500);
const DAEMON_BY: Duration = Duration::from_millis(2000);
const ANSWER_BY: Duration = FALLBACK_TIME.saturating_add(FALLBACK_GRACE);
const DAEMON_WAIT: Duration = Duration::from_secs(1);

/// Those that tell which agent calls, and those that move an agent's folder.
const PASSED_VARIABLES: &str =
    concat!(include_str!("../../../adapters/hook-env.txt"), include_str!("../../../adapters/folder-env.txt"));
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
    let layout = Layout::find();
    let container_home = layout.container.then(env::home_dir).flatten().unwrap_or_default();
    let request = Request {
        call_id: call_id::new().into(),
        agent: word(0).into(),
        event: word(1).into(),
        scope: scope.unwrap_or("user").into(),
        env: passed_variables().into_iter().chain(parent::command_line(word(0), word(1))).collect(),
        environment: if environment::goes_with(word(1)) {
            environment::of_this_process().into()
        } else {
            "".into()
        },
        container_home: container_home.to_string_lossy(),
        payload: &payload,
        fault: fault.into(),
        can_look: true,
        ..Request::default()
    };
    match ask_daemon(&layout, &request, start + DAEMON_BY) {
        Ok(response) => response,
        Err(silence) => fall_back(&layout, request, silence, start),
    }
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

/// Why the daemon has given no answer.
enum Silence {
    Absent,
    Refused,
    /// It did not take the whole call in time.
    NotReading,
    /// It has the call, and may yet answer on this connection.
    Working(Stream),
}

fn ask_daemon(layout: &Layout, request: &Request, at_the_latest: Instant) -> Result<Response, Silence> {
    let deadline = (Instant::now() + DAEMON_WAIT).min(at_the_latest);
    if spool::daemon_just_stalled(layout) {
        return Err(Silence::Absent);
    }
    let is_timeout = |error: &io::Error| matches!(error.kind(), ErrorKind::TimedOut | ErrorKind::WouldBlock);
    let stream = hookward_protocol::connect(&layout.socket, DAEMON_WAIT / 2)
        .map_err(|error| if is_timeout(&error) { Silence::NotReading } else { Silence::Absent })?;
    request
        .write_to(&mut Until(&stream, deadline))
        .map_err(|error| if is_timeout(&error) { Silence::NotReading } else { Silence::Refused })?;
    match converse(&stream, deadline, at_the_latest) {
        Ok(Some(response)) => Ok(response),
        Err(error) if is_timeout(&error) => Err(Silence::Working(stream)),
        Ok(None) | Err(_) => Err(Silence::Refused),
    }
}

/// Answers the daemon's look-ups until its reply comes. `None` if it refuses the call.
fn converse(stream: &Stream, mut deadline: Instant, at_the_latest: Instant) -> io::Result<Option<Response>> {
    let mut lookers = Lookers::default();
    let mut input = BufReader::with_capacity(2048, Until(stream, deadline));
    loop {
        let frame = Frame::read_trusted(&mut input)?;
        let Some(questions) = lookup::decode_questions(&frame) else { return Ok(Response::decode(&frame)) };
        // The time that the look-ups take is not the daemon's.
        deadline = (deadline + lookup::patience(&questions)).min(at_the_latest);
        input.get_mut().1 = deadline;
        lookers.answer(questions, stream, deadline);
    }
}

fn fall_back(layout: &Layout, mut request: Request, silence: Silence, start: Instant) -> Response {
    let daemon_timed_out = matches!(silence, Silence::NotReading | Silence::Working(_));
    let mut connection = None;
    request.daemon = match silence {
        Silence::Absent => Daemon::Absent,
        Silence::Refused | Silence::NotReading => Daemon::Busy,
        Silence::Working(stream) => {
            connection = Some(stream);
            Daemon::Working
        }
    };
    request.answer_by =
        i64::try_from(now_millis() + FALLBACK_TIME.saturating_sub(start.elapsed()).as_millis()).ok();
    let mut heard = child::ask(request.encode(), connection, start + ANSWER_BY);
    heard.timed_out |= daemon_timed_out;
    let is_own_text = is_own_doing(&request, &heard);
    // A call that is slow by itself says nothing of the daemon, and must not send the next ones past it.
    if daemon_timed_out && !heard.is_from_daemon && !is_own_text {
        spool::mark_stalled(layout);
    }
    if let Some(response) = heard.response {
        return response;
    }
    if layout.is_squatted() {
        return Response::default();
    }
    let table = ReplyTable(fs::read(layout.replies()).unwrap_or_default());
    let mut response = table.find(&request.agent, &request.event).unwrap_or_default();
    let mut cause = "";
    if is_own_text && let Some(for_own_text) = table.find_for_own_text(&request.agent, &request.event) {
        response = for_own_text;
        cause = r#","own_text":true"#;
    }
    spool_unjudged(layout, &request, &response, cause);
    response
}

/// Whether the call's own text is why it was not judged in time. If nobody could even begin, that is our install.
fn is_own_doing(request: &Request, heard: &Heard) -> bool {
    let was_tried = heard.timed_out || heard.progress.is_some();
    let is_cut_short = !request.fault.is_empty();
    let is_oversize_result = environment::goes_with(&request.event) && request.payload.len() > MESSAGE_BYTES;
    heard.child_crashed
        || is_oversize_result
        || heard.progress == Some(Progress::Slow)
        || (request.is_long() && (was_tried || is_cut_short))
}

/// Leaves a line that becomes a finding. `cause` is any further fields of it, as JSON.
fn spool_unjudged(layout: &Layout, request: &Request, response: &Response, cause: &str) {
    let name = |text: &str| -> String {
        text.chars().filter(|c| c.is_ascii_alphanumeric() || "-_.:".contains(*c)).take(64).collect()
    };
    let line = format!(
        r#"{{"version":{},"call_id":"{}","returned":"{}","unjudged":{{"agent":"{}","event":"{}","time":{}{cause}}}}}"#,
        spool::VERSION,
        request.call_id,
        if response.verdict == "deny" { "deny" } else { "pass" },
        name(&request.agent),
        name(&request.event),
        now_millis(),
    );
    let _ = spool::append(layout, line.as_bytes(), true);
}
