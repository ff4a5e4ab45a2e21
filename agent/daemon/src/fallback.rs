//! `hookward judge-call`: the relay's child, for when no daemon answers. If it fails, the relay gives a ready reply.
//!
//! One thread judges while the other watches the clock. If time runs out, the processor time that the call has had
//! tells a call that is slow by its own text from one that an overloaded machine delays.

use std::convert::Infallible;
use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use hookward_events::{Obstacle, time};
use hookward_pipeline::hook::{Hook, OUT_OF_TIME};
use hookward_pipeline::{Looker, Person, PolicyInForce};
use hookward_platform::{resources, users};
use hookward_protocol::frame::Frame;
use hookward_protocol::lookup::Question;
use hookward_protocol::message::{Daemon, FALLBACK_GRACE, FALLBACK_TIME, Progress, Request};
use hookward_store::spool;

use crate::lookups::{self, OwnLooks};
use crate::state::State;
use crate::users::{moved, person_without_daemon};
use crate::{grants, policy, secrets};

/// A call is slow once it has had this much processor time, and as much as starting up took on this machine. An
/// ordinary call takes a fraction of either. A higher bar would let padding pass where the bare call is denied.
const SLOW_CALL: Duration = Duration::from_millis(20);
const LOOK_EVERY: Duration = Duration::from_millis(20);
/// The look-ups end this long before the deadline, which leaves time for the rules.
const TIME_AFTER_LOOKS: Duration = Duration::from_millis(200);
/// As much as the main thread has.
const STACK_BYTES: usize = 8 << 20;

pub fn run() -> Result<()> {
    let state = State::find();
    let frame = Frame::read_trusted(&mut io::stdin().lock())?;
    let request = Request::decode(&frame);
    let (in_force, person) = load(&state)?;
    let mut watch = Watch::start(&request);
    let (sender, judged) = mpsc::channel();
    let looks_end = (Instant::now() + lookups::TIME_PER_CALL).min(watch.deadline - TIME_AFTER_LOOKS);
    let judge = || {
        report(&request, Progress::Judging);
        let mut looks = OwnLooks::until(looks_end);
        let mut look_up = |questions: &[Question]| looks.look_up(questions);
        let mut looker = Looker::new(&in_force, &mut look_up);
        let mut hook = Hook::judge(&request, &in_force, &person, Some(&mut looker));
        let mut repository = None;
        hook.call.name_repositories(|event| {
            repository.get_or_insert_with(|| looker.repository_of(event, &person)).clone()
        });
        let Ok(()) = hook.screen_output(|event| {
            Ok::<_, Infallible>(secrets::read_here(&request.environment, &in_force, &person, event))
        });
        hook
    };
    thread::scope(|scope| {
        let worker = thread::Builder::new().stack_size(STACK_BYTES);
        let mut hook = match worker.spawn_scoped(scope, move || _ = sender.send(judge())) {
            Ok(_) => watch
                .wait_for(&judged)
                .unwrap_or_else(|obstacle| Hook::unjudged(&request, &in_force, &person, &obstacle)),
            Err(_) => judge(),
        };
        grants::apply(&state, &mut hook.call, |_no_sequences| {});
        // Only the daemon knows whether a sequence blocks the call. If it answers, the relay ends this process.
        if !hook.call.is_final() && request.daemon == Daemon::Working {
            thread::sleep(watch.time_left());
        }
        if !hook.call.is_final() && request.daemon != Daemon::Absent && watch.is_calls_doing() {
            hook.call.doubt_sequences();
        }
        let answered = send(&hook.response().encode());
        if !state.layout.container {
            hook.call.folder_variables = moved::in_hook(&request.env, &hook);
        }
        let has_nothing_to_keep = hook.call.sightings.is_empty();
        let is_done = answered.is_ok()
            && (has_nothing_to_keep || spool::write(&state.layout, &hook.call.into_record()).is_ok());
        // The relay waits for the end of this process. The worker may still be busy, and freeing the rules takes time.
        std::process::exit(if is_done { 0 } else { 1 })
    })
}

/// Compiling the rules takes most of this process's time, so all else that a call needs is loaded beside it.
fn load(state: &State) -> Result<(PolicyInForce, Person)> {
    let load_the_rest = || {
        hookward_shell::load_programs();
        person_without_daemon(state, &users::current())
    };
    thread::scope(|scope| {
        let helper = thread::Builder::new().spawn_scoped(scope, load_the_rest);
        let in_force = policy::files::current(state)?;
        // A user at their limit of threads still gets a verdict.
        let person = helper.ok().and_then(|helper| helper.join().ok()).unwrap_or_else(load_the_rest);
        Ok((in_force, person))
    })
}

fn send(frame: &[u8]) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(frame)?;
    stdout.flush()
}

/// An older relay would take the report for a failed answer.
fn report(request: &Request, progress: Progress) {
    if request.answer_by.is_some() {
        // If the relay has gone, sending the answer fails too.
        let _ = send(&progress.encode());
    }
}

/// `answer_by` is a time of day, and the clock may have been set since the relay read it.
fn time_until(answer_by: i64) -> Duration {
    let milliseconds = answer_by.saturating_sub(time::now());
    let distance = Duration::from_millis(milliseconds.unsigned_abs());
    if milliseconds >= 0 {
        distance.min(FALLBACK_TIME)
    } else if distance > FALLBACK_GRACE {
        // Had so much time really passed, the relay would have ended this process.
        FALLBACK_TIME
    } else {
        Duration::ZERO
    }
}

/// The time that the call may take, and the time that it has had.
struct Watch<'a> {
    request: &'a Request<'a>,
    deadline: Instant,
    processor_time_before: Duration,
    is_slow: bool,
}

impl<'a> Watch<'a> {
    fn start(request: &'a Request) -> Self {
        let deadline = Instant::now() + request.answer_by.map_or(FALLBACK_TIME, time_until);
        Self { request, deadline, processor_time_before: resources::processor_time(), is_slow: false }
    }

    fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    fn is_calls_doing(&self) -> bool {
        self.is_slow || self.request.is_long()
    }

    fn wait_for<'h>(&mut self, judged: &Receiver<Hook<'h>>) -> Result<Hook<'h>, Obstacle> {
        // A start that was slow must not cost an ordinary call its verdict, while the relay still listens.
        let mut patience = LOOK_EVERY;
        loop {
            match judged.recv_timeout(patience) {
                Ok(hook) => return Ok(hook),
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(Obstacle::own_text("Hookward failed on it"));
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
            let used = resources::processor_time().saturating_sub(self.processor_time_before);
            if !self.is_slow && used > SLOW_CALL.max(self.processor_time_before) {
                self.is_slow = true;
                report(self.request, Progress::Slow);
            }
            patience = self.time_left().min(LOOK_EVERY);
            if patience.is_zero() && self.is_calls_doing() {
                return Err(Obstacle::own_text(OUT_OF_TIME));
            } else if patience.is_zero() {
                return Err(Obstacle::external("the machine was too busy to judge it in time"));
            }
        }
    }
}
