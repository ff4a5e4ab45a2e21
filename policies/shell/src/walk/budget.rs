//! How much text the walk of one line may make and hold, so that a short line cannot take much memory or time.
//!
//! No one expansion may take more than a fraction of what is left. So one that is refused leaves enough for the
//! ordinary commands after it.

use super::flow::Value;
use crate::Command;

/// What any line gets.
const BASE_BYTES: usize = 12 << 20;
/// What a line gets for each of its bytes, since a command of two bytes takes far more than that when it is listed.
const PER_BYTE: usize = 512;
const MOST_FOR_COMMANDS: usize = 40 << 20;
/// A word is held in about this many forms: as written, as expanded, as an operand, as a path and so on.
const COPIES: usize = 6;
/// The last of the budget goes only to text as short as this.
pub(super) const SMALL_BYTES: usize = 1024;
/// About what a list's item takes beside its text.
pub(super) const ITEM_BYTES: usize = 48;
/// What a launcher's word takes while its child is walked: the launcher's lists, and the child's copies of them.
const LAUNCHER_WORD_BYTES: usize = 24 * ITEM_BYTES;

#[derive(Default)]
pub(super) struct WalkBudget {
    whole: usize,
    left: usize,
    was_overdrawn: bool,
}

impl WalkBudget {
    pub fn for_line(bytes: usize) -> Self {
        let whole = BASE_BYTES + MOST_FOR_COMMANDS.min(PER_BYTE * bytes) + COPIES * bytes;
        Self { whole, left: whole, was_overdrawn: false }
    }

    /// Whether `bytes` of new text would leave enough for its copies and for what follows.
    pub fn allows(&self, bytes: usize) -> bool {
        let reserve = if bytes > SMALL_BYTES { self.whole / 8 } else { 0 };
        bytes <= self.left.saturating_sub(reserve) / (COPIES + 2)
    }

    /// Takes `bytes`, if that is allowed.
    pub fn afford(&mut self, bytes: usize) -> bool {
        let is_affordable = self.allows(bytes);
        if is_affordable {
            self.left -= bytes;
        }
        is_affordable
    }

    pub fn spend(&mut self, bytes: usize) {
        self.left = self.left.saturating_sub(bytes);
    }

    /// Takes what a command was found to hold once it was made. One command that holds too much ends nothing.
    pub fn settle(&mut self, bytes: usize) {
        let floor = self.left.min(self.whole / 16);
        let is_forgiven = !self.was_overdrawn && bytes > self.left - floor && bytes > floor;
        self.was_overdrawn |= is_forgiven;
        self.left = if is_forgiven { floor } else { self.left.saturating_sub(bytes) };
    }

    /// Sets aside what a launcher's words take while its child is walked, and gives the amount to refund.
    pub fn hold(&mut self, words: usize) -> usize {
        let bytes = (self.left / 2).min(words * LAUNCHER_WORD_BYTES);
        self.left -= bytes;
        bytes
    }

    /// Gives back what a command took that is not kept.
    pub fn refund(&mut self, bytes: usize) {
        if !self.is_spent() {
            self.left = self.whole.min(self.left + bytes);
        }
    }

    pub fn is_low(&self) -> bool {
        self.left < self.whole / 4
    }

    pub fn is_spent(&self) -> bool {
        self.left == 0
    }
}

/// About how much memory a listed command takes.
pub(super) fn weight(command: &Command) -> usize {
    let effects = &command.effects;
    let lists =
        [&command.argv, &command.words, &command.flags, &command.options, &command.operands, &command.fed_by];
    // The line's own effects repeat those of each command.
    let paths = [&effects.reads, &effects.writes, &effects.deletes, &effects.uploads];
    let arguments =
        command.arguments.iter().map(|word| word.value.len() + word.source.len() + 3 * ITEM_BYTES);
    size_of::<Command>()
        + command.code.len()
        + command.folder.len()
        + arguments.sum::<usize>()
        + lists.into_iter().map(|list| list_weight(list)).sum::<usize>()
        + paths.into_iter().map(|list| 2 * list_weight(list)).sum::<usize>()
}

pub(super) fn words_weight(values: &[Value]) -> usize {
    values.iter().map(|value| value.text.len() + ITEM_BYTES).sum()
}

pub(super) fn list_weight(list: &[String]) -> usize {
    list.iter().map(|item| item.len() + ITEM_BYTES).sum()
}
