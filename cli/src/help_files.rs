//! `hookward completions` and `manual`: the help that packages install.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};

pub fn completions(shell: clap_complete::Shell, mut command: clap::Command) -> Result<()> {
    // The library panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "hookward", &mut script);
    Ok(std::io::stdout().write_all(&script)?)
}

pub fn manual(folder: &Path, command: clap::Command) -> Result<()> {
    clap_mangen::generate_to(command, folder).with_context(|| format!("cannot write to {}", folder.display()))
}
