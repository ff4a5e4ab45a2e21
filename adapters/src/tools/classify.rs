//! From a tool's name and arguments to one event for each action.

use hookward_events::tool_name::{GUESSED, UNLISTED, Words};
use hookward_events::{Actor, Confidence, Event, EventType, Obstacle, Os, text};
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use super::actions::{Action, ActionLimits, bounded};
use super::{Kind, Tool, mcp, paths, shape, spellings, web};
use crate::protocol::{Dispatcher, LABEL_BYTES};
use crate::{Vendor, json};

/// Each event of a call has the call's arguments, as long as the copies together stay under this size.
const COPIED_BYTES: usize = 16 << 20;
/// Past that the first event has them all, and the others those that are no larger than this.
const SMALL_ARGUMENT_BYTES: usize = 1024;

/// The tool of MCP's reference server for the web, under whichever name that server is installed.
const MCP_FETCH: Tool = web(&["fetch"], &["url"]);

pub(crate) struct Classified {
    pub events: Vec<Event>,
    /// Why the events may not be all that the call does.
    pub problem: Option<Obstacle>,
}

impl Vendor {
    /// The actions of a call of the tool that `context` names: at least one, each `context` with the action filled in.
    ///
    /// `arguments` is an object, an object as JSON text, or a tool's only argument. A `context` that names an
    /// MCP server makes it an MCP call, whatever the tool's name.
    pub fn classify(&self, arguments: Value, context: Event, os: Os) -> Vec<Event> {
        self.classify_fully(arguments, context, os).events
    }

    pub(crate) fn classify_fully(&self, arguments: Value, mut context: Event, os: Os) -> Classified {
        context.tool_name.truncate(context.tool_name.floor_char_boundary(LABEL_BYTES));
        let is_called =
            |dispatcher: &Dispatcher| dispatcher.tool == context.tool_name && context.mcp_server.is_empty();
        let dispatched =
            self.protocol.dispatcher.filter(is_called).map(|dispatcher| (dispatcher, context.clone()));
        let mut call = Event { actor: Actor::Assistant, ..context };
        let is_named_mcp = !call.mcp_server.is_empty();
        let rows = self.rows_for(&mut call);
        let has_no_row = rows.is_empty();
        let (mut arguments, mut problem) = as_object(arguments, &rows);
        (self.protocol.unwrap_mcp)(&mut call, &mut arguments);
        if let Some((dispatcher, context)) = dispatched
            && let Some(inner) = dispatcher.inner_call(&arguments, context)
        {
            let arguments = json::take(&mut arguments, dispatcher.arguments).unwrap_or_default();
            let inner = self.classify_fully(arguments, inner, os);
            return Classified { problem: Obstacle::gravest([problem, inner.problem]), ..inner };
        }

        let rows = rows.into_iter().filter(|row| row.when.is_none_or(|sign| sign.shows_in(&arguments, 0)));
        let rows: Vec<&Tool> = rows.collect();
        let mut written = bounded(rows.iter().flat_map(|row| row.actions(&arguments)));
        let mut uploads = rows.iter().any(|row| matches!(row.kind, Kind::Upload));
        let is_missing = written.is_empty() && rows.iter().any(|row| row.needs_a_subject());
        if is_missing {
            problem.get_or_insert_with(|| Obstacle::external("the call's command, path or URL is missing"));
        }
        if has_no_row || is_missing {
            let is_mcp = is_named_mcp || self.is_surely_mcp(&call);
            let mut found = if is_mcp {
                shape::of_mcp_tool(&call.mcp_tool, &arguments)
            } else {
                shape::of_own_tool(&call.tool_name, &arguments)
            };
            if !call.mcp_tool.is_empty() {
                found.drop_repeats_of_mcp_call(&Words::of_tool(&call), &arguments);
            }
            let is_named = !call.tool_name.is_empty();
            if has_no_row && is_named && !is_mcp {
                call.tag(UNLISTED);
            }
            if found.has_a_guess && !found.actions.is_empty() {
                call.tag(GUESSED);
            }
            // The `tool.call` comes first, for the rules that know the tool by its name.
            if has_no_row && is_named {
                written.push(Action::new(EventType::ToolCall, ""));
            }
            written.extend(found.actions);
            uploads = found.uploads;
        }
        let resolved =
            written.into_iter().flat_map(|action| spellings::resolved(action, self.protocol.resolver));
        let mut actions = bounded(resolved);
        let mut allowance =
            ActionLimits::new(if actions.len() > 1 { call.compact().to_string().len() } else { 0 });
        let past_limit = (0..actions.len()).find_map(|at| Some((at, allowance.spend(&actions[at]).err()?)));
        if let Some((at, why)) = past_limit {
            actions.truncate(at);
            problem = Some(Obstacle::own_text(why));
        }
        if actions.is_empty() {
            actions.push(Action::new(EventType::ToolCall, ""));
        }
        let calls = std::iter::repeat_n(call, actions.len());
        let mut events =
            Vec::from_iter(actions.into_iter().zip(calls).map(|(action, call)| event_of(action, call, os)));
        if uploads {
            let reads = events.iter_mut().filter(|event| event.event_type == EventType::FileRead);
            reads.for_each(|read| read.tag("upload"));
        }
        if let Value::Object(arguments) = arguments {
            share(arguments, &mut events);
        }
        Classified { events, problem }
    }

