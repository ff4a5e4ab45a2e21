//! The hook under load: many at once beside other work, and with a large store.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{fs, thread};

use hookward_events::time;
use hookward_protocol::frame::Frame;
use hookward_protocol::message::{Request, Response};

use crate::memory::megabytes;
use crate::rig::{self, Device, denial, feed};
use crate::timing::{Case, FORBIDDEN, HARMLESS, HOOK_WORDS, compare, payload};
use crate::{POLICY, enrolled, idle};

const AT_ONCE: usize = 32;
const EACH: usize = 100;

pub fn crowd() {
    let (console, device) = enrolled();
    idle::write_transcripts(&device, 2000);
    let _daemon = device.daemon();
    // With no `hookward` beside it, a call that fell back would be a missed deny or a `hookward.unjudged` finding.
    let folder = rig::relay_alone();
    let relay = folder.path().join("hookward-hook");
    let done = AtomicBool::new(false);
    let start = Instant::now();
    let repeat = |work: &dyn Fn()| {
        std::iter::repeat_with(work).take_while(|()| !done.load(Ordering::Relaxed)).count() + 1
    };
    thread::scope(|scope| {
        let scans = scope.spawn(|| repeat(&|| drop(device.run(&["scan"]))));
        let pushes = scope
            .spawn(|| repeat(&|| drop((console.publish(POLICY, &["--key", "key"]), device.ok(&["sync"])))));
        let device = &device;
        let relay = &relay;
        let caller = |caller: usize| {
            let commands: &[&str] = if caller.is_multiple_of(2) { &FORBIDDEN } else { &HARMLESS };
            let is_wrong = move |number: &usize| {
                let payload = payload(device, &format!("crowd {caller}"), *number, commands);
                denial(feed(device.start_hook(relay, &HOOK_WORDS), payload)).is_some()
                    != caller.is_multiple_of(2)
            };
            scope.spawn(move || (0..EACH).filter(is_wrong).count())
        };
        let callers: Vec<_> = (0..AT_ONCE).map(caller).collect();
        let wrong: usize = callers.into_iter().map(|caller| caller.join().unwrap()).sum();
        let taken = start.elapsed();
        done.store(true, Ordering::Relaxed);
        let scans = scans.join().unwrap();
        let pushes = pushes.join().unwrap();
        println!(
            "{} calls, {AT_ONCE} at once, in {taken:.1?}, beside {scans} scans and {pushes} pushes and syncs",
            AT_ONCE * EACH
        );
        let count = |words: &[&str], field, value: &str| {
            device.column(words, field).iter().filter(|own| *own == value).count()
        };
        let recorded = count(&["events"], "source_type", "hook");
        let fell_back = count(&["findings"], "rule_id", "hookward.unjudged");
        println!("{recorded} recorded, {wrong} wrong verdicts, {fell_back} fell back");
    });
}

/// Sends calls straight to the socket, which is quicker than starting a process for each.
fn fill(device: &Device, numbers: std::ops::Range<usize>) {
    for number in numbers {
        let commands: &[&str] = if number % 1000 == 999 { &FORBIDDEN } else { &HARMLESS };
        let payload = payload(device, "fill", number, commands);
        let id = format!("{:012x}{number:016x}", time::now());
        let [agent, event] = HOOK_WORDS.map(Into::into);
        let request =
            Request { call_id: id.into(), agent, event, payload: payload.as_bytes(), ..Request::default() };
        let mut stream =
            hookward_protocol::connect(&device.state().join("socket"), Duration::from_secs(60)).unwrap();
        stream.write_all(&request.encode()).unwrap();
        Response::decode(&Frame::read_trusted(&mut std::io::BufReader::new(stream)).unwrap()).unwrap();
    }
}

pub fn large() {
    let (_console, full) = enrolled();
    let (_other, empty) = enrolled();
    let daemon = full.daemon();
    let _other_daemon = empty.daemon();
    let mut sent = 0;
    for calls in [10_000, 100_000, 300_000, 1_000_000] {
        fill(&full, sent..calls);
        sent = calls;
        println!("after {calls:>7} calls the daemon holds {:.1} MB", megabytes(&daemon, "VmRSS"));
    }
    println!("the store takes {} MB", fs::metadata(full.state().join("store.db")).unwrap().len() >> 20);
    fill(&empty, 0..100);
    let beside = |what: &str, program, words, rounds| {
        let case = |store, device| Case::new(&format!("{what}, {store}"), device, program, words);
        compare(&mut [case("empty", &empty), case("a million", &full)], rounds);
    };
    beside("events --session", rig::HOOKWARD, &["events", "--session", "fill-0"], 100);
    beside("hook", rig::HOOK, &HOOK_WORDS, 3000);
}
