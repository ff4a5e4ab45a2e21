//! Files, with an access list wherever Unix has a mode.
//!
//! Any user may create things in `C:\ProgramData`, and in each folder that inherits from it. So what an
//! administrator makes outside their home inherits nothing, and what was there first is checked.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::windows::fs::{MetadataExt, OpenOptionsExt};
use std::os::windows::io::AsRawHandle;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;

use tempfile::NamedTempFile;
use windows_sys::Win32::Foundation::{ERROR_ACCESS_DENIED, ERROR_LOCK_VIOLATION, ERROR_SHARING_VIOLATION};
use windows_sys::Win32::Foundation::{GENERIC_ALL, GENERIC_WRITE};
use windows_sys::Win32::Security::Authorization::SE_FILE_OBJECT;
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, CreateDirectoryW, CreateFileW, DELETE, FILE_APPEND_DATA,
    FILE_ATTRIBUTE_REPARSE_POINT, FILE_DELETE_CHILD, FILE_FLAG_BACKUP_SEMANTICS,
    FILE_FLAG_OPEN_REPARSE_POINT, FILE_GENERIC_READ, FILE_READ_ATTRIBUTES, FILE_SHARE_DELETE,
    FILE_SHARE_READ, FILE_SHARE_WRITE, FILE_TYPE_DISK, FILE_WRITE_DATA, GetFileInformationByHandle,
    GetFileType, OPEN_ALWAYS, READ_CONTROL, WRITE_DAC, WRITE_OWNER,
};

use super::security::{ADMINS_HAVE_ALL, Descriptor, is_trusted};
use super::{Id, accounts, check, has_code, own, wide};
use crate::files::Rights;
use crate::users::User;

/// The rights with which one can remove something, or give oneself any other right to it.
const TAKE_OVER: u32 = DELETE | FILE_DELETE_CHILD | WRITE_DAC | WRITE_OWNER | GENERIC_ALL;
/// To a folder, these are the rights to add a file and to add a folder.
const WRITE: u32 = FILE_WRITE_DATA | FILE_APPEND_DATA | GENERIC_WRITE;

/// A file or folder itself, and never what it links to.
struct Entry {
    metadata: Metadata,
    security: Descriptor,
}

impl Entry {
    fn at(path: &Path) -> io::Result<Self> {
        let flags = FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT;
        let file = File::options()
            .access_mode(READ_CONTROL | FILE_READ_ATTRIBUTES)
            .custom_flags(flags)
            .open(path)?;
        Ok(Self { metadata: file.metadata()?, security: Descriptor::of(&file)? })
    }

    fn admin_owns(&self) -> bool {
        self.security.owner().is_ok_and(is_trusted)
    }

    fn is_admins_folder(&self) -> bool {
        self.admin_owns()
            && self.metadata.is_dir()
            && self.metadata.file_attributes() & FILE_ATTRIBUTE_REPARSE_POINT == 0
    }
}

pub fn admin_owns(path: &Path) -> bool {
    Entry::at(path).is_ok_and(|entry| entry.admin_owns())
}

/// Whether something is at `path` that an ordinary user made, or may have put things into.
pub fn is_squatted(path: &Path) -> bool {
    match Entry::at(path) {
        Ok(entry) => !entry.is_admins_folder() || entry.security.gives_users(TAKE_OVER | WRITE),
        Err(error) => error.kind() != ErrorKind::NotFound,
    }
}

pub fn planted(path: &Path) -> Option<PathBuf> {
    let is_planted = |part: &&Path| part.symlink_metadata().is_ok() && !admin_owns(part);
    path.ancestors().filter(is_planted).last().map(Path::to_owned)
}

/// `depth` counts up from a program. A library that is put beside it would be loaded in place of the system's.
pub fn users_can_change(path: &Path, depth: usize) -> io::Result<bool> {
    let entry = Entry::at(path)?;
    let rights = match depth {
        0 | 1 => TAKE_OVER | WRITE,
        // A drive lets users delete it, in vain.
        _ if path.parent().is_none() => TAKE_OVER & !DELETE,
        _ => TAKE_OVER,
    };
    Ok(!entry.admin_owns() || entry.security.gives_users(rights))
}

/// The administrators' access list for `mode`. What it gives to users is passed on as `inheritance` says.
fn shared(mode: u32, inheritance: &str) -> io::Result<Descriptor> {
    let users = match mode & 0o007 {
        0 => String::new(),
        // To pass through; to list as well; and to add a file as well.
        1 => "(A;;0x1200a0;;;BU)".into(),
        4 | 5 => format!("(A;{inheritance};0x1200a9;;;BU)"),
        _ => "(A;;0x1200ab;;;BU)".into(),
    };
    Descriptor::parse(&format!("O:BAD:P{ADMINS_HAVE_ALL}{users}"))
}

fn personal() -> io::Result<Descriptor> {
    Descriptor::parse(&format!("O:{0}D:P{ADMINS_HAVE_ALL}(A;OICI;FA;;;{0})", accounts::current_id()))
}

pub fn set_path_mode(path: &Path, mode: u32) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    let folded = |path: &Path| PathBuf::from(path.as_os_str().to_ascii_lowercase());
    // A profile is private already, and its user must get at their files again when they are not elevated.
    if std::env::home_dir().is_some_and(|home| folded(&path).starts_with(folded(&home))) {
        Ok(())
    } else if accounts::is_admin() {
        shared(mode, "OICI")?.apply(&path, SE_FILE_OBJECT)
    } else if mode & 0o077 == 0 {
        personal()?.apply(&path, SE_FILE_OBJECT)
    } else {
        Ok(())
    }
}

