//! The fleet simulator: devices that enrol, report and upload by the real protocol.

use std::path::PathBuf;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use hookward_events::inventory::{Approval, Item, ItemKind};
use hookward_events::{Coverage, CoverageState, Scope, time};
use hookward_wire::VERSION;
use hookward_wire::device::{
    self, Enroll, Enrolled, Heartbeat, Inventory, Machine, McpServer, PolicyState, Trail,
};
use reqwest::{Certificate, Client, RequestBuilder};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::rig::Rig;

const CONNECTIONS: usize = 900;
const MOST_COST: f64 = 5.0;
/// In heartbeats, for an upload of five records.
const MOST_UPLOAD_COST: f64 = 8.0;
const MOST_MEGABYTES: u64 = 500;
const UPLOADS: usize = 2000;
/// How much more a heartbeat may seem to cost with an inventory, which is the noise between two phases.
const MOST_INVENTORY_COST: f64 = 1.15;

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, default_value_t = 10_000)]
    devices: usize,
    #[arg(long)]
    postgres: bool,
    /// More than one needs --postgres
    #[arg(long, default_value_t = 1)]
    replicas: usize,
    /// The time between two heartbeats of a device
    #[arg(long, value_name = "SECONDS", default_value_t = 60)]
    interval: u32,
    /// How long heartbeats are measured, and /healthz before them
    #[arg(long, default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..=600))]
    seconds: u32,
    /// Then give each device an inventory of this many items, and measure heartbeats again
    #[arg(long, default_value_t = 0)]
    items: usize,
    /// A new connection for each measured request, as when a device's has timed out
    #[arg(long)]
    reconnect: bool,
    /// The root of the console's certificate, if it serves TLS
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// Measure this `hookward-console` instead, such as an earlier release's
    #[arg(long, value_name = "FILE")]
    program: Option<PathBuf>,
    /// Further options of `hookward-console serve`
    #[arg(last = true)]
    serve: Vec<String>,
}

pub fn machine(number: usize) -> Machine {
    Machine {
        hostname: format!("laptop-{:08x}", (number as u32).wrapping_mul(0x9e37_79b1)),
        os: ["macos", "linux", "windows"][number % 3].into(),
        arch: "aarch64".into(),
        hardware_serial: format!("SIM{number:09}"),
        machine_id: format!("{number:032x}"),
        hookward_version: "0.1.0".into(),
        groups: vec![format!("team-{}", number % 40)],
        owner: format!("user{number}@example.invalid"),
    }
}

/// Each round has new counters, times and a longer chain, and one device in 500 has a change of coverage.
pub fn heartbeat(number: usize, round: usize, bundle_serial: u64) -> Heartbeat {
    let now = time::now();
    let round_number = round as u64;
    let row = |agent: usize| Coverage {
        agent: format!("agent-{}", (number + agent) % 7),
        user: format!("user{number}"),
        state: if agent == 0 && (number + round).is_multiple_of(1000) {
            CoverageState::Silent
        } else {
            CoverageState::Active
        },
        reason: "Hook events arrive from the managed settings.".into(),
        scope: Some(Scope::Managed),
        version: format!("1.{}.0", number % 5),
        last_hook_event: Some(time::format(now)),
        last_use: Some(time::format(now)),
        calls: 1000 + 13 * round_number,
        latency_p50_us: fastrand::u64(200..700),
        latency_p99_us: fastrand::u64(1500..6000),
        ..Coverage::default()
    };
    let head = |round: u64| format!("{number:032x}{round:032x}");
    Heartbeat {
        version: VERSION,
        machine: machine(number),
        sent_at: now,
        run_id: format!("{number:016x}"),
        policy: PolicyState {
            bundle_serial,
            verified: true,
            mode: "enforce".into(),
            trusted_keys: vec!["k".repeat(60)],
            ..PolicyState::default()
        },
        coverage: (0..3).map(row).collect(),
        mcp_servers: vec![McpServer { name: format!("server-{}", number % 20), ..McpServer::default() }],
        trail: Trail {
            epoch: format!("{number:016x}"),
            sequence: 13 * (round_number + 1),
            head: head(round_number + 1),
            earlier_sequence: 13 * round_number,
            earlier_head: head(round_number),
            ..Trail::default()
        },
        ..Heartbeat::default()
    }
}

