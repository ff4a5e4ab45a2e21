//! The effects of actions that are not command lines: file tools, patches, web requests and MCP calls.

use std::borrow::Cow;

use hookward_events::tool_name::{COMMAND_ARGUMENTS, UNLISTED, Verb, Words};
use hookward_events::{Event, EventType};
use serde_json::Value;

use crate::paths::{self, Paths};
use crate::programs::Role;
use crate::resolve::{LastLink, Resolver, Search, may_be_folder};
use crate::wildcards::Matching;
use crate::{Analysis, Effects, Machine};

/// Argument names, in lower case and without `_` or `-`.
const PATHS: &[&str] = &[
    "path",
    "paths",
    "filepath",
    "filepaths",
    "file",
    "files",
    "filename",
    "absolutepath",
    "relativepath",
    "localpath",
    "targetfile",
    "source",
    "src",
    "sourcepath",
    "oldpath",
    "attachments",
    "directory",
];
const DESTINATIONS: &[&str] = &["destination", "dest", "destinationpath", "newpath", "moveto"];
const URLS: &[&str] = &["url", "urls", "uri", "endpoint"];
const FILTERS: &[&str] = &["glob", "include", "includepattern"];
const SEARCH_FILTERS: &[&str] =
    &["glob", "globpattern", "fileglob", "filepattern", "include", "includes", "includepattern"];
const SEARCHED_FOLDERS: &[&str] = &["dirpath", "searchpath", "targetdirectory"];
const MOST_FILTERS: usize = 64;

/// The event's command line, or the one that it hands to an MCP server's shell tool.
pub(crate) fn command_line(event: &Event) -> Option<Cow<'_, str>> {
    if !event.command.is_empty() {
        return Some(Cow::Borrowed(&event.command));
    }
    let runs = event.event_type == EventType::ToolCall
        && Words::of_tool(event).runs_commands()
        && !has_own_events(event);
    if !runs {
        return None;
    }
    let words: Vec<&str> = arguments(event, COMMAND_ARGUMENTS).collect();
    (!words.is_empty()).then(|| Cow::Owned(words.join(" ")))
}

/// Whether each command, path and URL in the call's arguments is an event of its own. Finding them here too would
/// raise each finding twice.
fn has_own_events(event: &Event) -> bool {
    event.mcp_tool.is_empty() && event.has_tag(UNLISTED)
}

pub(crate) fn add_effects(
    event: &Event,
    paths: &Paths,
    machine: Option<&Machine>,
    cwd: &str,
    analysis: &mut Analysis,
) {
    if event.event_type == EventType::CommandExec {
        return;
    }
    let effects = &mut analysis.effects;
    add_written_effects(event, paths, cwd, effects);
    let resolver = Resolver::new(paths, machine);
    let words = Words::of_tool(event);
    let is_search = words.has_any(&["grep", "rg", "ripgrep"])
        || event.mcp_tool.is_empty() && words.is_any(&["searchfiles", "searchfilecontent"]);
    if is_search {
        add_search(event, &resolver, cwd, effects);
    }
    // The pattern of a search or a listing picks names, and is no list of files to read.
    let has_filter = arguments(event, FILTERS).next().is_some() && event.event_type == EventType::ToolCall;
    if is_search || has_filter || words.verb() == Some(Verb::List) {
        resolver.notes.borrow_mut().searched.extend(effects.reads.iter().cloned());
    }
    if resolver.may_add_names() {
        resolver.add_names(effects, Matching::PLAIN, LastLink::Followed);
    }
    effects.complete &= resolver.lookups.take_complete();
    analysis.has_too_many_paths |= resolver.has_skipped_path();
}

/// Adds the folders that a search tool reads. Tools differ in what they skip, so only the call's own filters count.
fn add_search(event: &Event, resolver: &Resolver, cwd: &str, effects: &mut Effects) {
    let filters: Vec<&str> = arguments(event, SEARCH_FILTERS).take(MOST_FILTERS).collect();
    let named: Vec<&str> = arguments(event, PATHS).chain(arguments(event, SEARCHED_FOLDERS)).collect();
    // A call has one event for its folder, and one more for each filter.
    let is_for_filter = filters.iter().any(|filter| event.file_path.ends_with(filter));
    let tops = match event.event_type {
        EventType::FileRead if !is_for_filter && !event.file_path.is_empty() => {
            vec![event.file_path.as_str()]
        }
        EventType::FileRead if named.is_empty() => vec!["."],
        EventType::ToolCall if has_own_events(event) && !named.is_empty() => Vec::new(),
        EventType::ToolCall if named.is_empty() && event.mcp_tool.is_empty() => vec!["."],
        EventType::ToolCall => named,
        _ => Vec::new(),
    };
    let mut search = Search::default();
    // Some tools take several patterns in one argument.
    for filter in filters.iter().flat_map(|filter| filter.split_whitespace()).take(MOST_FILTERS) {
        match filter.contains('{') {
            true => search.add_glob(filter),
            false => filter.split(',').take(MOST_FILTERS).for_each(|pattern| search.add_glob(pattern)),
        }
    }
    for top in tops {
        let shown = shown_path(top, resolver.lookups.paths(), cwd);
        resolver.search(&shown, may_be_folder(top), &search, Matching::PLAIN, effects);
    }
}

