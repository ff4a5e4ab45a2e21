//! What of a record may be kept. Rules see raw text; the store, the spool and the wire take only [`Redacted`].
//!
//! Internal to Hookward: no stable API.

mod command;
mod prepared;

use std::collections::BTreeMap;
use std::ops::Deref;

use hookward_events::secrets::{BODY_PREFIX, TextKind, scrub_as};
use hookward_events::{
    Answer, CommandsKept, ContentKept, DIGEST_PREFIX, DigestKey, Event, EventType, Finding, MASK, Record,
    scrub, text,
};
pub use prepared::Prepared;
use serde::Serialize;

/// The most that is kept of a command, of a prompt or reply, and of any other field, in bytes.
const COMMAND_BYTES: usize = 8 * 1024;
const CONTENT_BYTES: usize = 32 * 1024;
const FIELD_BYTES: usize = 1024;
const LIST_ITEMS: usize = 32;
/// Secrets are sought this far past a cut, so that one which straddles it is still recognised.
const OVERLAP_BYTES: usize = 4096;
const MOST_PASSES: usize = 6;

/// A value that went through a [`Redactor`]. It cannot be deserialized: what is read is redacted again.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Redacted<T>(T);

impl<T> Deref for Redacted<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> Redacted<T> {
    pub fn into_inner(self) -> T {
        self.0
    }
}

// The store's matching adds ids that it has from other redacted records, so these need no second pass.
impl Redacted<Event> {
    pub fn into_record(self, action_id: &str) -> Redacted<Record> {
        Redacted(Record::Event(Box::new(Event { action_id: action_id.to_owned(), ..self.0 })))
    }

    pub fn move_to_session(&mut self, agent: &str, session_id: &str) {
        agent.clone_into(&mut self.0.source_agent);
        session_id.clone_into(&mut self.0.session_id);
    }
}

impl Redacted<Finding> {
    pub fn into_record(self, action_id: &str) -> Redacted<Record> {
        Redacted(Record::Finding(Box::new(Finding { action_id: action_id.to_owned(), ..self.0 })))
    }

    pub fn move_to_session(&mut self, agent: &str, session_id: &str) {
        agent.clone_into(&mut self.0.source_agent);
        session_id.clone_into(&mut self.0.session_id);
    }
}

/// An id or a name as it is stored.
pub fn field(text: &str) -> String {
    let mut text = text.to_owned();
    clean_all([&mut text]);
    text
}

/// How much is left of what an event was about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remains {
    Whole,
    /// A secret was masked, a body left out, or the end cut off.
    Redacted,
    Hashed,
}

impl Remains {
    pub fn of(event: &Event) -> Self {
        match event.subject() {
            subject if subject.starts_with(DIGEST_PREFIX) => Self::Hashed,
            subject if subject.contains(MASK) || subject.ends_with('…') => Self::Redacted,
            subject if subject.contains(BODY_PREFIX) => Self::Redacted,
            _ if event.content_bytes > event.content.len() as u64 => Self::Redacted,
            _ => Self::Whole,
        }
    }
}

/// Masks secrets, drops what the policy does not keep, and bounds every field. Doing it twice changes nothing.
#[derive(Clone)]
pub struct Redactor {
    pub content: ContentKept,
    pub commands: CommandsKept,
    pub key: DigestKey,
}

impl Redactor {
    pub fn record(&self, mut record: Record) -> Redacted<Record> {
        match &mut record {
            Record::Event(event) => self.clean_event(event),
            Record::Finding(finding) => self.clean_finding(finding),
            Record::Answer(Answer { id, timestamp, user, call_id, returned: _ }) => {
                clean_all([id, timestamp, user, call_id]);
            }
        }
        Redacted(record)
    }

    pub fn event(&self, mut event: Event) -> Redacted<Event> {
        self.clean_event(&mut event);
        Redacted(event)
    }

    pub fn finding(&self, mut finding: Finding) -> Redacted<Finding> {
        self.clean_finding(&mut finding);
        Redacted(finding)
    }

