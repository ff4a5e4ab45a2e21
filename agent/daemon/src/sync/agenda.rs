//! When each job with the console is due. Every wait is drawn at random, so that a fleet never arrives at once.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use hookward_store::Lane;

/// How long the other jobs give a heartbeat, whose reply would save them a request, before they go on without it.
pub const HEARTBEAT_GRACE: Duration = Duration::from_secs(10);
const FIRST_CONTACT_WITHIN: Duration = Duration::from_secs(5);
const USUAL_INTERVAL: Duration = Duration::from_secs(60);
const LONGEST_WAIT: Duration = Duration::from_secs(3600);
const FIRST_RETRY: Duration = Duration::from_secs(4);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SyncJob {
    Heartbeat,
    Pull,
    Trial,
    Hunt,
    Requests,
    Upload(Lane),
}

struct Timing {
    due: Instant,
    /// Set when there is a reason not to wait until it is due.
    is_wanted: bool,
    /// After a failure, nothing brings it forward past this.
    not_before: Instant,
    failures: u32,
}

pub struct Agenda {
    timings: HashMap<SyncJob, Timing>,
    interval: Duration,
    /// No job but the heartbeat begins before this. A first heartbeat may learn that the device is a clone, and one that
    /// is told to wait speaks for the whole console.
    others_from: Instant,
}

/// The wait after `failures` in a row. It is spread after it is capped, or retries would bunch up at the cap.
fn retry_wait(failures: u32, cap: Duration, random: f64) -> Duration {
    FIRST_RETRY.saturating_mul(1 << failures.min(16)).min(cap).mul_f64(0.5 + random / 2.0)
}

impl Agenda {
    pub fn new(now: Instant) -> Self {
        let first_contact = now + FIRST_CONTACT_WITHIN.mul_f64(fastrand::f64());
        let mut agenda = Self {
            timings: HashMap::new(),
            interval: USUAL_INTERVAL,
            others_from: first_contact + HEARTBEAT_GRACE,
        };
        agenda.timing(SyncJob::Heartbeat, now).due = first_contact;
        agenda
    }

    fn timing(&mut self, job: SyncJob, now: Instant) -> &mut Timing {
        self.timings.entry(job).or_insert(Timing { due: now, is_wanted: false, not_before: now, failures: 0 })
    }

    /// Gives whether `job` is to run now.
    pub fn begin(&mut self, job: SyncJob, now: Instant) -> bool {
        // A developer is waiting for the answer to a request.
        if ![SyncJob::Heartbeat, SyncJob::Requests].contains(&job) && now < self.others_from {
            return false;
        }
        let timing = self.timing(job, now);
        let begins = now >= timing.not_before && (timing.is_wanted || now >= timing.due);
        if begins {
            timing.is_wanted = false;
        }
        begins
    }

    /// Has `job` run as soon as it may, and once more if it is running now.
    pub fn hurry(&mut self, job: SyncJob, now: Instant) {
        self.timing(job, now).is_wanted = true;
    }

    pub fn hurry_uploads(&mut self, now: Instant) {
        for lane in Lane::ALL {
            self.hurry(SyncJob::Upload(lane), now);
        }
    }

    /// 0 if the console does not say.
    pub fn set_interval(&mut self, seconds: u64) {
        self.interval =
            if seconds == 0 { USUAL_INTERVAL } else { Duration::from_secs(seconds).min(LONGEST_WAIT) };
    }

    pub fn succeeded(&mut self, job: SyncJob, now: Instant) {
        let wait = if job == SyncJob::Heartbeat {
            self.after_heartbeat(Duration::ZERO, now);
            self.interval.mul_f64(0.8 + 0.4 * fastrand::f64())
        } else {
            // The end of each heartbeat sets these off, so they come due only when one is overdue.
            self.interval.mul_f64(1.2) + HEARTBEAT_GRACE
        };
        let timing = self.timing(job, now);
        timing.failures = 0;
        timing.due = now + wait;
    }

    pub fn failed(&mut self, job: SyncJob, retry_after: Option<Duration>, now: Instant) {
        let asked = retry_after.unwrap_or_default().min(LONGEST_WAIT);
        if job == SyncJob::Heartbeat {
            // If the wait is meant for every request, the others will be told so themselves.
            self.after_heartbeat(asked.min(self.interval), now);
        }
        let cap = self.interval;
        let timing = self.timing(job, now);
        let retry_at = now + asked + retry_wait(timing.failures, cap, fastrand::f64());
        timing.not_before = timing.not_before.max(retry_at);
        timing.due = timing.not_before;
        timing.failures = timing.failures.saturating_add(1);
    }

    fn after_heartbeat(&mut self, wait: Duration, now: Instant) {
        self.others_from = now + wait;
        self.hurry(SyncJob::Pull, now);
        self.hurry_uploads(now);
    }

