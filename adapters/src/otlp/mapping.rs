//! From a known agent's record to events. Agents' attribute names do not clash, so one list serves them all.

use hookward_events::{Actor, Confidence, Event, EventType, Os, SourceType, text};
use serde_json::Value;

use super::dialects::{Dialect, Means};
use super::generic;
use super::record::{NAME_BYTES, Record};
use crate::protocol::Keys;
use crate::{Vendor, into_result, json};

pub(super) const SESSION: Keys = &["session.id", "conversation.id", "gen_ai.conversation.id"];
pub(super) const ARGUMENTS: Keys =
    &["tool_input", "arguments", "function_args", "gen_ai.tool.call.arguments", "tool.call.arguments"];
const TOOL: Keys = &["tool_name", "function_name", "gen_ai.tool.name", "tool.name"];
const CALL_ID: Keys = &["tool_use_id", "call_id", "gen_ai.tool.call.id", "tool.call_id"];
const DECISION: Keys = &["decision", "approval.decision", "permission.decision"];
/// How Gemini CLI and Qwen Code tell of a call that a hook or a policy stopped, whatever `decision` says.
const STOPPED: [&str; 2] = ["policy_violation", "execution_denied"];
/// What leads the exit code in the output or the error of a command.
const EXIT_CODE: [&str; 3] = ["Process exited with code ", "Exit code: ", "Exit Code: "];

pub(super) fn events(record: &Record, os: Os) -> Vec<Event> {
    let Some((dialect, vendor)) = Dialect::of(record) else { return generic::events(record, os) };
    let Some(means) = dialect.meaning(record.name()) else { return Vec::new() };
    let context = Event {
        source_agent: vendor.id.to_owned(),
        cli_version: if dialect.states_version { record.label(&["service.version"]) } else { String::new() },
        ..context(record)
    };
    let plain = |event_type| Event { event_type, actor: Actor::System, ..context.clone() };
    let subagent = |event_type| {
        let sub_agent = record.label(&["agent_name", "subagent_name"]);
        vec![Event { sub_agent, tags: vec!["subagent".to_owned()], ..plain(event_type) }]
    };
    let mode = |keys| vendor.mode_event(&record.label(keys), &context);
    match means {
        Means::Start => {
            [plain(EventType::SessionStart)].into_iter().chain(mode(&["approval_mode"])).collect()
        }
        Means::End => vec![plain(EventType::SessionEnd)],
        Means::ModeChange => mode(&["to_mode"]).into_iter().collect(),
        Means::SubagentStart => subagent(EventType::SessionStart),
        Means::Subagent if record.text(&["status"]) == "started" => subagent(EventType::SessionStart),
        Means::SubagentEnd | Means::Subagent => subagent(EventType::SessionEnd),
        Means::Prompt => {
            let mut prompt = spoken(EventType::PromptUser, record.text(&["prompt"]), context);
            if prompt.content.is_empty() {
                prompt.content_bytes = record.number(&["prompt_length"]).map_or(0, i64::unsigned_abs);
            }
            vec![prompt]
        }
        Means::Reply => {
            let words = reply_words(record.text(&["response", "response_text"]));
            let reply = spoken(EventType::MessageAssistant, &words, context);
            if reply.content.is_empty() { Vec::new() } else { vec![reply] }
        }
        Means::Decision | Means::Call if dialect.wrappers.contains(&&*context.tool_name) => Vec::new(),
        Means::Decision => {
            let actions = actions(record, vendor, context, os);
            match permission(record, &actions) {
                // No other record tells of a call that was refused.
                Some(denial) if denial.event_type == EventType::PermissionDenied => {
                    [actions, vec![denial]].concat()
                }
                approval => approval.into_iter().collect(),
            }
        }
        Means::Call => with_outcome(record, actions(record, vendor, context, os), true),
    }
}

/// What every event of a record shares. Exporters cut long values short, so none is of high confidence.
pub(super) fn context(record: &Record) -> Event {
    Event {
        source_type: SourceType::Otel,
        confidence: Confidence::Medium,
        timestamp: record.timestamp(),
        vendor_event: text::cut(record.name(), NAME_BYTES).to_owned(),
        session_id: record.label(SESSION),
        model: record.label(&["model", "gen_ai.response.model", "gen_ai.request.model"]),
        model_provider: record.label(&["provider_name", "gen_ai.provider.name", "gen_ai.system"]),
        entrypoint: record.label(&["originator"]),
        git_branch: record.label(&["vcs.repository.ref.name", "vcs.ref.head.name"]),
        permission_mode: record.label(&["permission_mode", "approval_mode"]),
        tool_name: record.label(TOOL),
        tool_call_id: record.label(CALL_ID),
        ..Event::default()
    }
}

