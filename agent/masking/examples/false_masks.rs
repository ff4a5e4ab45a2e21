//! Searches every text file below the given folders as if a tool had printed it, and lists what would be masked.
//!
//! `docs/masking.md` has the figures. It prints the start of each match, so give it only public files.

use std::time::{Duration, Instant};

fn main() {
    let mut files = 0;
    let mut bytes = 0;
    let mut files_with_masks = 0;
    let mut time = Duration::ZERO;
    for entry in std::env::args_os().skip(1).flat_map(walkdir::WalkDir::new).flatten() {
        if !entry.file_type().is_file() {
            continue;
        }
        let Ok(text) = std::fs::read_to_string(entry.path()) else { continue };
        let start = Instant::now();
        let secrets = hookward_masking::find(&text, &[]);
        time += start.elapsed();
        files += 1;
        bytes += text.len();
        files_with_masks += usize::from(!secrets.is_empty());
        for secret in secrets {
            let shown = hookward_events::text::cut(&text[secret.range], 60);
            println!("{}\t{shown:?}\t{}", secret.description, entry.path().display());
        }
    }
    eprintln!("{files_with_masks} of {files} files have a mask. Searched {bytes} bytes in {time:.1?}.");
}