    // Both patterns name every field, so that a new one cannot be left out unnoticed.
    #[rustfmt::skip]
    fn clean_event(&self, event: &mut Event) {
        self.clean_content(event);
        let Event {
            id, source_agent, timestamp, tags, vendor_event, session_id, sub_agent, project_path, git_branch, model,
            model_provider, cli_version, entrypoint, user, cwd, permission_mode, tool_name, tool_call_id, command,
            file_path, url, mcp_server, mcp_tool, diff_sha256, tool_input, decision, approval_decision,
            approval_reason, call_id, action_id, effects, repository, mcp_identity, extension_identity,
            event_type: _, source_type: _, confidence: _, actor: _, diff_bytes: _, exit_code: _, duration_ms: _,
            approval_required: _, content: _, content_bytes: _, content_truncated: _, content_preview: _,
            content_preview_truncated: _, verdict: _,
        } = event;
        tool_input.clear();
        mcp_identity.clear();
        extension_identity.clear();
        self.clean_subject(command, Subject::Command);
        for path in [file_path, cwd, project_path, repository] {
            self.clean_subject(path, Subject::Other(TextKind::Name));
        }
        self.clean_subject(url, Subject::Other(TextKind::Word));
        // An agent's reason for asking often quotes the command.
        self.clean_subject(approval_reason, Subject::Command);
        self.clean_effects(effects);
        clean_list(tags);
        clean_all([
            id, source_agent, timestamp, vendor_event, session_id, sub_agent, git_branch, model, model_provider,
            cli_version, entrypoint, user, permission_mode, tool_name, tool_call_id, mcp_server, mcp_tool,
            diff_sha256, decision, approval_decision, call_id, action_id,
        ]);
    }

    #[rustfmt::skip]
    fn clean_finding(&self, finding: &mut Finding) {
        let Finding {
            id, timestamp, rule_id, rule_version, title, tags, message, user, source_agent, session_id,
            project_path, repository, call_id, action_id, event_ids, event_type, subject, call_digest,
            severity: _, verdict: _, outcome: _, bundle_serial: _, source_type: _,
        } = finding;
        if is_conversation(*event_type) && self.content == ContentKept::None {
            subject.clear();
        }
        self.clean_subject(subject, Subject::of(*event_type));
        for path in [project_path, repository] {
            self.clean_subject(path, Subject::Other(TextKind::Name));
        }
        if !is_digest(call_digest) {
            call_digest.clear();
        }
        clean_list(tags);
        clean_list(event_ids);
        clean_all([
            id, timestamp, rule_id, rule_version, title, message, user, source_agent, session_id, call_id, action_id,
        ]);
    }

    /// Each item is masked or hashed as a path is.
    fn clean_effects(&self, effects: &mut BTreeMap<String, Vec<String>>) {
        // The names are ours, unless they come from a spool that its owner wrote.
        let is_name = |name: &str| {
            name.len() <= 20 && name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_')
        };
        *effects =
            std::mem::take(effects).into_iter().filter(|(name, _)| is_name(name)).take(LIST_ITEMS).collect();
        for items in effects.values_mut() {
            items.truncate(LIST_ITEMS);
            items.retain(|item| item.len() <= FIELD_BYTES);
            for item in items {
                self.clean_subject(item, Subject::Other(TextKind::Name));
            }
        }
    }

    fn clean_subject(&self, subject: &mut String, kind: Subject) {
        if self.commands == CommandsKept::Hashed && !subject.is_empty() && !is_digest(subject) {
            *subject = self.key.digest(&[subject]);
        } else if let Subject::Other(kind) = kind {
            clean_as(subject, COMMAND_BYTES, kind);
        } else if !subject.is_empty() {
            self.clean_command(subject);
        }
    }

    /// The whole line is masked before it is cut, so that a long body does not push out the commands after it.
    fn clean_command(&self, line: &mut String) {
        // A mask or a cut can change how the rest is read, and a second redaction must find nothing to do.
        for _ in 0..MOST_PASSES {
            let masked = bounded(command::masked(line, &self.key), COMMAND_BYTES);
            if masked == *line {
                return;
            }
            *line = masked;
        }
    }

    fn clean_content(&self, event: &mut Event) {
        // On these two, the preview is the name of a permission mode and nobody's words.
        let names_a_mode = matches!(event.event_type, EventType::SessionStart | EventType::ConfigAgent);
        let keeps_preview = self.content != ContentKept::None && is_conversation(event.event_type);
        if keeps_preview && !event.content.is_empty() {
            // From the whole text, since a secret that the preview cuts in two would not be recognised.
            event.content_truncated |= event.content.len() > CONTENT_BYTES;
            clean(&mut event.content, CONTENT_BYTES);
            event.content_preview = text::first_chars(&event.content, Event::PREVIEW_CHARS).to_owned();
        } else if keeps_preview || names_a_mode {
            event.content_preview =
                text::first_chars(&scrub(&event.content_preview), Event::PREVIEW_CHARS).to_owned();
        } else {
            event.content_preview.clear();
            event.content_preview_truncated = false;
        }
        if !(keeps_preview && self.content == ContentKept::Full) {
            event.content = String::new();
            event.content_truncated = false;
        }
    }
}

