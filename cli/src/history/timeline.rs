//! `hookward timeline`: one session, step by step.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use anyhow::{bail, ensure};
use hookward_adapters::transcript::{Ran, Sighting};
use hookward_events::{Actor, CommandsKept, ContentKept, Event, EventType, Record, text};

use super::judge::{Judge, PolicyChoice, redactor};
use super::lines::{excerpt, print_json, short_time};
use super::selection::TranscriptSelection;
use hookward_events::text::count;
use hookward_transcripts::pass::{Pass, Skipped, is_history};

/// Show a session step by step, with what the rules find in it. By default, the latest one
#[derive(Debug, clap::Args)]
pub struct TimelineArgs {
    /// The session's id, or its start
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// List the sessions instead
    #[arg(long, conflicts_with = "session")]
    list: bool,
    #[command(flatten)]
    selection: TranscriptSelection,
    #[command(flatten)]
    policy: PolicyChoice,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
}

/// An agent and a session id.
type SessionKey = (String, String);

/// One line of `--list`.
#[derive(Default, serde::Serialize)]
struct Listed {
    source_agent: String,
    session_id: String,
    project_path: String,
    last_seen: String,
    actions: u64,
}

impl TimelineArgs {
    pub fn run(&self) -> anyhow::Result<ExitCode> {
        self.write(&mut BufWriter::new(io::stdout()))
    }

    /// As [`run`](Self::run), with `out` for standard output.
    pub fn write(&self, out: &mut impl Write) -> anyhow::Result<ExitCode> {
        let mut pass = self.selection.open()?;
        if self.list {
            self.print_list(&mut pass, out)?;
        } else {
            let mut judge = self.policy.judge()?;
            for session in self.gather(&mut pass)? {
                self.print_session(session, &mut judge, out)?;
            }
        }
        out.flush()?;
        for sentence in pass.skipped.sentences() {
            eprintln!("warning: {sentence}");
        }
        Ok(ExitCode::SUCCESS)
    }

    fn print_list(&self, pass: &mut Pass, out: &mut impl Write) -> io::Result<()> {
        let redactor = redactor(ContentKept::None, CommandsKept::Redacted);
        for listed in list(pass)? {
            let Listed { source_agent, session_id, project_path, .. } = listed;
            let named = Event { source_agent, session_id, project_path, ..Event::default() };
            let Event { source_agent, session_id, project_path, .. } = redactor.event(named).into_inner();
            if self.json {
                writeln!(
                    out,
                    "{}",
                    serde_json::json!(Listed { source_agent, session_id, project_path, ..listed })
                )?;
            } else {
                let time = short_time(&listed.last_seen);
                let actions = count(listed.actions, "action");
                let [session, project] = [session_id, project_path].map(|field| text::printable(&field));
                writeln!(out, "{time}  {source_agent:13}  {session:36}  {actions:>12}  {project}")?;
            }
        }
        Ok(())
    }

    /// The sightings of each session that is to be shown: the one named, all under `--path`, or the latest.
    fn gather(&self, pass: &mut Pass) -> anyhow::Result<Vec<Vec<Sighting>>> {
        let wanted = match &self.session {
            None if self.selection.paths.is_empty() => latest(pass)?,
            named => named.clone().unwrap_or_default(),
        };
        let mut sessions = BTreeMap::<SessionKey, Vec<Sighting>>::new();
        pass.read(|sighting| {
            if sighting.event.session_id.starts_with(&wanted) {
                sessions.entry(key(&sighting.event)).or_default().push(sighting);
            }
            Ok(())
        })?;
        if !wanted.is_empty() && sessions.keys().any(|(_, id)| *id == wanted) {
            sessions.retain(|(_, id), _| *id == wanted);
        }
        let shown = text::printable(&wanted);
        let list = "`hookward timeline --list` shows the sessions";
        match sessions.len() {
            0 if wanted.is_empty() => bail!("no session was found; name a transcript with --path"),
            0 => bail!("no transcript has a session `{shown}`; {list}"),
            many => {
                ensure!(many == 1 || self.session.is_none(), "{many} sessions start with `{shown}`; {list}")
            }
        }
        Ok(sessions.into_values().collect())
    }

