//! Tool calls go on while things break in a seeded order. `docs/testing.md` says how to make a run longer.

mod guard;
mod network;
mod world;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{env, fs, thread};

use fastrand::Rng;
use hookward_events::time;
use serde_json::Value;
use world::Fault::{self, *};
use world::{ON_THE_CLOCK, STATE, World};

use crate::endpoint::{eventually, json, run, write};
use crate::fleet::RULE_ID;
use crate::tool_call::{DEV, ToolCall};

live! {
    every_record_arrives_once_through_faults_that_destroy_none => lossless();
    what_a_damaged_store_or_a_wild_clock_destroys_is_counted => lossy();
    with_both_copies_of_the_bundle_damaged_on_error_holds_until_it_is_fetched_again => no_bundle();
}

const LOSSLESS: [Fault; 12] = [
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
    ClockMoved,
];

/// Whether each call was forbidden, by its id.
type Calls = BTreeMap<String, bool>;

fn knob(name: &str, default: u64) -> u64 {
    env::var(format!("HOOKWARD_FAULT_{name}")).map_or(default, |number| number.parse().unwrap())
}

fn call(user: u32, id: &str, is_forbidden: bool) {
    let command = format!("touch {id} {}", if is_forbidden { "forbidden" } else { "harmless" });
    let is_denied = ToolCall { user, session: "faults", id, command: &command }.is_denied_with(&ON_THE_CLOCK);
    assert_eq!(is_denied, is_forbidden, "call {id} got the wrong verdict");
}

/// Sets the flag when dropped, so that the other threads end if this one fails.
struct Finish<'a>(&'a AtomicBool);

impl Drop for Finish<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// In each round, every fault begins and ends, overlapping the others at random.
fn endure(faults: &[Fault]) -> (World, Calls) {
    let seed = knob("SEED", 1);
    let rounds = knob("ROUNDS", 3);
    eprintln!("seed {seed}, {rounds} rounds");
    let mut random = Rng::with_seed(seed);
    let mut world = World::new(random.fork());
    let is_over = AtomicBool::new(false);
    let vendor_files = world.vendor_files.clone();
    let until_the_end = || (0..).take_while(|_| !is_over.load(Ordering::Relaxed));
    let calls = thread::scope(|scope| {
        let callers = [(0, 0), (DEV, 1), (DEV, 2)].map(|(user, caller)| {
            let mut random = random.fork();
            let next = move |number: u32| {
                thread::sleep(Duration::from_millis(random.u64(..60)));
                let id = format!("call-{caller}-{number}");
                let is_forbidden = random.bool();
                call(user, &id, is_forbidden);
                (id, is_forbidden)
            };
            scope.spawn(|| {
                let _finish = Finish(&is_over);
                until_the_end().map(next).collect::<Calls>()
            })
        });
        scope.spawn(|| {
            for (path, whole) in until_the_end().flat_map(|_| &vendor_files) {
                assert!(fs::read(path).ok().is_none_or(|now| now == *whole), "{path:?} is half written");
                thread::sleep(Duration::from_micros(500));
            }
        });
        let finish = Finish(&is_over);
        for _ in until_the_end().zip(0..rounds) {
            let mut order = faults.repeat(2);
            random.shuffle(&mut order);
            for fault in order {
                world.toggle(fault);
                thread::sleep(Duration::from_millis(random.u64(..500)));
            }
            // The new bundle arrives amid the next round's faults.
            world.fleet.publish();
        }
        drop(finish);
        callers.into_iter().flat_map(|caller| caller.join().unwrap()).collect::<Calls>()
    });
    assert!(calls.len() > 30, "only {} calls were made", calls.len());
    (world, calls)
}

/// How many of the calls' events and findings the console lacks. One that it has twice fails the test.
fn missing(world: &World, calls: &Calls) -> u64 {
    let ids = |list: &str, field: &str, is_ours: &dyn Fn(&Value) -> bool| {
        let id = |record: &Value| record[field].as_str().unwrap().split(' ').nth(1).unwrap().to_owned();
        let mut ids: Vec<_> =
            world.fleet.list(list).iter().filter(|record| is_ours(record)).map(id).collect();
        ids.sort();
        assert_eq!(ids.array_windows().find(|[one, next]| one == next), None, "among the {list} twice");
        ids
    };
    let events = ids("events", "command", &|_| true);
    let findings = ids("findings", "subject", &|finding| finding["rule_id"] == RULE_ID);
    assert!(events.iter().all(|id| calls.contains_key(id)) && findings.iter().all(|id| calls[id]));
    let forbidden = calls.values().filter(|is_forbidden| **is_forbidden).count();
    (calls.len() - events.len() + forbidden - findings.len()) as u64
}

