//! One log record, whichever encoding it came in.

use hookward_events::{text, time};
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use super::Refusal;
use crate::protocol::Keys;

/// The most values in one record or resource, and how deep they may nest.
pub(super) const MOST_VALUES: usize = 10_000;
pub(super) const DEEPEST: usize = 32;
/// A name is copied into every event that it describes.
pub(super) const NAME_BYTES: usize = 256;

pub(super) type Attributes = Map<String, Value>;
/// Is given each record in turn, or `None` for one that cannot be read.
pub(super) type Take<'a> = &'a mut dyn FnMut(Option<Record<'_>>) -> Result<(), Refusal>;

pub(super) struct Record<'a> {
    pub resource: &'a Attributes,
    pub attributes: Attributes,
    pub event_name: String,
    pub body: Value,
    /// Unix nanoseconds; 0 if the record has no time.
    pub time: u64,
}

fn first(attributes: &Attributes, keys: Keys) -> Option<&Value> {
    keys.iter().filter_map(|key| attributes.get(*key)).find(|value| !value.is_null() && **value != "")
}

impl Record<'_> {
    /// From the record alone: on the resource, `process.*` and the like describe the exporter itself.
    pub fn value(&self, keys: Keys) -> Option<&Value> {
        first(&self.attributes, keys)
    }

    pub fn text(&self, keys: Keys) -> &str {
        self.value(keys).and_then(Value::as_str).unwrap_or_default()
    }

    /// A short name, from the record or else from its resource.
    pub fn label(&self, keys: Keys) -> String {
        let value = self.value(keys).or_else(|| first(self.resource, keys));
        text::cut(value.and_then(Value::as_str).unwrap_or_default(), NAME_BYTES).to_owned()
    }

    // Any boolean or number may arrive as a string.
    pub fn flag(&self, keys: Keys) -> Option<bool> {
        self.value(keys).and_then(|value| value.as_bool().or_else(|| value.as_str()?.parse().ok()))
    }

    pub fn number(&self, keys: Keys) -> Option<i64> {
        let value = self.value(keys)?;
        value.as_f64().or_else(|| value.as_str()?.parse().ok()).map(|number| number as i64)
    }

    pub fn name(&self) -> &str {
        let names = [self.text(&["event.name"]), &self.event_name, self.body.as_str().unwrap_or_default()];
        names.into_iter().find(|name| !name.is_empty()).unwrap_or_default()
    }

    pub fn timestamp(&self) -> String {
        let own = (self.time > 0).then_some((self.time / 1_000_000) as i64);
        time::parse(self.text(&["event.timestamp"])).or(own).map(time::format).unwrap_or_default()
    }

    /// `position` in the export tells equal records apart.
    pub fn hash(&self, position: usize) -> String {
        let attributes = serde_json::to_string(&self.attributes).unwrap_or_default();
        let session = self.label(super::mapping::SESSION);
        hex::encode(&Sha256::digest(format!("{position} {} {session} {attributes}", self.time))[..16])
    }
}
