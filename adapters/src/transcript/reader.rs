//! Turns what a format finds in a record into events.
//!
//! An event's id is a digest of its agent, session, place and content. A call's place is its call id, which the
//! transcript, its archive and an export all share. Ids are stored, so what goes into them must never change.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use hookward_events::{Actor, Confidence, Event, EventType, Os, SourceType, text, time};
use serde_json::Value;

use super::raw::{Object, Raw};
use super::sighting::{Ending, Origin, Ran, Sighting};
use super::state::{Inherited, OpenCall, State, digest, fingerprint};
use super::unread::{self, Unread};
use super::{Format, Layout, is_windows_path};
use crate::Vendor;
use crate::tools::{Classified, with_slashes};
use crate::vendors::Scripts;

/// More than any agent runs at once. An interrupted call never gets a result, so the oldest make room.
const OPEN_CALLS: usize = 128;
const TOOL_NAME_BYTES: usize = 256;
/// A call's id of this length is random, and no counter such as `call_1`. So is a record's id that is longer than a time.
const UNIQUE_CALL_ID: usize = 20;
const UNIQUE_RECORD_ID: usize = 26;

/// A tool call as the model asked for it.
pub(crate) struct RecordedCall<'a> {
    pub(crate) id: &'a str,
    pub(crate) tool: &'a str,
    pub(crate) arguments: Value,
    /// Where the record names it apart from `tool`.
    pub(crate) mcp_tool: &'a str,
    /// False where this call is known, or feared, to pass by the agent's hooks.
    pub(crate) hooked: bool,
    pub(crate) truncated: bool,
    /// The format holds only calls that the hooks let through, so this is none that we denied before or after.
    pub(crate) is_past_hooks: bool,
}

impl<'a> RecordedCall<'a> {
    pub(crate) fn new(id: &'a str, tool: &'a str, arguments: Raw) -> Self {
        Self::built(id, tool, arguments.value())
    }

    pub(crate) fn built(id: &'a str, tool: &'a str, arguments: Value) -> Self {
        Self { id, tool, arguments, mcp_tool: "", hooked: true, truncated: false, is_past_hooks: false }
    }

    pub(crate) fn unhooked(self) -> Self {
        Self { hooked: false, ..self }
    }
}

/// Reads the records of one file, in order.
pub struct Reader {
    vendor: &'static Vendor,
    format: &'static Format,
    /// The system of a session that does not show its own.
    usual_os: Os,
    reasoning: bool,
    is_scanning: bool,
    pub state: State,
    /// What has been found and not yet taken.
    pub sightings: Vec<Sighting>,
    /// The last record is still being written, and must be read again.
    pub unfinished: bool,
    /// For formats in which a text's message is another record: what kind of text that has, and whether it grows.
    pub(crate) speech: Option<EventType>,
    pub(crate) streaming: bool,
    /// When the file of the present record was last written, in a format that has a file for each.
    pub written: Option<i64>,
    /// What could not be read, until it is taken.
    pub unread: Unread,
    /// The present record is marked as a copy of a parent's.
    pub(crate) is_copy: bool,
    pub(crate) scripts: Scripts,
    /// The format knows the present record, so it is not searched for calls of an unknown shape.
    is_known: bool,
    /// The present record's id, if that is unique everywhere.
    record_id: String,
    place: String,
    timestamp: String,
}

impl Reader {
    pub fn new(
        vendor: &'static Vendor,
        format: &'static Format,
        os: Os,
        reasoning: bool,
        state: State,
    ) -> Self {
        Self {
            vendor,
            format,
            usual_os: os,
            reasoning,
            is_scanning: false,
            state,
            sightings: Vec::new(),
            unfinished: false,
            speech: None,
            streaming: false,
            written: None,
            unread: Unread::default(),
            is_copy: false,
            scripts: Scripts::default(),
            is_known: false,
            record_id: String::new(),
            place: String::new(),
            timestamp: String::new(),
        }
    }

    /// For a scan, which reads each file whole and compares the files: a fork's copies are read too, and each
    /// sighting gets its [`Origin`].
    pub fn scanning(self) -> Self {
        Self { is_scanning: true, ..self }
    }

    pub(crate) fn is_scanning(&self) -> bool {
        self.is_scanning
    }

    pub fn read(&mut self, record: &Object) {
        if !matches!(self.format.layout, Layout::Table { .. }) {
            self.place.clear();
            self.timestamp.clear();
        }
        self.record_id.clear();
        self.unfinished = false;
        self.is_copy = false;
        self.is_known = false;
        self.state.records += 1;
        let before = self.sightings.len();
        (self.format.read)(record, self);
        if !self.is_known && !self.unfinished && self.sightings.len() == before {
            self.count_unknown_calls(record);
        }
    }