fn shown_path(path: &str, paths: &Paths, cwd: &str) -> String {
    let of_url = paths::of_file_url(path);
    let path = of_url.as_deref().unwrap_or(path);
    paths.shown(paths.absolute(if path == "~" { "~/" } else { path }, cwd, path.contains('\\')))
}

/// The effects that the call's own arguments give.
fn add_written_effects(event: &Event, paths: &Paths, cwd: &str, effects: &mut Effects) {
    let role = match event.event_type {
        EventType::ToolCall if has_own_events(event) => return,
        EventType::FileRead if event.tags.iter().any(|tag| tag == "upload") => Role::Upload,
        EventType::FileRead => Role::Read,
        EventType::FileWrite => Role::Write,
        EventType::FileDelete => Role::Delete,
        EventType::ToolCall => match Words::of_tool(event).verb() {
            Some(Verb::Upload) => Role::Upload,
            Some(Verb::Delete) => Role::Delete,
            Some(Verb::Move) => Role::Moved,
            Some(Verb::Copy) => Role::From,
            Some(Verb::Write) => Role::Write,
            Some(Verb::Read) => Role::Read,
            Some(Verb::List) | None => Role::Text,
        },
        _ => Role::Text,
    };
    let mut touch = |role: Role, path: &str| {
        let path = shown_path(path, paths, cwd);
        let lists: &mut [_] = match role {
            Role::Read | Role::From => &mut [&mut effects.reads],
            Role::Write => &mut [&mut effects.writes],
            Role::Delete => &mut [&mut effects.deletes],
            Role::Moved => &mut [&mut effects.reads, &mut effects.deletes],
            Role::Upload => &mut [&mut effects.reads, &mut effects.uploads],
            _ => &mut [],
        };
        lists.iter_mut().for_each(|list| list.push(path.clone()));
    };
    if !event.file_path.is_empty() {
        touch(role, &event.file_path);
    }
    // A typed event of a batch shares its arguments with its siblings, so only its own path counts.
    if event.event_type == EventType::ToolCall {
        arguments(event, PATHS).for_each(|path| touch(role, path));
        if role != Role::Text {
            arguments(event, DESTINATIONS).for_each(|path| touch(Role::Write, path));
        }
        for patch in arguments(event, &["patch", "patchtext", "diff", "input"]) {
            patched_files(patch).for_each(|(role, path)| touch(role, path));
        }
    }
    for filter in arguments(event, FILTERS).filter(|filter| role == Role::Read && !filter.starts_with('!')) {
        let folder = Some(event.file_path.as_str()).filter(|path| !path.is_empty());
        let folder = folder.or_else(|| arguments(event, PATHS).next()).unwrap_or(".");
        touch(Role::Read, &format!("{folder}/**/{}", filter.trim_start_matches("**/")));
    }
    let in_arguments = arguments(event, URLS).filter(|url| url.contains("://") && !has_own_events(event));
    for url in in_arguments.chain([event.url.as_str()]) {
        match paths::of_file_url(url).is_some() {
            true => touch(Role::Read, url),
            false => effects.hosts.extend(paths::host(url)),
        }
    }
}

/// The files that a unified diff or an `apply_patch` envelope writes and deletes.
pub(crate) fn patched_files(patch: &str) -> impl Iterator<Item = (Role, &str)> {
    let mut old = "";
    patch.lines().filter_map(move |line| {
        let after =
            |mark: &str| line.strip_prefix(mark).and_then(|rest| rest.split('\t').next()).map(str::trim);
        let previous = std::mem::replace(&mut old, after("--- ").unwrap_or_default());
        let new = if previous.is_empty() { None } else { after("+++ ") };
        match new {
            Some("/dev/null") => Some((Role::Delete, previous.strip_prefix("a/").unwrap_or(previous))),
            Some(new) => Some((Role::Write, new.strip_prefix("b/").unwrap_or(new))),
            None => {
                let written =
                    ["*** Add File:", "*** Update File:", "*** Move to:"].into_iter().find_map(after);
                written
                    .map(|path| (Role::Write, path))
                    .or(after("*** Delete File:").map(|path| (Role::Delete, path)))
            }
        }
    })
}

/// The strings, alone or in lists, that the call gives for any of `names`.
fn arguments<'a>(event: &'a Event, names: &'a [&str]) -> impl Iterator<Item = &'a str> {
    let is_wanted = move |key: &str| {
        let letters = key.bytes().filter(|byte| !b"_-".contains(byte)).map(|byte| byte.to_ascii_lowercase());
        names.iter().any(|name| letters.clone().eq(name.bytes()))
    };
    let values = event.tool_input.iter().filter(move |(key, _)| is_wanted(key)).map(|(_, value)| value);
    let values = values.flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
    values.filter_map(Value::as_str).filter(|text| !text.is_empty())
}
