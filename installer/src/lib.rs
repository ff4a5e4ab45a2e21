//! Plans and applies edits to agents' settings, and works out what an agent will load.
//!
//! Internal to Hookward: no stable API.

mod apply;
mod change;
mod discover;
mod disk;
mod document;
mod host;
pub mod in_place;
mod ledger;
mod limits;
mod listing;
mod locks;
mod merge;
mod moved;
mod pass;
mod plan;
mod request;
mod site;
mod standing;
mod survey;
#[cfg(test)]
#[cfg(unix)]
mod tests;
mod visit;

use std::collections::BTreeMap;
use std::path::PathBuf;

pub use discover::version_of;
pub use document::{Format, from_toml, spans};
use hookward_adapters::Vendor;
use hookward_adapters::setup::Home;
use hookward_events::{Coverage, Os};
use hookward_platform::users::User;
pub use listing::AgentListing;
pub use locks::{LockState, lock_states};
pub use request::{HookRequest, HookTarget, Installed};
pub use site::{Change, ChangeKind, Posture, Report, Site};
pub use visit::{USER_CHILD, serve_user_child};

use crate::host::Host;
use crate::ledger::{Ledger, Memory};
use crate::pass::{Action, Job};

/// The most files that are watched in one home. The list is that user's word.
const WATCHED_PER_HOME: usize = 200;

/// The daemon's install and repair. It honours a managed uninstall. For one user alone, it keeps only the hooks
/// that they installed. The files in `leave_alone`, which another manager keeps rewriting, are skipped.
pub fn converge(site: &Site, leave_alone: &[PathBuf]) -> Report {
    let host = Host { leave_alone: leave_alone.to_vec(), ..Host::of(site) };
    change::converge(&host, &host.people())
}

/// Hooks these agents, as `hookward hook install --agent ID` does.
pub fn install(site: &Site, agents: &[&str]) -> Report {
    let named = change::hookable().filter(|vendor| agents.contains(&vendor.id));
    let jobs: Vec<Job> = named.map(|vendor| Job::new(vendor, Action::Insist)).collect();
    let host = Host::of(site);
    change::on_request(&host, &host.people(), &jobs)
}

/// Writes under `root` the machine policy for a Linux container that has Hookward's programs at `site.programs`.
pub fn stage_for_container(site: &Site, root: PathBuf) -> Report {
    let host = Host { managed: true, ..Host::of(site) };
    let mut host = Host { program: host.program.clone(), ..host.staged(root, Os::Linux) };
    // A container's loopback is its own, and has no receiver.
    host.choices.values_mut().for_each(|choices| choices.otlp = false);
    let wanted = change::hookable().filter(|vendor| is_hooked_by_machine_policy(vendor));
    change::on_request(&host, &[], &Vec::from_iter(wanted.map(|vendor| Job::new(vendor, Action::Hook))))
}

/// Whether files in Linux's `/etc` are all that it takes to hook this agent.
pub fn is_hooked_by_machine_policy(vendor: &Vendor) -> bool {
    vendor.setup.has_machine_policy(Os::Linux) && !vendor.setup.managed.is_in_homes()
}

/// Ends what a managed uninstall suspended, so that a package that is installed later hooks the agents again.
pub fn resume(site: &Site) -> Report {
    change::resume(&Host::of(site))
}

/// Each installed agent's state as its files show it, for each user where they differ.
pub fn survey(site: &Site) -> Vec<Coverage> {
    let host = Host::of(site);
    survey::rows(&host, survey::everyone(&host, &host.people(), &[], None))
}

/// Every agent that Hookward knows, and whether it is installed.
pub fn agents(site: &Site) -> Vec<AgentListing> {
    listing::all(&Host::of(site))
}

/// The installed agents that are set to skip approvals or their sandbox.
pub fn posture(site: &Site) -> Vec<Posture> {
    let host = Host::of(site);
    survey::everyone(&host, &host.people(), &[], None).into_iter().flat_map(|seen| seen.posture).collect()
}

/// The files whose change calls for [`converge`].
#[derive(Default)]
pub struct Watched {
    /// The machine's files, or those of the one user.
    pub own: Vec<PathBuf>,
    /// By user. Only a child with that user's rights may look at these.
    pub in_homes: BTreeMap<String, Vec<PathBuf>>,
}

pub fn watched(site: &Site) -> Watched {
    let ledger = Ledger::read(&site.state).unwrap_or_default();
    let mut watched =
        Watched { own: ledger.own.files.keys().map(PathBuf::from).collect(), ..Watched::default() };
    for (user, home) in ledger.homes {
        watched.in_homes.insert(user, home.files.keys().take(WATCHED_PER_HOME).map(PathBuf::from).collect());
    }
    watched
}

/// The agent's program as `user` would find it. Call it with that user's rights.
pub fn find_program(vendor: &Vendor, user: &User) -> Option<PathBuf> {
    let host = Host::of(&Site::default());
    let disk = host.disk(&Memory::default());
    let path = host::slashed(&user.home);
    let home = Home { os: host.os, path: &path, env: &[] };
    discover::Finder::new(&host, &disk, home).find(vendor.setup, home).program
}

/// Those of `vendors` that are installed for the user of `home`, each with its version if that is known. Call it with
/// that user's rights.
pub fn installed_agents(vendors: &[&'static Vendor], home: Home) -> Vec<(&'static Vendor, String)> {
    let host = Host::of(&Site::default());
    let disk = host.disk(&Memory::default());
    let finder = discover::Finder::new(&host, &disk, home);
    let found = vendors.iter().map(|&vendor| (vendor, finder.find(vendor.setup, home)));
    found.filter(|(_, found)| found.installed).map(|(vendor, found)| (vendor, found.version)).collect()
}

/// The folders in which that user's programs are looked for, those of `PATH` first.
pub fn program_folders(home: Home) -> Vec<PathBuf> {
    let host = Host::of(&Site::default());
    discover::Finder::new(&host, &host.disk(&Memory::default()), home).folders
}
