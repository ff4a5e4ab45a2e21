//! `hookward case`.

use std::fmt::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use hookward_daemon::client::Client;
use hookward_daemon::queries::Query;
use hookward_daemon::state::PRIVATE;
use hookward_events::text::printable;
use hookward_events::{Record, time};
use hookward_platform::{files, host};
use hookward_store::{Filter, Stored};
use hookward_wire::device::Trail;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::output::say;
use crate::records::{each_record, json_line, text_line};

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
        let client = Client::find();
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
        let Trail { epoch, sequence, head, .. } = client.ask(Query::Trail)?;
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
