//! From a vendor's payload to normalized events, by the vendor's tables.

use hookward_events::{Actor, Confidence, Event, EventType, Obstacle, SourceType, text, time};
use serde_json::Value;

use crate::protocol::{Fields, Keys, LABEL_BYTES, Sign};
use crate::tools::{Classified, with_slashes};
use crate::{HookCall, HookEvent, Meaning, Vendor, into_result, json, unfamiliar};

const APPROVALS: Keys = &["approved", "once", "session", "always", "smart_approve"];
const REFUSALS: Keys = &["rejected", "reject", "deny", "smart_deny", "timeout", "cancelled"];

pub(crate) struct Payload<'a> {
    pub call: &'a HookCall<'a>,
    /// None for an agent that this release does not know.
    pub caller: Option<&'static Vendor>,
    pub value: Value,
}

impl Payload<'_> {
    /// The events, and why a tool call's may not be all that it does.
    pub fn normalize(&mut self, hook: &HookEvent) -> (Vec<Event>, Option<Obstacle>) {
        let event = self.context(hook);
        let Some(vendor) = self.caller else {
            return (vec![event], None);
        };
        if hook.when.is_some_and(|sign| !sign.shows_in(&self.value, 0)) {
            return (vec![event], None);
        }
        let fields = &vendor.protocol.fields;
        let mode = if hook.reports_mode { vendor.mode_event(&event.permission_mode, &event) } else { None };
        let mut events: Vec<Event> = match hook.meaning {
            Meaning::Call => {
                let Classified { events, problem } = self.actions(vendor, hook, event);
                return (events, problem);
            }
            Meaning::Result | Meaning::Failure => {
                let actions = self.actions(vendor, hook, event).events.into_iter().enumerate();
                actions.map(|(index, action)| self.result(hook, action, index)).collect()
            }
            Meaning::PermissionRequest
            | Meaning::PermissionCheck
            | Meaning::PermissionAnswer
            | Meaning::PermissionDenied => {
                let event = self.permission(hook.meaning, event);
                let event_type = event.event_type;
                let actor = event.actor;
                let actions = self.actions(vendor, hook, event).events.into_iter();
                actions.map(|action| Event { event_type, actor, ..action }).collect()
            }
            Meaning::SessionStart => {
                vec![vendor.marked_if_elevated(Event { event_type: EventType::SessionStart, ..event })]
            }
            Meaning::SessionEnd => vec![Event { event_type: EventType::SessionEnd, ..event }],
            Meaning::SubagentStart => vec![subagent(EventType::SessionStart, event)],
            Meaning::SubagentEnd => vec![subagent(EventType::SessionEnd, event)],
            Meaning::Prompt => {
                // What prompts a subagent is the main agent.
                let actor = if event.sub_agent.is_empty() { Actor::User } else { Actor::Assistant };
                vec![self.message(EventType::PromptUser, fields.prompt, Event { actor, ..event })]
            }
            Meaning::Reply | Meaning::Reasoning => {
                let is_reply = hook.meaning == Meaning::Reply;
                let event_type =
                    if is_reply { EventType::MessageAssistant } else { EventType::MessageReasoning };
                vec![self.message(event_type, fields.reply, Event { actor: Actor::Assistant, ..event })]
            }
            Meaning::ConfigChange => {
                vec![Event {
                    event_type: EventType::ConfigAgent,
                    file_path: self.path(&["file_path"]),
                    ..event
                }]
            }
            Meaning::Other => vec![event],
        };
        events.extend(mode);
        (events, None)
    }

    pub fn fields(&self) -> &'static Fields {
        self.caller.map_or(&Fields::SNAKE_CASE, |caller| &caller.protocol.fields)
    }

    fn label(&self, keys: Keys) -> String {
        let bounded = |label: &str| text::cut(label, LABEL_BYTES).to_owned();
        let found = keys.iter().find_map(|key| match key.strip_prefix('$') {
            Some(name) => self.call.variable(name).map(bounded),
            None => match json::at(&self.value, key)? {
                Value::String(label) if !label.is_empty() => Some(bounded(label)),
                Value::Number(number) => Some(number.to_string()),
                _ => None,
            },
        });
        found.unwrap_or_default()
    }

    fn path(&self, keys: Keys) -> String {
        with_slashes(&self.label(keys), self.call.os)
    }

    /// What every event of the call shares.
    fn context(&self, hook: &HookEvent) -> Event {
        let fields = self.fields();
        let cwd = self.path(fields.cwd);
        let project = self.path(fields.project);
        let mut event = Event {
            source_agent: self.caller.map_or(self.call.agent, |caller| caller.id).to_owned(),
            source_type: SourceType::Hook,
            // Few vendors send a time, and one clock keeps their events in order.
            timestamp: time::format(time::now()),
            confidence: Confidence::High,
            actor: Actor::System,
            vendor_event: if hook.name.is_empty() { self.call.event } else { hook.name }.to_owned(),
            session_id: self.label(fields.session),
            sub_agent: self.label(fields.sub_agent),
            project_path: if project.is_empty() { cwd.clone() } else { project.clone() },
            cwd: if cwd.is_empty() { project } else { cwd },
            model: self.label(fields.model),
            model_provider: self.label(fields.provider),
            cli_version: self.label(fields.version),
            entrypoint: self.label(fields.entrypoint),
            permission_mode: self.label(fields.mode),
            ..Event::default()
        };
        if let Some(caller) = self.caller {
            if let Some(mode) = (caller.protocol.launch_mode)(self.call) {
                event.permission_mode = mode.to_owned();
            }
            (caller.protocol.tidy)(&mut event);
        }
        event
    }

    fn actions(&mut self, vendor: &Vendor, hook: &HookEvent, mut context: Event) -> Classified {
        let fields = self.fields();
        context.tool_call_id = self.label(fields.call_id);
        if let Some(end) = fields.call_id_suffix.and_then(|suffix| context.tool_call_id.find(suffix)) {
            context.tool_call_id.truncate(end);
        }
        context.mcp_server = self.label(fields.mcp_server);
        context.mcp_tool = self.label(fields.mcp_tool);
        context.tool_name = hook.tool.map_or_else(|| self.label(fields.tool), str::to_owned);
        let mut arguments = json::take(&mut self.value, fields.input)
            .or_else(|| vendor.arguments_among(hook.tool?, &mut self.value));
        let is_nameless = context.tool_name.is_empty();
        if hook.meaning == Meaning::Call && (is_nameless || arguments.is_none()) {
            let found = unfamiliar::call_in(&self.value);
            if is_nameless {
                context.tool_name = found.tool;
            }
            arguments.get_or_insert(found.arguments);
            self.fill_in_session(&mut context);
        }
        let mut classified = vendor.classify_fully(arguments.unwrap_or_default(), context, self.call.os);
        let ungarbled = |action| (vendor.protocol.ungarbled)(action, self.call.os);
        let others: Vec<Event> = classified.events.iter().filter_map(ungarbled).collect();
        classified.events.extend(others);
        if is_nameless {
            // A limit that the call went past still decides.
            let unnamed = Some(Obstacle::external("the payload names no tool"));
            classified.problem = Obstacle::gravest([unnamed, classified.problem]);
        }
        classified
    }

    /// For a payload of an unfamiliar shape, which may keep the session and the folder elsewhere too.
    fn fill_in_session(&self, event: &mut Event) {
        let anywhere = |names| text::cut(unfamiliar::text_in(&self.value, names), LABEL_BYTES);
        if event.session_id.is_empty() {
            event.session_id = anywhere(unfamiliar::SESSIONS).to_owned();
        }
        if event.cwd.is_empty() {
            event.cwd = with_slashes(anywhere(unfamiliar::FOLDERS), self.call.os);
        }
    }

    fn result(&self, hook: &HookEvent, action: Event, index: usize) -> Event {
        let fields = self.fields();
        let failed =
            hook.meaning == Meaning::Failure || Sign::Any(fields.failed).shows_in(&self.value, index);
        let exit_code = fields.exit_code.iter().find_map(|place| place.find(&self.value, index));
        let duration = fields.duration.iter().find_map(|key| json::at(&self.value, key)?.as_f64());
        Event { duration_ms: duration.map(|ms| ms.round() as u64), ..into_result(action, failed, exit_code) }
    }

    fn permission(&self, meaning: Meaning, event: Event) -> Event {
        let answer = self.label(self.fields().answer);
        let (event_type, decision, actor) = match meaning {
            Meaning::PermissionRequest => (EventType::PermissionRequested, "asked", Actor::System),
            Meaning::PermissionCheck => (EventType::PermissionRequested, "", Actor::System),
            Meaning::PermissionDenied => (EventType::PermissionDenied, "denied", Actor::System),
            _ if APPROVALS.contains(&answer.as_str()) => {
                (EventType::PermissionApproved, "allowed", Actor::User)
            }
            _ if REFUSALS.contains(&answer.as_str()) => (EventType::PermissionDenied, "denied", Actor::User),
            _ => (EventType::Other, "", Actor::System),
        };
        Event {
            event_type,
            actor,
            decision: decision.to_owned(),
            approval_required: matches!(meaning, Meaning::PermissionRequest | Meaning::PermissionAnswer)
                .then_some(true),
            approval_decision: decision.to_owned(),
            approval_reason: self.label(self.fields().reason),
            ..event
        }
    }

    fn message(&self, event_type: EventType, keys: Keys, event: Event) -> Event {
        let mut said = keys.iter().filter_map(|key| json::at(&self.value, key)).map(json::content);
        let mut event = Event { event_type, ..event };
        match said.find(|text| !text.is_empty()) {
            Some(text) => event.set_content(&text),
            None if event_type == EventType::PromptUser
                && keys.iter().all(|key| json::at(&self.value, key).is_none()) =>
            {
                event.set_content(unfamiliar::text_in(&self.value, unfamiliar::PROMPTS));
            }
            None => event.set_content(""),
        }
        event
    }
}

fn subagent(event_type: EventType, mut event: Event) -> Event {
    event.tag("subagent");
    Event { event_type, ..event }
}

impl Vendor {
    /// Whether the agent asks its user less in permission mode `mode` than it does by default.
    pub fn is_elevated(&self, mode: &str) -> bool {
        self.protocol.elevated.contains(&mode)
    }

    /// The `config.agent` event that reports `mode`, if it is elevated.
    pub fn mode_event(&self, mode: &str, context: &Event) -> Option<Event> {
        self.is_elevated(mode).then(|| {
            self.marked_if_elevated(Event {
                event_type: EventType::ConfigAgent,
                actor: Actor::System,
                permission_mode: mode.to_owned(),
                ..context.clone()
            })
        })
    }

    fn marked_if_elevated(&self, mut event: Event) -> Event {
        if self.is_elevated(&event.permission_mode) {
            event.tag("permission_mode_elevated");
            event.content_preview.clone_from(&event.permission_mode);
        }
        event
    }
}
