//! `hookward forget`: erasing a session, and making sure that its text has left the disk.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use hookward_platform::files;
use hookward_protocol::spool::{MOST_BYTES, Place};
use hookward_store::{Recorder, Store};

use crate::spools::SpoolService;
use crate::state::State;

/// How long another program's reading of the store, or writing of a spool, is waited for.
const PATIENCE: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_millis(100);

/// Gives how many records were erased. Fails for as long as a file of ours still holds any of the session.
pub fn session(state: &State, recorder: &Recorder, spools: &SpoolService, session_id: &str) -> Result<usize> {
    let id = session_id.to_owned();
    let erased = recorder.write(move |writer| writer.forget(&id))?;
    let deadline = Instant::now() + PATIENCE;
    loop {
        // Intake drops the lines of a forgotten session.
        spools.round();
        match check_forgotten(state, recorder, session_id) {
            Err(_) if Instant::now() < deadline => thread::sleep(PAUSE),
            checked => {
                let context = format!("{erased} records were erased, but the session is still on the disk");
                return checked.map(|()| erased).context(context);
            }
        }
    }
}

fn check_forgotten(state: &State, recorder: &Recorder, session_id: &str) -> Result<()> {
    recorder.purge_erased_text()?;
    let quoted_id = serde_json::to_vec(session_id)?;
    for path in Place::all(&state.layout).flat_map(Place::files) {
        if file_holds(&path, &quoted_id, MOST_BYTES) {
            bail!(
                "the spool {} holds calls of it, and cannot be taken in now. Run this again, or delete that file",
                path.display()
            );
        }
    }
    for path in damaged_stores(state) {
        if file_holds(&path, &quoted_id, u64::MAX) {
            bail!("a damaged store that was set aside holds records of it. Delete {}", path.display());
        }
    }
    Ok(())
}

fn damaged_stores(state: &State) -> Vec<PathBuf> {
    let entries = fs::read_dir(&state.layout.state).into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter(|path| Store::is_set_aside(path)).collect()
}

/// A file that cannot be opened is gone, or is not one that Hookward wrote.
fn file_holds(path: &Path, needle: &[u8], most_bytes: u64) -> bool {
    let found = files::open_unlinked(path).and_then(|file| holds(file.take(most_bytes), needle));
    found.unwrap_or(false)
}

fn holds(mut input: impl Read, needle: &[u8]) -> io::Result<bool> {
    const CHUNK_BYTES: u64 = 64 * 1024;
    let mut window = Vec::new();
    while input.by_ref().take(CHUNK_BYTES).read_to_end(&mut window)? > 0 {
        if memchr::memmem::find(&window, needle).is_some() {
            return Ok(true);
        }
        // The end stays, since a match may begin there.
        window.drain(..window.len().saturating_sub(needle.len()));
    }
    Ok(false)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_found_across_the_end_of_a_chunk() {
        for start in 65_528..65_538 {
            let input = [vec![b' '; start], b"needle".to_vec()].concat();
            assert!(holds(input.as_slice(), b"needle").unwrap());
            assert!(!holds(input.as_slice(), b"needles").unwrap());
        }
    }
}
