//! A model that has read a masked file may write it back, and the real value would be lost. Such a write is stopped.

use hookward_events::{Event, EventType, Finding, Outcome};
use hookward_policies::Context;
use hookward_shell::Place;
use serde_json::Value;

use crate::call::Call;
use crate::policy::IN_OUTPUT;

/// The tag by which the rule knows of such a write.
const WRITES_MASK: &str = "writes_mask";
/// With a mask in their arguments, and no file to write to, these only look for it or show it.
const ONLY_SHOW: [&str; 11] =
    ["cat", "cd", "echo", "findstr", "grep", "head", "printf", "rg", "select-string", "tail", "wc"];

const WRITE_TITLE: &str = "A mask would be written in place of a secret";
const WRITE_MESSAGE: &str = "This would write the text `[masked by Hookward: ...]`, which only stands in for a secret \
    that you were not shown, so the real value would be lost. Edit only the other lines, or append, and leave the \
    secret's line as it is. To copy the secret, copy its file or refer to its variable";

impl Call<'_> {
    /// The finding for an action that would put a mask into a file.
    pub(crate) fn written_mask(&self, event: &Event) -> Option<Finding> {
        let context = self.context();
        if !self.in_force.searches_output() || !writes_mask(event, &context) {
            return None;
        }
        let policy = &self.in_force.policy;
        let mut tagged = event.clone();
        tagged.tag(WRITES_MASK);
        let by_rule =
            policy.judge(&tagged, &context).findings.into_iter().find(|finding| finding.rule_id == IN_OUTPUT);
        let by_table = self.in_force.has_protected_files().then(|| policy.protected_read(event, &context));
        let mut finding = [by_table, by_rule].into_iter().flatten().max_by_key(|finding| {
            (matches!(finding.outcome, Outcome::Blocked | Outcome::Asked), finding.verdict)
        })?;
        finding.title = WRITE_TITLE.into();
        if finding.outcome != Outcome::Excepted {
            finding.message = WRITE_MESSAGE.into();
        }
        Some(finding)
    }
}

fn writes_mask(event: &Event, context: &Context) -> bool {
    match event.event_type {
        EventType::FileWrite => event.tool_input.iter().any(|(key, value)| adds_mask(key, value)),
        EventType::CommandExec if hookward_masking::holds_mask(&event.command) => {
            let Context { os, home, real_home, .. } = *context;
            let analysis = hookward_shell::analyze(event, &Place { os, home, real_home, machine: None });
            // What a script does with a mask cannot be known, so it counts as a write.
            let only_shows = analysis
                .commands
                .iter()
                .all(|command| ONLY_SHOW.contains(&command.name.to_ascii_lowercase().as_str()));
            let writes_a_file = analysis.effects.writes.iter().any(|path| !path.starts_with("/dev/"));
            writes_a_file || !only_shows || analysis.problem.is_some()
        }
        _ => false,
    }
}

/// The text that an edit replaces is not written. Every agent's name for it starts with `old`.
fn adds_mask(key: &str, value: &Value) -> bool {
    match value {
        Value::String(text) => !key.starts_with("old") && hookward_masking::holds_mask(text),
        Value::Array(items) => items.iter().any(|item| adds_mask(key, item)),
        Value::Object(fields) => fields.iter().any(|(key, value)| adds_mask(key, value)),
        _ => false,
    }
}
