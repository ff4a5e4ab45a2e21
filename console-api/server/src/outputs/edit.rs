//! Adding an output, or changing one. No message quotes an address or a secret.

use axum::http::{HeaderName, HeaderValue};
use hookward_events::Severity;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use url::Url;

use super::config::{Target, end_wait, origin, signing_key};
use super::{OutputFormat, OutputKind, OutputSettings, Topic};
use crate::audit::{self, AuditAction};
use crate::db::settings::{self, Setting};
use crate::db::{AsJson, Tx, args};
use crate::problem::{Problem, Result};

const MOST_OUTPUTS: i64 = 20;
const MOST_QUEUED: u32 = 1_000_000;

/// If an output has this name, its queue is kept, and so is each field that is not given.
#[derive(Deserialize, JsonSchema)]
pub struct NewOutput {
    #[schemars(regex(pattern = "^[a-z0-9_-]{1,50}$"))]
    pub name: String,
    /// A new output needs it. Another kind keeps neither `url` nor `secret`.
    kind: Option<OutputKind>,
    /// A new output needs it. Kept as a secret: only its host is ever shown.
    url: Option<String>,
    /// A webhook's signing key, Splunk's token, or the value of an OTLP output's `secret_header`.
    secret: Option<String>,
    /// At first `hookward`.
    format: Option<OutputFormat>,
    /// At first findings and alarms.
    send: Option<Vec<Topic>>,
    /// Findings below it are left out. At first `info`.
    min_severity: Option<Severity>,
    /// The most records that may wait. At first 100000.
    #[schemars(range(min = 1, max = 1_000_000))]
    queue_limit: Option<u32>,
    /// The header that carries an OTLP output's secret. At first `Authorization`.
    secret_header: Option<String>,
    /// Only findings of these rules are sent; an id may end in `*`. At first empty, for all.
    rules: Option<Vec<String>>,
    /// Only records of devices in these groups are sent. At first empty, for all.
    groups: Option<Vec<String>>,
}

impl NewOutput {
    /// The output that results, given the one that has the name.
    fn applied_to(&self, old: Option<&Target>) -> Result<Target, &'static str> {
        let base = match (old, self.kind) {
            (Some(old), _) => old.settings.0.clone(),
            (None, Some(kind)) => OutputSettings::usual(kind),
            (None, None) => return Err("A new output needs a `kind`."),
        };
        let settings = OutputSettings {
            kind: self.kind.unwrap_or(base.kind),
            format: self.format.unwrap_or(base.format),
            send: self.send.clone().unwrap_or(base.send),
            min_severity: self.min_severity.unwrap_or(base.min_severity),
            queue_limit: self.queue_limit.unwrap_or(base.queue_limit),
            secret_header: self.secret_header.clone().unwrap_or(base.secret_header),
            rules: self.rules.clone().unwrap_or(base.rules),
            groups: self.groups.clone().unwrap_or(base.groups),
        };
        let same_kind = old.filter(|old| old.settings.0.kind == settings.kind);
        let url = self.url.as_ref().or(same_kind.map(|old| &old.url));
        let url = checked_url(url.ok_or("A new output, or a new `kind`, needs a `url`.")?, settings.kind)?;
        let secret = match (&self.secret, same_kind) {
            (Some(secret), _) => secret.trim().to_owned(),
            (None, Some(old)) if would_reveal_secret(old, &url) => {
                return Err(
                    "The stored `secret` is not sent to another host. Give it again with this `url`.",
                );
            }
            (None, Some(old)) => old.secret.clone(),
            (None, None) => String::new(),
        };
        check(&self.name, &settings, &secret)?;
        Ok(Target { settings: AsJson(settings), url: url.into(), secret })
    }
}

/// Whether keeping the stored secret would send it to another host. A webhook's key is never sent, since it only
/// signs.
fn would_reveal_secret(old: &Target, new_url: &Url) -> bool {
    let is_same_host = Url::parse(&old.url).is_ok_and(|old_url| old_url.host() == new_url.host());
    old.settings.0.kind != OutputKind::Webhook && !old.secret.is_empty() && !is_same_host
}

fn checked_url(text: &str, kind: OutputKind) -> Result<Url, &'static str> {
    let mut url = hookward_wire::console_url(text).map_err(
        |_| "`url` must be an address that starts with https:// (plain http is for loopback only).",
    )?;
    match (kind, url.path()) {
        (OutputKind::Splunk, "/") => url.set_path("/services/collector/event"),
        (OutputKind::Otlp, "/") => url.set_path("/v1/logs"),
        _ => {}
    }
    Ok(url)
}

fn check(name: &str, settings: &OutputSettings, secret: &str) -> Result<(), &'static str> {
    let OutputSettings { kind, format, send, queue_limit, secret_header, .. } = settings;
    let is_plain = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-');
    let is_slack = *kind == OutputKind::Slack;
    let faults = [
        (
            !(1..=50).contains(&name.len()) || !name.bytes().all(is_plain),
            "`name` is 1 to 50 lower-case letters, digits, `-` and `_`.",
        ),
        (send.is_empty(), "`send` needs at least one of findings, alarms, offline, events and changes."),
        (
            settings
                .rules
                .iter()
                .any(|rule| rule.is_empty() || rule.strip_suffix('*').unwrap_or(rule).contains('*')),
            "Each of `rules` is a rule's id, or its start and a final `*`.",
        ),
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
        (is_slack && *format == OutputFormat::Ocsf, "Slack gets messages for people: leave `format` out."),
        (is_slack && send.contains(&Topic::Events), "Slack takes one message a second, too few for events."),
    ];
    if let Some((_, message)) = faults.into_iter().find(|(is_fault, _)| *is_fault) {
        return Err(message);
    }
    Ok(())
}

/// For the audit log: where the output sends, and what an edit changed.
fn describe(old: Option<&Target>, new: &Target) -> String {
    let settings = &new.settings.0;
    let topics: Vec<_> = settings.send.iter().map(|topic| topic.as_str()).collect();
    let mut parts = vec![format!("{} to {} at {}", topics.join(", "), settings.kind, origin(&new.url))];
    if let Some(old) = old {
        let before = json!(old.settings.0);
        for (field, value) in json!(settings).as_object().into_iter().flatten() {
            if before[field] != *value {
                parts.push(format!("{field}: {} -> {value}", before[field]));
            }
        }
        if old.url != new.url {
            parts.push("another url".to_owned());
        }
        if old.secret != new.secret {
            parts.push("another secret".to_owned());
        }
    }
    parts.join("; ")
}

pub fn set(tx: &Tx, actor: &str, given: &NewOutput) -> Result<()> {
    let name = &given.name;
    settings::lock(tx, Setting::OutputsLock)?;
    let old = Target::load(tx, name)?;
    let new = given.applied_to(old.as_ref()).map_err(Problem::invalid)?;
    if old.is_none() && tx.one::<i64>("SELECT COUNT(*) FROM outputs", args![])? >= Some(MOST_OUTPUTS) {
        return Err(Problem::invalid(format!(
            "A console has at most {MOST_OUTPUTS} outputs. Remove one first."
        )));
    }
    tx.run(
        "INSERT INTO outputs (name, settings, url, secret) VALUES ($1, $2, $3, $4) ON CONFLICT (name)
         DO UPDATE SET settings = excluded.settings, url = excluded.url, secret = excluded.secret",
        args![name, new.settings, new.url, new.secret],
    )?;
    end_wait(tx, name)?;
    audit::record(tx, actor, AuditAction::OutputSet, name, &describe(old.as_ref(), &new))
}
