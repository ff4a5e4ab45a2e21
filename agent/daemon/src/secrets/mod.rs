//! The secret values that are masked in each user's results: those of their agents' environments and protected files.
//!
//! They are kept in memory only, apart for each user, and never leave this process.

pub mod reader;

use std::collections::{HashMap, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex};

use anyhow::Result;
use hookward_events::{Event, Obstacle};
use hookward_masking::values::{self, SecretValue};
use hookward_masking::{KnownValues, Source};
use hookward_pipeline::{Person, PolicyInForce, Secrets};
use hookward_platform::resources;
use hookward_policies::protect::Protect;
use hookward_protocol::environment;
use hookward_protocol::layout::Layout;

use self::reader::{Reading, SecretsReader};
use crate::lock;
use crate::protect::find::Search;
use crate::protect::projects::Projects;

/// For each user. One agent's environment seldom changes, so this is about how many agents run at once.
const MOST_ENVIRONMENTS: usize = 8;

pub struct SecretsService {
    layout: Layout,
    hasher: RandomState,
    by_user: Mutex<HashMap<String, Arc<OfUser>>>,
}

#[derive(Default)]
struct OfUser {
    /// By a hash of the whole environment, the newest first.
    environments: Mutex<VecDeque<(u64, Arc<KnownValues>)>>,
    files: Mutex<OfFiles>,
}

#[derive(Default)]
struct OfFiles {
    tables: Vec<Protect>,
    reader: Option<SecretsReader>,
    /// The newest first. A value stays after its file is gone, since the file may only have been moved.
    values: Vec<SecretValue>,
    known: Option<Arc<KnownValues>>,
}

impl SecretsService {
    pub(crate) fn new(layout: Layout) -> Self {
        Self { layout, hasher: RandomState::new(), by_user: Mutex::default() }
    }

    /// Fails if the user's protected files have never been read, and cannot be now.
    pub(crate) fn for_result(
        &self,
        environment: &str,
        in_force: &PolicyInForce,
        person: &Person,
        projects: &Projects,
    ) -> Result<Secrets> {
        let of_files = self.of_files(in_force, person, projects)?;
        let hash = self.hasher.hash_one(environment);
        let user = self.of_user(person);
        let mut environments = lock(&user.environments);
        let known = match environments.iter().find(|(own, _)| *own == hash) {
            Some((_, known)) => known.clone(),
            None => {
                let known = of_environment(environment);
                environments.push_front((hash, known.clone()));
                environments.truncate(MOST_ENVIRONMENTS);
                known
            }
        };
        Ok(Secrets { of_environment: Some(known), of_files, obstacle: None })
    }

    /// Brings the values up to date with the files, and gives them.
    pub(crate) fn of_files(
        &self,
        in_force: &PolicyInForce,
        person: &Person,
        projects: &Projects,
    ) -> Result<Option<Arc<KnownValues>>> {
        let user = self.of_user(person);
        let mut files = lock(&user.files);
        let tables = &in_force.policy.settings().protect;
        if files.tables != *tables {
            *files = OfFiles { tables: tables.clone(), ..OfFiles::default() };
        }
        if tables.is_empty() {
            return Ok(None);
        }
        resources::forbid_core_dumps();
        match SecretsReader::ask(&mut files.reader, &self.layout, person, &search(in_force, person, projects))
        {
            Ok(None) => {}
            Ok(Some(reading)) => files.add(reading.values),
            Err(error) if files.known.is_none() => return Err(error),
            Err(error) => {
                log::debug!("the protected files of {} were not read again: {error:#}", person.name)
            }
        }
        Ok(files.known.clone())
    }

    fn of_user(&self, person: &Person) -> Arc<OfUser> {
        lock(&self.by_user).entry(person.name.clone()).or_default().clone()
    }
}

impl OfFiles {
    fn add(&mut self, mut newer: Vec<SecretValue>) {
        newer.append(&mut self.values);
        self.values = KnownValues::within_limits(&values::without_repeats(newer)).cloned().collect();
        self.known = Some(Arc::new(KnownValues::new(Source::ProtectedFile, &self.values)));
    }
}

fn search(in_force: &PolicyInForce, person: &Person, projects: &Projects) -> Search {
    let tables = in_force.policy.settings().protect.clone();
    Search::new(tables, person.home.path.clone(), projects.of(&person.name))
}

fn of_environment(environment: &str) -> Arc<KnownValues> {
    resources::forbid_core_dumps();
    let values = values::of_environment(environment::variables(environment));
    Arc::new(KnownValues::new(Source::Environment, &values))
}

/// For a process that runs as the user, with no daemon to ask. `event` says which project the result is from.
pub(crate) fn read_here(
    environment: &str,
    in_force: &PolicyInForce,
    person: &Person,
    event: &Event,
) -> Secrets {
    let mut secrets = Secrets { of_environment: Some(of_environment(environment)), ..Secrets::default() };
    if in_force.has_protected_files() {
        let projects = Projects::default();
        projects.learn(&person.name, event);
        let (reading, _) = Reading::of(&search(in_force, person, &projects));
        secrets.of_files = Some(Arc::new(KnownValues::new(Source::ProtectedFile, &reading.values)));
        // An agent started this process, so the file guard refuses it too. A result that is too large for the daemon
        // must not get past the masks that way.
        if reading.was_refused {
            secrets.obstacle = Some(Obstacle::own_text(
                "only the daemon may read the protected files, and it did not take this result",
            ));
        }
    }
    secrets
}
