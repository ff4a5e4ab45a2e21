//! Benchmarks of the built programs. `docs/performance.md` has the figures.
//!
//! `cargo bench --profile dist --bench hook -- [latency|mix|unsaved|crowd|large|results|memory|idle|approval]...` runs the named parts, or all of them.
//! `PACKAGED_HOOK` names a static `hookward-hook`, and `PEER_GUARD` the `cc-safety-net` program, to time as well.

#![allow(clippy::unwrap_used)]

mod approval;
mod idle;
mod load;
mod lookups;
mod memory;
mod results;
#[allow(dead_code, reason = "the end-to-end tests use the rest")]
#[path = "../../e2e/rig.rs"]
mod rig;
mod timing;

use std::env;

use rig::{Console, Device};
use timing::{Case, compare};

/// The whole catalog, enforcing.
const POLICY: &str = "mode = 'enforce'\nenforce = ['*']\n";

/// A device with the policy in force as a signed bundle.
fn enrolled() -> (Console, Device) {
    let (console, device, _) = Console::with_device(POLICY);
    device.ok(&["sync"]);
    (console, device)
}

fn latency() {
    let (_console, device) = enrolled();
    let (_other, alone) = enrolled();
    let _daemon = device.daemon();
    let mut cases = vec![Case::baseline(&device)];
    cases.extend(Case::pass_and_deny("daemon", &device, rig::HOOK, &timing::HOOK_WORDS));
    if let Ok(packaged) = env::var("PACKAGED_HOOK") {
        cases.extend(Case::pass_and_deny("daemon, packaged", &device, &packaged, &timing::HOOK_WORDS));
    }
    cases.extend(
        Case::pass_and_deny("no daemon", &alone, rig::HOOK, &timing::HOOK_WORDS).map(|case| case.every(10)),
    );
    if let Ok(peer) = env::var("PEER_GUARD") {
        cases.extend(
            Case::pass_and_deny("cc-safety-net", &alone, &peer, &["hook", "-cc"]).map(|case| case.every(50)),
        );
    }
    compare(&mut cases, 3000);
    let calls: usize =
        cases.iter().filter(|case| case.name.starts_with("daemon")).map(|case| case.times.len()).sum();
    println!("{} of {calls} calls through the daemon are in its store", device.json(&["events"]).len());
}

fn main() {
    let parts: [(&str, fn()); 9] = [
        ("latency", latency),
        ("mix", lookups::mix),
        ("unsaved", lookups::unsaved),
        ("crowd", load::crowd),
        ("large", load::large),
        ("results", results::run),
        ("memory", memory::run),
        ("idle", idle::run),
        ("approval", approval::run),
    ];
    let wanted: Vec<String> = env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    for (name, run) in
        parts.into_iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|word| word == name))
    {
        println!("\n== {name}");
        run();
    }
}
