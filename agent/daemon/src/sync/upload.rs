//! Sending the console the records that it is owed. The store chooses which go next.

use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use hookward_client::{Failure, retry_after};
use hookward_store::{Lane, Lost, Recorder, Shipment};
use hookward_wire::VERSION;
use hookward_wire::device::{Upload, Uploaded};

use super::api::ConsoleApi;
use super::inbox::Inbox;
use super::link::ConsoleLink;
use super::pacing::{Pacing, Patience};
use crate::health::Part;
use crate::lock;

const CONSOLE_EPOCH: &str = "console epoch";
/// `hookward sync` leaves the rest for later after this long.
const TIME_TO_UPLOAD: Duration = Duration::from_secs(300);

/// What came of one upload.
pub enum Sent {
    /// The lane is empty.
    Nothing,
    /// The console has the records, of which this many were new to it.
    Delivered(usize),
    /// What was sent may be at fault, so it will go again in smaller parts. Other records need not wait.
    Refused(anyhow::Error),
}

/// What came of the uploads of one `hookward sync`.
#[derive(Default)]
pub struct UploadTotals {
    pub uploaded: usize,
    pub warnings: Vec<String>,
}

pub struct Uploader {
    pub link: Arc<ConsoleLink>,
    pub inbox: Arc<Mutex<Inbox>>,
    pub recorder: Arc<Recorder>,
}

impl Uploader {
    /// For `hookward sync`. Fails if the console stops answering, or takes none of the records.
    pub fn send_all(&self, console: &dyn ConsoleApi, totals: &mut UploadTotals) -> Result<()> {
        let deadline = Instant::now() + TIME_TO_UPLOAD;
        let mut pacing = Pacing::new();
        let mut patience = Patience::default();
        let mut has_delivered = false;
        let mut last_error = None;
        let refused_before = self.recorder.read(|store| store.count_in(Lane::Refused))?;
        self.queue_what_is_owed(console)?;
        'lanes: for lane in Lane::ALL {
            let most_uploads = if lane == Lane::Refused { refused_before } else { u64::MAX };
            for _ in 0..most_uploads {
                if Instant::now() >= deadline {
                    break 'lanes;
                }
                match self.send_next(console, &mut pacing, lane) {
                    Ok(Sent::Nothing) => break,
                    Ok(Sent::Delivered(stored)) => {
                        totals.uploaded += stored;
                        has_delivered = true;
                        patience.failures_in_a_row = 0;
                    }
                    Ok(Sent::Refused(error)) | Err(error) => {
                        let wait = patience.after(Failure::of(&error), retry_after(&error));
                        last_error = Some(error);
                        let Some(wait) = wait else { break 'lanes };
                        thread::sleep(wait);
                    }
                }
            }
        }
        let left = self
            .recorder
            .read(|store| Lane::ALL.into_iter().map(|lane| store.count_in(lane)).sum::<Result<u64, _>>())?;
        let warning = format!("{left} records are kept to be uploaded later");
        match last_error {
            _ if left == 0 => {}
            None => totals.warnings.push(warning),
            Some(error) if has_delivered && is_answer(&error) => {
                totals.warnings.push(format!("{warning}: {error:#}"))
            }
            Some(error) => return Err(error),
        }
        Ok(())
    }

    /// Puts the records that were stored since the last time into the outbox.
    pub fn queue_what_is_owed(&self, console: &dyn ConsoleApi) -> Result<()> {
        let _turn = self.link.state.take_turn("upload");
        let epoch = lock(&self.inbox).epoch(console.url());
        if let Some(epoch) = epoch
            && self.recorder.read(|store| store.note::<String>(CONSOLE_EPOCH))?.as_ref() != Some(&epoch)
        {
            // It is another console, or one that has lost its database.
            self.recorder.write(move |writer| {
                writer.owe_everything_again()?;
                writer.set_note(CONSOLE_EPOCH, &epoch)
            })?;
        }
        let owed = self.link.policy.owed();
        let mut has_more = self.recorder.read(|store| store.needs_queueing(owed))?;
        while has_more {
            has_more = self.recorder.write(move |writer| writer.queue(owed))?;
        }
        Ok(())
    }

    /// Sends one upload from a lane of the outbox. An error is one that any other upload would meet too.
    pub fn send_next(&self, console: &dyn ConsoleApi, pacing: &mut Pacing, lane: Lane) -> Result<Sent> {
        let _turn = self.link.state.take_turn("upload");
        let sent =
            self.send_shipment(console, pacing, lane).map_err(|error| error.context("cannot upload records"));
        let is_empty = |lane| self.recorder.read(|store| store.count_in(lane)).is_ok_and(|count| count == 0);
        match &sent {
            Ok(Sent::Refused(error)) | Err(error) => self.link.note_failure(Part::Upload, error),
            Ok(_) if !self.link.health.has_error(Part::Upload) => {}
            Ok(sent) => {
                let is_flowing = matches!(sent, Sent::Delivered(_)) || is_empty(Lane::New);
                if is_flowing && is_empty(Lane::Suspect) && is_empty(Lane::Refused) {
                    self.link.health.set_error(Part::Upload, None);
                }
            }
        }
        sent
    }

    fn send_shipment(&self, console: &dyn ConsoleApi, pacing: &mut Pacing, lane: Lane) -> Result<Sent> {
        let last_user = pacing.last_user[lane as usize].as_deref();
        let shipment = self.recorder.read(|store| store.shipment(lane, pacing.room(), last_user))?;
        if shipment.records.is_empty() {
            return Ok(Sent::Nothing);
        }
        self.recorder.flush()?;
        let error = match self.link.request(console, |credential| post(console, credential, &shipment)) {
            Ok(Uploaded { stored, rejected, .. }) => {
                let last_user = shipment.last_user.clone();
                self.recorder.write(move |writer| {
                    writer.count_device_losses(rejected as i64, Lost::Uploads)?;
                    writer.set_delivered(&shipment)
                })?;
                pacing.after_success();
                pacing.last_user[lane as usize] = last_user;
                return Ok(Sent::Delivered(stored));
            }
            Err(error) => error,
        };
        let failure = Failure::of(&error);
        pacing.after_failure(failure, &shipment);
        if !matches!(failure, Failure::TooLarge | Failure::BrokenOff | Failure::Rejected) {
            return Err(error);
        }
        let last_user = shipment.last_user.clone();
        self.recorder.write(move |writer| writer.set_refused(&shipment))?;
        pacing.last_user[lane as usize] = last_user;
        Ok(Sent::Refused(error.context("records were refused, and are kept to be sent again")))
    }
}

/// Whether the console was there to the end, and only would not take everything.
fn is_answer(error: &anyhow::Error) -> bool {
    error.is::<hookward_client::Refused>()
        && matches!(Failure::of(error), Failure::RateLimited | Failure::TooLarge | Failure::Rejected)
}

fn post(console: &dyn ConsoleApi, credential: &str, shipment: &Shipment) -> Result<Uploaded> {
    // A body that no longer parses goes as null, and is counted among the rejected.
    let parse = |body: &String| serde_json::from_str(body).unwrap_or_default();
    let upload =
        Upload { version: VERSION, records: shipment.records.values().flatten().map(parse).collect() };
    let uploaded = console.upload(credential, &upload)?;
    let counted = uploaded.stored.saturating_add(uploaded.repeated).saturating_add(uploaded.rejected);
    ensure!(counted == upload.records.len(), "the console did not account for every record");
    Ok(uploaded)
}
