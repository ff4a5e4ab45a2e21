//! One user's kit on the disk.
//!
//! `containers/NAME/` is open to that user alone. Their containers mount its `kit/`, which is open to any id that they run as.
//! Each file is made beside the kit, where no container can reach it, and is then moved in.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use hookward_adapters::setup::HOOK_PROGRAM;
use hookward_platform::linux::shared_folder::SharedFolder;
use hookward_platform::socket::{self, Listener};
use hookward_platform::users::{self, User};
use hookward_platform::{files, random};
use hookward_protocol::spool::{LOSSES, RECORDS};

use super::contents::Contents;
use crate::containers::KitFolders;
use crate::programs;
use crate::state::State;

pub const KITS: &str = "containers";
pub const KIT_FOLDER: &str = "kit";
const SOCKET: &str = "socket";
/// The list of the files that were last written, so that those no longer wanted can go.
const WRITTEN: &str = "written.json";
/// A container can make any number, and the rest wait for the next round.
const SPOOLS_AT_ONCE: usize = 100;

/// The users who have a kit.
pub fn owners(state: &State) -> Vec<User> {
    let entries = fs::read_dir(state.path(KITS)).into_iter().flatten().flatten();
    let user_named = |name: &str| users::by_name(name).or_else(|| name.parse().ok().map(users::by_id));
    entries.filter_map(|entry| user_named(entry.file_name().to_str()?)).collect()
}

pub struct Kit<'a> {
    state: &'a State,
    user: &'a User,
    outer: SharedFolder,
    shared: SharedFolder,
}

impl<'a> Kit<'a> {
    /// Makes its folders if need be.
    pub fn open(state: &'a State, user: &'a User) -> Result<Self> {
        let name = &user.name;
        ensure!(!name.starts_with('.') && !name.contains(['/', ',']), "no mount can have the name {name:?}");
        files::create_dirs(state.path(KITS), 0o755)?;
        let folder = state.path(KITS).join(name);
        files::create_dirs(&folder, 0o700)?;
        let outer = SharedFolder::open(&folder)?;
        if user.id != users::current().id {
            outer.open_only_to(user.id)?;
        }
        let shared = outer.folder(KIT_FOLDER, 0o755)?;
        Ok(Self { state, user, outer, shared })
    }

    pub fn folders(&self) -> Result<KitFolders> {
        let etc = self.shared.folder("etc", 0o755)?;
        let names =
            fs::read_dir(etc.entry("."))?.flatten().filter_map(|entry| entry.file_name().into_string().ok());
        // A container may have added one, whose name would then go into a command line.
        let is_plain = |name: &String| name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-');
        let mut policy_folders: Vec<String> = names.filter(is_plain).collect();
        policy_folders.sort();
        Ok(KitFolders { kit: self.state.path(KITS).join(&self.user.name).join(KIT_FOLDER), policy_folders })
    }

    /// [`Self::fill`] gives the socket a second name in the kit.
    pub fn listen(&self) -> io::Result<Listener> {
        socket::listen(&self.outer.entry(SOCKET), true)
    }

    pub fn fill(&self, contents: &Contents) -> Result<()> {
        let inode =
            |folder: &SharedFolder| fs::symlink_metadata(folder.entry(SOCKET)).map(|found| found.ino());
        if inode(&self.shared).ok() != Some(inode(&self.outer)?) {
            self.put(Path::new(SOCKET), |draft| fs::hard_link(self.outer.entry(SOCKET), draft))?;
        }
        for name in ["hookward", HOOK_PROGRAM] {
            self.copy_program(name)?;
        }
        for name in &contents.policy_folders {
            self.folder(&Path::new("etc").join(name))?;
        }
        self.write_files(contents)
    }

