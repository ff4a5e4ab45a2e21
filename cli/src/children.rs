//! The hidden subcommands by which Hookward starts itself: as a user, as the relay's fallback, or to try an update.

use std::time::Duration;

use anyhow::Result;
use hookward_daemon::users::{children, watch};
use hookward_daemon::{
    fallback, guard, inventory, mcp, proofs, secrets, selftest, transcripts, unsaved, update,
};
use hookward_protocol::lookup::{IDENTIFY_COMMAND, UNSAVED_COMMAND};
use hookward_protocol::message::FALLBACK_COMMAND;

#[derive(clap::Subcommand)]
pub enum ChildCommand {
    #[command(name = FALLBACK_COMMAND, hide = true)]
    Fallback,
    #[command(name = UNSAVED_COMMAND, hide = true)]
    UnsavedWork { milliseconds: u64 },
    #[command(name = IDENTIFY_COMMAND, hide = true)]
    IdentifyCall { milliseconds: u64 },
    #[command(name = inventory::CHILD, hide = true)]
    ScanInventory,
    #[command(name = hookward_installer::USER_CHILD, hide = true)]
    Installer,
    #[command(name = mcp::CHILD, hide = true)]
    McpSettings,
    #[command(name = secrets::reader::CHILD, hide = true)]
    ReadSecrets,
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
    #[command(name = selftest::CHILD, hide = true)]
    SelftestAsUser,
    #[command(name = update::CHILD, hide = true)]
    CheckUpdate,
    #[command(name = guard::GUARD_CHILD, hide = true)]
    GuardFiles,
    #[command(name = guard::HOLDER_CHILD, hide = true)]
    HoldProtectedFiles,
    #[command(name = guard::READER_CHILD, hide = true)]
    ReadGuardedFiles,
    #[command(name = guard::TAG_CHILD, hide = true)]
    TagAgent,
}

impl ChildCommand {
    /// A tool call waits on these, so they are recognised without building the parser for every other command.
    pub fn awaited_by_a_hook() -> Option<Self> {
        let words: Vec<_> = std::env::args_os().skip(1).take(3).collect();
        match &words[..] {
            [name] if name == FALLBACK_COMMAND => Some(Self::Fallback),
            [name, time] if name == UNSAVED_COMMAND => {
                Some(Self::UnsavedWork { milliseconds: time.to_str()?.parse().ok()? })
            }
            [name, time] if name == IDENTIFY_COMMAND => {
                Some(Self::IdentifyCall { milliseconds: time.to_str()?.parse().ok()? })
            }
            _ => None,
        }
    }

    pub fn run(self) -> Result<()> {
        match self {
            Self::Fallback => fallback::run(),
            Self::UnsavedWork { milliseconds } => unsaved::serve_child(Duration::from_millis(milliseconds)),
            Self::IdentifyCall { milliseconds } => {
                inventory::serve_identify(Duration::from_millis(milliseconds))
            }
            Self::ScanInventory => inventory::serve_child(),
            Self::Installer => hookward_installer::serve_user_child(),
            Self::McpSettings => mcp::serve_child(),
            Self::ReadSecrets => secrets::reader::serve_child(),
            Self::WatchHome => watch::serve_child(),
            Self::ProbeHome => {
                children::serve_probe();
                Ok(())
            }
            Self::ListTranscripts => transcripts::serve_list(),
            Self::ReadTranscripts => transcripts::serve_read(),
            Self::ProveAgent => proofs::serve_child(),
            Self::SelftestAsUser => crate::selftest::serve_child(),
            Self::CheckUpdate => update::serve_child(),
            Self::GuardFiles => guard::serve_guard(),
            Self::HoldProtectedFiles => guard::serve_holder(),
            Self::ReadGuardedFiles => guard::serve_reader(),
            Self::TagAgent => guard::serve_tag(),
        }
    }
}