    /// Says that the present record holds no call, or only repeats one that another record has.
    pub(crate) fn pass_over(&mut self) {
        self.is_known = true;
    }

    /// For a record, or part of one, that the format does not know.
    pub(crate) fn count_unknown_calls(&mut self, unknown: &Object) {
        if !self.skips_copy() {
            let calls = unread::count_calls(unknown);
            self.unread.calls += calls;
            self.is_known |= calls > 0;
        }
    }

    /// The system that the session ran on, which may not be the one that reads it.
    pub(crate) fn os(&self) -> Os {
        match &*self.state.cwd.0 {
            folder if is_windows_path(folder) => Os::Windows,
            folder if folder.starts_with('/') && self.usual_os == Os::Windows => Os::Linux,
            _ => self.usual_os,
        }
    }

    /// Says which record this is within its session, and when it was written.
    pub(crate) fn at(&mut self, place: &str, time: Raw) {
        if self.is_scanning && place.len() >= UNIQUE_RECORD_ID && self.record_id.is_empty() {
            place.clone_into(&mut self.record_id);
        }
        place.clone_into(&mut self.place);
        self.timestamp.clear();
        self.when(time);
    }

    /// Takes RFC 3339 text or Unix milliseconds. Anything else changes nothing.
    pub(crate) fn when(&mut self, time: Raw) {
        if self.is_own() && is_stored_form(time.spelling()) {
            return time.spelling().clone_into(&mut self.timestamp);
        }
        self.when_millis(time.integer().or_else(|| time::parse(time.spelling())));
    }

    pub(crate) fn when_millis(&mut self, millis: Option<i64>) {
        let Some(millis) = millis else { return };
        self.timestamp = time::format(millis);
        if matches!(self.state.inherited, Inherited::Before(start) if millis >= start) {
            self.state.inherited = Inherited::Nothing;
        }
    }

    /// Takes a time without a zone, read as if it were in UTC.
    pub(crate) fn when_local(&mut self, local: Option<i64>) {
        self.when_millis(local.map(|local| local + zone_correction(local, self.written)));
    }

    /// Whether the file holds something of its own at this point.
    fn is_own(&self) -> bool {
        !self.is_copy && self.state.inherited == Inherited::Nothing
    }

    /// Whether what the file holds at this point is a copy, and is left to the parent's file.
    pub(crate) fn skips_copy(&self) -> bool {
        !self.is_scanning && !self.is_own()
    }

    /// `index` tells apart the actions of one call.
    fn add(&mut self, mut sighting: Sighting, index: usize) {
        if self.is_scanning {
            sighting.origin = self.origin(&sighting.event, index);
        }
        self.sightings.push(sighting);
    }

    fn origin(&self, event: &Event, index: usize) -> Origin {
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        let Event {
            event_type, tool_call_id, tool_name, command, file_path, url, content, exit_code, ..
        } = event;
        let texts =
            [self.vendor.id, event_type.as_str(), tool_call_id, tool_name, command, file_path, url, content];
        let likeness = hasher.hash_one((texts, exit_code, index));
        let unique_id = if tool_call_id.len() >= UNIQUE_CALL_ID { tool_call_id } else { &self.record_id };
        let identity =
            (!unique_id.is_empty()).then(|| hasher.hash_one((likeness, unique_id, &event.timestamp)));
        Origin { is_copy: !self.is_own(), likeness, identity }
    }

    pub(crate) fn session_start(&mut self) {
        self.boundary(EventType::SessionStart);
    }

    pub(crate) fn session_end(&mut self) {
        self.boundary(EventType::SessionEnd);
    }

    fn boundary(&mut self, event_type: EventType) {
        let mut event = self.context(event_type, Actor::System);
        if !event.sub_agent.is_empty() {
            event.tag("subagent");
        }
        event.id = self.id(event_type, &[self.place.as_bytes(), event.sub_agent.as_bytes()]);
        // A fork's start is its own, although its copies follow.
        self.sightings.push(Sighting { event, ..Sighting::default() });
    }

    /// Notes the agent's permission mode. One with fewer approvals is an event, once a session.
    pub(crate) fn mode(&mut self, mode: &str) {
        if mode.is_empty() || mode == self.state.mode.0 || !self.is_own() {
            return;
        }
        self.state.mode.set(mode);
        let context = self.context(EventType::ConfigAgent, Actor::System);
        if let Some(mut event) = self.vendor.mode_event(mode, &context) {
            event.id = self.id(event.event_type, &[mode.as_bytes()]);
            self.add(Sighting { event, ..Sighting::default() }, 0);
        }
    }

