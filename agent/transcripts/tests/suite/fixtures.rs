//! Each fixture gives the events that are written beside it. `HOOKWARD_BLESS=1` writes them anew.

use std::collections::HashSet;
use std::fs;

use hookward_adapters::VENDORS;
use hookward_transcripts::{Root, Sighting, discover, read, roots};
use serde_json::{Map, Value, json};

use super::support::{Home, commands, fixture};

fn homes() -> impl Iterator<Item = (&'static str, &'static str)> {
    let agents = VENDORS.iter().filter(|vendor| vendor.transcripts.is_some()).map(|vendor| vendor.id);
    agents.flat_map(|agent| {
        let names = ["captured", "awkward", "forked", "written"];
        let present: Vec<_> = names.into_iter().filter(|name| fixture(agent, name).is_dir()).collect();
        assert!(!present.is_empty(), "{agent} has no transcript fixture");
        present.into_iter().map(move |name| (agent, name))
    })
}

/// One line a sighting. What describes the session is written only where it changes.
pub fn assert_expected(sightings: &[Sighting], agent: &str, name: &str) {
    const CONTEXT: &str = "source_agent source_type confidence session_id sub_agent project_path git_branch model \
                           model_provider cli_version entrypoint cwd permission_mode verdict";
    let mut before = Map::new();
    let mut text = String::new();
    for Sighting { event, ran, hooked, truncated, .. } in sightings {
        let Value::Object(mut fields) = event.compact() else { panic!("an event is an object") };
        for key in CONTEXT.split(' ') {
            let now = fields.shift_remove(key).unwrap_or_default();
            if before.insert(key.to_owned(), now.clone()).unwrap_or_default() != now {
                fields.insert(key.to_owned(), now);
            }
        }
        fields.extend(event.event_type.is_result().then(|| ("ran".to_owned(), json!(ran))));
        let flags = [("hooked", hooked), ("truncated", truncated)].into_iter().filter(|(_, is_set)| **is_set);
        fields.extend(flags.map(|(key, _)| (key.to_owned(), json!(true))));
        text += &format!("{}\n", Value::Object(fields));
    }
    let path = fixture(agent, &format!("{name}.expected.jsonl"));
    if std::env::var_os("HOOKWARD_BLESS").is_some() {
        fs::write(&path, &text).unwrap();
    }
    let expected = fs::read_to_string(&path).unwrap();
    text.lines()
        .zip(expected.lines())
        .for_each(|(got, expected)| assert_eq!(got, expected, "{agent} {name}"));
    assert_eq!(text.lines().count(), expected.lines().count(), "{agent} {name}");
}

#[test]
fn every_fixture_gives_its_expected_events() {
    for (agent, name) in homes() {
        let sightings = Home::of(agent, name).sightings();
        assert!(!sightings.is_empty(), "{agent} {name}");
        assert_expected(&sightings, agent, name);
    }
}

#[test]
fn the_smallest_batches_give_what_one_reading_does_and_cursors_hold_no_text() {
    for (agent, name) in homes() {
        let home = Home::of(agent, name);
        let mut pieces = Vec::new();
        for found in home.found() {
            let mut batch = read(&found, None, 1);
            loop {
                pieces.append(&mut batch.sightings);
                let saved = serde_json::to_string(&batch.cursor).unwrap();
                assert!(!saved.contains("echo ") && !saved.contains("scripted steps"), "{saved}");
                let had_more = batch.more;
                batch = read(&found, serde_json::from_str(&saved).unwrap(), 1);
                if !had_more {
                    assert_eq!(batch.sightings, [], "{agent} {name} has more after its end");
                    break;
                }
            }
        }
        let mut seen = HashSet::new();
        pieces.retain(|sighting| seen.insert(sighting.event.id.clone()));
        assert_eq!(pieces, home.sightings(), "{agent} {name}");
    }
}

#[test]
fn a_fork_has_its_own_turn_and_none_of_its_parents_calls() {
    for (agent, _) in homes().filter(|(_, name)| *name == "forked") {
        let parent = Home::of(agent, "awkward").sightings().remove(0).event.session_id;
        let mut own = Home::of(agent, "forked").sightings();
        own.retain(|sighting| sighting.event.session_id != parent);
        assert!(
            !own.iter().any(|own| own.event.event_type.is_action() || own.event.event_type.is_result()),
            "{agent}"
        );
        assert_eq!(own.iter().filter(|own| !own.event.content.is_empty()).count(), 2, "{agent}");
    }
    assert_eq!(commands(&Home::of("codex", "written").sightings()), ["echo own", "make", "ls -l"]);
    assert_eq!(commands(&Home::of("kimi-code", "written").sightings()), ["echo own"]);
}

#[test]
fn a_rewind_hides_nothing() {
    let sightings = Home::of("gemini-cli", "written").sightings();
    assert_eq!(commands(&sightings), ["make", "echo before", "echo after", "echo listed"]);
}

#[test]
fn a_packed_archive_gives_the_ids_of_the_session_it_was() {
    let live = Home::of("codex", "awkward");
    let archived = Home::empty();
    let plain = fs::read(&live.found()[0].path).unwrap();
    archived.write(".codex/archived_sessions/rollout.jsonl.zst", zstd::encode_all(&plain[..], 3).unwrap());
    let first = read(&archived.found()[0], None, 5);
    assert!(first.more);
    assert_eq!([first.sightings, archived.read_on(&first.cursor).sightings].concat(), live.sightings());
}

#[test]
fn a_variable_moves_where_an_agent_is_looked_for() {
    let home = Home::empty();
    let moved = home.write("elsewhere/sessions/rollout.jsonl", "");
    home.write("elsewhere/history.jsonl", "");
    assert_eq!(discover(home.path(), &[]), []);
    let env = [("CODEX_HOME".to_owned(), home.path().join("elsewhere").to_str().unwrap().to_owned())];
    let found: Vec<_> =
        discover(home.path(), &env).into_iter().map(|found| (found.agent, found.path)).collect();
    assert_eq!(found, [("codex".to_owned(), moved)]);
    assert_eq!(
        roots(home.path(), &env, &[]),
        [Root { path: home.path().join("elsewhere/sessions"), recursive: true }]
    );
}
