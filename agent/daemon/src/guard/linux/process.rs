//! `hookward guard-files`: one thread answers for opens, and another takes orders from the daemon.
//!
//! The thread that answers never waits for the daemon. If it stops answering, the kernel kills the process, and
//! every open that was waiting goes ahead.

use std::collections::HashMap;
use std::fs::{File, Metadata};
use std::io::{self, BufRead, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use hookward_platform::linux::opens::{self, KillTimer, LocalMounts, OpenGate, WaitingOpen};
use hookward_platform::linux::processes::Process;

use super::decide;
use super::marks::{Inode, MarkedFiles, Protected};
use super::messages::{GuardOrder, GuardPlan, GuardReport, Held};
use crate::lock;

/// No open waits for longer than this.
const LONGEST_SILENCE: Duration = Duration::from_millis(800);
/// An approved call whose result never comes may read for this long.
const LONGEST_APPROVED_CALL: Duration = Duration::from_secs(600);
const IDLE_WAIT: Duration = Duration::from_millis(250);

struct Guard {
    gate: OpenGate,
    marks: Mutex<MarkedFiles>,
    /// By agent, the paths that its approved call may read, and since when.
    approved: Mutex<HashMap<u32, (Instant, Vec<String>)>>,
    to_daemon: ToDaemon,
}

/// A pipe that takes a short line whole or not at all.
struct ToDaemon {
    pipe: File,
    missed: AtomicU64,
}

impl ToDaemon {
    fn write(&self, report: &GuardReport) -> io::Result<()> {
        let mut line = serde_json::to_vec(report)?;
        line.push(b'\n');
        (&self.pipe).write_all(&line)
    }

    fn send(&self, report: &GuardReport) {
        if self.write(report).is_err() {
            self.missed.fetch_add(1, Ordering::Relaxed);
        }
    }

    fn send_count_of_missed(&self) {
        let missed = self.missed.swap(0, Ordering::Relaxed);
        if missed > 0 && self.write(&GuardReport::Missed(missed)).is_err() {
            self.missed.fetch_add(missed, Ordering::Relaxed);
        }
    }
}

pub fn serve_guard() -> Result<()> {
    let pipe = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    opens::never_wait_for(&pipe)?;
    let to_daemon = ToDaemon { pipe, missed: AtomicU64::new(0) };
    let (gate, mut timer) = match OpenGate::new().and_then(|gate| Ok((gate, KillTimer::new()?))) {
        Ok(both) => both,
        Err(error) => return Ok(to_daemon.write(&GuardReport::Failed(error.to_string()))?),
    };
    let guard = Arc::new(Guard { gate, marks: Mutex::default(), approved: Mutex::default(), to_daemon });
    timer.put_off(LONGEST_SILENCE)?;
    guard.to_daemon.send(&GuardReport::Ready);

    let planner = guard.clone();
    std::thread::Builder::new().name("orders".into()).spawn(move || {
        // With no daemon, nobody would tell the guard of a pause or of a new policy, so it ends too.
        std::process::exit(i32::from(planner.take_orders().is_err()))
    })?;
    opens::raise_priority();
    loop {
        // The timer runs from before an open is taken, so that a long queue cannot outlast it either.
        timer.put_off(LONGEST_SILENCE)?;
        for open in guard.gate.next_opens(IDLE_WAIT)? {
            guard.gate.answer(&open, guard.allows(&open));
        }
        guard.to_daemon.send_count_of_missed();
    }
}

impl Guard {
    /// Whatever cannot be found out is allowed, since it may be the developer who is waiting.
    fn allows(&self, open: &WaitingOpen) -> bool {
        let Some(file) = self.protected_file(open) else { return true };
        let Some(mut opened) = decide::as_agents_read(Process(open.pid()), &file) else { return true };
        if self.is_approved(opened.agent_pid, &file.path) {
            return true;
        }
        let marks = lock(&self.marks);
        let refuses = marks.refuses(opened.user).or(marks.refuses(file.owner)).unwrap_or_default();
        opened.was_refused = refuses && !file.is_excepted;
        let is_allowed = !opened.was_refused;
        // The report goes first, so that the daemon has it by the time that the command has failed.
        if !decide::is_our_own(Process(open.pid())) {
            self.to_daemon.send(&GuardReport::Opened(opened));
        }
        is_allowed
    }

    fn is_approved(&self, agent_pid: u32, file: &str) -> bool {
        lock(&self.approved).get(&agent_pid).is_some_and(|(since, paths)| {
            since.elapsed() < LONGEST_APPROVED_CALL
                && paths.iter().any(|path| Path::new(file).starts_with(path))
        })
    }

    fn let_read(&self, agent_pid: u32, paths: Vec<String>) {
        let mut approved = lock(&self.approved);
        approved.retain(|pid, (since, _)| *pid != agent_pid && since.elapsed() < LONGEST_APPROVED_CALL);
        if !paths.is_empty() {
            approved.insert(agent_pid, (Instant::now(), paths));
            self.to_daemon.send(&GuardReport::LetsRead { agent_pid });
        }
    }

    fn protected_file(&self, open: &WaitingOpen) -> Option<Protected> {
        let file = open.file().ok()?;
        let metadata = file.metadata().ok().filter(Metadata::is_file)?;
        let inode = Inode::of(&metadata);
        let mut marks = lock(&self.marks);
        let mut protected = marks.by_inode(inode);
        if protected.is_none() {
            let new = marks.by_name(&opens::real_path(&file).ok()?)?;
            // Its own mark keeps it protected if it is moved or linked elsewhere. Without one, the folder's holds.
            if new.owner == metadata.uid() && marks.remember(inode, &new) {
                let _ = self.gate.mark(&file);
            }
            protected = Some(new);
        }
        // An empty file has no secret, and this lets an agent create one, as from `.env.example`.
        if metadata.len() == 0 { None } else { protected }
    }

    fn take_orders(&self) -> Result<()> {
        for line in io::stdin().lock().lines() {
            match serde_json::from_str(&line?).context("only Hookward itself runs this command")? {
                GuardOrder::Plan(plan) => self.follow(plan)?,
                GuardOrder::LetRead { agent_pid, paths } => self.let_read(agent_pid, paths),
            }
        }
        Ok(())
    }

    fn follow(&self, plan: GuardPlan) -> Result<()> {
        let mounts = LocalMounts::read()?;
        let mut marked = Vec::new();
        let mut unguarded_files = 0;
        for held in &plan.holding.held {
            match self.mark(&plan, held, &mounts) {
                Ok((real, metadata)) => marked.push((real, held.path.clone(), metadata)),
                Err(_) => unguarded_files += usize::from(!held.is_folder),
            }
        }
        let user = plan.user;
        lock(&self.marks).replace_plan(plan, marked);
        self.to_daemon.send(&GuardReport::Marked { user, unguarded_files });
        Ok(())
    }

    /// A user could name any descriptor, so only a local file or folder of their own is marked.
    fn mark(&self, plan: &GuardPlan, held: &Held, mounts: &LocalMounts) -> Result<(PathBuf, Metadata)> {
        let (file, metadata) = mounts.take_descriptor(plan.holding.pid, held.descriptor)?;
        ensure!(metadata.uid() == plan.user, "it is another user's");
        let has_room = || lock(&self.marks).has_room_for_folder(plan.user, Inode::of(&metadata));
        ensure!(metadata.is_file() || (metadata.is_dir() && has_room()), "it cannot be marked");
        self.gate.mark(&file)?;
        Ok((opens::real_path(&file)?, metadata))
    }
}
