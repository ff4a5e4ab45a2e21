//! One hook call: who made it, what it reports, and how to answer it.

use hookward_events::{Confidence, Event, Obstacle, Os, Verdict, text};
use serde_json::Value;

use crate::hook_event::on;
use crate::loads::ServerHints;
use crate::normalize::Payload;
use crate::protocol::LABEL_BYTES;
use crate::{HookEvent, Meaning, Output, Reply, Vendor, json, vendor};

/// What `hookward-hook` was given.
pub struct HookCall<'a> {
    /// The agent and event on the hook's command line. Another agent may be running that line.
    pub agent: &'a str,
    pub event: &'a str,
    pub payload: &'a [u8],
    pub env: &'a [(String, String)],
    pub os: Os,
}

impl HookCall<'_> {
    /// Whether the agent was started with `option`, given as `--name` or `--name=value`. The relay passes the
    /// command line only for the calls in `hook-options.txt`.
    pub(crate) fn has_option(&self, option: &str) -> bool {
        let words = self.variable("command line").unwrap_or_default().lines();
        let words: Vec<&str> = words.take_while(|word| *word != "--").collect();
        words.contains(&option)
            || words.windows(2).any(|pair| option.split_once('=') == Some((pair[0], pair[1])))
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        self.env.iter().find(|(own, value)| own == name && !value.is_empty()).map(|(_, value)| value.as_str())
    }
}

#[derive(Debug)]
pub struct Decoded {
    /// At least one, with the real caller as `source_agent`. `id` and `user` are left empty.
    pub events: Vec<Event>,
    pub can_block: bool,
    pub can_ask: bool,
    /// Why the call could not be read in full. `events` has what could.
    pub unreadable: Option<Obstacle>,
    /// Where the agent says that it writes this session down. Empty if it does not say.
    pub transcript: String,
    /// What the tool returned, if the call reports a result.
    pub output: Option<Output>,
    pub server_hints: ServerHints,
    hook: HookEvent,
    neutral: &'static str,
}

impl Decoded {
    /// The answer, as the caller obeys it. Where it cannot ask, `Ask` denies; where it cannot block, nothing does.
    pub fn reply(&self, verdict: Verdict, message: &str) -> Reply {
        Reply::new(&self.hook, self.neutral, verdict, message)
    }
}

const UNKNOWN_EVENT: HookEvent = on("", Meaning::Other);

/// Reads a hook call. Whatever the payload, the result has an event and can be answered.
pub fn decode(call: &HookCall) -> Decoded {
    let json::Read { value, problem } = json::read(call.payload);
    let problem = problem.or_else(|| (!value.is_object()).then(|| "it is not a JSON object".to_owned()));
    let in_payload = problem.map(|why| Obstacle {
        cause: json::cause_of(&why),
        why: format!("the payload cannot be read in full: {why}"),
    });

    let (caller, mut hook) = match vendor(call.agent) {
        Some(entry) => entry.caller_of(call, &value),
        None => (None, UNKNOWN_EVENT),
    };
    let transcript =
        text::cut(json::text(&value, &["transcript_path", "transcriptPath"]), LABEL_BYTES).to_owned();
    // What an agent obeys from another agent's entry has not been tried.
    if caller.is_none_or(|caller| caller.id != call.agent) {
        hook.replacement = None;
    }
    let server_hints = ServerHints::in_payload(&value);
    let mut payload = Payload { call, caller, value };
    let (mut events, in_call) = payload.normalize(&hook);
    let output = Output::take(call, &hook, payload.fields().output, &mut payload.value);
    let unreadable = Obstacle::gravest([in_payload, in_call]);
    if unreadable.is_some() {
        events.iter_mut().for_each(|event| event.confidence = Confidence::Low);
    }

    let protocol = caller.map(|caller| caller.protocol);
    let unattended = protocol.map(|protocol| protocol.unattended).unwrap_or_default();
    hook.asks &= !events.iter().any(|event| unattended.contains(&event.permission_mode.as_str()));
    let neutral = protocol.map_or("", |protocol| protocol.neutral);
    Decoded {
        events,
        can_block: hook.can_block(),
        can_ask: hook.asks,
        unreadable,
        transcript,
        output,
        server_hints,
        hook,
        neutral,
    }
}

impl Vendor {
    /// The answer to `event` when its payload is not at hand.
    pub fn reply(&self, event: &str, verdict: Verdict, message: &str) -> Reply {
        Reply::new(self.event(event).unwrap_or(&UNKNOWN_EVENT), self.protocol.neutral, verdict, message)
    }

    pub(crate) fn known_events(&self) -> impl Iterator<Item = &'static HookEvent> + Clone {
        self.events.iter().chain(self.protocol.unhooked)
    }

    /// Some vendors spell one event in several ways, and one gives each spelling its own reply.
    fn event(&self, name: &str) -> Option<&'static HookEvent> {
        let letters = |name: &'_ str| name.replace('_', "").to_ascii_lowercase();
        let mut known = self.known_events();
        known
            .clone()
            .find(|own| own.name == name)
            .or_else(|| known.find(|own| letters(own.name) == letters(name)))
    }

    /// Who ran this vendor's entry, and the event in that agent's terms.
    fn caller_of(&'static self, call: &HookCall, payload: &Value) -> (Option<&'static Vendor>, HookEvent) {
        let ours = self.event(call.event);
        let Some(guest) = self.protocol.guests.iter().find(|guest| (guest.protocol.is_caller)(call, payload))
        else {
            return (Some(self), ours.copied().unwrap_or(UNKNOWN_EVENT));
        };
        let alike = |ours: &HookEvent| guest.known_events().find(|theirs| theirs.meaning == ours.meaning);
        let theirs = guest.event(call.event).or_else(|| alike(ours?)).copied();
        (Some(guest), theirs.or(ours.map(|ours| on(ours.name, ours.meaning))).unwrap_or(UNKNOWN_EVENT))
    }
}