pub fn set_mode(draft: &NamedTempFile, mode: u32) -> io::Result<()> {
    set_path_mode(draft.path(), mode)
}

pub fn copy_rights(from: &Path, _: &Metadata, draft: &NamedTempFile) -> io::Result<()> {
    Entry::at(from)?.security.apply(draft.path(), SE_FILE_OBJECT)
}

pub fn give(draft: &NamedTempFile, user: &User) -> io::Result<()> {
    // Outside the machine's folders, the draft has the rights of the user's own folder.
    if !accounts::is_admin() {
        return Ok(());
    }
    Descriptor::parse(&format!("D:P{ADMINS_HAVE_ALL}(A;;FR;;;{})", user.id))?
        .apply(draft.path(), SE_FILE_OBJECT)
}

/// Users' rights to the folder are not passed on, so a file in it is private until it is given a mode. That keeps
/// drafts and a database's journal from being read.
pub fn guard_dir(path: &Path, mode: u32) -> io::Result<()> {
    let wanted = shared(mode, "")?;
    match Entry::at(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        Ok(entry) if entry.is_admins_folder() => {
            let was_open = mode & 0o002 == 0 && entry.security.gives_users(TAKE_OVER | WRITE);
            wanted.apply(path, SE_FILE_OBJECT)?;
            if !was_open || !holds_planted(path)? {
                return Ok(());
            }
            set_aside(path)?;
        }
        Err(error) if error.kind() != ErrorKind::PermissionDenied => return Err(error),
        _ => set_aside(path)?,
    }
    // With its rights from the start, and an error if someone else gets there first.
    // SAFETY: the call only reads what it is given.
    check(unsafe { CreateDirectoryW(wide(path).as_ptr(), &wanted.attributes()) })
}

/// Folders with rights of their own are not entered: they were never open.
fn holds_planted(folder: &Path) -> io::Result<bool> {
    for child in fs::read_dir(folder)? {
        let path = child?.path();
        let Some(entry) = Entry::at(&path).ok().filter(Entry::admin_owns) else { return Ok(true) };
        if entry.is_admins_folder() && !entry.security.is_protected() && holds_planted(&path)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn set_aside(path: &Path) -> io::Result<()> {
    fs::rename(path, path.with_added_extension(format!("untrusted-{}", crate::random::hex(4)))).map_err(
        |cause| {
            let why = "an ordinary user made it, or something in it, and it cannot be set aside";
            io::Error::new(cause.kind(), format!("{why}: {cause}. Remove it"))
        },
    )
}

pub fn open_at_once(path: &Path, follow_link: bool) -> io::Result<File> {
    let link = if follow_link { 0 } else { FILE_FLAG_OPEN_REPARSE_POINT };
    let file = File::options().read(true).custom_flags(FILE_FLAG_BACKUP_SEMANTICS | link).open(path)?;
    // SAFETY: the handle is open.
    if unsafe { GetFileType(file.as_raw_handle()) } == FILE_TYPE_DISK {
        Ok(file)
    } else {
        Err(io::Error::new(ErrorKind::InvalidInput, "it is a pipe or a device"))
    }
}

/// Private by the folder that it is in.
pub fn open_private(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(false).open(path)
}

/// Opens a file in a shared folder for appending, under a lock, if it is ours and still has its name.
pub fn append_to_own(path: &Path) -> io::Result<File> {
    // The owner is stated, as an elevated user's files would otherwise be their group's.
    let rights = personal()?;
    let access = FILE_GENERIC_READ | FILE_APPEND_DATA;
    let sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
    // SAFETY: the call only reads what it is given, and gives a new handle.
    let file = File::from(unsafe {
        own(CreateFileW(
            wide(path).as_ptr(),
            access,
            sharing,
            &rights.attributes(),
            OPEN_ALWAYS,
            FILE_FLAG_OPEN_REPARSE_POINT,
            null_mut(),
        ))
    }?);
    // Here a shared lock forbids writing even to its holder.
    file.try_lock()?;
    if file.metadata()?.is_file() && owner_id(&file)? == accounts::current_id() && link_count(&file)? == 1 {
        Ok(file)
    } else {
        Err(ErrorKind::PermissionDenied.into())
    }
}

pub fn owner_id(file: &File) -> io::Result<Id> {
    Descriptor::of(file)?.owner()
}

pub fn link_count(file: &File) -> io::Result<u64> {
    let mut facts = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: the handle is open, and the call only writes `facts`.
    check(unsafe { GetFileInformationByHandle(file.as_raw_handle(), &mut facts) })?;
    Ok(facts.nNumberOfLinks.into())
}

pub fn rights(_: &Metadata) -> Option<Rights> {
    None
}

pub fn exchange(_: &Path, _: &Path) -> bool {
    false
}

/// Whether a rename may have failed only because another process has one of the files open.
pub fn is_held_open(error: &io::Error) -> bool {
    [ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION, ERROR_LOCK_VIOLATION]
        .iter()
        .any(|code| has_code(error, *code))
}

/// Windows gives up on a server that does not answer, so no path needs to be kept away from.
pub struct Mounts;

impl Mounts {
    pub fn read() -> Self {
        Self
    }

    pub fn is_remote(&self, _: &Path) -> bool {
        false
    }
}
