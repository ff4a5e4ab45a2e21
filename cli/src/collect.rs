//! `hookward collect`.

use std::net::SocketAddr;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use hookward_daemon::collector::Collector;
use hookward_daemon::state::State;
use hookward_inputs::receiver::ADDRESS;
use hookward_platform::service::Stop;

use crate::output::say;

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
        let collector = Collector::start(state, self.listen)?;
        say!("listening on http://{}", collector.address());
        stop.wait();
        collector.stop()?;
        Ok(ExitCode::SUCCESS)
    }
}
