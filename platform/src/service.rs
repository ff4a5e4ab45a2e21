//! Running as the system's service.

use std::fs::File;
use std::io;
use std::path::Path;

/// Hears a request to stop, from a terminal or the service manager, from the time that it is made.
pub use crate::system::Stop;
use crate::{files, system};

/// The daemon, which runs until [`Stop`].
pub type Main = fn(Manager) -> Result<(), String>;

/// What has started the daemon.
#[derive(Clone, Copy, PartialEq)]
pub enum Manager {
    Windows,
    Launchd,
    /// systemd, which keeps the log itself, or a person.
    Other,
}

/// As the launchd job names it.
pub const LAUNCHD_LOG: &str = "/Library/Logs/Hookward.log";
const LOG_BYTES: u64 = 4 << 20;

pub fn run(main: Main) -> Result<(), String> {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    system::share_heaps();
    system::run_service(main)
}

/// Sends standard error to the end of `path`.
pub fn log_to(path: &Path) -> io::Result<()> {
    system::set_standard_error(File::options().append(true).create(true).open(path)?)
}

/// If the log has grown large, puts it aside in place of the one before, and starts anew.
pub fn rotate_log(path: &Path) -> io::Result<()> {
    if path.metadata()?.len() <= LOG_BYTES {
        return Ok(());
    }
    files::rename(path, path.with_added_extension("old"))?;
    log_to(path)
}

/// Tells Windows to start the service again when it fails, if it is installed.
pub fn restart_on_failure() -> io::Result<()> {
    system::restart_on_failure()
}

/// Whether the system's service manager has the daemon running, and starts it with the machine.
pub fn check_installed() -> Result<(), String> {
    system::check_service()
}

/// Adds `folder` to Windows' `PATH`, or takes it out.
pub fn set_on_path(folder: &Path, wanted: bool) -> io::Result<()> {
    system::set_on_path(folder, wanted)
}

/// Has `program` take this daemon's place, and returns only if it cannot.
#[cfg(unix)]
pub fn start_again(program: &Path) -> io::Error {
    use std::os::unix::process::CommandExt;
    std::process::Command::new(program).arg("daemon").exec()
}

/// No process can take another's place on Windows, but the service manager starts a service that has failed.
#[cfg(windows)]
pub fn start_again(_: &Path) -> io::Error {
    std::process::exit(1)
}
