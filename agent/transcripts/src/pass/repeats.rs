//! Telling what was read before: a second file with the same session, or another session with a copy of it.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, Hasher, RandomState};
use std::io::{self, BufRead, BufReader};

use hookward_adapters::transcript::Sighting;
use hookward_events::EventType;
use hookward_platform::files;

use crate::find::Found;

/// Repeats are told by this many of the latest keys at least, and by twice as many at most.
const KEYS_REMEMBERED: usize = 900_000;

#[derive(Default)]
pub(super) struct Repeats {
    hasher: RandomState,
    /// Each sighting's identity, or its id if it has none.
    sightings: Recent,
    /// The likeness of each prompt and action.
    steps: Recent,
    /// Whether the last copied step is missing from its parent, whose file is then gone or cut.
    is_orphan: bool,
}

impl Repeats {
    pub(super) fn is_new(&mut self, Sighting { event, origin, .. }: &Sighting) -> bool {
        let is_step = event.event_type.is_action() || event.event_type == EventType::PromptUser;
        let is_new_step = is_step && self.steps.is_new(origin.likeness);
        if origin.is_copy && is_step {
            self.is_orphan = is_new_step;
        }
        let is_new = self.sightings.is_new(self.hasher.hash_one(&event.id));
        let is_original = origin.identity.is_none_or(|identity| self.sightings.is_new(identity));
        is_new && is_original && (!origin.is_copy || self.is_orphan)
    }
}

/// Recent keys, in bounded memory.
#[derive(Default)]
struct Recent {
    newer: HashSet<u64>,
    older: HashSet<u64>,
}

impl Recent {
    fn is_new(&mut self, key: u64) -> bool {
        if self.newer.len() >= KEYS_REMEMBERED {
            self.older = std::mem::take(&mut self.newer);
        }
        !self.older.contains(&key) && self.newer.insert(key)
    }
}

/// Where only a file's path names its session, a copy is known by its bytes.
pub(super) fn drop_identical_files(found: &mut Vec<Found>) {
    let is_named_by_path = |file: &Found| file.kind().is_some_and(|kind| kind.format.is_named_by_path);
    let mut of_size = HashMap::<u64, usize>::new();
    for file in found.iter().filter(|file| is_named_by_path(file)) {
        *of_size.entry(file.size).or_default() += 1;
    }
    let hasher = RandomState::new();
    let mut seen = HashSet::new();
    found.retain(|file| {
        let may_be_a_copy = of_size.get(&file.size) > Some(&1) && is_named_by_path(file);
        !may_be_a_copy || digest(file, hasher.build_hasher()).map_or(true, |digest| seen.insert(digest))
    });
}

fn digest(file: &Found, mut hasher: impl Hasher) -> io::Result<u64> {
    /// A larger file may be one of holes, which would take long to no purpose.
    const MOST_BYTES: u64 = 256 * 1024 * 1024;
    if file.size > MOST_BYTES {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    let mut input = BufReader::with_capacity(64 * 1024, files::open_regular(&file.path)?);
    loop {
        let length = input.fill_buf()?.len();
        if length == 0 {
            return Ok(hasher.finish());
        }
        hasher.write(input.buffer());
        input.consume(length);
    }
}