    pub fn write_files(&self, contents: &Contents) -> Result<()> {
        let list = self.outer.entry(WRITTEN);
        let before: Vec<PathBuf> =
            serde_json::from_slice(&fs::read(&list).unwrap_or_default()).unwrap_or_default();
        let wanted = Vec::from_iter(contents.files.keys().cloned());
        for (path, file) in &contents.files {
            let (_folder, entry) = self.place_of(path)?;
            let old = files::open_unlinked(&entry).and_then(|old| read_start(old, file.bytes.len() + 1));
            if old.ok().as_ref() != Some(&file.bytes) {
                self.put(path, |draft| {
                    File::create_new(draft)?.write_all(&file.bytes)?;
                    files::set_mode(draft, file.mode)
                })?;
            }
        }
        for path in before.iter().filter(|path| !wanted.contains(path)) {
            let (_folder, entry) = self.place_of(path)?;
            // It may be gone already.
            let _ = fs::remove_file(entry);
        }
        if before != wanted {
            fs::write(list, serde_json::to_vec(&wanted)?)?;
        }
        Ok(())
    }

    /// Moves what the containers' fallback has left into the user's own spool. Intake goes by a file's owner.
    pub fn pass_on_spools(&self) -> Result<()> {
        let spool = self.folder(Path::new("state"))?.folder("spool", 0o1777)?;
        let entries = fs::read_dir(spool.entry("."))?.flatten();
        let kinds = entries.filter_map(|entry| {
            let path = entry.path();
            let kind = [RECORDS, LOSSES]
                .into_iter()
                .find(|kind| path.extension().is_some_and(|own| own == *kind))?;
            (entry.file_type().ok()?.is_file() && files::open_unlinked(&path).is_ok()).then_some((path, kind))
        });
        for (path, kind) in kinds.take(SPOOLS_AT_ONCE) {
            let draft = self.draft();
            fs::rename(path, &draft)?;
            // It is opened again, since something else may have taken its name meanwhile.
            match files::open_unlinked(&draft) {
                Ok(file) => {
                    fchown(&file, Some(self.user.id), None)?;
                    files::set_mode(&draft, 0o600)?;
                    let name = format!("{}.{}.{kind}", self.user.id, random::hex(8));
                    fs::rename(&draft, self.state.layout.spools().join(name))?;
                }
                Err(_) => _ = fs::remove_file(&draft),
            }
        }
        Ok(())
    }

    fn copy_program(&self, name: &str) -> Result<()> {
        let source = programs::path(name)?;
        let original = fs::metadata(&source)?;
        let modified = original.modified()?;
        let path = Path::new("bin").join(name);
        let (_folder, entry) = self.place_of(&path)?;
        let is_current =
            |copy: fs::Metadata| copy.len() == original.len() && copy.modified().ok() == Some(modified);
        if fs::symlink_metadata(entry).is_ok_and(is_current) {
            return Ok(());
        }
        self.put(&path, |draft| {
            fs::copy(&source, draft)?;
            File::open(draft)?.set_modified(modified)?;
            files::set_mode(draft, 0o755)
        })
    }

    fn draft(&self) -> PathBuf {
        self.outer.entry(format!("draft-{}", random::hex(8)))
    }

    fn put(&self, path: &Path, make: impl FnOnce(&Path) -> io::Result<()>) -> Result<()> {
        let draft = self.draft();
        let (_folder, entry) = self.place_of(path)?;
        let placed = make(&draft).and_then(|()| fs::rename(&draft, entry));
        Ok(placed.inspect_err(|_| _ = fs::remove_file(&draft))?)
    }

    /// The path is good only while the folder is kept.
    fn place_of(&self, path: &Path) -> Result<(SharedFolder, PathBuf)> {
        let folder = self.folder(path.parent().unwrap_or(Path::new("")))?;
        let entry = folder.entry(path.file_name().unwrap_or_default());
        Ok((folder, entry))
    }

    fn folder(&self, path: &Path) -> Result<SharedFolder> {
        let top = self.outer.folder(KIT_FOLDER, 0o755)?;
        Ok(path.iter().try_fold(top, |folder, name| folder.folder(name, 0o755))?)
    }
}

fn read_start(file: File, most: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    io::Read::read_to_end(&mut io::Read::take(file, most as u64), &mut bytes)?;
    Ok(bytes)
}
