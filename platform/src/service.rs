//! Running as the system's service.

use std::io;
use std::path::Path;

use crate::system;
/// Hears a request to stop, from a terminal or the service manager, from the time that it is made.
pub use crate::system::Stop;

/// The daemon, which runs until [`Stop`]. It is told whether Windows' service manager started it.
pub type Main = fn(is_windows_service: bool) -> Result<(), String>;

pub fn run(main: Main) -> Result<(), String> {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    system::share_heaps();
    system::run_service(main)
}

/// Sends standard error to `path` on Windows, where nothing keeps a service's output.
pub fn log_to(path: &Path) -> io::Result<()> {
    system::log_to(path)
}

/// Tells Windows to start the service again when it fails, if it is installed.
pub fn restart_on_failure() -> io::Result<()> {
    system::restart_on_failure()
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
