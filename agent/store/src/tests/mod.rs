use hookward_events::{
    Answer, CommandsKept, ContentKept, DigestKey, Event, EventType, Finding, Outcome, Record,
};
use hookward_pipeline::{Channel, Witness};
use hookward_redact::Redactor;

use super::sightings::{Placed, Seen};
use super::*;

pub mod device;
mod recorder;
mod uploads;

struct Fixture {
    store: Store,
    folder: tempfile::TempDir,
    count: u32,
}

fn open(path: &Path) -> Result<Store> {
    Store::open(path, || OldPrograms::Gone)
}

fn redactor() -> Redactor {
    Redactor { content: ContentKept::None, commands: CommandsKept::Redacted, key: DigestKey([0; 32]) }
}

const RAN: Witness = Witness { ran: Some(true), hookable: true, exact: true };
const EXACT: Witness = Witness { ran: None, hookable: false, exact: true };

fn exec(session: &str, call: &str, command: &str) -> Event {
    Event {
        user: "dev".into(),
        source_agent: "agent".into(),
        session_id: session.into(),
        tool_call_id: call.into(),
        command: command.into(),
        ..Event::new(EventType::CommandExec)
    }
}

fn channel_named(name: &str) -> Channel {
    match name {
        "hook" | "hook-a" => Channel::hook("codex", "managed"),
        "hook-b" => Channel::hook("codex", "user"),
        "transcript" => Channel::Transcript,
        "otel" => Channel::Telemetry,
        "other" => Channel::Api,
        other => panic!("there is no channel {other}"),
    }
}

impl Fixture {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { store: open(&folder.path().join("store.db")).unwrap(), folder, count: 0 }
    }

    /// Stores a sighting, a second later than the last, denied with a finding if its command says so.
    fn see(&mut self, channel: &str, witness: Witness, event: Event) -> Option<Placed> {
        self.count += 1;
        let id = format!("e{}", self.count);
        let timestamp = time::format(1_700_000_000_000 + i64::from(self.count) * time::SECOND);
        let digest = redactor().key.action(event.event_type, &event);
        let forbidden = event.command == "forbidden";
        let event = redactor().event(Event { id: id.clone(), call_id: id.clone(), timestamp, ..event });
        let channel = channel_named(channel);
        let work = |writer: &mut Writer| {
            let Some(session) = writer.session(&event, channel)? else { return Ok(None) };
            let placed = writer
                .place(&session, &Seen { event: &event, digest: &digest, action_digests: &[], witness })?;
            let action_id = placed.action_id.clone();
            let finding = Finding {
                id: format!("f-{id}"),
                action_id,
                outcome: Outcome::Blocked,
                ..Finding::about(&event)
            };
            writer.tally(
                &event.user,
                "agent",
                &Tally { records: 1 + i64::from(forbidden), ..Tally::default() },
            )?;
            writer.append(&event.clone().into_record(&placed.action_id), placed.repeat)?;
            if forbidden {
                writer.raise(&session, &redactor().record(Record::Finding(finding.into())))?;
            }
            if forbidden && channel.is_hook() {
                writer.set_denied(&placed)?;
            }
            Ok(Some(placed))
        };
        self.store.write(work).unwrap()
    }

    fn ids(&self, kind: Kind) -> Vec<String> {
        let records = self.store.records(&Filter { kind: Some(kind), ..Filter::default() }, 1000).unwrap();
        records.iter().map(|stored| stored.record.id().to_owned()).collect()
    }

    fn silent(&self) -> Option<String> {
        self.store.last_missed("dev", "agent", 0).unwrap().map(|missed| missed.session_id)
    }

    fn trim(&mut self, limits: &Limits) {
        while self.store.write(|writer| writer.trim(limits)).unwrap() {}
    }

    /// All that the store's files hold.
    fn on_disk(&self) -> String {
        let files = fs::read_dir(self.folder.path()).unwrap();
        let bytes: Vec<u8> = files.flat_map(|file| fs::read(file.unwrap().path()).unwrap()).collect();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    fn with_five() -> Self {
        let mut fixture = Self::new();
        for session in ["a", "b", "a", "b", "a"] {
            fixture.see("hook", EXACT, exec(session, "", &format!("echo words-of-{session}")));
        }
        fixture.store.write(|writer| writer.pin_head()).unwrap();
        fixture
    }
}