/// What kind of text an event or a finding is about.
#[derive(Clone, Copy)]
enum Subject {
    Command,
    Other(TextKind),
}

impl Subject {
    fn of(event_type: EventType) -> Self {
        match event_type {
            EventType::FileRead | EventType::FileWrite | EventType::FileDelete => Self::Other(TextKind::Name),
            EventType::NetworkIndicator => Self::Other(TextKind::Word),
            _ if is_conversation(event_type) => Self::Other(TextKind::Text),
            // A result or a permission repeats its action's command, if it has one.
            _ => Self::Command,
        }
    }
}

fn is_digest(text: &str) -> bool {
    let digits = text.strip_prefix(DIGEST_PREFIX);
    digits.is_some_and(|digits| digits.len() == 32 && digits.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

fn is_conversation(event_type: EventType) -> bool {
    matches!(event_type, EventType::PromptUser | EventType::MessageAssistant | EventType::MessageReasoning)
}

fn clean(field: &mut String, limit: usize) {
    clean_as(field, limit, TextKind::Text);
}

fn clean_as(field: &mut String, limit: usize, kind: TextKind) {
    let scrubbed = scrub_as(text::cut(field, limit + OVERLAP_BYTES), kind);
    if scrubbed.len() > limit || scrubbed != field.as_str() {
        *field = bounded(scrubbed.into_owned(), limit);
    }
}

fn bounded(text: String, limit: usize) -> String {
    if text.len() <= limit {
        return text;
    }
    format!("{}…", text::cut(&text, limit - '…'.len_utf8()))
}

fn clean_all<const N: usize>(fields: [&mut String; N]) {
    fields.into_iter().for_each(|field| clean(field, FIELD_BYTES));
}

fn clean_list(list: &mut Vec<String>) {
    list.truncate(LIST_ITEMS);
    list.iter_mut().for_each(|item| clean(item, FIELD_BYTES / 4));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn redactor(content: ContentKept, commands: CommandsKept) -> Redactor {
        Redactor { content, commands, key: DigestKey([7; 32]) }
    }

    fn prompt(text: &str) -> Event {
        let mut event = Event::new(EventType::PromptUser);
        event.set_content(text);
        event
    }

    #[test]
    fn prompts_are_kept_only_as_far_as_the_policy_says() {
        let long = "word ".repeat(100);
        let kept = |content| {
            let event = redactor(content, CommandsKept::Redacted).event(prompt(&long));
            (event.content.len(), event.content_preview.len(), event.content_bytes)
        };
        assert_eq!(kept(ContentKept::None), (0, 0, 500));
        assert_eq!(kept(ContentKept::Preview), (0, 200, 500));
        assert_eq!(kept(ContentKept::Full), (500, 200, 500));
    }

    #[test]
    fn a_secret_that_straddles_the_preview_or_the_limit_is_masked() {
        let token = format!("ghp_{}", "Z9".repeat(18));
        let keeping = redactor(ContentKept::Preview, CommandsKept::Redacted);
        let event = keeping.event(prompt(&format!("{} {token}", "x".repeat(189))));
        assert!(event.content_preview.ends_with(" [redacted]"), "{}", event.content_preview);

        let command = format!("{} {token} {}", "x".repeat(COMMAND_BYTES - 14), "y".repeat(9000));
        let event = keeping.event(Event { command, ..Event::default() });
        assert!(event.command.ends_with(" [redacted]…") && event.command.len() <= COMMAND_BYTES);
    }

    #[test]
    fn hashed_commands_keep_no_text_and_survive_a_second_pass() {
        let hashing = redactor(ContentKept::None, CommandsKept::Hashed);
        let raw = Event { command: "cat plan.txt".into(), cwd: "/plan".into(), ..Event::default() };
        let finding = hashing.finding(Finding::about(&raw));
        let event = hashing.event(raw).into_inner();
        assert!(!event.compact().to_string().contains("plan"));
        assert_eq!(finding.subject, event.command);
        assert_eq!(*hashing.event(event.clone()), event);
    }
}
