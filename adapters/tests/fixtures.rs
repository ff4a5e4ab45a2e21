//! Real payloads, against the events that they must give. `HOOKWARD_BLESS=1` rewrites those, for review.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{env, fs};

use hookward_adapters::{Decoded, EDITORS, Evidence, HookCall, Meaning, VENDORS, Vendor, decode};
use hookward_events::Os;
use serde_json::{Value, json};

use crate::support::repository;

/// One agent's payloads from one system. Each is `EVENT.json` or `EVENT-CASE.json`.
pub struct Capture {
    pub vendor: &'static Vendor,
    os: Os,
    folder: PathBuf,
    expected: Value,
}

impl Capture {
    pub fn all() -> Vec<Self> {
        let of = |vendor: &'static Vendor, os: Os| {
            let folder = repository().join("fixtures/agents").join(vendor.id).join("hooks");
            let text = fs::read_to_string(folder.join(format!("expected.{os}.json"))).ok()?;
            Some(Self {
                vendor,
                os,
                folder,
                expected: serde_json::from_str(&text).expect("expected events are JSON"),
            })
        };
        VENDORS.iter().flat_map(|vendor| Os::ALL.iter().filter_map(|os| of(vendor, *os))).collect()
    }

    /// A payload from another system than Linux has that system's name at the end of its own.
    pub fn payloads(&self) -> BTreeMap<String, Vec<u8>> {
        let files = fs::read_dir(&self.folder).expect("the folder is readable").flatten();
        let read = |file: fs::DirEntry| {
            let name = file.file_name().to_str()?.strip_suffix(".json")?.to_owned();
            let os = Os::ALL.iter().find(|os| name.ends_with(os.as_str())).unwrap_or(&Os::Linux);
            let is_ours = *os == self.os && !name.starts_with("expected.");
            is_ours.then(|| (name, fs::read(file.path()).expect("the payload is readable")))
        };
        files.filter_map(read).collect()
    }

    pub fn decode(&self, name: &str, payload: &[u8]) -> Decoded {
        decode(&HookCall { agent: self.vendor.id, event: event_of(name), payload, env: &[], os: self.os })
    }

    /// With the variables that the agent gave its hook, which `variables.txt` holds as `NAME=VALUE`.
    pub fn decode_with_variables(&self, name: &str, payload: &[u8]) -> Decoded {
        let text = fs::read_to_string(self.folder.join("variables.txt")).unwrap_or_default();
        let pairs = text.lines().filter_map(|line| line.split_once('='));
        let env: Vec<_> = pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        decode(&HookCall { agent: self.vendor.id, event: event_of(name), payload, env: &env, os: self.os })
    }

    /// The compact form of each event, less what is the same in all of them.
    fn events(&self, name: &str, payload: &[u8]) -> Vec<Value> {
        let decoded = self.decode(name, payload);
        assert_eq!(decoded.unreadable, None, "{} {name}", self.vendor.id);
        let compact = |event: &hookward_events::Event| {
            let Value::Object(mut fields) = event.compact() else { panic!("an event is an object") };
            assert!(fields.shift_remove("timestamp").is_some());
            for (key, always) in
                [("source_agent", self.vendor.id), ("source_type", "hook"), ("verdict", "pass")]
            {
                assert_eq!(fields.shift_remove(key), Some(json!(always)), "{} {name}", self.vendor.id);
            }
            Value::Object(fields)
        };
        decoded.events.iter().map(compact).collect()
    }

    fn bless(&self) {
        let entry = |(name, payload): (String, Vec<u8>)| {
            let events: Vec<String> =
                self.events(&name, &payload).iter().map(|event| format!("      {event}")).collect();
            format!("    {}: [\n{}\n    ]", json!(name), events.join(",\n"))
        };
        let entries = self.payloads().into_iter().map(entry).collect::<Vec<_>>().join(",\n");
        let text = format!(
            "{{\n  \"version\": {},\n  \"events\": {{\n{entries}\n  }}\n}}\n",
            self.expected["version"]
        );
        fs::write(self.folder.join(format!("expected.{}.json", self.os)), text)
            .expect("the folder is writable");
    }
}

pub fn event_of(name: &str) -> &str {
    name.split('-').next().unwrap_or(name)
}

#[test]
fn real_payloads_give_their_expected_events() {
    if env::var_os("HOOKWARD_BLESS").is_some() {
        Capture::all().iter().for_each(Capture::bless);
    }
    for capture in Capture::all() {
        let id = capture.vendor.id;
        let expected = &capture.expected["events"];
        let payloads = capture.payloads();
        assert!(
            expected.as_object().unwrap().keys().eq(payloads.keys()),
            "{id}: each payload needs its events"
        );
        for (name, payload) in payloads {
            assert_eq!(json!(capture.events(&name, &payload)), expected[&name], "{id} {name}");
        }
    }
}

#[test]
fn a_capture_names_its_version_and_has_a_call_that_can_be_blocked() {
    for capture in Capture::all() {
        let Capture { vendor, expected, .. } = &capture;
        assert!(expected["version"].as_str().unwrap().starts_with(char::is_numeric), "{}", vendor.id);
        let gate = vendor.events.iter().find(|event| event.meaning == Meaning::Call).unwrap();
        assert!(capture.payloads().keys().any(|name| event_of(name) == gate.name), "{}", vendor.id);
    }
}

#[test]
fn evidence_is_no_more_and_no_less_than_the_repository_holds() {
    let captures = Capture::all();
    assert!(!captures.is_empty());
    for vendor in VENDORS {
        for os in Os::ALL.iter().copied() {
            let is_captured =
                captures.iter().any(|capture| capture.vendor.id == vendor.id && capture.os == os);
            let is_editor = EDITORS.iter().any(|(id, ..)| *id == vendor.id);
            let holds = match vendor.evidence(os) {
                None => !vendor.has_hooks(),
                Some(Evidence::Documented) => !is_captured,
                Some(Evidence::Fixture) => is_captured,
                // No payload from Windows is at hand: that code runs on Linux.
                Some(Evidence::VendorCode) => is_editor && (is_captured || os == Os::Windows),
                Some(Evidence::Live) => is_captured && os == Os::Linux && (vendor.run.is_some() || is_editor),
            };
            assert!(holds, "{} on {os}", vendor.id);
        }
    }
}
