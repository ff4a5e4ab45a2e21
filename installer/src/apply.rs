//! Carrying out a plan: the agent sees the old file or the new one, and an edit made meanwhile is not lost.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use hookward_adapters::setup::{Content, Want};
use hookward_platform::{files, users};

use crate::disk::{self, Disk};
use crate::in_place;

/// As many as the kernel follows.
const LINKS: usize = 40;

pub struct Target {
    /// After links, unless the file is ours alone: a link in its place is replaced.
    path: PathBuf,
    mode: u32,
    ours: bool,
    for_everyone: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileSwap {
    Done,
    /// The file was to go, but it is mounted there, and is as empty as it can be already.
    Needless,
    /// Someone else has changed the file since it was read. It is left as it is.
    Raced,
}

impl FileSwap {
    fn done_if(was_unchanged: bool) -> Self {
        if was_unchanged { Self::Done } else { Self::Raced }
    }
}

impl Target {
    pub fn of(disk: &Disk, want: &Want, is_private: bool) -> io::Result<Self> {
        let script = matches!(want.content, Content::Text { script: true, .. });
        let ours = want.content.is_ours_alone();
        let mut path = disk.real(&want.path);
        for _ in 0..if ours { 0 } else { LINKS } {
            let Ok(link) = fs::read_link(&path) else { break };
            path.pop();
            path.push(link);
        }
        if let Some(root) = &disk.root {
            stays_inside(root, &path)?;
        } else if !want.in_home
            && users::is_admin()
            && let Some(part) = files::planted(&want.path)
        {
            // Through a link of theirs, they could have us write anywhere.
            let why =
                format!("an ordinary user made {}, and can change what is in it. Remove it", part.display());
            return Err(io::Error::new(ErrorKind::PermissionDenied, why));
        }
        let mode = if script {
            0o755
        } else if is_private && !ours {
            0o600
        } else {
            0o644
        };
        Ok(Self { path, mode, ours: ours || script, for_everyone: !want.in_home })
    }

    /// Fails if writing would create a file at the far end of a link, unless that is in `home` or beside the link.
    pub fn check_link(&self, disk: &Disk, want: &Want, home: Option<&str>) -> io::Result<()> {
        let named = disk.real(&want.path);
        if self.path == named || self.path.exists() {
            return Ok(());
        }
        let real_folder = |path: &Path| path.parent().and_then(|folder| fs::canonicalize(folder).ok());
        let home = home.and_then(|home| fs::canonicalize(disk.real(home)).ok());
        let is_near = |folder: PathBuf| {
            home.is_some_and(|home| folder.starts_with(home)) || Some(folder) == real_folder(&named)
        };
        if real_folder(&self.path).is_some_and(is_near) {
            return Ok(());
        }
        Err(io::Error::other(format!(
            "it is a link to {}, which does not exist. Create that file, or remove the link",
            self.path.display()
        )))
    }

    /// Whether a file of ours has been made a link, given away, opened to others or closed to its readers.
    pub fn has_wrong_rights(&self) -> bool {
        let needed = self.mode & if self.for_everyone { 0o555 } else { 0o500 };
        let is_wrong = |rights: files::Rights| {
            let given_away = self.for_everyone && rights.owner != users::ADMIN && users::is_admin();
            given_away || rights.mode & needed != needed || rights.mode & 0o022 != 0
        };
        self.ours
            && fs::symlink_metadata(&self.path)
                .is_ok_and(|metadata| metadata.is_symlink() || files::rights(&metadata).is_some_and(is_wrong))
    }

    pub fn read(&self) -> io::Result<Option<Vec<u8>>> {
        match disk::read(&self.path) {
            // Whatever stands in the place of our own file is replaced.
            Err(_) if self.ours && self.has_wrong_rights() => Ok(Some(Vec::new())),
            read => read,
        }
    }

    /// Puts `new` in the place of `old`, unless the file is no longer `old`. `None` is no file.
    pub fn swap(&self, old: Option<&[u8]>, new: Option<&[u8]>) -> io::Result<FileSwap> {
        match (self.swap_whole(old, new), old) {
            (Err(error), Some(old)) if in_place::can_help(&self.path, &error) => self.overwrite(old, new),
            (swapped, _) => swapped.map(FileSwap::done_if),
        }
    }

    /// A file that cannot be replaced cannot be removed either, so it is left with no settings.
    fn overwrite(&self, old: &[u8], new: Option<&[u8]>) -> io::Result<FileSwap> {
        let is_json = self.path.extension().is_some_and(|extension| extension == "json");
        let blank: &[u8] = if is_json { b"{}\n" } else { b"" };
        if new.is_none() && old == blank {
            return Ok(FileSwap::Needless);
        }
        if new.is_some() && self.has_wrong_rights() {
            files::set_mode(&self.path, self.mode)?;
            if self.has_wrong_rights() {
                return Err(io::Error::other("it belongs to someone else, and cannot be replaced"));
            }
        }
        in_place::overwrite(&self.path, old, new.unwrap_or(blank)).map(FileSwap::done_if)
    }

    /// False if the file is no longer `old`.
    fn swap_whole(&self, old: Option<&[u8]>, new: Option<&[u8]>) -> io::Result<bool> {
        let is_unchanged = || Ok::<_, io::Error>(self.read()?.as_deref() == old);
        let Some(new) = new else {
            return if is_unchanged()? { fs::remove_file(&self.path).map(|()| true) } else { Ok(false) };
        };
        // Agents that load every file of a folder skip dot files and other suffixes.
        let folder = self.path.parent().unwrap_or(Path::new("."));
        let draft = tempfile::Builder::new().prefix(".hookward-").suffix(".tmp").tempfile_in(folder);
        // The draft's random name would make each report of one fault look new.
        let mut draft = draft.map_err(|error| {
            io::Error::new(error.kind(), format!("{} takes no new file: {}", folder.display(), error.kind()))
        })?;
        draft.write_all(new)?;
        if self.ours || !self.path.exists() {
            files::set_mode(draft.path(), self.mode)?;
        } else {
            files::copy_rights(&self.path, &draft)?;
        }
        draft.as_file().sync_all()?;

        if old.is_none() && !self.path.is_symlink() {
            return match draft.persist_noclobber(&self.path) {
                Err(raced) if raced.error.kind() == ErrorKind::AlreadyExists => Ok(false),
                created => Ok(created.map(|_| true)?),
            };
        }
        if !is_unchanged()? {
            return Ok(false);
        }
        // An exchange keeps what it displaced, so a write since that last look can be put back.
        if !self.ours && files::exchange(draft.path(), &self.path) {
            let displaced = disk::read(draft.path()).ok().flatten();
            return Ok(displaced.as_deref() == old || !files::exchange(draft.path(), &self.path));
        }
        files::put_in_place(draft, &self.path)?;
        Ok(true)
    }
}

/// Fails if the folder of `path` is, through a link, outside `root`.
pub fn stays_inside(root: &Path, path: &Path) -> io::Result<()> {
    let resolved = |path: &Path| path.ancestors().find_map(|folder| fs::canonicalize(folder).ok());
    match (resolved(root), path.parent().and_then(resolved)) {
        (Some(root), Some(folder)) if folder.starts_with(&root) => Ok(()),
        _ => Err(io::Error::other(format!("a link leads out of {}", root.display()))),
    }
}
