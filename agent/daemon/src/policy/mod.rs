//! The policy service: the settings and the policy that are in force, and how they are replaced.

pub mod files;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use hookward_events::time;
use hookward_pipeline::PolicyInForce;
use hookward_pipeline::pauses::Pauses;
use hookward_policies::{UNJUDGED, Upload};
use hookward_store::Owed;
use hookward_wire::rollout::PausedRule;

use crate::file_stamps::FileStamps;
use crate::health::{Health, Part};
use crate::identity::DeviceIdentity;
use crate::lock;
use crate::settings::{Facts, PARTIAL_WAIT, Settings, SettingsInForce, sources};
use crate::state::{self, State};

pub struct PolicyService {
    state: State,
    health: Arc<Health>,
    identity: Arc<DeviceIdentity>,
    /// Held while the policy is replaced or saved. Calls never wait for it.
    changing: Mutex<()>,
    settings: Mutex<SettingsInForce>,
    in_force: Mutex<Arc<PolicyInForce>>,
    generation: AtomicU64,
}

impl PolicyService {
    pub(crate) fn load(state: State, health: Arc<Health>, identity: Arc<DeviceIdentity>) -> Result<Self> {
        let last_good = SettingsInForce::new(state.load_or_default(), state.load_or_default());
        let service = Self {
            state,
            health,
            identity,
            changing: Mutex::default(),
            settings: Mutex::new(last_good),
            in_force: Mutex::new(Arc::new(files::missing()?)),
            generation: AtomicU64::new(0),
        };
        service.reload();
        Ok(service)
    }

    pub fn settings(&self) -> Arc<Settings> {
        lock(&self.settings).settings.clone()
    }

    pub fn in_force(&self) -> Arc<PolicyInForce> {
        lock(&self.in_force).clone()
    }

    /// Rises whenever the policy or the settings are put in force anew.
    pub fn generation(&self) -> u64 {
        self.generation.load(Ordering::Relaxed)
    }

    pub fn facts(&self) -> Facts {
        let device_id = self.identity.enrolment().map(|enrolment| enrolment.device_id);
        Facts::new(&self.settings(), device_id.unwrap_or_default())
    }

    /// Which records the console is to get.
    pub fn owed(&self) -> Owed {
        if self.settings().console_url.is_empty() {
            Owed::Nothing
        } else if self.in_force().policy.settings().upload == Upload::Events {
            Owed::Everything
        } else {
            Owed::Findings
        }
    }

    /// Reads the settings and the policy again. Whichever is now wrong stays as it last was, and is reported.
    pub fn reload(&self) {
        let _alone = lock(&self.changing);
        let reading = Settings::read(&self.state);
        let still_for = sources::still_for(&self.state);
        let fault = lock(&self.settings).take(reading, still_for, Instant::now());
        self.health.set_error(Part::Settings, fault);

        let device = self.facts().device();
        let mut loaded = files::load(&self.state, &device);
        // The saved bundle was damaged or removed, or the one in force could not be written over it.
        if let Some(bundle) = self.in_force().bundle()
            && !loaded.as_ref().is_ok_and(|saved| self.may_follow(saved, bundle.serial()))
        {
            loaded = files::from_bundle(bundle.clone(), &device);
        }
        match loaded {
            Ok(in_force) => self.put_in_force(in_force),
            Err(error) => {
                self.health.set_error(Part::Policy, Some(format!("{error:#}")));
                self.health.note(Part::Saving, self.write_files());
            }
        }
    }

    /// [`Self::reload`] for a person who may have just edited the settings, and expects the edit to count.
    pub fn reload_when_settled(&self) {
        self.reload();
        if let Some(wait) = self.settings_wait_left().filter(|wait| *wait <= PARTIAL_WAIT) {
            std::thread::sleep(wait);
            self.reload();
        }
    }

    /// Whether a change of the settings has waited long enough to be taken.
    pub(crate) fn has_settled_change(&self) -> bool {
        self.settings_wait_left() == Some(Duration::ZERO)
    }

