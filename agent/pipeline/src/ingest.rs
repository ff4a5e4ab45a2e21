//! One normalized event from a caller that waits for the verdict: `hookward ingest`, the socket, HTTP or the MCP
//! proxy. The daemon and a command that judges by itself share this.

use std::borrow::Cow;

use hookward_adapters::{json, sources};
use hookward_events::{Cause, Event, EventType, Obstacle, Os, Verdict, scrub, text};
use hookward_masking::json::edit_text;
use hookward_policies::{Capability, written};
use hookward_protocol::call_id;
use hookward_protocol::frame::{Frame, Writer};
use hookward_protocol::message::{MESSAGE_BYTES, TOO_LARGE};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::call::Call;
use crate::channel::{Channel, Witness};
use crate::identify;
use crate::masking::{Delivery, Secrets, Treatment};
use crate::person::Person;
use crate::policy::PolicyInForce;

/// The `op` of a frame that holds a [`Submission`]. The reply has a [`Ruling`] as `body`, or `error`.
pub const OP: &str = "ingest";
/// The tags that only a sender can know. All others are ours to give.
const SENDERS_TAGS: [&str; 3] = ["tool_error", "subagent", "permission_mode_elevated"];
/// As for a hook.
const LABEL_BYTES: usize = 4096;

pub struct Submission<'a> {
    /// The same if the caller has to judge the event itself after all, so that it is stored once.
    pub id: Cow<'a, str>,
    /// The API or the MCP proxy.
    pub channel: Channel,
    pub event: &'a [u8],
    /// Why the event is not whole; empty if it is.
    pub fault: Cow<'a, str>,
    /// From the MCP proxy: a server's message, which the event is the result of.
    pub output: Option<ServerOutput<'a>>,
}

pub struct ServerOutput<'a> {
    /// One line of JSON.
    pub line: Cow<'a, str>,
    /// The server's [environment](hookward_protocol::environment).
    pub environment: Cow<'a, str>,
}

impl<'a> Submission<'a> {
    pub fn new(channel: Channel, event: &'a [u8], fault: Option<&'a str>) -> Self {
        Self {
            id: call_id::new().into(),
            channel,
            event,
            fault: fault.unwrap_or_default().into(),
            output: None,
        }
    }

    pub fn size(&self) -> usize {
        self.event.len() + self.output.as_ref().map_or(0, |output| output.line.len())
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut frame = Writer::default()
            .field("op", OP)
            .field("id", &*self.id)
            .field("way", self.channel.to_string())
            .field("fault", &*self.fault)
            .field("event", self.event);
        if let Some(output) = &self.output {
            frame = frame.field("environment", &*output.environment).field("output", &*output.line);
        }
        frame.finish()
    }

    pub fn decode(frame: &'a Frame) -> Self {
        let is_proxy = frame.text("way") == Channel::McpProxy.to_string();
        let channel = if is_proxy { Channel::McpProxy } else { Channel::Api };
        let id = if frame.bytes("id").is_empty() { call_id::new().into() } else { frame.text("id") };
        let output = frame
            .has("output")
            .then(|| ServerOutput { line: frame.text("output"), environment: frame.text("environment") });
        Self { id, channel, event: frame.bytes("event"), fault: frame.text("fault"), output }
    }
}

/// What the sender of a [`Submission`] is told.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Ruling {
    pub rules: Vec<String>,
    /// What the policy asks for, whatever the mode.
    pub verdict: Verdict,
    /// What the caller is to do.
    pub response: Verdict,
    pub message: String,
    /// Why the event could not be read in full.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The [`ServerOutput`] with masks. A deny without this withholds it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub masked: Option<String>,
}

impl Ruling {
    pub fn of(call: &Call, error: Option<String>) -> Self {
        let mut ruling =
            Self { response: call.response(), message: call.message(), error, ..Self::default() };
        for sighting in &call.sightings {
            let summary = sighting.judgement.summary();
            ruling.rules.extend(Vec::<String>::deserialize(&summary["rules"]).unwrap_or_default());
            ruling.verdict = ruling.verdict.max(sighting.judgement.verdict);
        }
        ruling
    }
}

