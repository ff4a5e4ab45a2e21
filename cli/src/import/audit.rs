//! Audit files, for `hookward import`.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use hookward_adapters::audit;
use hookward_platform::files;
use hookward_transcripts::{Ran, Sighting};

const FILE_BYTES: u64 = 256 << 20;
/// Enough for the first record, which tells what kind of file this is.
const START_BYTES: u64 = 1 << 20;
const KEY_BYTES: u64 = 64 << 10;

/// `None` if `path` is another kind of file. One that fails its own check gives nothing at all.
pub fn read(path: &Path, key: Option<&Path>) -> Result<Option<Vec<Sighting>>> {
    let mut start = Vec::new();
    let readable = files::open_regular(path).and_then(|file| file.take(START_BYTES).read_to_end(&mut start));
    if key.is_none() && readable.is_err() {
        return Ok(None);
    }
    readable?;
    if !audit::is_audit_file(&encoding_rs::UTF_8.decode(&start).0) {
        ensure!(key.is_none(), "it is no audit file, so `--key` can prove nothing of it");
        return Ok(None);
    }
    let read_key = |path: &Path| {
        files::read_bounded(path, KEY_BYTES)
            .with_context(|| format!("cannot read the key {}", path.display()))
    };
    let key = key.map(read_key).transpose()?;
    let bytes = files::read_bounded(path, FILE_BYTES)?;
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    // A key is any bytes, and an editor adds a line end to one that is text.
    let as_typed =
        key.as_deref().map(|own| encoding_rs::UTF_8.decode(own).0.trim_end_matches(['\r', '\n']).to_owned());
    let events = audit::read(&text, key.as_deref()).or_else(|first| match &as_typed {
        Some(typed) if first.0 == 1 => audit::read(&text, Some(typed.as_bytes())),
        _ => Err(first),
    });
    let events = events.map_err(|(line, why)| anyhow!("line {line}: {why}. Nothing was imported"))?;
    Ok(Some(
        events
            .into_iter()
            .map(|event| Sighting { event, ran: Ran::Unknown, truncated: true, ..Sighting::default() })
            .collect(),
    ))
}
