//! What each of an agent's files should hold of ours.

use hookward_events::{Os, Scope};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::line::native;
use super::{HOOK_PROGRAM, Holds, Lists, PLUGIN_NAME, Part, Shell, View};
use crate::HookEvent;

#[derive(Clone, Debug, PartialEq)]
pub struct Want {
    pub path: String,
    pub in_home: bool,
    /// Whether the file holds the hook itself, rather than settings around it.
    pub runs_hook: bool,
    /// See [`Part::optional`].
    pub optional: bool,
    pub content: Content,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    /// A file that is ours alone. `None` means that it should not exist. A script's name says nothing of
    /// whose it is, so one that does not call us is someone else's.
    Text { text: Option<String>, script: bool },
    /// A settings file. Our entries are looked for under `zones`; no `edits` means that it should hold none.
    /// If it is `ours` alone, it holds nothing else.
    Document { zones: Vec<String>, edits: Vec<Edit>, ours: bool },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Edit {
    /// The last item of the list `at`, unless that list already has it.
    Entry { at: String, value: Value },
    /// Set, whatever was there.
    Pin { at: String, value: Value },
    /// Set if nothing is there, and kept while the file has anyone's hooks.
    Header { at: String, value: Value },
    /// Set if nothing is there.
    Offer { at: String, value: Value },
    /// A list or table of what is allowed. One that someone else has set may be narrowed, and is never widened.
    Limit { at: String, value: Value },
}

impl Edit {
    pub fn at(&self) -> &str {
        let (Edit::Entry { at, .. }
        | Edit::Pin { at, .. }
        | Edit::Header { at, .. }
        | Edit::Offer { at, .. }
        | Edit::Limit { at, .. }) = self;
        at
    }
}

impl Content {
    /// The same file with nothing of ours in it.
    pub fn withdrawn(&self) -> Content {
        match self {
            Content::Text { script, .. } => Content::Text { text: None, script: *script },
            Content::Document { zones, ours, .. } => {
                Content::Document { zones: zones.clone(), edits: Vec::new(), ours: *ours }
            }
        }
    }

    /// Whether the file's name is ours, so that nobody else has a claim on it.
    pub fn is_ours_alone(&self) -> bool {
        matches!(self, Content::Text { script: false, .. } | Content::Document { ours: true, .. })
    }

    pub fn is_wanted(&self) -> bool {
        match self {
            Content::Text { text, .. } => text.is_some(),
            Content::Document { edits, .. } => !edits.is_empty(),
        }
    }
}

impl View<'_> {
    /// Every file that this scope may use, in the order of the vendor's table.
    pub fn wants(&self) -> Vec<Want> {
        let parts = self.setup().placement(self.scope).parts;
        let usable = self.scope != Scope::Managed || self.settings.is_some() || self.uses_machine_policy();
        let mut wants: Vec<Want> = Vec::new();
        for part in parts {
            let Some(path) = self.path_of(part, parts) else { continue };
            for mut want in self.render(part, path) {
                if !(usable && (part.when)(self)) {
                    want.content = want.content.withdrawn();
                }
                match (wants.iter_mut().find(|other| other.path == want.path), want.content) {
                    (
                        Some(Want { runs_hook, content: Content::Document { zones, edits, .. }, .. }),
                        Content::Document { zones: more_zones, edits: more_edits, .. },
                    ) => {
                        *runs_hook |= want.runs_hook;
                        zones.extend(more_zones);
                        edits.extend(more_edits);
                    }
                    (_, content) => wants.push(Want { content, ..want }),
                }
            }
        }
        wants
    }

    /// With `--settings`, the hook's file moves, or all of a plugin's folder, and the other files are left out.
    fn path_of(&self, part: &Part, parts: &[Part]) -> Option<String> {
        let Some(settings) = self.settings else {
            let exists = self.setup().has_path(part.file, self.home.os) && !self.setup().needs_settings();
            return exists.then(|| self.path(part.file));
        };
        let first = parts.first()?;
        let folder = ["/hookward/", "{settings}/"].into_iter().find(|folder| first.file.contains(folder));
        match folder {
            Some(folder) => part.file.split_once(folder).map(|(_, inside)| format!("{settings}/{inside}")),
            None => (part.file == first.file).then(|| settings.to_owned()),
        }
    }