/// Searches the output of a judged submission. Its event is kept only if that gives a finding, since the call is on
/// record already.
pub fn screen_output(call: &mut Call, output: &ServerOutput, fault: &str, secrets: &Secrets) -> Ruling {
    for sighting in &mut call.sightings {
        sighting.judgement = Default::default();
    }
    let mut masked = None;
    let mut treatment = Treatment::Unchanged;
    if call.in_force.searches_output() {
        let obstacle = (!fault.is_empty()).then(|| Obstacle::own_text(text::cut(fault, 200)));
        let delivery = Delivery { can_be_replaced: true, obstacle };
        treatment = call.screen(delivery, secrets, &mut |edit| masked = edit_text(&output.line, edit));
    }
    call.sightings.retain(|sighting| !sighting.judgement.findings.is_empty());
    let mut ruling = Ruling { masked, ..Ruling::of(call, None) };
    if let Treatment::Withheld(reason) = treatment {
        ruling.message = reason;
    }
    ruling
}

/// The judged call, and why it could not be read in full.
pub fn judge<'a>(
    submission: &Submission,
    in_force: &'a PolicyInForce,
    person: &'a Person,
) -> (Call<'a>, Option<String>) {
    let Submission { id, channel, event, fault, .. } = submission;
    let fault = if event.len() > MESSAGE_BYTES { TOO_LARGE } else { fault };
    let json::Read { value, problem } = read_event(event.get(..MESSAGE_BYTES).unwrap_or(event));
    let stated = stated_capability(&value);
    let (event, invalid) = match written::event(value) {
        Ok(event) => (event, None),
        Err(why) => (Event::default(), Some(why)),
    };
    let is_ahead =
        event.event_type.is_action() || event.event_type == EventType::PromptUser || invalid.is_some();
    let capability = if is_ahead { stated.unwrap_or(Capability::DenyOnly) } else { Capability::TooLate };
    let cause_of = |why: &str| if why == TOO_LARGE { Cause::OwnText } else { json::cause_of(why) };
    let cut_short = (!fault.is_empty()).then(|| Obstacle { cause: cause_of(fault), why: fault.to_owned() });
    let not_whole = problem
        .map(|why| Obstacle { cause: cause_of(&why), why: format!("the event is not whole JSON: {why}") });
    let misshapen = invalid.or(stated.err().map(str::to_owned)).map(Obstacle::external);
    let mut unreadable = Obstacle::gravest([cut_short, not_whole, misshapen]);
    if let Some(obstacle) = &mut unreadable {
        obstacle.why = scrub(text::cut(&obstacle.why, 300)).into_owned();
    }
    let error = unreadable.as_ref().map(|obstacle| obstacle.why.clone());

    let event = normalized(event, *channel, person);
    let is_mcp_call = event.event_type == EventType::ToolCall && *channel == Channel::McpProxy;
    let mut call = Call::new(in_force, person, text::cut(id, 64), *channel, capability);
    let mut events = if is_mcp_call { sources::mcp_actions(event, Os::HOST) } else { vec![event] };
    identify::take_senders_word(&mut events);
    for event in events {
        call.judge(event, Witness::default(), unreadable.take());
    }
    (call, error)
}

/// Arguments that are given as JSON text have the same limits as the event around them.
fn read_event(bytes: &[u8]) -> json::Read {
    let mut event = json::read(bytes);
    if let Some(arguments) = event.value.get_mut("tool_input")
        && let Some(text) = arguments.as_str()
    {
        let json::Read { value, problem } = json::read(text.as_bytes());
        *arguments = if value.is_object() { value } else { Value::Null };
        if let Some(limit) = problem.filter(|why| json::cause_of(why) == Cause::OwnText) {
            event.problem = Some(limit);
        }
    }
    event
}

fn stated_capability(event: &Value) -> Result<Capability, &'static str> {
    match json::at(event, "caller_can").map(Value::as_str) {
        None | Some(Some("deny")) => Ok(Capability::DenyOnly),
        Some(Some("ask")) => Ok(Capability::AskOrDeny),
        Some(Some("record")) => Ok(Capability::TooLate),
        _ => Err("`caller_can` must be \"deny\", \"ask\" or \"record\""),
    }
}

fn normalized(mut event: Event, channel: Channel, person: &Person) -> Event {
    event.id = String::new();
    event.source_type = channel.source_type();
    // Each finding has a copy of these.
    for label in [&mut event.session_id, &mut event.project_path, &mut event.cwd] {
        *label = text::cut(label, LABEL_BYTES).to_owned();
    }
    event.tags.retain(|tag| SENDERS_TAGS.contains(&tag.as_str()));
    if event.event_type == EventType::NetworkIndicator {
        event.tag("network");
    }
    if person.is_anonymous() {
        event.tag(sources::UNAUTHENTICATED);
    }
    if !sources::is_known(&event.source_agent) {
        let claimed = std::mem::take(&mut event.source_agent);
        sources::mark_unknown(&mut event, &claimed);
    }
    event
}
