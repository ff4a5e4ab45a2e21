//! The update service: fetching the release that the console offers, trying it, and starting again as it.

mod check;

use std::fs;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use hookward_events::text;
use hookward_platform::service;
use hookward_store::Recorder;
use hookward_wire::release::{DEVICE_RELEASES, Offer};
use semver::Version;

pub use self::check::{CHILD, serve_child};
use self::check::{SCRATCH, check};
use crate::health::Part;
use crate::release::swap::{Stage, Swap};
use crate::release::{file, own_system};
use crate::state::State;
use crate::sync::{ConsoleLink, SyncService};
use crate::{programs, settings};

/// A new daemon that lasts this long stays.
const PROBATION: Duration = Duration::from_secs(30);
const RETRY: Duration = Duration::from_secs(900);

pub fn swap(state: &State) -> Result<Swap> {
    let program = programs::path("hookward")?;
    Ok(Swap::new(program.parent().unwrap_or(&program), &state.layout.state))
}

/// The first thing that a daemon does, so that one that crashes later is still counted.
pub(crate) fn recover(state: &State) {
    let attempt = || {
        // A second daemon, which is about to be turned away, is not a start.
        let Some(alone) = state.lock_file("daemon").ok().filter(|file| file.try_lock().is_ok()) else {
            return Ok(());
        };
        state.check_owner()?;
        if swap(state)?.recover()? {
            drop(alone);
            log::warn!("an update was taken back");
            return Err(start_again());
        }
        Ok(())
    };
    if let Err(error) = attempt() {
        log::error!("cannot finish an update: {error:#}");
    }
}

fn start_again() -> anyhow::Error {
    let failed = programs::path("hookward").map(|program| service::start_again(&program));
    failed.map_or_else(|error| error, |cause| anyhow!(cause).context("cannot start the daemon again"))
}

/// An offer that was tried, which is not tried again for a while unless it or the keys change.
struct Attempt {
    offer: Option<Offer>,
    keys: Vec<String>,
    retry_at: Instant,
}

pub(crate) struct UpdateService {
    sync: Arc<SyncService>,
    recorder: Arc<Recorder>,
    started: Instant,
    is_past_probation: bool,
    last_attempt: Option<Attempt>,
}

impl UpdateService {
    pub fn new(sync: Arc<SyncService>, recorder: Arc<Recorder>) -> Self {
        Self { sync, recorder, started: Instant::now(), is_past_probation: false, last_attempt: None }
    }

    /// The daemon calls this every second.
    pub fn tick(&mut self) {
        let link = &self.sync.link;
        if !self.is_past_probation && self.started.elapsed() >= PROBATION {
            self.is_past_probation = link.health.note(Part::Probation, end_probation(link)).is_some();
            if self.is_past_probation {
                // An offer may have been waiting for this.
                self.last_attempt = None;
            }
        }
        let Some(offers) = self.sync.offers() else { return };
        let keys = link.policy.settings().update_keys.clone();
        let offer = offers.into_iter().find(|offer| !keys.is_empty() && offer.system == own_system());
        let was_just_tried =
            |last: &Attempt| last.offer == offer && last.keys == keys && Instant::now() < last.retry_at;
        if self.last_attempt.as_ref().is_some_and(was_just_tried) {
            return;
        }
        let outcome = offer.as_ref().map_or(Ok(()), |offer| {
            let version = text::cut(&offer.version, 64);
            install(link, &self.recorder, offer)
                .with_context(|| format!("release {version} is not installed"))
        });
        link.health.note(Part::Update, outcome);
        let retry_at = Instant::now() + RETRY.mul_f64(0.5 + fastrand::f64());
        self.last_attempt = Some(Attempt { offer, keys, retry_at });
    }
}

fn end_probation(link: &ConsoleLink) -> Result<()> {
    if link.state.version_that_may_return().is_some() {
        swap(&link.state)?.settle()?;
        link.policy.save();
    }
    Ok(())
}

/// Returns only if there is nothing to do, or it cannot be done.
fn install(link: &ConsoleLink, recorder: &Recorder, offer: &Offer) -> Result<()> {
    let running: Version = env!("CARGO_PKG_VERSION").parse()?;
    if offer.version.parse::<Version>().is_ok_and(|offered| offered.cmp_precedence(&running).is_le()) {
        return Ok(());
    }
    ensure!(
        offer.id.len() <= 64 && offer.id.bytes().all(|byte| byte.is_ascii_hexdigit()),
        "its id is not one"
    );
    let swap = swap(&link.state)?;
    let settings = link.policy.settings();
    let journal = swap.journal()?;
    match journal.stage {
        Stage::Failed if journal.release_id == offer.id => return Err(anyhow!(journal.fault)),
        Stage::Installed if journal.release_id == offer.id => return Ok(()),
        Stage::Swapping | Stage::Probation | Stage::Returning => return Ok(()),
        Stage::Idle | Stage::Failed | Stage::Installed => {}
    }
    let console = settings.connect()?.context("no console is set")?;
    let credential = link.credential(&console)?;
    let route = format!("{DEVICE_RELEASES}/{}", offer.id);
    let part = move |number: usize| console.get(&format!("{route}/{number}"), &credential);
    let release =
        file::accept(&part(0)?, &settings::public_keys(&settings.update_keys)?, &own_system(), &running)?;
    let staged = swap.stage(|folder| release.download(part, folder))?;
    let checked = check(&staged, release.version());
    let _ = fs::remove_dir_all(link.state.path(SCRATCH));
    if let Err(error) = checked {
        let fault = format!("it failed its health check, so the old programs stay: {error:#}");
        swap.reject(&offer.id, fault.clone())?;
        return Err(anyhow!(fault));
    }
    // No heartbeat is cut in two.
    let _turn = link.state.take_turn("sync");
    swap.commit(&offer.id)?;
    log::info!("starting again as version {}", release.version());
    link.health.set_error(Part::Update, None);
    link.health.note(Part::Store, recorder.flush());
    let error = start_again();
    // Each failure to start counts, as a crash does, until the old programs are back.
    while !swap.recover()? {}
    Err(error)
}
