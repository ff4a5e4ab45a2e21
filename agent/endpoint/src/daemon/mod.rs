//! `hookward daemon`: the socket, and a thread for each chore, so that a slow one holds up no other.

mod agenda;
pub mod listener;
mod reporting;
pub mod shares;
pub mod watch;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use hookward_platform::service::{self, Stop};
use hookward_platform::socket;
use hookward_platform::users::User;
use hookward_protocol::layout::Layout;

use self::reporting::CurrentReporting;
use self::watch::{Homes, Looks, Wanted};
use crate::endpoint::{Endpoint, SAVING};
use crate::state::State;
use crate::{lock, policy, settings};

const TICK: Duration = Duration::from_secs(1);
/// How often new users and agents are looked for.
const CHECK_HOOKS: Duration = Duration::from_secs(60);
/// Transcripts are read this long after a notification, and all of them are looked at this often without one.
const READ_TRANSCRIPTS: Duration = Duration::from_secs(10);
const SWEEP_TRANSCRIPTS: Duration = Duration::from_secs(600);

pub struct Daemon {
    pub endpoint: Arc<Endpoint>,
    stop: Stop,
    _alone: Option<std::fs::File>,
}

/// Runs the daemon until it is told to stop, in the foreground or as Windows' service.
pub fn run() -> Result<()> {
    let main = |is_windows_service| {
        let state = if is_windows_service { State(Layout::machine()) } else { State::find() };
        if is_windows_service && state.prepare().is_ok() {
            // Calls are judged with or without a log.
            let _ = service::log_to(&state.path("daemon.log"));
        }
        crate::update::recover(&state);
        // Only here: `hookward up` also runs a daemon, and could not start again as one.
        let updating =
            |daemon: Daemon| daemon.repeat("update", TICK, crate::update::keep_new()).map(|()| daemon);
        Daemon::start(state).and_then(updating).and_then(Daemon::wait).map_err(|error| format!("{error:#}"))
    };
    service::run(main).map_err(anyhow::Error::msg)
}

impl Daemon {
    pub fn start(state: State) -> Result<Self> {
        if !state.is_ours() {
            bail!(
                "Hookward is set up for the whole machine here, so its daemon must run as an administrator"
            );
        }
        let stop = Stop::listen()?;
        // With a state that cannot be written there is no lock to take, and calls must still be judged.
        let alone = state.prepare().and_then(|()| state.lock_file("daemon")).ok();
        state.check_owner()?;
        if alone.as_ref().is_some_and(|file| file.try_lock().is_err()) {
            bail!("another daemon is already running for {}", state.0.state.display());
        }
        let endpoint = Arc::new(Endpoint::open(state, true)?);
        endpoint.report("store", endpoint.read(|store| store.head()));
        listener::start(endpoint.clone())?;
        log::info!(
            "hookward {} is listening on {}",
            env!("CARGO_PKG_VERSION"),
            endpoint.state.0.socket.display()
        );

        let homes = Arc::new(Mutex::new(Homes::default()));
        let daemon = Self { endpoint, stop, _alone: alone };
        let mut tend_receiver = crate::inputs::receiver::tend(daemon.endpoint.clone());
        daemon.repeat("store", TICK, move |endpoint| {
            endpoint.report("store", endpoint.flush());
            tend_receiver();
        })?;
        daemon.repeat("spools", 2 * TICK, Endpoint::drain_spools)?;
        daemon.repeat("memory", 15 * TICK, |_| hookward_platform::resources::release_freed_memory())?;
        daemon.repeat("export", 5 * TICK, |endpoint| {
            _ = endpoint.report("export", endpoint.export_to_file())
        })?;
        daemon.repeat("settings", TICK, reload())?;
        daemon.repeat("hooks", TICK, tend(homes.clone()))?;
        daemon.repeat("transcripts", READ_TRANSCRIPTS, follow(homes))?;
        daemon.repeat("proofs", CHECK_HOOKS / 2, |endpoint| {
            _ = endpoint.report("proofs", endpoint.prove_what_is_new())
        })?;
        let reporting = Arc::new(CurrentReporting::default());
        for (name, chore) in reporting::CHORES {
            let reporting = reporting.clone();
            daemon.repeat(name, TICK, move |endpoint| {
                chore(&reporting.for_settings(endpoint.settings()), endpoint)
            })?;
        }
        Ok(daemon)
    }

