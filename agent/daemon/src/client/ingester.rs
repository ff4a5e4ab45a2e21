//! How a command gets a verdict: from the daemon, else by judging itself, else the policy's `on_error`.

use std::io::{self, BufReader, ErrorKind, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use anyhow::Result;
use hookward_events::Verdict;
use hookward_pipeline::ingest::{self, Ruling, Submission};
use hookward_pipeline::{Person, PolicyInForce, ready_replies, spooled};
use hookward_platform::users;
use hookward_protocol::frame::Frame;
use hookward_protocol::message::{ReplyTable, SHORT_BYTES};
use hookward_store::spool;

use crate::services::Services;
use crate::state::{Role, State};
use crate::users::person_without_daemon;
use crate::{policy, secrets};

const DAEMON_WAIT: Duration = Duration::from_secs(1);
/// How long this process goes on judging by itself before it tries the daemon and reads the policy again.
const ALONE_FOR: Duration = Duration::from_secs(5);

pub struct Ingester {
    state: State,
    alone: Option<(Instant, Alone)>,
}

enum Alone {
    /// With the store, so that sequence rules work too.
    Storing(Box<Services>, Person),
    Spooling(Box<PolicyInForce>, Person),
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused)
}

impl Ingester {
    pub fn find() -> Self {
        Self { state: State::find(), alone: None }
    }

    pub fn ask(&mut self, submission: &Submission) -> Ruling {
        let answer = catch_unwind(AssertUnwindSafe(|| self.judged(submission)));
        let answer = answer.unwrap_or_else(|_| Err(anyhow::anyhow!("Hookward failed on this event")));
        answer.unwrap_or_else(|cause| self.give_up(submission, &cause))
    }

    fn judged(&mut self, submission: &Submission) -> Result<Ruling> {
        self.alone.take_if(|(since, _)| since.elapsed() > ALONE_FOR);
        let mut was_turned_away = false;
        let (_, alone) = match &self.alone {
            Some(alone) => alone,
            None => match self.ask_daemon(submission) {
                Ok(answer) => return Ok(answer),
                Err(error) => {
                    was_turned_away = !is_absent(&error) && submission.size() > SHORT_BYTES;
                    &*self.alone.insert((Instant::now(), self.go_alone(&error)?))
                }
            },
        };
        let answer = match alone {
            Alone::Storing(services, person) => services.calls.ingest(submission, person)?,
            Alone::Spooling(in_force, person) => {
                let (mut call, error) = ingest::judge(submission, in_force, person);
                crate::grants::apply(&self.state, &mut call, |_no_sequences| {});
                if was_turned_away && !call.is_final() {
                    call.doubt_sequences();
                }
                let ruling = match submission.output.as_ref().zip(call.sightings.first()) {
                    Some((output, sighting)) => {
                        let secrets =
                            secrets::read_here(&output.environment, in_force, person, &sighting.event);
                        ingest::screen_output(&mut call, output, &submission.fault, &secrets)
                    }
                    None => Ruling::of(&call, error),
                };
                if !call.sightings.is_empty() {
                    // The verdict stands whatever the disk does.
                    let _ = spool::write(&self.state.layout, &call.into_record());
                }
                ruling
            }
        };
        // An event that was too much for the daemon must not send the next ones past it.
        if was_turned_away {
            self.alone = None;
        }
        Ok(answer)
    }

    fn ask_daemon(&self, submission: &Submission) -> io::Result<Ruling> {
        let stream = hookward_protocol::connect(&self.state.layout.socket, DAEMON_WAIT)?;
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
            && let Ok(services) = Services::open(self.state.clone(), Role::Command)
        {
            let person = (*services.users.person(user.id)).clone();
            return Ok(Alone::Storing(services.into(), person));
        }
        Ok(Alone::Spooling(
            policy::files::current(&self.state)?.into(),
            person_without_daemon(&self.state, &user),
        ))
    }

    /// The spool gets a line that becomes a finding.
    fn give_up(&self, submission: &Submission, cause: &anyhow::Error) -> Ruling {
        let table = ReplyTable(std::fs::read(self.state.layout.replies()).unwrap_or_default());
        let reply = ready_replies::for_other_inputs(&table);
        let response = reply.verdict.parse().unwrap_or(Verdict::Pass);
        if let Ok(line) = spooled::unjudged_line(&submission.id, submission.channel, response) {
            let _ = hookward_protocol::spool::append(&self.state.layout, &line, true);
        }
        let message = if response == Verdict::Pass { String::new() } else { reply.stdout };
        Ruling {
            verdict: response,
            response,
            message,
            error: Some(format!("{cause:#}")),
            ..Ruling::default()
        }
    }
}
