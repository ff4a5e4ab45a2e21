//! What `hookward mcp proxy` adds to a call of 1 KB, beside the time of one `/bin/true`: `cargo bench --profile dist --bench mcp`.
//!
//! The server is `cat`, so that nothing else is timed. The cases take turns, so that they share any noise.

#![allow(clippy::unwrap_used)]

#[allow(dead_code, reason = "the end-to-end tests use the rest")]
#[path = "../e2e/rig.rs"]
mod rig;

use std::io::{BufRead, BufReader, Write};
use std::time::Instant;

use rig::{Device, HOOKWARD, Running};
use serde_json::json;

const ROUNDS: usize = 3000;
/// The whole catalog, enforcing.
const POLICY: &str = "mode = 'enforce'\nenforce = ['*']\n";

type Case<'a> = &'a mut dyn FnMut(&str);

fn calls_through(device: &Device, program: &str, words: &[&str]) -> impl FnMut(&str) + use<> {
    let mut server = Running(device.start_hook(program, words));
    let mut output = BufReader::new(server.0.stdout.take().unwrap());
    move |call| {
        let server = &mut server;
        let mut reply = String::new();
        server.0.stdin.as_mut().unwrap().write_all(call.as_bytes()).unwrap();
        output.read_line(&mut reply).unwrap();
        assert_eq!(reply, call);
    }
}

fn main() {
    let [device, alone] = [POLICY; 2].map(Device::with_policy);
    let _daemon = device.daemon();
    let proxy = ["mcp", "proxy", "--name", "files", "--", "/bin/cat"];
    let cases: [(&str, Case); 4] = [
        ("/bin/true", &mut |_| assert!(device.command("/bin/true", &[]).status().unwrap().success())),
        ("direct", &mut calls_through(&device, "/bin/cat", &[])),
        ("proxy, daemon", &mut calls_through(&device, HOOKWARD, &proxy)),
        ("proxy, no daemon", &mut calls_through(&alone, HOOKWARD, &proxy)),
    ];
    let mut cases = cases.map(|(name, run)| (name, run, Vec::new()));
    for round in 0..ROUNDS {
        let arguments =
            json!({"path": format!("src/part_{round}.rs"), "content": "let value = 42;\n".repeat(52)});
        let params = json!({"name": "write_file", "arguments": arguments});
        let call =
            format!("{}\n", json!({"jsonrpc": "2.0", "id": round, "method": "tools/call", "params": params}));
        for (_, run, times) in &mut cases {
            let start = Instant::now();
            run(&call);
            times.push(start.elapsed().as_secs_f64() * 1000.0);
        }
    }
    assert_eq!([&device, &alone].map(|own| own.json(&["events"]).len()), [ROUNDS; 2]);

    cases.iter_mut().for_each(|(.., times)| times.sort_by(f64::total_cmp));
    let baseline = cases[0].2[ROUNDS / 2];
    let direct = cases[1].2[ROUNDS / 2];
    println!("{:<18}{:>8}{:>8}  added to the median, in /bin/true", "", "p50 ms", "p99 ms");
    for (name, _, times) in &cases {
        let median = times[ROUNDS / 2];
        let slow = times[ROUNDS * 99 / 100];
        let added = name.starts_with("proxy").then(|| format!("{:.2}", (median - direct) / baseline));
        println!("{name:<18}{median:>8.3}{slow:>8.3}  {}", added.unwrap_or_default());
    }
}