pub(super) fn spoken(event_type: EventType, words: &str, context: Event) -> Event {
    let actor = if event_type == EventType::PromptUser { Actor::User } else { Actor::Assistant };
    let mut event = Event { event_type, actor, ..context };
    if !["<REDACTED>", "[REDACTED]"].contains(&words) {
        event.set_content(words);
    }
    event
}

/// Gemini CLI gives the API's own JSON, whose function calls hold file bodies.
fn reply_words(reply: &str) -> String {
    if !reply.starts_with(['[', '{']) || !reply.contains("\"candidates\"") {
        return reply.to_owned();
    }
    let chunks = json::read(reply.as_bytes()).value;
    let mut parts = Vec::new();
    json::each(&chunks, "candidates.content.parts", &mut parts);
    parts
        .into_iter()
        .filter(|part| part["thought"] != true)
        .filter_map(|part| part["text"].as_str())
        .collect()
}

fn actions(record: &Record, vendor: &Vendor, mut context: Event, os: Os) -> Vec<Event> {
    let parameters = json::read(record.text(&["tool_parameters"]).as_bytes()).value;
    let parameter = |key| text::cut(json::text(&parameters, &[key]), NAME_BYTES).to_owned();
    context.mcp_server = parameter("mcp_server_name");
    context.mcp_tool = parameter("mcp_tool_name");
    if context.mcp_server.is_empty() {
        context.mcp_server = record.label(&["mcp_server", "mcp_server_name"]);
    }
    let mut arguments = record.value(ARGUMENTS).cloned().unwrap_or_default();
    // Claude Code cuts the values of `tool_input` at 512 characters, and leaves this one whole.
    if let command @ Value::String(_) = &parameters["full_command"] {
        let given = json::read(arguments.as_str().unwrap_or_default().as_bytes()).value;
        let mut given = given.as_object().cloned().unwrap_or_default();
        given.insert("command".to_owned(), command.clone());
        arguments = given.into();
    }
    vendor.classify(arguments, context, os)
}

fn without_arguments(action: &Event) -> Event {
    Event { tool_input: Default::default(), ..action.clone() }
}

/// The decision on a call, if the record has one.
pub(super) fn permission(record: &Record, actions: &[Event]) -> Option<Event> {
    let said = record.text(DECISION).to_ascii_lowercase();
    let says = |stems: &[&str]| stems.iter().any(|stem| said.starts_with(stem));
    let stopped = STOPPED.contains(&record.text(&["error_type"]));
    let (event_type, decision) = match () {
        _ if stopped || says(&["deny", "denied", "block", "reject", "abort"]) => {
            (EventType::PermissionDenied, "denied")
        }
        _ if says(&["allow", "approve", "accept", "auto_accept", "modify"]) => {
            (EventType::PermissionApproved, "allowed")
        }
        _ if record.flag(&["approval.required"]) == Some(true) => (EventType::PermissionRequested, "asked"),
        _ => return None,
    };
    let source = record.label(&["source"]).to_ascii_lowercase();
    let by_user = (!source.is_empty()).then(|| source.starts_with("user"));
    let reason = record.label(&["approval.reason"]);
    Some(Event {
        event_type,
        actor: if by_user == Some(true) { Actor::User } else { Actor::System },
        decision: decision.to_owned(),
        approval_decision: decision.to_owned(),
        approval_required: record.flag(&["approval.required"]).or(by_user),
        approval_reason: if reason.is_empty() { source } else { reason },
        ..without_arguments(actions.first()?)
    })
}

/// The actions, then the decision on them, then their results if they `ran` and were not refused.
pub(super) fn with_outcome(record: &Record, actions: Vec<Event>, ran: bool) -> Vec<Event> {
    let permission = permission(record, &actions);
    let ran = ran && permission.as_ref().is_none_or(|own| own.event_type == EventType::PermissionApproved);
    let head = text::cut(record.text(&["output", "error"]), 1024);
    let stated = |line: &str| EXIT_CODE.iter().find_map(|lead| line.strip_prefix(lead)?.trim().parse().ok());
    let exit_code = record.number(&["process.exit.code"]).or_else(|| head.lines().find_map(stated));
    let result = |action: &Event| Event {
        duration_ms: record.number(&["duration_ms"]).map(i64::unsigned_abs),
        ..into_result(without_arguments(action), record.flag(&["success"]) == Some(false), exit_code)
    };
    let results: Vec<Event> = if ran { actions.iter().map(result).collect() } else { Vec::new() };
    actions.into_iter().chain(permission).chain(results).collect()
}
