//! The daemon's end of one guard process.

use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::process::{ChildStdin, ChildStdout, Command};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use hookward_platform::linux::opens;
use hookward_platform::process::{self, Supervised};

use super::messages::{GuardOrder, GuardReport};
use crate::guard::GUARD_CHILD;
use crate::lock;

/// The process is ended when this is dropped.
pub struct GuardLink {
    child: Supervised,
    reports: BufReader<ChildStdout>,
    /// The start of a line whose end has not been read yet.
    line: Vec<u8>,
    pub orders: OrderSender,
}

/// Apart from the [`GuardLink`], since a send may wait, and reports must be read meanwhile.
#[derive(Clone)]
pub struct OrderSender(Arc<Mutex<ChildStdin>>);

impl OrderSender {
    pub fn send(&self, order: &GuardOrder) -> io::Result<()> {
        let mut line = serde_json::to_vec(order)?;
        line.push(b'\n');
        lock(&self.0).write_all(&line)
    }
}

impl GuardLink {
    pub fn start() -> Result<Self> {
        // This is the daemon's own program even after an upgrade has replaced the file, so the two understand each other.
        let mut command = Command::new("/proc/self/exe");
        std::os::unix::process::CommandExt::arg0(&mut command, "hookward").arg(GUARD_CHILD);
        let mut child = process::spawn(command, None)?;
        let orders = child.0.stdin.take().context("it has no input")?;
        let reports = child.0.stdout.take().context("it has no output")?;
        opens::never_wait_for(&reports)?;
        let orders = OrderSender(Arc::new(Mutex::new(orders)));
        Ok(Self { child, reports: BufReader::new(reports), line: Vec::new(), orders })
    }

    /// `None` when there is no more for now. It never waits.
    pub fn next_report(&mut self) -> Option<GuardReport> {
        loop {
            match self.reports.read_until(b'\n', &mut self.line) {
                Ok(_) if self.line.ends_with(b"\n") => {}
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                _ => return None,
            }
            if let Ok(report) = serde_json::from_slice(&std::mem::take(&mut self.line)) {
                return Some(report);
            }
        }
    }

    /// How the process ended, if it has.
    pub fn ending(&mut self) -> Option<String> {
        self.child.0.try_wait().ok().flatten().map(|status| status.to_string())
    }
}
