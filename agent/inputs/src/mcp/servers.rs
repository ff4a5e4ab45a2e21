//! The MCP servers in one user's settings. This runs as that user, and starts no server.

use std::io::ErrorKind;

use anyhow::{Context, Result, bail, ensure};
use hookward_adapters::json;
use hookward_adapters::mcp_files::{self, McpFile, SWITCHED_OFF, URL_KEYS};
use hookward_adapters::setup::Home;
use hookward_events::Scope;
use hookward_installer::{Format, in_place};
use hookward_platform::files;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::secrets::Secrets;
use super::{launch, target, wrap};

const FILE_BYTES: u64 = 64 << 20;
pub const MOST_SERVERS: usize = 500;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Job {
    /// With neither list, every server.
    pub agents: Vec<String>,
    pub names: Vec<String>,
    pub project: Option<String>,
    /// Whether the machine's own files count too.
    pub machine: bool,
    pub edit: Option<Edit>,
    pub dry_run: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Edit {
    /// With the path of `hookward`.
    Wrap(String),
    Unwrap,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Server {
    pub agent: String,
    /// Left for the caller to fill in.
    pub user: String,
    pub name: String,
    pub transport: String,
    pub target: String,
    pub wrapped: bool,
    pub enabled: bool,
    pub scope: Scope,
    pub path: String,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Outcome {
    /// After an edit, only those that it changed.
    pub servers: Vec<Server>,
    pub errors: Vec<String>,
    /// How many servers were in files past the limit.
    #[serde(default)]
    pub left_out: u32,
}

impl Outcome {
    pub fn failed(error: String) -> Self {
        Self { errors: vec![error], ..Self::default() }
    }
}

/// One server in a file.
pub(crate) struct Entry<'a> {
    /// The keys that lead to it.
    pub at: Vec<String>,
    pub name: &'a str,
    pub settings: &'a Value,
}

impl Job {
    pub fn run(&self, home: Home) -> Outcome {
        let is_wanted = |file: &McpFile| {
            (self.agents.is_empty() || self.agents.iter().any(|agent| agent == file.client))
                && (self.machine || file.scope != Scope::Managed)
                // A project's file is shared with other machines, and the machine's belongs to its MDM.
                && (self.edit.is_none() || file.scope == Scope::User)
        };
        let mut outcome = Outcome::default();
        for file in mcp_files::files(home, self.project.as_deref()).into_iter().filter(is_wanted) {
            if let Err(error) = self.visit(&file, &mut outcome) {
                outcome.errors.push(format!("{}: {error:#}", file.path));
            }
        }
        outcome
    }

    fn visit(&self, file: &McpFile, outcome: &mut Outcome) -> Result<()> {
        let bytes = match files::read_bounded(&file.path, FILE_BYTES) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
                return Ok(());
            }
            read => read?,
        };
        let format = Format::of(&file.path);
        let mut text = encoding_rs::UTF_8.decode(&bytes).0.into_owned();
        let document = format.parse(&text).context("its MCP servers cannot be read")?;
        let mut found = Vec::new();
        for table in file.tables {
            entries(&document, &table.split('/').collect::<Vec<_>>(), Vec::new(), &mut found);
        }
        found.retain(|entry| self.names.is_empty() || self.names.iter().any(|name| name == entry.name));
        if outcome.servers.len() + found.len() > MOST_SERVERS {
            outcome.left_out += found.len() as u32;
            bail!("it is past the limit of {MOST_SERVERS} servers");
        }
        let described = found.iter().filter_map(|entry| Some((entry, describe(entry, file)?)));
        let Some(edit) = &self.edit else {
            outcome.servers.extend(described.map(|(_, server)| server));
            return Ok(());
        };

        let mark = bytes.strip_suffix(text.as_bytes());
        let mut changed = Vec::new();
        let wrapped = matches!(edit, Edit::Wrap(_));
        for (entry, server) in described.filter(|(_, own)| own.transport == "stdio") {
            let edited = match edit {
                Edit::Wrap(program) if !server.wrapped => wrap::wrap(
                    format,
                    &text,
                    &entry.at,
                    &launch::proxy_words(program, file.client, entry.name),
                ),
                Edit::Wrap(program) if names_another_copy(entry, program) => {
                    wrap::rename_program(format, &text, &entry.at, program)
                }
                Edit::Unwrap if server.wrapped => wrap::unwrap(format, &text, &entry.at),
                _ => continue,
            };
            match edited {
                Ok(edited) => {
                    text = edited;
                    changed.push(Server { wrapped, ..server });
                }
                Err(why) => {
                    outcome.errors.push(format!("{}: `{}` was left as it is: {why}", file.path, server.name))
                }
            }
        }
        if !changed.is_empty() {
            let mark = mark.context("it is not in UTF-8, so it was left as it is")?;
            if !self.dry_run {
                save(&file.path, &bytes, &[mark, text.as_bytes()].concat())?;
            }
        }
        outcome.servers.append(&mut changed);
        Ok(())
    }
}

