//! Whether a process is an agent's. There are three ways to tell, since each misses something:
//!
//! - It inherited the tag that a hook call puts on its agent. That catches orphans.
//! - An ancestor has the tag. That catches what was started before the first hook call, such as an MCP server.
//! - It or an ancestor is a known agent's program. That catches an agent whose hooks are off.

use hookward_adapters::processes::Program;
use hookward_adapters::{VENDORS, Vendor};
use hookward_platform::linux::processes::Process;

/// The tag is a limit of this number plus the agent's process id. Nobody sets such a limit for its own sake.
const TAG: u64 = 0x4857_0000_0000;
const MOST_ANCESTORS: usize = 256;
/// Between an agent and its hook there may be a shell, and a wrapper or two.
const MOST_STEPS_FROM_HOOK: usize = 4;

/// The agent that a process belongs to. It may have ended.
#[derive(Clone, Copy)]
pub struct Agent {
    pub process: Process,
    pub vendor: Option<&'static Vendor>,
}

pub fn program_of(process: Process) -> Program {
    Program { executable: process.executable().unwrap_or_default(), words: process.words() }
}

fn tagged_for(process: Process) -> Option<Process> {
    let pid = process.lock_limit()?.checked_sub(TAG)?;
    u32::try_from(pid).ok().map(Process)
}

/// The nearest, where one agent has started another.
pub fn agent_of(process: Process) -> Option<Agent> {
    process.with_ancestors().take(MOST_ANCESTORS).find_map(|process| match tagged_for(process) {
        Some(agent) => Some(Agent { process: agent, vendor: None }),
        None => Some(Agent { process, vendor: Some(program_of(process).agent()?) }),
    })
}

/// The agent whose own process this is, as opposed to a command that it runs.
pub fn vendor_running_as(process: Process, program: &Program) -> Option<&'static Vendor> {
    if tagged_for(process) == Some(process) {
        return VENDORS.iter().copied().find(|vendor| program.is_hooked_agent(vendor));
    }
    program.agent()
}

/// Tags the agent that started this hook, and gives it. A shell, an editor or a script that did is left alone.
pub fn tag_caller_of(hook: Process, vendor: &Vendor) -> Option<Process> {
    for process in hook.with_ancestors().skip(1).take(MOST_STEPS_FROM_HOOK) {
        if tagged_for(process) == Some(process) {
            return Some(process);
        }
        if program_of(process).is_hooked_agent(vendor) {
            let is_same_user = process.user()? == hook.user()?;
            let is_tagged = is_same_user && process.set_lock_limit(TAG + u64::from(process.0)).is_ok();
            return is_tagged.then_some(process);
        }
    }
    None
}
