//! Outputs: where findings, coverage alarms and events are sent.
//!
//! A record joins the `queue` in the transaction that stores it. `delivery` takes it from there, and
//! `protocols`, `slack` and `ocsf` give it its form. This file is what an administrator sets.

pub mod alarms;
pub mod api;
pub mod delivery;
pub mod health;
mod line;
mod ocsf;
mod protocols;
pub mod queue;
mod slack;

use axum::http::{HeaderName, HeaderValue};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hookward_events::{Severity, named_enum};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::access::audit;
use crate::db::{Doc, Tx, args, settings};
use crate::problem::{Problem, Result};

const MOST_OUTPUTS: i64 = 20;
const MOST_QUEUED: u32 = 1_000_000;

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
    }
}

/// All of an output that is no secret.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct OutputSettings {
    pub kind: OutputKind,
    #[serde(default)]
    pub format: OutputFormat,
    #[serde(default = "usual_topics")]
    pub send: Vec<Topic>,
    /// Findings below it are left out.
    #[serde(default)]
    pub min_severity: Severity,
    /// Past this many waiting records, the oldest are dropped.
    #[serde(default = "usual_queue_limit")]
    #[schemars(range(min = 1, max = 1_000_000))]
    pub queue_limit: u32,
    /// The header that carries an OTLP output's secret.
    #[serde(default = "usual_header")]
    pub secret_header: String,
}

pub fn usual_topics() -> Vec<Topic> {
    vec![Topic::Findings, Topic::Alarms]
}

fn usual_queue_limit() -> u32 {
    100_000
}

fn usual_header() -> String {
    "Authorization".to_owned()
}

#[derive(Deserialize, JsonSchema)]
pub struct NewOutput {
    /// An output of the same name is replaced, and its queue kept.
    #[schemars(regex(pattern = "^[a-z0-9_-]{1,50}$"))]
    pub name: String,
    /// Kept as a secret: only its host is ever shown.
    url: String,
    /// A webhook's signing key, Splunk's token, or the value of an OTLP output's `secret_header`.
    #[serde(default)]
    secret: String,
    #[serde(flatten)]
    settings: OutputSettings,
}

/// An output with its secrets, which is why it has neither `Debug` nor `Serialize`.
#[derive(Deserialize)]
struct Target {
    settings: Doc<OutputSettings>,
    url: String,
    secret: String,
}

/// The key in a Standard Webhooks secret.
fn signing_key(secret: &str) -> Option<Vec<u8>> {
    STANDARD.decode(secret.strip_prefix("whsec_")?).ok().filter(|key| (24..=64).contains(&key.len()))
}

impl NewOutput {
    /// No message quotes the address or the secret.
    fn checked_url(&self) -> Result<Url, &'static str> {
        let OutputSettings { kind, format, send, queue_limit, secret_header, .. } = &self.settings;
        let (name, secret) = (&self.name, self.secret.trim());
        let is_plain = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-');
        let is_slack = *kind == OutputKind::Slack;
        let faults = [
            (
                !(1..=50).contains(&name.len()) || !name.bytes().all(is_plain),
                "`name` is 1 to 50 lower-case letters, digits, `-` and `_`.",
            ),
            (send.is_empty(), "`send` needs at least one of findings, alarms, offline and events."),
            (!(1..=MOST_QUEUED).contains(queue_limit), "`queue_limit` is from 1 to 1000000."),
            (HeaderName::try_from(secret_header).is_err(), "`secret_header` is not a header's name."),
            (HeaderValue::try_from(secret).is_err(), "`secret` must be one line of text."),
            (
                *kind == OutputKind::Webhook && signing_key(secret).is_none(),
                "A webhook's `secret` is whsec_ and 24 to 64 bytes in base64. \
                 Make one with: echo whsec_$(openssl rand -base64 32)",
            ),
            (*kind == OutputKind::Splunk && secret.is_empty(), "Splunk needs its HEC token as `secret`."),
            (is_slack && !secret.is_empty(), "Slack takes no `secret`: its address is the secret."),
            (
                is_slack && *format == OutputFormat::Ocsf,
                "Slack gets messages for people: leave `format` out.",
            ),
            (
                is_slack && send.contains(&Topic::Events),
                "Slack takes one message a second, too few for events.",
            ),
        ];
        if let Some((_, message)) = faults.into_iter().find(|(is_fault, _)| *is_fault) {
            return Err(message);
        }
        let mut url = hookward_wire::console_url(&self.url).map_err(
            |_| "`url` must be an address that starts with https:// (plain http is for loopback only).",
        )?;
        match (kind, url.path()) {
            (OutputKind::Splunk, "/") => url.set_path("/services/collector/event"),
            (OutputKind::Otlp, "/") => url.set_path("/v1/logs"),
            _ => {}
        }
        Ok(url)
    }
}

/// What may be shown of an address.
fn origin(url: &str) -> String {
    Url::parse(url).map(|url| url.origin().ascii_serialization()).unwrap_or_default()
}

pub fn set(tx: &Tx, actor: &str, new: &NewOutput) -> Result<()> {
    let url = new.checked_url().map_err(Problem::invalid)?;
    settings::take::<String>(tx, "setting_output")?;
    if tx.one::<i64>("SELECT COUNT(*) FROM outputs WHERE name <> $1", args![new.name])? >= Some(MOST_OUTPUTS)
    {
        return Err(Problem::invalid(format!(
            "A console has at most {MOST_OUTPUTS} outputs. Remove one first."
        )));
    }
    tx.run(
        "INSERT INTO outputs (name, settings, url, secret) VALUES ($1, $2, $3, $4) ON CONFLICT (name)
         DO UPDATE SET settings = excluded.settings, url = excluded.url, secret = excluded.secret",
        args![new.name, Doc(&new.settings), url.as_str(), new.secret.trim()],
    )?;
    hurry(tx, &new.name)?;
    let topics: Vec<_> = new.settings.send.iter().map(|topic| topic.as_str()).collect();
    let detail = format!("{} to {} at {}", topics.join(", "), new.settings.kind, origin(url.as_str()));
    audit::record(tx, actor, "output.set", &new.name, &detail)
}

fn missing(name: &str) -> Problem {
    Problem::not_found(format!("output `{name}`"))
}

/// Ends every wait of an output, since someone has just looked into it.
fn hurry(tx: &Tx, name: &str) -> Result<()> {
    if tx.run("UPDATE outputs SET retry_at = 0 WHERE name = $1", args![name])? == 0 {
        return Err(missing(name));
    }
    tx.run("UPDATE output_queue SET not_before = 0 WHERE output = $1 AND not_before > 0", args![name])
        .map(drop)
}

pub fn test(tx: &Tx, actor: &str, name: &str) -> Result<()> {
    hurry(tx, name)?;
    queue::test_record(tx, name, actor)?;
    audit::record(tx, actor, "output.test", name, "")
}

pub fn remove(tx: &Tx, actor: &str, name: &str) -> Result<()> {
    if tx.run("DELETE FROM outputs WHERE name = $1", args![name])? == 0 {
        return Err(missing(name));
    }
    let waiting = tx.run("DELETE FROM output_queue WHERE output = $1", args![name])?;
    audit::record(tx, actor, "output.remove", name, &format!("{waiting} waiting records were discarded"))
}
