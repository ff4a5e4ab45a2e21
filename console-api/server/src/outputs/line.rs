//! A record as it waits and as it is sent in our own format: a line of `docs/schemas/record.json`, with the
//! device that it is about.

use hookward_events::{Record, Severity, text, time};
use hookward_wire::request::ExceptionRequest;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use crate::secret;

pub const TEST_RULE: &str = "hookward.output_test";
/// The `device_id` that receivers are sent for a record about the whole fleet.
pub const NO_DEVICE: &str = "";
const WHOLE_BYTES: usize = 64 * 1024;

#[derive(Clone, Serialize, Deserialize)]
pub struct Line {
    pub schema_version: u32,
    pub hostname: String,
    /// The console's database is the store that these two name.
    pub epoch: String,
    /// 0 for what is only sent, as alarms are.
    pub sequence: i64,
    pub device_id: String,
    pub hardware_serial: String,
    /// The device's owner. Empty if it has none.
    #[serde(default)]
    pub owner: String,
    pub received_at: String,
    /// Sent before, with an `outcome` that has since turned out otherwise.
    pub corrected: bool,
    pub truncated: bool,
    /// For a chat channel: this is the latest of so many like findings that were held back.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub repeats: i64,
    /// For an alert about a request for an exception.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<ExceptionRequest>,
    #[serde(flatten)]
    pub record: Record,
}

fn is_zero(count: &i64) -> bool {
    *count == 0
}

fn shorten(value: &mut Value, bytes: usize) {
    match value {
        Value::String(long) => long.truncate(text::cut(long, bytes).len()),
        Value::Array(items) => {
            items.truncate(16);
            for item in items {
                shorten(item, bytes / 16);
            }
        }
        Value::Object(fields) => {
            for field in fields.values_mut() {
                shorten(field, bytes);
            }
        }
        _ => {}
    }
}

impl Line {
    /// As JSON, of a size that receivers take.
    pub fn bounded(mut self) -> String {
        let whole = serde_json::to_string(&self).unwrap_or_default();
        if whole.len() <= WHOLE_BYTES {
            return whole;
        }
        self.truncated = true;
        let mut value = serde_json::json!(self);
        shorten(&mut value, 2048);
        value.to_string()
    }

    pub fn received(&self) -> i64 {
        time::parse(&self.received_at).unwrap_or_default()
    }

    /// The device's time, unless that is missing or after the record's arrival.
    pub fn time(&self) -> i64 {
        let timestamp = match &self.record {
            Record::Event(event) => &event.timestamp,
            Record::Finding(finding) => &finding.timestamp,
            Record::Answer(answer) => &answer.timestamp,
        };
        time::parse(timestamp).filter(|at| (0..self.received()).contains(at)).unwrap_or(self.received())
    }

    pub fn severity(&self) -> Severity {
        if let Record::Finding(finding) = &self.record { finding.severity } else { Severity::Info }
    }

    /// An id that is the same at every attempt. It is a hash, so it is safe in a header whatever the device sent.
    pub fn delivery_id(&self) -> String {
        let parts =
            (&self.device_id, self.record.kind(), self.record.user(), self.record.id(), self.corrected);
        format!("msg_{}", secret::short_hash(&parts, 32))
    }

    /// The dashboard's page about it.
    pub fn link(&self, console: Option<&Url>) -> Option<String> {
        let page = match &self.record {
            _ if let Some(request) = &self.request => format!("/requests/{}", request.id),
            Record::Finding(_) if self.sequence > 0 => format!("/findings/{}", self.sequence),
            Record::Finding(finding) if finding.rule_id == TEST_RULE => "/admin/outputs".to_owned(),
            _ if self.device_id == NO_DEVICE => "/policy".to_owned(),
            _ => format!("/devices/{}", self.device_id),
        };
        console.map(|console| hookward_wire::route_url(console, &page))
    }
}
