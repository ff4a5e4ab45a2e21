//! How the time to take in a littered spool folder grows: `cargo bench --profile dist --bench spools [-- FILES...]`.
//!
//! Each figure is the time of `hookward findings` with no daemon, repeated until only what is no spool is left,
//! less the time of the same command on an empty folder. The case of many users needs root.

#![allow(clippy::unwrap_used)]

#[allow(dead_code, reason = "the end-to-end tests use the rest")]
#[path = "../e2e/rig.rs"]
mod rig;

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use rig::{Device, ENFORCE};

/// Makes one entry, with this path and number.
type Litter = fn(&Path, u32);

const CASES: &[(&str, Litter)] = &[
    ("empty files", |path, _| fs::write(path, "").unwrap()),
    ("junk lines", |path, _| fs::write(path, "junk\n").unwrap()),
    ("junk names", |path, _| fs::write(path.with_extension("junk"), "").unwrap()),
    ("folders", |path, _| fs::create_dir(path).unwrap()),
    ("FIFOs", |path, _| nix::unistd::mkfifo(path, nix::sys::stat::Mode::S_IRWXU).unwrap()),
    ("500 users' empty files", |path, number| {
        fs::write(path, "").unwrap();
        std::os::unix::fs::chown(path, Some(70_000 + number % 500), None).unwrap();
    }),
];

fn time_to_take_in(litter: Litter, files: u32) -> Duration {
    let device = Device::with_policy(ENFORCE);
    device.ok(&["findings"]);
    let spool = device.state().join("spool");
    (0..files).for_each(|number| litter(&spool.join(format!("litter-{number}.jsonl")), number));
    let is_spool = |entry: fs::DirEntry| {
        entry.file_type().unwrap().is_file() && entry.path().extension().is_some_and(|own| own == "jsonl")
    };
    let mut taken = Duration::ZERO;
    loop {
        let start = Instant::now();
        device.ok(&["findings"]);
        taken += start.elapsed();
        if !fs::read_dir(&spool).unwrap().flatten().any(is_spool) {
            return taken;
        }
    }
}

fn main() {
    let mut sizes: Vec<u32> = std::env::args().filter_map(|word| word.parse().ok()).collect();
    if sizes.is_empty() {
        sizes = vec![2_000, 20_000, 60_000];
    }
    let floor = time_to_take_in(|_, _| {}, 0);
    println!("{:24} {:>7} {:>9} {:>12}", "litter", "files", "ms", "µs a file");
    for (name, litter) in CASES {
        if name.contains("users") && !hookward_platform::users::is_admin() {
            continue;
        }
        for &files in &sizes {
            let taken = time_to_take_in(*litter, files).saturating_sub(floor).as_secs_f64();
            println!("{name:24} {files:>7} {:>9.0} {:>12.1}", taken * 1e3, taken * 1e6 / f64::from(files));
        }
    }
}
