//! Whether the open of a protected file is an agent's, and one that the policy does not allow.

use std::path::Path;

use hookward_adapters::model_credentials::{model_service_of, selects_service};
use hookward_adapters::processes::{Program, base_name};
use hookward_adapters::setup::HOOK_PROGRAM;
use hookward_events::{text, time};
use hookward_platform::linux::processes::Process;
use hookward_platform::users::ADMIN;
use hookward_policies::protect::Readers;

use super::agents::{self, Agent};
use super::marks::Protected;
use super::messages::Opened;
use crate::programs;

/// A report must fit in the 4096 bytes that a pipe takes at once, even where JSON makes six bytes of one.
const PATH_BYTES: usize = 500;
const PROGRAM_BYTES: usize = 100;

/// `None` for a person's process, for one of the file's readers, and for an agent that fetches its own credentials.
pub fn as_agents_read(opener: Process, file: &Protected) -> Option<Opened> {
    let agent = agents::agent_of(opener)?;
    let program = agents::program_of(opener);
    if is_reader(opener, &program, &file.readers, agent) || is_for_its_model(opener, &program, file) {
        return None;
    }
    let name = base_name(program.script().unwrap_or(&program.executable));
    Some(Opened {
        user: opener.user()?,
        agent_pid: agent.process.0,
        agent: agent.vendor.map(|vendor| vendor.id.to_owned()).unwrap_or_default(),
        program: text::cut(name, PROGRAM_BYTES).to_owned(),
        path: text::cut(&file.path, PATH_BYTES).to_owned(),
        was_refused: false,
    })
}

/// The hook and its fallback look at files for an agent. They are refused like all that it starts, but that is no
/// finding.
pub fn is_our_own(opener: Process) -> bool {
    let Some(executable) = opener.executable() else { return false };
    ["hookward", HOOK_PROGRAM]
        .iter()
        .any(|name| programs::path(name).is_ok_and(|own| own == Path::new(&executable)))
}

fn is_reader(opener: Process, program: &Program, readers: &Readers, agent: Agent) -> bool {
    // `python3` is a link to `python3.12`, and the kernel gives the name that it leads to.
    let without_minor = program.executable.trim_end_matches(|c: char| c.is_ascii_digit()).strip_suffix('.');
    let executable_is_named = [Some(program.executable.as_str()), without_minor]
        .into_iter()
        .flatten()
        .any(|name| readers.names(name));
    let script = program.script().filter(|script| readers.names(script));
    *readers == Readers::Any
        || (executable_is_named && is_not_agents_work(opener, None, agent))
        || (script.is_some() && is_not_agents_work(opener, script, agent))
}

/// A copy of `cat` that the agent has named `aws` is no reader. So the program is root's, or older than the agent.
fn is_not_agents_work(opener: Process, script: Option<&str>, agent: Agent) -> bool {
    let Some((owner, changed_seconds)) = opener.program_origin(script) else { return false };
    if owner == ADMIN && opener.user() != Some(ADMIN) {
        return true;
    }
    let agent_age = agent.process.age().and_then(|age| i64::try_from(age.as_millis()).ok());
    agent_age.is_some_and(|age| (changed_seconds + 1).saturating_mul(time::SECOND) < time::now() - age)
}

fn is_for_its_model(opener: Process, program: &Program, file: &Protected) -> bool {
    let Some(vendor) = agents::vendor_running_as(opener, program) else { return false };
    let is_selected = |service| opener.variables().iter().any(|variable| selects_service(variable, service));
    file.needed_by.iter().any(|id| id == vendor.id) || model_service_of(&file.path).is_some_and(is_selected)
}
