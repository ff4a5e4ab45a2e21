//! Rules, policy, sequences and signed bundles.
//!
//! A [`Source`] is a policy folder's text. It loads as a [`Ruleset`], which is narrowed to the [`Policy`] of
//! one device, which judges events.
//!
//! Internal to Hookward: no stable API.

mod approvals;
mod budget;
pub mod bundle;
mod config;
mod evaluation;
mod explain;
mod expr;
mod hunt;
mod judge;
mod lookups;
mod params;
mod policy;
mod problem;
pub mod protect;
mod provenance;
mod rule;
mod ruleset;
mod sequence;
mod settings;
mod source;
mod sparse_fields;
pub mod testing;
pub mod toml_slips;
mod unjudged;
pub mod written;
mod yaml;

pub use explain::{Explanation, Workings};
pub use expr::Trace;
pub use hunt::HuntMatcher;
pub use judge::{Capability, Context, Judgement, LONG_SUBJECT_BYTES, RULE_FAILED};
pub use policy::{Device, ExceptionSummary, Policy};
pub use problem::{Problem, Problems, nearest};
pub use rule::Rule;
pub use ruleset::{RuleSummary, Ruleset};
pub use sequence::{SequenceState, Sessions};
pub use settings::{Mode, Settings, Upload};
pub use source::Source;
pub use sparse_fields::SparseField;
pub use unjudged::{SPLIT_OR_SIMPLIFY, UNJUDGED};

/// The findings of Hookward's own that pauses and exceptions can name, as they do a rule.
pub const OWN_RULES: [&str; 2] = [UNJUDGED, protect::PROTECTED_READ];

/// A length of time such as `90s` or `1h30m`.
fn duration_millis(text: &str) -> Option<i64> {
    if text == "0" {
        return Some(0);
    }
    text.trim().parse::<jiff::SignedDuration>().ok()?.as_millis().try_into().ok()
}
