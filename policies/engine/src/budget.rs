//! How many steps the rules may take over one event.
//!
//! Each rule has a budget of its own, so none can starve another. It grows with the event, so a rule that
//! looks at each word a few times is never cut off, however long the command.

use serde_json::Value;

use crate::expr::{Condition, Facts, Fault};

/// What a rule gets for the smallest event: some tens of milliseconds.
const BASE_STEPS: u64 = 5_000_000;
const MAX_STEPS: u64 = 100_000_000;
const STEPS_PER_BYTE: u64 = 8;
const STEPS_PER_ITEM: u64 = 100;
/// A rule that cannot get through a call as small as this is broken, and must not stop everyone's work.
const SMALL_CALL_BYTES: usize = 512;
const SMALL_CALL_ITEMS: usize = 32;
/// So is one whose loops take this many turns whatever the call is.
const RUNAWAY_TURNS: u64 = 500_000;

pub(crate) struct Budget {
    pub each: u64,
    /// The steps beyond the base that all the rules which cannot change the verdict have between them.
    /// This bounds how long they can keep a verdict waiting.
    spare: u64,
    is_small_call: bool,
}

impl Budget {
    pub fn new(facts: &Facts) -> Self {
        let event = facts.event;
        let effects = &facts.analysis.effects;
        let bytes =
            event.command.len() + event.content.len() + event.tool_input.values().map(bytes).sum::<usize>();
        let words: usize = facts.analysis.commands.iter().map(|command| 2 + command.argv.len()).sum();
        let items = words
            + effects.reads.len()
            + effects.writes.len()
            + effects.deletes.len()
            + effects.searched_files.len()
            + effects.packages.len();
        let each = MAX_STEPS.min(BASE_STEPS + STEPS_PER_BYTE * bytes as u64 + STEPS_PER_ITEM * items as u64);
        let arguments: usize = event.tool_input.values().map(values).sum();
        let is_small_call = bytes <= SMALL_CALL_BYTES && items + arguments <= SMALL_CALL_ITEMS;
        Self { each, spare: 2 * each, is_small_call }
    }

    /// Whether it is the call's doing, and not the rule's own, that `condition` has run out of steps.
    pub fn blames_the_call(&self, condition: &Condition) -> bool {
        !self.is_small_call && condition.fixed_turns() < RUNAWAY_TURNS
    }

    /// `decisive` says whether the answer can still change the verdict.
    pub fn test(
        &mut self,
        condition: &Condition,
        facts: &Facts,
        denied: bool,
        decisive: bool,
    ) -> Result<bool, Fault> {
        let granted = if decisive { self.each } else { self.each.min(BASE_STEPS + self.spare) };
        let mut left = granted;
        let answer = condition.test(facts, denied, &mut left);
        if !decisive {
            self.spare = self.spare.saturating_sub((granted - left).saturating_sub(BASE_STEPS));
        }
        answer
    }
}

fn values(json: &Value) -> usize {
    match json {
        Value::Array(items) => 1 + items.iter().map(values).sum::<usize>(),
        Value::Object(fields) => 1 + fields.values().map(values).sum::<usize>(),
        _ => 1,
    }
}

fn bytes(json: &Value) -> usize {
    match json {
        Value::String(text) => 1 + text.len(),
        Value::Array(items) => 1 + items.iter().map(bytes).sum::<usize>(),
        Value::Object(fields) => 1 + fields.values().map(bytes).sum::<usize>(),
        _ => 1,
    }
}