/// Whether a wrapped server names Hookward by a path other than `program`, such as that of an older version.
fn names_another_copy(entry: &Entry, program: &str) -> bool {
    let words = wrap::Launch::of(entry.settings).map(|launch| launch.words).unwrap_or_default();
    words.first().is_some_and(|named| named != program && std::path::Path::new(named).is_absolute())
}

fn save(path: &str, old: &[u8], new: &[u8]) -> Result<()> {
    const RACED: &str = "something else has just changed it. Try again";
    // A link into a folder of dotfiles stays a link.
    let real = std::fs::canonicalize(path)?;
    ensure!(files::read_bounded(&real, FILE_BYTES)? == old, RACED);
    let was_unchanged = match files::write_atomic(&real, new, 0o600) {
        Err(error) if in_place::can_help(&real, &error) => in_place::overwrite(&real, old, new),
        swapped => swapped.map(|()| true),
    };
    ensure!(was_unchanged.context("it cannot be written")?, RACED);
    Ok(())
}

pub(crate) fn entries<'a>(value: &'a Value, steps: &[&str], at: Vec<String>, found: &mut Vec<Entry<'a>>) {
    let below = |key: &str| [&at[..], &[key.to_owned()]].concat();
    match (steps.split_first(), value) {
        (Some((step, rest)), Value::Object(members)) => {
            for (key, member) in members.iter().filter(|(key, _)| *step == "*" || key == step) {
                entries(member, rest, below(key), found);
            }
        }
        (None, Value::Object(members)) => {
            found.extend(members.iter().map(|(name, settings)| Entry { at: below(name), name, settings }));
        }
        (None, Value::Array(items)) => found.extend(items.iter().enumerate().map(|(index, settings)| {
            Entry { at: below(&index.to_string()), name: json::text(settings, &["name"]), settings }
        })),
        _ => {}
    }
}

/// `None` for what is no server, such as an extension that is built in.
fn describe(Entry { name, settings, .. }: &Entry, file: &McpFile) -> Option<Server> {
    let words = wrap::Launch::of(settings).map(|launch| launch.words).unwrap_or_default();
    let proxy = launch::proxy_length(&words);
    let address = json::text(settings, &URL_KEYS);
    let secrets = Secrets::of(settings, &words, address);
    let (transport, target) = match json::text(settings, &["type", "transport"]) {
        _ if !words.is_empty() => ("stdio", target::of_command(words.get(proxy..)?, &secrets)),
        _ if address.is_empty() => return None,
        "sse" => ("sse", secrets.mask(&target::origin(address))),
        _ => ("http", secrets.mask(&target::origin(address))),
    };
    Some(Server {
        agent: file.client.to_owned(),
        user: String::new(),
        name: target::of_name(name, &secrets),
        transport: transport.to_owned(),
        target,
        wrapped: proxy > 0,
        enabled: SWITCHED_OFF.iter().all(|(key, off)| settings[key] != *off),
        scope: file.scope,
        path: file.path.clone(),
    })
}
