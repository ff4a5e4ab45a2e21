//! `hookward hold-protected-files`, which runs as one user. Root opens nothing in a home, so this child finds the
//! files and points a descriptor at each, and the guard takes those.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use hookward_adapters::model_credentials::model_service_of;
use hookward_adapters::setup::Home;
use hookward_adapters::{VENDORS, Vendor};
use hookward_events::Os;
use hookward_platform::files;
use hookward_platform::linux::opens::point_at;
use hookward_platform::user_child::child;

use super::messages::{Held, Holding};
use crate::protect::find::{self, Search};

/// The daemon ends this child much sooner, unless the daemon has died.
const LONGEST_HOLD: Duration = Duration::from_secs(30);
const SETTINGS_BYTES: u64 = 1 << 20;

pub fn serve_holder() -> Result<()> {
    let search: Search = child::question()?;
    let found = find::protected_files(&search);
    let mut holding = Holding { pid: std::process::id(), held: Vec::new(), is_cut_short: found.is_cut_short };
    let mut open: Vec<File> = Vec::new();
    let mut hold = |path: &Path, held: Held| match point_at(path) {
        Ok(file) => {
            holding.held.push(Held {
                descriptor: file.as_raw_fd(),
                path: path.to_string_lossy().into(),
                ..held
            });
            open.push(file);
        }
        Err(error) => holding.is_cut_short |= error.kind() != std::io::ErrorKind::NotFound,
    };
    for path in found.files.keys() {
        hold(path, Held { needed_by: agents_that_need(path, &search.home), ..Held::default() });
    }
    // A file that a link leads to is replaced in its own folder.
    let of_targets =
        found.files.keys().filter(|path| path.is_symlink()).filter_map(|path| target_folder(path));
    for folder in found.folders.iter().cloned().chain(of_targets).collect::<BTreeSet<_>>() {
        hold(&folder, Held { is_folder: true, ..Held::default() });
    }
    child::answer(&holding)?;
    std::thread::sleep(LONGEST_HOLD);
    Ok(())
}

fn target_folder(link: &Path) -> Option<PathBuf> {
    Some(link.canonicalize().ok()?.parent()?.to_owned())
}

fn agents_that_need(path: &Path, home: &str) -> Vec<String> {
    let home = Home { os: Os::HOST, path: home, env: &[] };
    let written = path.to_string_lossy();
    let env_file = if path.ends_with(".env") { text_of(path) } else { String::new() };
    let needs = |vendor: &&&Vendor| {
        let in_own_folder = written.strip_prefix(&vendor.setup.root(home));
        let has_folder = !vendor.setup.root.default.on(home.os).is_empty();
        (has_folder && in_own_folder.is_some_and(|rest| rest.starts_with(['/', '.'])))
            || vendor.finds_its_key_in(&env_file)
            || model_service_of(&written).is_some_and(|service| settings_name(vendor, service, home))
    };
    let in_terminal = VENDORS.iter().filter(|vendor| !vendor.setup.in_terminal.is_empty());
    in_terminal.filter(needs).map(|vendor| vendor.id.to_owned()).collect()
}

/// Whether the user's or the machine's settings for this agent have that word.
fn settings_name(vendor: &Vendor, word: &str, home: Home) -> bool {
    let folders = [vendor.setup.root(home), vendor.setup.managed_folder.on(home.os).to_owned()];
    let has_word = |file: &Path| text_of(file).to_ascii_lowercase().contains(word);
    let mut settings = folders.iter().flat_map(|folder| entries_of(Path::new(folder)));
    settings.any(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        vendor.may_select_model_in(&name)
            && (has_word(&path) || entries_of(&path).any(|file| has_word(&file)))
    })
}

fn entries_of(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    const MOST_ENTRIES: usize = 256;
    fs::read_dir(folder).into_iter().flatten().flatten().take(MOST_ENTRIES).map(|entry| entry.path())
}

fn text_of(path: &Path) -> String {
    String::from_utf8_lossy(&files::read_bounded(path, SETTINGS_BYTES).unwrap_or_default()).into_owned()
}
