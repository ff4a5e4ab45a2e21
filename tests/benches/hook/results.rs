//! A hook on a tool's result that holds no secret, at three sizes.

use std::io::Write;
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::rig::{self, Console, Device, tool_call};

const PROTECT: &str = "[[protect]]\npaths = ['**/.env']\nreaders = ['*']\n";
/// With the rounds for each. The largest is past what the daemon takes, so the fallback searches it.
const SIZES: [(&str, usize, usize); 3] =
    [("10 KB", 10_000, 1000), ("1 MB", 1_000_000, 200), ("10 MB", 10_000_000, 20)];
/// Real source code, with its quotes, line ends and names that start as tokens do.
const SOURCE: &str =
    concat!(include_str!("../../e2e/rig.rs"), include_str!("../../../events/src/secrets/patterns.rs"));

pub fn run() {
    println!("{:<34} {:>6} {:>10} {:>7}", "", "runs", "median ms", "ratio");
    for (name, tables) in [("", ""), (", protected files", PROTECT)] {
        let (_console, device, _) = Console::with_device(&format!("{}{tables}", crate::POLICY));
        device.ok(&["sync"]);
        let values: String = (0..50).map(|number| format!("TOKEN_{number}={}\n", random_value())).collect();
        rig::write(device.home().join("app/.env"), values);
        let _daemon = device.daemon();
        for (size, bytes, rounds) in SIZES {
            measure(&device, &format!("{size}{name}"), bytes, rounds);
        }
    }
}

fn random_value() -> String {
    std::iter::repeat_with(fastrand::alphanumeric).take(32).collect()
}

fn measure(device: &Device, name: &str, bytes: usize, rounds: usize) {
    let printed: String = SOURCE.chars().cycle().take(bytes).collect();
    let variable = random_value();
    let mut call = tool_call(name, "", "Bash", json!({"command": "cat notes.txt"}));
    call["cwd"] = json!(device.home().join("app"));
    call["tool_response"] = json!({"stdout": printed, "stderr": "", "interrupted": false});
    let mut baseline = Vec::new();
    let mut hook = Vec::new();
    for round in 0..rounds {
        call["tool_use_id"] = json!(format!("toolu_{round:024}"));
        let payload = call.to_string();
        baseline.push(time(device, "/bin/true", &variable, "").0);
        let (taken, reply) = time(device, rig::HOOK, &variable, &payload);
        assert_eq!(reply, "", "{name}");
        hook.push(taken);
    }
    // A hook that searched nothing would be quick too.
    call["tool_response"]["stdout"] = json!(format!("{printed} {variable}"));
    assert!(
        time(device, rig::HOOK, &variable, &call.to_string()).1.contains("[masked by Hookward: the value")
    );
    let [baseline, hook] = [baseline, hook].map(|mut times| {
        times.sort_unstable();
        times[times.len() / 2].as_secs_f64() * 1000.0
    });
    println!("{name:<34} {rounds:>6} {hook:>10.3} {:>7.2}", hook / baseline);
}

/// From the start of the process to its end, with the payload written to a pipe as an agent does. Gives the reply too.
fn time(device: &Device, program: &str, variable: &str, payload: &str) -> (Duration, String) {
    let mut command = device.command(program, &["claude-code", "PostToolUse"]);
    command.env("DEPLOY_TOKEN", variable).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let start = Instant::now();
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(payload.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    (start.elapsed(), rig::text(&output.stdout))
}
