use hookward_events::{DigestKey, EventType, Verdict};
use hookward_policies::{Capability, Device, Policy, Source};

use super::*;
use crate::{Home, Origin, PolicyInForce, Witness};

/// Denies a third `step`, be that a call or a result.
const THIRD_STEP: &str = "
id: test.third
version: '1'
title: A third step
severity: high
enforce: true
sequence:
  within: 30m
  steps:
    - expr: event.command == 'step'
    - expr: event.command == 'step'
    - expr: event.command == 'step'
";

struct Machine {
    in_force: PolicyInForce,
    memory: SessionMemory,
    /// Stands for the store.
    saved: Saved,
}

fn person(name: &str) -> Person {
    Person { name: name.into(), home: Home::default(), key: DigestKey([1; 32]), key_is_shared: true }
}

fn step(call_id: &str) -> Event {
    Event {
        source_agent: "codex".into(),
        session_id: "session".into(),
        tool_call_id: call_id.into(),
        command: "step".into(),
        ..Event::new(EventType::CommandExec)
    }
}

fn entry(scope: &str) -> Channel {
    Channel::hook("codex", scope)
}

impl Machine {
    fn new() -> Self {
        let files =
            [("policy.toml", "mode = 'enforce'\nbuiltin_rules = false"), ("rules/a.yaml", THIRD_STEP)];
        let policy = Policy::from_source(&Source::of(files), &Device::default()).unwrap();
        Self {
            in_force: PolicyInForce::new(policy, Origin::Catalog),
            memory: SessionMemory::default(),
            saved: Saved::new(),
        }
    }

    fn denies_for(&mut self, user: &str, channel: Channel, event: Event) -> bool {
        let person = person(user);
        let id = hookward_protocol::call_id::new();
        let mut call = Call::new(&self.in_force, &person, &id, channel, Capability::DenyOnly);
        call.judge(event, Witness { exact: true, ..Witness::default() }, None);
        let key = sessions_of(&call).remove(0);
        self.memory.advance_live(&mut call, &self.saved);
        let record = call.into_record();
        if let Some(progress) = &record.sightings[0].progress {
            self.saved.insert(key, serde_json::from_str(&progress.json).unwrap());
        }
        record.returned == Verdict::Deny
    }

    fn denies(&mut self, channel: Channel, event: Event) -> bool {
        self.denies_for("ana", channel, event)
    }
}

#[test]
fn two_hook_entries_make_one_step_and_give_one_verdict() {
    for ids in [["a", "b", "c"], ["", "", ""]] {
        let mut machine = Machine::new();
        let verdicts = ids.map(|id| ["managed", "user"].map(|scope| machine.denies(entry(scope), step(id))));
        assert_eq!(verdicts, [[false, false], [false, false], [true, true]], "{ids:?}");
    }
}

#[test]
fn a_call_id_that_is_used_again_is_another_step() {
    let mut machine = Machine::new();
    assert_eq!([(); 3].map(|()| machine.denies(entry("user"), step("same"))), [false, false, true]);
}

#[test]
fn a_call_and_its_result_are_one_step_even_across_a_restart() {
    for id in ["a", ""] {
        let mut machine = Machine::new();
        machine.denies(entry("user"), step(id));
        machine.memory = SessionMemory::default();
        machine.denies(entry("user"), Event { event_type: EventType::CommandResult, ..step(id) });
        assert_eq!(["b", "c"].map(|id| machine.denies(entry("user"), step(id))), [false, true]);
    }
}

#[test]
fn the_proxy_counts_no_step_that_a_hook_has_counted_in_another_session() {
    let mut machine = Machine::new();
    for session in ["one", "two", "three"] {
        machine.denies(entry("user"), Event { session_id: session.into(), ..step("a") });
        assert!(!machine.denies(Channel::McpProxy, Event { session_id: "proxy".into(), ..step("") }));
    }
}

#[test]
fn one_users_sessions_push_out_only_their_own() {
    let mut machine = Machine::new();
    machine.denies(entry("user"), step("a"));
    machine.denies(entry("user"), step("b"));
    for number in 0..=SESSIONS_PER_USER {
        machine.denies_for("bo", entry("user"), Event { session_id: number.to_string(), ..step("a") });
    }
    machine.saved.clear();
    assert_eq!(machine.memory.0["bo"].len(), SESSIONS_PER_USER);
    assert!(machine.denies(entry("user"), step("c")));
}

#[test]
fn a_late_sighting_counts_only_if_the_store_does_not_know_it() {
    for (novelty, is_denied) in [(Novelty::Known, false), (Novelty::New { action_id: "late".into() }, true)] {
        let mut machine = Machine::new();
        let person = person("ana");
        let mut late =
            Call::new(&machine.in_force, &person, "late", Channel::Transcript, Capability::TooLate);
        late.judge(step("a"), Witness::default(), None);
        machine.memory.advance_late(&mut late, vec![novelty], &Saved::new());
        machine.denies(entry("user"), step("b"));
        assert_eq!(machine.denies(entry("user"), step("c")), is_denied);
    }
}

#[test]
fn progress_that_the_first_release_saved_is_read() {
    let json = r#"{"count":1,"rules":{"a@1":{"chains":[{"began_at":5,"began_count":1,"event_ids":["e"]}]}}}"#;
    assert!(serde_json::from_str::<SessionProgress>(json).unwrap().state.is_under_way());
}
