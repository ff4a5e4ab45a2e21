//! Standing in for another program, so that whoever started us cannot tell the difference.

use std::ffi::OsStr;
use std::io;
use std::path::PathBuf;
use std::process::{Child, Command, ExitCode};

/// On Windows the standard library looks only for `.exe`, and many programs, such as `npx`, are `.cmd` files.
pub fn command(program: &OsStr) -> Command {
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
    Command::new(cfg!(windows).then(search).flatten().unwrap_or_else(|| program.into()))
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
    Ok(ExitCode::from(child.wait()?.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(1)))
}
