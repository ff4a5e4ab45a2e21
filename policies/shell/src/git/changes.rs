//! What earlier commands of the line have done to a repository: settings, remotes, the branch, a new clone.

use super::config::ConfigEntry;
use super::repository::Location;
use super::{GitCall, Repository};
use crate::arguments::Arguments;
use crate::paths::{self, base_name};
use crate::syntax::UNKNOWN;

/// Of each kind. The oldest are forgotten first.
const MOST_CHANGES: usize = 256;

#[derive(Default)]
pub(super) struct Changes {
    /// The clones and working trees that the line has made.
    created: Vec<Location>,
    /// Each with its repository's [`Location::settings_key`], or with `None` if it is the user's.
    settings: Vec<(Option<String>, ConfigEntry)>,
    /// The top of a working tree, and the branch that it has been switched to if that is known.
    branches: Vec<(String, Option<String>)>,
}

fn remember<T>(list: &mut Vec<T>, item: T) {
    if list.len() == MOST_CHANGES {
        list.remove(0);
    }
    list.push(item);
}

fn is_within(folder: &str, root: &str) -> bool {
    folder == root || !root.is_empty() && paths::below(folder, root).is_some()
}

impl Changes {
    /// Where a command in `folder` works, given what the machine has there.
    pub fn location(&self, folder: &str, on_disk: Option<Location>) -> Location {
        let created = self.created.iter().rfind(|created| is_within(folder, &created.root));
        match (created, on_disk) {
            (Some(created), Some(on_disk)) if on_disk.root.len() >= created.root.len() => on_disk,
            (Some(created), _) => created.clone(),
            (None, Some(on_disk)) => on_disk,
            (None, None) => {
                // Without a machine, a folder below one that was changed is taken for the same repository.
                let changed = self.settings.iter().filter_map(|(key, _)| key.as_deref());
                let mut changed = changed.chain(self.branches.iter().map(|(root, _)| root.as_str()));
                let root = changed.find(|root| is_within(folder, root)).unwrap_or(folder);
                Location { root: root.to_owned(), ..Location::default() }
            }
        }
    }

    /// `None` if the line has not switched the branch.
    pub fn branch(&self, location: &Location) -> Option<Option<String>> {
        self.branches.iter().rfind(|(root, _)| *root == location.root).map(|(_, branch)| branch.clone())
    }

    /// The settings of one repository, or with `None` those of the user.
    pub fn settings(&self, location: Option<&Location>) -> impl Iterator<Item = ConfigEntry> {
        let wanted = location.map(Location::settings_key);
        self.settings.iter().filter(move |(key, _)| key.as_deref() == wanted).map(|(_, entry)| entry.clone())
    }

    fn add(&mut self, location: Option<&Location>, key: &str, value: Option<&str>) {
        let owner = location.map(|location| location.settings_key().to_owned());
        let value = value.map(|value| if value.len() > paths::MAX_BYTES { UNKNOWN } else { value });
        remember(&mut self.settings, (owner, ConfigEntry::new(key, value)));
    }

    fn replace(&mut self, location: Option<&Location>, key: &str, value: Option<&str>) {
        self.add(location, key, None);
        self.add(location, key, value);
    }

    pub fn switch(&mut self, location: &Location, branch: Option<&str>) {
        let branch = branch.filter(|name| !name.contains(['$', '~', '^', '@']) && *name != "-");
        remember(&mut self.branches, (location.root.clone(), branch.map(str::to_owned)));
    }

    /// Takes back the line's last switch. The branch before the one on the machine is not known.
    fn switch_back(&mut self, location: &Location) {
        match self.branches.iter().rposition(|(root, _)| *root == location.root) {
            Some(last) => _ = self.branches.remove(last),
            None => self.switch(location, None),
        }
    }

    pub fn record(&mut self, call: &GitCall, repository: &Repository) {
        let location = &repository.location;
        match call.subcommand {
            "remote" => self.remote(&Arguments::read(call.words, "-t -m"), repository),
            "config" => self.config(&Arguments::read(call.words, "-f --file -t --type --comment"), location),
            "checkout" | "switch" => self.checkout(call, repository),
            "branch" => {
                let arguments = Arguments::read(call.words, "-u --set-upstream-to");
                let current = repository.branch.as_deref();
                match (arguments.operands.as_slice(), arguments.value("-u --set-upstream-to")) {
                    (named, Some(upstream)) => {
                        self.track(repository, named.first().copied().or(current), upstream)
                    }
                    ([new], _) if arguments.has("-m -M --move") => self.switch(location, Some(new)),
                    ([old, new], _) if arguments.has("-m -M --move") && current == Some(old) => {
                        self.switch(location, Some(new));
                    }
                    _ => {}
                }
            }
            "clone" => {
                let with_values =
                    "-b --branch -o --origin -c --config --depth --filter --reference -j --jobs";
                let arguments = Arguments::read(call.words, with_values);
                if let [url, rest @ ..] = [&arguments.operands, arguments.rest].concat().as_slice() {
                    self.clone_into(call, url, rest.first().copied(), &arguments);
                }
            }
            "init" => {
                let arguments = Arguments::read(call.words, "-b --initial-branch --template");
                let root = call.absolute(arguments.operands.first().unwrap_or(&"."));
                if root != location.root || location.git_folder.is_empty() {
                    let created = Location { root, ..Location::default() };
                    let branch = arguments
                        .value("-b --initial-branch")
                        .or(repository.config.get("init.defaultbranch"));
                    self.switch(&created, branch);
                    remember(&mut self.created, created);
                }
            }
            "worktree" => {
                let arguments = Arguments::read(call.words, "-b -B --reason");
                if let ["add", path, start @ ..] = arguments.operands.as_slice() {
                    let created = Location { root: call.absolute(path), ..location.clone() };
                    let branch =
                        arguments.value("-b -B").or(start.first().copied()).unwrap_or(base_name(path));
                    self.switch(&created, (!arguments.has("-d --detach")).then_some(branch));
                    remember(&mut self.created, created);
                }
            }
            _ => {}
        }
    }

