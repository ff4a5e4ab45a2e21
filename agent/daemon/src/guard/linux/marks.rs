//! What the guard has marked for each user, and which protected file an open one is.

use std::collections::{HashMap, HashSet};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use hookward_events::Os;
use hookward_platform::users::Id;
use hookward_policies::protect::{ProtectedPaths, Readers};

use super::messages::GuardPlan;

/// Of files and of folders, for each user. Each mark takes some of the kernel's memory.
const MOST_MARKS: usize = 4096;

/// A file under any name. A file system may give a deleted file's number to the next, so its birth counts too.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Inode {
    device: u64,
    number: u64,
    born: Option<SystemTime>,
}

impl Inode {
    pub fn of(metadata: &Metadata) -> Self {
        Self { device: metadata.dev(), number: metadata.ino(), born: metadata.created().ok() }
    }
}

/// A protected file, and what the policy says of it.
pub struct Protected {
    pub owner: Id,
    pub path: String,
    pub readers: Readers,
    pub needed_by: Vec<String>,
    pub is_excepted: bool,
}

struct UserMarks {
    plan: GuardPlan,
    paths: ProtectedPaths,
    /// With the name under which each was protected. They outlast a plan, since a file that was moved is still secret.
    files: HashMap<Inode, String>,
    folders: HashSet<Inode>,
    /// For the files and folders of the plan: from the real name to the one that the patterns match.
    written_names: HashMap<PathBuf, String>,
}

#[derive(Default)]
pub struct MarkedFiles(HashMap<Id, UserMarks>);

impl UserMarks {
    fn protected(&self, path: &str) -> Option<Protected> {
        let [home, other_name] = &self.plan.home_names;
        let readers = self.paths.readers_of(path, Os::HOST, [home, other_name])?;
        let held = self.plan.holding.held.iter().find(|held| held.path == path);
        Some(Protected {
            owner: self.plan.user,
            path: path.to_owned(),
            readers,
            needed_by: held.map(|held| held.needed_by.clone()).unwrap_or_default(),
            is_excepted: self.plan.excepted.iter().any(|excepted| excepted == path),
        })
    }

    fn written_name(&self, real: &Path) -> Option<String> {
        if let Some(file) = self.written_names.get(real) {
            return Some(file.clone());
        }
        let folder = self.written_names.get(real.parent()?)?;
        Some(Path::new(folder).join(real.file_name()?).to_string_lossy().into_owned())
    }
}

impl MarkedFiles {
    /// `marked` has what was marked for the plan: the real name, the written one, and the file.
    pub fn replace_plan(&mut self, plan: GuardPlan, marked: Vec<(PathBuf, String, Metadata)>) {
        let earlier = self.0.remove(&plan.user);
        let (mut files, mut folders) = earlier.map(|marks| (marks.files, marks.folders)).unwrap_or_default();
        // The kernel drops the mark of a deleted file and does not say so. Most of a full list is such files.
        if files.len() >= MOST_MARKS {
            files.clear();
        }
        let mut written_names = HashMap::new();
        for (real, written, metadata) in marked {
            if metadata.is_dir() {
                folders.insert(Inode::of(&metadata));
            } else {
                files.insert(Inode::of(&metadata), written.clone());
            }
            written_names.insert(real, written);
        }
        let paths = ProtectedPaths::new(&plan.tables);
        self.0.insert(plan.user, UserMarks { plan, paths, files, folders, written_names });
    }

    pub fn has_room_for_folder(&self, user: Id, folder: Inode) -> bool {
        self.0
            .get(&user)
            .is_none_or(|marks| marks.folders.len() < MOST_MARKS || marks.folders.contains(&folder))
    }

    /// Whether a pause, an exception or the mode leaves anything to refuse this user's agents.
    pub fn refuses(&self, user: Id) -> Option<bool> {
        self.0.get(&user).map(|marks| marks.plan.refuses)
    }

    pub fn by_inode(&self, inode: Inode) -> Option<Protected> {
        self.0.values().find_map(|marks| marks.protected(marks.files.get(&inode)?))
    }

    /// For a file in a marked folder that has appeared since the last plan.
    pub fn by_name(&self, real: &Path) -> Option<Protected> {
        self.0.values().find_map(|marks| marks.protected(&marks.written_name(real)?))
    }

    /// Gives whether there was room, so that the file should be marked.
    pub fn remember(&mut self, inode: Inode, file: &Protected) -> bool {
        let Some(marks) = self.0.get_mut(&file.owner) else { return false };
        let has_room = marks.files.len() < MOST_MARKS;
        if has_room {
            marks.files.insert(inode, file.path.clone());
        }
        has_room
    }
}
