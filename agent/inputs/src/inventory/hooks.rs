//! The hooks that others have set up.

use hookward_adapters::mcp_files::URL_KEYS;
use hookward_adapters::setup::{HOOK_PROGRAM, Owner};
use hookward_adapters::{VENDORS, json, loads};
use hookward_events::inventory::{Item, ItemKind, UNIDENTIFIED};
use serde_json::{Value, json};

use super::plugins::Plugin;
use super::reader::{Place, Reader, Setting, shown_text};
use super::scripts::Script;
use super::servers::name_subject;
use super::{Client, Found, MOST_ITEMS};
use crate::mcp::identity::{self, Subject};
use crate::mcp::secrets::Secrets;
use crate::mcp::target;

const COMMAND_KEYS: [&str; 5] = ["command", "bash", "exec", "powershell", "action.command"];
/// For a single list of hooks, in which each names its event.
const EVENT_KEYS: [&str; 3] = ["event", "trigger", "type"];

pub(super) fn all(reader: &Reader, client: &Client, plugins: &[Plugin]) -> Vec<Found> {
    let Some(vendor) = hookward_adapters::vendor(client.id) else { return Vec::new() };
    let mut found = Vec::new();
    let mut seen = Vec::new();
    for (template, under) in vendor.hook_files() {
        for place in reader.places(client, [&template]) {
            let key = (place.path.clone(), under);
            let is_shared = !template.starts_with("{root}");
            if !seen.contains(&key) && (client.is_installed || !is_shared) {
                let document = reader.document(&place.path);
                let file = HookFile { reader, place, plugin: None };
                file.add_hooks(document.pointer(under).unwrap_or_default(), &mut found);
                seen.push(key);
            }
        }
    }
    for plugin in plugins {
        let file = |path: &str| {
            let place = Place { path: path.to_owned(), scope: plugin.scope, project: None };
            HookFile { reader, place, plugin: Some(plugin) }
        };
        let inline = &plugin.manifest["hooks"];
        file(plugin.folder.as_deref().unwrap_or_default())
            .add_hooks(inline.get("hooks").unwrap_or(inline), &mut found);
        for path in plugin.paths("hooks", loads::PLUGIN_HOOK_FILES) {
            file(&path).add_hooks(&reader.document(&path)["hooks"], &mut found);
        }
    }
    found
}

struct HookFile<'a> {
    reader: &'a Reader<'a>,
    place: Place,
    plugin: Option<&'a Plugin>,
}

impl HookFile<'_> {
    /// `hooks` has a list for each event, or is one list.
    fn add_hooks(&self, hooks: &Value, found: &mut Vec<Found>) {
        let items = |list: &'_ Value| list.as_array().cloned().unwrap_or_default();
        let by_event = hooks.as_object().into_iter().flatten().map(|(event, list)| (event.as_str(), list));
        for (event, list) in by_event.chain([("", hooks)]) {
            for entry in items(list) {
                let event = if event.is_empty() { json::text(&entry, &EVENT_KEYS) } else { event };
                for handler in items(&entry["hooks"]).iter().chain([&entry]) {
                    if found.len() <= MOST_ITEMS && !is_ours(handler) {
                        found.extend(self.describe(event, handler));
                    }
                }
            }
        }
    }

    fn describe(&self, event: &str, handler: &Value) -> Option<Found> {
        let line = command_line(handler);
        let url = json::text(handler, &URL_KEYS);
        if line.is_empty() && url.is_empty() {
            return None;
        }
        let words = shlex::split(&if cfg!(windows) { line.replace('\\', "/") } else { line.clone() })
            .unwrap_or_default();
        let secrets = Secrets::of(handler, &words, url);
        let setting = Setting {
            reader: self.reader,
            project: self.place.project.as_deref(),
            plugin_folder: self.plugin.and_then(|plugin| plugin.folder.as_deref()),
        };
        let mut item = Item {
            kind: ItemKind::Hook,
            name: shown_text(event),
            source: self.reader.shown(&self.place.path),
            scope: Some(self.place.scope),
            ..Item::default()
        };
        let address = if line.is_empty() { json!({"url": url}) } else { Value::Null };
        let mut scripts = Vec::from_iter(Script::line(&self.place.path, &line));
        match identity::identify(&address, &words, &setting).map(|launched| launched.subject) {
            Some(subject) => {
                name_subject(self.reader, &subject, &secrets, &mut item);
                if let Subject::File(path) = &subject {
                    scripts.extend(Script::in_file(path));
                }
            }
            None => item.target = target::of_command(&words, &secrets),
        }
        if item.target.is_empty() {
            item.target = UNIDENTIFIED.to_owned();
        }
        let mut found =
            Found { item, path: self.place.path.clone(), scripts: Some(scripts), ..Found::default() };
        if let Some(plugin) = self.plugin {
            plugin.adopt(self.reader, &mut found);
        }
        Some(found)
    }
}

/// A hook with `args` is started without a shell. This gives the line that does the same.
fn command_line(handler: &Value) -> String {
    let command = json::text(handler, &COMMAND_KEYS);
    let Some(arguments) = handler["args"].as_array().filter(|_| !command.is_empty()) else {
        return command.to_owned();
    };
    shlex::try_join(std::iter::once(command).chain(arguments.iter().filter_map(Value::as_str)))
        .unwrap_or_default()
}

/// An agent may read the file in which another agent has our hook.
fn is_ours(handler: &Value) -> bool {
    command_line(handler).contains(HOOK_PROGRAM)
        && VENDORS.iter().any(|vendor| Owner { agent: vendor.id.to_owned(), scope: None }.owns(handler))
}
