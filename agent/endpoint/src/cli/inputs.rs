//! `collect` and `ingest`.

use std::io::{self, BufRead};
use std::net::SocketAddr;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hookward_events::SourceType;
use hookward_events::text::printable;
use hookward_inputs::receiver::{ADDRESS, Receiver};
use hookward_inputs::{TOO_LARGE, read_line};
use hookward_platform::service::Stop;
use serde_json::json;

use super::{healthy_if, say};
use crate::daemon::configuration;
use crate::daemon::watch::Looks;
use crate::endpoint::Endpoint;
use crate::inputs::asker::Asker;
use crate::inputs::ingest::Submission;
use crate::policy::BUNDLE_FILES;
use crate::state::State;

#[derive(clap::Args)]
pub struct CollectArgs {
    /// A loopback address and a port; port 0 takes a free one
    #[arg(long, value_name = "ADDR", default_value = ADDRESS)]
    listen: SocketAddr,
}

impl CollectArgs {
    pub fn run(self) -> Result<ExitCode> {
        let state = State::find();
        ensure!(
            state.is_ours(),
            "Hookward is set up for the whole machine here, so only an administrator can write to its store. \
             Its daemon collects when the policy has `otlp = true` for an agent"
        );
        let mut stop = Stop::listen()?;
        let endpoint = Arc::new(Endpoint::open(state, false)?);
        let receiver = Receiver::start(self.listen, endpoint.clone())?;
        let tended = endpoint.clone();
        std::thread::Builder::new().spawn(move || tend(&tended))?;
        say!("listening on http://{}", receiver.address);
        stop.wait();
        drop(receiver);
        endpoint.flush().map(|()| ExitCode::SUCCESS)
    }
}

/// Keeps what was stored, and picks up a new policy, as the daemon would.
fn tend(endpoint: &Endpoint) {
    let mut local = Looks::default();
    let mut bundle = Looks::default();
    loop {
        let saved = Looks::of(BUNDLE_FILES.map(|name| endpoint.state.path(name)));
        if local.changed_to(configuration(endpoint))
            | bundle.changed_to(saved)
            | endpoint.settings_wait_left().is_some_and(|wait| wait.is_zero())
        {
            endpoint.reload();
        }
        endpoint.report("store", endpoint.flush());
        std::thread::sleep(Duration::from_secs(1));
    }
}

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
        let mut asker = Asker::new();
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
                asker.ask(&Submission::new(SourceType::Api, &line, if is_whole { "" } else { TOO_LARGE }));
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
        Ok(healthy_if(all_read))
    }
}
