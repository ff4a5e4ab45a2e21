//! A state folder with a recorder, and calls to give it.

use std::sync::Arc;

use hookward_events::{DigestKey, Event, EventType, Record};
use hookward_pipeline::{Call, CallRecord, Channel, Home, Origin, Person, PolicyInForce, Witness};
use hookward_policies::{Capability, Policy, Source};
use hookward_protocol::layout::Layout;
use hookward_protocol::spool::Place;

use crate::{Filter, Kind, Lifetime, OldPrograms, Recorder};

pub struct Device {
    pub recorder: Arc<Recorder>,
    pub layout: Layout,
    _folder: tempfile::TempDir,
}

pub fn no_rules() -> PolicyInForce {
    let source = Source::of([("policy.toml", "builtin_rules = false")]);
    let policy = Policy::from_source(&source, &hookward_policies::Device::default()).unwrap();
    PolicyInForce::new(policy, Origin::Catalog)
}

pub fn developer() -> Person {
    Person { name: "dev".into(), home: Home::default(), key: DigestKey([1; 32]), key_is_shared: true }
}

pub fn hook_call(command: &str) -> CallRecord {
    let in_force = no_rules();
    let person = developer();
    let id = hookward_protocol::call_id::new();
    let mut call = Call::new(&in_force, &person, &id, Channel::hook("codex", "user"), Capability::DenyOnly);
    let event =
        Event { command: command.into(), session_id: "s".into(), ..Event::new(EventType::CommandExec) };
    call.judge(event, Witness::default(), None);
    call.into_record()
}

impl Device {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let layout = Layout::user(folder.path());
        std::fs::create_dir(layout.spools()).unwrap();
        let recorder = Recorder::start(layout.clone(), Lifetime::Daemon, || OldPrograms::Gone).unwrap();
        Self { recorder: Arc::new(recorder), layout, _folder: folder }
    }

    pub fn stored_commands(&self) -> Vec<String> {
        let filter = Filter { kind: Some(Kind::Event), ..Filter::default() };
        let records = self.recorder.read(|store| store.records(&filter, 10_000)).unwrap();
        let command = |record| match record {
            Record::Event(event) => event.command,
            _ => unreachable!(),
        };
        records.into_iter().map(|stored| command(stored.record)).collect()
    }

    pub fn spool_files(&self) -> Vec<std::path::PathBuf> {
        Place::all(&self.layout).flat_map(Place::files).collect()
    }

    pub fn losses(&self) -> i64 {
        self.recorder.read(|store| store.usage()).unwrap().iter().map(|usage| usage.tally.losses).sum()
    }
}
