//! Where Hookward's own programs are.

use std::env::consts::EXE_SUFFIX;
use std::path::PathBuf;
use std::sync::OnceLock;

use anyhow::{Context, Result};
use hookward_adapters::setup::HOOK_PROGRAM;
use hookward_platform::lasting;

/// One of Hookward's programs, which are found beside each other.
pub fn path(name: &str) -> Result<PathBuf> {
    let own = std::env::current_exe().context("cannot tell where this program is")?;
    Ok(own.with_file_name(format!("{name}{EXE_SUFFIX}")))
}

/// The folder by which to name both programs in files that must still work after an upgrade.
pub fn lasting_folder() -> Result<PathBuf> {
    // Once an upgrade has moved the link, it no longer leads to this process's program and could not be found.
    static FOUND: OnceLock<PathBuf> = OnceLock::new();
    let own = path("hookward")?;
    let names = ["hookward", HOOK_PROGRAM].map(|name| format!("{name}{EXE_SUFFIX}"));
    Ok(FOUND.get_or_init(|| lasting::folder(own.parent().unwrap_or(&own), &names)).clone())
}
