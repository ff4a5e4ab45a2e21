//! Temporary homes made from `fixtures/agents/ID/transcripts/`.

use std::collections::HashSet;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use hookward_transcripts::{Batch, Cursor, Found, Sighting, discover, read};
use rusqlite::Connection;
use serde_json::json;
use tempfile::TempDir;
use walkdir::WalkDir;

pub const CAPTURED: [&str; 19] = [
    "auggie",
    "claude-code",
    "cline",
    "codebuddy",
    "codex",
    "copilot",
    "factory",
    "gemini-cli",
    "grok",
    "hermes",
    "kilo",
    "kimi-code",
    "mistral-vibe",
    "openclaw",
    "opencode",
    "openhands",
    "pi",
    "qwen-code",
    "vscode",
];

pub fn agents() -> PathBuf {
    // The tests of `scan` use this file too, from a crate at another depth.
    let folders = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors();
    folders.map(|folder| folder.join("fixtures/agents")).find(|agents| agents.is_dir()).unwrap()
}

pub fn fixture(agent: &str, name: &str) -> PathBuf {
    agents().join(agent).join("transcripts").join(name)
}

pub struct Home {
    folder: TempDir,
    /// Held open, as an agent holds its database, so that all data stays in the write-ahead log.
    pub databases: Vec<Connection>,
}

impl Home {
    pub fn empty() -> Self {
        Self { folder: TempDir::new().unwrap(), databases: Vec::new() }
    }

    pub fn of(agent: &str, name: &str) -> Self {
        let mut home = Self::empty();
        let from = fixture(agent, name);
        for entry in
            WalkDir::new(&from).into_iter().map(Result::unwrap).filter(|entry| entry.path().is_file())
        {
            let name = entry.path().strip_prefix(&from).unwrap().to_str().unwrap();
            let text = fs::read_to_string(entry.path()).unwrap();
            let Some(name) = name.strip_suffix(".sql") else {
                // A file's time may tell the zone of its records, so it must not depend on when the test runs.
                let file = fs::File::options().write(true).open(home.write(name, text)).unwrap();
                file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000)).unwrap();
                continue;
            };
            let database = Connection::open(home.write(name, "")).unwrap();
            let settings = "PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0; PRAGMA synchronous = OFF; \
                            PRAGMA foreign_keys = OFF;";
            database.execute_batch(&format!("{settings}{text}")).unwrap();
            home.databases.push(database);
        }
        home
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }

    pub fn found(&self) -> Vec<Found> {
        let folder = self.path().join("Library/Application Support").to_str().unwrap().to_owned();
        // The fixtures have the layout of macOS for the agents whose folder differs by system.
        discover(self.path(), &["XDG_CONFIG_HOME", "APPDATA"].map(|name| (name.to_owned(), folder.clone())))
    }

    /// Reads the home's one transcript, from a cursor that was saved and loaded.
    pub fn read_on(&self, cursor: &Cursor) -> Batch {
        let [found] = &self.found()[..] else { panic!("not one transcript: {:?}", self.found()) };
        read(found, serde_json::from_str(&serde_json::to_string(cursor).unwrap()).unwrap(), usize::MAX)
    }

    pub fn read(&self) -> Batch {
        self.read_on(&Cursor::default())
    }

    /// Everything in the home once, which must be free of faults.
    pub fn sightings(&self) -> Vec<Sighting> {
        let mut seen = HashSet::new();
        let batches = self.found().into_iter().map(|found| read(&found, None, usize::MAX));
        batches
            .inspect(|batch| {
                assert_eq!((batch.skipped, &batch.diagnostics[..], batch.more), (0, &[][..], false))
            })
            .flat_map(|batch| batch.sightings)
            .filter(|sighting| seen.insert(sighting.event.id.clone()))
            .collect()
    }
}

pub const SESSION: &str = ".claude/projects/p/s1.jsonl";

/// A line of Claude Code's that runs `command`.
pub fn call(command: &str) -> String {
    let block = json!({"type": "tool_use", "id": format!("t{}", command.len()), "name": "Bash", "input": {"command": command}});
    let row = json!({"type": "assistant", "sessionId": "s1", "cwd": "/home/dev/project",
                     "timestamp": "2026-05-01T10:00:00Z", "message": {"content": [block]}});
    format!("{row}\n")
}

pub fn append(path: &Path, bytes: impl AsRef<[u8]>) {
    fs::File::options().append(true).open(path).unwrap().write_all(bytes.as_ref()).unwrap();
}

pub fn commands(sightings: &[Sighting]) -> Vec<&str> {
    sightings.iter().map(|sighting| &*sighting.event.command).filter(|command| !command.is_empty()).collect()
}

pub fn ids(sightings: &[Sighting]) -> Vec<&str> {
    sightings.iter().map(|sighting| &*sighting.event.id).collect()
}
