//! What one call's server, skills and agent really are. This runs below the agent, with its environment.

use hookward_adapters::Vendor;
use hookward_adapters::loads::{self, Findable, Identified, Inquiry, ServerCall, ServerOption, SkillUse};
use hookward_adapters::processes::Program;
use hookward_adapters::setup::Home;
use hookward_events::Scope;
use hookward_events::inventory::{Identity, UNIDENTIFIED};
use serde_json::{Value, json};

use super::Client;
use super::plugins::{self, Plugin};
use super::reader::{Hashing, Place, Reader, slashed, with_parents};
use super::servers::{self, OtherProjects, Server};
use super::skills::{self, Skill};
use crate::mcp::identity::real_path;

/// A call that could mean more than this is not identified.
const MOST_MEANINGS: usize = 32;

pub fn identify(inquiry: &Inquiry, home: Home, machine: bool) -> Identified {
    let hashing = Hashing { programs: inquiry.hashes_programs, folders: inquiry.hashes_folders };
    let reader = Reader::new(home, machine, hashing);
    let vendor = hookward_adapters::vendor(&inquiry.agent);
    let agent_programs = vendor.map(running_programs).unwrap_or_default();
    let mut identified = Identified::default();
    if inquiry.wants_version {
        identified.version =
            vendor.and_then(|vendor| version(vendor, &agent_programs, home)).unwrap_or_default();
    }
    if inquiry.server.is_none() && inquiry.skills.is_empty() {
        return identified;
    }
    let projects = with_parents(&[inquiry.cwd.clone(), inquiry.project.clone()]);
    let client = Client { id: &inquiry.agent, is_installed: true, projects };
    let plugins = plugins::switched_on(&reader, &client);
    let call = Call { reader: &reader, client: &client, plugins: &plugins, inquiry };
    if let Some(server) = &inquiry.server {
        let words: Vec<String> = agent_programs.into_iter().flat_map(|program| program.words).collect();
        identified.identities = call.server_identities(server, &words);
    }
    if !inquiry.skills.is_empty() {
        let skills = skills::all(&reader, &client, &plugins);
        identified
            .identities
            .extend(inquiry.skills.iter().flat_map(|used| call.skill_identities(used, &skills)));
    }
    identified.identities.dedup();
    identified
}

/// The names of the server that a command line starts in `folder`.
pub fn identify_command(words: &[String], folder: &str, home: Home) -> Vec<String> {
    let place = Place { path: String::new(), scope: Scope::User, project: Some(slashed(folder)) };
    let server = Server { name: String::new(), settings: json!({"command": words}), place, plugin: None };
    server.describe(&Reader::new(home, false, Hashing::ALL)).identity.server
}

/// The agent's own processes above this one. A launcher and the program that it starts are two.
#[cfg(target_os = "linux")]
fn running_programs(vendor: &Vendor) -> Vec<Program> {
    use hookward_platform::linux::processes::Process;
    const MOST_ANCESTORS: usize = 12;
    let ancestors = Process(std::process::id()).with_ancestors().take(MOST_ANCESTORS);
    let programs =
        ancestors.filter_map(|own| Some(Program { executable: own.executable()?, words: own.words() }));
    let is_agent = |program: &Program| program.is_hooked_agent(vendor);
    programs.skip_while(|program| !is_agent(program)).take_while(is_agent).collect()
}

#[cfg(not(target_os = "linux"))]
fn running_programs(_: &Vendor) -> Vec<Program> {
    Vec::new()
}

/// That of the program that runs, or else of the one that this user would start.
fn version(vendor: &'static Vendor, running: &[Program], home: Home) -> Option<String> {
    let mut paths = running.iter().rev().map(|program| program.script().unwrap_or(&program.executable));
    let of_running = paths.find_map(|path| hookward_installer::version_of(vendor.setup, path.as_ref()));
    of_running.or_else(|| Some(hookward_installer::installed_agents(&[vendor], home).pop()?.1))
}

/// Agents change the case and the marks in a server's name, each in its own way, to make a tool's name of it.
fn simplified(name: &str) -> String {
    let words = name.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.map(|word| word.to_ascii_lowercase() + "_").collect()
}

fn may_mean(call: &ServerCall, name: &str) -> bool {
    let name = simplified(name);
    match call.findable {
        Findable::ByName => simplified(&call.server) == name,
        _ => (simplified(&call.server) + &simplified(&call.tool)).starts_with(&name) && !name.is_empty(),
    }
}

fn of_server(name: String) -> Identity {
    Identity { server: vec![name], extension: Vec::new() }
}

struct Call<'a> {
    reader: &'a Reader<'a>,
    client: &'a Client<'a>,
    plugins: &'a [Plugin],
    inquiry: &'a Inquiry,
}

impl<'a> Call<'a> {
    fn project(&self) -> Option<String> {
        [&self.inquiry.project, &self.inquiry.cwd].into_iter().find(|folder| !folder.is_empty()).cloned()
    }

    fn here(&self) -> Place {
        Place { path: String::new(), scope: Scope::User, project: self.project() }
    }