#[test]
fn two_entries_see_one_action_and_one_entry_never_merges_two() {
    let mut fixture = Fixture::new();
    for channel in ["hook-a", "hook-a", "hook-b", "hook-b", "hook-b"] {
        fixture.see(channel, EXACT, exec("s", "c1", "forbidden"));
    }
    assert_eq!(fixture.ids(Kind::Event), ["e1", "e2", "e5"]);
    assert_eq!(fixture.ids(Kind::Finding), ["f-e1", "f-e2", "f-e5"]);
}

#[test]
fn without_ids_sightings_match_by_digest_in_order() {
    let mut fixture = Fixture::new();
    fixture.see("hook", EXACT, exec("s", "", "ls"));
    fixture.see("hook", EXACT, exec("s", "", "ls"));
    let actions = ["t1", "t2", "t3"]
        .map(|call| fixture.see("transcript", RAN, exec("s", call, "ls")).unwrap().action_id);
    assert_eq!(actions, ["e1", "e2", "e5"]);
    assert!(!fixture.see("transcript", RAN, exec("other", "", "ls")).unwrap().repeat);
}

#[test]
fn a_call_that_ran_unhooked_is_silent_until_a_later_session_matches_in_full() {
    let mut fixture = Fixture::new();
    fixture.see("transcript", Witness { ran: Some(false), ..RAN }, exec("s0", "c", "refused"));
    fixture.see("transcript", Witness { hookable: false, ..RAN }, exec("s0", "d", "no hook for this tool"));
    assert_eq!(fixture.silent(), None);
    fixture.see("transcript", RAN, exec("s1", "c", "ls"));
    assert_eq!(fixture.store.last_missed("dev", "agent", time::now()).unwrap(), None, "it is history");
    for (session, expected) in [("s1", Some("s1".to_owned())), ("s2", None)] {
        fixture.see("hook", EXACT, exec(session, "d", "pwd"));
        fixture.see("transcript", RAN, exec(session, "d", "pwd"));
        assert_eq!(fixture.silent(), expected);
    }
}

#[test]
fn a_hook_call_that_is_taken_in_late_ends_the_silence() {
    let mut fixture = Fixture::new();
    fixture.see("transcript", RAN, exec("s", "c", "ls"));
    assert!(fixture.silent().is_some());
    fixture.see("hook", EXACT, exec("s", "c", "ls"));
    assert_eq!(fixture.silent(), None);
}

#[test]
fn a_rewritten_call_is_noticed_only_by_an_exact_and_proven_sighting() {
    for (witness, user, expected) in
        [(RAN, "dev", true), (Witness { exact: false, ..RAN }, "dev", false), (RAN, "", false)]
    {
        let mut fixture = Fixture::new();
        fixture.see("hook", EXACT, exec("s", "c", "ls"));
        let placed =
            fixture.see("other", witness, Event { user: user.into(), ..exec("s", "c", "rm x") }).unwrap();
        assert_eq!((placed.rewritten, fixture.silent()), (expected, None));
    }
}

#[test]
fn a_denied_call_that_ran_is_noticed_from_its_result() {
    let mut fixture = Fixture::new();
    fixture.see("hook", EXACT, exec("s", "", "forbidden"));
    assert!(
        !fixture
            .see("transcript", Witness { ran: None, ..RAN }, exec("s", "c", "forbidden"))
            .unwrap()
            .deny_ignored
    );
    let result = Event { event_type: EventType::CommandResult, ..exec("s", "c", "") };
    let placed = fixture.see("transcript", RAN, result).unwrap();
    assert_eq!((placed.deny_ignored, placed.action_id.as_str()), (true, "e1"));
}

#[test]
fn an_unproven_sighting_never_stands_for_a_proven_one() {
    let mut fixture = Fixture::new();
    fixture.see("otel", EXACT, Event { user: String::new(), ..exec("s", "c", "forbidden") });
    fixture.see("hook", EXACT, exec("s", "c", "forbidden"));
    assert_eq!(
        (fixture.ids(Kind::Event), fixture.ids(Kind::Finding)),
        (vec!["e2".into()], vec!["f-e2".into()])
    );
}

