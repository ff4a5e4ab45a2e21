//! A hook's request, from the vendor's payload to the vendor's reply. The daemon and the fallback share this.

use std::time::{Duration, Instant};

use hookward_adapters::{Decoded, HookCall, Reply};
use hookward_events::{Confidence, Event, Obstacle, Os, Verdict, text};
use hookward_policies::Capability;
use hookward_protocol::call_id;
use hookward_protocol::message::{Request, Response};

use crate::call::{Call, Looker};
use crate::channel::{Channel, Witness};
use crate::person::Person;
use crate::policy::PolicyInForce;

/// After this long, a call's remaining events are not begun. The relay gave up on it long before.
const TIME_PER_CALL: Duration = Duration::from_secs(10);
pub const OUT_OF_TIME: &str = "there was not enough time for it";

pub struct Hook<'a> {
    pub call: Call<'a>,
    /// The agent that really called, which may have loaded another agent's hook line.
    pub caller: String,
    decoded: Decoded,
    /// The reply that takes the place of a tool's output.
    replacement: Option<Reply>,
}

pub(crate) fn response(reply: Reply, verdict: Verdict) -> Response {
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
    /// With no `looker`, only the call's text is judged.
    pub fn judge(
        request: &Request,
        in_force: &'a PolicyInForce,
        person: &'a Person,
        mut looker: Option<Looker>,
    ) -> Self {
        let start = Instant::now();
        let mut hook = Self::decode(request, in_force, person);
        let mut unreadable = Obstacle::gravest([cut_short(request), hook.decoded.unreadable.take()]);
        let mut events = std::mem::take(&mut hook.decoded.events).into_iter();
        while let Some(event) = events.next() {
            let witness = witness(&event);
            if start.elapsed() > TIME_PER_CALL && !hook.call.sightings.is_empty() {
                hook.call.add_unjudged(event, witness, &Obstacle::own_text(OUT_OF_TIME));
                let not_begun = u32::try_from(events.len()).unwrap_or(u32::MAX);
                hook.call.dropped = hook.call.dropped.saturating_add(not_begun);
                break;
            }
            match &mut looker {
                Some(looker) if event.event_type.is_action() => {
                    hook.call.judge_on_machine(event, witness, unreadable.take(), looker);
                }
                _ => hook.call.judge(event, witness, unreadable.take()),
            }
        }
        hook
    }

    /// The call with its events, and no rule run.
    pub fn unjudged(
        request: &Request,
        in_force: &'a PolicyInForce,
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

    fn decode(request: &Request, in_force: &'a PolicyInForce, person: &'a Person) -> Self {
        let Request { agent, event, env, payload, .. } = request;
        let decoded = hookward_adapters::decode(&HookCall { agent, event, payload, env, os: Os::HOST });
        let capability = match (decoded.can_block, decoded.can_ask) {
            (true, true) => Capability::AskOrDeny,
            (true, false) => Capability::DenyOnly,
            (false, _) => Capability::TooLate,
        };
        let id = if request.call_id.is_empty() {
            call_id::new()
        } else {
            text::cut(&request.call_id, 64).to_owned()
        };
        let call = Call::new(in_force, person, &id, Channel::hook(agent, &request.scope), capability);
        let caller = decoded.events.first().map(|event| event.source_agent.clone()).unwrap_or_default();
        Self { call, caller, decoded, replacement: None }
    }

    /// Tells the model something along with a tool's result, where the agent allows that and no other reply is due.
    pub fn add_note(&mut self, event: &str, note: impl FnOnce() -> Option<String>) {
        let is_result =
            self.call.sightings.first().is_some_and(|sighting| sighting.event.event_type.is_result());
        if is_result
            && self.replacement.is_none()
            && let Some(vendor) = hookward_adapters::vendor(&self.caller)
        {
            self.replacement = note().and_then(|note| vendor.note_reply(event, &note));
        }
    }

    /// Where the agent says that it keeps this session's transcript. Empty if it does not say.
    pub fn transcript(&self) -> &str {
        &self.decoded.transcript
    }

    pub fn response(&self) -> Response {
        let verdict = self.call.response();
        let reply =
            self.replacement.clone().unwrap_or_else(|| self.decoded.reply(verdict, &self.call.message()));
        response(reply, verdict)
    }
}
