//! Sessions that lie in several files: OpenHands' events, and Mistral Vibe's snapshots.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use hookward_events::time;
use hookward_transcripts::{Cursor, Ran, read, read_export};
use serde_json::json;

use super::support::{Home, commands, ids};

const CONVERSATION: &str = ".openhands/conversations/c1";
const LOCAL_TIME: &str = "2026-05-01T10:00:00.000000";

fn conversation(folder: &str) -> Home {
    let home = Home::empty();
    let state = json!({"id": "c1", "workspace": {"working_dir": "/w"}, "execution_status": "running"});
    home.write(&format!("{folder}/base_state.json"), state.to_string());
    home
}

fn add_command(home: &Home, folder: &str, number: u32, command: &str) -> PathBuf {
    let event = json!({"id": number.to_string(), "timestamp": LOCAL_TIME, "kind": "ActionEvent", "tool_name": "terminal",
                       "tool_call_id": format!("call_{number}"), "action": {"command": command}});
    home.write(&format!("{folder}/events/event-{number:05}-x.json"), event.to_string())
}

fn set_written(file: &PathBuf, time: &str) {
    let millis = time::parse(time).unwrap().try_into().unwrap();
    let file = File::options().write(true).open(file).unwrap();
    file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_millis(millis)).unwrap();
}

#[test]
fn parts_are_read_by_number_and_only_new_ones_are_given_again() {
    let home = conversation(CONVERSATION);
    add_command(&home, CONVERSATION, 99_999, "echo first");
    add_command(&home, CONVERSATION, 100_000, "echo second");
    let batch = home.read();
    assert_eq!(commands(&batch.sightings), ["echo first", "echo second"]);
    add_command(&home, CONVERSATION, 100_001, "echo third");
    assert_eq!(commands(&home.read_on(&batch.cursor).sightings), ["echo third"]);
}

#[test]
fn a_time_without_a_zone_takes_it_from_when_its_file_was_written() {
    for (written, expected) in [
        ("2026-05-01T10:00:01Z", "2026-05-01T10:00:00.000Z"),
        ("2026-05-01T17:00:09Z", "2026-05-01T17:00:00.000Z"),
        ("2026-05-01T04:14:59Z", "2026-05-01T04:15:00.000Z"),
        // These files are copies.
        ("2026-05-01T12:07:00Z", "2026-05-01T10:00:00.000Z"),
        ("2026-06-01T10:00:01Z", "2026-05-01T10:00:00.000Z"),
    ] {
        let home = conversation(CONVERSATION);
        set_written(&add_command(&home, CONVERSATION, 0, "make"), written);
        assert_eq!(home.sightings()[0].event.timestamp, expected, "{written}");
    }
}

#[test]
fn a_part_that_is_cut_short_costs_only_itself() {
    let home = conversation(CONVERSATION);
    let cut = home.write(&format!("{CONVERSATION}/events/event-00000-x.json"), r#"{"id": "#);
    add_command(&home, CONVERSATION, 1, "make");
    set_written(&cut, "2026-05-01T10:00:00Z");
    let batch = home.read();
    assert_eq!(commands(&batch.sightings), ["make"]);
    assert_eq!(batch.skipped, 1);

    add_command(&home, CONVERSATION, 0, "echo late");
    assert!(commands(&home.read_on(&batch.cursor).sightings).contains(&"echo late"));
}

#[test]
fn a_conversation_is_known_wherever_it_was_copied() {
    let home = conversation("evidence");
    add_command(&home, "evidence", 0, "make");
    let batch = read_export(&home.path().join("evidence/base_state.json"), None, false).unwrap();
    assert_eq!(commands(&batch.sightings), ["make"]);
}

#[test]
fn a_subagent_of_openhands_is_judged_in_its_parents_session_and_never_counts_against_the_hook() {
    let sightings = Home::of("openhands", "captured").sightings();
    let task = sightings.iter().find(|seen| seen.event.tool_name == "task").unwrap();
    let command = sightings.iter().find(|seen| seen.event.command == "touch from-subagent").unwrap();
    assert_eq!(command.event.session_id, task.event.session_id);
    assert!(!command.hooked);
}

#[test]
fn a_snapshot_and_its_journal_give_the_same_events() {
    let home = Home::of("mistral-vibe", "awkward");
    let [snapshot, journal] = [0, 1].map(|file| read(&home.found()[file], None, usize::MAX).sightings);
    assert!(snapshot.len() > 10);
    assert_eq!(BTreeSet::from_iter(ids(&snapshot)), BTreeSet::from_iter(ids(&journal)));
    // Denied calls are left out, so an equal call that was let through must not be taken for one.
    let mut actions = snapshot.iter().filter(|seen| seen.event.event_type.is_action());
    assert!(actions.all(|seen| seen.ran == Ran::Yes));
}

#[test]
fn a_snapshot_names_no_file_outside_its_session() {
    let home = Home::of("mistral-vibe", "awkward");
    let current = home.found().remove(0);
    fs::write(&current.path, r#"{"generation": "../../other"}"#).unwrap();
    let batch = read(&current, Some(Cursor::default()), usize::MAX);
    assert!(batch.sightings.is_empty() && batch.fault.is_some(), "{batch:?}");
}
