//! `import`, `forget` and `case`: whole sessions into and out of the store.

use std::fmt::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use hookward_events::text::printable;
use hookward_events::{Record, time};
use hookward_platform::{files, host};
use hookward_store::{Filter, Stored};
use hookward_wire::device::Trail;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::records::{each_record, json_line, text_line};
use super::say;
use crate::inputs::audit;
use crate::request::{Client, Request};
use crate::state::PRIVATE;

/// Sightings in one request to the daemon.
const IMPORT_BATCH: usize = 100;
/// Far enough below what the daemon takes in one message to leave room for the event that goes past it.
const IMPORT_BYTES: usize = 1 << 20;

#[derive(clap::Args)]
pub struct ImportArgs {
    /// Transcripts, what an agent printed or exported as JSON, or audit files
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The agent that wrote them, where their form does not say
    #[arg(long, value_name = "ID")]
    agent: Option<String>,
    /// A file with the key that an audit file was signed with. Without it, its records are marked unauthenticated
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// Also judge the model's reasoning
    #[arg(long)]
    include_reasoning: bool,
    /// Print one JSON object for each file
    #[arg(long)]
    json: bool,
}

impl ImportArgs {
    pub fn run(self) -> Result<ExitCode> {
        let client = Client::new();
        for path in &self.files {
            let name = printable(&path.to_string_lossy());
            let audited =
                audit::read(path, self.key.as_deref()).with_context(|| format!("cannot import {name}"))?;
            let (sightings, skipped) = match audited {
                Some(sightings) => (sightings, 0),
                None => {
                    let batch = hookward_transcripts::read_export(
                        path,
                        self.agent.as_deref(),
                        self.include_reasoning,
                    )?;
                    batch
                        .diagnostics
                        .iter()
                        .for_each(|diagnostic| eprintln!("warning: {}", printable(diagnostic)));
                    (batch.sightings, batch.skipped)
                }
            };
            let events = sightings.len();
            let mut added = 0;
            let mut sightings = sightings.into_iter().peekable();
            while sightings.peek().is_some() {
                let mut part = Vec::new();
                let mut bytes = 0;
                while part.len() < IMPORT_BATCH
                    && bytes < IMPORT_BYTES
                    && let Some(sighting) = sightings.next()
                {
                    bytes += sighting.event.command.len() + sighting.event.content.len();
                    part.push(sighting);
                }
                added += client
                    .ask::<usize>(Request::Import(part))
                    .with_context(|| format!("cannot import {name}"))?;
            }
            if self.json {
                say!("{}", json!({"file": path, "events": events, "added": added, "skipped": skipped}));
            } else {
                say!("{name}: {added} of {events} events are new; {skipped} records could not be read.");
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(clap::Args)]
pub struct ForgetArgs {
    /// The session, as `hookward events --json` gives it
    #[arg(long, value_name = "ID")]
    session: String,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

impl ForgetArgs {
    pub fn run(self) -> Result<ExitCode> {
        let erased: usize = Client::new().ask(Request::Forget { session_id: self.session.clone() })?;
        if self.json {
            say!("{}", json!({"session_id": self.session, "erased": erased}));
        } else {
            say!(
                "Erased {erased} records. Nothing of session {} will be stored again.",
                printable(&self.session)
            );
            say!("The agent's own transcript, and what a console already has, are not touched.");
        }
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(clap::Args)]
pub struct CaseArgs {
    /// The session, as `hookward events --json` gives it
    #[arg(long, value_name = "ID")]
    session: String,
    /// The folder to write, which must be new or empty [default: case-ID]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

impl CaseArgs {
    pub fn run(self) -> Result<ExitCode> {
        let client = Client::new();
        let mut events = String::new();
        let mut findings = String::new();
        let mut timeline = String::new();
        let mut filter = Filter { session_id: Some(self.session.clone()), ..Filter::default() };
        each_record(&client, &mut filter, |Stored { record, .. }| {
            writeln!(
                if matches!(record, Record::Event(_)) { &mut events } else { &mut findings },
                "{}",
                json_line(&record)?
            )?;
            Ok(writeln!(timeline, "{}", text_line(&record))?)
        })?;
        ensure!(
            !timeline.is_empty(),
            "the store has no session {}. `hookward import` adds one from its transcript",
            printable(&self.session)
        );

        let out = self.out.unwrap_or_else(|| {
            format!("case-{}", self.session.replace(|c: char| !c.is_alphanumeric(), "-")).into()
        });
        let Trail { epoch, sequence, head, .. } = client.ask(Request::Trail)?;
        let mut contents =
            vec![("events.jsonl", events), ("findings.jsonl", findings), ("timeline.txt", timeline)];
        let sha256 = |text: &str| hex::encode(Sha256::digest(text));
        let listed: Vec<_> = contents
            .iter()
            .map(|(path, text)| json!({"path": path, "bytes": text.len(), "sha256": sha256(text)}))
            .collect();
        let manifest = json!({
            "format": 1, "session_id": self.session, "hostname": host::name(), "created": time::format(time::now()),
            "trail": {"epoch": epoch, "sequence": sequence, "head": head}, "files": listed,
        });
        contents.push(("manifest.json", format!("{manifest:#}\n")));
        contents.push((
            "SHA256SUMS",
            contents.iter().map(|(path, text)| format!("{}  {path}\n", sha256(text))).collect(),
        ));
        let write = || {
            files::create_dirs(&out, 0o700)?;
            ensure!(out.read_dir()?.next().is_none(), "it is not empty");
            Ok(contents
                .iter()
                .try_for_each(|(path, text)| files::write_atomic(out.join(path), text, PRIVATE))?)
        };
        write().with_context(|| format!("cannot write the case to {}", out.display()))?;
        say!("Wrote {}. `sha256sum -c SHA256SUMS` in that folder checks it.", out.display());
        Ok(ExitCode::SUCCESS)
    }
}
