//! What commands act on besides files: `effects.contexts`, `effects.packages`, more hosts, and the trait `resets_database`.
//!
//! This is a pass over the finished commands, in their order. What the text gives is always filled in. The agent's
//! environment and files are consulted only where the machine's [`Needs`](crate::Needs) ask for it.

mod clouds;
mod clusters;
mod databases;
mod hosts;
mod manifests;
mod names;
mod packages;
mod resets;
mod tool;

use std::collections::{HashMap, HashSet};

pub use names::package_id;
use tool::InvokedTool;

use crate::Command;
use crate::environment::Setting;
use crate::machine::Lookups;
use crate::model::drop_repeats;
use crate::paths::{self, Paths};

const MOST_LATER_OPTIONS: usize = 16;
/// The launchers whose child has another machine's files and environment.
const OTHER_MACHINES: &[&str] =
    &["ssh", "autossh", "docker", "docker-compose", "podman", "nerdctl", "kubectl", "oc"];

pub(crate) fn runs_here(command: &Command) -> bool {
    !command.wrappers.iter().any(|wrapper| OTHER_MACHINES.contains(&wrapper.name.as_str()))
}

/// Something that a command can switch for the commands after it.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Switch {
    KubernetesContext,
    /// With the folder that it holds for.
    TerraformWorkspace(String),
    GoogleProject,
    GoogleConfiguration,
    AzureSubscription,
}

/// What the line has switched to so far.
type Switches = HashMap<Switch, String>;

pub(crate) fn add(commands: &mut [Command], paths: &Paths, lookups: &Lookups) {
    let needs = lookups.needs();
    let mut switches = Switches::new();
    for command in commands {
        if command.function_call || command.traits.iter().any(|name| name == "help") {
            continue;
        }
        let Some(tool) = InvokedTool::of(command) else { continue };
        let is_here = runs_here(command);
        let surroundings =
            |is_needed: bool| Surroundings { command, paths, lookups, may_look: is_needed && is_here };
        let for_contexts = surroundings(needs.contexts);
        let mut contexts = contexts_of(&tool, &for_contexts, &mut switches);
        let mut packages = packages::of(&tool, &surroundings(needs.packages));
        if !contexts.is_empty() || !packages.is_empty() {
            for words in later_turns(command, &tool) {
                let tool = InvokedTool { words: &words, ..tool };
                contexts.extend(contexts_of(&tool, &for_contexts, &mut switches));
                packages.extend(packages::of(&tool, &surroundings(needs.packages)));
            }
        }
        // The items of a list, and a client's several hosts, are joined by commas.
        let names = contexts.iter().flat_map(|names| names.split(',')).filter(|name| is_known(name));
        let contexts: Vec<_> = names.map(str::to_owned).collect();
        let hosts = hosts::named(&tool, command);
        let resets_database = resets::resets_database(&tool, &surroundings(needs.scripts));

        if !hosts.is_empty() {
            command.effects.hosts.extend(hosts);
            drop_repeats(&mut command.effects.hosts);
        }
        command.effects.contexts.extend(contexts);
        command.effects.packages.extend(packages);
        drop_repeats(&mut command.effects.contexts);
        drop_repeats(&mut command.effects.packages);
        command.effects.complete &= lookups.take_complete();
        if resets_database {
            command.traits.push("resets_database".to_owned());
        }
    }
}

fn contexts_of(tool: &InvokedTool, around: &Surroundings, switches: &mut Switches) -> Vec<String> {
    let mut contexts = clusters::contexts(tool, around, switches);
    contexts.extend(clouds::contexts(tool, around, switches));
    contexts.extend(databases::hosts(tool, around));
    contexts
}

/// A loop's body is listed once, with the words of its first turn and the options and operands of all. This gives the
/// tool's words with what the later turns add: once with all such operands, and once with each such option.
fn later_turns(command: &Command, tool: &InvokedTool) -> Vec<Vec<String>> {
    let words: HashSet<&str> = command.words.iter().map(String::as_str).collect();
    let is_later = |option: &&String| {
        let value = option.split_once('=').map_or("", |(_, value)| value);
        !words.contains(value) && !words.contains(option.as_str())
    };
    let options = command.options.iter().filter(is_later).take(MOST_LATER_OPTIONS);
    let mut additions: Vec<_> = options.map(|option| vec![option.clone()]).collect();
    let operands: Vec<_> =
        command.operands.iter().filter(|operand| !words.contains(operand.as_str())).cloned().collect();
    if !operands.is_empty() {
        additions.push(operands);
    }
    additions.into_iter().map(|added| [tool.words, &added].concat()).collect()
}

