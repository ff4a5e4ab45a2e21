//! `hookward import`.

mod audit;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use hookward_daemon::client::Client;
use hookward_daemon::queries::Query;
use hookward_events::text::printable;
use serde_json::json;

use crate::output::say;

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
        let client = Client::find();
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
                    .ask::<usize>(Query::Import(part))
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
