//! `hookward mdm`: the files that an MDM needs, and the answer that their scripts ask for.

mod apple;
mod check;
mod export;
mod file;
mod windows;

use std::process::ExitCode;

use anyhow::Result;

#[derive(clap::Subcommand)]
pub enum MdmCommand {
    /// Write the profiles, templates and scripts for an MDM
    Export(export::ExportArgs),
    /// Say in one line whether this device is healthy, for an MDM's scripts. Exits 1 if it is not
    Check(check::CheckArgs),
}

impl MdmCommand {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Export(args) => args.run().map(|()| ExitCode::SUCCESS),
            Self::Check(args) => args.run(),
        }
    }
}
