//! What `policy.toml` says for one device, and what that makes of each rule.

use std::collections::BTreeMap;

use hookward_events::{AgentChoices, Cause, CommandsKept, ContentKept, Verdict, named_enum, time};
use serde::Serialize;

use crate::Rule;
use crate::expr::Usage;
use crate::protect::Protect;

named_enum! {
    pub enum Mode {
        /// Verdicts are recorded, and nothing is blocked.
        Monitor = "monitor",
        Enforce = "enforce",
    }
}

named_enum! {
    /// What leaves the device, besides heartbeats.
    pub enum Upload {
        Findings = "findings",
        Events = "events",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Settings {
    pub mode: Mode,
    pub builtin_rules: bool,
    /// Patterns of rule ids, as are `ask` and `disable`.
    pub enforce: Vec<String>,
    pub ask: Vec<String>,
    pub disable: Vec<String>,
    /// `Pass` or `Deny`, if the policy sets it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub on_error: Option<Verdict>,
    pub upload: Upload,
    pub content: ContentKept,
    pub commands: CommandsKept,
    pub read_transcripts: bool,
    pub export_file: bool,
    pub retention_days: u32,
    /// In milliseconds.
    pub console_may_pause: i64,
    /// Patterns of rule ids.
    pub console_may_approve: Vec<String>,
    /// In milliseconds.
    pub longest_approval: i64,
    pub console_may_hunt: bool,
    pub help: String,
    pub prove: bool,
    pub agents: BTreeMap<String, AgentChoices>,
    /// By agent, the organisation that it must be signed in to.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub organisations: BTreeMap<String, String>,
    /// The lists that rules read as `params.NAME`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub params: BTreeMap<String, Vec<String>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub protect: Vec<Protect>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            mode: Mode::Monitor,
            builtin_rules: true,
            enforce: Vec::new(),
            ask: Vec::new(),
            disable: Vec::new(),
            on_error: None,
            upload: Upload::Findings,
            content: ContentKept::None,
            commands: CommandsKept::Redacted,
            read_transcripts: true,
            export_file: false,
            retention_days: 30,
            console_may_pause: 0,
            console_may_approve: Vec::new(),
            longest_approval: time::HOUR,
            console_may_hunt: false,
            help: String::new(),
            prove: false,
            agents: BTreeMap::new(),
            organisations: BTreeMap::new(),
            params: BTreeMap::new(),
            protect: Vec::new(),
        }
    }
}

impl Settings {
    /// What the policy asks for when an action cannot be judged in full.
    pub fn verdict_if_unjudged(&self, cause: Cause) -> Verdict {
        self.on_error.unwrap_or(match cause {
            Cause::OwnText => Verdict::Ask,
            Cause::External => Verdict::Pass,
        })
    }

    /// Whether an operator may approve a call that this rule has blocked.
    pub fn may_approve(&self, rule_id: &str) -> bool {
        lists(&self.console_may_approve, rule_id)
    }

    /// What a match of `rule` asks for, or `None` if the rule does not run on a device in `groups`.
    pub(crate) fn standing(&self, rule: &Rule, groups: &[String]) -> Option<Verdict> {
        // A rule with `enabled: false` runs only if a list has its exact id. A pattern such as `secrets.*` is not enough.
        let is_on = rule.enabled || self.enforce.contains(&rule.id) || self.ask.contains(&rule.id);
        let applies = (self.builtin_rules || !rule.in_catalog)
            && admits(&rule.groups, groups)
            && self.has_params_for(&rule.usage);
        (is_on && applies && !lists(&self.disable, &rule.id)).then(|| self.verdict(rule))
    }

    pub(crate) fn has_params_for(&self, usage: &Usage) -> bool {
        usage.required_params().all(|name| self.params.contains_key(name))
    }

    pub(crate) fn verdict(&self, rule: &Rule) -> Verdict {
        match rule {
            _ if lists(&self.enforce, &rule.id) => Verdict::Deny,
            _ if lists(&self.ask, &rule.id) => Verdict::Ask,
            Rule { in_catalog: true, .. } => Verdict::Pass,
            _ => rule.verdict,
        }
    }
}

/// Whether `wanted` is empty or names one of `actual`. Directories and MDMs vary the case of such names.
pub(crate) fn admits(wanted: &[String], actual: &[impl AsRef<str>]) -> bool {
    wanted.is_empty()
        || wanted.iter().any(|name| actual.iter().any(|own| own.as_ref().eq_ignore_ascii_case(name)))
}

pub(crate) fn lists(patterns: &[String], id: &str) -> bool {
    patterns.iter().any(|pattern| covers(pattern, id))
}

/// Whether a pattern, in which `*` stands for any text, matches a rule's id.
pub(crate) fn covers(pattern: &str, id: &str) -> bool {
    let mut pieces = pattern.split('*');
    let Some(rest) = id.strip_prefix(pieces.next().unwrap_or_default()) else { return false };
    let Some(last) = pieces.next_back() else { return rest.is_empty() };
    pieces
        .try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1))
        .is_some_and(|rest| rest.ends_with(last))
}
