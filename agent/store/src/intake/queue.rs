//! What waits in the spool folders, user by user, and for whom it is worth waiting.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use hookward_platform::users::Id;
use hookward_protocol::layout::Layout;
use hookward_protocol::spool::{LOSSES, MOST_BYTES, Place};

use crate::spool;

/// The most names that are held for one user, which bounds a round's memory.
const FILES_PER_USER: usize = 65_536;
/// Hooks write one file for each user, and a few more while intake holds that one.
const HONEST_FILES: usize = 64;

/// The files that were begun, by owner and path.
pub type Begun = HashMap<(Id, PathBuf), Progress>;

/// How far a file has been read.
#[derive(Clone, Default)]
pub struct Progress {
    pub offset: u64,
    pub unreadable_lines: i64,
    /// It waits for the newer daemon that will be able to read it all.
    pub has_newer_lines: bool,
}

/// One user's files.
#[derive(Default)]
pub struct Queue {
    files: Vec<Waiting>,
    /// There are more files than were listed.
    pub has_more: bool,
    pub has_full_spool: bool,
}

struct Waiting {
    path: PathBuf,
    is_empty: bool,
    /// It has the name that this user's hook gives its spool.
    is_usual: bool,
}

impl Queue {
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().map(|file| file.path.as_path())
    }

    pub fn backlog(&self) -> Backlog {
        if self.files.len() <= HONEST_FILES { Backlog::Calls } else { Backlog::Litter }
    }
}

pub fn counts_losses(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == LOSSES)
}

/// Looks at each file once. Progress is forgotten for files that are gone.
pub fn list(layout: &Layout, begun: &mut Begun, is_wanted: impl Fn(&Path) -> bool) -> HashMap<Id, Queue> {
    let mut queues = HashMap::<Id, Queue>::new();
    let mut before = std::mem::take(begun);
    for place in Place::all(layout) {
        for path in place.clone().files().filter(|path| is_wanted(path)) {
            let Some((file, owner)) = spool::open(&path) else { continue };
            let size = file.metadata().map_or(0, |metadata| metadata.len());
            let key = (owner, path);
            if let Some(progress) = before.remove(&key) {
                let is_for_a_newer_daemon =
                    progress.has_newer_lines && progress.offset >= size.min(MOST_BYTES);
                begun.insert(key.clone(), progress);
                if is_for_a_newer_daemon {
                    continue;
                }
            }
            let path = key.1;
            let queue = queues.entry(owner).or_default();
            queue.has_full_spool |= !counts_losses(&path) && place.is_nearly_full(size);
            let is_usual = path.file_stem().is_some_and(|stem| *stem == *owner.to_string());
            if is_usual || queue.files.len() < FILES_PER_USER {
                queue.files.push(Waiting { path, is_empty: size == 0, is_usual });
            } else {
                queue.has_more = true;
            }
        }
    }
    // Real calls go before litter, and a count of losses before the full spool that vouches for it is removed.
    for queue in queues.values_mut() {
        queue.files.sort_by_key(|file| (!file.is_usual, file.is_empty, !counts_losses(&file.path)));
    }
    queues
}

/// What a user has left after a round.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Backlog {
    /// A few files, as a daemon that was down leaves them.
    Calls,
    /// More files than hooks write.
    Litter,
}

impl Backlog {
    /// A user can always add more, so no command and no alarm waits longer than this for the end.
    fn patience(self) -> Duration {
        Duration::from_secs(match self {
            Self::Calls => 60,
            Self::Litter => 10,
        })
    }
}

/// The users who have more than their share, and since when.
#[derive(Default)]
pub struct Backlogs(HashMap<Id, (Backlog, Instant)>);

impl Backlogs {
    pub fn replace(&mut self, left: Vec<(Id, Backlog)>, now: Instant) {
        let since = |user: &Id| self.0.get(user).map_or(now, |(_, since)| *since);
        self.0 = left.into_iter().map(|(user, backlog)| (user, (backlog, since(&user)))).collect();
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn fresh(&self, now: Instant) -> impl Iterator<Item = (Id, Backlog)> {
        let fresh = self.0.iter().filter(move |(_, (backlog, since))| now - *since < backlog.patience());
        fresh.map(|(user, (backlog, _))| (*user, *backlog))
    }

    /// For this user's files, or with none for anyone's.
    pub fn is_worth_waiting(&self, user: Option<Id>, now: Instant) -> bool {
        self.fresh(now).any(|(owner, _)| user.is_none_or(|user| user == owner))
    }

    pub fn has_calls(&self, user: Id, now: Instant) -> bool {
        self.fresh(now).any(|fresh| fresh == (user, Backlog::Calls))
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    #[test]
    fn a_backlog_that_never_ends_is_waited_for_only_so_long_and_litter_holds_back_no_alarm() {
        let start = Instant::now();
        let after = |seconds| start + Duration::from_secs(seconds);
        let mut backlogs = Backlogs::default();
        for seconds in [0, 5] {
            backlogs.replace(vec![(1, Backlog::Calls), (2, Backlog::Litter)], after(seconds));
        }
        assert!(backlogs.has_calls(1, after(5)) && !backlogs.has_calls(2, after(5)));
        assert!(
            backlogs.is_worth_waiting(Some(2), after(9)) && !backlogs.is_worth_waiting(Some(2), after(11))
        );
        assert!(!backlogs.is_worth_waiting(Some(3), after(5)));
        assert!(!backlogs.has_calls(1, after(61)) && !backlogs.is_worth_waiting(None, after(61)));
    }
}
