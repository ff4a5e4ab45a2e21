//! `hookward daemon`: the socket, and a thread for each chore, so that a slow one holds up no other.

mod chores;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail};
use hookward_platform::resources;
use hookward_platform::service::{self, Manager, Stop};
use hookward_store::Store;

use self::chores::{HookWatch, InventoryWatch, ReceiverSwitch, SettingsWatch, TranscriptWatch};
use crate::health::Part;
use crate::services::Services;
use crate::socket;
use crate::state::{Role, State};
use crate::sync::{self, CurrentSchedule};
use crate::update::{self, UpdateService};
use crate::users::watch::Homes;

const SECOND: Duration = Duration::from_secs(1);

pub struct Daemon {
    pub services: Arc<Services>,
    stop: Stop,
    /// The lock that keeps a second daemon out.
    _alone: Option<std::fs::File>,
}

/// Runs the daemon until it is told to stop, in the foreground or as Windows' service.
pub fn run() -> Result<()> {
    let main = |manager| {
        let state = if manager == Manager::Windows { State::of_machine() } else { State::find() };
        let log = match manager {
            Manager::Windows => state.prepare().ok().map(|()| state.path("daemon.log")),
            Manager::Launchd => Some(service::LAUNCHD_LOG.into()),
            Manager::Other => None,
        };
        // Calls are judged with or without a log.
        let log = log.filter(|log| service::log_to(log).is_ok());
        run_with_updates(state, log).map_err(|error| format!("{error:#}"))
    };
    service::run(main).map_err(anyhow::Error::msg)
}

/// `hookward up` also runs a daemon, but without updates, since it could not start again as one.
fn run_with_updates(state: State, log: Option<PathBuf>) -> Result<()> {
    update::recover(&state);
    let daemon = Daemon::start(state)?;
    let mut updates = UpdateService::new(daemon.services.sync.clone(), daemon.services.recorder.clone());
    daemon.repeat("update", SECOND, move |_| updates.tick())?;
    if let Some(log) = log {
        daemon.repeat("log", 60 * SECOND, move |_| _ = service::rotate_log(&log))?;
    }
    daemon.wait();
    Ok(())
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
            bail!("another daemon is already running for {}", state.layout.state.display());
        }
        let services = Arc::new(Services::open(state, Role::Daemon)?);
        services.health.note(Part::Store, services.recorder.read(Store::head));
        services.spools.recover_journals();
        socket::start(services.clone())?;
        let socket = services.state.layout.socket.display();
        log::info!("hookward {} is listening on {socket}", env!("CARGO_PKG_VERSION"));

        let daemon = Self { services, stop, _alone: alone };
        daemon.start_chores()?;
        Ok(daemon)
    }

    /// Runs until told to stop.
    pub fn wait(mut self) {
        self.stop.wait();
        // From here on hooks go straight to their fallback.
        hookward_platform::socket::withdraw(&self.services.state.layout.socket);
        self.services.flush();
    }

    fn start_chores(&self) -> Result<()> {
        let mut receiver = ReceiverSwitch::default();
        self.repeat("store", SECOND, move |services| {
            services.flush();
            receiver.follow_policy(services);
        })?;
        self.repeat("spools", 2 * SECOND, |services| services.spools.drain())?;
        self.repeat("memory", 15 * SECOND, |_| resources::release_freed_memory())?;
        self.repeat("export", 5 * SECOND, Services::export)?;

        let mut settings = SettingsWatch::default();
        self.repeat("settings", SECOND, move |services| settings.tick(services))?;
        let homes = Arc::new(Mutex::new(Homes::default()));
        let mut hooks = HookWatch::new(homes.clone());
        self.repeat("hooks", SECOND, move |services| hooks.tick(services))?;
        let mut inventory = InventoryWatch::new(homes.clone());
        self.repeat("inventory", SECOND, move |services| inventory.tick(services))?;
        let mut transcripts = TranscriptWatch::new(homes);
        self.repeat("transcripts", 10 * SECOND, move |services| transcripts.tick(services))?;
        self.repeat("guard", SECOND, |services| services.guard.tick())?;
        self.repeat("proofs", 30 * SECOND, chores::prove_what_is_new)?;

        let served = self.services.clone();
        self.repeat("containers", SECOND, move |services| {
            services.containers.tick();
            socket::serve_containers(&served);
        })?;

        let schedule =
            Arc::new(CurrentSchedule::new(self.services.sync.clone(), self.services.retention.clone()));
        for (name, chore) in sync::CHORES {
            let schedule = schedule.clone();
            self.repeat(name, SECOND, move |_| chore(&schedule.get()))?;
        }
        Ok(())
    }

    fn repeat(
        &self,
        name: &str,
        pause: Duration,
        mut chore: impl FnMut(&Services) + Send + 'static,
    ) -> Result<()> {
        let services = self.services.clone();
        thread::Builder::new().name(name.into()).spawn(move || {
            loop {
                // A panic has been logged, and the chore is still needed.
                let _ = catch_unwind(AssertUnwindSafe(|| chore(&services)));
                thread::sleep(pause);
            }
        })?;
        Ok(())
    }
}
