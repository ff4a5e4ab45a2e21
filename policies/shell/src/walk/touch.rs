//! Turns the roles of a command's words into effects.

use hookward_events::Os;

use super::Walker;
use super::flow::{Flow, Value};
use crate::paths::{self, base_name, is_remote, is_stream};
use crate::programs::{Invocation, Role, Trait, Traits, Use};
use crate::resolve::{Search, may_be_folder};
use crate::syntax::{ITEM, UNKNOWN};
use crate::wildcards::Matching;
use crate::{Dialect, Effects};

pub(super) struct Touch<'t> {
    pub walker: &'t Walker<'t>,
    dialect: Dialect,
    stdin: &'t Flow,
    /// The folder that the command works in, which an option such as `-C` may change.
    pub folder: String,
    pub effects: Effects,
    pub traits: Traits,
    /// What is in the files that it reads.
    pub content: Flow,
    /// The files that it writes, as `Walker::files` knows them.
    pub written: Vec<String>,
    /// Which files it reads of a folder, if it reads folders.
    search: Option<Search>,
}

impl<'t> Touch<'t> {
    pub fn new(walker: &'t Walker<'t>, dialect: Dialect, stdin: &'t Flow) -> Self {
        Self {
            walker,
            dialect,
            stdin,
            folder: walker.cwd.clone(),
            effects: Effects::default(),
            traits: Traits::default(),
            content: Flow::default(),
            written: Vec::new(),
            search: None,
        }
    }

    pub fn within(mut self, folder: &str) -> Self {
        folder.clone_into(&mut self.folder);
        self
    }

    pub fn absolute(&self, path: &str) -> String {
        self.walker.paths.absolute(path, &self.folder, self.dialect != Dialect::Posix)
    }

    /// `path`, a part of `origin`, made absolute with the agent's own variables filled in.
    pub fn known_path(&self, path: &str, origin: &Value) -> String {
        self.absolute(self.walker.inherited_path(path, origin).as_deref().unwrap_or(path))
    }

    /// The path as rules see it, and again with the agent's own variables filled in. There is neither if it is no
    /// file or nothing is known of it.
    fn resolve(&mut self, path: &str, origin: &Value) -> Vec<String> {
        let inherited = self.walker.inherited_path(path, origin);
        self.effects.complete &= !origin.unknown || inherited.is_some();
        if let Some(address) = path.strip_prefix("/dev/tcp/").or(path.strip_prefix("/dev/udp/")) {
            self.effects.hosts.extend(paths::host(address));
            self.traits.add(Trait::Socket);
            self.traits.add(Trait::Network);
            self.content.kinds.add(Trait::Socket);
            return Vec::new();
        }
        [path].into_iter().chain(inherited.as_deref()).filter_map(|path| self.shown(path)).collect()
    }

    fn shown(&self, path: &str) -> Option<String> {
        let path = paths::without_provider(path);
        let is_drive = self.dialect == Dialect::Powershell
            && is_remote(path)
            && !path.contains("::")
            && !path.starts_with('$');
        if is_stream(path) || path == UNKNOWN || is_drive {
            return None;
        }
        let shown = self.walker.paths.shown(self.absolute(path));
        let mut notes = self.walker.resolver.notes.borrow_mut();
        if self.dialect == Dialect::Posix && (path.ends_with('/') || path.ends_with("/.")) {
            notes.entered.insert(shown.clone());
        }
        let first_up = if path.starts_with("../") { Some(0) } else { path.find("/../").map(|at| at + 1) };
        if let Some(at) = first_up
            && self.walker.paths.os != Os::Windows
        {
            let folder = self.walker.paths.shown(self.absolute(&path[..at]));
            notes.climbing.insert(shown.clone(), (folder, path[at..].to_owned()));
        }
        Some(shown)
    }

