//! The hidden subcommands by which Hookward starts itself: as a user, as the relay's fallback, or to try an update.

use anyhow::Result;
use hookward_daemon::users::{children, watch};
use hookward_daemon::{fallback, mcp, proofs, transcripts, update};
use hookward_protocol::message::FALLBACK_COMMAND;

#[derive(clap::Subcommand)]
pub enum ChildCommand {
    #[command(name = FALLBACK_COMMAND, hide = true)]
    Fallback,
    #[command(name = hookward_installer::USER_CHILD, hide = true)]
    Installer,
    #[command(name = mcp::CHILD, hide = true)]
    McpSettings,
    #[command(name = watch::CHILD, hide = true)]
    WatchHome,
    #[command(name = hookward_platform::homes::PROBE, hide = true)]
    ProbeHome,
    #[command(name = transcripts::LIST_CHILD, hide = true)]
    ListTranscripts,
    #[command(name = transcripts::READ_CHILD, hide = true)]
    ReadTranscripts,
    #[command(name = proofs::CHILD, hide = true)]
    ProveAgent,
    #[command(name = update::CHILD, hide = true)]
    CheckUpdate,
}

impl ChildCommand {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Fallback => fallback::run(),
            Self::Installer => hookward_installer::serve_user_child(),
            Self::McpSettings => mcp::serve_child(),
            Self::WatchHome => watch::serve_child(),
            Self::ProbeHome => {
                children::serve_probe();
                Ok(())
            }
            Self::ListTranscripts => transcripts::serve_list(),
            Self::ReadTranscripts => transcripts::serve_read(),
            Self::ProveAgent => proofs::serve_child(),
            Self::CheckUpdate => update::serve_child(),
        }
    }
}
