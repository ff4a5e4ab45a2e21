//! The inventory service: what each user's agents load, whether the policy approves it, and what is new about it.

mod changes;
mod homes;
pub mod locks;
mod review;
mod scripts;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use hookward_adapters::setup::locks::Locks;
use hookward_events::inventory::{
    ALLOWED_EXTENSIONS, ALLOWED_MCP_SERVERS, Account, Approval, Item, ItemKind,
};
use hookward_events::proof;
use hookward_inputs::inventory::{Found, Scan, Scanned};
use hookward_pipeline::Home;
use hookward_platform::user_child;
use hookward_platform::users::{self, User};
use hookward_policies::{Capability, Policy};
use hookward_wire::device::Inventory;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

pub use self::homes::{CHILD, serve_child, serve_identify};
use self::review::Reviewer;
use crate::lock;
use crate::notices::Notices;
use crate::protect::projects::Projects;
use crate::state::State;
use crate::users::home_of;

const SCAN_LASTS: Duration = Duration::from_secs(600);
/// How soon after a scan a new project brings another, unless a vendor's lock waits for it.
const BETWEEN_SCANS: Duration = Duration::from_secs(30);
/// For each user, beside those that their agents list.
const MOST_PROJECTS: usize = 64;

/// What `hookward inventory` prints.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Listing {
    pub items: Vec<ListedItem>,
    pub accounts: Vec<Account>,
    pub problems: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct ListedItem {
    #[serde(flatten)]
    pub item: Item,
    /// Its folder, or the file that names it. This stays on the device.
    pub path: String,
}

/// One user's last scan.
struct Holdings {
    user: User,
    home: Home,
    began: Instant,
    asked: Scan,
    scanned: Scanned,
}

pub(crate) struct InventoryService {
    state: State,
    projects: Arc<Projects>,
    /// It has the policy, the users and the recorder too.
    notices: Arc<Notices>,
    reviewer: Reviewer,
    by_user: Mutex<BTreeMap<String, Holdings>>,
    /// Rises when a scan finds something other than the one before it did.
    generation: AtomicU64,
}

impl InventoryService {
    pub fn new(state: State, projects: Arc<Projects>, notices: Arc<Notices>) -> Self {
        let reviewer = Reviewer::new(notices.clone());
        Self { state, projects, notices, reviewer, by_user: Mutex::default(), generation: AtomicU64::new(0) }
    }

    pub fn generation(&self) -> u64 {
        self.generation.load(Ordering::Relaxed)
    }

    pub fn scan_everyone(&self) {
        self.scan(&self.notices.users.all());
    }

    /// Scans the users who are new or whose scan has run out, and forgets those who have left.
    pub fn scan_what_is_stale(&self) {
        let mut users = self.notices.users.all();
        let mut by_user = lock(&self.by_user);
        let before = by_user.len();
        by_user.retain(|name, _| users.iter().any(|user| user.name == *name));
        if by_user.len() != before {
            self.generation.fetch_add(1, Ordering::Relaxed);
        }
        users.retain(|user| by_user.get(&user.name).is_none_or(|own| own.began.elapsed() > SCAN_LASTS));
        drop(by_user);
        self.scan(&users);
    }

    pub fn users_with_new_projects(&self) -> Vec<User> {
        let is_urgent = locks::need_scans(&self.notices.policy.in_force());
        let is_due = |own: &&Holdings| {
            (is_urgent || own.began.elapsed() > BETWEEN_SCANS)
                && self
                    .projects
                    .of(&own.user.name)
                    .iter()
                    .any(|new| is_project(new) && !own.asked.projects.contains(new))
        };
        lock(&self.by_user).values().filter(is_due).map(|own| own.user.clone()).collect()
    }

    /// What a user's watcher is to look at, if a vendor's lock depends on it.
    pub fn scan_to_watch(&self, user: &User) -> Option<Scan> {
        let asked = lock(&self.by_user).get(&user.name)?.asked.clone();
        locks::need_scans(&self.notices.policy.in_force()).then_some(asked)
    }

    pub fn scan(&self, users: &[User]) {
        let visit = |user: &User| {
            let began = Instant::now();
            let asked = self.scan_for(user);
            let checked = self.reviewer.checked_digests(&user.name);
            let scanned = homes::scan(&self.state.layout, user, &Scan { checked, ..asked.clone() });
            Ok((began, asked, scanned))
        };
        user_child::visit_homes(users, visit, |user, visited| {
            let Ok((began, asked, scanned)) = visited else { return };
            let home = home_of(&self.state, user);
            self.keep(
                Holdings { user: user.clone(), home, began, asked, scanned: Scanned::default() },
                scanned,
            );
        });
    }

    fn scan_for(&self, user: &User) -> Scan {
        let stored =
            self.notices.recorder.read(|store| store.recent_projects(&user.name)).unwrap_or_default();
        let (mut agents, earlier): (Vec<String>, Vec<String>) = stored.into_iter().unzip();
        agents.sort();
        agents.dedup();
        let mut projects = Vec::new();
        for project in self.projects.of(&user.name).into_iter().chain(earlier) {
            if is_project(&project) && projects.len() < MOST_PROJECTS && !projects.contains(&project) {
                projects.push(project);
            }
        }
        projects.sort();
        let moved = self.notices.users.moved.of(&user.name).moving;
        Scan { projects, agents, moved, machine: self.state.layout.machine, ..Scan::default() }
    }

