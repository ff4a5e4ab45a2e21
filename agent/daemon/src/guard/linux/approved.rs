//! Letting an approved call open the protected files that it names, for as long as that call runs.

use std::time::{Duration, Instant};

use hookward_events::{Event, EventType};
use hookward_pipeline::Home;

use super::messages::GuardOrder;
use super::{GuardService, HOOK_WAIT, HookCaller};
use crate::lock;

pub(super) struct ApprovedCall {
    tool_call_id: String,
    /// Whether the guard has said that it lets the call read.
    pub is_confirmed: bool,
}

impl ApprovedCall {
    /// An agent that gives its calls no ids runs one at a time.
    fn is_ended_by(&self, event: &Event) -> bool {
        let is_its_result = event.event_type.is_result() && event.tool_call_id == self.tool_call_id;
        is_its_result || matches!(event.event_type, EventType::PromptUser | EventType::SessionEnd)
    }
}

/// What these actions would read, under each name of the home.
fn paths_read(actions: &[&Event], home: &Home) -> Vec<String> {
    let lists =
        actions.iter().flat_map(|event| ["reads", "uploads", "searches"].map(|name| event.effects.get(name)));
    let mut paths = Vec::new();
    for path in lists.flatten().flatten() {
        match path.strip_prefix('~') {
            Some(rest) => {
                let names = [&home.path, &home.other_name].into_iter().filter(|name| !name.is_empty());
                paths.extend(names.map(|name| format!("{name}{rest}")));
            }
            None if path.starts_with('/') => paths.push(path.clone()),
            None => {}
        }
    }
    paths
}

impl GuardService {
    /// Returns when the guard knows, since the call starts as soon as its hook has answered.
    pub(crate) fn let_read(&self, caller: &HookCaller, actions: &[&Event], home: &Home) {
        let (Some(agent), Some(first)) = (caller.agent, actions.first()) else { return };
        let call = ApprovedCall { tool_call_id: first.tool_call_id.clone(), is_confirmed: false };
        lock(&self.state).approved.insert(agent.0, call);
        self.send(&GuardOrder::LetRead { agent_pid: agent.0, paths: paths_read(actions, home) });
        let deadline = Instant::now() + HOOK_WAIT;
        while Instant::now() < deadline {
            let mut state = lock(&self.state);
            state.read_reports();
            if state.approved.get(&agent.0).is_none_or(|call| call.is_confirmed) {
                return;
            }
            drop(state);
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    pub(super) fn end_approved_call(&self, agent_pid: u32, event: &Event) {
        let has_ended =
            lock(&self.state).approved.get(&agent_pid).is_some_and(|call| call.is_ended_by(event));
        if has_ended {
            lock(&self.state).approved.remove(&agent_pid);
            self.send(&GuardOrder::LetRead { agent_pid, paths: Vec::new() });
        }
    }

    /// A guard that has gone refuses nothing, and the next one knows of no approved call.
    fn send(&self, order: &GuardOrder) {
        let orders = lock(&self.state).link.as_ref().map(|link| link.orders.clone());
        if let Some(orders) = orders {
            let _ = orders.send(order);
        }
    }
}
