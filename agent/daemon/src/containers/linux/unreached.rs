//! Finding the agents that run where no hook of ours can reach them. Only `/proc` is read, and no file of a container.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use hookward_adapters::Vendor;
use hookward_adapters::processes::{Program, base_name};
use hookward_events::text;
use hookward_platform::linux::mount_view::MountView;
use hookward_platform::linux::processes::Process;
use hookward_platform::users::{self, ADMIN, Id, User};
use hookward_protocol::layout::Layout;

use super::kit::{KIT_FOLDER, KITS};
use crate::containers::UnreachedAgent;
use crate::programs;

/// A container is often gone before anyone looks at the console.
const REMEMBERED: Duration = Duration::from_secs(24 * 3600);
const MOST_FOR_A_USER: usize = 8;
const MOST_HEARD: usize = 1024;
const MOST_ANCESTORS: usize = 64;

#[derive(Default)]
pub struct AgentWatch {
    /// The mount namespaces from which each agent's hook has called, since the last look or while they last.
    heard: HashSet<(String, &'static str)>,
    /// By user, agent and container, when it was last seen.
    last_seen: HashMap<(Id, &'static str, String), Instant>,
}

impl AgentWatch {
    pub fn hear_from(&mut self, namespace: String, vendor: &'static Vendor) {
        if self.heard.len() < MOST_HEARD {
            self.heard.insert((namespace, vendor.id));
        }
    }

    pub fn look(&mut self, layout: &Layout) {
        let now = Instant::now();
        let own = Process(std::process::id());
        // The service's unit gives the daemon a namespace of its own.
        let ours = [own, Process(1)].map(Process::mount_namespace);
        let is_elsewhere =
            |(_, namespace): &(Process, String)| !ours.iter().flatten().any(|own| own == namespace);
        let with_namespace = Process::all().filter_map(|process| Some((process, process.mount_namespace()?)));
        let others: Vec<(Process, String)> = with_namespace.filter(is_elsewhere).collect();

        // An agent that has had its hook in a container since ends the alarm about those that are gone.
        let mut mended: HashSet<&str> = self.heard.iter().map(|(_, agent)| *agent).collect();
        let mut host = None;
        for (process, namespace) in &others {
            let Some((vendor, user)) = outermost_agent(*process).zip(process.user()) else { continue };
            if !layout.machine && user != users::current().id {
                continue;
            }
            let mounts = process.mounts();
            let host = host.get_or_insert_with(|| own.mounts());
            if needed_paths(layout).iter().all(|path| mounts.shares(host, path)) {
                continue;
            }
            let has_own_daemon = || others.iter().any(|(other, own)| own == namespace && is_daemon(*other));
            let key = (user, vendor.id, container_name(*process, &mounts, namespace));
            if self.heard.contains(&(namespace.clone(), vendor.id))
                || has_kit(&mounts, vendor)
                || has_own_daemon()
            {
                mended.insert(vendor.id);
            } else if self.last_seen.contains_key(&key)
                || self.last_seen.keys().filter(|(own, ..)| *own == user).count() < MOST_FOR_A_USER
            {
                self.last_seen.insert(key, now);
            }
        }
        self.last_seen.retain(|(_, agent, _), seen| {
            *seen == now || (now - *seen < REMEMBERED && !mended.contains(agent))
        });
        // The number of a namespace that has ended goes to a later one.
        self.heard.retain(|(heard, _)| others.iter().any(|(_, namespace)| namespace == heard));
    }

    pub fn unreached(&self, people: impl FnOnce() -> Vec<User>) -> Vec<UnreachedAgent> {
        let people = if self.last_seen.is_empty() { Vec::new() } else { people() };
        let describe = |(id, agent, container): &(Id, &'static str, String)| {
            let user = people.iter().find(|user| user.id == *id && user.id != ADMIN);
            UnreachedAgent {
                user: user.map(|user| user.name.clone()).unwrap_or_default(),
                agent,
                container: container.clone(),
            }
        };
        self.last_seen.keys().map(describe).collect()
    }
}

fn program_of(process: Process) -> Program {
    Program { executable: process.executable().unwrap_or_default(), words: process.words() }
}

/// An agent may start its own program again inside its sandbox, as a helper that needs no hook.
fn outermost_agent(process: Process) -> Option<&'static Vendor> {
    let vendor = program_of(process).agent().filter(|vendor| vendor.has_hooks())?;
    let is_same_agent = |ancestor| program_of(ancestor).agent().is_some_and(|own| own.id == vendor.id);
    (!process.with_ancestors().skip(1).take(MOST_ANCESTORS).any(is_same_agent)).then_some(vendor)
}

fn is_daemon(process: Process) -> bool {
    matches!(&process.words()[..], [program, verb, ..] if base_name(program) == "hookward" && verb == "daemon")
}

/// A process that sees the same files at these paths as we do has our hooks.
fn needed_paths(layout: &Layout) -> [PathBuf; 2] {
    let settings = if layout.machine { "/etc".into() } else { std::env::home_dir().unwrap_or_default() };
    [programs::path("hookward").unwrap_or_default(), settings]
}

fn has_kit(mounts: &MountView, vendor: &Vendor) -> bool {
    let is_kit = |source: &Path| {
        source.ends_with(KIT_FOLDER) && source.ancestors().nth(2).is_some_and(|kits| kits.ends_with(KITS))
    };
    hookward_installer::is_hooked_by_machine_policy(vendor) && mounts.sources().any(is_kit)
}

fn container_name(process: Process, mounts: &MountView, namespace: &str) -> String {
    let sources = Vec::from_iter(mounts.sources().map(Path::to_string_lossy)).join("\n");
    let by_host_name = || {
        let name = process
            .variables()
            .into_iter()
            .find_map(|entry| Some(entry.strip_prefix("HOSTNAME=")?.to_owned()));
        name.map(|name| format!("container {name}"))
    };
    let name = named_by_runtime(&process.control_groups(), &sources).or_else(by_host_name);
    text::printable(text::cut(&name.unwrap_or_else(|| format!("namespace {namespace}")), 80))
}

/// Runtimes put a container's id into the name of its control group, or into the source of its `/etc/hostname`.
fn named_by_runtime(control_groups: &str, mount_sources: &str) -> Option<String> {
    if let Some((_, scope)) = control_groups.split_once("app-flatpak-") {
        return Some(format!("Flatpak {}", scope.lines().next()?.rsplit_once('-')?.0));
    }
    let is_id = |word: &&str| word.len() == 64 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    let places =
        control_groups.lines().chain(mount_sources.lines().filter(|source| source.ends_with("/hostname")));
    let id = places.flat_map(|place| place.split(['/', '-', '.'])).find(is_id)?;
    Some(format!("container {}", &id[..12]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_container_is_named_as_its_runtime_lists_it() {
        let id = "3f2a9c0d41b7".to_owned() + &"0".repeat(52);
        let short = Some("container 3f2a9c0d41b7".to_owned());
        assert_eq!(named_by_runtime(&format!("0::/system.slice/docker-{id}.scope\n"), ""), short);
        assert_eq!(
            named_by_runtime("0::/\n", &format!("/\n/var/lib/docker/containers/{id}/hostname")),
            short
        );
        let flatpak = "0::/user.slice/app.slice/app-flatpak-com.vscodium.codium-4711.scope\n";
        assert_eq!(named_by_runtime(flatpak, "").as_deref(), Some("Flatpak com.vscodium.codium"));
        assert_eq!(named_by_runtime("0::/user.slice\n", "/"), None);
    }
}
