//! How long a push takes to reach devices that wait on a long poll.

use std::time::Duration;

use hookward_wire::VERSION;
use hookward_wire::device::{self, Enroll, Enrolled, Heartbeat, HeartbeatReply};
use hookward_wire::rollout::{WAIT, Wait, Waited};
use reqwest::{Client, RequestBuilder};
use serde::de::DeserializeOwned;
use tokio::time::Instant;

use crate::fleet::{heartbeat, machine};
use crate::rig::Rig;

const TARGET: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, default_value_t = 5000)]
    devices: usize,
    #[arg(long)]
    postgres: bool,
}

async fn ask<T: DeserializeOwned>(request: RequestBuilder) -> reqwest::Result<T> {
    request.send().await?.error_for_status()?.json().await
}

/// Waits as a daemon does, and gives the time at which it has the bundle that the console then names.
async fn follow(
    client: Client,
    base: String,
    credential: String,
    beat: Heartbeat,
    ticket: String,
) -> reqwest::Result<(u64, Instant)> {
    let post = |route: &str| client.post(format!("{base}{route}")).bearer_auth(&credential);
    let wait = Wait { version: VERSION, ticket, ..Wait::default() };
    while let Waited { changed: false, full: false } = ask(post(WAIT).json(&wait)).await? {}
    let serial = ask::<HeartbeatReply>(post(device::HEARTBEAT).json(&beat)).await?.bundle_serial;
    let download = client.get(format!("{base}{}/{serial}", device::BUNDLES)).bearer_auth(&credential);
    let mut bundle = download.send().await?.error_for_status()?;
    while bundle.chunk().await?.is_some() {}
    Ok((serial, Instant::now()))
}

pub async fn run(options: Options) -> bool {
    rlimit::increase_nofile_limit(u64::MAX).unwrap();
    let mut rig = Rig::new(options.postgres);
    rig.serve(&[]);
    let client = Client::builder().no_proxy().timeout(Duration::from_secs(60)).build().unwrap();
    let old = rig.publish(&client, "").await;
    let token = rig.run(&["token", "create", "--role", "enroll"]);
    let join = async |number: usize| {
        let post = |route: &str, token: &str| client.post(format!("{}{route}", rig.base)).bearer_auth(token);
        let enrol = Enroll {
            version: VERSION,
            secret: format!("{:032x}", fastrand::u128(..)),
            machine: machine(number),
        };
        let Enrolled { credential, .. } = ask(post(device::ENROLL, &token).json(&enrol)).await.unwrap();
        let reply: HeartbeatReply =
            ask(post(device::HEARTBEAT, &credential).json(&heartbeat(number, 0, old))).await.unwrap();
        (credential, heartbeat(number, 1, old), reply.wait_ticket)
    };
    let mut waiting = Vec::new();
    for numbers in Vec::from_iter(0..options.devices).chunks(500) {
        for (credential, beat, ticket) in
            futures_util::future::join_all(numbers.iter().copied().map(join)).await
        {
            waiting.push(tokio::spawn(follow(client.clone(), rig.base.clone(), credential, beat, ticket)));
        }
    }
    tokio::time::sleep(Duration::from_secs(3)).await;
    let new = rig.publish(&client, "mode = \"enforce\"").await;
    let pushed = Instant::now();
    let arrivals =
        futures_util::future::join_all(waiting).await.into_iter().filter_map(|done| done.unwrap().ok());
    let mut times: Vec<_> =
        arrivals.filter(|(serial, _)| *serial == new).map(|(_, at)| at - pushed).collect();
    times.sort_unstable();
    let [median, last] =
        [times.get(times.len() / 2), times.last()].map(|time| time.copied().unwrap_or_default());
    println!("{} of {} waiting devices on {} got the bundle.", times.len(), options.devices, rig.database());
    println!("The median took {median:.1?}, and the last {last:.1?} (at most {TARGET:?}).");
    println!("The console's peak memory is {} MB.", rig.peak_megabytes());
    times.len() == options.devices && last <= TARGET
}
