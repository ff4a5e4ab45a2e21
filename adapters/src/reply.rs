//! Our answer to a hook call, in the words that each vendor obeys. None of them says "allow", which would
//! skip the agent's own permission prompt. Amp's plugin has to add one, since Amp knows no other way to pass a call.

use hookward_events::Verdict;
use serde_json::{Value, json};

use crate::HookEvent;

/// What `hookward-hook` prints and exits with.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reply {
    pub stdout: String,
    pub stderr: String,
    pub exit_code: u8,
}

/// The ways to refuse. JSON with exit code 0 comes first, since PowerShell turns an exit code 2 into 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// `permissionDecision` inside `hookSpecificOutput`.
    NestedDecision,
    /// `permissionDecision` at the top level.
    FlatDecision,
    /// Both, where two programs that each read only one share a hook file.
    BothDecisions,
    /// `"decision": "deny"`.
    DecisionDeny,
    /// `"decision": "block"`.
    DecisionBlock,
    /// `permission`, with a message for the user and one for the model.
    Permission,
    /// `permission`, where the schema has no message for the model.
    PermissionForUser,
    /// `"continue": false`, with the message under this key.
    Discontinue(&'static str),
    /// `"cancel": true`.
    Cancel,
    /// Exit code 2, with the reason on stderr.
    ExitCode,
}

/// Some agents run the tool when a deny has no reason.
const NO_REASON: &str = "Hookward stopped this under your organisation's policy.";

impl Reply {
    /// The reply to `event`. Where the vendor would ignore a question, it is a refusal.
    pub(crate) fn new(event: &HookEvent, neutral: &str, verdict: Verdict, message: &str) -> Self {
        let form = match event.deny {
            Some(form) if verdict != Verdict::Pass => form,
            _ => return Self { stdout: event.neutral.unwrap_or(neutral).to_owned(), ..Self::default() },
        };
        let asking = verdict == Verdict::Ask && event.asks;
        let word = if asking { "ask" } else { "deny" };
        let reason = if message.trim().is_empty() { NO_REASON } else { message };
        let nested = || json!({"hookEventName": "PreToolUse", "permissionDecision": word, "permissionDecisionReason": reason});
        let body: Value = match form {
            Form::NestedDecision => json!({"hookSpecificOutput": nested()}),
            Form::FlatDecision => json!({"permissionDecision": word, "permissionDecisionReason": reason}),
            Form::BothDecisions => json!({
                "hookSpecificOutput": nested(), "permissionDecision": word, "permissionDecisionReason": reason
            }),
            Form::DecisionDeny if asking => {
                json!({"decision": word, "reason": reason, "systemMessage": reason})
            }
            Form::DecisionDeny => json!({"decision": word, "reason": reason}),
            Form::DecisionBlock => json!({"decision": "block", "reason": reason}),
            Form::Permission => json!({"permission": word, "user_message": reason, "agent_message": reason}),
            Form::PermissionForUser => json!({"permission": word, "user_message": reason}),
            Form::Discontinue(key) => json!({"continue": false, key: reason}),
            Form::Cancel => json!({"cancel": true, "errorMessage": reason}),
            Form::ExitCode => {
                return Self { stdout: String::new(), stderr: format!("{reason}\n"), exit_code: 2 };
            }
        };
        Self { stdout: ascii_json(&body), ..Self::default() }
    }
}

/// JSON in ASCII alone, so that a Windows shell that recodes our output cannot spoil a deny.
pub(crate) fn ascii_json(body: &Value) -> String {
    let mut text = String::new();
    for c in body.to_string().chars() {
        if c.is_ascii() {
            text.push(c);
        } else {
            text.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        }
    }
    text
}