#[test]
fn the_verdict_that_was_returned_settles_a_findings_outcome() {
    let mut fixture = Fixture::new();
    fixture.see("hook", EXACT, exec("s", "c", "forbidden"));
    let answer =
        Answer { id: Answer::id_for("e1"), user: "dev".into(), call_id: "e1".into(), ..Answer::default() };
    fixture.store.write(|writer| writer.append(&redactor().record(Record::Answer(answer)), false)).unwrap();
    let found = fixture.store.records(&Filter { kind: Some(Kind::Finding), ..Filter::default() }, 1).unwrap();
    assert!(matches!(&found[0].record, Record::Finding(finding) if finding.outcome == Outcome::AfterTheFact));
}

#[test]
fn verify_names_the_first_record_that_was_tampered_with() {
    for (tampering, sequence, cause) in [
        ("UPDATE records SET body = replace(body, 'echo', 'true') WHERE seq > 2", 3, "edited"),
        ("UPDATE records SET user = 'other' WHERE seq = 2", 2, "edited"),
        ("DELETE FROM records WHERE seq = 3", 3, "removed"),
        ("DELETE FROM records WHERE seq = 1", 1, "removed"),
        ("DELETE FROM records WHERE seq > 3", 4, "from the end"),
        ("UPDATE records SET body = NULL, salt = NULL WHERE seq = 4", 4, "no marker"),
        (
            "UPDATE records SET seq = -seq WHERE seq IN (2, 3); UPDATE records SET seq = 5 + seq WHERE seq < 0",
            2,
            "moved",
        ),
    ] {
        let fixture = Fixture::with_five();
        assert_eq!(fixture.store.verify().unwrap(), Ok(5));
        fixture.store.db.execute_batch(tampering).unwrap();
        let found = fixture.store.verify().unwrap().unwrap_err();
        assert!(found.sequence == sequence && found.cause.contains(cause), "{tampering}: {found:?}");
    }
}

#[test]
fn a_forgotten_session_leaves_the_disk_stays_out_and_keeps_the_chain() {
    let mut fixture = Fixture::with_five();
    assert_eq!(fixture.store.write(|writer| writer.forget("a")).unwrap(), 3);
    fixture.store.purge().unwrap();
    assert!(fixture.see("transcript", RAN, exec("a", "", "again")).is_none());
    assert_eq!(
        (fixture.ids(Kind::Event), fixture.store.verify().unwrap()),
        (vec!["e2".into(), "e4".into()], Ok(6))
    );
    let on_disk = fixture.on_disk();
    assert!(on_disk.contains("words-of-b") && !on_disk.contains("words-of-a"));
}

#[test]
fn forget_leaves_no_copy_of_records_that_retention_moved_between_pages() {
    for round in 1..40 {
        let mut fixture = Fixture::new();
        for number in 0..60 {
            let session = format!("s{}", number % 2);
            let command = format!("echo words-of-{session} ").repeat(1 + number * number * round % 37);
            fixture.see("hook", EXACT, exec(&session, "", &command));
        }
        for through in [round % 7 + 1, round % 11 + 9, round % 13 + 21] {
            fixture.store.db.execute("DELETE FROM records WHERE seq <= ?", [through as i64]).unwrap();
        }
        for session in ["s0", "s1"] {
            fixture.store.write(|writer| writer.forget(session)).unwrap();
            fixture.store.purge().unwrap();
            assert!(!fixture.on_disk().contains(&format!("words-of-{session}")), "round {round}");
        }
    }
}

#[test]
fn a_reader_that_keeps_erased_text_on_the_disk_is_reported() {
    let mut fixture = Fixture::with_five();
    let reader = open(&fixture.store.path).unwrap();
    reader.db.execute_batch("BEGIN").unwrap();
    reader.head().unwrap();
    fixture.store.write(|writer| writer.forget("a")).unwrap();
    assert!(matches!(fixture.store.purge(), Err(Error::BeingRead { .. })));
    drop(reader);

    let erasure = fixture.store.unpurged_erasure().unwrap().unwrap();
    fixture.store.purge().unwrap();
    fixture.store.write(|writer| writer.forget("b")).unwrap();
    fixture.store.write(|writer| writer.set_purged(erasure)).unwrap();
    assert_eq!(fixture.store.unpurged_erasure().unwrap(), Some(erasure + 1));
}