    fn keep(&self, mut holdings: Holdings, scanned: Result<Scanned>) {
        let name = holdings.user.name.clone();
        let has_failed = scanned.is_err();
        match scanned {
            Ok(mut scanned) => {
                self.reviewer.review(&holdings.user, &mut scanned.found);
                holdings.scanned = scanned;
            }
            Err(error) => {
                holdings.scanned.problems.push(format!("the home of {name} cannot be read: {error:#}"))
            }
        }
        let mut by_user = lock(&self.by_user);
        let before = by_user.get(&name);
        if before.is_some_and(|before| before.began > holdings.began) {
            return;
        }
        if let Some(before) = before.filter(|_| has_failed) {
            holdings.scanned.found.clone_from(&before.scanned.found);
            holdings.scanned.accounts.clone_from(&before.scanned.accounts);
        }
        if before.is_none_or(|own| own.scanned.found != holdings.scanned.found || own.asked != holdings.asked)
        {
            self.generation.fetch_add(1, Ordering::Relaxed);
        }
        by_user.insert(name, holdings);
    }

    /// As it was last scanned, for one user or for all.
    pub fn listing(&self, only: Option<&str>) -> Listing {
        let in_force = self.notices.policy.in_force();
        let mut listing = Listing::default();
        for holdings in
            lock(&self.by_user).values().filter(|own| only.is_none_or(|name| name == own.user.name))
        {
            listing.add(&holdings.scanned, &in_force.policy, &holdings.home);
        }
        listing
    }

    /// What the console is told. `None` until there has been a scan, since no heartbeat waits for one.
    pub fn report(&self) -> Option<Inventory> {
        if lock(&self.by_user).is_empty() {
            return None;
        }
        let Listing { items, accounts, problems } = self.listing(None);
        let mut items: Vec<Item> = items.into_iter().map(|listed| listed.item).collect();
        if self.notices.policy.in_force().policy.settings().commands == hookward_events::CommandsKept::Hashed
        {
            // Such a policy keeps no path of a project.
            items.iter_mut().for_each(|item| item.source.clear());
        }
        items.sort();
        items.dedup();
        let version = hookward_wire::VERSION;
        let mut inventory =
            Inventory { version, items, accounts, problems: problems.len() as u64, ..Inventory::default() };
        inventory.fit();
        inventory.digest = match inventory.is_empty() {
            true => Inventory::DIGEST_OF_NOTHING.to_owned(),
            false => hex::encode(&Sha256::digest(serde_json::to_vec(&inventory).ok()?)[..12]),
        };
        Some(inventory)
    }

    /// What each vendor's own locks are to say now.
    pub fn locks(&self) -> BTreeMap<String, Locks> {
        let in_force = self.notices.policy.in_force();
        let mut wanted = locks::wanted(&in_force);
        if locks::need_scans(&in_force) {
            if lock(&self.by_user).is_empty() {
                self.scan_everyone();
            }
            let by_user = lock(&self.by_user);
            let homes: Vec<_> =
                by_user.values().map(|own| (&own.home, own.scanned.found.as_slice())).collect();
            for (agent, locks) in &mut wanted {
                locks.installed = Some(locks::installed(agent, &homes, &in_force.policy));
            }
        }
        wanted
    }
}

fn is_project(folder: &str) -> bool {
    std::path::Path::new(folder).is_absolute() && !proof::is_proof_folder(folder)
}

impl Listing {
    /// For an ordinary user whom no daemon answers.
    pub fn of_own_home(state: &State, policy: &Policy) -> Result<Self> {
        let user = users::current();
        let scan = Scan { machine: state.layout.machine, ..Scan::default() };
        let mut listing = Self::default();
        listing.add(&homes::scan(&state.layout, &user, &scan)?, policy, &home_of(state, &user));
        Ok(listing)
    }

    fn add(&mut self, scanned: &Scanned, policy: &Policy, home: &Home) {
        for found in &scanned.found {
            let item = Item { approval: approval(found, policy, home), ..found.item.clone() };
            self.items.push(ListedItem { item, path: found.path.clone() });
        }
        self.accounts.extend_from_slice(&scanned.accounts);
        self.problems.extend_from_slice(&scanned.problems);
    }
}

/// A plugin's server needs its own approval, and its plugin must not lack one.
fn approval(found: &Found, policy: &Policy, home: &Home) -> Approval {
    let context = home.context(Capability::TooLate);
    match policy.approval(ALLOWED_EXTENSIONS, &found.identity.extension, &context) {
        Approval::Unapproved => Approval::Unapproved,
        _ if found.item.kind == ItemKind::Mcp => {
            policy.approval(ALLOWED_MCP_SERVERS, &found.identity.server, &context)
        }
        of_extension => of_extension,
    }
}
