//! A fleet of one whose disk, clock and network are in the test's hands, and the faults that befall it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use fastrand::Rng;
use nix::sys::signal::Signal;

use super::network::Network;
use crate::endpoint::{Service, run, write};
use crate::fleet::{CONSOLE, Fleet};

pub const STATE: &str = "/var/lib/hookward";
const SETTINGS: &str = "/etc/hookward/hookward.toml";
/// The state folder and `/etc` are both on this small disk.
const DISK: &str = "/var/disk";
const FILLER: &str = "/var/disk/filler";
const CLOCK: &str = "/tmp/clock";
/// With these, a program takes the time of day from [`CLOCK`].
pub const ON_THE_CLOCK: [(&str, &str); 4] = [
    ("LD_PRELOAD", "/usr/$LIB/faketime/libfaketimeMT.so.1"),
    ("FAKETIME_TIMESTAMP_FILE", CLOCK),
    ("FAKETIME_NO_CACHE", "1"),
    ("FAKETIME_DONT_FAKE_MONOTONIC", "1"),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// Killed, and started again at once.
    DaemonKilled,
    DaemonDown,
    DaemonFrozen,
    ConsoleDown,
    DiskFull,
    StateReadOnly,
    BundleDamaged,
    HookDeleted,
    NetworkStalled,
    NetworkCut,
    RepliesLost,
    /// By less than records are kept for.
    ClockMoved,
    /// So far that all records seem to have expired.
    ClockYearsAhead,
    StoreDamaged,
}

pub struct World {
    pub fleet: Fleet,
    /// The agents' files that the daemon wrote.
    pub vendor_files: BTreeMap<PathBuf, Vec<u8>>,
    /// The faults that have begun and not ended.
    lasting: Vec<Fault>,
    network: Arc<Network>,
    /// One copy of the bundle is spared, or there would be no rule to enforce.
    bundle_file: &'static str,
    random: Rng,
}

fn files_in_etc() -> BTreeMap<PathBuf, Vec<u8>> {
    let files =
        walkdir::WalkDir::new("/etc").into_iter().flatten().filter(|entry| entry.file_type().is_file());
    files.map(|entry| (entry.path().to_owned(), fs::read(entry.path()).unwrap())).collect()
}

fn set_clock(offset: &str) {
    write("/tmp/clock.new", offset);
    fs::rename("/tmp/clock.new", CLOCK).unwrap();
}

impl World {
    pub fn new(mut random: Rng) -> Self {
        run(&format!("mkdir {DISK} {STATE}"));
        run(&format!("mount -t tmpfs -o size=96m none {DISK}"));
        for folder in ["/etc", STATE] {
            run(&format!("mkdir -p {DISK}{folder}"));
            run(&format!("cp -aT {folder} {DISK}{folder}"));
            run(&format!("mount --bind {DISK}{folder} {folder}"));
        }
        set_clock("+0");
        let before = files_in_etc();
        let mut fleet = Fleet::start("mode = 'enforce'\nbuiltin_rules = false\nupload = 'events'\n");
        run("hookward sync");
        fleet.daemon = None;
        fleet.console = None;
        fleet.console_flags = "--heartbeat-seconds 1";
        let mut vendor_files = files_in_etc();
        vendor_files.retain(|path, _| !before.contains_key(path) && path != Path::new(SETTINGS));
        assert!(vendor_files.len() > 5, "the daemon wrote only {:?}", vendor_files.keys());

        let (network, address) = Network::start();
        write(SETTINGS, &fs::read_to_string(SETTINGS).unwrap().replace(CONSOLE, &address));
        let bundle_file = random.choice(["bundle.json", "bundle.copy.json"]).unwrap();
        let mut world = Self { fleet, vendor_files, lasting: Vec::new(), network, bundle_file, random };
        world.fleet.start_console();
        world.restart_daemon();
        run("hookward sync");
        world
    }

    /// Kills the one that runs, and starts another unless the daemon is to be down.
    pub fn restart_daemon(&mut self) {
        self.fleet.daemon = None;
        if !self.lasting.contains(&Fault::DaemonDown) {
            let variables = ON_THE_CLOCK.map(|(name, value)| format!("{name}={value}")).join(" ");
            self.fleet.daemon = Some(Service::start("daemon", &format!("env {variables} hookward daemon")));
        }
    }

    /// Begins the fault, or ends it if it has begun. One that does not last strikes each time.
    pub fn toggle(&mut self, fault: Fault) {
        let begins = self.lasting.extract_if(.., |own| *own == fault).count() == 0;
        self.lasting.extend(begins.then_some(fault));
        eprintln!("{fault:?} {}", if begins { "begins" } else { "ends" });
        match fault {
            Fault::DaemonKilled | Fault::DaemonDown => self.restart_daemon(),
            Fault::DaemonFrozen => {
                let signal = if begins { Signal::SIGSTOP } else { Signal::SIGCONT };
                self.fleet.daemon.iter().for_each(|daemon| daemon.signal(signal));
            }
            Fault::ConsoleDown if begins => self.fleet.console = None,
            Fault::ConsoleDown => self.fleet.start_console(),
            Fault::DiskFull if begins => {
                let filled = io::copy(&mut io::repeat(1), &mut File::create(FILLER).unwrap());
                assert_eq!(filled.unwrap_err().kind(), io::ErrorKind::StorageFull);
            }
            Fault::DiskFull => fs::remove_file(FILLER).unwrap(),
            Fault::StateReadOnly if begins => _ = run(&format!("mount --bind -o ro {STATE} {STATE}")),
            Fault::StateReadOnly => _ = run(&format!("umount --lazy {STATE}")),
            Fault::BundleDamaged => self.damage(self.bundle_file, 64),
            Fault::StoreDamaged => {
                let file = self.random.choice(["store.db", "store.db-wal"]).unwrap();
                self.damage(file, 8192);
            }
            Fault::HookDeleted => _ = fs::remove_file(self.random.choice(self.vendor_files.keys()).unwrap()),
            Fault::NetworkStalled => self.network.is_stalled.store(begins, Ordering::Relaxed),
            Fault::NetworkCut => self.network.is_cut.store(begins, Ordering::Relaxed),
            Fault::RepliesLost => self.network.loses_replies.store(begins, Ordering::Relaxed),
            Fault::ClockMoved if begins => set_clock(self.random.choice(["-3d", "+3d"]).unwrap()),
            Fault::ClockYearsAhead if begins => set_clock("+5y"),
            Fault::ClockMoved | Fault::ClockYearsAhead => set_clock("+0"),
        }
    }

    /// Writes noise over a part of a file of the state, even while that is read-only.
    fn damage(&mut self, name: &str, bytes: usize) {
        let Ok(file) = File::options().write(true).open(format!("{DISK}{STATE}/{name}")) else { return };
        let size = file.metadata().unwrap().len() as usize;
        let mut noise = vec![0; bytes.min(size)];
        self.random.fill(&mut noise);
        file.write_all_at(&noise, self.random.usize(..=size - noise.len()) as u64).ok();
    }
}