    /// A prompt, a reply or reasoning.
    pub(crate) fn say(&mut self, event_type: EventType, content: &str) {
        let unwanted = event_type == EventType::MessageReasoning && !self.reasoning;
        if unwanted || content.trim().is_empty() || self.skips_copy() {
            return;
        }
        let actor = match event_type {
            // A subagent's task is written by the agent that starts it.
            EventType::PromptUser if self.state.sub_agent.0.is_empty() => Actor::User,
            _ => Actor::Assistant,
        };
        let mut event = self.context(event_type, actor);
        event.set_content(content);
        event.id = self.id(event_type, &[&self.own_place(), content.as_bytes()]);
        self.add(Sighting { event, ..Sighting::default() }, 0);
    }

    /// For formats that write one message in several records, one after the other.
    pub(crate) fn say_once(&mut self, event_type: EventType, content: &str) {
        if content.is_empty() {
            return;
        }
        let message = fingerprint(&[event_type.as_str().as_bytes(), content.as_bytes()]);
        if std::mem::replace(&mut self.state.last_message, message) != message {
            self.say(event_type, content);
        }
    }

    pub(crate) fn call(&mut self, call: RecordedCall) {
        if self.skips_copy() || call.tool.is_empty() {
            return;
        }
        self.is_known = true;
        let mut context = self.context(EventType::ToolCall, Actor::Assistant);
        call.tool.clone_into(&mut context.tool_name);
        call.id.clone_into(&mut context.tool_call_id);
        call.mcp_tool.clone_into(&mut context.mcp_tool);
        if call.truncated {
            context.confidence = Confidence::Medium;
        }
        let Classified { events, problem } = self.vendor.classify_fully(call.arguments, context, self.os());
        let Some(first) = events.first() else { return };
        let hooked =
            call.hooked && !self.state.unhooked && self.vendor.has_hooks() && is_surely_hooked(first);
        let open = OpenCall {
            key: self.key(call.id),
            subject: subject(first),
            tool: text::cut(&first.tool_name, TOOL_NAME_BYTES).to_owned(),
            is_command: first.event_type == EventType::CommandExec,
            hooked,
            truncated: call.truncated,
        };
        if self.state.open_calls.contains(&open) {
            return;
        }
        self.unread.calls += u64::from(!call.truncated && (problem.is_some() || hides_a_command(first)));
        let place = if call.id.is_empty() { self.own_place() } else { call.id.into() };
        for (index, mut event) in events.into_iter().enumerate() {
            let subject = if index == 0 { open.subject } else { subject(&event) };
            event.id =
                self.id(event.event_type, &[&place, &(index as u64).to_le_bytes(), &subject.to_le_bytes()]);
            if call.truncated {
                (event.diff_sha256, event.diff_bytes) = Default::default();
            }
            let ran = if call.is_past_hooks { Ran::Yes } else { Ran::Unknown };
            self.add(
                Sighting { event, ran, hooked, truncated: call.truncated, ..Sighting::default() },
                index,
            );
        }
        self.state.last_call = open.key;
        self.state.last_message = 0;
        if !call.id.is_empty() {
            self.state.open_calls.retain(|earlier| earlier.key != open.key);
            if self.state.open_calls.len() >= OPEN_CALLS {
                self.state.open_calls.remove(0);
            }
            self.state.open_calls.push(open);
        }
    }

    /// A command that the person typed into the agent. No hook fires for it.
    pub(crate) fn user_command(&mut self, command: &str) {
        if command.is_empty() || self.skips_copy() {
            return;
        }
        let mut event = self.context(EventType::CommandExec, Actor::User);
        command.clone_into(&mut event.command);
        event.id = self.id(event.event_type, &[&self.own_place(), command.as_bytes()]);
        self.add(Sighting { event, ..Sighting::default() }, 0);
    }

    pub(crate) fn is_open(&self, call_id: &str) -> bool {
        let key = self.key(call_id);
        self.state.open_calls.iter().any(|open| open.key == key)
    }

