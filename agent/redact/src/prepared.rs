//! Masking a command costs as much as judging it, and one call has the same command in its event and in each
//! finding. This masks it once.

use std::collections::HashMap;

use hookward_events::{Event, Finding};

use crate::{Redacted, Redactor, Subject};

/// A [`Redactor`] with some commands masked ahead of time. It gives the same results.
pub struct Prepared {
    redactor: Redactor,
    masked: HashMap<String, String>,
}

impl Prepared {
    pub fn new(redactor: Redactor) -> Self {
        Self { redactor, masked: HashMap::new() }
    }

    pub fn prepare(&mut self, event: &Event) {
        for line in [&event.command, &event.approval_reason] {
            if !line.is_empty() && !self.masked.contains_key(line) {
                let mut masked = line.clone();
                self.redactor.clean_subject(&mut masked, Subject::Command);
                self.masked.insert(line.clone(), masked);
            }
        }
    }

    pub fn event(&self, mut event: Event) -> Redacted<Event> {
        let command = self.take_known(&mut event.command);
        let reason = self.take_known(&mut event.approval_reason);
        let mut redacted = self.redactor.event(event);
        redacted.0.command.push_str(command);
        redacted.0.approval_reason.push_str(reason);
        redacted
    }

    pub fn finding(&self, mut finding: Finding) -> Redacted<Finding> {
        let subject = match Subject::of(finding.event_type) {
            Subject::Command => self.take_known(&mut finding.subject),
            Subject::Other(_) => "",
        };
        let mut redacted = self.redactor.finding(finding);
        redacted.0.subject.push_str(subject);
        redacted
    }

    /// Empties a line that was prepared, and gives its masked form. Any other is left as it is.
    fn take_known(&self, line: &mut String) -> &str {
        let Some(masked) = self.masked.get(line) else { return "" };
        line.clear();
        masked
    }
}

#[cfg(test)]
mod tests {
    use hookward_events::{CommandsKept, ContentKept, DigestKey, EventType};

    use super::*;

    #[test]
    fn the_results_are_the_same_whether_or_not_a_command_was_prepared() {
        let command = |line: &str| Event {
            command: line.into(),
            approval_reason: format!("echo; {line}"),
            ..Event::new(EventType::CommandExec)
        };
        let events = [command("curl -u me:planted https://a.example"), command("DB_PASSWORD=planted run")];
        for commands in CommandsKept::ALL.iter().copied() {
            let redactor = Redactor { content: ContentKept::None, commands, key: DigestKey([7; 32]) };
            let mut prepared = Prepared::new(redactor.clone());
            prepared.prepare(&events[0]);
            for event in &events {
                assert_eq!(*prepared.event(event.clone()), *redactor.event(event.clone()));
                assert_eq!(
                    *prepared.finding(Finding::about(event)),
                    *redactor.finding(Finding::about(event))
                );
                assert!(!prepared.event(event.clone()).command.contains("planted"));
            }
        }
    }
}
