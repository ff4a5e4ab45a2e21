//! The servers, skills, plugins and hooks that one user's agents load. This runs as that user, and runs none of them.
//!
//! A [`Scan`] finds them all, for the inventory. [`identify`] finds those that one call uses. Both describe an item
//! by the same code, so the inventory's approvals are the hook's.

mod digests;
mod hooks;
mod identify;
mod plugins;
mod reader;
mod scripts;
mod servers;
mod skills;

use std::collections::BTreeSet;

use hookward_adapters::setup::Home;
use hookward_adapters::setup::locks::CommandLine;
use hookward_adapters::{VENDORS, Vendor, loads, mcp_files};
use hookward_events::inventory::{Account, Identity, Item};
use serde::{Deserialize, Serialize};

pub use self::identify::{identify, identify_command};
use self::reader::{Hashing, Reader};
pub use self::scripts::Script;

/// For one user.
pub const MOST_ITEMS: usize = 1000;
/// Of those that agents themselves list, for each agent.
const MOST_LISTED_PROJECTS: usize = 100;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Scan {
    /// The folders that this user's agents are known to have worked in.
    pub projects: Vec<String>,
    /// Agents that count as installed, because they were seen at work.
    pub agents: Vec<String>,
    /// Variables that give agents further folders.
    pub moved: Vec<(String, String)>,
    /// Whether the machine's own files count too.
    pub machine: bool,
    /// The digests of the items whose scripts are not wanted again.
    pub checked: BTreeSet<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Found {
    /// Without its user and its approval.
    pub item: Item,
    /// Its folder, or the file that names it.
    pub path: String,
    pub identity: Identity,
    /// For a server that is started as a program.
    pub command: Option<CommandLine>,
    /// `None` if they were not read.
    pub scripts: Option<Vec<Script>>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Scanned {
    pub found: Vec<Found>,
    pub accounts: Vec<Account>,
    /// What could not be read, and which limits were met, a sentence each.
    pub problems: Vec<String>,
}

/// The servers and plugins alone, with nothing hashed. It is cheap enough to take whenever one of `files` changes.
#[derive(Default)]
pub struct Outline {
    pub found: Vec<Found>,
    pub files: Vec<String>,
}

impl Scan {
    pub fn run(&self, home: Home) -> Scanned {
        let mut scanned = Scanned::default();
        let mut scripts = scripts::Allowance::new(&self.checked);
        self.visit(home, Hashing::ALL, |reader, clients| {
            for client in clients {
                let plugins = plugins::switched_on(reader, client);
                let mut found = servers_and_plugins(reader, client, &plugins);
                found.extend(skills::all(reader, client, &plugins).iter().map(|own| own.describe(reader)));
                found.extend(hooks::all(reader, client, &plugins));
                for mut found in found {
                    found.item.agent = client.id.to_owned();
                    let is_known =
                        |known: &Found| known.item == found.item && known.identity == found.identity;
                    if scanned.found.len() >= MOST_ITEMS {
                        reader.complain(format!("items past the limit of {MOST_ITEMS} are left out"));
                    } else if found.scripts.is_some() || !scanned.found.iter().any(is_known) {
                        scripts.fill_in(&mut found);
                        scanned.found.push(found);
                    }
                }
                scanned.accounts.extend(account(reader, client));
            }
            scanned.problems.extend(reader.problems());
        });
        scanned.accounts.sort();
        scanned.accounts.dedup();
        scanned.problems.sort();
        scanned.problems.dedup();
        scanned
    }

    pub fn outline(&self, home: Home) -> Outline {
        let mut outline = Outline::default();
        self.visit(home, Hashing::default(), |reader, clients| {
            for client in clients {
                outline.found.extend(servers_and_plugins(
                    reader,
                    client,
                    &plugins::switched_on(reader, client),
                ));
            }
            outline.files.extend(reader.paths_tried());
        });
        outline
    }

    /// Calls `look` for the home as it is, and again for each variable that moves a folder.
    fn visit(&self, home: Home, hashing: Hashing, mut look: impl FnMut(&Reader, &[Client])) {
        let moved = self.moved.iter().map(|variable| Home { env: std::slice::from_ref(variable), ..home });
        for (index, other) in std::iter::once(home).chain(moved).enumerate() {
            let is_wanted =
                |vendor: &&Vendor| index == 0 || vendor.setup.root(other) != vendor.setup.root(home);
            let vendors: Vec<&Vendor> = VENDORS.iter().copied().filter(is_wanted).collect();
            let installed = hookward_installer::installed_agents(&vendors, other);
            let mut ids: Vec<&str> = vendors.iter().map(|vendor| vendor.id).collect();
            if index == 0 {
                ids.extend(mcp_files::clients().filter(|id| hookward_adapters::vendor(id).is_none()));
                ids.dedup();
            }
            let reader = Reader::new(other, self.machine, hashing);
            let client = |id: &'static str| {
                let is_installed = self.agents.iter().any(|own| own == id)
                    || installed.iter().any(|(vendor, _)| vendor.id == id);
                let projects = if is_installed { self.projects_of(&reader, id) } else { Vec::new() };
                Client { id, is_installed, projects: reader::with_parents(&projects) }
            };
            look(&reader, &ids.into_iter().map(client).collect::<Vec<_>>());
        }
    }

    fn projects_of(&self, reader: &Reader, client: &str) -> Vec<String> {
        let mut projects = self.projects.clone();
        if let Some((file, table)) = loads::of(client).projects {
            let document = reader.settings(client, file);
            let listed = document[table].as_object().into_iter().flat_map(|listed| listed.keys().rev());
            projects.extend(listed.take(MOST_LISTED_PROJECTS).cloned());
        }
        projects
    }
}

/// An agent, or another client of MCP servers.
struct Client<'a> {
    id: &'a str,
    /// Folders that several agents read count only for those that are installed.
    is_installed: bool,
    /// The folders whose own settings count.
    projects: Vec<String>,
}

fn servers_and_plugins(reader: &Reader, client: &Client, plugins: &[plugins::Plugin]) -> Vec<Found> {
    let servers = servers::all(reader, client, plugins, servers::OtherProjects::Count);
    let servers = servers.iter().take(MOST_ITEMS).map(|server| server.describe(reader));
    servers.chain(plugins.iter().map(|plugin| plugin.describe(reader))).collect()
}

fn account(reader: &Reader, client: &Client) -> Option<Account> {
    let vendor = hookward_adapters::vendor(client.id)?;
    let account = vendor.account(&|template| reader.settings(client.id, template))?;
    Some(Account { agent: client.id.to_owned(), ..account })
}