    /// Agents differ in which of several servers of one name they take, so all of them count.
    fn server_identities(&self, call: &ServerCall, agent_words: &[String]) -> Vec<Identity> {
        let unidentified = || of_server(UNIDENTIFIED.to_owned());
        let is_meant = |server: &Server| {
            let as_of_plugin =
                server.plugin.map(|plugin| format!("plugin_{}_{}", plugin.name(), server.name));
            may_mean(call, &server.name) || as_of_plugin.is_some_and(|name| may_mean(call, &name))
        };
        let given = self.given_at_start(call, agent_words);
        let mut is_in_doubt = given.is_none();
        let mut meant: Vec<Server> = given.into_iter().flatten().filter(is_meant).collect();
        if call.hints.is_given_at_start && meant.is_empty() && !is_in_doubt {
            return vec![self.built_in(call).unwrap_or_else(unidentified)];
        }
        let in_settings = servers::all(self.reader, self.client, self.plugins, OtherProjects::AreLeftOut);
        meant.extend(in_settings.into_iter().filter(is_meant));
        if let Some(settings) = call.hints.stated.clone() {
            let stated = Server { name: call.server.clone(), settings, place: self.here(), plugin: None };
            meant.extend(Some(stated).filter(Server::counts));
        }
        if meant.is_empty() && call.findable == Findable::Perhaps {
            return Vec::new();
        }
        // The agent may be able to read a file that we cannot, and find another server of this name there.
        let files = servers::files(self.reader, self.client);
        is_in_doubt |= files.iter().any(|(file, _)| self.reader.try_document(&file.path).is_none());
        is_in_doubt |= meant.len() > MOST_MEANINGS;

        let identity = |mut server: Server| {
            server.place.project = server.place.project.or_else(|| self.project());
            server.describe(self.reader).identity
        };
        let mut identities: Vec<Identity> = meant.into_iter().take(MOST_MEANINGS).map(identity).collect();
        if is_in_doubt {
            identities.push(unidentified());
        } else if identities.is_empty() {
            identities.push(self.built_in(call).unwrap_or_else(unidentified));
        }
        identities
    }

    fn built_in(&self, call: &ServerCall) -> Option<Identity> {
        let name = loads::of(self.client.id).built_in_servers.iter().find_map(|name| {
            match name.strip_suffix('*') {
                Some(start) => call.server.starts_with(start).then_some(call.server.as_str()),
                None => may_mean(call, name).then_some(*name),
            }
        })?;
        Some(of_server(format!("builtin:{}/{name}", self.client.id)))
    }

    /// The servers on the agent's command line. `None` if that may change the call's server in a way not known.
    fn given_at_start(&self, call: &ServerCall, words: &[String]) -> Option<Vec<Server<'a>>> {
        let option = match loads::of(self.client.id).server_option {
            None => return Some(Vec::new()),
            Some(ServerOption::Json(option)) => option,
            Some(ServerOption::Override(key)) => {
                let names_it = |word: &String| {
                    word.contains('\\') || simplified(word).contains(&simplified(&call.server))
                };
                let is_override = |word: &String| word.contains(key) && word.contains('=') && names_it(word);
                return (!words.iter().any(is_override)).then(Vec::new);
            }
        };
        let mut values: Vec<&str> = Vec::new();
        for (index, word) in words.iter().enumerate() {
            match word.strip_prefix(option) {
                Some("") => {
                    let mut later = words[index + 1..].iter().take_while(|word| !word.starts_with('-'));
                    values.extend(later.next().map(String::as_str));
                    // It may take several values, and a prompt may follow them.
                    values.extend(
                        later
                            .map(String::as_str)
                            .filter(|word| word.starts_with('{') || word.ends_with(".json")),
                    );
                }
                Some(joined) => values.extend(joined.strip_prefix('=')),
                None => {}
            }
        }
        let mut servers = Vec::new();
        for value in values {
            servers.extend(servers::in_document(&self.json_or_file(value)?, &self.here(), None));
        }
        Some(servers)
    }

    fn json_or_file(&self, value: &str) -> Option<Value> {
        if value.trim_start().starts_with('{') {
            return serde_json::from_str(value).ok();
        }
        let path = self.path_from(&self.project()?, value.trim_start_matches('@'))?;
        self.reader.try_document(&path).map(|document| Value::clone(&document))
    }

    fn path_from(&self, folder: &str, path: &str) -> Option<String> {
        let in_home = ["~/", "$HOME/", "${HOME}/"].iter().find_map(|start| path.strip_prefix(start));
        let (folder, path) = in_home.map_or((folder, path), |rest| (self.reader.home.path, rest));
        real_path(std::path::Path::new(folder).join(path).to_str()?)
    }

    fn skill_identities(&self, used: &SkillUse, skills: &[Skill]) -> Vec<Identity> {
        let identity = |skill: &Skill| skill.describe(self.reader).identity;
        let name = match used {
            SkillUse::Called(name) | SkillUse::Mentioned(name) => name,
            SkillUse::Read(path) => {
                let Some(file) = self.path_from(&self.inquiry.cwd, path) else { return Vec::new() };
                let is_read = |own: &&Skill| {
                    real_path(&format!("{}/{}", own.folder, loads::SKILL_FILE)).as_ref() == Some(&file)
                };
                return skills.iter().filter(is_read).take(MOST_MEANINGS).map(identity).collect();
            }
        };
        let of_plugin = name.split_once(':').map(|(plugin, _)| plugin);
        let plugins = self.plugins.iter().filter(|plugin| Some(plugin.name()) == of_plugin);
        let mut identities: Vec<Identity> =
            plugins.map(|plugin| plugin.describe(self.reader).identity).collect();
        let is_named = |skill: &&Skill| {
            [skill.name.as_str(), skills::folder_name(&skill.folder)]
                .iter()
                .any(|own| own.eq_ignore_ascii_case(name))
        };
        for skill in skills.iter().filter(is_named).take(MOST_MEANINGS) {
            // A skill that is called by its folder's name does not pass under another that its file claims.
            let mut skill = skill.clone();
            if !skill.name.eq_ignore_ascii_case(name) {
                skill.name.clone_from(name);
            }
            identities.push(identity(&skill));
        }
        if identities.is_empty() && matches!(used, SkillUse::Called(_)) {
            identities.push(Identity { extension: vec![skills::target_of(name)], server: Vec::new() });
        }
        identities
    }
}