/// Whether a name is there, and is known before the command runs.
fn is_known(name: &str) -> bool {
    !name.is_empty() && name.len() <= 512 && !paths::has_unknown_part(name)
}

/// The variables and files that a command would find.
struct Surroundings<'a> {
    command: &'a Command,
    paths: &'a Paths,
    lookups: &'a Lookups<'a>,
    may_look: bool,
}

impl<'a> Surroundings<'a> {
    /// A value that is known only at run time is given as `$NAME`, which names no context.
    fn variable(&self, name: &str) -> Option<String> {
        let setting = match self.may_look {
            true => self.lookups.variable_for(self.command, name)?,
            false => self.command.environment.get(name)?.clone(),
        };
        match setting {
            Setting::Text(text) => (!text.is_empty()).then_some(text),
            Setting::Unknown => Some(format!("${name}")),
        }
    }

    /// `word`, or the value of the variable that is all of it.
    fn expanded(&self, word: &str) -> String {
        let name = word
            .strip_prefix("$env:")
            .or(word.strip_prefix('$'))
            .unwrap_or_default()
            .trim_matches(['{', '}']);
        let is_name = !name.is_empty() && name.chars().all(crate::syntax::is_name_char);
        let value = if is_name { self.variable(name) } else { None };
        value.unwrap_or_else(|| word.to_owned())
    }

    /// `path` as it is seen from the command's folder.
    fn absolute(&self, path: &str) -> String {
        let folder = self.paths.on_disk(&self.command.folder).unwrap_or_default();
        self.paths.absolute(path, &folder, false)
    }

    fn read(&self, path: &str) -> Option<&'a str> {
        if self.may_look { self.lookups.read(&self.absolute(path)) } else { None }
    }

    /// A file that the call names, and whose lines end up among its effects. So a protected one is not read.
    fn read_list(&self, path: &str) -> Option<&'a str> {
        if self.lookups.machine()?.protects(&self.absolute(path)) {
            self.lookups.mark_incomplete();
            return None;
        }
        self.read(path)
    }

    /// The text of the nearest file called `name`, in `folder` or above it.
    fn read_nearest(&self, folder: &str, name: &str) -> Option<&'a str> {
        if !self.may_look {
            return None;
        }
        self.lookups.read(&self.lookups.nearest(&self.absolute(folder), name)?.path)
    }

    /// Whether the machine says that there is no such file.
    fn lacks(&self, path: &str) -> bool {
        self.may_look && self.lookups.resolve(&self.absolute(path)).is_some_and(|found| found.kind.is_none())
    }

    /// What a tool uses when nothing is chosen. Without a look at the machine, it is not known that nothing is.
    fn default_name(&self) -> Option<String> {
        self.may_look.then(|| "default".to_owned())
    }
}

/// The last value of `key` in the text of an INI or dotenv file, within the sections that `is_wanted` takes. The lines
/// before the first section are in one with an empty name.
fn setting_in<'t>(text: &'t str, is_wanted: impl Fn(&str) -> bool, key: &str) -> Option<&'t str> {
    let mut section = "";
    let mut found = None;
    for line in text.lines().map(str::trim) {
        if let Some(name) = line.strip_prefix('[') {
            section = name.split(']').next().unwrap_or_default().trim();
        } else if let Some((name, value)) = line.strip_prefix("export ").unwrap_or(line).split_once('=')
            && name.trim() == key
            && is_wanted(section)
        {
            found = Some(unquoted(value));
        }
    }
    found
}

/// A value in a settings file, less its quotes or the comment after it.
fn unquoted(value: &str) -> &str {
    let value = value.trim();
    match value.chars().next() {
        Some(quote @ ('"' | '\'')) => value[1..].split(quote).next().unwrap_or_default(),
        _ => value.split(" #").next().unwrap_or_default().trim_end(),
    }
}
