//! The skills that an agent can load: each a folder with a `SKILL.md`.

use std::path::Path;

use hookward_adapters::loads::{self, SKILL_FILE};
use hookward_events::Scope;
use hookward_events::inventory::{Identity, Item, ItemKind};
use hookward_platform::files;

use super::plugins::{Plugin, pinned_names, without_at};
use super::reader::{Reader, shown_text};
use super::{Client, Found, MOST_ITEMS};

pub(super) const SKILL_BYTES: u64 = 1 << 20;
/// Skills may be sorted into folders.
const MOST_LEVELS: usize = 3;
/// For one agent.
const MOST_FOLDERS: usize = 5000;

#[derive(Clone)]
pub(super) struct Skill<'p> {
    pub folder: String,
    /// As its file gives it, or else its folder's.
    pub name: String,
    version: String,
    scope: Scope,
    pub plugin: Option<&'p Plugin>,
}

pub(super) fn all<'p>(reader: &Reader, client: &Client, plugins: &'p [Plugin]) -> Vec<Skill<'p>> {
    let templates =
        loads::of(client.id).skill_folders().filter(|own| client.is_installed || own.starts_with("{root}"));
    let mut search = Search { reader, folders_left: MOST_FOLDERS, skills: Vec::new() };
    for place in reader.places(client, templates) {
        search.look_into(&place.path, place.scope, None, MOST_LEVELS);
    }
    for plugin in plugins {
        for folder in plugin.paths("skills", &["skills"]) {
            search.look_into(&folder, plugin.scope, Some(plugin), MOST_LEVELS);
        }
    }
    search.skills
}

struct Search<'r, 'p> {
    reader: &'r Reader<'r>,
    folders_left: usize,
    skills: Vec<Skill<'p>>,
}

impl<'p> Search<'_, 'p> {
    fn look_into(&mut self, folder: &str, scope: Scope, plugin: Option<&'p Plugin>, levels: usize) {
        if !Path::new(folder).is_dir() {
            return;
        }
        if self.folders_left == 0 || self.skills.len() >= MOST_ITEMS {
            return self
                .reader
                .complain(format!("skills past {MOST_ITEMS}, or past {MOST_FOLDERS} folders, are left out"));
        }
        self.folders_left -= 1;
        let file = format!("{folder}/{SKILL_FILE}");
        if Path::new(&file).is_file() {
            let text = files::read_text_bounded(&file, SKILL_BYTES).unwrap_or_else(|error| {
                self.reader.complain(format!("{file} cannot be read: {error}"));
                String::new()
            });
            let name = front_matter(&text, "name").unwrap_or(folder_name(folder)).to_owned();
            let version = front_matter(&text, "version").unwrap_or_default().to_owned();
            self.skills.push(Skill { folder: folder.to_owned(), name, version, scope, plugin });
        } else if levels > 0 {
            for name in
                self.reader.names(folder).iter().filter(|name| *name != ".git" && *name != "node_modules")
            {
                self.look_into(&format!("{folder}/{name}"), scope, plugin, levels - 1);
            }
        }
    }
}

pub(super) fn folder_name(folder: &str) -> &str {
    folder.rsplit('/').next().unwrap_or_default()
}

/// A value between the two lines of dashes. Agents take much there that is not valid YAML, so it is read by lines.
fn front_matter<'t>(text: &'t str, key: &str) -> Option<&'t str> {
    let mut lines = text.trim_start().lines().map(str::trim_end);
    lines.next().filter(|first| *first == "---")?;
    let mut lines = lines.take_while(|line| *line != "---");
    // A version may stand under `metadata`. An indented name is a line of some other value.
    let value = lines.find_map(|line| {
        let line = if key == "version" { line.trim_start() } else { line };
        line.strip_prefix(key)?.trim_start().strip_prefix(':')
    })?;
    let value = value.split(" #").next()?.trim().trim_matches(['"', '\'']);
    (!value.is_empty() && !value.starts_with(['>', '|'])).then_some(value)
}

pub(super) fn target_of(name: &str) -> String {
    format!("skill:{}", shown_text(&without_at(name)))
}

impl Skill<'_> {
    pub fn describe(&self, reader: &Reader) -> Found {
        let item = Item {
            kind: ItemKind::Skill,
            name: shown_text(&self.name),
            target: target_of(&self.name),
            version: shown_text(&self.version),
            digest: reader.folder_digest(&self.folder),
            source: reader.shown(&self.folder),
            scope: Some(self.scope),
            ..Item::default()
        };
        let identity = Identity {
            extension: pinned_names(&item.target, &item.version, &item.digest),
            server: Vec::new(),
        };
        let mut found = Found { item, identity, path: self.folder.clone(), ..Found::default() };
        if let Some(plugin) = self.plugin {
            plugin.adopt(reader, &mut found);
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_read_as_people_write_it() {
        for (text, name) in [
            ("---\r\ndescription: Use it: always\r\nname: 'tidy' # short\r\n---\r\n", Some("tidy")),
            ("---\ndescription: |\n  name: other\n---\nname: other\n", None),
            ("name: other\n", None),
        ] {
            assert_eq!(front_matter(text, "name"), name, "{text}");
        }
    }
}
