//! A session's last few events, so that one action is one step of a sequence, however often it is reported.
//!
//! An agent may run two of our hook entries for one call, the MCP proxy may see it again, and its result follows it.
//! All that happens within moments. What a transcript repeats later is matched by the store, which has the whole session.

use std::collections::VecDeque;

use hookward_events::{EventType, text, time};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::call::Sighting;
use crate::channel::Channel;

/// More calls than an agent has in flight at once, with their results.
const EVENTS_REMEMBERED: usize = 32;
/// Without a call id, two hook entries saw the same call only if they saw it this close together.
const HOOKS_APART: i64 = 30 * time::SECOND;
/// A call may wait this long for the user's permission between its hook and its server.
const HOOK_TO_SERVER: i64 = 10 * time::MINUTE;

/// It holds ids, digests and times, and no text of any event.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Recent(VecDeque<Seen>);

#[derive(Clone, Serialize, Deserialize)]
struct Seen {
    action_id: String,
    event_type: EventType,
    /// A hash of the vendor's id for the call, if it gave one.
    call: Option<String>,
    digest: String,
    time: i64,
    channels: Vec<String>,
    is_hooked: bool,
}

#[derive(Debug, PartialEq)]
pub enum Relation {
    New,
    /// Another channel has reported this very event, under that action's id.
    SameAs(String),
    /// It is the result of that action, or about its permission.
    PartOf(String),
}

fn call_of(sighting: &Sighting) -> Option<String> {
    let id = &sighting.event.tool_call_id;
    (!id.is_empty()).then(|| hex::encode(&Sha256::digest(id)[..6]))
}

fn short(digest: &str) -> &str {
    text::cut(digest, 16)
}

fn time_of(sighting: &Sighting) -> i64 {
    time::parse(&sighting.event.timestamp).unwrap_or_default()
}

impl Seen {
    fn is_same_event(&self, sighting: &Sighting, call: Option<&String>, channel: Channel) -> bool {
        if self.event_type != sighting.event.event_type || self.channels.contains(&channel.to_string()) {
            return false;
        }
        let has_same_arguments = self.digest == short(&sighting.digest);
        match self.call.as_ref().zip(call) {
            // Where arguments may be cut short or are beside the point, the id alone decides.
            Some((own, other)) => {
                own == other
                    && (has_same_arguments || !sighting.witness.exact || !self.event_type.is_action())
            }
            None => {
                let apart = if self.is_hooked && channel.is_hook() { HOOKS_APART } else { HOOK_TO_SERVER };
                has_same_arguments
                    && !self.digest.is_empty()
                    && (self.time - time_of(sighting)).abs() <= apart
            }
        }
    }
}

impl Recent {
    /// Each channel is matched with an event once, so a call that is really made twice counts twice.
    pub fn relate(&mut self, sighting: &Sighting, channel: Channel) -> Relation {
        if self.0.is_empty() {
            return Relation::New;
        }
        let call = call_of(sighting);
        if let Some(seen) =
            self.0.iter_mut().find(|seen| seen.is_same_event(sighting, call.as_ref(), channel))
        {
            seen.channels.push(channel.to_string());
            seen.is_hooked |= channel.is_hook();
            return Relation::SameAs(seen.action_id.clone());
        }
        if sighting.event.event_type.is_action() {
            return Relation::New;
        }
        let actions = || self.0.iter().rev().filter(|seen| seen.event_type.is_action());
        let by_id = actions().find(|seen| call.is_some() && seen.call == call);
        let by_arguments = || {
            actions().find(|seen| sighting.action_digests.iter().any(|digest| short(digest) == seen.digest))
        };
        match by_id.or_else(by_arguments) {
            Some(action) => Relation::PartOf(action.action_id.clone()),
            None => Relation::New,
        }
    }

    /// Whether a hook has reported the call that the MCP proxy now sees.
    pub fn has_hook_call_for(&self, sighting: &Sighting) -> bool {
        self.0.iter().any(|seen| seen.is_hooked && seen.is_same_event(sighting, None, Channel::McpProxy))
    }

    pub fn remember(&mut self, sighting: &Sighting, channel: Channel) {
        let event = &sighting.event;
        if self.0.len() >= EVENTS_REMEMBERED {
            self.0.pop_front();
        }
        self.0.push_back(Seen {
            action_id: if event.action_id.is_empty() { event.id.clone() } else { event.action_id.clone() },
            event_type: event.event_type,
            call: call_of(sighting),
            digest: short(&sighting.digest).to_owned(),
            time: time_of(sighting),
            channels: vec![channel.to_string()],
            is_hooked: channel.is_hook(),
        });
    }
}
