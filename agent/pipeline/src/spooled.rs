//! A call as a line of a spool, and back.
//!
//! A spool is its owner's word. So a line is bounded before it is parsed, and what it holds is redacted again.

use hookward_events::json_size::has_too_many_parts;
use hookward_events::{Event, EventType, Finding, Obstacle, Verdict, text, time};
use hookward_policies::Capability;
use hookward_protocol::spool::VERSION;
use hookward_redact::Remains;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::call::{Call, Sighting};
use crate::channel::{Channel, Witness};
use crate::person::Person;
use crate::policy::PolicyInForce;
use crate::record::{CallRecord, SightingRecord, placeholder_id};

/// More sightings, or findings of one, than a real call is spooled with.
const MOST_ITEMS: usize = 600;

/// One line of a spool. Its events are written in their compact form.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, bound(deserialize = "E: Deserialize<'de> + Default"))]
pub struct SpooledCall<E = Event> {
    version: u32,
    call_id: String,
    /// Believed only in the daemon's own spool.
    pub user: String,
    channel: String,
    returned: Verdict,
    dropped: u32,
    pub sightings: Vec<SpooledSighting<E>>,
    /// The relay's own line, for a call that nobody could judge.
    #[serde(skip_serializing_if = "Option::is_none")]
    unjudged: Option<Unjudged>,
    /// See [`Call::folder_variables`].
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub folder_variables: Vec<(String, String)>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SpooledSighting<E> {
    pub event: E,
    digest: String,
    action_digests: Vec<String>,
    exact: bool,
    pub findings: Vec<Finding>,
}

#[derive(Serialize, Deserialize)]
struct Unjudged {
    agent: String,
    event: String,
    time: i64,
    /// Whether the call's own text is why.
    #[serde(default)]
    own_text: bool,
}

impl CallRecord {
    pub fn spool_line(&self) -> serde_json::Result<Vec<u8>> {
        let spooled = |sighting: &SightingRecord| SpooledSighting::<Value> {
            event: sighting.event.compact(),
            digest: sighting.digest.clone(),
            action_digests: sighting.action_digests.clone(),
            exact: sighting.witness.exact,
            findings: sighting.findings.iter().map(|finding| Finding::clone(finding)).collect(),
        };
        serde_json::to_vec(&SpooledCall {
            version: VERSION,
            call_id: self.id.clone(),
            user: self.user.clone(),
            channel: self.channel.to_string(),
            returned: self.returned,
            dropped: self.dropped,
            sightings: self.sightings.iter().map(spooled).collect(),
            unjudged: None,
            folder_variables: self.folder_variables.clone(),
        })
    }
}

/// The line for a call that nobody could judge, as the relay writes it too.
pub fn unjudged_line(call_id: &str, channel: Channel, returned: Verdict) -> serde_json::Result<Vec<u8>> {
    serde_json::to_vec(&SpooledCall::<Value> {
        version: VERSION,
        call_id: call_id.to_owned(),
        channel: channel.to_string(),
        returned,
        unjudged: Some(Unjudged {
            agent: String::new(),
            event: String::new(),
            time: time::now(),
            own_text: false,
        }),
        ..SpooledCall::default()
    })
}

/// One line of a spool, as it is read.
pub enum SpoolLine {
    Blank,
    Call(Box<SpooledCall>),
    /// A later release wrote it.
    Newer,
    Unreadable,
}

impl SpoolLine {
    pub fn parse(text: &[u8]) -> Self {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let text = text.trim_ascii();
        if text.is_empty() {
            return Self::Blank;
        }
        if !text.starts_with(b"{") || has_too_many_parts(text) {
            return Self::Unreadable;
        }
        match serde_json::from_slice::<SpooledCall>(text) {
            Ok(call) if call.version <= VERSION && !call.call_id.is_empty() => Self::Call(call.into()),
            _ => match serde_json::from_slice(text) {
                Ok(Versioned { version }) if version > VERSION => Self::Newer,
                _ => Self::Unreadable,
            },
        }
    }
}

impl SpooledCall {
    /// The call as it was judged then. It is judged again only so that sequence rules can see it.
    pub fn revive<'a>(self, in_force: &'a PolicyInForce, person: &'a Person) -> Call<'a> {
        let channel = Channel::in_spool(&self.channel);
        let mut call =
            Call::new(in_force, person, text::cut(&self.call_id, 64), channel, Capability::TooLate);
        call.dropped = self.dropped;
        if let Some(line) = self.unjudged {
            add_placeholder(&mut call, line, self.returned);
        }
        for sighting in self.sightings.into_iter().take(MOST_ITEMS) {
            add_sighting(&mut call, sighting, self.returned);
        }
        // The policy may have changed since, and the record must say what the agent really got.
        for sighting in &mut call.sightings {
            sighting.judgement.response = self.returned;
        }
        call
    }
}

/// Adds an event in place of the call that nobody judged, of which the relay knows only agent and time.
fn add_placeholder(call: &mut Call, line: Unjudged, returned: Verdict) {
    let event = Event {
        id: placeholder_id(&call.id),
        source_agent: line.agent,
        source_type: call.channel.source_type(),
        vendor_event: line.event,
        timestamp: time::format(line.time),
        ..Event::new(EventType::Other)
    };
    let obstacle = if line.own_text {
        Obstacle::own_text("it was too large or too slow to be judged in time")
    } else {
        Obstacle::external("neither the daemon nor the fallback answered")
    };
    call.capability = if returned == Verdict::Deny { Capability::DenyOnly } else { Capability::TooLate };
    call.add_unjudged(event, Witness::default(), &obstacle);
    call.capability = Capability::TooLate;
}

fn add_sighting(call: &mut Call, spooled: SpooledSighting<Event>, returned: Verdict) {
    let SpooledSighting { mut event, digest, mut action_digests, exact, mut findings } = spooled;
    event.id.clear();
    event.source_type = call.channel.source_type();
    call.stamp(&mut event);
    // The engine reads a deny on the event as "it was blocked", which in monitor mode it was not.
    let asked = std::mem::replace(&mut event.verdict, returned);
    let mut judgement = call.in_force.policy.judge(&event, &call.person.home.context(Capability::TooLate));
    findings.truncate(MOST_ITEMS);
    for finding in &mut findings {
        finding.user = event.user.clone();
        finding.call_id = event.call_id.clone();
        finding.source_agent = event.source_agent.clone();
        finding.session_id = event.session_id.clone();
    }
    judgement.verdict = asked;
    judgement.findings = findings;
    action_digests.truncate(3);
    let (digest, action_digests) = match text::cut(&digest, 64) {
        // With no key then, what is left of the text is the best that can be matched.
        "" => call.digests(&event),
        digest => (digest.to_owned(), action_digests),
    };
    let witness = Witness { exact: exact && Remains::of(&event) == Remains::Whole, ..Witness::default() };
    let mut sighting = Sighting { event, digest, action_digests, witness, judgement, progress: None };
    sighting.name_findings();
    call.sightings.push(sighting);
}
