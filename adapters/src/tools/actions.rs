//! What one row of a tool table finds in a call's arguments.

use std::borrow::Cow;

use hookward_events::EventType::{self, CommandExec, FileDelete, FileRead, FileWrite, NetworkIndicator};
use hookward_events::text;
use serde_json::Value;

use super::patch::{self, PatchedFile};
use super::{Kind, Tool, paths};
use crate::json;
use crate::protocol::{Keys, LABEL_BYTES};

pub(super) const MOST_ACTIONS: usize = 10_000;
/// The most text in the actions of one call, after the first. A small payload can stand for far more.
const MOST_BYTES: usize = 8 << 20;

/// Where tools keep the text that they write.
pub(super) const NEW_TEXT: Keys = &[
    "content",
    "new_string",
    "file_text",
    "file_content",
    "new_str",
    "new_text",
    "newString",
    "new_source",
    "edits.new_string",
    "edits.newText",
    "str_replace_entries.new_str",
    "CodeContent",
    "ReplacementContent",
];

#[derive(Clone)]
pub(crate) struct Action<'a> {
    pub event_type: EventType,
    /// The command, path or URL.
    pub subject: Cow<'a, str>,
    pub folder: Cow<'a, str>,
    pub new_text: Vec<&'a str>,
}

impl<'a> Action<'a> {
    pub fn new(event_type: EventType, subject: impl Into<Cow<'a, str>>) -> Self {
        Self { event_type, subject: subject.into(), folder: "".into(), new_text: Vec::new() }
    }
}

/// Counts a call's actions against its limits.
pub(super) struct ActionLimits {
    /// What each event copies besides its action.
    context_bytes: usize,
    actions: usize,
    bytes: usize,
}

impl ActionLimits {
    pub fn new(context_bytes: usize) -> Self {
        Self { context_bytes, actions: 0, bytes: 0 }
    }

    /// Counts `action`. Gives the limit that it goes past, if any.
    pub fn spend(&mut self, action: &Action) -> Result<(), &'static str> {
        if self.actions > 0 {
            self.bytes += self.context_bytes + action.subject.len() + action.folder.len();
        }
        self.actions += 1;
        match self {
            Self { actions, .. } if *actions > MOST_ACTIONS => Err("the call holds more than 10,000 actions"),
            Self { bytes, .. } if *bytes > MOST_BYTES => Err("the call's actions come to more than 8 MiB"),
            _ => Ok(()),
        }
    }
}

/// Stops after the first action that is past a limit, which is kept so that the limit is noticed.
pub(super) fn bounded<'a>(actions: impl IntoIterator<Item = Action<'a>>) -> Vec<Action<'a>> {
    let mut allowance = ActionLimits::new(0);
    let mut kept = Vec::new();
    for action in actions {
        let is_past_limit = allowance.spend(&action).is_err();
        kept.push(action);
        if is_past_limit {
            break;
        }
    }
    kept
}

impl Tool {
    /// Whether a call in which this row finds nothing is a call that we failed to read.
    pub(super) fn needs_a_subject(&self) -> bool {
        !matches!(self.kind, Kind::Search(_) | Kind::Upload | Kind::Web | Kind::Computed(_) | Kind::Plain(_))
    }