    pub fn read(&mut self, path: &str, origin: &Value) {
        let names = self.resolve(path, origin);
        if let Some(held) = self.walker.files.get(names.first().map_or(path, String::as_str)) {
            self.content.merge(held);
            self.content.text = held.text.clone();
        }
        for shown in names {
            if shown.starts_with("/proc/") && shown.ends_with("/environ") {
                self.traits.add(Trait::Environment);
                self.content.kinds.add(Trait::Environment);
            }
            self.add_search(&shown, path);
            self.content.files.add(shown.as_str().into());
            self.effects.reads.push(shown);
        }
    }

    /// Adds the recursive read of `shown`, if the command reads folders or is given what `find` has visited.
    fn add_search(&mut self, shown: &str, written: &str) {
        let walker = self.walker;
        let is_found = walker.resolver.notes.borrow().searched.contains(shown);
        if !is_found && self.search.is_none() {
            return;
        }
        let mut search = self.search.clone().unwrap_or_default();
        let mut top = shown;
        let mut is_likely_folder = may_be_folder(written) || walker.paths.shown(self.folder.clone()) == shown;
        if is_found && let Some((folder, name)) = shown.split_once("/**/") {
            search = Search::default();
            search.only(&format!("**/{name}"));
            top = if folder.is_empty() { "/" } else { folder };
            is_likely_folder = true;
        }
        if !walker.is_remote {
            walker.resolver.search(
                top,
                is_likely_folder,
                &search,
                Matching::of_shell(self.dialect),
                &mut self.effects,
            );
        } else if is_likely_folder {
            self.effects.searches.push(top.to_owned());
        }
    }

    /// Reads the pattern that picks a search's files. The search itself is that of the command's operands.
    fn read_filter(&mut self, pattern: &str, origin: &Value) {
        for shown in self.resolve(&format!("**/{}", pattern.trim_start_matches("**/")), origin) {
            self.walker.resolver.notes.borrow_mut().searched.insert(shown.clone());
            self.content.files.add(shown.as_str().into());
            self.effects.reads.push(shown);
        }
    }

    pub fn write(&mut self, path: &str, origin: &Value) {
        for shown in self.resolve(path, origin) {
            self.written.push(shown.clone());
            self.effects.writes.push(shown);
        }
    }

    pub fn delete(&mut self, path: &str, origin: &Value) {
        for shown in self.resolve(path, origin) {
            let drive = super::wipes::wiped_drive(&shown);
            self.effects.deletes.push(shown);
            self.effects.deletes.extend(drive);
        }
    }

    fn send(&mut self, flow: &Flow) {
        self.traits.add(Trait::Sends);
        self.effects.uploads.extend(flow.files.iter().map(str::to_owned));
    }

    fn upload(&mut self, path: &str, origin: &Value) {
        if matches!(path, "-" | "." | "/dev/stdin")
            && !self.stdin.programs.is_empty() | !self.stdin.files.is_empty()
        {
            return self.send(self.stdin);
        }
        let before = std::mem::take(&mut self.content);
        self.read(path, origin);
        let content = std::mem::replace(&mut self.content, before);
        self.send(&content);
        self.content.merge(&content);
    }

    pub fn contact(&mut self, address: &str, origin: &Value) {
        if let Some(path) = paths::of_file_url(address) {
            return self.read(&path, origin);
        }
        let host = paths::host(address).filter(|host| !host.contains('$'));
        let host = host.or_else(|| self.walker.inherited_host(address, origin, true));
        self.effects.complete &= host.is_some() || !origin.unknown;
        self.effects.hosts.extend(host);
    }

