//! A device's upload: each record is read by itself, so that a bad one holds up no other.

use hookward_events::Record;
use hookward_wire::device::{UPLOAD_RECORDS, Uploaded};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::store::{self, Arrival};
use crate::db::{Tx, args};
use crate::own_findings;
use crate::problem::{Problem, Result};

const RECORD_BYTES: usize = 1024 * 1024;
const ID_BYTES: usize = 128;

pub struct ParsedUpload {
    records: Vec<Record>,
    rejected: usize,
}

fn is_acceptable(record: &Record) -> bool {
    let id = record.id();
    let user = record.user();
    (1..=ID_BYTES).contains(&id.len())
        && user.len() <= store::KEY_BYTES
        && !id.contains('\0')
        && !user.contains('\0')
        // Otherwise a device could store a finding under the id that the console will use, and so suppress it.
        && !id.starts_with(own_findings::ID_PREFIX)
}

impl ParsedUpload {
    pub fn read(body: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Envelope<'a> {
            /// Every version so far reads alike.
            #[serde(default, rename = "version")]
            _version: u32,
            #[serde(borrow, default)]
            records: Vec<&'a RawValue>,
        }
        let Envelope { records: sent, .. } = serde_json::from_slice(body).map_err(|cause| {
            Problem::invalid(format!("The upload is not JSON with a list of `records`: {cause}"))
        })?;
        if sent.len() > UPLOAD_RECORDS {
            return Err(Problem::too_large(format!(
                "An upload holds at most {UPLOAD_RECORDS} records, not {}. Nothing was stored; send them in parts.",
                sent.len()
            )));
        }
        let small = sent.iter().map(|raw| raw.get()).filter(|json| json.len() <= RECORD_BYTES);
        let records: Vec<_> =
            small.filter_map(|json| serde_json::from_str(json).ok()).filter(is_acceptable).collect();
        Ok(Self { rejected: sent.len() - records.len(), records })
    }

    /// How many of its records could be read.
    pub fn records(&self) -> usize {
        self.records.len()
    }

    pub fn store(self, tx: &Tx, device_id: &str, now: i64) -> Result<Uploaded> {
        // One upload of a device at a time, so that an answer and its findings cannot miss each other.
        tx.run("SELECT id FROM devices WHERE id = $1 FOR UPDATE", args![device_id])?;
        let accepted = self.records.len();
        let mut events = Vec::new();
        let mut findings = Vec::new();
        let mut answers = Vec::new();
        for record in self.records {
            match record {
                Record::Event(event) => {
                    events.push(Arrival { device_id: device_id.to_owned(), record: *event, received_at: now })
                }
                Record::Finding(finding) => findings.push(Arrival {
                    device_id: device_id.to_owned(),
                    record: *finding,
                    received_at: now,
                }),
                Record::Answer(answer) => answers.push(answer),
            }
        }
        let stored = store::events(tx, events)?
            + store::answers(tx, device_id, &answers, now)?
            + store::findings(tx, findings)?;
        Ok(Uploaded {
            version: hookward_wire::VERSION,
            stored,
            repeated: accepted - stored,
            rejected: self.rejected,
        })
    }
}
