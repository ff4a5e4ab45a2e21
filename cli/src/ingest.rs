//! `hookward ingest`.

use std::io::{self, BufRead};
use std::process::ExitCode;

use anyhow::{Context, Result};
use hookward_daemon::client::Ingester;
use hookward_events::text::printable;
use hookward_inputs::read_line;
use hookward_pipeline::Channel;
use hookward_pipeline::ingest::Submission;
use hookward_protocol::message::TOO_LARGE;
use serde_json::json;

use crate::output::{say, success_if};

#[derive(clap::Args)]
pub struct IngestArgs {
    /// Also print `response`, which is what the caller is to do in the policy's mode, and its `message`
    #[arg(long)]
    with_response: bool,
}

impl IngestArgs {
    /// Each line is answered before the next is read, so a program can keep this running and ask as it goes.
    pub fn run(self) -> Result<ExitCode> {
        let mut input = io::BufReader::new(encoding_rs_io::DecodeReaderBytes::new(io::stdin().lock()));
        let mut ingester = Ingester::find();
        let mut line = Vec::new();
        let mut all_read = true;
        for number in 1u64.. {
            let is_whole = read_line(&mut input, &mut line).context("cannot read the events")?;
            if line.is_empty() {
                break;
            } else if !is_whole {
                input.skip_until(b'\n')?;
            } else if line.trim_ascii().is_empty() {
                continue;
            }
            let answer =
                ingester.ask(&Submission::new(Channel::Api, &line, (!is_whole).then_some(TOO_LARGE)));
            let mut printed = json!({"rules": answer.rules, "verdict": answer.verdict});
            if self.with_response {
                printed["response"] = json!(answer.response);
                printed["message"] = json!(answer.message);
            }
            if let Some(why) = answer.error {
                eprintln!("error: line {number}: {}", printable(&why));
                printed["error"] = json!(why);
                printed["line"] = json!(number);
                all_read = false;
            }
            say!("{printed}");
        }
        Ok(success_if(all_read))
    }
}
