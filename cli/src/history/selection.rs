//! Which transcripts a command reads.

use std::path::PathBuf;

use hookward_events::text::printable;
use hookward_transcripts::pass::{Pass, Wanted};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

#[derive(Debug, clap::Args)]
pub(super) struct TranscriptSelection {
    /// Read this file, or all under this folder, and not the agents' own folders. May be repeated
    #[arg(long = "path", value_name = "P")]
    pub(super) paths: Vec<PathBuf>,
    /// Only this agent's transcripts
    #[arg(long, value_name = "ID", value_parser = hookward_transcripts::check_agent)]
    agent: Option<String>,
    /// Read the model's reasoning too
    #[arg(long)]
    pub(super) include_reasoning: bool,
}

impl TranscriptSelection {
    pub(super) fn open(&self) -> anyhow::Result<Pass> {
        let style = ProgressStyle::with_template("{wide_bar} {bytes} of {total_bytes}, {eta} left")?;
        let progress = ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear);
        let wanted = Wanted {
            paths: &self.paths,
            agent: self.agent.as_deref(),
            include_reasoning: self.include_reasoning,
        };
        wanted.open(progress.clone(), move |warning| {
            progress.suspend(|| eprintln!("warning: {}", printable(warning)))
        })
    }
}
