//! Turns the roles of a command's words into effects.

use super::flow::Value;
use super::searches::search_of;
use super::touch::Touch;
use crate::paths::{self, base_name, is_remote};
use crate::programs::{Invocation, Role, Trait, Use};
use crate::resolve::Search;
use crate::syntax::ITEM;

impl Touch<'_> {
    pub fn apply(&mut self, program: &str, invocation: &Invocation, values: &[Value]) {
        let is_known = !invocation.traits.has(Trait::Unfamiliar);
        self.effects.complete &=
            !values.first().is_some_and(|first| first.unknown && base_name(&first.text).contains('$'));
        // A folder that is moved is not opened.
        if invocation.traits.has(Trait::Recursive)
            && invocation.uses.iter().all(|one| !matches!(one.role, Role::Moved | Role::Delete))
        {
            let lists_files = self.walker.lookups().needs().searched_files;
            self.search =
                Some(if lists_files { search_of(program, invocation, values) } else { Search::default() });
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
