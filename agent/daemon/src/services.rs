//! The wiring: which service is handed which, and the few steps that take several of them in turn.

use std::sync::Arc;

use anyhow::Result;
use hookward_events::Coverage;
use hookward_platform::users::User;
use hookward_store::Recorder;
use hookward_wire::device::Inventory;

use crate::calls::CallService;
use crate::containers::ContainerService;
use crate::coverage::{self, CoverageService};
use crate::guard::{self, GuardService};
use crate::health::{Health, Part};
use crate::identity::DeviceIdentity;
use crate::inventory::InventoryService;
use crate::mcp::{Inventoried, McpService};
use crate::notices::Notices;
use crate::policy::PolicyService;
use crate::protect::projects::Projects;
use crate::receiver::LoopbackInput;
use crate::repair::RepairService;
use crate::retention::Retention;
use crate::secrets::SecretsService;
use crate::spools::{Replay, SpoolService};
use crate::state::{Role, State};
use crate::sync::{Agents, ConsoleLink, SyncService, Synced};
use crate::transcripts::{SightingJudge, TranscriptService};
use crate::users::Users;
use crate::{export, settings};

/// No service is handed this. Only the daemon's chores and the requests of commands use it, to reach the services.
pub struct Services {
    pub(crate) state: State,
    pub(crate) health: Arc<Health>,
    pub(crate) policy: Arc<PolicyService>,
    pub users: Arc<Users>,
    pub(crate) recorder: Arc<Recorder>,
    pub(crate) calls: Arc<CallService>,
    pub(crate) guard: Arc<GuardService>,
    pub(crate) spools: Arc<SpoolService>,
    pub repair: Arc<RepairService>,
    pub(crate) transcripts: Arc<TranscriptService>,
    pub(crate) mcp: Arc<McpService>,
    pub(crate) inventory: Arc<InventoryService>,
    pub(crate) containers: Arc<ContainerService>,
    pub(crate) coverage: Arc<CoverageService>,
    pub(crate) retention: Arc<Retention>,
    pub(crate) sync: Arc<SyncService>,
}

impl Services {
    pub fn open(state: State, role: Role) -> Result<Self> {
        let identity = Arc::new(DeviceIdentity::new(state.clone()));
        let prepared = state.prepare().and_then(|()| identity.get());
        // The daemon goes on with a state that cannot be written: a deny does not depend on the disk.
        if role == Role::Command {
            prepared?;
        }
        let health = Arc::new(Health::load(state.clone(), role));
        let policy = Arc::new(PolicyService::load(state.clone(), health.clone(), identity.clone())?);
        let users = Arc::new(Users::new(state.clone(), identity.clone()));
        let recorder = Arc::new(state.start_recorder(role)?);

        let notices =
            Arc::new(Notices { policy: policy.clone(), users: users.clone(), recorder: recorder.clone() });
        let secrets = SecretsService::new(state.layout.clone());
        let projects = Arc::new(Projects::default());
        let guard = Arc::new(GuardService::new(guard::Surroundings {
            layout: state.layout.clone(),
            health: health.clone(),
            notices: notices.clone(),
            projects: projects.clone(),
        }));
        let inventory = Arc::new(InventoryService::new(state.clone(), projects.clone(), notices.clone()));
        let calls = Arc::new(CallService::new(
            state.clone(),
            policy.clone(),
            users.clone(),
            recorder.clone(),
            secrets,
            projects,
            guard.clone(),
        ));
        let replay = Replay {
            state: state.clone(),
            role,
            health: health.clone(),
            policy: policy.clone(),
            users: users.clone(),
            calls: calls.clone(),
        };
        let spools = Arc::new(SpoolService::new(replay, recorder.clone()));
        let transcripts = Arc::new(TranscriptService {
            state: state.clone(),
            health: health.clone(),
            policy: policy.clone(),
            users: users.clone(),
            recorder: recorder.clone(),
            judge: SightingJudge { policy: policy.clone(), calls: calls.clone() },
        });
        let repair = Arc::new(RepairService::new(
            state.clone(),
            role,
            health.clone(),
            policy.clone(),
            notices.clone(),
            inventory.clone(),
        ));
        let mcp = Arc::new(McpService::new(state.layout.clone(), users.clone(), recorder.clone(), notices));
        let retention = Arc::new(Retention {
            state: state.clone(),
            health: health.clone(),
            policy: policy.clone(),
            recorder: recorder.clone(),
        });

        let containers = Arc::new(ContainerService::new(state.clone(), role, health.clone(), policy.clone()));
        let sources = coverage::Sources {
            containers: containers.clone(),
            recorder: recorder.clone(),
            spools: spools.clone(),
            transcripts: transcripts.clone(),
            latencies: calls.latencies.clone(),
            guard: guard.clone(),
            inventory: inventory.clone(),
        };
        let coverage = Arc::new(CoverageService::new(
            state.clone(),
            health.clone(),
            policy.clone(),
            users.clone(),
            sources,
        ));
        let agents = Arc::new(AgentsOnMachine {
            spools: spools.clone(),
            coverage: coverage.clone(),
            mcp: mcp.clone(),
            inventory: inventory.clone(),
            repair: repair.clone(),
        });
        let link =
            ConsoleLink { state: state.clone(), health: health.clone(), identity, policy: policy.clone() };
        let sync = Arc::new(SyncService::new(link, role, recorder.clone(), agents));
        Ok(Self {
            state,
            health,
            policy,
            users,
            recorder,
            calls,
            guard,
            spools,
            repair,
            transcripts,
            mcp,
            inventory,
            containers,
            coverage,
            retention,
            sync,
        })
    }

