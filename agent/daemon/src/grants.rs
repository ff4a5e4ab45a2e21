//! Applying grants to a call. They are kept in a file alone, which the daemon and the fallback take turns to change.

use anyhow::Result;
use hookward_events::{Verdict, time};
use hookward_pipeline::Call;
use hookward_pipeline::grants::{Grant, Grants};

use crate::state::{PUBLIC, Saved, State};

const LOCK: &str = "grants";

impl Saved for Grants {
    const FILE: &str = "grants.json";
    const MODE: u32 = PUBLIC;
}

/// Finishes a call's verdict, and gives the grants that let it through. Sequences must know whether the call is denied,
/// and can deny it themselves, so blocks are lifted both before and after they run.
pub fn apply(state: &State, call: &mut Call, run_sequences: impl FnOnce(&mut Call)) -> Vec<Grant> {
    let now = time::now();
    if !call.may_need_a_grant() || !state.load_or_default::<Grants>().has_one_for(call, now) {
        run_sequences(call);
        return Vec::new();
    }
    // In an install for the whole machine, an ordinary user's fallback gets no turn and can save nothing.
    let turn = state.take_turn(LOCK);
    let mut grants: Grants = state.load_or_default();

    let mut as_judged = call.sightings.clone();
    let mut taken = grants.lift_blocks(call, now);
    run_sequences(call);
    if taken.is_empty() {
        as_judged.clone_from(&call.sightings);
    }
    taken.extend(grants.lift_blocks(call, now));
    if taken.is_empty() || call.response() == Verdict::Deny {
        return Vec::new();
    }

    let used = grants.note_use(&taken, call, now);
    let is_saved = turn.is_ok() && state.save(&grants).is_ok();
    if !is_saved && used.iter().any(|grant| grant.is_once) {
        // A use that is not on record could be had again and again.
        call.sightings = as_judged;
        return Vec::new();
    }
    used
}

pub fn change(state: &State, change: impl FnOnce(&mut Vec<Grant>)) -> Result<()> {
    let _turn = state.take_turn(LOCK)?;
    let mut grants: Grants = state.load_or_default();
    change(&mut grants.0);
    state.save(&grants)
}
