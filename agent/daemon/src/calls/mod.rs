//! The call service: it runs each input through the pipeline, and hands the records to the recorder.
//!
//! The pipeline does no I/O, so this is where it gets the policy in force and the saved progress of sequence rules.

mod approved_reads;
pub mod counts;
mod latencies;
mod repositories;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use anyhow::{Result, ensure};
use hookward_pipeline::hook::Hook;
use hookward_pipeline::ingest::{self, Ruling, Submission};
use hookward_pipeline::sequences::{self, Saved, SessionMemory};
use hookward_pipeline::{Call, Home, Looker, Person, PolicyInForce};
use hookward_policies::Capability;
use hookward_policies::protect::PROTECTED_READ;
use hookward_protocol::lookup::{Answer, Question};
use hookward_protocol::message::{Request, Response};
use hookward_store::{Added, LateSource, Recorder};

use self::approved_reads::ApprovedReads;
pub use self::latencies::Latencies;
use self::repositories::Repositories;
use crate::guard::{GuardService, HookCaller};
use crate::policy::PolicyService;
use crate::protect::projects::Projects;
use crate::secrets::SecretsService;
use crate::state::State;
use crate::users::{Users, moved};
use crate::{grants, lock};

/// The most calls that come after the fact and are stored in one transaction.
pub const LATE_BATCH: usize = 16;

/// In a container, `~` is the home that the agent has there.
fn as_in_container(person: &Person, request: &Request) -> Option<Person> {
    let path = request.container_home.trim_end_matches('/');
    let home = Home { path: path.to_owned(), other_name: String::new() };
    path.starts_with('/').then(|| Person { home, ..person.clone() })
}

pub struct CallService {
    state: State,
    policy: Arc<PolicyService>,
    users: Arc<Users>,
    recorder: Arc<Recorder>,
    secrets: SecretsService,
    /// Held only while the sequence rules run, which touches no disk.
    sessions: Mutex<SessionMemory>,
    pub latencies: Arc<Latencies>,
    projects: Arc<Projects>,
    guard: Arc<GuardService>,
    repositories: Repositories,
    approved_reads: ApprovedReads,
}

impl CallService {
    pub fn new(
        state: State,
        policy: Arc<PolicyService>,
        users: Arc<Users>,
        recorder: Arc<Recorder>,
        secrets: SecretsService,
        projects: Arc<Projects>,
        guard: Arc<GuardService>,
    ) -> Self {
        Self {
            state,
            policy,
            users,
            recorder,
            secrets,
            sessions: Mutex::default(),
            latencies: Arc::default(),
            projects,
            guard,
            repositories: Repositories::default(),
            approved_reads: ApprovedReads::default(),
        }
    }

    /// Fails if there is no policy to judge by. The relay then has a ready reply.
    pub fn answer_hook(
        &self,
        request: &Request,
        person: &Person,
        caller: &HookCaller,
        look_up: &mut dyn FnMut(&[Question]) -> Vec<Answer>,
    ) -> Result<Response> {
        let start = Instant::now();
        let in_force = self.loaded_policy()?;
        let mut looker = request.can_look.then(|| Looker::new(&in_force, look_up).guarded(caller.is_guarded));
        let in_container = as_in_container(person, request);
        let judged_as = in_container.as_ref().unwrap_or(person);
        let mut hook = Hook::judge(request, &in_force, judged_as, looker.as_mut());
        if let Some(looker) = &mut looker {
            hook.call.name_repositories(|event| {
                self.repositories.of(event, || looker.repository_of(event, judged_as))
            });
        }
        if let Some(sighting) = hook.call.sightings.first() {
            let is_new_project = self.projects.learn(&person.name, &sighting.event);
            self.guard.hear_of(caller, &sighting.event, is_new_project);
            if sighting.event.event_type.is_action() && in_force.has_protected_files() {
                // The call may move or delete a protected file before it prints it. Its verdict needs no values.
                let _ = self.secrets.of_files(&in_force, person, &self.projects);
            }
        }
        if hook.call.sightings.iter().any(|sighting| self.approved_reads.has_result(&sighting.event)) {
            hook.call.pause(PROTECTED_READ);
        }
        hook.screen_output(|_| {
            self.secrets.for_result(&request.environment, &in_force, person, &self.projects)
        })?;
        let used = grants::apply(&self.state, &mut hook.call, |call| self.run_sequences(call));
        if used.iter().flat_map(|grant| &grant.rule_ids).any(|rule_id| rule_id == PROTECTED_READ) {
            self.let_read_protected_files(&hook.call, caller);
        }
        hook.add_note(&request.event, || self.guard.take_note(caller));
        let response = hook.response();

        // A container's variables name folders of its own.
        if in_container.is_none() {
            hook.call.folder_variables = moved::in_hook(&request.env, &hook);
            self.users.moved.notice(&person.name, &hook.call.folder_variables);
        }
        let agent = hook.call.sightings.first().map(|sighting| sighting.event.source_agent.clone());
        self.recorder.record_live(hook.call.into_record());
        if let Some(agent) = agent {
            self.latencies.add(&person.name, &agent, start.elapsed());
        }
        Ok(response)
    }

