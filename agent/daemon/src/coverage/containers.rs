//! The row for a user's agents that run in containers, apart from the rows of this machine's own hooks.

use std::collections::{BTreeMap, BTreeSet};

use hookward_events::{Coverage, CoverageState, Os, text};

use super::evidence::FRESH;
use crate::containers::UnreachedAgent;
use crate::transcripts::SessionElsewhere;

const REASON_BYTES: usize = 600;
const WITH_A_KIT: &str =
    "Run `hookward container --help` on this machine, and start the container again with what it prints.";
const AS_A_DEVICE: &str =
    "Install Hookward's static Linux programs in the container, which then reports as a device of its own.";

pub fn rows(os: Os, running: Vec<UnreachedAgent>, logged: Vec<SessionElsewhere>, now: i64) -> Vec<Coverage> {
    let mut by_user = BTreeMap::<String, BTreeSet<String>>::new();
    for UnreachedAgent { user, agent, container } in running {
        by_user.entry(user).or_default().insert(format!("{agent} in {container}"));
    }
    for SessionElsewhere { user, agent, .. } in
        logged.into_iter().filter(|session| now - session.time < FRESH)
    {
        by_user
            .entry(user)
            .or_default()
            .insert(format!("{agent}, by a transcript from a folder that this machine lacks"));
    }
    // Off Linux, whether the container has an install of its own cannot be seen from here.
    let (state, remedy) = match os {
        Os::Linux => (CoverageState::Uncovered, WITH_A_KIT),
        _ => (CoverageState::Unsupported, AS_A_DEVICE),
    };
    let row = |(user, places): (String, BTreeSet<String>)| {
        let places = text::printable(text::cut(&Vec::from_iter(places).join("; "), REASON_BYTES));
        Coverage {
            agent: "container".into(),
            user,
            state,
            reason: format!("An agent ran where this device's hooks do not reach. It was {places}."),
            remedy: remedy.into(),
            ..Coverage::default()
        }
    };
    by_user.into_iter().map(row).collect()
}
