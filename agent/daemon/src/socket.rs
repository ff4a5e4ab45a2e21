//! The socket's side of the daemon. A thread blocked in `accept` answers sooner than any runtime can, so there is
//! always one, and more are started while calls overlap. [`crate::shares`] bounds what they take.

use std::io::{self, BufReader, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use hookward_events::json_size::has_too_many_parts;
use hookward_pipeline::Person;
use hookward_pipeline::ingest::{self, Submission};
use hookward_platform::socket::{self, Listener, Peer, Stream};
use hookward_platform::users::Id;
use hookward_protocol::frame::{Frame, Writer};
use hookward_protocol::lookup::{self, Question};
use hookward_protocol::{Until, message};

use crate::guard::HookCaller;
use crate::lookups::RelayLooks;
use crate::queries::{self, Query};
use crate::selftest;
use crate::services::Services;
use crate::shares::{Connection, Lane, SHARES, Turn};

const SPARE_THREADS: usize = 3;
/// A hook's payload can come to twenty times its size. The fallback judges a larger one, in the user's own memory.
const HOOK_BYTES: usize = 4 << 20;
/// The most that the answers to all the look-ups of one call may hold, and how many times that they take in memory.
const ANSWER_BYTES: usize = 2 * lookup::ROUND_BYTES;
const ANSWER_GROWTH: usize = 4;
/// The most that a field takes besides its value.
const FIELD_BYTES: usize = 320;
const TIME_TO_SEND: Duration = Duration::from_secs(5);
/// How long each kind of message waits for its turn. A long call is soon turned away, so that its fallback has time.
const SHORT_CALL_WAIT: Duration = Duration::from_secs(2);
const LONG_CALL_WAIT: Duration = Duration::from_millis(500);
const REQUEST_WAIT: Duration = Duration::from_secs(900);
/// Any socket takes this much without waiting for its reader.
const SHORT_REPLY: usize = 4096;
/// Zero would mean for ever.
const NO_WAIT: Duration = Duration::from_millis(10);

struct Server {
    services: Arc<Services>,
    listener: Listener,
    /// For the socket of a user's containers: that user. A container's root may be this machine's, so its peers count for nothing.
    containers_of: Option<Id>,
    waiting_threads: AtomicUsize,
}

pub fn start(services: Arc<Services>) -> Result<()> {
    let layout = &services.state.layout;
    let listener = socket::listen(&layout.socket, layout.machine)
        .with_context(|| format!("cannot listen on {}", layout.socket.display()))?;
    Ok(Server::start(services, listener, None)?)
}

/// Starts serving the sockets of any kits that are new.
pub fn serve_containers(services: &Arc<Services>) {
    for (user, listener) in services.containers.take_listeners() {
        if let Err(error) = Server::start(services.clone(), listener, Some(user)) {
            log::warn!("cannot serve the containers of user {user}: {error}");
        }
    }
}

impl Server {
    fn start(services: Arc<Services>, listener: Listener, containers_of: Option<Id>) -> io::Result<()> {
        Arc::new(Self { services, listener, containers_of, waiting_threads: AtomicUsize::new(0) })
            .add_thread()
    }

    fn add_thread(self: &Arc<Self>) -> io::Result<()> {
        let server = self.clone();
        self.waiting_threads.fetch_add(1, Ordering::SeqCst);
        let started = thread::Builder::new().name("socket".into()).spawn(move || server.accept_calls());
        started.map(drop).inspect_err(|_| _ = self.waiting_threads.fetch_sub(1, Ordering::SeqCst))
    }

    fn accept_calls(self: Arc<Self>) {
        loop {
            let Ok((stream, _)) = self.listener.accept() else {
                // Out of descriptors, most likely, which passes.
                thread::sleep(Duration::from_millis(50));
                continue;
            };
            if self.waiting_threads.fetch_sub(1, Ordering::SeqCst) == 1 {
                let _ = self.add_thread();
            }
            // After a panic the stream closes unanswered, and the relay goes on to its fallback.
            let _ = catch_unwind(AssertUnwindSafe(|| self.serve(&stream)));
            drop(stream);
            let keep = |waiting| (waiting < SPARE_THREADS).then_some(waiting + 1);
            if self.waiting_threads.fetch_update(Ordering::SeqCst, Ordering::SeqCst, keep).is_err() {
                return;
            }
        }
    }

    fn serve(&self, stream: &Stream) -> io::Result<()> {
        let peer = match self.containers_of {
            Some(id) => Peer { id, is_admin: false },
            None => socket::peer(stream)?,
        };
        if let Err(error) = self.answer(stream, peer) {
            send_at_once(stream, &Writer::default().field("error", format!("{error:#}")).finish());
        }
        Ok(())
    }

    fn answer(&self, stream: &Stream, peer: Peer) -> Result<()> {
        let mut connection = SHARES.connect(peer.id)?;
        let mut input = BufReader::new(Until(stream, Instant::now() + TIME_TO_SEND));
        let frame = Frame::read(&mut input, |size| connection.hold(size.saturating_add(FIELD_BYTES)))?;
        // Before the turn, since a directory may be slow to answer.
        let person = self.services.users.person(peer.id);
        match &*frame.text("op") {
            message::HOOK => self.answer_hook(stream, &frame, peer, &person, &mut connection)?,
            _ if self.containers_of.is_some() => bail!("a container's socket takes hook calls only"),
            ingest::OP => {
                let turn = turn_for_call(&frame, peer)?;
                let answer = self.services.calls.ingest(&Submission::decode(&frame), &person)?;
                drop(turn);
                send_body(stream, serde_json::to_vec(&answer)?);
            }
            queries::OP => self.answer_request(stream, frame.bytes("body"), peer)?,
            _ => bail!("the daemon does not know this operation"),
        }
        Ok(())
    }

    fn answer_hook(
        &self,
        stream: &Stream,
        frame: &Frame,
        peer: Peer,
        person: &Person,
        connection: &mut Connection,
    ) -> Result<()> {
        ensure!(frame.size() <= HOOK_BYTES, "the daemon leaves a call of more than 4 MiB to the fallback");
        let mut turn = turn_for_call(frame, peer)?;
        let is_short = Lane::for_message(frame.size()) == Lane::Short;
        let mut request = message::Request::decode(frame);
        if request.payload == message::SELFTEST_PAYLOAD {
            send_at_once(stream, &selftest::echo(&request, person).encode());
            return Ok(());
        }
        let caller = if self.containers_of.is_some() {
            self.services.containers.hear_from(stream, &request.agent);
            HookCaller::default()
        } else {
            // On this machine, no word of a user's changes which paths the rules take for `~`.
            request.container_home = "".into();
            self.services.guard.recognise(stream, &request.agent)
        };
        let mut relay = RelayLooks::new(stream);
        let mut room = ANSWER_BYTES;
        let mut look_up = |questions: &[Question]| {
            let mut ask_relay = || {
                let mut answers = relay.look_up(questions, |size| {
                    room = room.checked_sub(size).ok_or(io::ErrorKind::OutOfMemory)?;
                    connection.hold(size.saturating_mul(ANSWER_GROWTH))
                });
                self.services.guard.answer_refused_reads(&caller, person, questions, &mut answers);
                answers
            };
            // The user decides how long a look-up takes, so others have the turn meanwhile. A long call keeps its own,
            // since it holds much memory.
            if is_short { turn.lend_during(ask_relay) } else { ask_relay() }
        };
        let reply = self.services.calls.answer_hook(&request, person, &caller, &mut look_up)?.encode();
        if reply.len() <= SHORT_REPLY {
            send_at_once(stream, &reply);
        } else {
            // A caller that reads slowly must not keep its turn meanwhile.
            drop(turn);
            send(stream, &reply);
        }
        Ok(())
    }

    /// The turn lasts until the answer is sent, since that may be large.
    fn answer_request(&self, stream: &Stream, body: &[u8], peer: Peer) -> Result<()> {
        let parse = || -> Result<Query> {
            ensure!(peer.is_admin || !has_too_many_parts(body), "the request holds too many values");
            serde_json::from_slice(body).context(
                "the daemon does not know this request. If Hookward was upgraded, restart the daemon",
            )
        };
        // A request waits as text, since it takes many times that memory once it is parsed.
        let lane = match Lane::for_message(body.len()) {
            Lane::Long => Lane::Long,
            _ if matches!(parse()?, Query::Records { .. }) => Lane::Records,
            _ => Lane::Commands,
        };
        let _turn = SHARES.wait_for_turn(Some(peer.id), lane, REQUEST_WAIT)?;
        let answer = serde_json::to_vec(&queries::answer(&self.services, parse()?, peer)?)?;
        serve_containers(&self.services);
        send_body(stream, answer);
        Ok(())
    }
}

fn turn_for_call(frame: &Frame, peer: Peer) -> io::Result<Turn<'static>> {
    let lane = Lane::for_message(frame.size());
    SHARES.wait_for_turn(
        Some(peer.id),
        lane,
        if lane == Lane::Short { SHORT_CALL_WAIT } else { LONG_CALL_WAIT },
    )
}

fn send_body(stream: &Stream, body: Vec<u8>) {
    send(stream, &Writer::default().field("body", body).finish());
}

/// A caller that has gone, or does not read, is past caring.
fn send(stream: &Stream, reply: &[u8]) {
    let _ = Until(stream, Instant::now() + TIME_TO_SEND).write_all(reply);
}

/// For a reply that any socket takes without waiting for its reader.
fn send_at_once(mut stream: &Stream, reply: &[u8]) {
    let _ = stream.set_write_timeout(Some(NO_WAIT)).and_then(|()| stream.write_all(reply));
}
