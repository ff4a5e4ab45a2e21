//! Which repository each folder is in. Every action is stored with it, and looking it up for each would slow every call.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use hookward_events::Event;

use crate::lock;

const REMEMBERED_FOR: Duration = Duration::from_secs(60);
const MOST_FOLDERS: usize = 256;
const FOLDER_BYTES: usize = 1024;

/// By user and folder.
#[derive(Default)]
pub struct Repositories(Mutex<HashMap<[String; 2], (Instant, String)>>);

impl Repositories {
    pub fn of(&self, event: &Event, look_up: impl FnOnce() -> String) -> String {
        let folder = if event.cwd.is_empty() { &event.project_path } else { &event.cwd };
        if folder.is_empty() || folder.len() > FOLDER_BYTES {
            return String::new();
        }
        let key = [event.user.clone(), folder.clone()];
        if let Some((since, repository)) = lock(&self.0).get(&key)
            && since.elapsed() < REMEMBERED_FOR
        {
            return repository.clone();
        }
        let repository = hookward_events::text::cut(&look_up(), FOLDER_BYTES).to_owned();
        let mut known = lock(&self.0);
        if known.len() >= MOST_FOLDERS {
            known.clear();
        }
        known.insert(key, (Instant::now(), repository.clone()));
        repository
    }
}
