//! Sending the console the records that it is owed. The store chooses which go next.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use hookward_client::{Console, Failure, retry_after};
use hookward_policies::Upload as Uploads;
use hookward_store::{Lane, Owed, Room, Shipment, Tally};
use hookward_wire::VERSION;
use hookward_wire::device::{self, Upload, Uploaded};

use super::{Link, Synced, UPLOAD};
use crate::endpoint::Endpoint;
use crate::lock;

const CONSOLE_EPOCH: &str = "console epoch";
/// Well under what a console takes, so that an upload ends in time on a slow link. At one a second, the daemon also
/// leaves room for its heartbeats in the one allowance that the first release's console gives a device.
const MOST_BYTES: usize = 512 * 1024;
const FEW_BYTES: usize = 16 * 1024;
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

/// How large the next upload may be, and whose turn it is.
pub struct Uploader {
    bytes: usize,
    /// Lowered when a proxy says that an upload is too large.
    most_bytes: usize,
    last_user: [Option<String>; Lane::ALL.len()],
}

impl Uploader {
    pub fn new() -> Self {
        Self { bytes: MOST_BYTES, most_bytes: MOST_BYTES, last_user: Default::default() }
    }

    fn room(&self) -> Room {
        Room { records: device::UPLOAD_RECORDS, bytes: self.bytes }
    }

    fn after_success(&mut self) {
        self.bytes = self.most_bytes.min(2 * self.bytes);
    }

    fn after_failure(&mut self, failure: Failure, shipment: &Shipment) {
        match failure {
            Failure::TooLarge if shipment.records.len() > 1 => {
                self.most_bytes = self.most_bytes.min(shipment.bytes / 2);
                self.bytes = self.most_bytes;
            }
            // When little gets through, small uploads give each user a turn sooner.
            Failure::RateLimited | Failure::BrokenOff => self.bytes = self.most_bytes.min(FEW_BYTES),
            _ => {}
        }
    }
}

/// How long `hookward sync` goes on after uploads have failed.
#[derive(Default)]
struct Patience {
    failures_in_a_row: u32,
    waited: Duration,
}

impl Patience {
    /// Enough to single out a few refused records in a full upload.
    const MOST_REFUSALS_IN_A_ROW: u32 = 40;
    const LONGEST_WAIT: Duration = Duration::from_secs(90);

    /// How long to wait before the next upload; `None` to stop.
    fn after(&mut self, failure: Failure, retry_after: Option<Duration>) -> Option<Duration> {
        self.failures_in_a_row += 1;
        let wait = match failure {
            Failure::RateLimited | Failure::Unavailable if self.failures_in_a_row == 1 => retry_after?,
            Failure::TooLarge | Failure::Rejected
                if self.failures_in_a_row < Self::MOST_REFUSALS_IN_A_ROW =>
            {
                retry_after.unwrap_or_default()
            }
            _ => return None,
        };
        self.waited = self.waited.saturating_add(wait);
        (self.waited <= Self::LONGEST_WAIT).then_some(wait)
    }
}

impl Endpoint {
    pub fn owed(&self) -> Owed {
        if self.settings().console_url.is_empty() {
            Owed::Nothing
        } else if self.in_force().policy.settings().upload == Uploads::Events {
            Owed::Everything
        } else {
            Owed::Findings
        }
    }

