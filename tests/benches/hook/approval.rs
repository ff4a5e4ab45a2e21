//! The time from an operator's approval until the device lets the call through.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::rig::{Console, ENFORCE, eventually};

const ROUNDS: usize = 9;
const TARGET: Duration = Duration::from_secs(5);

pub fn run() {
    let (console, device, _) = Console::with_device(&format!("{ENFORCE}console_may_approve = ['test.*']"));
    device.ok(&["sync"]);
    let _daemon = device.daemon();
    let mut times = Vec::new();
    for round in 0..ROUNDS {
        let command = format!("touch forbidden {round}");
        assert!(device.denies(&command));
        let id = device.column(&["request", "--reason", "It is needed"], "id").remove(0);
        // The approval may come at any point of the daemon's own round of a second.
        std::thread::sleep(Duration::from_millis(fastrand::u64(..2000)));
        let start = Instant::now();
        console.post(&format!("requests/{id}/approve"), json!({}));
        eventually("the call passes", || !device.denies(&command));
        times.push(start.elapsed());
    }
    times.sort();
    let slowest = times[ROUNDS - 1];
    println!(
        "The median took {:.1?}, and the slowest {slowest:.1?} (at most {TARGET:?}).",
        times[ROUNDS / 2]
    );
    assert!(slowest <= TARGET);
}
