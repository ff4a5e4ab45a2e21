//! Rules, policy, sequences and signed bundles.
//!
//! A [`Source`] is a policy folder's text. It loads as a [`Ruleset`], which is narrowed to the [`Policy`] of
//! one device, which judges events.
//!
//! Internal to Hookward: no stable API.

mod budget;
pub mod bundle;
mod config;
mod explain;
mod expr;
mod judge;
mod policy;
mod problem;
mod rule;
mod ruleset;
mod sequence;
mod settings;
mod source;
pub mod testing;
mod unjudged;
pub mod written;
mod yaml;

pub use explain::{Explanation, Workings};
pub use expr::Trace;
pub use judge::{Context, Judgement, LONG_SUBJECT_BYTES, Power, RULE_FAILED};
pub use policy::{Device, Policy};
pub use problem::{Problem, Problems, nearest};
pub use rule::Rule;
pub use ruleset::{RuleSummary, Ruleset};
pub use sequence::{SequenceState, Sessions};
pub use settings::{Mode, Settings, Upload};
pub use source::Source;
pub use unjudged::{SPLIT_OR_SIMPLIFY, UNJUDGED};

/// A length of time such as `90s` or `1h30m`.
fn duration(text: &str) -> Option<jiff::SignedDuration> {
    if text == "0" { Some(jiff::SignedDuration::ZERO) } else { text.trim().parse().ok() }
}

fn duration_millis(text: &str) -> Option<i64> {
    duration(text)?.as_millis().try_into().ok()
}