/// Four items in five come from 400 that many devices share. The others come from 20,000 that few have.
fn inventory(number: usize, items: usize) -> Inventory {
    let item = |place: usize| {
        let choice = if place % 5 == 4 {
            400 + (number * 7 + place * 401) % 20_000
        } else {
            (number % 8 * 50 + place) % 400
        };
        let (kind, target, digest) = match choice % 3 {
            0 => (ItemKind::Mcp, format!("npm:@acme/server-{choice}"), String::new()),
            _ => (ItemKind::Skill, format!("skill:skill-{choice}"), format!("sha256:{choice:064x}")),
        };
        Item {
            kind,
            agent: "agent-0".into(),
            user: format!("user{number}"),
            name: format!("item-{choice}"),
            target,
            version: "1.0.0".into(),
            digest,
            source: format!("~/.agent/item-{choice}"),
            scope: Some(Scope::User),
            approval: if choice < 400 { Approval::Approved } else { Approval::Unapproved },
            ..Item::default()
        }
    };
    Inventory {
        version: VERSION,
        digest: inventory_digest(number),
        items: (0..items).map(item).collect(),
        ..Inventory::default()
    }
}

fn inventory_digest(number: usize) -> String {
    format!("{number:024x}")
}

/// A finding with the actions before it.
fn upload(number: usize) -> Value {
    let record = |(step, kind)| {
        json!({
            "kind": kind, "id": format!("{:032x}", fastrand::u128(..)), "timestamp": time::format(time::now()),
            "user": format!("user{number}"), "session_id": format!("{number:032x}"), "source_agent": "agent-0",
            "event_type": "command.exec", "command": format!("make step-{step}"), "subject": "make step-4",
            "rule_id": format!("acme.rule_{}", number % 30), "outcome": "blocked", "call_id": format!("{number}-{step}"),
        })
    };
    let records: Vec<_> =
        ["event", "event", "event", "event", "finding"].into_iter().enumerate().map(record).collect();
    json!({"version": VERSION, "records": records})
}

struct Phase {
    /// Of the console and the database together, for one request.
    cpu: f64,
    rate: f64,
    errors: usize,
    replies: Vec<axum::body::Bytes>,
}

/// Sends `count` requests at `rate` a second, or as fast as they are answered.
async fn phase(
    rig: &Rig,
    name: &str,
    count: usize,
    rate: Option<f64>,
    request: impl Fn(usize) -> RequestBuilder,
) -> Phase {
    let cpu_before = rig.cpu();
    let began = Instant::now();
    let when_due = async |number: usize| {
        if let Some(rate) = rate {
            tokio::time::sleep_until(began + Duration::from_secs_f64(number as f64 / rate)).await;
        }
        number
    };
    let send = |number| {
        let request = request(number);
        tokio::spawn(async move {
            let sent = Instant::now();
            let reply = async { request.send().await?.error_for_status()?.bytes().await }.await;
            (number, sent.elapsed(), reply)
        })
    };
    let sending = stream::iter(0..count).then(when_due).map(send).buffer_unordered(CONNECTIONS);
    let mut results: Vec<_> = sending.map(Result::unwrap).collect().await;
    let cpu_after = rig.cpu();
    let rate = count as f64 / began.elapsed().as_secs_f64();
    let [console, database] =
        [0, 1].map(|part| (cpu_after[part] - cpu_before[part]).as_secs_f64() * 1e6 / count as f64);
    results.sort_by_key(|(_, took, _)| *took);
    let [median, p99] = [50, 99].map(|share| results[count * share / 100].1.as_secs_f64() * 1e3);
    results.sort_by_key(|(number, ..)| *number);
    let failures: Vec<_> = results.iter().filter_map(|(.., reply)| reply.as_ref().err()).collect();
    let errors = failures.len();
    println!("{name:16}{count:9}{rate:9.0}{errors:7}{median:10.1}{p99:8.1}{console:12.0}{database:13.0}");
    failures.iter().take(1).for_each(|failure| println!("  first error: {failure:?}"));
    Phase {
        cpu: console + database,
        rate,
        errors,
        replies: results.into_iter().filter_map(|(.., reply)| reply.ok()).collect(),
    }
}

