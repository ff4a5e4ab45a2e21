//! The guard's service in the daemon: it keeps the process running, tells it of each user's files, and turns its
//! reports into findings.

mod agents;
mod approved;
mod calls;
mod decide;
mod findings;
mod holder;
mod link;
mod marks;
mod messages;
mod process;
mod refused_reads;
mod scans;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use hookward_events::{Event, EventType};
use hookward_platform::linux::processes::Process;
use hookward_platform::socket::Stream;
use hookward_platform::users::{self, Id, User};

pub use self::agents::serve_tag;
use self::approved::ApprovedCall;
use self::calls::Calls;
pub use self::holder::serve_holder;
use self::link::GuardLink;
use self::messages::GuardReport;
pub use self::process::serve_guard;
pub use self::refused_reads::serve_reader;
use self::scans::Scan;
use super::{Standing, Surroundings};
use crate::health::Part;
use crate::lock;

/// How often new files are looked for: while a user's agents make calls, and while the user has any process.
const SCAN_WHEN_ACTIVE: Duration = Duration::from_secs(5);
const SCAN_WHEN_IDLE: Duration = Duration::from_secs(30);
/// How long a hook call waits for a scan, so that a new project's files are guarded from its first command.
const HOOK_WAIT: Duration = Duration::from_millis(700);
/// How long a guard that cannot run here is left before the next try.
const RETRY: Duration = Duration::from_secs(60);
/// How long coverage tells of a guard that stopped and was started again. It raises one finding in that time.
const STOP_REMEMBERED: Duration = Duration::from_secs(600);

#[derive(Clone, Debug, Default, PartialEq)]
enum Phase {
    #[default]
    Off,
    Starting,
    Running,
    CannotRun {
        why: String,
        since: Instant,
    },
}

#[derive(Default)]
struct State {
    link: Option<GuardLink>,
    phase: Phase,
    last_stop: Option<Instant>,
    users: Vec<User>,
    last_sweep: Option<Instant>,
    policy_generation: u64,
    scans: HashMap<Id, Scan>,
    calls: Calls,
    /// By agent.
    approved: HashMap<u32, ApprovedCall>,
}

pub struct GuardService {
    around: Surroundings,
    state: Mutex<State>,
}

/// Who started a hook.
#[derive(Default)]
pub struct HookCaller {
    /// Whether the guard holds for what this caller runs.
    pub is_guarded: bool,
    user: Option<Id>,
    agent: Option<Process>,
}

impl State {
    fn read_reports(&mut self) {
        // A flood of opens must not keep a hook call here.
        const MOST_AT_ONCE: usize = 1000;
        for _ in 0..MOST_AT_ONCE {
            match self.link.as_mut().and_then(GuardLink::next_report) {
                None => return,
                Some(GuardReport::Ready) => self.phase = Phase::Running,
                Some(GuardReport::Failed(why)) => {
                    self.phase = Phase::CannotRun { why, since: Instant::now() }
                }
                Some(GuardReport::Marked { user, unguarded_files }) => {
                    self.scans.entry(user).or_default().unguarded_files = Some(unguarded_files);
                }
                Some(GuardReport::LetsRead { agent_pid }) => {
                    self.approved.entry(agent_pid).and_modify(|call| call.is_confirmed = true);
                }
                Some(GuardReport::Opened(opened)) => self.calls.add(opened),
                Some(GuardReport::Missed(count)) => self.calls.missed += count,
            }
        }
    }

    fn has_marked(&self, user: Id) -> bool {
        self.phase == Phase::Running
            && self.scans.get(&user).is_some_and(|scan| matches!(scan.outcome, Some(Ok(_))))
    }

