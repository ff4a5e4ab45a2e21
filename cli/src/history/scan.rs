//! `hookward scan`: what the rules find in everything that the agents have done.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::process::ExitCode;

use hookward_events::{ContentKept, Event, Finding, Record, Severity, named_enum, text};
use hookward_redact::Redacted;

use super::judge::{PolicyChoice, redactor};
use super::lines::{excerpt, print_json, short_time};
use super::selection::TranscriptSelection;
use super::summary::Summary;
use hookward_transcripts::pass::Skipped;

named_enum! {
    pub enum Emit {
        Findings = "findings",
        Events = "events",
    }
}

/// Judge past sessions from the agents' transcripts. Needs no set-up, and changes nothing
#[derive(Debug, clap::Args)]
pub struct ScanArgs {
    #[command(flatten)]
    selection: TranscriptSelection,
    #[command(flatten)]
    policy: PolicyChoice,
    /// What to print
    #[arg(long, value_name = "findings|events", default_value = "findings")]
    emit: Emit,
    /// How much of prompts and replies to print [default: as the policy says]
    #[arg(long, value_name = "none|preview|full")]
    content: Option<ContentKept>,
    /// Exit with 1 if a finding has this severity or a higher one
    #[arg(long, value_name = "SEVERITY")]
    fail_on: Option<Severity>,
    /// Print one JSON object a line, and the summary to standard error
    #[arg(long)]
    json: bool,
}

impl ScanArgs {
    pub fn run(&self) -> anyhow::Result<ExitCode> {
        self.write(&mut BufWriter::new(io::stdout()))
    }

    /// As [`run`](Self::run), with `out` for standard output.
    pub fn write(&self, out: &mut impl Write) -> anyhow::Result<ExitCode> {
        let mut judge = self.policy.judge()?;
        let settings = judge.policy.settings();
        // Reasoning that was asked for is of no use without its text.
        let least = if self.selection.include_reasoning { ContentKept::Preview } else { ContentKept::None };
        let redactor = redactor(self.content.unwrap_or(settings.content.max(least)), settings.commands);
        let mut pass = self.selection.open()?;
        let progress = pass.progress.clone();
        let is_terminal = io::stdout().is_terminal();
        let mut print = |record: Redacted<Record>| match is_terminal {
            true => progress.suspend(|| self.print(out, &record).and_then(|()| out.flush())),
            false => self.print(out, &record),
        };
        let mut summary = Summary::default();
        pass.read(|mut sighting| {
            let findings = judge.findings(&mut sighting.event);
            summary.add(&sighting, &findings);
            match self.emit {
                Emit::Events => print(redactor.record(Record::Event(Box::new(sighting.event)))),
                // Some people start every session so, and the summary's one line says all there is to say.
                Emit::Findings if !self.json && sighting.event.reports_elevated_mode() => Ok(()),
                Emit::Findings => findings
                    .into_iter()
                    .try_for_each(|finding| print(redactor.record(Record::Finding(Box::new(finding))))),
            }
        })?;
        let report = summary.report(&pass, &self.selection.paths);
        if self.json {
            out.flush()?;
            eprint!("{report}");
            if pass.skipped != Skipped::default() {
                eprintln!("{}", serde_json::json!({"skipped": pass.skipped}));
            }
        } else {
            write!(out, "{report}")?;
            out.flush()?;
        }
        let read_nothing = summary.is_empty() && pass.skipped.warnings > 0;
        let has_failed = read_nothing || self.fail_on.is_some_and(|least| summary.worst() >= Some(least));
        Ok(if has_failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }

    fn print(&self, out: &mut impl Write, record: &Redacted<Record>) -> io::Result<()> {
        match &**record {
            Record::Event(event) if !self.json => {
                let Event { timestamp, source_agent, event_type, .. } = &**event;
                writeln!(
                    out,
                    "{}  {source_agent:13}  {event_type:17}  {}",
                    short_time(timestamp),
                    excerpt(event.subject())
                )
            }
            Record::Finding(finding) if !self.json => {
                let Finding { timestamp, severity, rule_id, source_agent, session_id, subject, .. } =
                    &**finding;
                let time = short_time(timestamp);
                let session = text::printable(session_id);
                writeln!(
                    out,
                    "{time}  {severity:8}  {rule_id}  {source_agent} {session}\n    {}",
                    excerpt(subject)
                )
            }
            _ => print_json(out, record),
        }
    }
}