    /// The records of an upload have moved to a later lane.
    pub fn upload_was_refused(&mut self, lane: Lane, retry_after: Option<Duration>, now: Instant) {
        if retry_after.is_some() {
            return self.uploads_failed(retry_after, now);
        }
        self.failed(SyncJob::Upload(lane), None, now);
        // Halving must be refused several times to find the record at fault, so its waits do not grow.
        self.timing(SyncJob::Upload(Lane::Suspect), now).failures = 0;
        let soon = now + retry_wait(0, self.interval, fastrand::f64());
        for later in [Lane::Suspect, Lane::Refused] {
            let timing = self.timing(SyncJob::Upload(later), now);
            timing.due = timing.due.min(soon);
        }
    }

    /// No upload would get through now.
    pub fn uploads_failed(&mut self, retry_after: Option<Duration>, now: Instant) {
        for lane in Lane::ALL {
            self.failed(SyncJob::Upload(lane), retry_after, now);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NEW: SyncJob = SyncJob::Upload(Lane::New);

    /// An agenda, with times in seconds from its start.
    struct Clocked {
        agenda: Agenda,
        start: Instant,
    }

    impl Clocked {
        fn new() -> Self {
            let start = Instant::now();
            Self { agenda: Agenda::new(start), start }
        }

        /// With every job done at second 5.
        fn running() -> Self {
            let mut clocked = Self::new();
            let now = clocked.at(5);
            for job in [SyncJob::Heartbeat, SyncJob::Pull, NEW] {
                assert!(clocked.agenda.begin(job, now));
                clocked.agenda.succeeded(job, now);
            }
            clocked
        }

        fn at(&self, second: u64) -> Instant {
            self.start + Duration::from_secs(second)
        }

        fn first_second_of(&mut self, job: SyncJob, from: u64) -> u64 {
            (from..).find(|second| self.agenda.begin(job, self.start + Duration::from_secs(*second))).unwrap()
        }
    }

    #[test]
    fn retries_grow_and_stay_spread_at_the_cap() {
        let range =
            |failures| [0.0, 1.0].map(|random| retry_wait(failures, USUAL_INTERVAL, random).as_secs());
        assert_eq!([0, 1, 3, 4, 4000].map(range), [[2, 4], [4, 8], [16, 32], [30, 60], [30, 60]]);
    }

    #[test]
    fn a_heartbeat_that_never_ends_holds_up_neither_the_pull_nor_the_upload() {
        for job in [SyncJob::Pull, NEW] {
            assert!((10..=15).contains(&Clocked::new().first_second_of(job, 0)));
            assert_eq!(Clocked::running().first_second_of(job, 5), 87);
        }
    }

    #[test]
    fn a_heartbeats_retry_after_holds_the_others_for_at_most_an_interval() {
        let mut clocked = Clocked::running();
        clocked.agenda.failed(SyncJob::Heartbeat, Some(Duration::from_secs(1000)), clocked.at(10));
        assert_eq!([SyncJob::Pull, NEW].map(|job| clocked.first_second_of(job, 10)), [70, 70]);
        assert!((1012..=1014).contains(&clocked.first_second_of(SyncJob::Heartbeat, 10)));
    }

    #[test]
    fn an_uploads_retry_after_holds_every_upload_whatever_is_new_and_nothing_else() {
        let mut clocked = Clocked::running();
        clocked.agenda.upload_was_refused(Lane::Suspect, Some(Duration::from_secs(500)), clocked.at(10));
        clocked.agenda.succeeded(SyncJob::Heartbeat, clocked.at(11));
        assert_eq!(clocked.first_second_of(SyncJob::Pull, 11), 11);
        assert!((512..=514).contains(&clocked.first_second_of(NEW, 11)));
    }

    #[test]
    fn a_record_that_is_always_refused_delays_no_new_one() {
        let mut clocked = Clocked::running();
        for _ in 0..10 {
            clocked.agenda.upload_was_refused(Lane::Refused, None, clocked.at(10));
        }
        clocked.agenda.hurry_uploads(clocked.at(10));
        assert_eq!(clocked.first_second_of(NEW, 10), 10);
        assert!(clocked.first_second_of(SyncJob::Upload(Lane::Refused), 10) >= 40);
    }

    #[test]
    fn a_job_that_is_hurried_while_it_runs_runs_again() {
        let mut clocked = Clocked::new();
        let now = clocked.at(5);
        assert!(clocked.agenda.begin(SyncJob::Heartbeat, now));
        clocked.agenda.hurry(SyncJob::Heartbeat, now);
        clocked.agenda.succeeded(SyncJob::Heartbeat, now);
        assert!(clocked.agenda.begin(SyncJob::Heartbeat, now));
    }
}
