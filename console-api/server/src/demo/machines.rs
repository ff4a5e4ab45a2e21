//! The simulated machines, and what each says in its heartbeat.

use fastrand::Rng;
use hookward_events::time::{self, DAY};
use hookward_events::{Coverage, CoverageState, Scope};
use hookward_wire::device::{Heartbeat, Machine, McpServer, PolicyState, Trail};

use crate::devices;

/// The commonest comes first.
pub const AGENTS: [&str; 6] = ["claude-code", "cursor", "codex", "copilot", "gemini-cli", "opencode"];
const GROUPS: [&str; 5] = ["platform", "payments", "mobile", "data", "web"];
const SYSTEMS: [(&str, &str); 4] =
    [("macos", "aarch64"), ("linux", "x86_64"), ("macos", "aarch64"), ("windows", "x86_64")];
const MCP_SERVERS: [(&str, &str); 5] = [
    ("tickets", "http"),
    ("source-host", "http"),
    ("browser", "stdio"),
    ("database", "stdio"),
    ("wiki", "sse"),
];

/// How many rows in a thousand have each fault, with the reason and remedy that a daemon gives.
const FAULTS: [(u32, CoverageState, &str, &str); 4] = [
    (
        11,
        CoverageState::Broken,
        "The agent ran a call that Hookward denied.",
        "The agent may have changed how it reads a hook's reply. Upgrade Hookward, then run `hookward doctor --prove`.",
    ),
    (9, CoverageState::Uncovered, "It has no hook of Hookward's.", "Run `hookward hook install --managed`."),
    (
        7,
        CoverageState::Silent,
        "The agent ran calls that no hook saw, in session SESSION.",
        "Restart sessions that began before the hook was installed, and look for a flag or a variable that starts the agent without hooks.",
    ),
    (
        5,
        CoverageState::Unverified,
        "The hook looks right and has sent nothing for a week. Whether the agent was used cannot be told.",
        "Use the agent once, or run `hookward doctor --prove`.",
    ),
];

fn cycle<T: Copy, const N: usize>(choices: [T; N], number: u32) -> T {
    choices[number as usize % N]
}

pub fn id(number: u32) -> String {
    format!("{}{number:07}", devices::SIMULATED_ID_PREFIX)
}

pub fn hostname(number: u32) -> String {
    format!("demo-{}-{number:04}", cycle(GROUPS, number))
}

pub fn serial(number: u32) -> String {
    format!("DEMO{:08X}", number.wrapping_mul(0x9e37_79b1))
}

pub fn user(number: u32) -> String {
    format!("user{number}")
}

/// Whether the machine is one of those that still only monitor.
pub fn monitors(number: u32) -> bool {
    number % 25 == 3
}

pub fn heartbeat(number: u32, bundle_serial: u64, now: i64, random: &mut Rng) -> Heartbeat {
    let (os, arch) = cycle(SYSTEMS, number);
    let mut coverage = Vec::new();
    for (rank, agent) in AGENTS.into_iter().enumerate() {
        if rank == 0 || random.usize(..=rank) == 0 {
            coverage.push(row(agent, number, now, random));
        }
    }
    if number % 9 == 4 {
        coverage[0].unlisted_tools.push("RunNotebook".to_owned());
    }
    coverage.extend((random.u8(..100) < 6).then(|| Coverage {
        agent: "zed".to_owned(),
        state: CoverageState::Unsupported,
        reason: "Zed offers no hook.".to_owned(),
        ..Coverage::default()
    }));
    let server = |(name, transport): (&str, &str)| McpServer {
        agent: AGENTS[0].to_owned(),
        user: user(number),
        name: name.to_owned(),
        transport: transport.to_owned(),
        target: if transport == "stdio" {
            format!("{name}-mcp")
        } else {
            format!("https://{name}.example.com/mcp")
        },
        wrapped: false,
    };
    let used = MCP_SERVERS.into_iter().enumerate().filter(|(rank, _)| random.usize(..rank + 2) == 0);
    let mcp_servers = used.map(|(_, known)| server(known)).collect();
    Heartbeat {
        machine: Machine {
            hostname: hostname(number),
            os: os.to_owned(),
            arch: arch.to_owned(),
            hardware_serial: serial(number),
            hookward_version: env!("CARGO_PKG_VERSION").to_owned(),
            groups: vec![cycle(GROUPS, number).to_owned()],
            ..Machine::default()
        },
        policy: PolicyState {
            bundle_serial,
            verified: true,
            mode: if monitors(number) { "monitor" } else { "enforce" }.to_owned(),
            ..PolicyState::default()
        },
        coverage,
        mcp_servers,
        trail: Trail {
            epoch: format!("{:016x}", random.u64(..)),
            sequence: random.u64(500..40_000),
            head: format!("{:032x}", random.u128(..)),
            ..Trail::default()
        },
        ..Heartbeat::default()
    }
}

fn row(agent: &str, number: u32, now: i64, random: &mut Rng) -> Coverage {
    let row = Coverage {
        agent: agent.to_owned(),
        user: user(number),
        version: format!("1.{}.0", random.u8(4..8).max(random.u8(4..8))),
        scope: Some(Scope::Managed),
        ..Coverage::default()
    };
    if let Some((_, state, reason, remedy)) = FAULTS.into_iter().find(|fault| random.u32(..1000) < fault.0) {
        let reason = reason.replace("SESSION", &serial(number).to_lowercase());
        return Coverage { state, reason, remedy: remedy.to_owned(), ..row };
    }
    if random.u8(..100) < 18 {
        return Coverage {
            state: CoverageState::Idle,
            reason: "The agent has not been used.".to_owned(),
            ..row
        };
    }
    Coverage {
        state: CoverageState::Active,
        reason: "Hook events arrive.".to_owned(),
        last_hook_event: Some(time::format(now - random.i64(0..DAY))),
        calls: random.u64(40..9000),
        denies: random.u64(..6),
        latency_p50_us: random.u64(200..700),
        latency_p99_us: random.u64(1500..6000),
        ..row
    }
}