    /// The result of a call that was read before. `ending` is told whether that was a shell command, as only a
    /// command's output can hold an exit code.
    pub(crate) fn result(&mut self, call_id: &str, ending: impl FnOnce(bool) -> Ending) {
        if call_id.is_empty() {
            return;
        }
        self.is_known = true;
        let key = self.key(call_id);
        let Some(index) = self.state.open_calls.iter().position(|open| open.key == key) else { return };
        let open = self.state.open_calls.remove(index);
        let ending = ending(open.is_command);
        let event_type = if open.is_command { EventType::CommandResult } else { EventType::ToolResult };
        let mut event = self.context(event_type, Actor::Tool);
        event.tool_name = open.tool;
        call_id.clone_into(&mut event.tool_call_id);
        match ending {
            Ending::Exited(code) if open.is_command => event.exit_code = Some(code),
            Ending::Denied => event.decision = "denied".to_owned(),
            _ => {}
        }
        if ending.is_failure() {
            event.tag("tool_error");
        }
        // A process that outlives its call gets a second result, with the code.
        let code = event.exit_code.unwrap_or_default().to_le_bytes();
        event.id = self.id(event_type, &[call_id.as_bytes(), &open.subject.to_le_bytes(), &code]);
        let ran = ending.ran();
        self.add(
            Sighting { event, ran, hooked: open.hooked, truncated: open.truncated, ..Sighting::default() },
            0,
        );
    }

    fn own_place(&self) -> Vec<u8> {
        if self.place.is_empty() {
            self.state.records.to_le_bytes().into()
        } else {
            self.place.as_str().into()
        }
    }

    fn key(&self, call_id: &str) -> u64 {
        fingerprint(&[self.state.session.0.as_bytes(), call_id.as_bytes()])
    }

    fn id(&self, event_type: EventType, parts: &[&[u8]]) -> String {
        let origin = [self.vendor.id, &self.state.session.0, event_type.as_str()].map(str::as_bytes);
        format!("{:032x}", digest(&[&origin, parts].concat()))
    }

    fn context(&self, event_type: EventType, actor: Actor) -> Event {
        let state = &self.state;
        let path = |path: &str| with_slashes(path, self.os());
        Event {
            event_type,
            actor,
            source_agent: self.vendor.id.to_owned(),
            source_type: SourceType::Artifact,
            confidence: Confidence::High,
            timestamp: self.timestamp.clone(),
            session_id: state.session.0.clone(),
            sub_agent: state.sub_agent.0.clone(),
            project_path: path(if state.project.0.is_empty() { &state.cwd.0 } else { &state.project.0 }),
            cwd: path(&state.cwd.0),
            git_branch: state.branch.0.clone(),
            model: state.model.0.clone(),
            model_provider: state.provider.0.clone(),
            cli_version: state.version.0.clone(),
            entrypoint: state.entrypoint.0.clone(),
            permission_mode: state.mode.0.clone(),
            ..Event::default()
        }
    }
}

/// What turns a local time into UTC, going by when its file was written. That is soon after, so the two differ by
/// the zone and a little more. A file that was copied shows no zone, and its time is left as it is.
fn zone_correction(local: i64, written: Option<i64>) -> i64 {
    const ZONE_STEP: i64 = 15 * 60 * time::SECOND;
    const FURTHEST_ZONE: i64 = 14 * 4 * ZONE_STEP;
    /// The agent runs its hooks before it writes.
    const LONGEST_DELAY: i64 = 120 * time::SECOND;
    let Some(written) = written else { return 0 };
    // Some file systems round a time down, by up to two seconds.
    let difference = written.saturating_sub(local).saturating_add(2 * time::SECOND);
    let delay = difference.rem_euclid(ZONE_STEP);
    let correction = difference.saturating_sub(delay);
    if delay <= LONGEST_DELAY && (-FURTHEST_ZONE..=FURTHEST_ZONE).contains(&correction) {
        correction
    } else {
        0
    }
}

/// Most agents write times just as events have them.
fn is_stored_form(time: &str) -> bool {
    time.bytes().map(|byte| if byte.is_ascii_digit() { b'0' } else { byte }).eq(*b"0000-00-00T00:00:00.000Z")
}

/// Whether a tool that is in no table was given what looks like a command line.
fn hides_a_command(event: &Event) -> bool {
    let is_a_line = |given: &Value| {
        given.as_str().map_or(given.is_array(), |line| line.contains(' ') && !line.starts_with('/'))
    };
    event.event_type == EventType::ToolCall
        && event.mcp_server.is_empty()
        && ["command", "cmd"].iter().filter_map(|key| event.tool_input.get(*key)).any(is_a_line)
}

fn subject(event: &Event) -> u64 {
    let Event { tool_name, command, file_path, url, .. } = event;
    fingerprint(&[tool_name, command, file_path, url].map(String::as_bytes))
}

/// Agents run some tools on their own servers, and some of their bookkeeping tools, without a hook. Shell and file
/// tools are hooked everywhere, and so are MCP tools, but only the `mcp__` spelling names them as the hook does.
fn is_surely_hooked(event: &Event) -> bool {
    use EventType::*;
    matches!(event.event_type, CommandExec | FileRead | FileWrite | FileDelete)
        || event.tool_name.starts_with("mcp__")
}
