//! How many records a second reach a webhook that takes 200 ms over each.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use hookward_wire::VERSION;
use hookward_wire::device::{self, Enroll, Enrolled};
use reqwest::Client;
use serde_json::json;
use tokio::net::TcpListener;
use tokio::time::{Instant, sleep};

use crate::fleet::machine;
use crate::rig::Rig;

const LATENCY: Duration = Duration::from_millis(200);
const LEAST_RATE: f64 = 100.0;
const UPLOADS: usize = 4;
const RECORDS: usize = UPLOADS * device::UPLOAD_RECORDS;
const LONGEST_RUN: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Options {
    #[arg(long)]
    postgres: bool,
}

/// Gives its address, and the count of the requests that it has answered.
async fn slow_receiver() -> (String, Arc<AtomicUsize>) {
    let answered = Arc::new(AtomicUsize::new(0));
    let count = answered.clone();
    let handler = async move || {
        sleep(LATENCY).await;
        count.fetch_add(1, Ordering::Relaxed);
    };
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(handler)).into_future());
    (url, answered)
}

pub async fn run(options: Options) -> bool {
    let mut rig = Rig::new(options.postgres);
    rig.serve(&[]);
    let client = Client::builder().no_proxy().build().unwrap();
    let post = async |route: &str, token: &str, body| {
        let request = client.post(format!("{}{route}", rig.base)).bearer_auth(token).json(&body);
        request.send().await.unwrap().error_for_status().unwrap()
    };
    let [admin, enrolment] = ["admin", "enroll"].map(|role| rig.run(&["token", "create", "--role", role]));
    let enrol = Enroll { version: VERSION, secret: "0".repeat(32), machine: machine(0) };
    let enrolled: Enrolled = post(device::ENROLL, &enrolment, json!(enrol)).await.json().await.unwrap();
    let (url, answered) = slow_receiver().await;
    let secret = format!("whsec_{}", "A".repeat(32));
    post("/api/v1/outputs", &admin, json!({"name": "slow", "kind": "webhook", "url": url, "secret": secret}))
        .await;

    let start = Instant::now();
    for upload in 0..UPLOADS {
        let finding =
            |number| json!({"kind": "finding", "id": format!("f-{upload}-{number}"), "rule_id": "acme.rule"});
        let records: Vec<_> = (0..device::UPLOAD_RECORDS).map(finding).collect();
        post(device::RECORDS, &enrolled.credential, json!({"version": VERSION, "records": records})).await;
    }
    while answered.load(Ordering::Relaxed) < RECORDS && start.elapsed() < LONGEST_RUN {
        sleep(Duration::from_millis(20)).await;
    }
    let rate = answered.load(Ordering::Relaxed) as f64 / start.elapsed().as_secs_f64();
    println!(
        "A webhook that takes {LATENCY:?} got {rate:.0} of one device's records a second (at least {LEAST_RATE})."
    );
    rate >= LEAST_RATE
}