    fn print_session(
        &self,
        mut session: Vec<Sighting>,
        judge: &mut Judge,
        out: &mut impl Write,
    ) -> io::Result<()> {
        // Subagents have files of their own.
        let has_subagents = session.iter().any(|step| !step.event.sub_agent.is_empty());
        if has_subagents && session.iter().all(|step| !step.event.timestamp.is_empty()) {
            session.sort_by(|a, b| a.event.timestamp.cmp(&b.event.timestamp));
        }
        let endings = endings(&session);
        let redactor = redactor(ContentKept::Full, CommandsKept::Redacted);
        if !self.json {
            let telling = session.iter().rfind(|step| !step.event.project_path.is_empty()).or(session.last());
            let about = redactor.event(telling.map(|step| step.event.clone()).unwrap_or_default());
            let facts = [
                &about.source_agent,
                &about.cli_version,
                &about.model,
                &about.project_path,
                &about.git_branch,
            ];
            let facts: Vec<_> =
                facts.into_iter().filter(|fact| !fact.is_empty()).map(|fact| excerpt(fact)).collect();
            writeln!(out, "Session {}\n{}\n", text::printable(&about.session_id), facts.join("  "))?;
        }
        for (Sighting { mut event, .. }, ending) in session.into_iter().zip(endings) {
            let findings = judge.findings(&mut event);
            if self.json {
                print_json(out, &redactor.record(Record::Event(Box::new(event))))?;
            } else if !event.event_type.is_result() {
                writeln!(out, "{}{ending}", step(&redactor.event(event)))?;
            }
            for finding in findings {
                if self.json {
                    print_json(out, &redactor.record(Record::Finding(Box::new(finding))))?;
                } else {
                    let title = text::printable(&finding.title);
                    writeln!(out, "{:21}! {} {}: {title}", "", finding.severity, finding.rule_id)?;
                }
            }
        }
        if self.json { Ok(()) } else { writeln!(out) }
    }
}

fn key(event: &Event) -> SessionKey {
    (event.source_agent.clone(), event.session_id.clone())
}

/// Every session, the latest last.
fn list(pass: &mut Pass) -> io::Result<Vec<Listed>> {
    let mut sessions = BTreeMap::<SessionKey, Listed>::new();
    pass.read(|Sighting { event, .. }| {
        let listed = sessions.entry(key(&event)).or_default();
        listed.actions += u64::from(event.event_type.is_action());
        listed.source_agent = event.source_agent;
        listed.session_id = event.session_id;
        if listed.project_path.is_empty() {
            listed.project_path = event.project_path;
        }
        listed.last_seen = event.timestamp.max(std::mem::take(&mut listed.last_seen));
        Ok(())
    })?;
    let mut listed: Vec<_> = sessions.into_values().collect();
    listed.sort_by(|a, b| a.last_seen.cmp(&b.last_seen));
    Ok(listed)
}

/// The id of the latest session in the newest file that has one. Narrows the pass to that file's agent.
fn latest(pass: &mut Pass) -> io::Result<String> {
    let mut by_age: Vec<_> = pass.files.iter().filter(|file| !is_history(file)).cloned().collect();
    by_age.sort_by_key(|file| file.modified);
    while let Some(newest) = by_age.pop() {
        let all = std::mem::replace(&mut pass.files, vec![newest]);
        let found = list(pass)?.pop();
        pass.files = all;
        pass.skipped = Skipped::default();
        if let Some(Listed { source_agent, session_id, .. }) = found {
            pass.files.retain(|file| file.agent == source_agent);
            return Ok(session_id);
        }
    }
    Ok(String::new())
}

/// For each step, what to say of how it ended. A call that simply succeeded needs no word.
fn endings(session: &[Sighting]) -> Vec<String> {
    let mut results = HashMap::new();
    let mut endings = Vec::new();
    for Sighting { event, ran, .. } in session.iter().rev() {
        let call = (&event.sub_agent, &event.tool_call_id);
        if event.event_type.is_result() {
            let ending = match event.exit_code {
                _ if !event.decision.is_empty() => format!("  [{}]", event.decision),
                _ if *ran == Ran::No => "  [did not run]".to_owned(),
                Some(code) if code != 0 => format!("  [exit {code}]"),
                _ if event.has_tag("tool_error") => "  [failed]".to_owned(),
                _ => String::new(),
            };
            results.insert(call, ending);
        }
        let has_result = event.event_type.is_action() && !event.tool_call_id.is_empty();
        endings.push(match results.get(&call) {
            _ if !has_result => String::new(),
            Some(ending) => ending.clone(),
            None => "  [no result]".to_owned(),
        });
    }
    endings.reverse();
    endings
}

fn step(event: &Event) -> String {
    let verb = match event.event_type {
        EventType::SessionStart => "start",
        EventType::SessionEnd => "end",
        EventType::ConfigAgent => "mode",
        EventType::PromptUser => "prompt",
        EventType::MessageAssistant => "reply",
        EventType::MessageReasoning => "think",
        EventType::CommandExec if event.actor == Actor::User => "user ran",
        EventType::CommandExec => "run",
        EventType::FileRead => "read",
        EventType::FileWrite => "write",
        EventType::FileDelete => "delete",
        EventType::NetworkIndicator => "web",
        _ => "tool",
    };
    let subject = if event.content.is_empty() { event.subject() } else { &event.content };
    let nesting = if event.sub_agent.is_empty() { "" } else { "  | " };
    // Nothing of an action is cut: the part that matters may be its last.
    let shown = if event.event_type.is_action() { text::printable(subject) } else { excerpt(subject) };
    format!("{}  {nesting}{verb:8} {shown}", short_time(&event.timestamp)).trim_end().to_owned()
}
