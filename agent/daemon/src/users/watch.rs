//! Noticing changes in homes. Each is watched by a child that runs as its user, and says when a hook's file, a
//! transcript, or a server or plugin that a lock depends on has changed.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use hookward_adapters::setup::Home;
use hookward_events::Os;
use hookward_inputs::inventory::{Outline, Scan};
use hookward_platform::process::Supervised;
use hookward_platform::user_child::child;
use hookward_platform::users::{Id, User};
use hookward_protocol::layout::Layout;
use hookward_transcripts::moved::Variable;
use serde::{Deserialize, Serialize};

use super::children::child_for;
use super::transcript_changes::TranscriptChanges;
use crate::file_stamps::FileStamps;

pub const CHILD: &str = "watch-home";
const HOOKS: u8 = b'h';
const TRANSCRIPTS: u8 = b't';
const INVENTORY: u8 = b'i';
/// Users past this many are left to the periodic checks.
const MOST_WATCHERS: usize = 32;
const CHILD_TICK: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct News {
    pub hooks: AtomicBool,
    pub transcripts: AtomicBool,
    pub inventory: AtomicBool,
}

/// What to watch in one home.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Wanted {
    pub hook_files: Vec<PathBuf>,
    /// The user's variables that give agents further folders of transcripts.
    pub moved: Vec<Variable>,
    /// Given while a vendor's lock depends on the user's servers and plugins.
    #[serde(default)]
    pub inventory: Option<Scan>,
}

struct HomeWatcher {
    child: Supervised,
    user: User,
    files: Wanted,
    news: Arc<News>,
}

#[derive(Default)]
pub struct Homes(HashMap<Id, HomeWatcher>);

impl Homes {
    /// Has a live child for each of these users, watching those files.
    pub fn watch(&mut self, layout: &Layout, wanted: Vec<(User, Wanted)>) {
        let mut before = std::mem::take(&mut self.0);
        for (user, files) in wanted.into_iter().take(MOST_WATCHERS) {
            let kept = before.remove(&user.id).and_then(|mut watcher| {
                (watcher.files == files && matches!(watcher.child.0.try_wait(), Ok(None))).then_some(watcher)
            });
            match kept.map_or_else(|| HomeWatcher::start(layout, &user, files), Ok) {
                Ok(watcher) => drop(self.0.insert(user.id, watcher)),
                Err(error) => log::warn!("cannot watch the home of {}: {error:#}", user.name),
            }
        }
    }

    /// The users with news of that kind since this was last asked.
    pub fn take(&self, kind: impl Fn(&News) -> &AtomicBool) -> Vec<User> {
        let with_news = self.0.values().filter(|watcher| kind(&watcher.news).swap(false, Ordering::Relaxed));
        with_news.map(|watcher| watcher.user.clone()).collect()
    }
}

impl HomeWatcher {
    fn start(layout: &Layout, user: &User, files: Wanted) -> Result<Self> {
        let mut child = child_for(layout, user, CHILD)?.spawn()?;
        let news = Arc::<News>::default();
        if let (Some(stdin), Some(mut stdout)) = (&mut child.0.stdin, child.0.stdout.take()) {
            writeln!(stdin, "{}", serde_json::to_string(&files)?)?;
            let news = news.clone();
            thread::Builder::new().name("home".into()).spawn(move || {
                let mut said = [0; 64];
                while let Ok(count @ 1..) = stdout.read(&mut said) {
                    news.hooks.fetch_or(said[..count].contains(&HOOKS), Ordering::Relaxed);
                    news.transcripts.fetch_or(said[..count].contains(&TRANSCRIPTS), Ordering::Relaxed);
                    news.inventory.fetch_or(said[..count].contains(&INVENTORY), Ordering::Relaxed);
                    // However much a user makes their child say, it costs the daemon next to nothing.
                    thread::sleep(Duration::from_millis(500));
                }
            })?;
        }
        Ok(Self { child, user: user.clone(), files, news })
    }
}

/// Agents rewrite their settings all the time, so only a change to the servers and plugins in them is news.
#[derive(Default)]
struct OutlineWatch {
    last: Option<Outline>,
    stamps: FileStamps,
}

impl OutlineWatch {
    fn has_changed(&mut self, scan: &Scan, home: Home) -> bool {
        if let Some(last) = &self.last
            && !self.stamps.changed_to(FileStamps::of(&last.files))
        {
            return false;
        }
        let outline = scan.outline(home);
        let has_changed = self.last.as_ref().is_none_or(|last| last.found != outline.found);
        self.last = Some(outline);
        has_changed
    }
}

/// `hookward watch-home`, which already runs as the user, and ends when the daemon does.
pub fn serve_child() -> Result<()> {
    let mut line = String::new();
    BufReader::new(io::stdin()).read_line(&mut line)?;
    let Wanted { hook_files, moved, inventory } = serde_json::from_str(&line)?;
    child::end_with_parent();
    let (home, variables) = child::surroundings();
    let mut stamps = FileStamps::default();
    let mut transcripts = TranscriptChanges::new(Os::HOST, &home, &variables, &moved);
    let mut outline = OutlineWatch::default();
    let home_path = home.to_string_lossy();
    let own_home = Home { os: Os::HOST, path: &home_path, env: &variables };
    loop {
        let news = [
            (HOOKS, stamps.changed_to(FileStamps::of(&hook_files))),
            (TRANSCRIPTS, transcripts.look()),
            (INVENTORY, inventory.as_ref().is_some_and(|scan| outline.has_changed(scan, own_home))),
        ];
        for (letter, _) in news.into_iter().filter(|(_, happened)| *happened) {
            io::stdout().write_all(&[letter]).and_then(|()| io::stdout().flush())?;
        }
        thread::sleep(CHILD_TICK);
    }
}
