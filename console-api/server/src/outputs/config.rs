//! An output's settings and secrets, as they are stored.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hookward_events::{Severity, named_enum};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::audit::{self, AuditAction};
use crate::db::{AsJson, Tx, args};
use crate::problem::{Problem, Result};

named_enum! {
    pub enum OutputKind {
        Webhook = "webhook",
        Slack = "slack",
        Splunk = "splunk",
        Otlp = "otlp",
    }
}

named_enum! {
    #[derive(Default)]
    pub enum OutputFormat {
        #[default]
        Hookward = "hookward",
        Ocsf = "ocsf",
    }
}

named_enum! {
    pub enum Topic {
        Findings = "findings",
        Alarms = "alarms",
        Offline = "offline",
        Events = "events",
        Changes = "changes",
    }
}

/// All of an output that is no secret.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct OutputSettings {
    pub kind: OutputKind,
    pub format: OutputFormat,
    pub send: Vec<Topic>,
    /// Findings below it are left out.
    pub min_severity: Severity,
    /// Past this many waiting records, some of the device that has the most are dropped.
    pub queue_limit: u32,
    /// The header that carries an OTLP output's secret.
    pub secret_header: String,
    /// If there are any, only findings of these rules are sent. One that ends in `*` stands for all that begin so.
    #[serde(default)]
    pub rules: Vec<String>,
    /// If there are any, only records of devices in these groups are sent.
    #[serde(default)]
    pub groups: Vec<String>,
}

impl OutputSettings {
    pub fn usual(kind: OutputKind) -> Self {
        Self {
            kind,
            format: OutputFormat::default(),
            send: vec![Topic::Findings, Topic::Alarms],
            min_severity: Severity::default(),
            queue_limit: 100_000,
            secret_header: "Authorization".to_owned(),
            rules: Vec::new(),
            groups: Vec::new(),
        }
    }

    pub(super) fn takes_rule(&self, rule_id: &str) -> bool {
        let covers = |pattern: &String| match pattern.strip_suffix('*') {
            Some(start) => rule_id.starts_with(start),
            None => pattern == rule_id,
        };
        self.rules.is_empty() || self.rules.iter().any(covers)
    }

    pub(super) fn takes_device_in(&self, groups: &[String]) -> bool {
        let is_listed =
            |group: &String| self.groups.iter().any(|listed| listed.to_lowercase() == group.to_lowercase());
        self.groups.is_empty() || groups.iter().any(is_listed)
    }
}

/// An output with its secrets, which is why it has neither `Debug` nor `Serialize`.
#[derive(Deserialize)]
pub(super) struct Target {
    pub(super) settings: AsJson<OutputSettings>,
    pub(super) url: String,
    pub(super) secret: String,
}

/// The key in a Standard Webhooks secret.
pub(super) fn signing_key(secret: &str) -> Option<Vec<u8>> {
    STANDARD.decode(secret.strip_prefix("whsec_")?).ok().filter(|key| (24..=64).contains(&key.len()))
}

impl Target {
    pub(super) fn load(tx: &Tx, name: &str) -> Result<Option<Self>> {
        tx.one("SELECT settings, url, secret FROM outputs WHERE name = $1", args![name])
    }
}

/// What may be shown of an address.
pub(super) fn origin(url: &str) -> String {
    Url::parse(url).map(|url| url.origin().ascii_serialization()).unwrap_or_default()
}

pub fn exists(tx: &Tx, name: &str) -> Result<bool> {
    Ok(Target::load(tx, name)?.is_some())
}

pub(super) fn missing(name: &str) -> Problem {
    Problem::not_found(format!("output `{name}`"))
}

/// Makes an output try again at once, because an administrator has just saved or tested it.
pub(super) fn end_wait(tx: &Tx, name: &str) -> Result<()> {
    tx.run("UPDATE outputs SET retry_at = 0, backoffs = 0, stopped = 0 WHERE name = $1", args![name])
        .map(drop)
}

pub fn remove(tx: &Tx, actor: &str, name: &str) -> Result<()> {
    if tx.run("DELETE FROM outputs WHERE name = $1", args![name])? == 0 {
        return Err(missing(name));
    }
    tx.run("DELETE FROM output_repeats WHERE output = $1", args![name])?;
    let waiting = tx.run("DELETE FROM output_queue WHERE output = $1", args![name])?;
    audit::record(
        tx,
        actor,
        AuditAction::OutputRemove,
        name,
        &format!("{waiting} waiting records were discarded"),
    )
}