    /// For `hookward sync`. Fails if the console stops answering, or takes none of the records.
    pub(super) fn upload_all(&self, console: &Console, synced: &mut Synced) -> Result<()> {
        let deadline = Instant::now() + TIME_TO_UPLOAD;
        let mut uploader = Uploader::new();
        let mut patience = Patience::default();
        let mut has_delivered = false;
        let mut last_error = None;
        let refused_before = self.read(|store| store.count_in(Lane::Refused))?;
        self.queue_what_is_owed(console)?;
        'lanes: for lane in Lane::ALL {
            let most_uploads = if lane == Lane::Refused { refused_before } else { u64::MAX };
            for _ in 0..most_uploads {
                if Instant::now() >= deadline {
                    break 'lanes;
                }
                match self.upload_next(console, &mut uploader, lane) {
                    Ok(Sent::Nothing) => break,
                    Ok(Sent::Delivered(stored)) => {
                        synced.uploaded += stored;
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
            .read(|store| Lane::ALL.into_iter().map(|lane| store.count_in(lane)).sum::<Result<u64, _>>())?;
        let warning = format!("{left} records are kept to be uploaded later");
        match last_error {
            _ if left == 0 => {}
            None => synced.warnings.push(warning),
            Some(error) if has_delivered && is_answer(&error) => {
                synced.warnings.push(format!("{warning}: {error:#}"))
            }
            Some(error) => return Err(error),
        }
        Ok(())
    }

    /// Puts the records that were stored since the last time into the outbox.
    pub fn queue_what_is_owed(&self, console: &Console) -> Result<()> {
        let _turn = self.state.take_turn("upload");
        let epoch = lock(&self.inbox).epoch(&console.url);
        if let Some(epoch) = epoch
            && self.read(|store| store.note::<String>(CONSOLE_EPOCH))?.as_ref() != Some(&epoch)
        {
            self.write(|writer| {
                writer.owe_everything_again().and_then(|()| writer.set_note(CONSOLE_EPOCH, &epoch))
            })?;
        }
        if self.read(|store| store.needs_queueing(self.owed()))? {
            while self.write(|writer| writer.queue(self.owed()))? {
                crate::let_hooks_in();
            }
        }
        Ok(())
    }

    /// Sends one upload from a lane of the outbox. An error is one that any other upload would meet too.
    pub fn upload_next(&self, console: &Console, uploader: &mut Uploader, lane: Lane) -> Result<Sent> {
        let _turn = self.state.take_turn("upload");
        let sent = self
            .send_shipment(console, uploader, lane)
            .map_err(|error| error.context("cannot upload records"));
        let is_empty = |lane| self.read(|store| store.count_in(lane)).is_ok_and(|count| count == 0);
        match &sent {
            Ok(Sent::Refused(error)) | Err(error) => self.note_failure(UPLOAD, error),
            Ok(_) if !self.has_error(UPLOAD) => {}
            Ok(sent) => {
                let is_flowing = matches!(sent, Sent::Delivered(_)) || is_empty(Lane::New);
                if is_flowing && is_empty(Lane::Suspect) && is_empty(Lane::Refused) {
                    self.set_error(UPLOAD, None);
                }
            }
        }
        sent
    }

    fn send_shipment(&self, console: &Console, uploader: &mut Uploader, lane: Lane) -> Result<Sent> {
        let last_user = uploader.last_user[lane as usize].as_deref();
        let shipment = self.read(|store| store.shipment(lane, uploader.room(), last_user))?;
        if shipment.records.is_empty() {
            return Ok(Sent::Nothing);
        }
        self.flush()?;
        let error = match self.request(console, |link| link.post_records(&shipment)) {
            Ok(Uploaded { stored, rejected, .. }) => {
                self.write(|writer| {
                    writer.tally("", "", &Tally { losses: rejected as i64, ..Tally::default() })?;
                    writer.set_delivered(&shipment)
                })?;
                uploader.after_success();
                uploader.last_user[lane as usize] = shipment.last_user;
                return Ok(Sent::Delivered(stored));
            }
            Err(error) => error,
        };
        let failure = Failure::of(&error);
        uploader.after_failure(failure, &shipment);
        if !matches!(failure, Failure::TooLarge | Failure::BrokenOff | Failure::Rejected) {
            return Err(error);
        }
        self.write(|writer| writer.set_refused(&shipment))?;
        uploader.last_user[lane as usize] = shipment.last_user;
        Ok(Sent::Refused(error.context("records were refused, and are kept to be sent again")))
    }
}

/// Whether the console was there to the end, and only would not take everything.
fn is_answer(error: &anyhow::Error) -> bool {
    error.is::<hookward_client::Refused>()
        && matches!(Failure::of(error), Failure::RateLimited | Failure::TooLarge | Failure::Rejected)
}

impl Link<'_> {
    fn post_records(&self, shipment: &Shipment) -> Result<Uploaded> {
        // A body that no longer parses goes as null, and is counted among the rejected.
        let parse = |body: &String| serde_json::from_str(body).unwrap_or_default();
        let upload =
            Upload { version: VERSION, records: shipment.records.values().flatten().map(parse).collect() };
        let uploaded: Uploaded = self.console.post(device::RECORDS, &self.credential, &upload)?;
        let counted = uploaded.stored.saturating_add(uploaded.repeated).saturating_add(uploaded.rejected);
        ensure!(counted == upload.records.len(), "the console did not account for every record");
        Ok(uploaded)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn uploads_grow_again_after_a_rate_limit_but_stay_under_a_proxys_limit() {
        let shipment = Shipment { records: [(1, None), (2, None)].into(), bytes: 200_000, last_user: None };
        let mut uploader = Uploader::new();
        uploader.after_failure(Failure::TooLarge, &shipment);
        uploader.after_failure(Failure::RateLimited, &shipment);
        assert_eq!(uploader.room().bytes, FEW_BYTES);
        (0..10).for_each(|_| uploader.after_success());
        assert_eq!(uploader.room().bytes, 100_000);
    }

    #[test]
    fn sync_waits_as_asked_only_while_that_helps_and_not_for_long() {
        let minute = Some(Duration::from_secs(60));
        let mut patience = Patience::default();
        assert_eq!(patience.after(Failure::RateLimited, minute), minute);
        assert_eq!(patience.after(Failure::RateLimited, Some(Duration::ZERO)), None);
        patience.failures_in_a_row = 0;
        assert_eq!(patience.after(Failure::RateLimited, minute), None);
        assert_eq!(Patience::default().after(Failure::Unreachable, None), None);
    }
}
