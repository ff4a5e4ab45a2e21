//! The repair service: it keeps agents' hooks installed, as the policy says.

mod decide;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use hookward_adapters::setup::locks::Locks;
use hookward_events::{Event, time};
use hookward_installer::{Change, Site};
use hookward_pipeline::{Notice, PolicyInForce};

use self::decide::{RepairHistory, RepairPlan};
use crate::health::{Health, Part};
use crate::inventory::{InventoryService, locks};
use crate::notices::Notices;
use crate::policy::PolicyService;
use crate::settings::Facts;
use crate::state::{Role, State};
use crate::users::moved;
use crate::{lock, programs};

/// What the installer needs to know of this device. The locks lack what only a scan of the homes can tell.
pub fn site(state: &State, in_force: &PolicyInForce, facts: &Facts) -> Result<Site> {
    Ok(Site {
        managed: state.layout.machine,
        programs: programs::lasting_folder()?,
        state: state.layout.state.clone(),
        choices: in_force.policy.settings().agents.clone(),
        unreadable: in_force.unreadable_paths(),
        locks: locks::wanted(in_force),
        report_only: facts.report_only,
        moved: moved::saved(state),
    })
}

pub struct RepairService {
    state: State,
    role: Role,
    health: Arc<Health>,
    policy: Arc<PolicyService>,
    notices: Arc<Notices>,
    inventory: Arc<InventoryService>,
    /// Held for a whole run.
    history: Mutex<RepairHistory>,
    /// As they were at the start of the last run.
    inputs: Mutex<Inputs>,
}

/// A change to any of these calls for a run.
#[derive(Default, PartialEq)]
struct Inputs {
    policy_generation: u64,
    /// They also change when a pause or an exception starts or ends.
    locks: BTreeMap<String, Locks>,
    /// `None` while there are no locks.
    inventory_generation: Option<u64>,
}

impl RepairService {
    pub(crate) fn new(
        state: State,
        role: Role,
        health: Arc<Health>,
        policy: Arc<PolicyService>,
        notices: Arc<Notices>,
        inventory: Arc<InventoryService>,
    ) -> Self {
        Self {
            state,
            role,
            health,
            policy,
            notices,
            inventory,
            history: Mutex::default(),
            inputs: Mutex::default(),
        }
    }

    pub fn site(&self) -> Result<Site> {
        site(&self.state, &self.policy.in_force(), &self.policy.facts())
    }

    fn current_inputs(&self) -> Inputs {
        let policy_generation = self.policy.generation();
        let locks = locks::wanted(&self.policy.in_force());
        let inventory_generation = (!locks.is_empty()).then(|| self.inventory.generation());
        Inputs { policy_generation, locks, inventory_generation }
    }

    /// Whether the policy, the settings or what the locks depend on have changed since the last run.
    pub(crate) fn is_behind(&self) -> bool {
        *lock(&self.inputs) != self.current_inputs()
    }

    /// Installs what is missing and repairs what was changed. With `report_only`, it takes the hooks out.
    pub(crate) fn run(&self) {
        let mut history = lock(&self.history);
        *lock(&self.inputs) = self.current_inputs();
        let site = match self.site() {
            Ok(site) if site.managed && self.role == Role::Daemon => {
                Site { locks: self.inventory.locks(), ..site }
            }
            Ok(site) => site,
            Err(error) => return self.health.set_error(Part::Hooks, Some(format!("{error:#}"))),
        };
        let Some(RepairPlan { site, leave_alone }) =
            history.plan(site, self.role, &self.policy.in_force(), time::now())
        else {
            return;
        };
        let report = hookward_installer::converge(&site, &leave_alone);
        for change in &report.changes {
            log::info!("{}: {} {}", change.agent, change.kind, change.path.display());
        }
        let review = history.review(report, &leave_alone, time::now());
        for change in review.tampered {
            self.report_tampering(change);
        }
        self.health.set_error(Part::Hooks, review.fault);
    }

    fn report_tampering(&self, change: Change) {
        let path = change.path.display();
        let notice = Notice {
            rule_id: "hookward.hook_tampered",
            title: "A hook was removed or changed",
            message: &format!("Hookward's hook in {path} was removed or changed, and has been put back."),
        };
        let about = Event { user: change.user, source_agent: change.agent, ..Event::default() };
        if let Err(error) = self.notices.raise(&notice, about) {
            log::error!("{error:#}");
        }
    }
}