    pub fn apply(&mut self, program: &str, invocation: &Invocation, values: &[Value]) {
        let is_known = !invocation.traits.has(Trait::Unfamiliar);
        self.effects.complete &=
            !values.first().is_some_and(|first| first.unknown && base_name(&first.text).contains('$'));
        // A folder that is moved is not opened.
        if invocation.traits.has(Trait::Recursive)
            && invocation.uses.iter().all(|one| !matches!(one.role, Role::Moved | Role::Delete))
        {
            self.search = Some(super::searches::search_of(program, invocation, values));
        }
        let mut uses = invocation.uses.clone();
        for (index, value) in values.iter().enumerate().skip(1) {
            let text = value.as_str();
            let (role, text) = match text.split_once('=') {
                Some(("if", path)) if program == "dd" => (Role::Read, path),
                Some(("of", path)) if program == "dd" => (Role::Write, path),
                _ if program == "socat" => socat_address(text),
                _ if !is_known && text.starts_with("http") => (Role::Remote, text),
                _ => continue,
            };
            uses.push(Use { role, index, text });
        }
        let nothing = Value::default();
        let mut items = Vec::with_capacity(uses.len());
        for one in uses.iter().filter(|one| one.role != Role::Text) {
            let origin = values.get(one.index).unwrap_or(&nothing);
            items.extend(one.text.split([ITEM, '\n']).map(|text| (one.role, text, origin)));
        }
        for &role in &invocation.missing {
            let takes_paths = matches!(role, Role::Read | Role::Delete | Role::From | Role::Moved);
            if takes_paths
                && invocation.traits.has(Trait::Cmdlet)
                && (program != "select-string"
                    || self
                        .stdin
                        .programs
                        .iter()
                        .all(|from| from.starts_with("get-") && from != "get-content")
                        && !self.stdin.programs.is_empty())
            {
                self.effects.complete &= self.stdin.text.is_some();
                items.extend(self.stdin.lines().map(|text| (role, text, &nothing)));
            } else if role == Role::Read
                && invocation.traits.has(Trait::Recursive)
                && self.stdin.programs.is_empty()
            {
                items.push((role, ".", &nothing));
            } else if role == Role::Patch {
                let patched = crate::tools::patched_files(self.stdin.literal().unwrap_or_default());
                items.extend(patched.map(|(role, path)| (role, path, &nothing)));
            }
        }
        let with = |wanted: &[Role]| {
            items.iter().filter(|item| wanted.contains(&item.0)).copied().collect::<Vec<_>>()
        };
        let sources = with(&[Role::From, Role::Moved, Role::Linked]);
        let targets = with(&[Role::To, Role::Into, Role::Renamed]);
        let packs = !with(&[Role::Read]).is_empty();
        let names_hosts = invocation.traits.has(Trait::Network);
        let leaves = names_hosts && targets.iter().any(|target| is_remote(target.1));
        let mirrors = invocation.has_flag("/mir")
            || invocation.has_flag("--delete") && sources.iter().any(|source| source.1.ends_with('/'));
        for &(role, text, origin) in &items {
            match role {
                Role::From | Role::Moved | Role::To if names_hosts && is_remote(text) => {
                    self.contact(text, origin)
                }
                Role::From if leaves => self.upload(text, origin),
                Role::To if mirrors => {
                    self.write(text, origin);
                    self.delete(&format!("{text}/*"), origin);
                }
                Role::To | Role::Into | Role::Renamed => self.copy(role, text, origin, &sources),
                Role::Archive => {
                    let folder = std::mem::replace(&mut self.folder, self.walker.cwd.clone());
                    if packs {
                        self.write(text, origin)
                    } else {
                        self.read(text, origin)
                    }
                    self.folder = folder;
                }
                Role::Folder if invocation.has_flag("--extract") => self.write(text, origin),
                _ => self.one(role, text, origin),
            }
        }
        self.note_links(program, invocation);
        if matches!(program, "sftp" | "ftp" | "lftp") {
            let puts = self
                .stdin
                .lines()
                .filter_map(|line| line.strip_prefix("put ")?.split(' ').find(|word| !word.starts_with('-')));
            puts.for_each(|path| self.upload(path, &nothing));
        }
        if names_hosts && !invocation.traits.has(Trait::Probes) {
            values
                .iter()
                .filter(|value| !value.flow.files.is_empty())
                .for_each(|value| self.send(&value.flow));
        }
        if invocation.traits.has(Trait::Sends) {
            self.send(self.stdin);
        }
        if invocation.traits.has(Trait::NamesFile)
            && self.written.is_empty()
            && !invocation.uses.iter().any(|one| one.role == Role::Write)
        {
            for (_, url, origin) in with(&[Role::Url]) {
                self.write(base_name(url.split(['?', '#']).next().unwrap_or_default()), origin);
            }
        }
    }

