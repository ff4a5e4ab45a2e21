//! The settings' values: merged from their sources, and each checked by its kind.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use hookward_client::Console;
use hookward_events::text;
use hookward_policies::bundle::{PublicKey, Trust};
use hookward_protocol::settings::{Kind, SETTINGS};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::given_keys::GivenKeys;
use super::sources::{self, Source, Values};
use crate::state::{PRIVATE, Saved, State};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub console_url: String,
    pub enroll_token: String,
    pub trusted_keys: Vec<String>,
    pub update_keys: Vec<String>,
    pub groups: Vec<String>,
    pub owner: String,
    pub proxy: String,
    pub ca_file: PathBuf,
    pub min_serial: u64,
    pub report_only: bool,
}

/// The last settings that were valid.
impl Saved for Settings {
    const FILE: &str = "settings.json";
    const MODE: u32 = PRIVATE;
}

/// One reading of all sources.
#[derive(Debug, Default)]
pub struct Found {
    pub settings: Settings,
    /// The places that they came from, as a phrase.
    pub origin: String,
    /// Names the keys that this version does not know.
    pub warning: Option<String>,
    pub given: GivenKeys,
}

/// The sources could be read, and one holds a value that its key cannot have.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct WrongValue(String);

impl Settings {
    /// `None` if there is no file, profile or registry key.
    pub fn read(state: &State) -> Result<Option<Found>> {
        let sources = sources::read(state)?;
        if sources.is_empty() {
            return Ok(None);
        }
        Self::merge(&sources).map(Some).map_err(|error| WrongValue(format!("{error:#}")).into())
    }

    /// For a process that keeps no settings in force. `None` unless they can be read, and are not being replaced.
    pub fn read_if_settled(state: &State) -> Option<Self> {
        let found = Self::read(state).ok()??;
        let in_force: GivenKeys = state.load().ok().flatten().unwrap_or_default();
        let wait = in_force.wait_for(&found.given);
        (wait.is_zero() || wait <= sources::still_for(state)).then_some(found.settings)
    }

    /// Values from a command line, read as a device would read them.
    pub fn given(values: Values) -> Result<Self> {
        Ok(Self::merge(&[Source { name: "a device would refuse this".into(), values }])?.settings)
    }

    pub(super) fn merge(sources: &[Source]) -> Result<Found> {
        let mut merged = Values::new();
        let mut unknown = Vec::new();
        let mut given = GivenKeys::default();
        for source in sources.iter().rev() {
            let Source { name, values } = source;
            for (key, value) in values {
                let Some(setting) = SETTINGS.iter().find(|setting| setting.key.eq_ignore_ascii_case(key))
                else {
                    unknown.push(format!("{name}: `{}` is ignored", text::printable(text::cut(key, 64))));
                    continue;
                };
                // An installer writes an empty text for each property that it was not given.
                if value.as_str().is_some_and(|text| text.trim().is_empty()) {
                    continue;
                }
                given.0.entry(source.short_name().into()).or_default().insert(setting.key.into());
                if !merged.contains_key(setting.key) {
                    let value =
                        typed(setting.kind, value).and_then(|value| Self::checked(setting.key, value));
                    merged.insert(
                        setting.key.into(),
                        value.with_context(|| format!("{name}: `{}`", setting.key))?,
                    );
                }
            }
        }
        let keys = Vec::from_iter(SETTINGS.iter().map(|setting| setting.key)).join(", ");
        Ok(Found {
            settings: serde_json::from_value(merged.into())?,
            origin: Vec::from_iter(sources.iter().rev().map(|source| source.name.as_str())).join(" over "),
            warning: (!unknown.is_empty())
                .then(|| format!("{}: the settings are {keys}", unknown.join("; "))),
            given,
        })
    }

    /// Tries one value by itself, so that a fault is known to be that key's.
    fn checked(key: &str, value: Value) -> Result<Value> {
        let alone: Self = serde_json::from_value(serde_json::json!({ key: value }))?;
        alone.console()?;
        alone.trust()?;
        public_keys(&alone.update_keys)?;
        Ok(value)
    }

    /// `None` if no console is named.
    pub fn connect(&self) -> Result<Option<Console>> {
        self.console()?.map(|url| Console::new(url, &self.proxy, &self.ca_file)).transpose()
    }

    fn console(&self) -> Result<Option<url::Url>> {
        let given = Some(&self.console_url).filter(|url| !url.is_empty());
        given.map(|url| hookward_wire::console_url(url).map_err(|cause| anyhow!(cause))).transpose()
    }

    pub fn trust(&self) -> Result<Trust> {
        Ok(Trust { keys: public_keys(&self.trusted_keys)?, min_serial: self.min_serial })
    }
}

/// An installer's property and many an MDM's form can write nothing but text, so each kind has a form in text.
/// A fault never quotes the value, which may be a secret.
fn typed(kind: Kind, given: &Value) -> Result<Value> {
    let word = match given {
        Value::String(text) => text.trim().to_ascii_lowercase(),
        other => other.to_string(),
    };
    match kind {
        Kind::Text => given.as_str().map(|text| text.trim().into()).context("it must be a text"),
        Kind::Number => {
            word.parse::<u64>().ok().map(Into::into).context("it must be a whole number, 0 or more")
        }
        Kind::Switch => match word.as_str() {
            "true" | "yes" | "1" => Ok(true.into()),
            "false" | "no" | "0" => Ok(false.into()),
            _ => Err(anyhow!("it must be true or false, or 1 or 0")),
        },
        Kind::List => {
            let items: Option<Vec<&str>> = match given {
                Value::String(text) => Some(text.split([',', ';', '\n']).collect()),
                Value::Array(items) => items.iter().map(Value::as_str).collect(),
                _ => None,
            };
            let items = items.context("it must be a list of texts, or one text with commas between them")?;
            Ok(items.into_iter().map(str::trim).filter(|item| !item.is_empty()).collect())
        }
    }
}

pub fn public_keys(texts: &[String]) -> Result<Vec<PublicKey>> {
    texts.iter().map(|text| text.trim().parse().map_err(|cause| anyhow!("{cause}"))).collect()
}
