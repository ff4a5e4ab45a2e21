//! What the daemon costs when nothing happens.

use std::fs;
use std::time::Duration;

use hookward_events::time;

use crate::enrolled;
use crate::rig::{Device, transcribe};

const FILES: usize = 10_000;
const WATCHED: Duration = Duration::from_secs(120);

pub fn write_transcripts(device: &Device, count: usize) {
    for number in 0..count {
        transcribe(device, &format!("past-{number}"), "call", "ls", time::now() - time::HOUR);
    }
}

/// The processor time of a process and of all its children, living or not.
fn processor_time(pid: &str) -> Duration {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    let after_name = stat.rsplit(") ").next().unwrap_or_default();
    let ticks: u64 =
        after_name.split(' ').skip(11).take(4).filter_map(|field| field.parse::<u64>().ok()).sum();
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let children: String =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
    Duration::from_millis(10 * ticks) + children.split_whitespace().map(processor_time).sum()
}

pub fn run() {
    let (_console, device) = enrolled();
    write_transcripts(&device, FILES);
    device.ok(&["hook", "install", "--agent", "claude-code"]);
    let daemon = device.daemon();
    device.ok(&["sync"]);
    println!("{} events were read from {FILES} files", device.json(&["events"]).len());
    std::thread::sleep(Duration::from_secs(30));
    let before = processor_time(&daemon.0.id().to_string());
    std::thread::sleep(WATCHED);
    let used = processor_time(&daemon.0.id().to_string()) - before;
    println!(
        "over {WATCHED:?} the daemon and its children used {used:?}: {:.3}% of a core",
        100.0 * used.div_duration_f64(WATCHED)
    );
}