    /// The rows that describe the call's tool. For an MCP tool it also fills in the server and the tool.
    fn rows_for(&self, call: &mut Event) -> Vec<&'static Tool> {
        if call.mcp_server.is_empty() {
            let own: Vec<&Tool> = self.rows_named(&call.tool_name).collect();
            if !own.is_empty() {
                return own;
            }
        }
        let parsed = mcp::parse(self.protocol.mcp, &call.tool_name);
        if call.mcp_server.is_empty() {
            let Some(parsed) = &parsed else { return Vec::new() };
            call.mcp_server = parsed.server.to_owned();
            if !parsed.certain && call.confidence == Confidence::High {
                call.confidence = Confidence::Medium;
            }
        }
        if call.mcp_tool.is_empty() {
            call.mcp_tool = parsed.map_or(call.tool_name.as_str(), |parsed| parsed.tool).to_owned();
        }
        if MCP_FETCH.is_named(&call.mcp_tool) { vec![&MCP_FETCH] } else { Vec::new() }
    }

    /// Whether the name of a tool that has no row shows it to be an MCP server's, and not a new one of the agent.
    fn is_surely_mcp(&self, call: &Event) -> bool {
        let spells_both_alike = self.protocol.mcp.iter().any(|spelling| spelling.fits_any_tool());
        !call.mcp_tool.is_empty() && (!spells_both_alike || call.tool_name.starts_with("mcp__"))
    }

    /// The arguments of `tool`, out of a payload that has them among its other fields.
    pub(crate) fn arguments_among(&self, tool: &str, payload: &mut Value) -> Option<Value> {
        let keys = self.rows_named(tool).flat_map(|row| row.keys);
        let found: Map<String, Value> =
            keys.filter_map(|key| Some(((*key).to_owned(), json::take(payload, &[key])?))).collect();
        (!found.is_empty()).then_some(Value::Object(found))
    }
}

impl Dispatcher {
    /// `context` as it is for the tool that `arguments` name, if they name another.
    fn inner_call(&self, arguments: &Value, context: Event) -> Option<Event> {
        let label = |keys| text::cut(json::text(arguments, keys), LABEL_BYTES).to_owned();
        let name = label(self.name);
        if self.server.is_empty() {
            return (!name.is_empty() && name != self.tool).then_some(Event { tool_name: name, ..context });
        }
        let mcp_server = label(self.server);
        (!mcp_server.is_empty()).then_some(Event { mcp_server, mcp_tool: name, ..context })
    }
}

fn as_object(arguments: Value, rows: &[&Tool]) -> (Value, Option<Obstacle>) {
    match arguments {
        Value::Object(_) | Value::Null => (arguments, None),
        Value::String(text) if json::is_an_object(&text) => {
            let json::Read { value, problem } = json::read(text.as_bytes());
            // This text is as the model wrote it, so even its syntax is the call's own.
            let obstacle =
                |why| Obstacle::own_text(format!("the call's input cannot be read in full: {why}"));
            (value, problem.map(obstacle))
        }
        only => {
            let key = rows.first().and_then(|row| row.keys.first()).unwrap_or(&"input");
            ([(*key, only)].into_iter().collect(), None)
        }
    }
}

fn event_of(action: Action, mut event: Event, os: Os) -> Event {
    event.event_type = action.event_type;
    match action.event_type {
        EventType::CommandExec => event.command = action.subject.into_owned(),
        EventType::NetworkIndicator => {
            event.url = action.subject.into_owned();
            event.tag("network");
        }
        _ => event.file_path = paths::with_slashes(&action.subject, os),
    }
    if !action.folder.is_empty() {
        event.cwd = paths::join(&event.cwd, &paths::with_slashes(text::cut(&action.folder, LABEL_BYTES), os));
    }
    if !action.new_text.is_empty() {
        let digest = action.new_text.iter().fold(Sha256::new(), |digest, text| digest.chain_update(text));
        event.diff_sha256 = hex::encode(digest.finalize());
        event.diff_bytes = action.new_text.iter().map(|text| text.len() as u64).sum();
    }
    event
}

fn share(arguments: Map<String, Value>, events: &mut [Event]) {
    let Some((first, others)) = events.split_first_mut() else { return };
    if !others.is_empty() {
        let total: usize = arguments.iter().map(|(key, value)| key.len() + size(value)).sum();
        let all_fit = total.saturating_mul(others.len()) <= COPIED_BYTES;
        let is_small = |key: &String, value| key.len() + size(value) <= SMALL_ARGUMENT_BYTES;
        let kept = arguments.iter().filter(|(key, value)| all_fit || is_small(key, value));
        let kept = kept.take(if all_fit { usize::MAX } else { 8 });
        let shared: Map<String, Value> = kept.map(|(key, value)| (key.clone(), value.clone())).collect();
        others.iter_mut().for_each(|event| event.tool_input = shared.clone());
    }
    first.tool_input = arguments;
}

/// Roughly the memory that a copy of `value` takes.
fn size(value: &Value) -> usize {
    size_of::<Value>()
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(size).sum(),
            Value::Object(members) => members.iter().map(|(key, value)| key.len() + size(value)).sum(),
            _ => 0,
        }
}

/// The report on an action, which keeps the action's subject. Only a command has an exit code.
pub fn into_result(mut action: Event, failed: bool, exit_code: Option<i64>) -> Event {
    let is_command = action.event_type == EventType::CommandExec;
    action.event_type = if is_command { EventType::CommandResult } else { EventType::ToolResult };
    action.actor = Actor::Tool;
    action.exit_code = if is_command { exit_code } else { None };
    if failed || action.exit_code.is_some_and(|code| code != 0) {
        action.tag("tool_error");
    }
    action
}
