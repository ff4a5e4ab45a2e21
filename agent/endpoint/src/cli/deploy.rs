//! `mdm`, `completions` and `manual`: what administrators and packages ask of the program.

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::CommandFactory;
use hookward_deploy::mdm::{CheckArgs, ExportArgs, Standing};

use super::status::Status;
use super::{Cli, healthy_if};
use crate::request::Client;
use crate::settings::Settings;

#[derive(clap::Subcommand)]
pub enum MdmCommand {
    /// Write the profiles, templates and scripts for an MDM
    Export(ExportArgs),
    /// Say in one line whether this device is healthy, for an MDM's scripts. Exits 1 if it is not
    Check(CheckArgs),
}

impl MdmCommand {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Export(args) => args
                .run(|texts| Ok(serde_json::to_value(Settings::given(texts)?)?))
                .map(|()| ExitCode::SUCCESS),
            Self::Check(args) => {
                let client = Client::new();
                let status = Status::gather(&client);
                let standing = Standing {
                    service_running: status.daemon_running,
                    enrolled: !status.facts.device_id.is_empty(),
                    policy_verified: status.bundle_verified,
                    report_only: status.facts.report_only,
                    coverage: status.coverage,
                    settings_fault: crate::settings::check(&client.state)
                        .err()
                        .map(|error| format!("{error:#}")),
                };
                args.run(&standing).map(healthy_if)
            }
        }
    }
}

pub fn completions(shell: clap_complete::Shell) -> Result<ExitCode> {
    // The library panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "hookward", &mut script);
    std::io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}

pub fn manual(folder: &Path) -> Result<ExitCode> {
    clap_mangen::generate_to(Cli::command(), folder)
        .with_context(|| format!("cannot write to {}", folder.display()))?;
    Ok(ExitCode::SUCCESS)
}
