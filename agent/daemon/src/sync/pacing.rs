//! How large uploads are, and how long `hookward sync` goes on with them, by how the last ones went.

use std::time::Duration;

use hookward_client::Failure;
use hookward_store::{Lane, Room, Shipment};
use hookward_wire::device;

/// Well under what a console takes, so that an upload ends in time on a slow link. At one a second, the daemon also
/// leaves room for its heartbeats in the one allowance that the first release's console gives a device.
const MOST_BYTES: usize = 512 * 1024;
const FEW_BYTES: usize = 16 * 1024;

/// How large the next upload may be, and whose turn it is.
pub struct Pacing {
    bytes: usize,
    /// Lowered when a proxy says that an upload is too large.
    most_bytes: usize,
    pub last_user: [Option<String>; Lane::ALL.len()],
}

impl Pacing {
    pub fn new() -> Self {
        Self { bytes: MOST_BYTES, most_bytes: MOST_BYTES, last_user: Default::default() }
    }

    pub fn room(&self) -> Room {
        Room { records: device::UPLOAD_RECORDS, bytes: self.bytes }
    }

    pub fn after_success(&mut self) {
        self.bytes = self.most_bytes.min(2 * self.bytes);
    }

    pub fn after_failure(&mut self, failure: Failure, shipment: &Shipment) {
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
pub struct Patience {
    pub failures_in_a_row: u32,
    waited: Duration,
}

impl Patience {
    /// Enough to single out a few refused records in a full upload.
    const MOST_REFUSALS_IN_A_ROW: u32 = 40;
    const LONGEST_WAIT: Duration = Duration::from_secs(90);

    /// How long to wait before the next upload; `None` to stop.
    pub fn after(&mut self, failure: Failure, retry_after: Option<Duration>) -> Option<Duration> {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn uploads_grow_again_after_a_rate_limit_but_stay_under_a_proxys_limit() {
        let shipment = Shipment { records: [(1, None), (2, None)].into(), bytes: 200_000, last_user: None };
        let mut pacing = Pacing::new();
        pacing.after_failure(Failure::TooLarge, &shipment);
        pacing.after_failure(Failure::RateLimited, &shipment);
        assert_eq!(pacing.room().bytes, FEW_BYTES);
        (0..10).for_each(|_| pacing.after_success());
        assert_eq!(pacing.room().bytes, 100_000);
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