async fn time_inventory_pages(rig: &Rig, client: &Client) {
    let token = rig.run(&["token", "create", "--role", "viewer"]);
    let get = async |path: &str| {
        let began = Instant::now();
        let reply = client.get(format!("{}{path}", rig.base)).bearer_auth(&token).send().await.unwrap();
        let body = reply.error_for_status().unwrap().bytes().await.unwrap();
        println!("{:6} ms  {path}", began.elapsed().as_millis());
        body
    };
    let commonest: Value = serde_json::from_slice(&get("/api/v1/inventory/items").await).unwrap();
    let of_one = format!("/inventory/items/{}", commonest["items"][0]["id"]);
    for path in ["/inventory/items", "/inventory/items?q=skill-1999&approval=unapproved", &of_one] {
        get(path).await;
    }
}

pub async fn run(options: Options) -> bool {
    let mut rig = Rig::new(options.postgres);
    rig.program = options.program.clone();
    // No device may count as offline while the others are still being enrolled.
    let timing = [format!("--heartbeat-seconds={}", options.interval), "--offline-seconds=86400".to_owned()];
    for _ in 0..options.replicas {
        rig.serve(&[&timing[..], &options.serve].concat());
    }
    let client = |idle_connections| {
        let roots =
            options.ca_file.iter().map(|file| Certificate::from_pem(&std::fs::read(file).unwrap()).unwrap());
        let builder = Client::builder().no_proxy().tls_certs_merge(roots).timeout(Duration::from_secs(60));
        builder.pool_max_idle_per_host(idle_connections).build().unwrap()
    };
    let pooled = client(CONNECTIONS);
    let measured = client(if options.reconnect { 0 } else { CONNECTIONS });
    let serial = rig.publish(&pooled, "mode = \"enforce\"").await;
    let devices = options.devices;
    // As a load balancer would, this gives each request to any replica.
    let url = |path: &str| format!("{}{path}", fastrand::choice(&rig.bases).unwrap());
    println!(
        "{devices} devices on {}, at {:?}, with a heartbeat every {} s",
        rig.database(),
        rig.bases,
        options.interval
    );
    println!("phase            requests    per s errors median ms  p99 ms  console µs  database µs");

    let token = rig.run(&["token", "create", "--role", "enroll"]);
    let enrol = |number| {
        let body = Enroll {
            version: VERSION,
            secret: format!("{:032x}", fastrand::u128(..)),
            machine: machine(number),
        };
        pooled.post(url(device::ENROLL)).bearer_auth(&token).json(&body)
    };
    let enrolled = phase(&rig, "enrolment", devices, None, enrol).await;
    if enrolled.errors > 0 {
        return false;
    }
    let credential =
        |reply: &axum::body::Bytes| serde_json::from_slice::<Enrolled>(reply).unwrap().credential;
    let credentials: Vec<_> = enrolled.replies.iter().map(credential).collect();
    let beat = |client: &Client, turn: usize| {
        let body = heartbeat(turn % devices, turn / devices, serial);
        client.post(url(device::HEARTBEAT)).bearer_auth(&credentials[turn % devices]).json(&body)
    };
    let first = phase(&rig, "first heartbeat", devices, None, |turn| beat(&pooled, turn)).await;
    rig.settle();
    let fleet_megabytes = rig.megabytes_on_disk();

    let rate = devices as f64 / f64::from(options.interval);
    let count = (rate * f64::from(options.seconds)).ceil() as usize;
    let health = phase(&rig, "/healthz", count, Some(rate), |_| measured.get(url("/healthz"))).await;
    let steady = phase(&rig, "heartbeat", count, Some(rate), |turn| beat(&measured, devices + turn)).await;
    let send = |turn: usize| {
        pooled.post(url(device::RECORDS)).bearer_auth(&credentials[turn % devices]).json(&upload(turn))
    };
    let uploads = phase(&rig, "upload of 5", UPLOADS, Some(100.0), send).await;

    let mut inventory_is_cheap = true;
    if options.items > 0 {
        let first_turn = (count.div_ceil(devices) + 1) * devices;
        let beat = |client: &Client, turn: usize| {
            let number = turn % devices;
            let body = Heartbeat {
                inventory_digest: inventory_digest(number),
                ..heartbeat(number, turn / devices, serial)
            };
            client.post(url(device::HEARTBEAT)).bearer_auth(&credentials[number]).json(&body)
        };
        let asked = |phase: &Phase| {
            let wants_it =
                |reply: &&axum::body::Bytes| reply.windows(15).any(|word| word == b"wants_inventory");
            phase.replies.iter().filter(wants_it).count()
        };
        let named = phase(&rig, "new digest", devices, None, |turn| beat(&pooled, first_turn + turn)).await;
        let send = |number: usize| {
            pooled
                .post(url(device::INVENTORY))
                .bearer_auth(&credentials[number])
                .json(&inventory(number, options.items))
        };
        let sent = phase(&rig, "inventory", devices, None, send).await;
        rig.settle();
        // Minutes have passed, so each heartbeat is set beside the /healthz of its own time.
        let health_again =
            phase(&rig, "/healthz again", count, Some(rate), |_| measured.get(url("/healthz"))).await;
        let again = |turn| beat(&measured, first_turn + devices + turn);
        let again = phase(&rig, "heartbeat again", count, Some(rate), again).await;
        let cost = (again.cpu / health_again.cpu) / (steady.cpu / health.cpu);
        println!(
            "With {} items a device, a heartbeat costs {cost:.2} times what it did (at most {MOST_INVENTORY_COST}), and the fleet takes {} MB on disk.",
            options.items,
            rig.megabytes_on_disk()
        );
        time_inventory_pages(&rig, &pooled).await;
        let is_exact =
            named.errors + sent.errors + again.errors == 0 && [asked(&named), asked(&again)] == [devices, 0];
        inventory_is_cheap = is_exact && cost <= MOST_INVENTORY_COST;
    }

    let token = rig.run(&["token", "create", "--role", "viewer"]);
    let mut metrics = Vec::new();
    for base in &rig.bases {
        let reply = pooled.get(format!("{base}/metrics")).bearer_auth(&token).send().await.unwrap();
        metrics.push(reply.text().await.unwrap());
    }
    let value_in = |metrics: &str, name: &str| {
        metrics.lines().find_map(|line| line.strip_prefix(name)?.trim().parse::<usize>().ok())
    };
    let gauge = |name: &str| value_in(&metrics[0], name);
    let online = ["protected", "unprotected"]
        .map(|standing| gauge(&format!("hookward_devices{{standing=\"{standing}\"}}")));
    let online = online.into_iter().flatten().sum::<usize>();
    let stored: usize =
        metrics.iter().filter_map(|own| value_in(own, "hookward_records_total{result=\"stored\"}")).sum();
    let cost = steady.cpu / health.cpu;
    let megabytes = rig.peak_megabytes();
    println!("The console counts {online} devices online and {stored} records.");
    println!("A heartbeat costs {cost:.1} times /healthz (at most {MOST_COST}).");
    let upload_cost = uploads.cpu / steady.cpu;
    println!("An upload of five records costs {upload_cost:.1} heartbeats (at most {MOST_UPLOAD_COST}).");
    println!(
        "The console's peak memory is {megabytes} MB (under {MOST_MEGABYTES}); the fleet takes {fleet_megabytes} MB on disk."
    );
    let errors = first.errors + health.errors + steady.errors + uploads.errors;
    let is_exact = errors == 0 && online == devices && stored == UPLOADS * 5;
    is_exact
        && inventory_is_cheap
        && steady.rate >= 0.95 * rate
        && cost <= MOST_COST
        && upload_cost <= MOST_UPLOAD_COST
        && megabytes < MOST_MEGABYTES
}
