//! The calls that were approved to read a protected file, until their results come. Those are then not masked for it.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use hookward_events::Event;

use crate::lock;

/// The agent may ask its user before it runs the call.
const RESULT_WITHIN: Duration = Duration::from_secs(600);

#[derive(Default)]
pub struct ApprovedReads(Mutex<Vec<(Instant, [String; 3])>>);

/// What a call has in common with its result.
fn call_of(event: &Event) -> [String; 3] {
    let call = if event.tool_call_id.is_empty() { event.subject() } else { &event.tool_call_id };
    [event.user.clone(), event.session_id.clone(), call.to_owned()]
}

impl ApprovedReads {
    pub fn add(&self, action: &Event) {
        let mut calls = lock(&self.0);
        calls.retain(|(since, _)| since.elapsed() < RESULT_WITHIN);
        calls.push((Instant::now(), call_of(action)));
    }

    pub fn has_result(&self, event: &Event) -> bool {
        let is_its =
            |(since, call): &(Instant, _)| since.elapsed() < RESULT_WITHIN && *call == call_of(event);
        event.event_type.is_result() && lock(&self.0).iter().any(is_its)
    }
}
