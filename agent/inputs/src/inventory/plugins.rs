//! The plugins that are switched on.

use std::path::Path;
use std::rc::Rc;

use hookward_adapters::json;
use hookward_adapters::loads::{self, Marketplaces, Plugins};
use hookward_adapters::setup::{PLUGIN_NAME, version_numbers};
use hookward_events::Scope;
use hookward_events::inventory::{Identity, Item, ItemKind};
use serde_json::Value;

use super::reader::{Reader, shown_text, slashed};
use super::{Client, Found};

/// For one agent.
const MOST_PLUGINS: usize = 200;

pub(super) struct Plugin {
    /// `NAME@MARKET`, or the name alone for one that came from no marketplace.
    pub id: String,
    /// `None` if its files are not on the device.
    pub folder: Option<String>,
    pub manifest: Rc<Value>,
    pub scope: Scope,
    /// The repository or folder that it came from.
    source: String,
}

pub(super) fn switched_on(reader: &Reader, client: &Client) -> Vec<Plugin> {
    let mut plugins = Vec::new();
    for kept in loads::of(client.id).plugins {
        match kept {
            Plugins::Marketplaces(layout) => plugins.extend(of_marketplaces(reader, client, layout)),
            Plugins::Folders(template) => plugins.extend(in_folder(reader, client, template)),
        }
    }
    plugins
}

fn in_folder(reader: &Reader, client: &Client, template: &str) -> Vec<Plugin> {
    let Some(place) = reader.locate(client.id, template) else { return Vec::new() };
    let plugin = |name: String| {
        let mut folder = format!("{}/{name}", place.path);
        let origin = reader.first_document(&folder, loads::PLUGIN_ORIGINS);
        let source = json::text(&origin, &["source"]);
        if origin["type"] == "link" {
            folder = slashed(source);
        }
        let manifest = reader.first_document(&folder, loads::PLUGIN_MANIFESTS);
        let id = without_at(manifest["name"].as_str()?);
        Some(Plugin {
            id,
            folder: Some(folder),
            manifest,
            scope: place.scope,
            source: shown_source(reader, source),
        })
    };
    within_limit(reader, reader.names(&place.path)).into_iter().filter_map(plugin).collect()
}

fn within_limit<T>(reader: &Reader, mut plugins: Vec<T>) -> Vec<T> {
    if plugins.len() > MOST_PLUGINS {
        reader.complain(format!("plugins past the limit of {MOST_PLUGINS} for an agent are left out"));
        plugins.truncate(MOST_PLUGINS);
    }
    plugins
}

/// A plugin counts if any file switches it on. So it stays in sight while our own lock has it switched off.
fn of_marketplaces(reader: &Reader, client: &Client, layout: &Marketplaces) -> Vec<Plugin> {
    let places = reader.places(client, layout.settings);
    let settings: Vec<(Scope, Rc<Value>)> =
        places.iter().map(|own| (own.scope, reader.document(&own.path))).collect();
    let known_markets = reader.settings(client.id, loads::KNOWN_MARKETS);
    let mut ids: Vec<(&str, Scope)> = Vec::new();
    for (scope, document) in &settings {
        for (id, switch) in document[layout.switches].as_object().into_iter().flatten() {
            let is_on = *switch != false && switch["enabled"] != false;
            let is_ours = id.split('@').all(|part| part == PLUGIN_NAME);
            if is_on && !is_ours && ids.len() <= MOST_PLUGINS && ids.iter().all(|(known, _)| known != id) {
                ids.push((id, *scope));
            }
        }
    }
    let plugin = |(id, scope): (&str, Scope)| {
        let (name, market) = id.rsplit_once('@')?;
        let declared = settings.iter().map(|(_, document)| &document[layout.markets][market]);
        let sources = std::iter::once(&known_markets[market]).chain(declared);
        let mut sources =
            sources.map(|own| json::text(own, &["source.repo", "source.url", "source.path", "source"]));
        let source = sources.find(|source| !source.is_empty()).unwrap_or_default();
        let folder = recorded_folder(reader, client, id)
            .or_else(|| {
                cached_folder(
                    reader,
                    &format!("{}/{market}/{name}", reader.locate(client.id, layout.cache)?.path),
                )
            })
            .or_else(|| folder_in_market(reader, &slashed(source), name));
        let manifest = folder.as_ref().map(|own| reader.first_document(own, loads::PLUGIN_MANIFESTS));
        Some(Plugin {
            id: format!("{}@{market}", without_at(name)),
            folder,
            manifest: manifest.unwrap_or_default(),
            scope,
            source: shown_source(reader, source),
        })
    };
    within_limit(reader, ids).into_iter().filter_map(plugin).collect()
}

