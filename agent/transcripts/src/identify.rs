//! Tells whose transcript a file is, when it was named and not found in a home.

use std::io::Read;
use std::path::{Component, Path};

use anyhow::{Context, bail};
use hookward_adapters::setup::Home;
use hookward_adapters::transcript::{Layout, Object};
use hookward_adapters::{VENDORS, Vendor};
use hookward_events::Os;
use hookward_platform::files;

use crate::find::{Found, Kind};
use crate::read::database::Database;
use crate::read::{document, lines};

/// How much of a file's start is searched for a telling line.
const HEAD_BYTES: u64 = 2 * 1024 * 1024;
const SQLITE_MAGIC: &[u8] = b"SQLite format 3\0";

/// Refuses an id that is no agent with a known format.
pub fn check_agent(agent: &str) -> Result<String, String> {
    let known: Vec<_> = crate::find::agents().collect();
    match known.iter().find(|id| id.eq_ignore_ascii_case(agent)) {
        Some(&id) => Ok(id.to_owned()),
        None => Err(format!("no transcripts of `{agent}` can be read; choose from: {}", known.join(", "))),
    }
}

/// The kind of a file that lies where its agent keeps it, in this home or in a copy of any home.
pub(crate) fn by_place(path: &Path) -> Option<Kind> {
    let path = std::path::absolute(path).ok()?;
    Kind::all().filter(|kind| kind.is_named(&path)).find(|kind| {
        Os::ALL.iter().filter_map(|&os| kind.folder(Home { os, path: "", env: &[] })).any(|(start, rest)| {
            let pattern = start.join(rest.trim_start_matches('/'));
            let depth = kind.source.map_or(0, |source| source.depth);
            path.ancestors().skip(1).take(depth).any(|folder| ends_with(folder, &pattern))
        })
    })
}

/// Whether the file lies in an agent's own folder, which holds indexes and logs too.
pub(crate) fn is_in_agents_folder(path: &Path) -> bool {
    Kind::all().any(|kind| is_in_folder_of(kind.vendor, path))
}

/// Whether an agent keeps this file beside a transcript that holds the same.
pub(crate) fn only_repeats(path: &Path) -> bool {
    VENDORS.iter().any(|vendor| {
        let names = vendor.transcripts.map_or(&[][..], |known| known.repeats);
        names.iter().any(|name| path.ends_with(name)) && is_in_folder_of(vendor, path)
    })
}

fn is_in_folder_of(vendor: &Vendor, path: &Path) -> bool {
    let root = vendor.setup.root(Home { os: Os::HOST, path: "", env: &[] });
    path.ancestors().any(|folder| ends_with(folder, Path::new(&root)))
}

fn ends_with(folder: &Path, pattern: &Path) -> bool {
    let mut parts = folder.iter().rev();
    let wanted = pattern.components().rev().filter(|part| matches!(part, Component::Normal(_)));
    wanted
        .map(Component::as_os_str)
        .all(|wanted| parts.next().is_some_and(|part| wanted == "*" || wanted == part))
}

/// The kind of a file by what it holds. Where several agents share the format, `agent` decides.
pub(crate) fn by_content(path: &Path, agent: Option<&str>) -> anyhow::Result<Option<Kind>> {
    let mut kinds: Vec<_> = Kind::all().collect();
    kinds.sort_by_key(|kind| {
        let is_derived = kind.vendor.transcripts.is_some_and(|known| known.is_derived);
        (Some(kind.vendor.id) != agent, !(kind.is_named(path) && is_distinctive(path)), is_derived)
    });
    let has_parts = |kind: &&Kind| match kind.format.layout {
        Layout::Parts { folder, .. } => kind.is_named(path) && path.with_file_name(folder).is_dir(),
        _ => false,
    };
    if let Some(kind) = kinds.iter().find(has_parts) {
        return Ok(Some(*kind));
    }
    let mut head = Vec::new();
    lines::text_of(files::open_regular(path)?, path)?.take(HEAD_BYTES).read_to_end(&mut head)?;
    if head.starts_with(SQLITE_MAGIC) {
        let database = Database::open(path)?;
        let fits = |kind: &Kind| matches!(kind.format.layout, Layout::Table { query, .. } if database.connection.prepare(query).is_ok());
        return Ok(kinds.into_iter().find(fits));
    }
    let recognise = |record: Object, wanted: fn(Layout) -> bool| {
        kinds.iter().copied().find(|kind| wanted(kind.format.layout) && (kind.format.recognises)(&record))
    };
    let head = encoding_rs::UTF_8.decode(&head).0;
    let is_lines = |layout| matches!(layout, Layout::Lines | Layout::LinesNamedLast(_));
    let by_line = head.lines().filter_map(Object::parse).find_map(|line| recognise(line, is_lines));
    // The header of a journal is also how the same chat begins as one document.
    if by_line.is_some() && head.trim().contains('\n') || !head.trim_start().starts_with(['{', '[']) {
        return Ok(by_line);
    }
    let text = document::text(path)?;
    let mut records = Object::parse_all(&text).into_iter().flatten();
    Ok(records.find_map(|record| recognise(record, |layout| matches!(layout, Layout::Document))).or(by_line))
}

/// Any agent's file may end in `.jsonl`.
fn is_distinctive(path: &Path) -> bool {
    !path.extension().is_some_and(|ending| ending == "jsonl" || ending == "zst")
}

/// The file at `path`, which a person named.
pub(crate) fn named(path: &Path, agent: Option<&str>) -> anyhow::Result<Found> {
    let cannot_read = || format!("cannot read {}", path.display());
    let kind = match by_place(path) {
        Some(kind) => Some(kind),
        None => by_content(path, agent).with_context(cannot_read)?,
    };
    let Some(kind) = kind else {
        bail!(
            "{}: unknown format; name a session file, database or export that an agent wrote",
            path.display()
        );
    };
    if let Some(agent) = agent.filter(|agent| *agent != kind.vendor.id) {
        bail!("{} was written by {}, not {agent}; leave out --agent", path.display(), kind.vendor.id);
    }
    files::open_regular(path).with_context(cannot_read)?;
    kind.found(path).with_context(cannot_read)
}
