//! Payloads that we wrote from what vendors document. No agent sent them, so they live here and not among the
//! fixtures, where they would count as evidence.

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::support::{decode_json, gists};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub agent: String,
    pub event: String,
    pub payload: Value,
    /// The gist of each event.
    gives: Vec<String>,
    /// Further fields of the first.
    #[serde(default)]
    fields: Map<String, Value>,
}

pub fn cases() -> impl Iterator<Item = Case> {
    include_str!("payloads.jsonl")
        .lines()
        .map(|line| serde_json::from_str(line).expect("each line is a case"))
}

#[test]
fn documented_payloads_give_their_events() {
    for Case { agent, event, payload, gives, fields } in cases() {
        let decoded = decode_json(&agent, &event, &payload);
        assert_eq!(gists(&decoded), gives, "{agent} {payload}");
        assert_eq!(decoded.events[0].source_agent, agent, "{payload}");
        let first = serde_json::to_value(&decoded.events[0]).unwrap();
        for (field, value) in fields {
            assert_eq!(first[&field], value, "{field} of {agent} {payload}");
        }
    }
}
