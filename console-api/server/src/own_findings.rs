//! Findings that the console itself raises, such as a cloned device or a weakened policy.

use hookward_events::{Finding, Severity, time};

use crate::secret;

/// Starts the id of a finding that the console raised.
pub const ID_PREFIX: &str = "console-";

/// The id is a hash of the rule and the message, so that storing the same finding again adds nothing.
pub fn new(rule_id: &str, title: &str, severity: Severity, message: String, now: i64) -> Finding {
    Finding {
        id: format!("{ID_PREFIX}{}", secret::short_hash(&(rule_id, &message), 16)),
        timestamp: time::format(now),
        rule_id: rule_id.to_owned(),
        title: title.to_owned(),
        severity,
        message,
        ..Finding::default()
    }
}
