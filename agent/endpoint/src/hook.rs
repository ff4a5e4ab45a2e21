//! A hook's request, from the vendor's payload to the vendor's reply. The daemon and the fallback share this.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use hookward_adapters::{Decoded, HookCall, Reply};
use hookward_events::{Confidence, Event, Obstacle, Os, Scope, Verdict, text};
use hookward_platform::random;
use hookward_policies::Capability;
use hookward_protocol::message::{Request, Response};
use hookward_store::{Channel, Witness};

use crate::call::Call;
use crate::endpoint::Endpoint;
use crate::follow::moved;
use crate::identity::Person;
use crate::policy::InForce;

/// After this long, a call's remaining events are not begun. The relay gave up on it long before.
const TIME_PER_CALL: Duration = Duration::from_secs(10);
pub const OUT_OF_TIME: &str = "there was not enough time for it";

pub struct Hook<'a> {
    pub call: Call<'a>,
    decoded: Decoded,
}

/// Each entry in a vendor's files is a channel of its own.
pub fn channel(agent: &str, scope: &str) -> Channel {
    let agent = hookward_adapters::vendor(agent).map_or("unknown", |vendor| vendor.id);
    Channel { name: format!("hook:{agent}:{}", scope.parse().unwrap_or(Scope::User)), is_hook: true }
}

pub fn response(reply: Reply, verdict: Verdict) -> Response {
    Response {
        stdout: reply.stdout,
        stderr: reply.stderr,
        exit_code: reply.exit_code,
        verdict: verdict.to_string(),
    }
}

fn witness(event: &Event) -> Witness {
    Witness { exact: event.confidence == Confidence::High, ..Witness::default() }
}

/// Why the relay does not have the whole payload, if it does not.
fn cut_short(request: &Request) -> Option<Obstacle> {
    match text::cut(&request.fault, 200) {
        "" => None,
        why if request.is_long() => Some(Obstacle::own_text(why)),
        why => Some(Obstacle::external(why)),
    }
}

impl<'a> Hook<'a> {
    /// The call still needs [`Call::prepare_to_keep`].
    pub fn judge(request: &Request, in_force: &'a InForce, person: &'a Person) -> Self {
        let start = Instant::now();
        let mut hook = Self::decode(request, in_force, person);
        let mut unreadable = Obstacle::gravest([cut_short(request), hook.decoded.unreadable.take()]);
        let mut events = std::mem::take(&mut hook.decoded.events).into_iter();
        while let Some(event) = events.next() {
            let witness = witness(&event);
            if start.elapsed() > TIME_PER_CALL && !hook.call.sightings.is_empty() {
                hook.call.add_unjudged(event, witness, &Obstacle::own_text(OUT_OF_TIME));
                hook.call.dropped += events.len() as i64;
                break;
            }
            hook.call.judge_whole(event, witness, unreadable.take());
        }
        hook
    }

    /// The call with its events, and no rule run.
    pub fn unjudged(
        request: &Request,
        in_force: &'a InForce,
        person: &'a Person,
        obstacle: &Obstacle,
    ) -> Self {
        let mut hook = Self::decode(request, in_force, person);
        for event in std::mem::take(&mut hook.decoded.events) {
            let witness = witness(&event);
            hook.call.add_unjudged(event, witness, obstacle);
        }
        hook
    }

    fn decode(request: &Request, in_force: &'a InForce, person: &'a Person) -> Self {
        let Request { agent, event, env, payload, .. } = request;
        let decoded = hookward_adapters::decode(&HookCall { agent, event, payload, env, os: Os::HOST });
        let capability = match (decoded.can_block, decoded.can_ask) {
            (true, true) => Capability::AskOrDeny,
            (true, false) => Capability::DenyOnly,
            (false, _) => Capability::TooLate,
        };
        let id = if request.call_id.is_empty() {
            random::hex(14)
        } else {
            text::cut(&request.call_id, 64).to_owned()
        };
        let mut call = Call::new(in_force, person, &id, channel(agent, &request.scope), capability);
        let caller = decoded.events.first().map_or("", |event| &event.source_agent);
        call.folder_variables = moved::in_call(env, caller, &decoded.transcript, &person.home.path);
        Self { call, decoded }
    }

    pub fn response(&self) -> Response {
        let verdict = self.call.response();
        response(self.decoded.reply(verdict, &self.call.message()), verdict)
    }
}

impl Endpoint {
    /// Judges and stores a hook's call. Where it can, it hands the reply to `send_early` first, which must not wait.
    /// Otherwise it gives the reply. It fails if there is no policy to judge by, and the relay then has a ready reply.
    pub fn answer_hook(
        &self,
        request: &Request,
        person: &Person,
        send_early: impl FnOnce(&[u8]),
    ) -> Result<Option<Vec<u8>>> {
        /// Any socket takes this much without waiting for its reader.
        const SHORT_REPLY: usize = 4096;
        let start = Instant::now();
        let in_force = self.in_force();
        ensure!(!in_force.is_missing(), "no policy is loaded");
        let mut hook = Hook::judge(request, &in_force, person);
        hook.call.prepare_to_keep();
        let reply = hook.response().encode();
        let mut taken = Duration::ZERO;
        let mut unsent = None;
        if hook.call.is_final() && reply.len() <= SHORT_REPLY {
            self.keep_behind(&mut hook.call, || {
                taken = start.elapsed();
                send_early(&reply);
            });
        } else {
            self.keep(&mut hook.call);
            taken = start.elapsed();
            unsent = Some(hook.response().encode());
        }
        self.moved.notice(&person.name, &hook.call.folder_variables);
        if let Some(sighting) = hook.call.sightings.first() {
            self.latencies.add(&person.name, &sighting.event.source_agent, taken);
        }
        Ok(unsent)
    }
}
