//! The daemon's memory under the calls that cost it most, and how soon it gives that back.

use std::io::{BufReader, Write};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{fs, thread};

use hookward_protocol::frame::{Frame, Writer};
use serde_json::{Value, json};

use crate::enrolled;
use crate::rig::{self, Device, Running, shell_call, text, tool_call};
use crate::timing::{FORBIDDEN, HOOK_WORDS};

const MOST_MB: f64 = 300.0;
const RESTING_MB: f64 = 40.0;
/// The heap is back when it is within this much of what it was.
const SLACK_MB: f64 = 8.0;
const TIME_TO_REST: Duration = Duration::from_secs(60);

/// A line of the process's status, such as `VmRSS`.
pub fn megabytes(process: &Running, field: &str) -> f64 {
    let status = fs::read_to_string(format!("/proc/{}/status", process.0.id())).unwrap();
    let line = status.lines().find(|line| line.starts_with(field)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() / 1024.0
}

/// Each of these holds a forbidden action, and so must not pass.
enum Message {
    Hook([&'static str; 2], String),
    Ingest(Vec<u8>),
}

impl Message {
    fn line(padding: &str) -> Self {
        Self::Hook(HOOK_WORDS, shell_call(&format!("{padding}{}", FORBIDDEN[1])).to_string())
    }

    /// The forbidden command beside an argument that is this JSON.
    fn beside(json: &str) -> Self {
        let call = tool_call("session", "call", "Bash", json!({"padding": "JSON", "command": FORBIDDEN[1]}));
        Self::Hook(HOOK_WORDS, call.to_string().replace("\"JSON\"", json))
    }

    fn ingest(field: &str, json: &[u8]) -> Self {
        let start = format!(r#"{{"event_type":"command.exec","command":"{}","{field}":"#, FORBIDDEN[1]);
        Self::Ingest([start.as_bytes(), json, b"}"].concat())
    }

    /// A refusal is no pass: it tells the sender to judge the event itself.
    fn passes(&self, device: &Device) -> bool {
        match self {
            Self::Hook(words, payload) => {
                let mut hook = device.start_hook(rig::HOOK, words);
                let _ = hook.stdin.take().unwrap().write_all(payload.as_bytes());
                !text(&hook.wait_with_output().unwrap().stdout).contains("permissionDecision")
            }
            Self::Ingest(event) => {
                let mut socket = UnixStream::connect(device.state().join("socket")).unwrap();
                let _ =
                    socket.write_all(&Writer::default().field("op", "ingest").field("event", event).finish());
                let reply = Frame::read_trusted(&mut BufReader::new(socket)).unwrap_or_default();
                serde_json::from_slice::<Value>(reply.bytes("body"))
                    .is_ok_and(|answer| answer["response"] == "pass")
            }
        }
    }
}

/// Each with how many are sent at once.
fn floods() -> Vec<(&'static str, usize, Message)> {
    let nested = format!("{}0{},", r#"{"a":"#.repeat(100), "}".repeat(100));
    let patch = format!("*** Begin Patch\n{}*** End Patch", "*** Delete File: a\n".repeat(200_000));
    let patch = tool_call(&"s".repeat(4000), "call", "apply_patch", json!({"command": patch}));
    let zeros = format!("[{}0]", "0,".repeat(8_000_000));
    vec![
        ("260 KB of `:;`", 4, Message::line(&":;".repeat(130_000))),
        ("2 MB of `:;`", 4, Message::line(&":;".repeat(1_000_000))),
        ("3 MB of pipelines", 4, Message::line(&"cat a | tee b > c; ".repeat(160_000))),
        ("4 MB of `xargs`", 4, Message::line(&"xargs ".repeat(680_000))),
        ("4 MB of `eval`", 4, Message::line(&"eval ".repeat(800_000))),
        ("3 MB of one word", 8, Message::line(&format!(": {}; ", "x".repeat(3 << 20)))),
        ("15 KB of `:;`", 32, Message::line(&":;".repeat(7500))),
        ("15 KB of braces", 32, Message::line(&": {0..63}{0..63}; ".repeat(800))),
        ("a million numbers", 4, Message::beside(&format!("[{}0]", "0,".repeat(1_000_000)))),
        ("200,000 nested objects", 4, Message::beside(&format!("[{}0]", nested.repeat(2100)))),
        ("a patch of 200,000 files", 4, Message::Hook(["codex", "PreToolUse"], patch.to_string())),
        ("60 MB of text", 2, Message::beside(&format!("\"{}\"", "x".repeat(60 << 20)))),
        (
            "ingest: 16 MB that is no UTF-8",
            4,
            Message::ingest("content", &[b"\"", &[0xff; 16_000_000][..], b"\""].concat()),
        ),
        (
            "ingest: 8 million numbers as text",
            4,
            Message::ingest("tool_input", format!(r#""{{\"a\":{zeros}}}""#).as_bytes()),
        ),
    ]
}

/// Sends each message that many times at once. Gives how many passed, and the slowest ordinary call meanwhile.
fn flood(device: &Device, messages: &[(usize, &Message)]) -> (usize, Duration) {
    let is_over = AtomicBool::new(false);
    thread::scope(|scope| {
        let bystander = scope.spawn(|| {
            let mut slowest = Duration::ZERO;
            while !is_over.load(Ordering::Relaxed) {
                let start = Instant::now();
                assert!(!device.denies("ls"));
                slowest = slowest.max(start.elapsed());
                thread::sleep(Duration::from_millis(20));
            }
            slowest
        });
        let each = messages.iter().flat_map(|(count, message)| std::iter::repeat_n(message, *count));
        let senders: Vec<_> = each.map(|message| scope.spawn(|| message.passes(device))).collect();
        let passed = senders.into_iter().map(|sender| usize::from(sender.join().unwrap())).sum();
        is_over.store(true, Ordering::Relaxed);
        (passed, bystander.join().unwrap())
    })
}

/// Connections that never finish their message.
fn stall(device: &Device) -> Vec<UnixStream> {
    let unfinished = Writer::default().field("payload", vec![b' '; 30_000]).finish();
    let connect = |_| {
        let mut socket = UnixStream::connect(device.state().join("socket")).ok()?;
        socket.write_all(&unfinished[..unfinished.len() - 1]).ok()?;
        Some(socket)
    };
    (0..900).filter_map(connect).collect()
}

pub fn run() {
    let (_console, device) = enrolled();
    let daemon = device.daemon();
    let heap = || megabytes(&daemon, "RssAnon");
    let heap_at_start = heap();
    println!(
        "at the start the daemon holds {:.0} MB, of which {heap_at_start:.0} are heap",
        megabytes(&daemon, "VmRSS")
    );
    println!("{:<36} at once  passed  peak MB  slowest ls  then heap MB  after", "");
    let mut is_within_limits = true;
    let mut measure = |name: &str, at_once: usize, work: &dyn Fn() -> (usize, Duration)| {
        // This resets the peak.
        fs::write(format!("/proc/{}/clear_refs", daemon.0.id()), "5").unwrap();
        let (passed, slowest) = work();
        let end = Instant::now();
        // The daemon may still be at work on a call that the hook gave up on.
        thread::sleep(Duration::from_secs(3));
        while heap() > heap_at_start + SLACK_MB && end.elapsed() < TIME_TO_REST {
            thread::sleep(Duration::from_millis(200));
        }
        let peak = megabytes(&daemon, "VmHWM");
        println!(
            "{name:<36} {at_once:>7} {passed:>7} {peak:>8.0} {slowest:>11.0?} {:>13.0} {:>6.0?}",
            heap(),
            end.elapsed()
        );
        is_within_limits &= passed == 0 && peak < MOST_MB && megabytes(&daemon, "VmRSS") <= RESTING_MB;
    };
    let floods = floods();
    for (name, count, message) in &floods {
        measure(name, *count, &|| flood(&device, &[(*count, message)]));
    }
    let two_of_each: Vec<_> = floods.iter().map(|(.., message)| (2, message)).collect();
    measure("two of each of these", 2 * floods.len(), &|| flood(&device, &two_of_each));
    // The daemon judges one long call and several short ones side by side, and launchers cost most in each size.
    let long = Message::line(&"find . -exec ".repeat(300_000));
    let short = Message::line(&"xargs ".repeat(2600));
    measure("one long row of launchers, and short", 33, &|| flood(&device, &[(1, &long), (32, &short)]));
    measure("unfinished messages", 900, &|| {
        let _open = stall(&device);
        flood(&device, &[(4, &Message::line(""))])
    });
    println!("at the end it holds {:.0} MB", megabytes(&daemon, "VmRSS"));
    assert!(
        is_within_limits,
        "the limits are no pass, {MOST_MB} MB, and {RESTING_MB} MB within {TIME_TO_REST:?}"
    );
}