fn recorded_folder(reader: &Reader, client: &Client, id: &str) -> Option<String> {
    let installed = reader.settings(client.id, loads::INSTALLED_PLUGINS);
    let folder = slashed(json::text(&installed["plugins"][id], &["0.installPath", "installPath"]));
    Path::new(&folder).is_dir().then_some(folder)
}

fn cached_folder(reader: &Reader, folder: &str) -> Option<String> {
    let names = reader.names(folder);
    let is_content =
        |name: &String| name.starts_with('.') || ["plugin.json", "skills"].contains(&name.as_str());
    if names.iter().any(|name| is_content(name) && name != ".DS_Store") {
        return Some(folder.to_owned());
    }
    let newest = names.into_iter().max_by_key(|name| version_numbers(name))?;
    Some(format!("{folder}/{newest}"))
}

/// Some agents load a plugin straight from a marketplace that is a folder.
fn folder_in_market(reader: &Reader, market: &str, name: &str) -> Option<String> {
    if !Path::new(market).is_absolute() {
        return None;
    }
    let manifest = reader.first_document(market, loads::MARKET_MANIFESTS);
    let listed = manifest["plugins"].as_array()?.iter().find(|plugin| plugin["name"] == name)?;
    Some(inside(market, listed["source"].as_str()?))
}

/// A manifest's path, which is relative to `folder`.
pub(super) fn inside(folder: &str, path: &str) -> String {
    let parts = path.split(['/', '\\']).filter(|part| !["", ".", ".."].contains(part));
    std::iter::once(folder).chain(parts).collect::<Vec<_>>().join("/")
}

/// An `@` in a name would let it pass for a marketplace or a pin.
pub(super) fn without_at(name: &str) -> String {
    name.replace('@', "_")
}

/// A repository as `HOST/PATH`, without its login and query.
fn shown_source(reader: &Reader, source: &str) -> String {
    let Some((_, address)) = source.split_once("://").or(source.split_once('@')) else {
        return reader.shown(&slashed(source));
    };
    let address = address.rsplit('@').next().unwrap_or_default();
    let parts = address.split(['?', '#']).next().unwrap_or_default().split('/');
    shown_text(parts.take(3).collect::<Vec<_>>().join("/").trim_end_matches(".git"))
}

/// `target`, and its pins by version and by digest.
pub(super) fn pinned_names(target: &str, version: &str, digest: &str) -> Vec<String> {
    let mut names = vec![target.to_owned()];
    if version.starts_with(|first: char| first.is_ascii_digit()) && !version.contains('@') {
        names.push(format!("{target}@{version}"));
    }
    if !digest.is_empty() {
        names.push(format!("{target}@{digest}"));
    }
    names
}

impl Plugin {
    pub fn name(&self) -> &str {
        self.id.split('@').next().unwrap_or_default()
    }

    /// The paths that the manifest gives under `key`, and the usual ones.
    pub fn paths(&self, key: &str, usual: &[&str]) -> Vec<String> {
        let Some(folder) = &self.folder else { return Vec::new() };
        let given = &self.manifest[key];
        let given = given.as_array().map_or(std::slice::from_ref(given), Vec::as_slice);
        let all = usual.iter().copied().chain(given.iter().filter_map(Value::as_str).take(MOST_PLUGINS));
        let mut paths: Vec<String> = all.map(|path| inside(folder, path)).collect();
        paths.sort();
        paths.dedup();
        paths
    }

    pub fn describe(&self, reader: &Reader) -> Found {
        let item = Item {
            kind: ItemKind::Plugin,
            name: shown_text(self.name()),
            target: format!("plugin:{}", shown_text(&self.id)),
            version: shown_text(json::text(&self.manifest, &["version"])),
            digest: self.folder.as_ref().map(|folder| reader.folder_digest(folder)).unwrap_or_default(),
            source: self.source.clone(),
            scope: Some(self.scope),
            ..Item::default()
        };
        let identity = Identity {
            extension: pinned_names(&item.target, &item.version, &item.digest),
            server: Vec::new(),
        };
        Found { item, identity, path: self.folder.clone().unwrap_or_default(), ..Found::default() }
    }

    /// Marks `found` as something that comes with this plugin.
    pub fn adopt(&self, reader: &Reader, found: &mut Found) {
        found.item.plugin = shown_text(&self.id);
        found.item.source.clone_from(&self.source);
        found.identity.extension = self.describe(reader).identity.extension;
    }
}
