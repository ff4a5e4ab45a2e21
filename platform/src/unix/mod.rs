//! The system calls behind this crate, on Linux and macOS.

mod accounts;
mod files;
mod identity;
mod keeper;
mod mac;
mod machine;
mod mounts;
mod passwd;
pub mod resources;

use std::ffi::OsString;
pub use std::os::unix::net::{UnixListener as Listener, UnixStream as Stream};
use std::os::unix::process::CommandExt;
use std::path::Path;
pub use std::process::Child;
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{fs, io};

use nix::sys::signal::{Signal, killpg};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

pub use self::accounts::*;
pub use self::files::*;
pub use self::identity::own_groups;
pub use self::keeper::keep;
pub use self::mac::{proxy_exceptions, proxy_exceptions_in};
pub use self::machine::*;
pub use self::mounts::Mounts;
#[cfg(target_os = "linux")]
pub use self::mounts::is_local_file_system;
pub use self::passwd::parse as passwd_line;
use crate::process::replace_environment;
use crate::service::{Main, Manager};
use crate::socket::Peer;
use crate::users::User;

const MACOS: bool = cfg!(target_os = "macos");

pub fn start(mut command: Command, user: Option<&User>) -> io::Result<Child> {
    if let Some(user) = user {
        become_user(&mut command, user)?;
    }
    command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()
}

fn become_user(command: &mut Command, user: &User) -> io::Result<()> {
    if command.get_current_dir().is_none() {
        command.current_dir("/");
    }
    if user.id != current_id() {
        identity::switch_to(command, user)?;
    }
    // Where agents are installed for the whole machine is on the service's own search path, except under launchd.
    let mut path = std::env::var_os("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
    if MACOS && user.id != ADMIN {
        path.push(":/opt/homebrew/bin:/usr/local/bin");
    }
    let name = OsString::from(&user.name);
    let variables =
        [("HOME", user.home.clone().into()), ("USER", name.clone()), ("LOGNAME", name), ("PATH", path)];
    replace_environment(command, variables.map(|(name, value)| (name.into(), value)).into());
    Ok(())
}

/// What one of the system's programs prints. Empty if it fails.
fn printed_by(program: &str, arguments: &[&str]) -> String {
    let mut command = Command::new(program);
    command.args(arguments);
    let output =
        crate::process::run(command, None, Vec::new(), Duration::from_secs(10)).map(|output| output.stdout);
    String::from_utf8_lossy(&output.unwrap_or_default()).into_owned()
}

pub fn kill_group(child: &Child) {
    if let Ok(leader) = i32::try_from(child.id()) {
        let _ = killpg(Pid::from_raw(leader), Signal::SIGKILL);
    }
}

/// A child that was killed and has not ended yet.
pub struct Dying(Pid);

impl Dying {
    pub fn of(child: &Child) -> Option<Self> {
        i32::try_from(child.id()).ok().map(Pid::from_raw).map(Self)
    }

    /// Also collects the child, so it is not asked again once it has said yes.
    pub fn has_ended(&self) -> bool {
        waitpid(self.0, Some(WaitPidFlag::WNOHANG)) != Ok(WaitStatus::StillAlive)
    }
}

/// Listens at `path`, in place of any socket left there. The caller makes sure that no other daemon runs.
pub fn listen(path: &Path, for_everyone: bool) -> io::Result<Listener> {
    path.parent().map(|folder| crate::files::create_dirs(folder, 0o755)).transpose()?;
    withdraw(path);
    let listener = Listener::bind(path)?;
    set_path_mode(path, if for_everyone { 0o666 } else { 0o600 })?;
    Ok(listener)
}

/// Turns new clients away.
pub fn withdraw(path: &Path) {
    let _ = fs::remove_file(path);
}

pub fn peer(stream: &Stream) -> io::Result<Peer> {
    #[cfg(target_os = "linux")]
    let id = nix::sys::socket::getsockopt(stream, nix::sys::socket::sockopt::PeerCredentials)?.uid();
    #[cfg(not(target_os = "linux"))]
    let id = nix::unistd::getpeereid(stream)?.0.as_raw();
    Ok(Peer { id, is_admin: id == ADMIN })
}

pub struct Stop(Signals);

impl Stop {
    pub fn listen() -> io::Result<Self> {
        Signals::new([SIGINT, SIGTERM]).map(Self)
    }

    pub fn wait(&mut self) {
        self.0.forever().next();
    }
}

/// glibc gives each thread a heap of its own, up to eight for each core, and each keeps what it once needed.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code, reason = "no library wraps this setting")]
pub fn share_heaps() {
    use nix::libc::{M_ARENA_MAX, M_MMAP_THRESHOLD, M_TRIM_THRESHOLD, mallopt};
    // Left alone, the two thresholds rise with each large block that is freed, until a heap keeps 64 MB. Any lower,
    // and each result of a megabyte would have its pages mapped and cleared anew.
    for (setting, value) in [(M_ARENA_MAX, 2), (M_MMAP_THRESHOLD, 4 << 20), (M_TRIM_THRESHOLD, 8 << 20)] {
        // SAFETY: it takes no pointer, and only changes where later blocks are put and when they are given back.
        unsafe { mallopt(setting, value) };
    }
}

/// systemd and launchd run a daemon as a terminal does, and start it again as its unit says.
pub fn run_service(main: Main) -> Result<(), String> {
    // launchd allows 256, which two users' connections would use up.
    const DESCRIPTORS: u64 = 4096;
    let _ = rlimit::increase_nofile_limit(DESCRIPTORS);
    let is_started_by_launchd = MACOS && nix::unistd::getppid().as_raw() == 1 && is_admin();
    main(if is_started_by_launchd { Manager::Launchd } else { Manager::Other })
}

pub fn set_standard_error(file: fs::File) -> io::Result<()> {
    Ok(nix::unistd::dup2_stderr(file)?)
}

pub fn check_service() -> Result<(), String> {
    if MACOS {
        let job = printed_by("/bin/launchctl", &["print", "system/dev.hookward.agent"]);
        return job.contains("state = running").then_some(()).ok_or("launchd is not running it".into());
    }
    let properties = "--property=ActiveState,UnitFileState,Restart";
    let unit = printed_by("systemctl", &["show", "hookward", properties]);
    let wanted = ["ActiveState=active", "UnitFileState=enabled", "Restart=always"];
    match wanted.into_iter().find(|wanted| unit.lines().all(|line| line != *wanted)) {
        Some(missing) => Err(format!("systemd does not show {missing} for it")),
        None => Ok(()),
    }
}

pub fn restart_on_failure() -> io::Result<()> {
    Ok(())
}
