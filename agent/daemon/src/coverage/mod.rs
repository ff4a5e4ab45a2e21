//! The coverage service: what the installer finds on disk, corrected by what was really seen.

mod alarms;
mod containers;
mod controls;
mod evidence;
mod protection;
mod rows;
mod wsl;

use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use hookward_events::{Coverage, Os, time};
use hookward_installer::Site;
use hookward_platform::host;
use hookward_store::{Recorder, Store};

use self::alarms::{Alarms, HookHistory};
use self::evidence::Evidence;
use self::rows::Records;
use crate::calls::Latencies;
use crate::containers::ContainerService;
use crate::guard::GuardService;
use crate::health::{Health, Part};
use crate::inventory::InventoryService;
use crate::policy::PolicyService;
use crate::spools::SpoolService;
use crate::state::State;
use crate::transcripts::TranscriptService;
use crate::users::Users;
use crate::{lock, proofs, repair};

/// The notes in which version 0.1.0 kept the start of a silence, by `AGENT/USER`.
const SILENT_SINCE: &str = "silent since/";

/// Where the evidence comes from.
pub struct Sources {
    pub recorder: Arc<Recorder>,
    pub spools: Arc<SpoolService>,
    pub transcripts: Arc<TranscriptService>,
    pub latencies: Arc<Latencies>,
    pub guard: Arc<GuardService>,
    pub containers: Arc<ContainerService>,
    pub(crate) inventory: Arc<InventoryService>,
}

pub struct CoverageService {
    state: State,
    health: Arc<Health>,
    policy: Arc<PolicyService>,
    users: Arc<Users>,
    sources: Sources,
    alarms: Mutex<Alarms>,
}

impl CoverageService {
    pub fn new(
        state: State,
        health: Arc<Health>,
        policy: Arc<PolicyService>,
        users: Arc<Users>,
        sources: Sources,
    ) -> Self {
        Self { alarms: Mutex::new(state.load_or_default()), state, health, policy, users, sources }
    }

    /// A row for each agent and user on the machine.
    pub fn rows(&self) -> Vec<Coverage> {
        let site = repair::site(&self.state, &self.policy.in_force(), &self.policy.facts());
        let mut rows = site.as_ref().map(hookward_installer::survey).unwrap_or_default();
        let locks = site
            .ok()
            .filter(|site| site.managed)
            .map(|site| Site { locks: self.sources.inventory.locks(), ..site });
        let locks = locks.as_ref().map(hookward_installer::lock_states);
        self.health.note(Part::Coverage, self.add_evidence(&mut rows));
        let in_force = self.policy.in_force();
        for row in &mut rows {
            let guard = self.sources.guard.standing(&row.user);
            protection::add_layers(row, &in_force, guard);
            controls::add_holders(row, &in_force, locks.as_deref());
        }
        for user in self.users.all() {
            rows.extend(wsl::linux_guests(&user.name, host::wsl_distributions(&user)));
        }
        // If the store cannot be read, the rows above say so.
        let logged = self.sources.transcripts.unhooked_elsewhere().unwrap_or_default();
        rows.extend(containers::rows(
            Os::HOST,
            self.sources.containers.unreached_agents(),
            logged,
            time::now(),
        ));
        rows
    }

    /// If this fails, the rows still have the alarms that stand, and say that evidence is missing.
    pub fn add_evidence(&self, rows: &mut Vec<Coverage>) -> Result<()> {
        let mut alarms = lock(&self.alarms);
        let mut outcome = Ok(());
        match self.judge_by_store(rows.clone(), &mut alarms) {
            Ok(judged) => *rows = judged,
            Err(error) => {
                *rows = self.judge_without_store(std::mem::take(rows), &mut alarms);
                outcome = Err(error);
            }
        }
        for row in rows {
            [row.latency_p50_us, row.latency_p99_us] =
                self.sources.latencies.percentiles(&row.user, &row.agent);
        }
        let saved = if alarms.0.is_empty() { Ok(()) } else { self.state.save(&*alarms) };
        outcome.and(saved)
    }

    fn judge_by_store(&self, rows: Vec<Coverage>, alarms: &mut Alarms) -> Result<Vec<Coverage>> {
        self.migrate_silences(alarms)?;
        let records = self.read_records()?;
        let now = time::now();
        Ok(self.sources.recorder.read(|store| {
            rows::judge(rows, &records, alarms, now, |row, history, evidence| {
                self.add_sessions(store, row, history, evidence)
            })
        })?)
    }

    fn judge_without_store(&self, rows: Vec<Coverage>, alarms: &mut Alarms) -> Vec<Coverage> {
        let Ok(mut rows) =
            rows::judge(rows, &self.no_records(), alarms, time::now(), |_, _, _| Ok::<_, Infallible>(()));
        for row in &mut rows {
            row.add_problem("The device's store cannot be read.", "See the device's errors.");
        }
        rows
    }

    fn no_records(&self) -> Records {
        Records {
            reads_transcripts: self.policy.in_force().policy.settings().read_transcripts,
            ..Records::default()
        }
    }

    fn read_records(&self) -> Result<Records> {
        let mut records = self.no_records();
        for usage in self.sources.recorder.read(Store::usage)? {
            records.tallies.insert((usage.user, usage.agent), usage.tally);
        }
        for proved in proofs::saved(&self.sources.recorder)? {
            records.proofs.insert((proved.user.clone(), proved.agent.clone()), proved);
        }
        records.problems = self.sources.transcripts.problems()?;
        Ok(records)
    }

    fn add_sessions(
        &self,
        store: &Store,
        row: &mut Coverage,
        history: &HookHistory,
        evidence: &mut Evidence,
    ) -> hookward_store::Result<()> {
        if let Some(since) = history.hooked_since
            && evidence.tally.last_use > 0
            && !row.user.is_empty()
        {
            evidence.missed = store.last_missed(&row.user, &row.agent, since)?;
            evidence.has_calls_waiting =
                evidence.missed.is_some() && self.sources.spools.has_calls_waiting(&row.user);
            if let Some(silent) = &history.silent {
                evidence.silence_is_over = store.silence_is_over(&row.user, &row.agent, since, silent)?;
            }
        }
        if let Some(vendor) = hookward_adapters::vendor(&row.agent) {
            row.unlisted_tools = store.unlisted_tools(&row.user, &row.agent, time::now())?;
            // An upgrade may have listed one since it was called.
            row.unlisted_tools.retain(|tool| !vendor.lists_tool(tool));
        }
        Ok(())
    }

    /// Moves what version 0.1.0 noted in the store into the file of alarms.
    fn migrate_silences(&self, alarms: &mut Alarms) -> Result<()> {
        let recorder = &self.sources.recorder;
        for (name, since) in recorder.read(|store| store.notes::<i64>(SILENT_SINCE))? {
            let (agent, user) = name.split_once('/').unwrap_or_default();
            alarms.of(user, agent).hooked_since = Some(since);
            self.state.save(&*alarms)?;
            recorder.write(move |writer| writer.remove_note(&format!("{SILENT_SINCE}{name}")))?;
        }
        Ok(())
    }
}
