//! Findings that Hookward itself raises, and the ids of all findings.

use hookward_events::{Event, Finding, Outcome, Severity};
use sha2::{Digest, Sha256};

/// A sign of tampering that no rule could see, such as a hook that was removed.
pub struct Notice<'a> {
    pub rule_id: &'static str,
    pub title: &'static str,
    pub message: &'a str,
}

impl Notice<'_> {
    /// The finding's id is still empty.
    pub fn about(&self, event: &Event, bundle_serial: u64) -> Finding {
        Finding {
            rule_id: self.rule_id.into(),
            title: self.title.into(),
            message: self.message.into(),
            severity: Severity::High,
            tags: vec!["attack.t1562.001".into()],
            outcome: Outcome::AfterTheFact,
            bundle_serial,
            ..Finding::about(event)
        }
    }
}

/// Short enough to read out to a help desk, and the same from the daemon and from the fallback.
pub fn finding_id(parts: &[&str]) -> String {
    format!("f-{}", hex::encode(&Sha256::digest(parts.join("\n"))[..7]))
}

/// Gives a finding about `event` its id, unless it has one.
pub(crate) fn name_finding(finding: &mut Finding, event: &Event) {
    if finding.id.is_empty() {
        finding.id = finding_id(&[&event.user, &event.id, &finding.rule_id, &finding.message]);
    }
}
