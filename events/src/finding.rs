//! What judging gives, and the records that are stored and shipped.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Event, EventType, SourceType, named_enum};

named_enum! {
    /// What the policy asks for, whatever the mode. The greater is the stricter.
    #[derive(Default)]
    pub enum Verdict {
        #[default]
        Pass = "pass",
        Ask = "ask",
        Deny = "deny",
    }
}

named_enum! {
    /// What Hookward did about a match.
    #[derive(Default)]
    pub enum Outcome {
        Blocked = "blocked",
        Asked = "asked",
        #[default]
        Monitored = "monitored",
        Excepted = "excepted",
        AfterTheFact = "after_the_fact",
    }
}

named_enum! {
    #[derive(Default)]
    pub enum Severity {
        #[default]
        Info = "info",
        Low = "low",
        Medium = "medium",
        High = "high",
        Critical = "critical",
    }
}

/// A rule's match on an action, or something that Hookward itself noticed (`rule_id` starts `hookward.`).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Finding {
    pub id: String,
    pub timestamp: String,
    pub rule_id: String,
    pub rule_version: String,
    pub title: String,
    pub severity: Severity,
    pub tags: Vec<String>,
    pub verdict: Verdict,
    pub outcome: Outcome,
    /// The rule's deny message, or the cause where Hookward raised the finding.
    pub message: String,
    /// 0 under a local policy folder.
    pub bundle_serial: u64,

    pub user: String,
    pub source_agent: String,
    pub source_type: SourceType,
    pub session_id: String,
    pub project_path: String,
    /// As `HOST/PATH`, where it was looked up.
    pub repository: String,
    pub call_id: String,
    pub action_id: String,
    /// The events that matched: one, or each step of a sequence.
    pub event_ids: Vec<String>,
    pub event_type: EventType,
    /// The matched command, path, URL or tool.
    pub subject: String,
    /// For a blocked call that its user may ask to have approved: a keyed digest of the raw call.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub call_digest: String,
}

impl Finding {
    /// A finding that says where and what `event` was. The caller adds the rule and what was done.
    pub fn about(event: &Event) -> Self {
        Self {
            timestamp: event.timestamp.clone(),
            user: event.user.clone(),
            source_agent: event.source_agent.clone(),
            source_type: event.source_type,
            session_id: event.session_id.clone(),
            project_path: event.project_path.clone(),
            repository: event.repository.clone(),
            call_id: event.call_id.clone(),
            action_id: event.action_id.clone(),
            event_ids: vec![event.id.clone()],
            event_type: event.event_type,
            subject: event.subject().to_owned(),
            ..Self::default()
        }
    }
}

/// Which verdict the agent really got, for a call that may have been judged twice, or too late.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Answer {
    pub id: String,
    pub timestamp: String,
    pub user: String,
    pub call_id: String,
    pub returned: Verdict,
}

impl Answer {
    pub fn id_for(call_id: &str) -> String {
        format!("{call_id}-answer")
    }

    /// The outcome of one of the call's findings, given what the agent was told.
    pub fn settle(&self, recorded: Outcome) -> Outcome {
        match (recorded, self.returned) {
            (Outcome::Blocked | Outcome::Asked, Verdict::Pass) => Outcome::AfterTheFact,
            (Outcome::Blocked, Verdict::Ask) => Outcome::Asked,
            (Outcome::Asked, Verdict::Deny) => Outcome::Blocked,
            _ => recorded,
        }
    }
}

/// Anything that the store keeps and the console takes. `kind` tells them apart in JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Record {
    Event(Box<Event>),
    Finding(Box<Finding>),
    Answer(Answer),
}

impl Record {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Event(_) => "event",
            Self::Finding(_) => "finding",
            Self::Answer(_) => "answer",
        }
    }

    pub fn id(&self) -> &str {
        match self {
            Self::Event(event) => &event.id,
            Self::Finding(finding) => &finding.id,
            Self::Answer(answer) => &answer.id,
        }
    }

    pub fn user(&self) -> &str {
        match self {
            Self::Event(event) => &event.user,
            Self::Finding(finding) => &finding.user,
            Self::Answer(answer) => &answer.user,
        }
    }

    /// The record without its empty fields, as it is stored and shipped.
    pub fn compact(&self) -> serde_json::Value {
        crate::event::compact(self)
    }
}