    pub(crate) fn loopback_input(&self) -> Arc<LoopbackInput> {
        Arc::new(LoopbackInput {
            layout: self.state.layout.clone(),
            policy: self.policy.clone(),
            users: self.users.clone(),
            recorder: self.recorder.clone(),
            calls: self.calls.clone(),
        })
    }

    pub(crate) fn flush(&self) {
        self.health.note(Part::Store, self.recorder.flush());
    }

    /// With `export_file = true`, appends what is new to the rotating file.
    pub(crate) fn export(&self) {
        let is_wanted = self.policy.in_force().policy.settings().export_file;
        let exported = if is_wanted { export::to_file(&self.state, &self.recorder) } else { Ok(()) };
        self.health.note(Part::Export, exported);
    }

    /// Gives the users who have more to read than there was time for.
    pub(crate) fn follow_transcripts(&self, users: &[User]) -> Vec<User> {
        let progressed = self.transcripts.follow(users);
        if progressed.has_moved {
            // This is done at once, so that a folder is not reported as uncovered in the moment before it is hooked.
            self.repair.run();
        }
        // A call that a transcript showed may have reached its spool meanwhile.
        self.spools.round();
        progressed.behind
    }

    /// `hookward sync`: everything that the daemon does by itself, now.
    pub fn sync_now(&self) -> Result<Synced> {
        self.policy.reload_when_settled();
        self.users.refresh();
        self.repair.run();
        self.follow_transcripts(&self.users.all());
        self.inventory.scan_everyone();
        if self.repair.is_behind() {
            self.repair.run();
        }
        self.export();
        self.mcp.expire_inventory();
        let exchanged = self.sync.run_now();
        self.retention.apply();
        self.flush();
        // This comes last, since the last good settings have served so far.
        settings::check(&self.state)?;

        let mut synced = exchanged?;
        let mut health = self.health.report();
        synced.bundle_serial = self.policy.in_force().policy.serial();
        synced.warnings.extend(health.take_error(Part::Settings));
        synced.refused_bundle = health.refused_bundle;
        Ok(synced)
    }
}

impl Drop for Services {
    fn drop(&mut self) {
        self.flush();
    }
}

struct AgentsOnMachine {
    spools: Arc<SpoolService>,
    coverage: Arc<CoverageService>,
    mcp: Arc<McpService>,
    inventory: Arc<InventoryService>,
    repair: Arc<RepairService>,
}

impl Agents for AgentsOnMachine {
    fn coverage(&self) -> Vec<Coverage> {
        // A call that a transcript showed may be waiting in a spool.
        self.spools.round();
        self.coverage.rows()
    }

    fn mcp_servers(&self) -> Inventoried {
        self.mcp.servers()
    }

    fn inventory(&self) -> Option<Inventory> {
        self.inventory.report()
    }

    fn follow_policy(&self) {
        self.repair.run();
    }
}
