//! Homes that do not answer, as on a dead network mount.
//!
//! When a child that works in a home runs out of time, a probe is started as that user: a child that only looks at
//! the home, and ends. While the probe is stuck, work in that home fails at once. So a dead home costs one
//! deadline, not one for each chore, and work goes on as soon as the home answers again.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::process::{self, Supervised};
use crate::users::{Id, User};

/// The subcommand that is the probe. It also ends when its standard input closes.
pub const PROBE: &str = "probe-home";
/// A home that answers lets its probe end well within this time.
const PROBE_TIME: Duration = Duration::from_secs(2);
/// A probe is replaced after this time, since a new mount may have taken the place of the one that it waits for.
const PROBE_LIFE: Duration = Duration::from_secs(60);

static PROBES: Mutex<Vec<Probe>> = Mutex::new(Vec::new());

struct Probe {
    user: Id,
    program: PathBuf,
    child: Supervised,
    started: Instant,
}

impl Probe {
    fn start(program: &Path, user: &User) -> io::Result<Self> {
        let mut command = Command::new(program);
        command.arg(PROBE);
        let child = process::spawn(command, Some(user))?;
        Ok(Self { user: user.id, program: program.to_owned(), child, started: Instant::now() })
    }

    /// Each child that could not be killed doubles the wait, so that few of them are ever left.
    fn is_due_for_renewal(&self) -> bool {
        self.started.elapsed() > PROBE_LIFE * 2_u32.pow(process::stuck_children(self.user) as u32)
    }
}

/// The probes that have not ended.
fn stuck_probes() -> MutexGuard<'static, Vec<Probe>> {
    let mut probes = PROBES.lock().unwrap_or_else(PoisonError::into_inner);
    probes.retain_mut(|probe| matches!(probe.child.0.try_wait(), Ok(None)));
    probes
}

/// Fails while the home of `user` is known not to answer.
pub(crate) fn check(user: &User) -> io::Result<()> {
    let mut probes = stuck_probes();
    let Some(probe) = probes.iter_mut().find(|probe| probe.user == user.id) else { return Ok(()) };
    if probe.is_due_for_renewal()
        && let Ok(new) = Probe::start(&probe.program, user)
    {
        *probe = new;
    }
    Err(io::Error::new(ErrorKind::TimedOut, "the home does not answer"))
}

/// For when a child of `user` has run out of time: fails if their home is the cause. `program` has the probe.
pub(crate) fn probe(program: &Path, user: &User) -> io::Result<()> {
    check(user)?;
    let Ok(mut probe) = Probe::start(program, user) else { return Ok(()) };
    if probe.child.ends_within(PROBE_TIME) {
        return Ok(());
    }
    let mut probes = stuck_probes();
    if probes.iter().all(|other| other.user != user.id) {
        probes.push(probe);
    }
    drop(probes);
    check(user)
}
