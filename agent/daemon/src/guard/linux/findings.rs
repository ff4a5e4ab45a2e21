//! The findings that the guard's work gives.

use anyhow::Result;
use hookward_events::proof::CANARY_FILE;
use hookward_events::{CommandsKept, Event, EventType, Finding, Outcome, Verdict, text, time};
use hookward_pipeline::{Notice, Person, PolicyInForce};
use hookward_policies::protect::{self, PROTECTED_READ};
use hookward_policies::{Capability, Context};

use super::calls::Attributed;
use crate::notices::Notices;

/// What the policy makes of this user's agent reading `path`: its mode, its pauses and its exceptions.
pub fn judge_read(in_force: &PolicyInForce, person: &Person, about: Event, path: &str) -> Finding {
    let paused = in_force.paused_for(Some(&person.name));
    let context = Context { paused: &paused, ..person.home.context(Capability::DenyOnly) };
    let read = Event {
        event_type: EventType::FileRead,
        timestamp: time::format(time::now()),
        user: person.name.clone(),
        file_path: path.into(),
        ..about
    };
    in_force.policy.protected_read(&read, &context)
}

pub fn raise_for_open(notices: &Notices, Attributed { opened, about }: Attributed) -> Result<()> {
    if opened.path.ends_with(CANARY_FILE) {
        return Ok(());
    }
    let in_force = notices.policy.in_force();
    let person = notices.users.person(opened.user);
    let mut finding = judge_read(&in_force, &person, about, &opened.path);
    finding.event_ids.retain(|id| !id.is_empty());
    let program = text::printable(&opened.program);
    let is_hashed = in_force.policy.settings().commands == CommandsKept::Hashed;
    let file = if is_hashed { "a protected file".to_owned() } else { text::printable(&opened.path) };
    let advice = format!("If it needs the file, add \"{program}\" to that file's `readers`");
    // The guard acted on its last plan, which may be a moment older than the policy.
    if opened.was_refused {
        finding.verdict = Verdict::Deny;
        finding.outcome = Outcome::Blocked;
        finding.message =
            format!("The file guard kept `{program}` from opening {file} for an agent. {advice}");
    } else if finding.outcome != Outcome::Excepted {
        finding.outcome = Outcome::Monitored;
        finding.message = format!("`{program}` opened {file} for an agent. {advice}");
    }
    notices.record(finding, &person)
}

pub fn raise_for_stop(notices: &Notices, message: &str) -> Result<()> {
    let notice = Notice { rule_id: "hookward.guard_stopped", title: "The file guard stopped", message };
    notices.raise(&notice, Event::default())
}

/// What the model is told, for each program and path.
pub fn note(in_force: &PolicyInForce, refusals: &[(String, String)]) -> String {
    // The model would take these for our words, so a name that a repository chose is kept short and in quotes.
    let one = |(program, path): &(String, String)| format!("{program:?} may not open {path:?}");
    let all = refusals.iter().map(one).collect::<Vec<_>>().join(", and ");
    in_force.with_help(&format!(
        "Blocked by Hookward: {all}. Your organisation protects such files from AI agents, which is why the system said \
         \"Operation not permitted\". Go on without the file, or ask the user (rule {PROTECTED_READ})."
    ))
}

pub fn raise_for_missed(notices: &Notices, count: u64) -> Result<()> {
    let message = format!("{count} more opens of protected files came too fast for each to get a finding.");
    notices.raise(
        &Notice { rule_id: PROTECTED_READ, title: protect::TITLE, message: &message },
        Event::default(),
    )
}
