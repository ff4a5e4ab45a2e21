//! Times `decode` beside `serde_json` merely parsing the same bytes: `cargo bench --profile dist -p hookward-adapters`.

use std::hint::black_box;
use std::time::{Duration, Instant};

use hookward_adapters::{HookCall, decode};
use hookward_events::Os;
use serde_json::{Value, json};

fn median<T>(rounds: usize, work: impl Fn() -> T) -> Duration {
    let timed = |_| {
        let start = Instant::now();
        black_box(work());
        start.elapsed()
    };
    let mut times: Vec<Duration> = (0..rounds).map(timed).collect();
    times.sort();
    times[rounds / 2]
}

fn main() {
    let call = |tool, input| json!({"tool_name": tool, "tool_input": input}).to_string();
    let line = "let text = \"a line of source, with quotes\";\n";
    let file = |n| format!("*** Add File: {n}.rs\n{}", format!("+{line}").repeat(450));
    let write = call("Write", json!({"file_path": "/a", "content": line.repeat(450_000)}));
    let cases = [
        (
            "a shell call",
            "claude-code",
            include_str!("../../fixtures/agents/claude-code/hooks/PreToolUse-shell.json"),
        ),
        (
            "an unlisted tool",
            "claude-code",
            &call("Novel", json!({"job": {"argv": ["make", "test"], "path": "src"}})),
        ),
        ("a large write", "claude-code", &write),
        (
            "a patch of 1,000 files",
            "codex",
            &call("apply_patch", json!({"command": (0..1000).map(file).collect::<String>()})),
        ),
    ];
    println!("{:<24} {:>10} {:>12} {:>12}", "payload", "bytes", "decode", "parse alone");
    for (name, agent, payload) in cases {
        let rounds = (200_000_000 / payload.len()).min(20_000);
        let call =
            HookCall { agent, event: "PreToolUse", payload: payload.as_bytes(), env: &[], os: Os::HOST };
        let ours = median(rounds, || decode(&call));
        let baseline = median(rounds, || serde_json::from_slice::<Value>(call.payload));
        println!("{name:<24} {:>10} {ours:>12.1?} {baseline:>12.1?}", payload.len());
    }
}
