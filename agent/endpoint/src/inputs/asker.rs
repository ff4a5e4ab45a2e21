//! How a command gets a verdict: from the daemon, else by judging itself, else the policy's `on_error`.

use std::io::{self, BufReader, ErrorKind, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use anyhow::Result;
use hookward_events::Verdict;
use hookward_platform::users;
use hookward_protocol::frame::Frame;
use hookward_protocol::message::ReplyTable;
use hookward_protocol::message::SHORT_BYTES;

use super::ingest::{self, Answer, Submission};
use crate::endpoint::Endpoint;
use crate::identity::Person;
use crate::policy::InForce;
use crate::spool;
use crate::state::State;

const DAEMON_WAIT: Duration = Duration::from_secs(1);
/// How long this process goes on judging by itself before it tries the daemon and reads the policy again.
const ALONE_FOR: Duration = Duration::from_secs(5);

pub struct Asker {
    state: State,
    alone: Option<(Instant, Alone)>,
}

enum Alone {
    /// With the store, so that sequence rules work too.
    Storing(Box<Endpoint>, Person),
    Spooling(Box<InForce>, Person),
}

impl Drop for Alone {
    fn drop(&mut self) {
        if let Self::Storing(endpoint, _) = self {
            endpoint.report("store", endpoint.flush());
        }
    }
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused)
}

impl Asker {
    pub fn new() -> Self {
        Self { state: State::find(), alone: None }
    }

    pub fn ask(&mut self, submission: &Submission) -> Answer {
        let answer = catch_unwind(AssertUnwindSafe(|| self.judged(submission)));
        let answer = answer.unwrap_or_else(|_| Err(anyhow::anyhow!("Hookward failed on this event")));
        answer.unwrap_or_else(|cause| self.give_up(submission, &cause))
    }

    fn judged(&mut self, submission: &Submission) -> Result<Answer> {
        self.alone.take_if(|(since, _)| since.elapsed() > ALONE_FOR);
        let mut was_turned_away = false;
        let (_, alone) = match &self.alone {
            Some(alone) => alone,
            None => match self.ask_daemon(submission) {
                Ok(answer) => return Ok(answer),
                Err(error) => {
                    was_turned_away = !is_absent(&error) && submission.event.len() > SHORT_BYTES;
                    &*self.alone.insert((Instant::now(), self.go_alone(&error)?))
                }
            },
        };
        let answer = match alone {
            Alone::Storing(endpoint, person) => endpoint.ingest(submission, person)?,
            Alone::Spooling(in_force, person) => {
                let (mut call, error) = ingest::judge(submission, in_force, person);
                if was_turned_away && !call.is_final() {
                    call.doubt_sequences();
                }
                // The verdict stands whatever the disk does.
                let _ = spool::write(&self.state, &call);
                Answer::of(&call, error)
            }
        };
        // An event that was too much for the daemon must not send the next ones past it.
        if was_turned_away {
            self.alone = None;
        }
        Ok(answer)
    }

    fn ask_daemon(&self, submission: &Submission) -> io::Result<Answer> {
        let stream = hookward_protocol::connect(&self.state.0.socket, DAEMON_WAIT)?;
        stream.set_read_timeout(Some(DAEMON_WAIT))?;
        (&stream).write_all(&submission.encode())?;
        let reply = Frame::read_trusted(&mut BufReader::with_capacity(1024, &stream))?;
        Ok(serde_json::from_slice(reply.bytes("body"))?)
    }

    fn go_alone(&self, cause: &io::Error) -> Result<Alone> {
        let user = users::current();
        // A daemon that is there and does not answer may hold the store's lock.
        if is_absent(cause)
            && self.state.is_ours()
            && let Ok(endpoint) = Endpoint::open(self.state.clone(), false)
        {
            let person = (*endpoint.person(user.id)).clone();
            return Ok(Alone::Storing(endpoint.into(), person));
        }
        Ok(Alone::Spooling(InForce::current(&self.state)?.into(), Person::without_daemon(&self.state, &user)))
    }

    /// The spool gets a line that becomes a finding.
    fn give_up(&self, submission: &Submission, cause: &anyhow::Error) -> Answer {
        let table = ReplyTable(std::fs::read(self.state.0.replies()).unwrap_or_default());
        let reply = table.find("", ingest::OP).unwrap_or_default();
        let response = reply.verdict.parse().unwrap_or(Verdict::Pass);
        let _ = spool::write_unjudged(&self.state, &submission.id, submission.way.as_str(), response);
        let message = if response == Verdict::Pass { String::new() } else { reply.stdout };
        Answer {
            verdict: response,
            response,
            message,
            error: Some(format!("{cause:#}")),
            ..Answer::default()
        }
    }
}
