//! Whether a process is an agent's. There are three ways to tell, since each misses something:
//!
//! - It inherited the tag that a hook call puts on its agent. That catches orphans.
//! - An ancestor has the tag. That catches what was started before the first hook call, such as an MCP server.
//! - It or an ancestor is a known agent's program. That catches an agent whose hooks are off.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hookward_adapters::processes::Program;
use hookward_adapters::{VENDORS, Vendor};
use hookward_platform::linux::processes::Process;
use hookward_platform::user_child::{AnswerLimits, child};
use hookward_platform::users::{self, User};
use hookward_protocol::layout::Layout;

use crate::guard::TAG_CHILD;
use crate::users::children::child_for;

/// The tag is a limit of this number less the agent's process id, so that an agent which another one starts can lower
/// it again. Nobody sets such a limit for its own sake.
const TAG: u64 = 0x4857_0000_0000;
const TAGGING: AnswerLimits = AnswerLimits { time: Duration::from_secs(1), bytes: 64 };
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
    let pid = TAG.checked_sub(process.lock_limit()?)?;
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
pub fn tag_caller_of(hook: Process, vendor: &Vendor, layout: &Layout) -> Option<Process> {
    for process in hook.with_ancestors().skip(1).take(MOST_STEPS_FROM_HOOK) {
        if tagged_for(process) == Some(process) {
            return Some(process);
        }
        if program_of(process).is_hooked_agent(vendor) && process.user()? == hook.user()? {
            if let Err(error) = tag(process, layout) {
                log::debug!("an agent was not tagged: {error:#}");
            }
            // With no tag of its own, it may still be known in another way.
            return agent_of(process).map(|agent| agent.process);
        }
    }
    None
}

fn tag_of(process: Process) -> u64 {
    TAG - u64::from(process.0)
}

/// A child does it as the agent's user. Root would need a capability that some machines withhold.
fn tag(agent: Process, layout: &Layout) -> Result<()> {
    ensure!(agent.lock_limit() > Some(tag_of(agent)), "its limit is lower than the tag already");
    let (id, group) = agent.user().zip(agent.group()).context("it has ended")?;
    let user = User { group, ..users::by_id(id) };
    child_for(layout, &user, TAG_CHILD)?.ask(&agent.0, TAGGING)
}

/// `hookward tag-agent`.
pub fn serve_tag() -> Result<()> {
    let agent = Process(child::question()?);
    agent.lower_lock_limit(tag_of(agent))?;
    child::answer(&())
}
