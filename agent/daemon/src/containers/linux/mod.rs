//! The container service: it keeps each kit current, and looks for agents that have none.

mod contents;
mod kit;
mod unreached;

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use hookward_platform::linux::processes::Process;
use hookward_platform::socket::{Listener, Stream};
use hookward_platform::users::{self, Id, User};

use self::contents::Contents;
use self::kit::Kit;
use self::unreached::AgentWatch;
use super::{KitFolders, UnreachedAgent};
use crate::health::{Health, Part};
use crate::lock;
use crate::policy::PolicyService;
use crate::state::{Role, State};

/// How often kits are mended and processes are looked at. A new policy reaches the kits at once.
const CHECK_EVERY: Duration = Duration::from_secs(30);

pub struct ContainerService {
    state: State,
    role: Role,
    health: Arc<Health>,
    policy: Arc<PolicyService>,
    kits: Mutex<Kits>,
    agents: Mutex<AgentWatch>,
}

#[derive(Default)]
struct Kits {
    /// With the generation of the policy at that time.
    last_check: Option<(Instant, u64)>,
    with_socket: HashSet<Id>,
    /// Those that nobody serves yet.
    listeners: Vec<(Id, Listener)>,
}

impl ContainerService {
    pub(crate) fn new(state: State, role: Role, health: Arc<Health>, policy: Arc<PolicyService>) -> Self {
        Self { state, role, health, policy, kits: Mutex::default(), agents: Mutex::default() }
    }

    /// Only the daemon calls this.
    pub(crate) fn tick(&self) {
        let generation = self.policy.generation();
        let is_fresh = |(when, own): (Instant, u64)| when.elapsed() < CHECK_EVERY && own == generation;
        if lock(&self.kits).last_check.is_some_and(is_fresh) {
            return;
        }
        lock(&self.kits).last_check = Some((Instant::now(), generation));
        self.health.note(Part::Containers, self.renew(&kit::owners(&self.state)));
        lock(&self.agents).look(&self.state.layout);
    }

    pub(crate) fn kit_for(&self, user: &User) -> Result<KitFolders> {
        ensure!(self.role == Role::Daemon, "the daemon is not running, and it is what answers containers");
        self.renew(std::slice::from_ref(user))?;
        Kit::open(&self.state, user)?.folders()
    }

    /// One user's kit that cannot be written costs no other's.
    fn renew(&self, owners: &[User]) -> Result<()> {
        if owners.is_empty() {
            return Ok(());
        }
        let mut kits = lock(&self.kits);
        let contents = Contents::now(&self.state, &self.policy)?;
        let mut outcome = Ok(());
        for user in owners {
            let mut renew_one = || -> Result<()> {
                let kit = Kit::open(&self.state, user)?;
                if !kits.with_socket.contains(&user.id) {
                    kits.listeners.push((user.id, kit.listen()?));
                    kits.with_socket.insert(user.id);
                }
                kit.fill(&contents)?;
                kit.pass_on_spools()
            };
            let renewed =
                renew_one().with_context(|| format!("cannot keep the container kit of {}", user.name));
            outcome = outcome.and(renewed);
        }
        outcome
    }

    pub(crate) fn take_listeners(&self) -> Vec<(Id, Listener)> {
        std::mem::take(&mut lock(&self.kits).listeners)
    }

    /// Notes that this agent's hook runs in the caller's container.
    pub(crate) fn hear_from(&self, stream: &Stream, agent: &str) {
        let namespace = Process::at_other_end(stream).and_then(Process::mount_namespace);
        if let Some((namespace, vendor)) = namespace.zip(hookward_adapters::vendor(agent))
            // A call must not wait for a look at all processes, and the next one will tell the same.
            && let Ok(mut agents) = self.agents.try_lock()
        {
            agents.hear_from(namespace, vendor);
        }
    }

    pub(crate) fn unreached_agents(&self) -> Vec<UnreachedAgent> {
        let mut agents = lock(&self.agents);
        agents.look(&self.state.layout);
        agents.unreached(users::people)
    }
}

/// For a removal. The kits stay, since a container does not start without what it mounts.
pub fn withdraw_hooks(state: &State) -> Result<()> {
    kit::owners(state).iter().try_for_each(|user| Kit::open(state, user)?.write_files(&Contents::default()))
}
