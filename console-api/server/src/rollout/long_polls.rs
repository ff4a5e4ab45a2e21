//! Long polls, which bring a push to devices in seconds, and the pacing of the downloads that follow.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use clap::value_parser;
use hookward_events::time;
use hookward_wire::rollout::{WAIT_SECONDS, Waited};
use tokio::sync::{Semaphore, watch};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::{Directions, Recipient};
use crate::db::Db;
use crate::problem::{Problem, Result};
use crate::shutdown::Shutdown;

/// How often a replica looks for what another has published.
const POLL: Duration = Duration::from_millis(400);
/// A download that would have to queue for longer is told to come back.
const LONGEST_QUEUE: Duration = Duration::from_secs(20);

#[derive(clap::Args)]
#[group(id = "waiting")]
pub struct Options {
    /// How many devices may wait on this replica for a push; the others hear of it at their next heartbeat
    #[arg(long, value_name = "DEVICES", default_value_t = 5000)]
    long_polls: u32,
    /// How many bundles and trials this replica sends in a second
    #[arg(long, value_name = "COUNT", default_value_t = 2500, value_parser = value_parser!(u32).range(1..))]
    downloads_per_second: u32,
}

pub struct LongPolls {
    directions: watch::Sender<Arc<Directions>>,
    room: Semaphore,
    download_gap: Duration,
    next_download: Mutex<Instant>,
}

impl LongPolls {
    pub fn new(options: &Options) -> Self {
        // Each holds a connection open, and they must leave room for everything else.
        let connections = crate::connections::capacity();
        let wanted = options.long_polls as usize;
        let room = wanted.min(connections / 3);
        if room < wanted {
            log::warn!(
                "only {room} devices can wait for a push, since the limit on open files allows {connections} connections"
            );
        }
        Self {
            directions: watch::Sender::default(),
            room: Semaphore::new(room),
            download_gap: Duration::from_secs(1) / options.downloads_per_second,
            next_download: Mutex::new(Instant::now()),
        }
    }

    pub fn has_room(&self) -> bool {
        self.room.available_permits() > 0
    }

    pub async fn download_turn(&self) -> Result<()> {
        let turn = {
            let mut next = self.next_download.lock().unwrap_or_else(PoisonError::into_inner);
            let now = Instant::now();
            let turn = now.max(*next);
            if turn > now + LONGEST_QUEUE {
                return Err(Problem::busy());
            }
            *next = turn + self.download_gap;
            turn
        };
        sleep_until(turn).await;
        Ok(())
    }
}

/// Reads the plan again and again, since another replica may have changed it.
pub async fn keep_reading_plan(long_polls: Arc<LongPolls>, db: Db) {
    loop {
        // An error is not logged here, since the sweep already reports a database that cannot be reached.
        if let Ok(latest) = db.read(Directions::load).await
            && **long_polls.directions.borrow() != latest
        {
            long_polls.directions.send_replace(Arc::new(latest));
        }
        sleep(POLL).await;
    }
}

/// Waits until the device's directions no longer match `ticket`, or the time is up.
pub async fn wait(
    long_polls: &LongPolls,
    recipient: Recipient<'_>,
    ticket: &str,
    shutdown: &Shutdown,
) -> Waited {
    let Ok(_place) = long_polls.room.try_acquire() else { return Waited { changed: false, full: true } };
    let news = async {
        // The ticket may come from a replica with a newer plan, so this one gets time to catch up before it compares.
        sleep(2 * POLL).await;
        let mut directions = long_polls.directions.subscribe();
        directions
            .wait_for(|directions| directions.reply(&recipient, time::now()).wait_ticket != ticket)
            .await
            .is_ok()
    };
    tokio::select! {
        changed = timeout(Duration::from_secs(WAIT_SECONDS), news) => Waited { changed: changed.unwrap_or(false), full: false },
        () = shutdown.wait() => Waited { changed: false, full: true },
    }
}
