//! An install, an uninstall or a survey that a person asks for, on this machine or in a staged folder.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use hookward_adapters::Vendor;
use hookward_events::{Coverage, Os};
use hookward_platform::users;

use crate::host::{Host, slashed};
use crate::ledger::Memory;
use crate::pass::{Action, Job};
use crate::site::{Report, Site};
use crate::{change, survey};

/// With no agent named and `all_agents` unset, it is about the agents that are installed.
#[derive(Clone, Default)]
pub struct HookRequest {
    pub named: Vec<&'static Vendor>,
    pub all_agents: bool,
    pub managed: bool,
    /// The one settings file to use, in place of the agent's usual one.
    pub settings: Option<PathBuf>,
    /// A folder that stands for the machine.
    pub root: Option<PathBuf>,
    /// The system to stage for.
    pub os: Option<Os>,
    pub dry_run: bool,
}

/// A request, with the machine that it is about.
pub struct HookTarget {
    request: HookRequest,
    host: Host,
    settings: Option<String>,
}

pub struct Installed {
    pub report: Report,
    /// The agents' states afterwards.
    pub rows: Vec<Coverage>,
    /// The agents that were to be hooked.
    pub agents: Vec<String>,
    /// What staging has left out, a sentence each.
    pub notes: Vec<String>,
}

impl HookRequest {
    /// Whether it is about this machine's real files.
    pub fn is_for_real(&self) -> bool {
        self.root.is_none() && !self.dry_run
    }

    pub fn covers(&self, agent: &str) -> bool {
        self.named.is_empty() || self.all_agents || self.named.iter().any(|vendor| vendor.id == agent)
    }

    pub fn at(self, site: &Site) -> Result<HookTarget> {
        let mut host = Host { dry_run: self.dry_run, managed: self.managed, ..Host::of(site) };
        let os = self.os.unwrap_or(Os::HOST);
        // A dry run for another system reads from an empty machine.
        let empty = (os != Os::HOST).then_some(Path::new("/nonexistent"));
        if let Some(root) = self.root.as_deref().or(empty) {
            host = host.staged(std::path::absolute(root)?, os);
        }
        let settings = self.settings.as_deref().map(|path| settings_path(path, &host)).transpose()?;
        Ok(HookTarget { request: self, host, settings })
    }
}

/// The path as the host's tables would write it.
fn settings_path(path: &Path, host: &Host) -> Result<String> {
    let path = if host.root.is_some() { path.to_owned() } else { std::path::absolute(path)? };
    Ok(match slashed(&path) {
        text if host.os == Os::Windows => text.replace('\\', "/"),
        text if !text.starts_with('/') => format!("/{text}"),
        text => text,
    })
}

impl HookTarget {
    pub fn install(&self) -> Result<Installed> {
        let jobs = self.jobs();
        let mut report = self.carry_out(&jobs)?;
        report.errors.extend(self.request.named.iter().filter_map(|vendor| self.refusal(vendor)));
        let notes = self.notes(&jobs);
        Ok(Installed {
            report,
            rows: self.rows(),
            agents: jobs.into_iter().map(|job| job.agent).collect(),
            notes,
        })
    }

    pub fn uninstall(&self) -> Result<Report> {
        let jobs: Vec<Job> =
            self.jobs().into_iter().map(|job| Job { action: Action::Unhook, ..job }).collect();
        self.carry_out(&jobs)
    }

    /// Each agent's state as its files show it.
    pub fn rows(&self) -> Vec<Coverage> {
        let request = &self.request;
        let named = if request.all_agents { change::hookable().collect() } else { request.named.clone() };
        let named: Vec<String> = named.iter().map(|vendor| vendor.id.to_owned()).collect();
        let mut all = survey::everyone(&self.host, &self.host.people(), &named, self.settings.as_deref());
        all.retain(|seen| request.covers(&seen.coverage.agent));
        survey::rows(&self.host, all)
    }

    fn carry_out(&self, jobs: &[Job]) -> Result<Report> {
        let host = &self.host;
        ensure!(
            !host.managed || host.root.is_some() || host.dry_run || users::is_admin(),
            "--managed changes machine policy, so it needs an administrator; run it with sudo, or stage the files with --root DIR"
        );
        if jobs.is_empty() {
            return Ok(Report::default());
        }
        Ok(change::on_request(host, &host.people(), jobs))
    }

    /// The jobs of an install.
    fn jobs(&self) -> Vec<Job> {
        let HookRequest { named, all_agents, managed, .. } = &self.request;
        // Under a managed install, an agent that nobody named is hooked only in the homes where it is found.
        let unnamed = if *all_agents && !managed { Action::Insist } else { Action::Hook };
        let is_unnamed = |vendor: &&Vendor| named.iter().all(|named| named.id != vendor.id);
        let rest = change::hookable().filter(is_unnamed).filter(|vendor| self.request.covers(vendor.id));
        let chosen = named.iter().filter(|vendor| vendor.has_hooks()).map(|vendor| (*vendor, Action::Insist));
        let job = |(vendor, action)| Job { settings: self.settings.clone(), ..Job::new(vendor, action) };
        chosen.chain(rest.map(|vendor| (vendor, unnamed))).map(job).collect()
    }

    /// Why a named agent cannot be hooked as asked.
    fn refusal(&self, vendor: &'static Vendor) -> Option<String> {
        let host = &self.host;
        let name = vendor.name;
        let id = vendor.id;
        if !vendor.has_hooks() {
            Some(format!("{name} offers no hook, so there is nothing to install"))
        } else if !host.choices(vendor).hooks {
            Some(format!("{name} was not hooked: the policy says `hooks = false` under [agents.{id}]"))
        } else if host.managed && self.settings.is_some() && !vendor.setup.has_machine_policy(host.os) {
            Some(format!("{name} has no machine policy; leave out --managed or --settings"))
        } else if host.managed && self.settings.is_some() && vendor.setup.managed.is_in_homes() {
            Some(format!("{name} reads its managed hook from each home; leave out --managed or --settings"))
        } else {
            None
        }
    }

    /// What a managed install does for agents whose hook goes into homes, which staging leaves out.
    fn notes(&self, jobs: &[Job]) -> Vec<String> {
        let host = &self.host;
        if !host.managed || host.root.is_none() || self.settings.is_some() {
            return Vec::new();
        }
        let disk = host.disk(&Memory::default());
        let mut unstaged = Vec::new();
        let mut notes = Vec::new();
        for vendor in jobs.iter().filter_map(|job| hookward_adapters::vendor(&job.agent)) {
            if !host.view(vendor, &disk, host.no_home()).uses_machine_policy() {
                unstaged.push(vendor.id);
            } else if vendor.setup.managed.is_in_homes() {
                notes.push(format!(
                    "only the policy is staged for {}: the daemon puts its plugin in each home",
                    vendor.id
                ));
            }
        }
        if !unstaged.is_empty() {
            notes.push(format!(
                "nothing is staged for {}: with no machine policy to use, the daemon hooks each home",
                unstaged.join(", ")
            ));
        }
        notes
    }
}