    /// Runs until told to stop.
    pub fn wait(mut self) -> Result<()> {
        self.stop.wait();
        // From here on hooks go straight to their fallback.
        socket::withdraw(&self.endpoint.state.0.socket);
        self.endpoint.report("store", self.endpoint.flush());
        Ok(())
    }

    fn repeat(
        &self,
        name: &str,
        pause: Duration,
        mut chore: impl FnMut(&Endpoint) + Send + 'static,
    ) -> Result<()> {
        let endpoint = self.endpoint.clone();
        thread::Builder::new().name(name.into()).spawn(move || {
            loop {
                // A panic has been logged, and the chore is still needed.
                let _ = catch_unwind(AssertUnwindSafe(|| chore(&endpoint)));
                thread::sleep(pause);
            }
        })?;
        Ok(())
    }
}

/// Says when something that is to happen every so often is due, which it is at first.
struct Every(Duration, Option<Instant>);

impl Every {
    fn is_due(&mut self) -> bool {
        let due = self.1.is_none_or(|last| last.elapsed() >= self.0);
        if due {
            self.1 = Some(Instant::now());
        }
        due
    }
}

/// The files that hold settings, and the local policy folder while it applies.
pub fn configuration(endpoint: &Endpoint) -> Looks {
    let folder = endpoint.in_force().bundle().is_none().then(|| endpoint.state.policy_folder());
    let policy = folder.into_iter().flat_map(|folder| walkdir::WalkDir::new(folder).into_iter().flatten());
    let settings = [endpoint.state.settings()].into_iter().chain(endpoint.state.0.profile().map(Into::into));
    Looks::of(policy.map(|entry| entry.path().to_owned()).chain(settings))
}

/// Picks up new settings and a new local policy.
fn reload() -> impl FnMut(&Endpoint) {
    let mut files = Looks::default();
    let mut registry = None;
    move |endpoint| {
        let files_changed = files.changed_to(configuration(endpoint));
        let registry_before =
            std::mem::replace(&mut registry, settings::registry_values(&endpoint.state.0).ok());
        let has_settled = endpoint.settings_wait_left() == Some(Duration::ZERO);
        if files_changed || registry != registry_before || has_settled {
            endpoint.reload();
        }
    }
}

/// Puts back a hook that was changed, and a saved policy that was damaged.
fn tend(homes: Arc<Mutex<Homes>>) -> impl FnMut(&Endpoint) {
    let mut check = Every(CHECK_HOOKS, None);
    let mut saved = Looks::default();
    let mut hooked = Looks::default();
    let mut hook_files = Vec::<PathBuf>::new();
    move |endpoint| {
        let is_due = check.is_due();
        if is_due {
            endpoint.meet_people();
        }
        if saved.changed_to(Looks::of(policy::saved_files(&endpoint.state)))
            | is_due
            | endpoint.has_error(SAVING)
        {
            endpoint.save_policy();
        }
        let in_homes = !lock(&homes).take(|news| &news.hooks).is_empty();
        if !(hooked.changed_to(Looks::of(&hook_files)) | in_homes | is_due | endpoint.hooks_are_stale()) {
            return;
        }
        endpoint.tend_hooks();
        let Ok(site) = endpoint.site() else { return };
        let mut watched = hookward_installer::watched(&site);
        hook_files = if site.managed { std::mem::take(&mut watched.own) } else { Vec::new() };
        let own_files = |user: User| {
            let files =
                if site.managed { watched.in_homes.remove(&user.name) } else { Some(watched.own.clone()) };
            let moved = endpoint.moved.of(&user.name).moving;
            (user, Wanted { hook_files: files.unwrap_or_default(), moved })
        };
        let wanted = endpoint.users().into_iter().map(own_files).collect();
        lock(&homes).watch(&endpoint.state.0, wanted);
    }
}

fn follow(homes: Arc<Mutex<Homes>>) -> impl FnMut(&Endpoint) {
    let mut sweep = Every(SWEEP_TRANSCRIPTS, None);
    let mut behind = Vec::new();
    move |endpoint| {
        let mut users = lock(&homes).take(|news| &news.transcripts);
        users.append(&mut behind);
        if endpoint.moved.has_unchecked() {
            let has_unchecked = |user: &User| !endpoint.moved.of(&user.name).unchecked.is_empty();
            users.extend(endpoint.users().into_iter().filter(has_unchecked));
        }
        users.sort_by_key(|user| user.id);
        users.dedup();
        if sweep.is_due() {
            users = endpoint.users();
        }
        if !users.is_empty() {
            behind = endpoint.follow_transcripts(&users);
        }
    }
}