    pub fn clone_into(&mut self, call: &GitCall, url: &str, folder: Option<&str>, arguments: &Arguments) {
        let name = base_name(url.rsplit(':').next().unwrap_or(url)).trim_end_matches(".git");
        let created = Location { root: call.absolute(folder.unwrap_or(name)), ..Location::default() };
        let url = if paths::is_remote(url) { url.to_owned() } else { call.absolute(url) };
        let remote = arguments.value("-o --origin").unwrap_or("origin");
        self.replace(Some(&created), &format!("remote.{remote}.url"), Some(&url));
        for (key, value) in arguments.values("-c --config").filter_map(|setting| setting.split_once('=')) {
            self.add(Some(&created), key, Some(value));
        }
        self.switch(&created, arguments.value("-b --branch"));
        remember(&mut self.created, created);
    }

    fn remote(&mut self, arguments: &Arguments, repository: &Repository) {
        let location = Some(&repository.location);
        let key = |name: &str, setting: &str| format!("remote.{name}.{setting}");
        let kind = if arguments.has("--push") { "pushurl" } else { "url" };
        match [&arguments.operands, arguments.rest].concat().as_slice() {
            // Adding a name that exists fails, and the line may go on. So the old URL still counts.
            ["add", name, url] => {
                self.add(location, &key(name, "url"), Some(url));
                if arguments.has("--mirror") {
                    self.add(location, &key(name, "mirror"), Some("true"));
                }
            }
            ["set-url", ..] if arguments.has("--delete") => {}
            ["set-url", name, url] if arguments.has("--add") => {
                self.add(location, &key(name, kind), Some(url))
            }
            ["set-url", name, url, ..] => {
                // Only the first of several URLs is replaced.
                let others = repository.config.all(&key(name, kind));
                self.replace(location, &key(name, kind), Some(url));
                for other in others.into_iter().skip(1).take(8) {
                    self.add(location, &key(name, kind), Some(other));
                }
            }
            ["remove" | "rm", old, ..] | ["rename", old, _] => {
                for setting in ["url", "pushurl"] {
                    if let ["rename", _, new] = arguments.operands.as_slice() {
                        for url in repository.config.all(&key(old, setting)).into_iter().take(8) {
                            self.add(location, &key(new, setting), Some(url));
                        }
                    }
                    self.add(location, &key(old, setting), None);
                }
            }
            _ => {}
        }
    }

    fn config(&mut self, arguments: &Arguments, location: &Location) {
        let file = arguments.value("-f --file");
        let is_users =
            arguments.has("--global --system") || file.is_some_and(|file| file.ends_with("gitconfig"));
        let location = if is_users { None } else { Some(location) };
        let is_read = arguments.has("--get --get-all --get-regexp --get-urlmatch -l --list");
        if is_read || !is_users && file.is_some_and(|file| !file.ends_with(".git/config")) {
            return;
        }
        match arguments.operands.as_slice() {
            ["get" | "list", ..] => {}
            ["unset", key] => self.add(location, key, None),
            [key, ..] if arguments.has("--unset --unset-all") => self.add(location, key, None),
            ["set", key, value] | [key, value, ..] if arguments.has("--add --append") => {
                self.add(location, key, Some(value));
            }
            ["set", key, value] | [key, value, ..] => self.replace(location, key, Some(value)),
            _ => {}
        }
    }

    fn checkout(&mut self, call: &GitCall, repository: &Repository) {
        const CREATING: &str = "-b -B -c -C --create --force-create --orphan";
        let arguments = Arguments::read(call.words, CREATING);
        let location = &repository.location;
        let created = arguments.value(CREATING);
        match (created, arguments.operands.as_slice()) {
            (Some(new), start) => {
                self.switch(location, Some(new));
                if let ([upstream], false) = (start, arguments.has("--no-track")) {
                    self.track(repository, Some(new), upstream);
                }
            }
            _ if arguments.has("-d --detach") => self.switch(location, None),
            (None, [upstream]) if arguments.has("-t --track") => {
                let name = upstream.split_once('/').map(|(_, name)| name);
                self.switch(location, name);
                self.track(repository, name, upstream);
            }
            (None, [_]) if !arguments.rest.is_empty() || arguments.has("-p --patch --ours --theirs") => {}
            (None, [name]) if call.subcommand == "checkout" && call.is_file(name, repository) => {}
            (None, ["HEAD"]) => {}
            (None, ["-"]) => self.switch_back(location),
            (None, [name]) => self.switch(location, Some(name)),
            _ => {}
        }
    }

    /// Makes `upstream` that of `branch`, if it is written `REMOTE/NAME`.
    fn track(&mut self, repository: &Repository, branch: Option<&str>, upstream: &str) {
        if let (Some(branch), Some((remote, name))) = (branch, upstream.split_once('/'))
            && (remote == "origin" || repository.remotes().contains(&remote))
        {
            let location = Some(&repository.location);
            self.add(location, &format!("branch.{branch}.remote"), Some(remote));
            self.add(location, &format!("branch.{branch}.merge"), Some(&format!("refs/heads/{name}")));
        }
    }
}
