//! Standing in for another program, so that whoever started us cannot tell the difference.

use std::ffi::{OsStr, OsString};
use std::io;
use std::process::{Child, Command, ExitCode};

#[cfg(unix)]
pub use crate::system::keep;

/// The command that runs `program` so that it ends, with all that it started, when this process is killed.
///
/// `keeper` are the words that make this very program call [`keep`]. Our id, `--` and the program follow them.
#[cfg(unix)]
pub fn tied_command(keeper: &[&str], program: &OsStr, arguments: &[OsString]) -> io::Result<Command> {
    use std::os::unix::process::CommandExt;

    let mut command = Command::new(std::env::current_exe()?);
    command.args(keeper).arg(std::process::id().to_string()).arg("--").arg(program).args(arguments);
    // A group of its own lets the keeper survive whoever kills ours.
    command.process_group(0);
    Ok(command)
}

/// The command that runs `program` so that it ends, with all that it started, when this process is killed.
/// Windows sees to that itself, and needs no keeper.
#[cfg(windows)]
pub fn tied_command(_keeper: &[&str], program: &OsStr, arguments: &[OsString]) -> io::Result<Command> {
    crate::system::tie_children()?;
    let mut command = command(program);
    command.args(arguments);
    Ok(command)
}

/// On Windows the standard library looks only for `.exe`, and many programs, such as `npx`, are `.cmd` files.
#[cfg(windows)]
fn command(program: &OsStr) -> Command {
    use std::path::PathBuf;

    let search = || {
        let folders = std::env::var_os("PATH")?;
        let candidates = |folder: PathBuf| {
            [".exe", ".cmd", ".bat"].map(|ending| {
                let mut path = folder.join(program).into_os_string();
                path.push(ending);
                PathBuf::from(path)
            })
        };
        std::env::split_paths(&folders).flat_map(candidates).find(|path| path.is_file())
    };
    Command::new(search().unwrap_or_else(|| program.into()))
}

/// Waits for `child`, passing on any request to stop. Gives its status as a shell would.
#[cfg(unix)]
pub fn wait(child: &mut Child) -> io::Result<ExitCode> {
    use std::os::unix::process::ExitStatusExt;

    use nix::sys::signal::{Signal, kill};
    use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM};

    let mut signals = signal_hook::iterator::Signals::new([SIGCHLD, SIGHUP, SIGINT, SIGTERM])?;
    loop {
        if let Some(status) = child.try_wait()? {
            let code = status.code().or(status.signal().map(|signal| 128 + signal));
            return Ok(ExitCode::from(code.unwrap_or(1) as u8));
        }
        for signal in signals.wait().filter(|signal| *signal != SIGCHLD) {
            // The child has not been waited for, so the id is still its own.
            let _ = kill(nix::unistd::Pid::from_raw(child.id().cast_signed()), Signal::try_from(signal)?);
        }
    }
}

/// Waits for `child`, and gives its status. One that does not fit an exit code is a plain failure.
#[cfg(windows)]
pub fn wait(child: &mut Child) -> io::Result<ExitCode> {
    let status = child.wait()?;
    // What a program leaves behind when it ends by itself is meant to stay.
    crate::system::untie_children()?;
    Ok(ExitCode::from(status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1)))
}