#[test]
fn a_newer_format_is_refused_and_a_damaged_file_is_known_as_such() {
    let Fixture { store, folder, .. } = Fixture::new();
    let path = folder.path().join("store.db");
    store.db.pragma_update(None, "user_version", 2).unwrap();
    drop(store);
    assert!(matches!(open(&path), Err(Error::Newer { found: 2, .. })));
    fs::write(&path, "not a database, though long enough to have a header").unwrap();
    assert!(open(&path).is_err_and(|error| error.is_damage()));
    assert!(Store::set_aside(&path).unwrap().exists() && open(&path).is_ok());
}

#[test]
fn a_store_that_replaces_another_counts_what_was_never_uploaded_as_lost() {
    let mut fixture = Fixture::new();
    for call in ["a", "b", "c"] {
        fixture.see("hook", EXACT, exec("s", call, "ls"));
    }
    let earlier_losses = Tally { losses: 10, ..Tally::default() };
    fixture
        .store
        .write(|writer| writer.set_note("shipped through", &1).and(writer.tally("dev", "", &earlier_losses)))
        .unwrap();
    let path = fixture.folder.path().join("store.db");
    drop(fixture.store);
    fs::remove_file(&path).unwrap();
    assert_eq!(losses_on_opening(&path), 12);
    assert_eq!(losses_on_opening(&path), 12);
}

#[test]
fn records_that_went_with_a_damaged_log_count_as_lost() {
    let mut fixture = Fixture::new();
    let [path, copy] = ["store.db", "copy.db"].map(|name| fixture.folder.path().join(name));
    fixture.see("hook", EXACT, exec("s", "a", "ls"));
    fixture.store.checkpoint().unwrap();
    fs::copy(&path, &copy).unwrap();
    fixture.see("hook", EXACT, exec("s", "b", "forbidden"));
    drop(fixture.store);
    fs::rename(&copy, &path).unwrap();
    assert_eq!(losses_on_opening(&path), 2);
}

fn losses_on_opening(path: &Path) -> i64 {
    let mut store = open(path).unwrap();
    store.write(|_| Ok(())).unwrap();
    store.usage().unwrap().iter().map(|usage| usage.tally.losses).sum()
}

#[test]
fn records_from_a_clock_that_was_far_ahead_do_not_stop_retention() {
    let mut fixture = Fixture::new();
    for call in ["a", "b", "c", "d"] {
        fixture.see("hook", EXACT, exec("s", call, "ls"));
    }
    let stamp = "UPDATE records SET stored = stored + ?1 * (seq = 1) - ?1 * (seq IN (2, 4))";
    fixture.store.db.execute(stamp, [400 * time::DAY]).unwrap();
    let keep_since = time::now() - time::DAY;
    fixture.trim(&Limits { keep_since, records_per_user: 10, owed: Owed::Nothing });
    assert_eq!(fixture.ids(Kind::Event), ["e3", "e4"]);
}

#[test]
fn unlisted_tools_are_bounded_for_each_user_and_expire() {
    let mut fixture = Fixture::new();
    let start = 1_700_000_000_000;
    let noted = fixture.store.write(|writer| {
        writer.note_unlisted_tool("dev", "agent", "rare", start)?;
        (0..100)
            .try_for_each(|number| writer.note_unlisted_tool("eve", "agent", &format!("t{number}"), start))
    });
    noted.unwrap();
    let named =
        |user, days: i64| fixture.store.unlisted_tools(user, "agent", start + days * time::DAY).unwrap();
    assert_eq!(named("eve", 0), Vec::from_iter((68..100).rev().map(|number| format!("t{number}"))));
    assert_eq!(named("dev", 29), ["rare"]);
    assert!(named("dev", 30).is_empty());
}
