//! Gathers the effects of one command: the paths that it reads, writes and deletes, and the hosts that it contacts.

use hookward_events::Os;

use super::Walker;
use super::flow::{Flow, Value};
use crate::paths::{self, is_remote, is_stream};
use crate::programs::{Trait, Traits};
use crate::resolve::Search;
use crate::syntax::UNKNOWN;
use crate::{Dialect, Effects};

pub(super) struct Touch<'t> {
    pub walker: &'t Walker<'t>,
    pub dialect: Dialect,
    pub stdin: &'t Flow,
    /// The folder that the command works in, which an option such as `-C` may change.
    pub folder: String,
    pub effects: Effects,
    pub traits: Traits,
    /// What is in the files that it reads.
    pub content: Flow,
    /// The files that it writes, as `Walker::files` knows them.
    pub written: Vec<String>,
    /// Which files it reads of a folder, if it reads folders.
    pub search: Option<Search>,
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
    pub fn resolve(&mut self, path: &str, origin: &Value) -> Vec<String> {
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

    pub fn send(&mut self, flow: &Flow) {
        self.traits.add(Trait::Sends);
        self.effects.uploads.extend(flow.files.iter().map(str::to_owned));
    }

    pub fn upload(&mut self, path: &str, origin: &Value) {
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
}
