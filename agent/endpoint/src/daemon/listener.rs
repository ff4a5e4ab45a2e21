//! The socket's side of the daemon. A thread blocked in `accept` answers sooner than any runtime can, so there is
//! always one, and more are started while calls overlap. What each user may occupy is bounded.

use std::collections::HashMap;
use std::io::{self, BufReader, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use hookward_platform::socket::{self, Listener, Peer, Stream};
use hookward_platform::users::Id;
use hookward_relay::frame::{Frame, Writer};
use hookward_relay::payload::PAYLOAD_BYTES;
use hookward_relay::{Until, message};

use crate::endpoint::Endpoint;
use crate::inputs::ingest::{self, Submission};
use crate::{lock, request};

const SPARE_THREADS: usize = 3;
// For each user. A hook that is refused goes on to its fallback.
const CONNECTIONS: usize = 128;
const BYTES: usize = 2 * PAYLOAD_BYTES;
/// Hook calls, and other requests, that are worked on at once. The rest wait their turn.
const AT_ONCE: [usize; 2] = [4, 3];
const TIME_TO_SEND: Duration = Duration::from_secs(5);
/// Zero would mean for ever.
const NO_WAIT: Duration = Duration::from_millis(10);

#[derive(Default)]
struct Share {
    connections: usize,
    bytes: usize,
    working: [usize; 2],
}

struct Server {
    endpoint: Arc<Endpoint>,
    listener: Listener,
    waiting_threads: AtomicUsize,
    shares: Mutex<HashMap<Id, Share>>,
    turn_is_free: Condvar,
}

pub fn start(endpoint: Arc<Endpoint>) -> Result<()> {
    let layout = &endpoint.state.0;
    let listener = socket::listen(&layout.socket, layout.machine)
        .with_context(|| format!("cannot listen on {}", layout.socket.display()))?;
    let (waiting_threads, shares, turn_is_free) = Default::default();
    Ok(Arc::new(Server { endpoint, listener, waiting_threads, shares, turn_is_free }).add_thread()?)
}

impl Server {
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
        let peer = socket::peer(stream)?;
        let mut claim = Claim::new(self, peer.id);
        if let Err(error) = self.answer(stream, peer, &mut claim) {
            claim.end_turn();
            send(stream, &Writer::default().field("error", format!("{error:#}")).finish(), TIME_TO_SEND);
        }
        Ok(())
    }

    fn answer(&self, stream: &Stream, peer: Peer, claim: &mut Claim) -> Result<()> {
        claim.add_bytes(0)?;
        let mut input = BufReader::new(Until(stream, Instant::now() + TIME_TO_SEND));
        let frame = Frame::read(&mut input, |size| claim.add_bytes(size))?;
        let body = match &*frame.text("op") {
            message::HOOK => {
                claim.wait_for_turn(0);
                return self.endpoint.answer_hook(
                    &message::Request::decode(&frame),
                    peer.id,
                    |reply, at_once| send(stream, reply, if at_once { NO_WAIT } else { TIME_TO_SEND }),
                );
            }
            ingest::OP => {
                claim.wait_for_turn(0);
                let answer =
                    self.endpoint.ingest(&Submission::decode(&frame), &self.endpoint.person(claim.user))?;
                serde_json::to_vec(&answer)?
            }
            request::OP => {
                claim.wait_for_turn(1);
                let request = serde_json::from_slice(frame.bytes("body")).context(
                    "the daemon does not know this request. If Hookward was upgraded, restart the daemon",
                )?;
                serde_json::to_vec(&self.endpoint.answer(request, peer)?)?
            }
            _ => bail!("the daemon does not know this operation"),
        };
        claim.end_turn();
        send(stream, &Writer::default().field("body", body).finish(), TIME_TO_SEND);
        Ok(())
    }
}

/// A caller that has gone, or does not read, is past caring.
fn send(mut stream: &Stream, reply: &[u8], patience: Duration) {
    let _ = stream.set_write_timeout(Some(patience)).and_then(|()| stream.write_all(reply));
}

/// What one connection takes of its user's share, until it is dropped.
struct Claim<'a> {
    server: &'a Server,
    user: Id,
    bytes: usize,
    turn: Option<usize>,
}

impl<'a> Claim<'a> {
    fn new(server: &'a Server, user: Id) -> Self {
        lock(&server.shares).entry(user).or_default().connections += 1;
        Self { server, user, bytes: 0, turn: None }
    }

    fn add_bytes(&mut self, size: usize) -> io::Result<()> {
        let mut shares = lock(&self.server.shares);
        let share = shares.entry(self.user).or_default();
        if share.connections > CONNECTIONS || size > PAYLOAD_BYTES || share.bytes + size > BYTES {
            return Err(io::Error::other(format!(
                "past the limits for one user: {CONNECTIONS} connections, 64 MiB in one message and 128 MiB in all"
            )));
        }
        share.bytes += size;
        self.bytes += size;
        Ok(())
    }

    fn wait_for_turn(&mut self, lane: usize) {
        let is_busy = |shares: &mut HashMap<Id, Share>| {
            shares.entry(self.user).or_default().working[lane] >= AT_ONCE[lane]
        };
        let shares = self.server.turn_is_free.wait_while(lock(&self.server.shares), is_busy);
        shares.unwrap_or_else(PoisonError::into_inner).entry(self.user).or_default().working[lane] += 1;
        self.turn = Some(lane);
    }

    fn end_turn(&mut self) {
        let Some(lane) = self.turn.take() else { return };
        let mut shares = lock(&self.server.shares);
        let share = shares.entry(self.user).or_default();
        share.working[lane] -= 1;
        if share.connections > AT_ONCE[lane] {
            self.server.turn_is_free.notify_all();
        }
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.end_turn();
        let mut shares = lock(&self.server.shares);
        let share = shares.entry(self.user).or_default();
        share.connections -= 1;
        share.bytes -= self.bytes;
    }
}