    /// Starts a guard unless one runs. Gives how the last one ended, if that is news.
    fn keep_running(&mut self) -> Option<String> {
        let ending = self.link.as_mut().and_then(GuardLink::ending);
        self.read_reports();
        let mut news = None;
        if let Phase::CannotRun { since, .. } = self.phase {
            self.link = None;
            if since.elapsed() < RETRY {
                return None;
            }
        } else if ending.is_some() {
            self.link = None;
            if self.last_stop.is_none_or(|last| last.elapsed() > STOP_REMEMBERED) {
                self.last_stop = Some(Instant::now());
                news = ending;
            }
        }
        if self.link.is_none() {
            for scan in self.scans.values_mut() {
                scan.outcome = None;
                scan.is_stale = true;
            }
            self.phase = Phase::Starting;
            match GuardLink::start() {
                Ok(link) => self.link = Some(link),
                Err(error) => {
                    self.phase = Phase::CannotRun { why: format!("{error:#}"), since: Instant::now() }
                }
            }
        }
        news
    }
}

impl GuardService {
    pub(crate) fn new(around: Surroundings) -> Self {
        Self { around, state: Mutex::default() }
    }

    fn is_wanted(&self) -> bool {
        let policy = &self.around.notices.policy;
        self.around.layout.machine
            && scans::guarded_tables(&policy.in_force()).next().is_some()
            && users::is_admin()
            && !policy.facts().report_only
    }

    /// Only the daemon calls this, so no other command starts a guard.
    pub(crate) fn tick(self: &Arc<Self>) {
        if !self.is_wanted() {
            *lock(&self.state) = State::default();
            return self.around.health.set_error(Part::Guard, None);
        }
        let ending = lock(&self.state).keep_running();
        self.await_start();
        for user in self.users_to_scan() {
            self.start_scan(user);
        }
        let notices = &self.around.notices;
        let mut raised = ending.map_or(Ok(()), |ending| {
            let message =
                format!("The file guard ended ({ending}), and opens went ahead until it was started again.");
            findings::raise_for_stop(notices, &message)
        });
        let waiting = std::mem::take(&mut lock(&self.state).calls.waiting);
        for open in waiting {
            raised = raised.and(findings::raise_for_open(notices, open));
        }
        let missed = std::mem::take(&mut lock(&self.state).calls.missed);
        if missed > 0 {
            raised = raised.and(findings::raise_for_missed(notices, missed));
        }
        self.around.health.note(Part::Guard, raised);
    }

