//! The relay's side of the fallback: it starts the child, and takes the first answer, from it or from a late daemon.

use std::io::{self, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};
use std::{env, thread};

use hookward_protocol::frame::Frame;
use hookward_protocol::message::{FALLBACK_COMMAND, Progress, Response};
use hookward_protocol::{Stream, Until, lookup};

use crate::system;

/// On a machine so busy that the deadline has already passed, an answer that is there still counts.
const LAST_LOOK: Duration = Duration::from_millis(20);

enum News {
    Progress(Progress),
    FromChild(Response),
    ChildEnded,
    FromDaemon(Response),
}

/// How the wait went.
#[derive(Default)]
pub struct Heard {
    pub response: Option<Response>,
    pub is_from_daemon: bool,
    /// The last that the child reported.
    pub progress: Option<Progress>,
    /// Whether it crashed while it was judging.
    pub child_crashed: bool,
    pub timed_out: bool,
}

/// `daemon` is the connection on which the daemon may yet answer.
pub fn ask(message: Vec<u8>, daemon: Option<Stream>, deadline: Instant) -> Heard {
    let deadline = deadline.max(Instant::now() + LAST_LOOK);
    let (sender, news) = mpsc::channel();
    if let Some(daemon) = daemon {
        let sender = sender.clone();
        // Without this thread, the child's answer is the only one.
        let _ = thread::Builder::new().spawn(move || {
            if let Ok(Some(response)) = hear(&daemon, deadline) {
                let _ = sender.send(News::FromDaemon(response));
            }
        });
    }
    let mut child = start(message, sender);
    let mut heard = Heard::default();
    loop {
        match news.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            Ok(News::Progress(progress)) => heard.progress = Some(progress),
            // The child answers first and spools afterwards. Its answer stands even if the disk then holds it up.
            Ok(News::FromChild(response)) => heard.response = Some(response),
            Ok(News::ChildEnded) if heard.response.is_some() => break,
            Ok(News::ChildEnded) => {
                // Only a child that got as far as judging is ours for certain, and ends with its output.
                if heard.progress.is_some()
                    && let Some(child) = &mut child
                {
                    heard.child_crashed = child.wait().is_ok_and(system::is_crash);
                }
            }
            Ok(News::FromDaemon(_)) if heard.response.is_some() => {}
            Ok(News::FromDaemon(response)) => {
                heard.response = Some(response);
                heard.is_from_daemon = true;
                break;
            }
            Err(error) => {
                heard.timed_out = error == RecvTimeoutError::Timeout;
                break;
            }
        }
    }
    // A child whose answer is not used must not spool it as the one that the agent got.
    if let Some(child) = &mut child
        && (heard.response.is_none() || heard.is_from_daemon)
    {
        let _ = child.kill();
    }
    heard
}

/// `None` if the daemon refuses the call. Look-ups that it still asks for go unanswered, and it judges without them.
fn hear(daemon: &Stream, deadline: Instant) -> io::Result<Option<Response>> {
    let mut input = BufReader::with_capacity(2048, Until(daemon, deadline));
    loop {
        let frame = Frame::read_trusted(&mut input)?;
        if lookup::decode_questions(&frame).is_none() {
            return Ok(Response::decode(&frame));
        }
    }
}

fn start(message: Vec<u8>, sender: Sender<News>) -> Option<Child> {
    let program = env::current_exe().ok()?.with_file_name(format!("hookward{}", env::consts::EXE_SUFFIX));
    let mut command = Command::new(program);
    command.arg(FALLBACK_COMMAND).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().ok()?;
    let mut stdin = child.stdin.take()?;
    let mut stdout = BufReader::new(child.stdout.take()?);
    let exchange = move || {
        // A child that does not read the call gives no answer either, which is noticed below.
        let _ = stdin.write_all(&message);
        drop(stdin);
        drop(message);
        while let Ok(frame) = Frame::read_trusted(&mut stdout) {
            let progress = Progress::decode(&frame).map(News::Progress);
            if let Some(news) = progress.or_else(|| Response::decode(&frame).map(News::FromChild)) {
                let _ = sender.send(news);
            }
        }
        sender.send(News::ChildEnded)
    };
    thread::Builder::new().spawn(exchange).ok()?;
    Some(child)
}
