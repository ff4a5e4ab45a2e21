//! Having one user's files found and marked.

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use hookward_events::{Event, Outcome};
use hookward_pipeline::PolicyInForce;
use hookward_platform::users::User;
use hookward_policies::protect::{Protect, Readers};

use super::messages::{GuardOrder, GuardPlan, Holding};
use super::{GuardService, Phase, findings};
use crate::guard::HOLDER_CHILD;
use crate::lock;
use crate::protect::find::{MOST_FILES, MOST_FOLDERS, Search};
use crate::users::children::child_for;

const TIME_TO_MARK: Duration = Duration::from_secs(10);
/// The rest wait for the next tick.
const MOST_AT_ONCE: usize = 8;

/// What the last scan of one user went by, and what came of it.
#[derive(Default)]
pub struct Scan {
    pub started: Option<Instant>,
    pub is_running: bool,
    /// A project or the policy has changed since it started.
    pub is_stale: bool,
    pub refuses: bool,
    /// `None` until the guard has answered the plan.
    pub unguarded_files: Option<usize>,
    /// `None` until one has ended. Otherwise the gaps that it left, or why it failed.
    pub outcome: Option<Result<Vec<String>, String>>,
}

/// The tables that leave anyone to refuse.
pub fn guarded_tables(in_force: &PolicyInForce) -> impl Iterator<Item = &Protect> {
    in_force.policy.settings().protect.iter().filter(|table| table.readers != Readers::Any)
}

impl GuardService {
    /// The receiver hears when the scan has ended. `None` if it has to wait for the next tick.
    pub(super) fn start_scan(self: &Arc<Self>, user: User) -> Option<mpsc::Receiver<()>> {
        let mut state = lock(&self.state);
        let is_busy = state.scans.values().filter(|scan| scan.is_running).count() >= MOST_AT_ONCE;
        let scan = state.scans.entry(user.id).or_default();
        scan.is_stale = is_busy || scan.is_running;
        if scan.is_stale {
            return None;
        }
        let (ended, receiver) = mpsc::channel();
        let service = self.clone();
        let started = std::thread::Builder::new().name("guard scan".into()).spawn(move || {
            let outcome = service.scan(&user).map_err(|error| format!("{error:#}"));
            let mut state = lock(&service.state);
            let scan = state.scans.entry(user.id).or_default();
            scan.is_running = false;
            scan.outcome = Some(outcome);
            drop(ended);
        });
        scan.is_running = started.is_ok();
        scan.started = Some(Instant::now());
        Some(receiver)
    }

    /// Whether the mode, the pauses and the exceptions leave this user's agents anything to be refused.
    pub(super) fn refuses(&self, user: &User, in_force: &PolicyInForce) -> bool {
        let person = self.around.notices.users.person(user.id);
        findings::judge_read(in_force, &person, Event::default(), "").outcome == Outcome::Blocked
    }

    /// Gives the gaps that are left.
    fn scan(&self, user: &User) -> Result<Vec<String>> {
        let in_force = self.around.notices.policy.in_force();
        let person = self.around.notices.users.person(user.id);
        let refuses = self.refuses(user, &in_force);
        lock(&self.state).scans.entry(user.id).or_default().refuses = refuses;

        let tables = guarded_tables(&in_force).cloned().collect();
        let search = Search::new(tables, person.home.path.clone(), self.around.projects.of(&user.name));

        let mut holder = child_for(&self.around.layout, user, HOLDER_CHILD)?.converse(&search)?;
        let mut holding: Holding = holder.hear()?;
        holding.held.truncate(2 * MOST_FILES + MOST_FOLDERS);
        let is_cut_short = holding.is_cut_short;
        let is_excepted = |path: &String| {
            findings::judge_read(&in_force, &person, Event::default(), path).outcome == Outcome::Excepted
        };
        let files = holding.held.iter().filter(|held| !held.is_folder).map(|held| held.path.clone());
        let plan = GuardPlan {
            user: user.id,
            home_names: [person.home.path.clone(), person.home.other_name.clone()],
            tables: search.tables,
            refuses,
            excepted: files.filter(is_excepted).collect(),
            holding,
        };
        let unguarded_files = self.have_marked(plan)?;
        // Its descriptors were needed until now.
        drop(holder);

        let mut gaps = Vec::new();
        if unguarded_files > 0 {
            gaps.push(
                "the file guard leaves out protected files that are another user's or on a network mount"
                    .into(),
            );
        }
        if is_cut_short {
            gaps.push(
                "the search for protected files reached a limit, so the file guard may miss some".into(),
            );
        }
        Ok(gaps)
    }

    /// Gives how many of the plan's files the guard could not mark.
    fn have_marked(&self, plan: GuardPlan) -> Result<usize> {
        let user = plan.user;
        let orders = {
            let mut state = lock(&self.state);
            state.scans.entry(user).or_default().unguarded_files = None;
            state.link.as_ref().context("the guard has stopped")?.orders.clone()
        };
        orders.send(&GuardOrder::Plan(plan)).context("the guard has stopped")?;
        let deadline = Instant::now() + TIME_TO_MARK;
        loop {
            let mut state = lock(&self.state);
            state.read_reports();
            if let Some(count) = state.scans.get(&user).and_then(|scan| scan.unguarded_files) {
                return Ok(count);
            }
            anyhow::ensure!(
                state.phase == Phase::Running && Instant::now() < deadline,
                "the guard did not answer"
            );
            drop(state);
            std::thread::sleep(Duration::from_millis(2));
        }
    }
}