    /// Waits for a new guard, so that its files are marked now and not a tick later.
    fn await_start(&self) {
        let deadline = Instant::now() + HOOK_WAIT;
        while lock(&self.state).phase == Phase::Starting && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(5));
            lock(&self.state).read_reports();
        }
    }

    fn users_to_scan(&self) -> Vec<User> {
        let notices = &self.around.notices;
        let mut present = HashSet::new();
        if lock(&self.state).last_sweep.is_none_or(|last| last.elapsed() > SCAN_WHEN_IDLE) {
            present.extend(Process::all().filter_map(Process::user));
            let users = notices.users.all();
            let mut state = lock(&self.state);
            state.users = users;
            state.last_sweep = Some(Instant::now());
        }
        let generation = notices.policy.generation();
        let in_force = notices.policy.in_force();
        let users = lock(&self.state).users.clone();
        let refusing: Vec<bool> = users.iter().map(|user| self.refuses(user, &in_force)).collect();

        let mut state = lock(&self.state);
        if state.phase != Phase::Running {
            return Vec::new();
        }
        let is_new_policy = std::mem::replace(&mut state.policy_generation, generation) != generation;
        let is_due = |(user, refuses): &(User, bool)| {
            let is_behind = |scan: &Scan| scan.is_stale || (!scan.is_running && scan.refuses != *refuses);
            is_new_policy || present.contains(&user.id) || state.scans.get(&user.id).is_none_or(is_behind)
        };
        users.into_iter().zip(refusing).filter(is_due).map(|(user, _)| user).collect()
    }

    /// An empty name stands for the whole machine.
    pub(crate) fn standing(&self, user: &str) -> Standing {
        let absent = |why: &str| Standing { holds: false, gaps: vec![why.to_owned()] };
        if !self.around.layout.machine {
            return absent("the file guard needs an install for the whole machine");
        }
        if scans::guarded_tables(&self.around.notices.policy.in_force()).next().is_none() {
            return Standing::default();
        }
        let mut state = lock(&self.state);
        let has_ended = state.link.as_mut().is_none_or(|link| link.ending().is_some());
        let id = state.users.iter().find(|known| known.name == user).map(|known| known.id);
        let outcome = id.map_or(Some(Ok(Vec::new())), |id| state.scans.get(&id)?.outcome.clone());
        let mut standing = match (&state.phase, outcome) {
            (Phase::CannotRun { why, .. }, _) => absent(&format!("the file guard cannot run here: {why}")),
            (Phase::Running, Some(Ok(gaps))) if !has_ended => Standing { holds: true, gaps },
            (Phase::Running, Some(Err(why))) => {
                absent(&format!("the file guard lacks this user's files: {why}"))
            }
            _ => absent("the file guard is not running"),
        };
        if state.last_stop.is_some_and(|last| last.elapsed() < STOP_REMEMBERED) {
            standing
                .gaps
                .push("the file guard stopped lately, and opens went ahead until it was back".to_owned());
        }
        standing
    }

    /// Tags the agent behind a hook call, before the call's command can start.
    pub(crate) fn recognise(&self, hook: &Stream, agent: &str) -> HookCaller {
        if lock(&self.state).phase == Phase::Off {
            return HookCaller::default();
        }
        let Some(hook) = Process::at_other_end(hook) else { return HookCaller::default() };
        let user = hook.user();
        let agent = hookward_adapters::vendor(agent)
            .and_then(|vendor| agents::tag_caller_of(hook, vendor, &self.around.layout));
        let is_guarded = agent.is_some() && user.is_some_and(|user| lock(&self.state).has_marked(user));
        HookCaller { is_guarded, user, agent }
    }

    /// Notes which call an agent is at, and looks for new files if that is due.
    pub(crate) fn hear_of(self: &Arc<Self>, caller: &HookCaller, event: &Event, is_new_project: bool) {
        let Some(user) = caller.user else { return };
        if let Some(agent) = caller.agent {
            self.end_approved_call(agent.0, event);
        }
        let mut state = lock(&self.state);
        // What was reported until now belongs to the call before this one.
        state.read_reports();
        if let Some(agent) = caller.agent {
            state.calls.hear_of(agent.0, user, event);
        }
        let scan = state.scans.get(&user);
        let is_old = scan.and_then(|scan| scan.started).is_none_or(|last| last.elapsed() > SCAN_WHEN_ACTIVE);
        // Before a turn, the developer may just have made a file, and nothing is in a hurry.
        let is_urgent =
            is_new_project || matches!(event.event_type, EventType::SessionStart | EventType::PromptUser);
        if state.phase != Phase::Running || !(is_old || is_urgent) {
            return;
        }
        drop(state);
        if !is_urgent {
            lock(&self.state).scans.entry(user).or_default().is_stale = true;
            return;
        }
        let user = users::by_id(user);
        let deadline = Instant::now() + HOOK_WAIT;
        // A scan that is under way began too early to count.
        while Instant::now() < deadline {
            match self.start_scan(user.clone()) {
                Some(ended) => {
                    let _ = ended.recv_timeout(deadline.saturating_duration_since(Instant::now()));
                    return;
                }
                None => std::thread::sleep(Duration::from_millis(10)),
            }
        }
    }

    /// Why the caller's last command failed, if the guard is why.
    pub(crate) fn take_note(&self, caller: &HookCaller) -> Option<String> {
        let agent = caller.agent?;
        let refusals = lock(&self.state).calls.take_refusals(agent.0);
        (!refusals.is_empty()).then(|| findings::note(&self.around.notices.policy.in_force(), &refusals))
    }
}
