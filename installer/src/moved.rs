//! Agents' folders that a variable such as `CODEX_HOME` has moved. Each needs its own hook, unless machine policy
//! has one. This runs with the user's rights.

use hookward_adapters::setup::Home;
use hookward_adapters::{Vendor, vendor};

use crate::host::{Host, Person, slashed};
use crate::ledger::Memory;
use crate::pass::Job;
use crate::survey::{self, Seen};

use crate::site::Variable;

/// Those of `variables` that move `vendor` to a further folder that exists.
fn moving<'a>(host: &Host, person: &Person, vendor: &Vendor, variables: &'a [Variable]) -> Vec<&'a Variable> {
    let disk = host.disk(&Memory::default());
    let path = slashed(&person.user.home);
    let folder = |env: &[Variable]| {
        let root = vendor.setup.root(Home { os: host.os, path: &path, env });
        disk.real(&root).canonicalize().ok().filter(|folder| folder.is_dir())
    };
    let mut moving = Vec::new();
    let mut folders = Vec::new();
    for variable in variables.iter().filter(|(name, _)| vendor.setup.variables().any(|own| own == name)) {
        let Some(moved) = folder(std::slice::from_ref(variable)) else { continue };
        let is_usual = [folder(&[]), folder(&person.env)].into_iter().flatten().any(|usual| usual == moved);
        if !is_usual && !folders.contains(&moved) {
            folders.push(moved);
            moving.push(variable);
        }
    }
    moving
}

/// `jobs`, and each of them again for every moved folder of its agent.
pub fn jobs_for_each_folder(
    host: &Host,
    person: &Person,
    jobs: Vec<Job>,
    variables: &[Variable],
) -> Vec<Job> {
    let mut all = jobs.clone();
    for job in jobs {
        let Some(vendor) = vendor(&job.agent) else { continue };
        for variable in moving(host, person, vendor, variables) {
            all.push(Job { env: vec![variable.clone()], ..job.clone() });
        }
    }
    all
}

/// Corrects `seen` by the moved folders: an agent is as well covered as its worst folder.
pub fn add_to_survey(
    host: &Host,
    person: &Person,
    memory: &Memory,
    variables: &[Variable],
    seen: &mut Vec<Seen>,
) {
    for &vendor in hookward_adapters::VENDORS {
        for variable in moving(host, person, vendor, variables) {
            let moved = Person { env: vec![variable.clone()], ..person.clone() };
            let Some(mut there) = survey::look_at(&[vendor], host, Some(&moved), &[], None, memory).pop()
            else {
                continue;
            };
            if there.coverage.state.is_alarm() {
                let (name, folder) = variable;
                there.coverage.reason = format!("With `{name}` set to {folder}: {}", there.coverage.reason);
            }
            match seen.iter_mut().find(|usual| usual.coverage.agent == vendor.id) {
                Some(usual) if there.coverage.state < usual.coverage.state => *usual = there,
                Some(usual) => usual.used_here |= there.used_here,
                None => seen.push(there),
            }
        }
    }
}
