//! The daemon's chores that look for a change, and call a service when there is one.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use hookward_inputs::receiver::{ADDRESS, Receiver};
use hookward_installer::Site;
use hookward_platform::registry;
use hookward_platform::users::User;

use crate::file_stamps::FileStamps;
use crate::health::Part;
use crate::services::Services;
use crate::settings::sources;
use crate::users::watch::{Homes, Wanted};
use crate::{lock, policy, proofs};

/// How often new users and agents are looked for.
const CHECK_HOOKS: Duration = Duration::from_secs(60);
/// How often all transcripts are looked at, whether or not a change was noticed.
const SWEEP_TRANSCRIPTS: Duration = Duration::from_secs(600);

/// Says when something that is to happen every so often is due, which it is at first.
struct Interval {
    length: Duration,
    last: Option<Instant>,
}

impl Interval {
    fn of(length: Duration) -> Self {
        Self { length, last: None }
    }

    fn is_due(&mut self) -> bool {
        let is_due = self.last.is_none_or(|last| last.elapsed() >= self.length);
        if is_due {
            self.last = Some(Instant::now());
        }
        is_due
    }
}

/// Picks up new settings and a new local policy.
#[derive(Default)]
pub struct SettingsWatch {
    files: FileStamps,
    registry: Option<Vec<(String, registry::Value)>>,
}

impl SettingsWatch {
    pub fn tick(&mut self, services: &Services) {
        let files_changed = self.files.changed_to(services.policy.source_stamps());
        let registry = sources::registry_values(&services.state.layout).ok();
        let registry_changed = registry != self.registry;
        self.registry = registry;
        if files_changed || registry_changed || services.policy.has_settled_change() {
            services.policy.reload();
        }
    }
}

/// Puts back a hook that was changed, and a saved policy that was damaged.
pub struct HookWatch {
    homes: Arc<Mutex<Homes>>,
    full_check: Interval,
    saved_policy: FileStamps,
    /// The machine's own files with hooks. Those in homes are watched by their users' children.
    hook_files: Vec<PathBuf>,
    hook_stamps: FileStamps,
}

impl HookWatch {
    pub fn new(homes: Arc<Mutex<Homes>>) -> Self {
        Self {
            homes,
            full_check: Interval::of(CHECK_HOOKS),
            saved_policy: FileStamps::default(),
            hook_files: Vec::new(),
            hook_stamps: FileStamps::default(),
        }
    }

    pub fn tick(&mut self, services: &Services) {
        let is_due = self.full_check.is_due();
        if is_due {
            services.users.refresh();
        }
        let saved_policy = FileStamps::of(policy::files::fallback_files(&services.state));
        if self.saved_policy.changed_to(saved_policy) || is_due || services.health.has_error(Part::Saving) {
            services.policy.save();
        }
        let homes_changed = !lock(&self.homes).take(|news| &news.hooks).is_empty();
        let files_changed = self.hook_stamps.changed_to(FileStamps::of(&self.hook_files));
        if homes_changed || files_changed || is_due || services.repair.is_behind() {
            services.repair.run();
            if let Ok(site) = services.repair.site() {
                self.watch_what_is_installed(services, &site);
            }
        }
    }

    fn watch_what_is_installed(&mut self, services: &Services, site: &Site) {
        let mut watched = hookward_installer::watched(site);
        self.hook_files = if site.managed { watched.own.clone() } else { Vec::new() };
        let mut wanted = Vec::new();
        for user in services.users.all() {
            let hook_files = if site.managed {
                watched.in_homes.remove(&user.name).unwrap_or_default()
            } else {
                watched.own.clone()
            };
            let moved = services.users.moved.of(&user.name).moving;
            let inventory = services.inventory.scan_to_watch(&user);
            wanted.push((user, Wanted { hook_files, moved, inventory }));
        }
        lock(&self.homes).watch(&services.state.layout, wanted);
    }
}

/// Scans the homes of those users whose agents may load something new.
pub struct InventoryWatch {
    homes: Arc<Mutex<Homes>>,
    full_check: Interval,
}

impl InventoryWatch {
    pub fn new(homes: Arc<Mutex<Homes>>) -> Self {
        Self { homes, full_check: Interval::of(CHECK_HOOKS) }
    }

    pub fn tick(&mut self, services: &Services) {
        if self.full_check.is_due() {
            services.inventory.scan_what_is_stale();
        }
        let mut users = lock(&self.homes).take(|news| &news.inventory);
        users.extend(services.inventory.users_with_new_projects());
        users.sort_by_key(|user| user.id);
        users.dedup();
        services.inventory.scan(&users);
    }
}

/// Reads the transcripts of those users who may have something new.
pub struct TranscriptWatch {
    homes: Arc<Mutex<Homes>>,
    sweep: Interval,
    /// Those who had more than there was time for.
    behind: Vec<User>,
}

impl TranscriptWatch {
    pub fn new(homes: Arc<Mutex<Homes>>) -> Self {
        Self { homes, sweep: Interval::of(SWEEP_TRANSCRIPTS), behind: Vec::new() }
    }

    pub fn tick(&mut self, services: &Services) {
        let moved = &services.users.moved;
        let mut users = lock(&self.homes).take(|news| &news.transcripts);
        users.append(&mut self.behind);
        if moved.has_unchecked() {
            let has_unchecked = |user: &User| !moved.of(&user.name).unchecked.is_empty();
            users.extend(services.users.all().into_iter().filter(has_unchecked));
        }
        users.sort_by_key(|user| user.id);
        users.dedup();
        if self.sweep.is_due() {
            users = services.users.all();
        }
        if !users.is_empty() {
            self.behind = services.follow_transcripts(&users);
        }
    }
}

/// Has a receiver on the loopback port while the policy asks for one, and none otherwise.
#[derive(Default)]
pub struct ReceiverSwitch(Option<Receiver>);

impl ReceiverSwitch {
    pub fn follow_policy(&mut self, services: &Services) {
        let is_wanted =
            services.policy.in_force().policy.settings().agents.values().any(|choices| choices.otlp);
        if !is_wanted {
            self.0 = None;
            services.health.set_error(Part::Receiver, None);
        } else if self.0.is_none() {
            let start =
                || -> Result<Receiver> { Receiver::start(ADDRESS.parse()?, services.loopback_input()) };
            self.0 = services.health.note(Part::Receiver, start());
        }
    }
}

/// With `prove = true`, proves the hooks that are new.
pub fn prove_what_is_new(services: &Services) {
    let is_wanted = services.policy.in_force().policy.settings().prove;
    let rows = if is_wanted { services.coverage.rows() } else { Vec::new() };
    services
        .health
        .note(Part::Proofs, proofs::prove_what_is_new(&services.state.layout, &services.recorder, &rows));
}