    /// Fails if there is no policy to judge by. The sender then applies `on_error`.
    pub fn ingest(&self, submission: &Submission, person: &Person) -> Result<Ruling> {
        let in_force = self.loaded_policy()?;
        let (mut call, error) = ingest::judge(submission, &in_force, person);
        if let Some(output) = &submission.output {
            if let Some(sighting) = call.sightings.first() {
                self.projects.learn(&person.name, &sighting.event);
            }
            let secrets = self.secrets.for_result(&output.environment, &in_force, person, &self.projects)?;
            let ruling = ingest::screen_output(&mut call, output, &submission.fault, &secrets);
            if !call.sightings.is_empty() {
                self.recorder.record_live(call.into_record());
            }
            return Ok(ruling);
        }
        if person.is_anonymous() {
            // Anyone may have sent the earlier steps of a sequence, so they must not get this call denied.
            call.capability = Capability::TooLate;
        }
        grants::apply(&self.state, &mut call, |call| self.run_sequences(call));
        if error.is_some() {
            counts::add(&self.recorder, &format!("{}_refused", submission.channel), 1);
        }
        let ruling = Ruling::of(&call, error);
        self.recorder.record_live(call.into_record());
        Ok(ruling)
    }

    /// Runs the sequence rules over judged calls that nobody waits for, and stores them in one transaction.
    pub fn record_late(&self, mut calls: Vec<Call>, source: LateSource) -> Result<Added> {
        let saved = self.read_saved_progress(&calls)?;
        let nothing = Saved::new();
        let saved_for = |call: &Call| saved.get(&call.person.name).unwrap_or(&nothing);
        if calls.iter().any(|call| lock(&self.sessions).is_concerned(call, saved_for(call))) {
            // A sighting is a step only if no other source has reported it, which the store alone can tell.
            let records = calls.iter().cloned().map(Call::into_record).collect();
            let novelty = self.recorder.novelty(records, source)?;
            for (call, novelty) in calls.iter_mut().zip(novelty) {
                let saved = saved_for(call);
                lock(&self.sessions).advance_late(call, novelty, saved);
            }
        }
        Ok(self.recorder.record_late(calls.into_iter().map(Call::into_record).collect(), source)?)
    }

    /// An approval would be no use if the other two layers still kept the files from the call.
    fn let_read_protected_files(&self, call: &Call, caller: &HookCaller) {
        let events: Vec<_> = call.sightings.iter().map(|sighting| &sighting.event).collect();
        for event in &events {
            self.approved_reads.add(event);
        }
        self.guard.let_read(caller, &events, &call.person.home);
    }

    fn loaded_policy(&self) -> Result<Arc<PolicyInForce>> {
        let in_force = self.policy.in_force();
        ensure!(!in_force.is_missing(), "no policy is loaded");
        Ok(in_force)
    }

    fn run_sequences(&self, call: &mut Call) {
        // While the store cannot be read, a session that is not in memory starts afresh.
        let mut by_user = self.read_saved_progress(std::slice::from_ref(call)).unwrap_or_default();
        let saved = by_user.remove(&call.person.name).unwrap_or_default();
        lock(&self.sessions).advance_live(call, &saved);
    }

    /// By user, what the store has of the sessions that are not in memory. That is one read for a session's first call.
    fn read_saved_progress(&self, calls: &[Call]) -> Result<HashMap<String, Saved>> {
        let mut lacking = Vec::new();
        for call in calls {
            let user = &call.person.name;
            let keys = sequences::sessions_of(call).into_iter();
            lacking.extend(keys.filter(|key| lock(&self.sessions).lacks(user, key)).map(|key| (user, key)));
        }
        lacking.dedup();
        let mut by_user = HashMap::<String, Saved>::new();
        if lacking.is_empty() {
            return Ok(by_user);
        }
        let read = self.recorder.read_at_once(|store| {
            for (user, key) in lacking {
                if let Some(progress) = store.progress(user, &key)? {
                    by_user.entry(user.clone()).or_default().insert(key, progress);
                }
            }
            Ok(())
        });
        match read {
            // The next write meets the damage too, and starts a new store.
            Err(error) if !error.is_damage() => Err(error.into()),
            _ => Ok(by_user),
        }
    }
}
