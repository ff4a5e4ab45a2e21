//! Files that a person names: exports, and transcripts that were moved.

use std::fs;

use hookward_events::EventType;
use hookward_transcripts::{Found, Sighting, read_export};

use super::fixtures::assert_expected;
use super::support::{CAPTURED, Home, commands, fixture, ids};

fn export(agent: &str) -> Vec<Sighting> {
    let name = if agent == "opencode" { "awkward.export.json" } else { "awkward.export.jsonl" };
    let batch = read_export(&fixture(agent, name), None, false).unwrap();
    assert_eq!((batch.skipped, batch.diagnostics.len()), (0, 0), "{agent}");
    batch.sightings
}

#[test]
fn an_export_has_the_ids_of_its_transcript() {
    for agent in ["claude-code", "kimi-code", "opencode"] {
        let [mut printed, mut kept] = [export(agent), Home::of(agent, "awkward").sightings()];
        for sightings in [&mut printed, &mut kept] {
            sightings.retain(|seen| {
                !matches!(seen.event.event_type, EventType::PromptUser | EventType::ConfigAgent)
            });
        }
        assert_eq!(ids(&printed), ids(&kept), "{agent}");
    }
}

#[test]
fn what_codex_prints_has_each_command_that_ran_once() {
    let printed = export("codex");
    let kept = Home::of("codex", "awkward").sightings();
    let mut ran = commands(&kept);
    ran.retain(|command| !command.starts_with("apply_patch") && *command != "touch forbidden");
    assert_eq!(commands(&printed), ran);
    assert_expected(&printed, "codex", "awkward.export");
}

#[test]
fn a_longer_export_adds_only_what_is_new() {
    for agent in ["claude-code", "codex"] {
        let home = Home::empty();
        let whole = fs::read(fixture(agent, "awkward.export.jsonl")).unwrap();
        let early = read_export(&home.write("early", &whole[..whole.len() / 2]), None, false).unwrap();
        assert!(
            early.sightings.len() > 4 && ids(&export(agent)).starts_with(&ids(&early.sightings)),
            "{agent}"
        );
        assert_eq!(early.skipped, 1);
    }
}

#[test]
fn an_export_saved_on_windows_reads_the_same() {
    for (agent, name) in [("kimi-code", "awkward.export.jsonl"), ("opencode", "awkward.export.json")] {
        let text = format!(
            "\u{feff}{}",
            fs::read_to_string(fixture(agent, name)).unwrap().replace('\n', "\r\n\r\n")
        );
        let home = Home::empty();
        let wide = text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
        for bytes in [text.as_bytes(), &wide] {
            assert_eq!(
                read_export(&home.write("saved.txt", bytes), None, false).unwrap().sightings,
                export(agent)
            );
        }
    }
}

#[test]
fn a_moved_transcript_is_known_by_its_content() {
    let written = ["claude-cowork", "cursor", "windsurf"].map(|agent| (agent, "written"));
    for (agent, name) in CAPTURED.map(|agent| (agent, "captured")).into_iter().chain(written) {
        let mut home = Home::of(agent, name);
        let elsewhere = Home::empty();
        home.databases.clear();
        // These only stand for the files beside them.
        let is_an_index =
            |found: &Found| ["CURRENT", "base_state.json"].iter().any(|name| found.path.ends_with(name));
        for found in home.found().into_iter().filter(|found| found.size > 0 && !is_an_index(found)) {
            let moved = elsewhere
                .write(found.path.file_name().unwrap().to_str().unwrap(), fs::read(&found.path).unwrap());
            let [here, there] =
                [&found.path, &moved].map(|path| read_export(path, None, false).unwrap().sightings);
            assert_eq!((&*there[0].event.source_agent, commands(&there)), (agent, commands(&here)));
        }
    }
}

#[test]
fn a_hint_chooses_between_agents_with_one_format_and_a_wrong_one_is_refused() {
    let path = fixture("opencode", "awkward.export.json");
    assert_eq!(read_export(&path, Some("kilo"), false).unwrap().sightings[0].event.source_agent, "kilo");
    let refusal = |agent| read_export(&path, Some(agent), false).unwrap_err().to_string();
    assert!(refusal("pi").contains("was written by opencode, not pi"));
    assert!(refusal("nobody").contains("choose from"));
}

#[test]
fn a_file_of_no_known_format_is_refused() {
    let home = Home::empty();
    for text in ["", "a,b\n1,2\n", "{\"a\": 1}\n{\"b\": 2}\n", "[1, 2]"] {
        let refusal = read_export(&home.write("x.jsonl", text), None, false).unwrap_err();
        assert!(refusal.to_string().contains("x.jsonl: unknown format"), "{refusal}");
    }
}

#[test]
fn reasoning_is_read_only_on_request() {
    for agent in ["codex", "gemini-cli", "windsurf"] {
        let home = Home::of(agent, "written");
        let thoughts = |wanted| {
            let sightings = read_export(&home.found()[0].path, None, wanted).unwrap().sightings;
            sightings.iter().filter(|seen| seen.event.event_type == EventType::MessageReasoning).count()
        };
        assert_eq!((thoughts(false), thoughts(true)), (0, 1), "{agent}");
    }
}
