//! What agents send and leave behind.

use std::cell::RefCell;
use std::fs;
use std::io::{self, Write};

use hookward_adapters::otlp::{self, Encoding};
use hookward_adapters::transcript::{Layout, Object, Reader, State};
use hookward_adapters::{HookCall, VENDORS, audit};
use hookward_events::{CommandsKept, ContentKept, DigestKey, Os, Verdict, scrub};
use hookward_inputs::mcp::proxy::{Description, Judge, Screened};
use hookward_inputs::parsers::{pass_calls, pass_results};
use hookward_redact::Redactor;
use hookward_shell::Place;
use serde_json::Value;

use super::{command, headed, text};

/// An analysis that is not whole says so.
pub fn shell(tool_name: &str, input: &[u8]) {
    let os = if tool_name == "Bash" { Os::Linux } else { Os::Windows };
    let analysis = hookward_shell::analyze(
        &command(tool_name, &text(input)),
        &Place { os, home: "/home/dev", real_home: "", machine: None },
    );
    assert_ne!(analysis.problem.as_deref(), Some(hookward_shell::CRASHED));
    assert!(analysis.problem.is_none() || !analysis.effects.complete);
}

/// A line with the agent and the event, then the payload. Every call gives an event, and a reply.
pub fn hook(input: &[u8]) {
    let (line, payload) = headed(input);
    let (agent, event) = line.split_once(' ').unwrap_or_default();
    let (payload, _) = hookward_relay::payload::read(payload);
    for os in [Os::Linux, Os::Windows] {
        let decoded = hookward_adapters::decode(&HookCall { agent, event, payload: &payload, env: &[], os });
        assert!(!decoded.events.is_empty());
        assert!(!decoded.can_block || decoded.reply(Verdict::Deny, "no") != decoded.reply(Verdict::Pass, ""));
    }
}

/// Lines, as every format would read them.
pub fn transcript(input: &[u8]) {
    let text = text(input);
    let records: Vec<_> = text.lines().filter_map(Object::parse_all).flatten().collect();
    for vendor in VENDORS {
        let Some(transcripts) = &vendor.transcripts else { continue };
        for format in
            transcripts.sources.iter().map(|source| source.format).chain(transcripts.exports.iter().copied())
        {
            format.ignores(input);
            let mut reader = Reader::new(vendor, format, Os::Linux, true, State::default());
            for record in &records {
                (format.recognises)(record);
                if let Layout::Table { context, .. } = format.layout {
                    context(record, &mut reader);
                }
                reader.read(record);
            }
            assert!(reader.sightings.iter().all(|sighting| !sighting.event.id.is_empty()));
        }
    }
}

/// A file that is read while it grows gives what it gives when read whole.
pub fn growing_file(input: &[u8]) {
    let home = tempfile::tempdir().unwrap();
    let path = home.path().join(".claude/projects/project/session.jsonl");
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let read = |bytes, cursor| {
        fs::write(&path, bytes).unwrap();
        hookward_transcripts::read(&hookward_transcripts::discover(home.path(), &[])[0], cursor, usize::MAX)
    };
    let first = read(&input[..input.len() / 2], None);
    let rest = read(input, Some(first.cursor));
    let whole = read(input, None);
    let ids: Vec<_> = first.sightings.iter().chain(&rest.sightings).map(|seen| &seen.event.id).collect();
    assert!(whole.sightings.iter().all(|seen| ids.contains(&&seen.event.id)));
    // Under another name, it is told by its content.
    fs::rename(&path, home.path().join("export")).unwrap();
    drop(hookward_transcripts::read_export(&home.path().join("export"), None, true));
}

/// OTLP in both encodings, and audit logs.
pub fn telemetry(input: &[u8]) {
    for logs in [Encoding::Protobuf, Encoding::Json]
        .iter()
        .flat_map(|&encoding| otlp::decode(input, encoding, Os::Linux))
    {
        assert!(logs.unreadable <= logs.records && logs.events.iter().all(|event| !event.id.is_empty()));
    }
    drop(audit::read(&text(input), None));
}

struct Denies(bool);

impl Judge for Denies {
    fn denial(&self, _: &str, _: Value, _: Option<&str>) -> Option<String> {
        self.0.then(|| "no".into())
    }

    fn see(&self, _: Description) {}

    fn screen(&self, _: &str, _: Option<&str>) -> Screened {
        Screened::Unchanged
    }
}

struct Client<'a>(&'a RefCell<Vec<u8>>);

impl Write for Client<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.borrow_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Lines between an MCP client and its server. They pass unchanged, and no call that is denied gets through.
pub fn mcp(input: &[u8]) {
    let pass = |judge| {
        let mut server = Vec::new();
        let client = RefCell::default();
        pass_calls(&mut &*input, &mut server, || Client(&client), &judge).unwrap();
        (server, client.into_inner())
    };
    assert_eq!(pass(Denies(false)), (input.to_vec(), Vec::new()));
    let (server, client) = pass(Denies(true));
    for message in text(&server).lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()) {
        let requests = message.as_array().map_or(std::slice::from_ref(&message), Vec::as_slice);
        assert!(requests.iter().all(|request| request["method"] != "tools/call"));
    }
    assert!(text(&client).lines().all(|line| line.contains(r#""jsonrpc":"2.0""#)));
    let client = RefCell::default();
    pass_results(&mut &*input, || Client(&client), &Denies(true)).unwrap();
    assert_eq!(client.into_inner(), input);
}

/// Spools are masked a second time, which must change nothing.
pub fn secrets(input: &[u8]) {
    let masked = scrub(&text(input)).into_owned();
    assert_eq!(scrub(&masked), masked);
    assert!(hookward_shell::sensitive_parts(&text(input)).is_some());
    let redactor =
        Redactor { content: ContentKept::None, commands: CommandsKept::Redacted, key: DigestKey([0; 32]) };
    let once = redactor.event(command("Bash", &text(input))).into_inner();
    assert_eq!(*redactor.event(once.clone()), once);
}
