//! The MCP servers that are switched on, and what each of them is.

use hookward_adapters::json;
use hookward_adapters::loads::{self, PLUGIN_VARIABLES};
use hookward_adapters::mcp_files::{self, SWITCHED_OFF, URL_KEYS};
use hookward_adapters::setup::locks::CommandLine;
use hookward_events::Scope;
use hookward_events::inventory::{Identity, Item, ItemKind, UNIDENTIFIED};
use serde_json::Value;

use super::plugins::Plugin;
use super::reader::{Place, Reader, Setting, slashed};
use super::{Client, Found};
use crate::mcp::identity::{self, Subject};
use crate::mcp::secrets::Secrets;
use crate::mcp::servers::entries;
use crate::mcp::wrap::Launch;
use crate::mcp::{launch, target};

pub(super) struct Server<'p> {
    pub name: String,
    pub settings: Value,
    pub place: Place,
    pub plugin: Option<&'p Plugin>,
}

/// A user's file may hold servers for single projects.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum OtherProjects {
    Count,
    AreLeftOut,
}

pub(super) fn all<'p>(
    reader: &Reader,
    client: &Client,
    plugins: &'p [Plugin],
    others: OtherProjects,
) -> Vec<Server<'p>> {
    let mut servers = Vec::new();
    for (place, tables) in files(reader, client) {
        let document = reader.document(&place.path);
        let mut found = Vec::new();
        for table in tables {
            entries(&document, &table.split('/').collect::<Vec<_>>(), Vec::new(), &mut found);
        }
        for entry in found {
            let mut place = place.clone();
            if let [_, project, _, _] = &entry.at[..] {
                let project = slashed(project);
                let is_here = client.projects.iter().any(|own| own.eq_ignore_ascii_case(&project));
                if !is_here && others == OtherProjects::AreLeftOut {
                    continue;
                }
                place = Place { scope: Scope::Project, project: Some(project), ..place };
            }
            servers.push(Server {
                name: entry.name.to_owned(),
                settings: entry.settings.clone(),
                place,
                plugin: None,
            });
        }
    }
    for plugin in plugins {
        let place = |path: &str| Place { path: path.to_owned(), scope: plugin.scope, project: None };
        let manifest = place(plugin.folder.as_deref().unwrap_or_default());
        servers.extend(in_table(&plugin.manifest["mcpServers"], &manifest, Some(plugin)));
        for path in plugin.paths("mcpServers", loads::PLUGIN_SERVER_FILES) {
            servers.extend(in_document(&reader.document(&path), &place(&path), Some(plugin)));
        }
    }
    servers.retain(Server::counts);
    servers
}

/// The client's own files, each with the tables that hold servers.
pub(super) fn files(reader: &Reader, client: &Client) -> Vec<(Place, &'static [&'static str])> {
    let mut files: Vec<(Place, _)> = Vec::new();
    for (template, tables) in mcp_files::templates(client.id) {
        for place in reader.places(client, [&template]) {
            if files.iter().all(|(known, _)| known.path != place.path) {
                files.push((place, tables));
            }
        }
    }
    files
}

/// The servers may stand under `mcpServers`, or be all that there is.
pub(super) fn in_document<'p>(
    document: &Value,
    place: &Place,
    plugin: Option<&'p Plugin>,
) -> Vec<Server<'p>> {
    in_table(document.get("mcpServers").unwrap_or(document), place, plugin)
}

fn in_table<'p>(table: &Value, place: &Place, plugin: Option<&'p Plugin>) -> Vec<Server<'p>> {
    let server = |(name, settings): (&String, &Value)| Server {
        name: name.clone(),
        settings: settings.clone(),
        place: place.clone(),
        plugin,
    };
    table.as_object().into_iter().flatten().map(server).collect()
}

impl Server<'_> {
    fn words(&self) -> Vec<String> {
        Launch::of(&self.settings).map(|launch| launch.words).unwrap_or_default()
    }

    pub fn counts(&self) -> bool {
        SWITCHED_OFF.iter().all(|(key, off)| self.settings[key] != *off)
            && identity::has_a_say(&self.settings, &self.words())
    }

    pub fn describe(&self, reader: &Reader) -> Found {
        let words = self.words();
        let secrets = Secrets::of(&self.settings, &words, json::text(&self.settings, &URL_KEYS));
        let setting = Setting {
            reader,
            project: self.place.project.as_deref(),
            plugin_folder: self.plugin.and_then(|plugin| plugin.folder.as_deref()),
        };
        let launched = identity::identify(&self.settings, &words, &setting);
        let mut item = Item {
            kind: ItemKind::Mcp,
            name: target::of_name(&self.name, &secrets),
            source: reader.shown(&self.place.path),
            scope: Some(self.place.scope),
            ..Item::default()
        };
        let names = match &launched {
            Some(launched) => name_subject(reader, &launched.subject, &secrets, &mut item),
            None => {
                let shown = target::of_command(&words[launch::proxy_length(&words)..], &secrets);
                item.target =
                    if shown.is_empty() { UNIDENTIFIED.into() } else { format!("{UNIDENTIFIED}: {shown}") };
                vec![UNIDENTIFIED.to_owned()]
            }
        };
        let is_public = |word: &&String| {
            secrets.mask(word) == **word && !PLUGIN_VARIABLES.iter().any(|name| word.contains(name))
        };
        let command = (!words.is_empty()).then(|| CommandLine {
            words: words.iter().map(|word| Some(word).filter(is_public).cloned()).collect(),
            deciding: words.len().saturating_sub(launched.map_or(0, |launched| launched.arguments)).max(1),
        });
        let identity = Identity { server: names, extension: Vec::new() };
        let mut found = Found { item, path: self.place.path.clone(), identity, command, scripts: None };
        if let Some(plugin) = self.plugin {
            plugin.adopt(reader, &mut found);
        }
        found
    }
}

/// Fills in the item's target, version and digest, and gives the names by which a list can approve it.
pub(super) fn name_subject(
    reader: &Reader,
    subject: &Subject,
    secrets: &Secrets,
    item: &mut Item,
) -> Vec<String> {
    let mut names = Vec::new();
    match subject {
        Subject::Package { name, version } => {
            item.target = secrets.mask(name);
            item.version = secrets.mask(version);
            names.push(name.clone());
            names.extend((!version.is_empty()).then(|| format!("{name}@{version}")));
        }
        Subject::Image { name, tag, digest } => {
            item.target = secrets.mask(name);
            item.version = secrets.mask(tag);
            item.digest.clone_from(digest);
            names.push(name.clone());
            names.push(if digest.is_empty() { format!("{name}:{tag}") } else { format!("{name}@{digest}") });
        }
        Subject::Url { origin, path } => {
            item.target = secrets.mask(origin);
            names.extend([origin.clone(), format!("{origin}{path}")]);
        }
        Subject::File(path) => {
            item.target = secrets.mask(&reader.shown(path));
            item.digest = reader.program_digest(path);
            for path in std::iter::once(path.clone()).chain(identity::real_path(path)) {
                names.extend((!item.digest.is_empty()).then(|| format!("{path}@{}", item.digest)));
                names.push(path);
            }
        }
    }
    names.retain(|name| *name != item.target);
    names.insert(0, item.target.clone());
    names.dedup();
    names
}
