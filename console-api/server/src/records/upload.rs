//! A device's upload: each record is read by itself, so that a bad one holds up no other.

use hookward_events::{Record, time};
use hookward_wire::VERSION;
use hookward_wire::device::{UPLOAD_RECORDS, Uploaded};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::store::{self, Arrival};
use crate::db::{Tx, args};
use crate::devices::Credential;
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
}

/// Stores the uploads whose credentials hold, and gives a reply for each.
pub fn store_all(tx: &Tx, uploads: Vec<(Credential, ParsedUpload)>) -> Result<Vec<Result<Uploaded>>> {
    let checks = Credential::verify_all(tx, uploads.iter().map(|(credential, _)| credential))?;
    let accepted = uploads.into_iter().zip(&checks).filter(|(_, check)| check.is_ok());
    let accepted = accepted.map(|((credential, upload), _)| (credential.device_id, upload)).collect();
    let mut replies = store_accepted(tx, accepted)?.into_iter();
    Ok(checks.into_iter().map(|check| check.map(|()| replies.next().unwrap_or_default())).collect())
}

fn store_accepted(tx: &Tx, uploads: Vec<(String, ParsedUpload)>) -> Result<Vec<Uploaded>> {
    // One upload of a device at a time, so that an answer and its findings cannot miss each other. The locks are taken
    // in order of id, so that two replicas cannot deadlock.
    let ids: Vec<_> = uploads.iter().map(|(device_id, _)| args![device_id]).collect();
    tx.run_batch(
        "id",
        &ids,
        "SELECT id FROM devices WHERE id IN (SELECT id FROM batch) ORDER BY id FOR UPDATE",
    )?;

    let mut replies = Vec::new();
    let mut together: Vec<(String, ParsedUpload)> = Vec::new();
    for (device_id, upload) in uploads {
        // New records are counted by device, so a device's second upload waits for its first.
        if together.iter().any(|(earlier, _)| *earlier == device_id) {
            replies.extend(store_together(tx, std::mem::take(&mut together))?);
        }
        together.push((device_id, upload));
    }
    replies.extend(store_together(tx, together)?);
    Ok(replies)
}

/// No two of the uploads are from one device.
fn store_together(tx: &Tx, uploads: Vec<(String, ParsedUpload)>) -> Result<Vec<Uploaded>> {
    let received_at = time::now();
    let mut events = Vec::new();
    let mut findings = Vec::new();
    let mut replies = Vec::new();
    for (device_id, upload) in uploads {
        let accepted = upload.records.len();
        let mut answers = Vec::new();
        for record in upload.records {
            let device_id = device_id.clone();
            match record {
                Record::Event(event) => events.push(Arrival { device_id, record: *event, received_at }),
                Record::Finding(finding) => {
                    findings.push(Arrival { device_id, record: *finding, received_at })
                }
                Record::Answer(answer) => answers.push(answer),
            }
        }
        let stored = store::answers(tx, &device_id, &answers, received_at)?;
        let reply =
            Uploaded { version: VERSION, stored, repeated: accepted - stored, rejected: upload.rejected };
        replies.push((device_id, reply));
    }
    let senders = [store::events(tx, events)?, store::findings(tx, findings)?].concat();
    let count_new = |(device_id, reply): (String, Uploaded)| {
        let new = senders.iter().filter(|sender| **sender == device_id).count();
        Uploaded { stored: reply.stored + new, repeated: reply.repeated - new, ..reply }
    };
    Ok(replies.into_iter().map(count_new).collect())
}