    fn settings_wait_left(&self) -> Option<Duration> {
        lock(&self.settings).wait_left(Instant::now())
    }

    /// The files that hold settings, and the local policy folder while it applies.
    pub(crate) fn source_stamps(&self) -> FileStamps {
        let mut paths = vec![self.state.settings()];
        paths.extend(self.state.layout.profile().map(Into::into));
        if self.in_force().bundle().is_none() {
            let entries = walkdir::WalkDir::new(self.state.policy_folder()).into_iter().flatten();
            paths.extend(entries.map(walkdir::DirEntry::into_path));
        }
        FileStamps::of(paths)
    }

    fn may_follow(&self, saved: &PolicyInForce, serial: u64) -> bool {
        saved.policy.serial() == serial || (saved.policy.serial() > serial && self.is_verified(saved))
    }

    fn is_verified(&self, in_force: &PolicyInForce) -> bool {
        let Some(bundle) = in_force.bundle() else { return false };
        self.settings().trust().is_ok_and(|trust| bundle.is_trusted_by(&trust))
    }

    /// Puts a newly verified bundle in force.
    pub(crate) fn adopt(&self, in_force: PolicyInForce) {
        let _alone = lock(&self.changing);
        self.put_in_force(in_force);
    }

    fn put_in_force(&self, in_force: PolicyInForce) {
        self.health.set_error(Part::Policy, in_force.fault.clone());
        let is_verified = self.is_verified(&in_force);
        *lock(&self.in_force) = Arc::new(in_force);
        self.health.note(Part::Saving, self.write_files());
        self.health.update(|report| report.bundle_verified = is_verified);
        self.generation.fetch_add(1, Ordering::Relaxed);
    }

    /// Writes again whatever the fallback needs and has been lost or damaged, or could not be written.
    pub(crate) fn save(&self) {
        let _alone = lock(&self.changing);
        self.health.note(Part::Saving, self.write_files());
    }

    fn write_files(&self) -> Result<()> {
        self.state.prepare()?;
        self.identity.get()?;
        let in_force = self.in_force();
        if files::may_save(&in_force, &self.state) {
            files::save(&in_force, &self.state)?;
        }
        if in_force.is_missing() && self.settings().report_only {
            // The replies would keep the last policy's `on_error`, which may be to deny.
            state::write_if_changed(&self.state.layout.replies(), b"", state::PUBLIC)?;
        }
        self.state.save(&self.facts())?;
        let given = lock(&self.settings).given.clone();
        self.state.save(&given)?;
        self.state.save(&*self.settings())
    }

    /// Pauses what the console asks, as far as the signed policy allows. All other pauses end.
    pub(crate) fn pause_rules(&self, asked: &[PausedRule]) -> Result<()> {
        let in_force = self.in_force();
        let renewed = self.renew_pauses(&in_force, asked);
        // Nothing is paused that could not be accounted for.
        let pauses = renewed.as_ref().cloned().unwrap_or_default();
        let before = in_force.replace_pauses(pauses.clone());
        // The relay's ready replies follow a pause of this one.
        if before.names(UNJUDGED) || pauses.names(UNJUDGED) {
            self.save();
        }
        renewed.map(drop)
    }

    fn renew_pauses(&self, in_force: &PolicyInForce, asked: &[PausedRule]) -> Result<Pauses> {
        let saved: Pauses = self.state.load()?.unwrap_or_default();
        if asked.is_empty() && saved.is_empty() {
            return Ok(saved);
        }
        let policy = &in_force.policy;
        let asked: Vec<_> = asked.iter().filter(|pause| policy.can_pause(&pause.rule_id)).collect();
        let allowed = if in_force.bundle().is_some() { policy.settings().console_may_pause } else { 0 };
        let pauses = saved.renewed(policy.serial(), allowed, &asked, time::now());
        self.state.save(&pauses)?;
        Ok(pauses)
    }
}