    pub fn one(&mut self, role: Role, text: &str, origin: &Value) {
        match role {
            Role::Read | Role::From | Role::Program => self.read(text, origin),
            Role::Write => self.write(text, origin),
            Role::Delete => self.delete(text, origin),
            Role::Edit => {
                self.read(text, origin);
                self.write(text, origin);
            }
            Role::Moved => {
                self.read(text, origin);
                self.delete(text, origin);
            }
            Role::Filter if !text.starts_with('!') => self.read_filter(text, origin),
            Role::Upload => self.upload(text, origin),
            Role::Data => {
                self.traits.add(Trait::Sends);
                if let Some(path) = attached_file(text) {
                    self.upload(path, origin);
                }
            }
            Role::Url => self.contact(text, origin),
            Role::Remote if text.contains("://") || text.contains('@') && is_remote(text) => {
                self.contact(text, origin)
            }
            Role::Remote => self.effects.hosts.extend(self.walker.inherited_host(text, origin, false)),
            Role::Object => {
                if let Some((_, path)) = text.split_once(':') {
                    self.read(path, origin);
                }
            }
            Role::Patch => match crate::tools::patched_files(text).next() {
                Some((role, path)) => self.one(role, path, origin),
                None => self.effects.complete &= text.contains(' '),
            },
            // No system has a longer path.
            Role::Folder if self.folder.len() + text.len() <= paths::MAX_BYTES => {
                self.folder = self.known_path(text, origin)
            }
            _ => {}
        }
    }

    fn copy(&mut self, role: Role, target: &str, origin: &Value, sources: &[(Role, &str, &Value)]) {
        if role == Role::Renamed {
            let source = sources.first().map_or("", |source| source.1);
            return self.write(&format!("{source}/../{}", base_name(target)), origin);
        }
        let name = base_name(target);
        let surely_folder = role == Role::Into
            || sources.len() > 1
            || target.ends_with(['/', '\\', '.', '~'])
            || self.absolute(target) == self.walker.paths.home;
        if !surely_folder || sources.is_empty() {
            self.write(target, origin);
        }
        // Only the file system knows whether the target is a folder, so a likely one counts both ways.
        let has_extension = |name: &str| name.trim_start_matches('.').contains('.');
        for &(_, source, _) in sources {
            let file = base_name(source.rsplit(':').next().unwrap_or_default());
            let likely = name.ends_with(".d")
                || name.starts_with("cron.")
                || name == ".ssh"
                || has_extension(file) && !has_extension(name) && !file.starts_with(name);
            if surely_folder || likely {
                self.write(&format!("{}/{file}", target.trim_end_matches('/')), origin);
            }
        }
    }
}

/// The file in `@file`, `name=@file;type=…`, `name=<file` or `name@file`.
fn attached_file(data: &str) -> Option<&str> {
    let (name, path) = data.split_once(['@', '<'])?;
    let plain = name.trim_end_matches(['=', ':']).chars().all(|c| c.is_alphanumeric() || "_-[].".contains(c));
    let is_markup = data.starts_with('<') || path.contains('>');
    if plain && !is_markup { path.split(';').next() } else { None }
}

fn socat_address(address: &str) -> (Role, &str) {
    let (kind, rest) = address.split_once(':').unwrap_or_default();
    let rest = rest.split(',').next().unwrap_or_default();
    match kind.to_ascii_lowercase().trim_end_matches(['4', '6']) {
        "tcp" | "udp" | "tcp-connect" | "openssl" | "ssl" => (Role::Url, rest),
        "file" | "open" => (Role::Upload, rest),
        _ => (Role::Text, rest),
    }
}