    fn render(&self, part: &Part, path: String) -> Vec<Want> {
        let file = |path, content| Want {
            path,
            in_home: part.is_in_home(),
            runs_hook: part.runs_hook(),
            optional: part.optional,
            content,
        };
        let plain = |text| Content::Text { text: Some(text), script: false };
        let json = |text: &str| serde_json::from_str(text).unwrap_or_default();
        let entries =
            |at: &dyn Fn(&str) -> String, entry: fn(&super::HookInvocation) -> Value| -> Vec<Edit> {
                self.events()
                    .into_iter()
                    .map(|event| Edit::Entry { at: at(event.name), value: self.call(event, entry) })
                    .collect()
            };
        let (zone, edits) = match part.holds {
            Holds::Text(text) => return vec![file(path, plain(text.to_owned()))],
            Holds::Plugin => {
                let sources =
                    self.vendor.plugin_files(&native(self.program, self.home.os), self.scope).into_iter();
                return sources
                    .map(|source| file(plugin_path(&path, source.path), plain(source.text)))
                    .collect();
            }
            Holds::Scripts => {
                let scripts = self.events().into_iter().map(|event| self.script(&path, event));
                return scripts
                    .map(|(path, text)| file(path, Content::Text { text: Some(text), script: true }))
                    .collect();
            }
            Holds::Hooks { under, lists, entry } => {
                (Some(under), entries(&|event| list_of(under, lists, event), entry))
            }
            Holds::Consent { list, entry } => (Some(list), entries(&|_| list.to_owned(), entry)),
            Holds::PluginUrl { list, plugin } => {
                let path = self.path(plugin).replace(' ', "%20");
                let url = format!("file:///{}", path.trim_start_matches('/'));
                (Some(list), vec![Edit::Entry { at: list.to_owned(), value: url.into() }])
            }
            Holds::PluginName { list } => {
                (Some(list), vec![Edit::Entry { at: list.to_owned(), value: PLUGIN_NAME.into() }])
            }
            Holds::Pin(at, value) => (None, vec![Edit::Pin { at: at.to_owned(), value: json(value) }]),
            Holds::ComputedPin(at, value) => {
                (None, vec![Edit::Pin { at: at.to_owned(), value: value(self) }])
            }
            Holds::Header(at, value) => (None, vec![Edit::Header { at: at.to_owned(), value: json(value) }]),
            Holds::Locks { rows, systems } => {
                let asked = self.asked_locks(rows, systems).into_iter();
                (None, asked.flat_map(|(_, edits)| edits.unwrap_or_default()).collect())
            }
            Holds::Exporter => {
                (None, self.setup().exporter.map(|exporter| exporter.edits(self, part)).unwrap_or_default())
            }
        };
        // A file that someone names is never taken over, whatever the usual one is called.
        let ours = part.file.contains("hookward") && self.settings.is_none();
        vec![file(
            path,
            Content::Document { zones: zone.map(str::to_owned).into_iter().collect(), edits, ours },
        )]
    }

    /// The script for `event`, under a name that is ours already or else free. The host runs each that it finds.
    fn script(&self, folder: &str, event: &HookEvent) -> (String, String) {
        let (extensions, text): (&[&str], _) = match self.home.os {
            Os::Windows => {
                (&[".ps1"], format!("{}\r\n", self.call(event, |call| call.line(Shell::PowerShell))))
            }
            _ => (
                &["", ".sh"],
                format!("#!/bin/sh\nexec {}\n", self.call(event, |call| call.line(Shell::Posix))),
            ),
        };
        let paths = || extensions.iter().map(|extension| format!("{folder}/{}{extension}", event.name));
        let path = paths()
            .find(|path| self.files.text(path).contains(HOOK_PROGRAM))
            .or_else(|| paths().find(|path| !self.files.exists(path)))
            .or_else(|| paths().next());
        (path.unwrap_or_default(), text)
    }
}

/// `--settings` may name a plugin's one file instead of its folder.
fn plugin_path(place: &str, name: &str) -> String {
    let is_file = place.ends_with(".js") || place.ends_with(".ts");
    if is_file { place.to_owned() } else { format!("{}/{name}", place.trim_end_matches('/')) }
}

fn list_of(under: &str, lists: Lists, event: &str) -> String {
    match lists {
        Lists::ByEvent => format!("{under}/{event}"),
        Lists::BySnakeCaseEvent => format!("{under}/{}", snake_case(event)),
        Lists::One => under.to_owned(),
    }
}

pub(crate) fn snake_case(name: &str) -> String {
    let mut snake = String::new();
    for letter in name.chars() {
        if letter.is_ascii_uppercase() && !snake.is_empty() {
            snake.push('_');
        }
        snake.push(letter.to_ascii_lowercase());
    }
    snake
}
