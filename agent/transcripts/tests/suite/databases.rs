//! Databases that their agent is still using.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use hookward_transcripts::Ran;
use serde_json::json;

use super::support::{Home, commands, ids};

fn files(home: &Home) -> BTreeMap<PathBuf, Vec<u8>> {
    let entries = fs::read_dir(home.path().join(".hermes")).unwrap().map(|entry| entry.unwrap().path());
    entries.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

#[test]
fn data_left_in_the_log_is_read_and_no_file_changes() {
    let live = Home::of("hermes", "captured");
    let left = Home::empty();
    for (path, bytes) in files(&live) {
        left.write(&format!(".hermes/{}", path.file_name().unwrap().display()), bytes);
    }
    let before = files(&left);
    assert_eq!((before.len(), before[&left.path().join(".hermes/state.db")].len()), (3, 4096));
    assert_eq!(commands(&left.sightings()).len(), 3);
    assert!(files(&left) == before);

    fs::remove_file(left.path().join(".hermes/state.db-shm")).unwrap();
    assert_eq!(left.sightings(), live.sightings());
    assert!(
        files(&left).iter().all(|(path, bytes)| path.ends_with("state.db-shm") || before[path] == *bytes)
    );
}

#[test]
fn a_closed_database_gains_no_files() {
    let mut home = Home::of("hermes", "captured");
    home.databases.clear();
    let before = files(&home);
    assert_eq!((before.len(), commands(&home.sightings()).len()), (1, 3));
    assert!(files(&home) == before);
}

#[test]
fn a_write_in_progress_is_neither_waited_for_nor_seen() {
    let home = Home::of("hermes", "captured");
    let before = home.read();
    let found = home.found();
    let insert = "INSERT INTO messages (session_id, role, content, timestamp) SELECT id, 'user', 'More.', 1 FROM sessions";
    home.databases[0].execute_batch(&format!("BEGIN IMMEDIATE; {insert};")).unwrap();
    let during = home.read_on(&before.cursor);
    assert_eq!((during.sightings.len(), during.diagnostics.len()), (0, 0));
    home.databases[0].execute_batch("COMMIT").unwrap();
    assert!(home.found()[0].size > found[0].size);
    assert_eq!(home.read_on(&during.cursor).sightings[0].event.content, "More.");
}

fn set_part(home: &Home, id: &str, status: &str) {
    let state = json!({"status": status, "input": {"command": format!("echo {id}")}});
    let part = json!({"type": "tool", "tool": "bash", "callID": id, "state": state});
    let upsert =
        "INSERT INTO part SELECT ?1, id, session_id, 0, 0, ?2 FROM message ORDER BY rowid DESC LIMIT 1
                  ON CONFLICT DO UPDATE SET data = ?2";
    home.databases[0].execute(upsert, [id, &part.to_string()]).unwrap();
}

#[test]
fn a_row_that_changes_in_place_gives_its_call_and_then_its_result() {
    let home = Home::of("opencode", "captured");
    let mut cursor = home.read().cursor;
    let mut step = |id, status| {
        set_part(&home, id, status);
        let batch = home.read_on(&cursor);
        cursor = batch.cursor;
        batch.sightings.into_iter().map(|seen| (seen.event.tool_call_id, seen.ran)).collect::<Vec<_>>()
    };
    assert_eq!(step("a", "pending"), []);
    assert_eq!(step("a", "running"), [("a".into(), Ran::Unknown)]);
    assert_eq!(step("b", "running"), [("b".into(), Ran::Unknown)]);
    assert_eq!(step("a", "completed"), [("a".into(), Ran::Yes)]);
    assert_eq!(step("b", "error"), [("b".into(), Ran::Unknown)]);
    assert_eq!(step("b", "error"), []);
}

#[test]
fn a_row_that_takes_a_deleted_rows_place_is_not_missed() {
    let home = Home::of("opencode", "captured");
    set_part(&home, "a", "completed");
    let first = home.read();
    home.databases[0].execute("DELETE FROM part WHERE id = 'a'", []).unwrap();
    set_part(&home, "b", "completed");
    let mut again = home.read_on(&first.cursor).sightings;
    again.retain(|seen| !ids(&first.sightings).contains(&&*seen.event.id));
    assert_eq!(commands(&again), ["echo b"]);
}

#[test]
fn a_command_that_the_person_typed_is_not_expected_at_a_hook() {
    let home = Home::of("opencode", "captured");
    let cursor = home.read().cursor;
    set_part(&home, "01KDAB7Q4M9ZC3V1X8T5RW2HJN", "completed");
    assert_eq!(
        home.read_on(&cursor).sightings.iter().map(|seen| seen.hooked).collect::<Vec<_>>(),
        [false; 2]
    );
}

#[test]
fn messages_that_a_branch_copied_are_left_out() {
    let home = Home::of("hermes", "captured");
    let cursor = home.read().cursor;
    let branch = "
        INSERT INTO sessions (id, source, started_at, parent_session_id) SELECT 'branch', source, 2, id FROM sessions;
        INSERT INTO messages (session_id, role, content, tool_call_id, tool_calls, timestamp)
            SELECT 'branch', role, content, tool_call_id, tool_calls, 2 FROM messages;
        INSERT INTO messages (session_id, role, content, timestamp) VALUES ('branch', 'user', 'Go on.', 3);";
    home.databases[0].execute_batch(branch).unwrap();
    let own: Vec<_> = home.read_on(&cursor).sightings.into_iter().map(|seen| seen.event.content).collect();
    assert_eq!(own, ["Go on."]);
}

#[test]
fn a_packed_row_is_read_and_a_broken_one_counted() {
    let home = Home::of("openclaw", "captured");
    let database = &home.databases[0];
    let all = home.sightings();
    let text: String = database
        .query_row("SELECT event_json FROM transcript_events WHERE seq = 5", [], |row| row.get(0))
        .unwrap();
    database.execute_batch("PRAGMA ignore_check_constraints = ON").unwrap();
    let pack = "UPDATE transcript_events SET event_json = NULL, event_zstd = ?1 WHERE seq = ?2";
    database.execute(pack, (zstd::encode_all(text.as_bytes(), 3).unwrap(), 5)).unwrap();
    database.execute(pack, (b"rubbish", 2)).unwrap();
    let batch = home.read();
    assert_eq!((batch.sightings, batch.skipped), (all, 1));
}

#[test]
fn another_schema_or_no_database_is_diagnosed() {
    let home = Home::of("hermes", "captured");
    home.databases[0].execute_batch("ALTER TABLE messages RENAME TO turns").unwrap();
    assert!(home.read().diagnostics[0].contains("no such table: messages"));
    let other = Home::empty();
    other.write(".hermes/state.db", "x".repeat(5000));
    assert!(other.read().diagnostics[0].contains("not a database"));
}

#[test]
fn an_agent_that_opens_writes_and_closes_meanwhile_costs_no_action() {
    const OLD_ROWS: usize = 6000;
    if writer::play_if_asked() {
        return;
    }
    let mut home = Home::of("hermes", "captured");
    let insert = |database: &rusqlite::Connection, name: String| {
        let arguments = json!({"command": format!("echo {name} {}", "x".repeat(fastrand::usize(..300)))});
        let calls =
            json!([{"id": name, "function": {"name": "terminal", "arguments": arguments.to_string()}}]);
        let sql = "INSERT INTO messages (session_id, role, tool_calls, timestamp) SELECT id, 'assistant', ?, 1 FROM sessions";
        database.execute(sql, [calls.to_string()]).unwrap();
    };
    home.databases[0].execute_batch("BEGIN").unwrap();
    (0..OLD_ROWS).for_each(|row| insert(&home.databases[0], format!("old{row}")));
    home.databases[0].execute_batch("COMMIT").unwrap();
    home.databases.clear();
    let path = home.path().join(".hermes/state.db");

    for round in 0..3 {
        let agent = writer::start(&path);
        let mut batch = home.read();
        while batch.more {
            let mut next = home.read_on(&batch.cursor);
            next.sightings.append(&mut batch.sightings);
            batch = next;
        }
        let writes = agent.stop();
        let old = commands(&batch.sightings).iter().filter(|command| command.starts_with("echo old")).count();
        assert_eq!((old, batch.skipped, batch.diagnostics), (OLD_ROWS, 0, vec![]), "round {round}");
        assert!(writes > 0, "the agent never wrote");
    }
}

/// Another process, since SQLite's locks are between processes.
mod writer {
    use std::io::{BufRead, BufReader, Read};
    use std::path::Path;
    use std::process::{Child, ChildStdout, Command, Stdio};

    const DATABASE: &str = "HOOKWARD_TEST_DATABASE";

    pub struct Writer(Child, BufReader<ChildStdout>);

    /// Plays the agent if this process was started for that, and says so. Each write moves rows to other pages, and
    /// is followed by closing the database, which puts them into the file.
    pub fn play_if_asked() -> bool {
        let Some(path) = std::env::var_os(DATABASE) else { return false };
        let input = std::thread::spawn(|| std::io::read_to_string(std::io::stdin()));
        println!("\nready");
        while !input.is_finished() {
            std::thread::sleep(std::time::Duration::from_millis(30));
            let database = rusqlite::Connection::open(&path).unwrap();
            let grow = "UPDATE messages SET reasoning = hex(randomblob(abs(random()) % 900)) WHERE abs(random()) % 40 = 0";
            database.execute_batch(&format!("PRAGMA synchronous = OFF; {grow}")).unwrap();
            println!("wrote");
        }
        true
    }

    pub fn start(database: &Path) -> Writer {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--nocapture", "an_agent_that_opens_writes_and_closes"]).env(DATABASE, database);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut said = BufReader::new(child.stdout.take().unwrap());
        said.by_ref().lines().find(|line| line.as_ref().unwrap() == "ready").unwrap().unwrap();
        Writer(child, said)
    }

    impl Writer {
        /// Gives how often it wrote. None of its writes may have failed.
        pub fn stop(mut self) -> usize {
            drop(self.0.stdin.take());
            let writes = self.1.lines().filter(|line| line.as_ref().unwrap() == "wrote").count();
            assert!(self.0.wait().unwrap().success());
            writes
        }
    }
}