/// Waits, without asking the daemon for anything, until the console sees one sound device. Gives its losses.
fn recovered(world: &World, calls: &mut Calls) -> u64 {
    let device = || {
        let [device] = &world.fleet.list("devices")[..] else {
            panic!("the console does not show one device")
        };
        device.clone()
    };
    let latest = world.fleet.list("bundles").iter().filter_map(|bundle| bundle["serial"].as_u64()).max();
    let is_whole = |(path, whole): (_, &Vec<u8>)| fs::read(path).is_ok_and(|now| now == *whole);
    let has_lines = |folder: &str| {
        let files = fs::read_dir(folder).unwrap().flatten().map(|file| file.path());
        // The library that moves the clock keeps files in memory too.
        files
            .filter(|path| !path.to_string_lossy().contains("faketime"))
            .any(|path| fs::read(path).is_ok_and(|bytes| !bytes.trim_ascii().is_empty()))
    };
    eventually("the spools are taken in", || !has_lines(&format!("{STATE}/spool")) && !has_lines("/dev/shm"));
    eventually("the hooks are back", || world.vendor_files.iter().all(is_whole));
    eventually("the device has the last bundle", || device()["bundle_serial"].as_u64() == latest);
    eventually("both copies of it are whole", || {
        ["bundle.json", "bundle.copy.json"].map(|name| fs::read(format!("{STATE}/{name}")).ok())
            == [(); 2].map(|()| fs::read("/root/policy.bundle").ok())
    });
    call(DEV, "last", true);
    calls.insert("last".into(), true);
    let since = time::now();
    eventually("the device reports that all is sent and nothing is wrong", || {
        let device = device();
        eprintln!(
            "{} pending, {} lost, errors: {}",
            device["records_pending"], device["records_lost"], device["errors"]
        );
        time::parse(device["last_seen"].as_str().unwrap()) > Some(since + time::SECOND)
            && device["records_pending"] == 0
            && device["errors"].as_array().unwrap().is_empty()
    });
    device()["records_lost"].as_u64().unwrap()
}

fn lossless() {
    let (world, mut calls) = endure(&LOSSLESS);
    recovered(&world, &mut calls);
    assert_eq!(missing(&world, &calls), 0, "of {} calls", calls.len());
    run("hookward verify");
    let is_off = |event: &Value| {
        (time::parse(event["timestamp"].as_str().unwrap()).unwrap() - time::now()).abs() > time::DAY
    };
    assert!(world.fleet.list("events").iter().any(is_off), "the clock never moved");
}

fn lossy() {
    const NOISE: &str = "what a bad disk left of the store, with no header";
    let (mut world, mut calls) = endure(&[&LOSSLESS[..], &[ClockYearsAhead, StoreDamaged]].concat());
    // Noise at random may hit nothing that is ever read again, so this damage is certain, with records at stake.
    world.toggle(ConsoleDown);
    eventually("a call is stored", || {
        let id = format!("unsent-{}", calls.len());
        call(DEV, &id, true);
        calls.insert(id.clone(), true);
        json("hookward events --since 1m").0.iter().any(|event| event["tool_call_id"] == id)
    });
    world.toggle(DaemonDown);
    write(&format!("{STATE}/store.db"), NOISE);
    fs::remove_file(format!("{STATE}/store.db-wal")).unwrap();
    world.toggle(DaemonDown);
    world.toggle(ConsoleDown);

    let lost = recovered(&world, &mut calls);
    let missing = missing(&world, &calls);
    assert!((2..=lost).contains(&missing), "{missing} records are missing, and {lost} count as lost");
    let mut kept = fs::read_dir(STATE).unwrap().flatten();
    assert!(kept.any(|file| fs::read(file.path()).is_ok_and(|bytes| bytes == NOISE.as_bytes())));
    assert!(
        world.fleet.list("findings").iter().any(|finding| finding["rule_id"] == "hookward.trail_new_epoch")
    );
    run("hookward verify");
}

fn no_bundle() {
    let mut fleet =
        crate::fleet::Fleet::start("mode = 'enforce'\nbuiltin_rules = false\non_error = 'deny'\n");
    let is_denied = |command| ToolCall { user: DEV, session: "s", id: "call", command }.is_denied();
    fleet.daemon = None;
    for name in ["bundle.json", "bundle.copy.json"] {
        write(&format!("{STATE}/{name}"), "{");
    }
    assert!(is_denied("touch forbidden") && is_denied("ls"));
    fleet.start_daemon();
    eventually("the rules are back", || !is_denied("ls"));
    assert!(is_denied("touch forbidden"));
}
