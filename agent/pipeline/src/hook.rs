//! A hook's request, from the vendor's payload to the vendor's reply. The daemon and the fallback share this.

use std::time::{Duration, Instant};

use hookward_adapters::{Decoded, HookCall, Output, Reply};
use hookward_events::{Confidence, Event, Obstacle, Os, Verdict, text};
use hookward_masking::json::edit_value;
use hookward_policies::Capability;
use hookward_protocol::call_id;
use hookward_protocol::message::{MESSAGE_BYTES, Request, Response};

use crate::call::{Call, Looker};
use crate::channel::{Channel, Witness};
use crate::identify;
use crate::masking::{Delivery, Secrets, Treatment};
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
    /// Why a result may not have been read in full.
    obstacle: Option<Obstacle>,
    /// The reply that takes the place of a tool's output.
    replacement: Option<Reply>,
    /// An output with no secret, to which a note could still be added.
    unchanged: Option<Output>,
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
        mut looker: Option<&mut Looker>,
    ) -> Self {
        let start = Instant::now();
        let mut hook = Self::decode(request, in_force, person);
        let mut unreadable = Obstacle::gravest([cut_short(request), hook.decoded.unreadable.take()]);
        let is_oversize = request.payload.len() > MESSAGE_BYTES;
        let oversize = is_oversize.then(|| Obstacle::own_text("it is larger than the limit of 16 MiB"));
        hook.obstacle = Obstacle::gravest([oversize, unreadable.clone()]);
        let mut events = std::mem::take(&mut hook.decoded.events);
        if let Some(looker) = &mut looker {
            let hints = &hook.decoded.server_hints;
            identify::fill_in(&mut events, hints, &in_force.policy, &hook.call.context(), |own| {
                looker.ask(own)
            });
        }
        let mut events = events.into_iter();
        while let Some(event) = events.next() {
            let witness = witness(&event);
            if start.elapsed() > TIME_PER_CALL && !hook.call.sightings.is_empty() {
                hook.call.add_unjudged(event, witness, &Obstacle::own_text(OUT_OF_TIME));
                let not_begun = u32::try_from(events.len()).unwrap_or(u32::MAX);
                hook.call.dropped = hook.call.dropped.saturating_add(not_begun);
                hook.call.digest = None;
                break;
            }
            match &mut looker {
                Some(looker) if event.event_type.is_action() => {
                    hook.call.judge_on_machine(event, witness, unreadable.take(), looker);
                }
                _ => hook.call.judge(event, witness, unreadable.take()),
            }
        }
        if let Some(looker) = looker {
            hook.call.bind_to_files(looker);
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
        if let Some(output) = hook.decoded.output.take().filter(Output::can_be_replaced) {
            hook.replacement = hook.call.withhold(obstacle).and_then(|reason| output.withheld(&reason));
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
        Self { call, caller, decoded, obstacle: None, replacement: None, unchanged: None }
    }

    /// Whether the call has a tool's output that [`Self::screen_output`] would search.
    fn has_output(&self) -> bool {
        let Channel::Hook { scope, .. } = self.call.channel else { return false };
        self.decoded.output.as_ref().is_some_and(|output| !output.is_repeated(scope))
            && self.call.in_force.searches_output()
    }

    /// Adds the findings about a tool's output, and makes the reply that masks or withholds it. Every judged call goes
    /// through this. `secrets` is asked only if there is something to search.
    pub fn screen_output<E>(&mut self, secrets: impl FnOnce(&Event) -> Result<Secrets, E>) -> Result<(), E> {
        let is_searched = self.has_output();
        let Some(mut output) = self.decoded.output.take() else { return Ok(()) };
        let is_extra_call = output.is_extra_call;
        if is_extra_call {
            // The call that reports this result has these findings already.
            for sighting in &mut self.call.sightings {
                sighting.judgement = Default::default();
            }
        }
        if is_searched && let Some(sighting) = self.call.sightings.first() {
            let secrets = secrets(&sighting.event)?;
            let delivery =
                Delivery { can_be_replaced: output.can_be_replaced(), obstacle: self.obstacle.take() };
            let treatment =
                self.call.screen(delivery, &secrets, &mut |edit| edit_value(&mut output.value, edit));
            match treatment {
                Treatment::Unchanged => self.unchanged = Some(output),
                Treatment::Masked => self.replacement = output.into_reply(),
                Treatment::Withheld(reason) => self.replacement = output.withheld(&reason),
            }
        }
        if is_extra_call {
            self.call.sightings.retain(|sighting| !sighting.judgement.findings.is_empty());
        }
        Ok(())
    }

    /// Tells the model something along with a tool's result, where the agent allows that and no other reply is due.
    pub fn add_note(&mut self, event: &str, note: impl FnOnce() -> Option<String>) {
        if let Some(output) = self.unchanged.take().filter(Output::can_carry_note) {
            self.replacement = note().and_then(|note| output.with_note(&note));
            return;
        }
        let is_result =
            self.call.sightings.first().is_some_and(|sighting| sighting.event.event_type.is_result());
        if is_result
            && self.replacement.is_none()
            && let Some(vendor) = hookward_adapters::vendor(&self.caller)
            && vendor.takes_notes()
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
