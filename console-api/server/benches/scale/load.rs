//! What strangers and one greedy device cost the console, and whether another device still reports.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use hookward_wire::device::{self, Enroll, Enrolled};
use reqwest::Client;
use serde_json::json;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use crate::fleet;
use crate::rig::Rig;

const UNFINISHED: usize = 150;
const IDLE: usize = 1100;
const OPEN_FILES: u32 = 1024;
const FLAT_OUT: Duration = Duration::from_secs(18);
const STRANGERS_MEGABYTES: u64 = 30;
const DEVICE_MEGABYTES: u64 = 120;
const LONGEST_HEARTBEAT: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
pub struct Options {
    #[arg(long)]
    postgres: bool,
    /// Measure this `hookward-console` instead, such as an earlier release's
    #[arg(long, value_name = "FILE")]
    program: Option<PathBuf>,
}

/// A new console for each load, since its peak memory only rises.
struct Scene {
    rig: Rig,
    client: Client,
    bystander: String,
    megabytes_at_rest: u64,
}

impl Scene {
    async fn new(options: &Options) -> Self {
        let mut rig = Rig::new(options.postgres);
        rig.program = options.program.clone();
        rig.open_files = Some(OPEN_FILES);
        rig.serve(&["--long-polls=100".to_owned()]);
        let client = Client::builder().no_proxy().pool_max_idle_per_host(0).timeout(Duration::from_secs(15));
        let mut scene =
            Self { rig, client: client.build().unwrap(), bystander: String::new(), megabytes_at_rest: 0 };
        scene.bystander = scene.enrol(0).await;
        scene.megabytes_at_rest = scene.rig.peak_megabytes();
        scene
    }

    fn post(&self, route: &str, token: &str) -> reqwest::RequestBuilder {
        self.client.post(format!("{}{route}", self.rig.base)).bearer_auth(token)
    }

    async fn enrol(&self, number: usize) -> String {
        let token = self.rig.run(&["token", "create", "--role", "enroll"]);
        let body = Enroll { version: 1, secret: format!("{number:032}"), machine: fleet::machine(number) };
        let reply = self.post(device::ENROLL, &token).json(&body).send().await.unwrap();
        reply.json::<Enrolled>().await.unwrap().credential
    }

    async fn connect(&self) -> TcpStream {
        TcpStream::connect(self.rig.base.trim_start_matches("http://")).await.unwrap()
    }

    /// Prints a row, and says whether its targets are met.
    async fn report(&self, load: &str, most_megabytes: u64) -> bool {
        let began = Instant::now();
        let reply =
            self.post(device::HEARTBEAT, &self.bystander).json(&fleet::heartbeat(0, 1, 0)).send().await;
        let took = began.elapsed();
        let is_answered = reply.is_ok_and(|reply| reply.status() == 200);
        let heartbeat = if is_answered { format!("{} ms", took.as_millis()) } else { "fails".to_owned() };
        let growth = self.rig.peak_megabytes() - self.megabytes_at_rest;
        println!("{load:48}{:>8}{growth:>9}{most_megabytes:>9}{heartbeat:>12}", self.megabytes_at_rest);
        is_answered && took <= LONGEST_HEARTBEAT && growth <= most_megabytes
    }
}

async fn unfinished_heartbeats(scene: Scene) -> bool {
    let nearly_all = vec![b' '; 1_000_000];
    let mut open = Vec::new();
    for number in 0..UNFINISHED {
        let mut stream = scene.connect().await;
        let head = format!(
            "POST {} HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer hwd_{number}_x\r\nContent-Length: 1048000\r\n\r\n",
            device::HEARTBEAT
        );
        // The console may hang up first.
        drop(stream.write_all(&[head.as_bytes(), &nearly_all].concat()).await);
        open.push(stream);
    }
    tokio::time::sleep(Duration::from_secs(1)).await;
    scene.report(&format!("{UNFINISHED} unfinished heartbeats from strangers"), STRANGERS_MEGABYTES).await
}

async fn idle_connections(scene: Scene) -> bool {
    let mut open = Vec::new();
    for _ in 0..IDLE {
        open.push(scene.connect().await);
    }
    scene.report(&format!("{IDLE} idle connections, with {OPEN_FILES} open files"), STRANGERS_MEGABYTES).await
}

async fn one_device_flat_out(scene: Scene) -> bool {
    let credential = scene.enrol(1).await;
    let disk_before = scene.rig.megabytes_on_disk();
    let began = Instant::now();
    let keep_uploading = async || {
        let mut accepted = 0;
        while began.elapsed() < FLAT_OUT {
            let record = |_| json!({"kind": "finding", "id": fastrand::u64(..).to_string(), "subject": "x".repeat(8000)});
            let body = json!({"records": Vec::from_iter((0..500).map(record))}).to_string();
            let bytes = body.len();
            let reply = scene.post(device::RECORDS, &credential).body(body).send().await;
            if reply.is_ok_and(|reply| reply.status() == 200) {
                accepted += bytes;
            }
        }
        accepted
    };
    let accepted: usize = futures_util::future::join_all((0..4).map(|_| keep_uploading())).await.iter().sum();
    let is_met =
        scene.report(&format!("one device uploading for {} s", FLAT_OUT.as_secs()), DEVICE_MEGABYTES).await;
    let on_disk = scene.rig.megabytes_on_disk() - disk_before;
    println!("That device had {} MB accepted, and the disk grew by {on_disk} MB.", accepted / 1_000_000);
    is_met && accepted < 50_000_000
}

pub async fn run(options: Options) -> bool {
    rlimit::increase_nofile_limit(4096).unwrap();
    println!("{:48}{:>8}{:>9}{:>9}{:>12}", "load", "MB idle", "MB more", "at most", "heartbeat");
    let met = [
        unfinished_heartbeats(Scene::new(&options).await).await,
        idle_connections(Scene::new(&options).await).await,
        one_device_flat_out(Scene::new(&options).await).await,
    ];
    met.iter().all(|is_met| *is_met)
}
