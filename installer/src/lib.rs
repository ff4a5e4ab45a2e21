//! Plans and applies edits to agents' settings, and works out what an agent will load.
//!
//! Internal to Hookward: no stable API.

mod apply;
mod change;
pub mod cli;
mod discover;
mod disk;
mod document;
mod host;
pub mod in_place;
mod ledger;
mod merge;
mod moved;
mod pass;
mod plan;
mod standing;
mod survey;
#[cfg(test)]
#[cfg(unix)]
mod tests;
mod visit;

use std::collections::BTreeMap;
use std::path::PathBuf;

pub use document::{Format, from_toml, spans};
use hookward_adapters::Vendor;
use hookward_adapters::setup::Home;
use hookward_events::{AgentChoices, Coverage};
use hookward_platform::users::User;
use serde::{Deserialize, Serialize};
pub use visit::serve_user_child;

use crate::host::Host;
use crate::ledger::{Ledger, Memory};
use crate::pass::{Action, Job};

/// The most files that are watched in one home. The list is that user's word.
const WATCHED_PER_HOME: usize = 200;

/// Where Hookward is installed, and what its policy allows.
#[derive(Clone, Debug, Default)]
pub struct Site {
    /// For the whole machine, or for this user alone.
    pub managed: bool,
    /// The folder of `hookward` and `hookward-hook`.
    pub programs: PathBuf,
    /// Our state folder, for what an uninstall must remember.
    pub state: PathBuf,
    pub choices: BTreeMap<String, AgentChoices>,
    pub report_only: bool,
    /// By user: the variables, such as `CODEX_HOME`, with which they are known to start agents.
    pub moved: BTreeMap<String, Vec<moved::Variable>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    pub changes: Vec<Change>,
    /// Each names the file, the cause and the remedy.
    pub errors: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub agent: String,
    /// Empty for machine policy.
    pub user: String,
    pub path: PathBuf,
    pub kind: ChangeKind,
    /// In a dry run, the lines that would change.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub diff: String,
}

hookward_events::named_enum! {
    pub enum ChangeKind {
        /// For the first time, or because the policy or the program changed.
        Installed = "installed",
        /// Someone had changed or deleted what we wrote.
        Repaired = "repaired",
        Removed = "removed",
    }
}

/// A setting that makes an agent skip approvals or its sandbox.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Posture {
    pub agent: String,
    pub user: String,
    /// Completes "the agent ...", as in "runs tools without asking".
    pub effect: String,
    pub setting: String,
    pub path: PathBuf,
}

impl Report {
    fn failed(error: impl std::fmt::Display) -> Self {
        Self { changes: Vec::new(), errors: vec![format!("{error:#}")] }
    }
}

impl FromIterator<Report> for Report {
    fn from_iter<I: IntoIterator<Item = Report>>(reports: I) -> Self {
        let mut all = Self::default();
        for report in reports {
            all.changes.extend(report.changes);
            for error in report.errors {
                if !all.errors.contains(&error) {
                    all.errors.push(error);
                }
            }
        }
        all
    }
}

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

/// Ends what a managed uninstall suspended, so that a package that is installed later hooks the agents again.
pub fn resume(site: &Site) -> Report {
    change::resume(&Host::of(site))
}

/// Each installed agent's state as its files show it, for each user where they differ.
pub fn survey(site: &Site) -> Vec<Coverage> {
    let host = Host::of(site);
    survey::rows(&host, survey::everyone(&host, &host.people(), &[], None))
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
