//! A hook's request, from the vendor's payload to the vendor's reply. The daemon and the fallback share this.

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use hookward_adapters::{Decoded, HookCall, Reply};
use hookward_events::{Confidence, Os, Scope, Verdict, text};
use hookward_platform::{random, users};
use hookward_policies::Power;
use hookward_relay::frame::Frame;
use hookward_relay::message::{Request, Response};
use hookward_store::{Channel, Witness};

use crate::call::Call;
use crate::endpoint::Endpoint;
use crate::identity::Person;
use crate::policy::InForce;
use crate::spool;
use crate::state::State;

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

impl<'a> Hook<'a> {
    pub fn judge(request: &Request, in_force: &'a InForce, person: &'a Person) -> Self {
        let Request { agent, event, env, payload, fault, .. } = request;
        let mut decoded = hookward_adapters::decode(&HookCall { agent, event, payload, env, os: Os::HOST });
        let power = match (decoded.can_block, decoded.can_ask) {
            (true, true) => Power::AskOrDeny,
            (true, false) => Power::DenyOnly,
            (false, _) => Power::TooLate,
        };
        let id = if request.call_id.is_empty() {
            random::hex(14)
        } else {
            text::cut(&request.call_id, 64).to_owned()
        };
        let mut call = Call::new(in_force, person, &id, channel(agent, &request.scope), power);
        let mut unreadable =
            Some(text::cut(fault, 200)).filter(|why| !why.is_empty()).or(decoded.unreadable.as_deref());
        for event in std::mem::take(&mut decoded.events) {
            let witness = Witness { exact: event.confidence == Confidence::High, ..Witness::default() };
            call.judge(event, witness, unreadable.take());
        }
        Self { call, decoded }
    }

    pub fn response(&self) -> Response {
        let verdict = self.call.response();
        response(self.decoded.reply(verdict, &self.call.message()), verdict)
    }
}

impl Endpoint {
    /// Judges and stores a hook's call, and hands `reply` the response and whether it must not wait to send it.
    /// Fails if there is no policy to judge by: the relay then applies `on_error`.
    pub fn answer_hook(
        &self,
        request: &Request,
        caller: users::Id,
        reply: impl FnOnce(&[u8], bool),
    ) -> Result<()> {
        /// Any socket takes this much without waiting for its reader.
        const SHORT_REPLY: usize = 4096;
        let (start, in_force, person) = (Instant::now(), self.in_force(), self.person(caller));
        ensure!(!in_force.is_missing(), "no policy is loaded");
        let mut hook = Hook::judge(request, &in_force, &person);
        let is_final = hook.call.sightings.iter().all(|sighting| sighting.judgement.is_final());
        let mut taken = Duration::ZERO;
        let reply = |bytes: &[u8], at_once| {
            taken = start.elapsed();
            reply(bytes, at_once);
        };
        match is_final.then(|| hook.response().encode()).filter(|bytes| bytes.len() <= SHORT_REPLY) {
            Some(bytes) => self.keep_behind(&mut hook.call, || reply(&bytes, true)),
            None => {
                self.keep(&mut hook.call);
                reply(&hook.response().encode(), false);
            }
        }
        if let Some(sighting) = hook.call.sightings.first() {
            self.latencies.add(&person.name, &sighting.event.source_agent, taken);
        }
        Ok(())
    }
}

/// `hookward judge-call`: the relay's child, for when no daemon answers. If this fails, the relay applies `on_error`.
pub fn fallback() -> Result<ExitCode> {
    let state = State::find();
    let frame = Frame::read_trusted(&mut io::stdin().lock())?;
    let (in_force, person) = (InForce::current(&state)?, Person::without_daemon(&state, &users::current()));
    let hook = Hook::judge(&Request::decode(&frame), &in_force, &person);
    let mut stdout = io::stdout().lock();
    stdout.write_all(&hook.response().encode())?;
    stdout.flush()?;
    spool::write(&state, &hook.call)?;
    // The relay waits for the end of this process, and freeing the rules one by one takes time.
    std::process::exit(0)
}
