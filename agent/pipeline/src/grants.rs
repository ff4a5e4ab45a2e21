//! Grants: what approved requests let through. Each is for one user and one call, once or for a set time.
//!
//! The device makes a grant from its own record of the request, so a console can say only whether, and for how long.

use hookward_events::time::MINUTE;
use hookward_events::{DigestKey, Event, Verdict};
use serde::{Deserialize, Serialize};

use crate::call::Call;
use crate::channel::Channel;

/// One call can reach us several times: by two hook entries, and then by the MCP proxy once the user has said yes.
const SAME_CALL_WITHIN: i64 = 5 * MINUTE;

/// Any user can read the saved form, so it has digests in place of the call's text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Grant {
    pub request_id: String,
    pub user: String,
    pub rule_ids: Vec<String>,
    pub call_digest: String,
    /// A [`block_digest`] for each block that the operator was shown.
    pub blocks: Vec<String>,
    pub since: i64,
    pub until: i64,
    pub is_once: bool,
    pub last_use: Option<GrantUse>,
}

/// The call that a grant has last let through.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct GrantUse {
    at: i64,
    session: String,
    /// Empty if the agent gave no id.
    tool_call: String,
    mcp_call: String,
    /// Each way by which that call has come, with our id for it there.
    arrivals: Vec<(String, String)>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Grants(pub Vec<Grant>);

/// Binds a rule's block to the raw call and to the redacted event that the operator is shown. A user can write what
/// they like into their own spool, and must not get one call approved under the look of another.
pub fn block_digest(key: &DigestKey, call_digest: &str, rule_id: &str, shown: &Event) -> String {
    key.digest(&[call_digest, rule_id, shown.event_type.as_str(), shown.subject(), &shown.cwd])
}

impl GrantUse {
    fn by(call: &Call, now: i64) -> Option<Self> {
        let event = &call.sightings.first()?.event;
        let hidden = |id: &str| if id.is_empty() { String::new() } else { call.person.key.digest(&[id]) };
        Some(Self {
            at: now,
            session: hidden(&event.session_id),
            tool_call: hidden(&event.tool_call_id),
            mcp_call: call.digest.as_ref()?.mcp_call.clone(),
            arrivals: vec![(format!("{} {}", call.channel, event.vendor_event), call.id.clone())],
        })
    }

    /// Whether `later` is this same call, coming by another way or judged again by the fallback.
    fn goes_on_as(&self, later: &Self, channel: Channel) -> bool {
        let is_new_way = |(way, call_id): &(String, String)| {
            self.arrivals.iter().all(|(own_way, own_id)| own_way != way || own_id == call_id)
        };
        let is_same_call = if channel == Channel::McpProxy {
            !self.mcp_call.is_empty() && self.mcp_call == later.mcp_call
        } else {
            let may_be_same_id = self.tool_call.is_empty() || later.tool_call.is_empty();
            self.session == later.session && (may_be_same_id || self.tool_call == later.tool_call)
        };
        is_same_call && later.at - self.at < SAME_CALL_WITHIN && later.arrivals.iter().all(is_new_way)
    }
}

impl Grant {
    fn is_continued_by(&self, call: &Call, now: i64) -> bool {
        let uses = self.last_use.as_ref().zip(GrantUse::by(call, now));
        uses.is_some_and(|(last, this)| last.goes_on_as(&this, call.channel))
    }

    /// The proxy knows neither the folder nor the agent's name for the tool, so its digests differ from the hook's.
    fn is_proxied_as(&self, call: &Call, now: i64) -> bool {
        call.channel == Channel::McpProxy && self.is_continued_by(call, now)
    }

    /// A clock that went back ends a grant, and so does a policy that has since become stricter.
    fn is_for(&self, call: &Call, now: i64) -> bool {
        let longest = call.in_force.policy.settings().longest_approval;
        let is_running = (self.since..self.until.min(self.since.saturating_add(longest))).contains(&now);
        let is_same_call = call.digest.as_ref().is_some_and(|digest| digest.whole == self.call_digest);
        let is_spent = self.is_once && self.last_use.is_some() && !self.is_continued_by(call, now);
        self.user == call.person.name
            && is_running
            && !is_spent
            && (is_same_call || self.is_proxied_as(call, now))
    }
}

impl Grants {
    pub fn has_one_for(&self, call: &Call, now: i64) -> bool {
        self.0.iter().any(|grant| grant.is_for(call, now))
    }

    /// Turns the blocks that are granted into exceptions. Gives the ids of the requests that this took.
    pub fn lift_blocks(&self, call: &mut Call, now: i64) -> Vec<String> {
        let usable = self.0.iter().filter(|grant| grant.is_for(call, now));
        let usable: Vec<_> = usable.map(|grant| (grant, grant.is_proxied_as(call, now))).collect();
        let redactor = call.in_force.redactor(call.person);
        let mut taken = Vec::new();
        for sighting in &mut call.sightings {
            if sighting.judgement.response != Verdict::Deny {
                continue;
            }
            let shown = redactor.event(sighting.event.clone());
            sighting.judgement.except_blocked(|rule_id| {
                let covers = |(grant, is_proxied): &&(&Grant, bool)| {
                    let block = block_digest(&call.person.key, &grant.call_digest, rule_id, &shown);
                    grant.blocks.contains(&block)
                        || (*is_proxied && grant.rule_ids.iter().any(|id| id == rule_id))
                };
                if !call.in_force.may_approve(rule_id) {
                    return None;
                }
                let (grant, _) = usable.iter().find(covers)?;
                taken.push(grant.request_id.clone());
                Some(format!("request {} was approved", grant.request_id))
            });
        }
        taken
    }

    /// Notes that these requests have let the call through, and gives their grants.
    pub fn note_use(&mut self, request_ids: &[String], call: &Call, now: i64) -> Vec<Grant> {
        let mut used = Vec::new();
        for grant in self.0.iter_mut().filter(|grant| request_ids.contains(&grant.request_id)) {
            match (&mut grant.last_use, GrantUse::by(call, now)) {
                (Some(last), Some(this)) if last.goes_on_as(&this, call.channel) => {
                    last.arrivals.extend(this.arrivals);
                }
                (last, this) => *last = this,
            }
            used.push(grant.clone());
        }
        used
    }
}