    pub(super) fn actions<'a>(&self, arguments: &'a Value) -> Vec<Action<'a>> {
        let texts = || strings(arguments, self.keys);
        let each = |event_type| bounded(texts().into_iter().map(|text| Action::new(event_type, text)));
        let mut actions = match self.kind {
            Kind::Shell | Kind::PatchingShell => {
                let given = self.keys.iter().filter_map(|key| json::at(arguments, key));
                given.filter_map(command_line).flat_map(|line| self.command(line)).collect()
            }
            Kind::Commands => bounded(batch(arguments, self.keys).map(|line| Action::new(CommandExec, line))),
            Kind::Code(interpreter) => {
                let run = |code| Action::new(CommandExec, format!("{interpreter} {}", quoted([code])));
                bounded(texts().into_iter().map(run))
            }
            Kind::Read | Kind::Upload => each(FileRead),
            Kind::Search(patterns) => {
                let under = texts().first().copied().unwrap_or("");
                let narrowed =
                    strings(arguments, patterns).into_iter().map(|pattern| paths::join(under, pattern));
                bounded(each(FileRead).into_iter().chain(narrowed.map(|path| Action::new(FileRead, path))))
            }
            Kind::Write => {
                let mut writes = each(FileWrite);
                if let [only] = writes.as_mut_slice() {
                    only.new_text = strings(arguments, NEW_TEXT);
                }
                writes
            }
            Kind::Delete => each(FileDelete),
            Kind::Patch => bounded(texts().into_iter().flat_map(patched)),
            Kind::Fetch | Kind::Web => each(NetworkIndicator),
            Kind::FetchFromText => {
                bounded(texts().into_iter().flat_map(urls).map(|url| Action::new(NetworkIndicator, url)))
            }
            Kind::Computed(actions) => bounded(actions(arguments)),
            Kind::Plain(_) => Vec::new(),
        };
        if actions.is_empty() && matches!(self.kind, Kind::Web | Kind::FetchFromText) {
            actions.push(Action::new(NetworkIndicator, ""));
        }
        let folder = text::cut(json::text(arguments, self.folder), LABEL_BYTES);
        if folder.is_empty() {
            return actions;
        }
        bounded(actions.into_iter().map(|action| match &*action.folder {
            "" => Action { folder: folder.into(), ..action },
            within => Action { folder: paths::join(folder, within).into(), ..action },
        }))
    }

    fn command<'a>(&self, line: Cow<'a, str>) -> Vec<Action<'a>> {
        if let (Kind::PatchingShell, Cow::Borrowed(line)) = (self.kind, &line)
            && let Some(heredoc) = patch::heredoc(line)
        {
            let files = patched(heredoc.patch).map(|file| Action { folder: heredoc.folder.into(), ..file });
            return std::iter::once(Action::new(CommandExec, heredoc.command)).chain(files).collect();
        }
        vec![Action::new(CommandExec, line)]
    }
}

fn values(arguments: &Value, keys: Keys) -> Vec<&Value> {
    let mut found = Vec::new();
    keys.iter().for_each(|key| json::each(arguments, key, &mut found));
    found
}

fn strings(arguments: &Value, keys: Keys) -> Vec<&str> {
    values(arguments, keys).into_iter().filter_map(Value::as_str).filter(|text| !text.is_empty()).collect()
}

pub(super) fn patched(text: &str) -> impl Iterator<Item = Action<'_>> {
    patch::changes(text).into_iter().map(|change| match change {
        PatchedFile::Write { path, hunks } => {
            Action { new_text: vec![hunks], ..Action::new(FileWrite, path) }
        }
        PatchedFile::Delete { path } => Action::new(FileDelete, path),
    })
}

/// A command as a shell would be given it. An agent's own `bash -lc SCRIPT` gives the script, as hooks do.
pub(super) fn command_line(command: &Value) -> Option<Cow<'_, str>> {
    let Value::Array(words) = command else { return command.as_str().map(Cow::Borrowed) };
    let words: Vec<&str> = words.iter().filter_map(Value::as_str).collect();
    match words.as_slice() {
        [] => None,
        [program, "-c" | "-lc", script]
            if matches!(program.rsplit('/').next(), Some("bash" | "sh" | "zsh")) =>
        {
            Some(Cow::Borrowed(script))
        }
        _ => Some(Cow::Owned(quoted(words))),
    }
}

fn batch(arguments: &Value, keys: Keys) -> impl Iterator<Item = Cow<'_, str>> {
    let listed = values(arguments, keys).into_iter();
    listed.chain([arguments]).filter_map(|entry| {
        let Value::Object(_) = entry else { return entry.as_str().map(Cow::Borrowed) };
        let program = Some(json::text(entry, &["command", "cmd"])).filter(|program| !program.is_empty())?;
        let args = strings(entry, &["args"]);
        Some(if args.is_empty() { program.into() } else { quoted([program].into_iter().chain(args)).into() })
    })
}

pub(crate) fn quoted<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    let is_plain = |word: &str| word.chars().all(|c| c.is_alphanumeric() || "_-./=:,@%+".contains(c));
    let spelled = words.into_iter().map(|word| match word {
        _ if !word.is_empty() && is_plain(word) => word.to_owned(),
        _ => format!("'{}'", word.replace('\'', r"'\''")),
    });
    spelled.collect::<Vec<_>>().join(" ")
}

fn urls(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || "<>\"`".contains(c)).filter_map(|word| {
        let (before, _) = word.split_once("://")?;
        let start = before.trim_end_matches(|c: char| c.is_ascii_alphabetic()).len();
        Some(word.get(start..)?.trim_end_matches(['.', ',', ';', ':', '!', '?', ')', ']', '\'']))
    })
}
