//! How long a push takes to reach devices that wait on a long poll, and how long they take to answer a hunt.

use std::time::Duration;

use futures_util::future::join_all;
use hookward_events::{HuntQuery, time};
use hookward_policies::bundle::{SecretKey, SignedHunt};
use hookward_wire::VERSION;
use hookward_wire::device::{self, AskDirections, Enroll, Enrolled, HeartbeatReply};
use hookward_wire::hunt::{DEVICE_HUNTS, HUNTS, Hunt, HuntAnswer, HuntOrder};
use hookward_wire::rollout::{WAIT, Wait, Waited};
use reqwest::{Client, RequestBuilder};
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};

use crate::fleet::{heartbeat, machine};
use crate::rig::Rig;

const PUSH_TARGET: Duration = Duration::from_secs(5);
const HUNT_TARGET: Duration = Duration::from_secs(15);
/// A daemon's jobs each look for work once a second, and a hunt passes through two of them.
const DAEMONS_DELAY: Duration = Duration::from_secs(2);
const MATCHES_EACH: u32 = 3;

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

struct WaitingDevice {
    client: Client,
    base: String,
    credential: String,
    ticket: String,
}

impl WaitingDevice {
    fn get(&self, route: &str) -> RequestBuilder {
        self.client.get(format!("{}{route}", self.base)).bearer_auth(&self.credential)
    }

    fn post(&self, route: &str) -> RequestBuilder {
        self.client.post(format!("{}{route}", self.base)).bearer_auth(&self.credential)
    }

    /// Waits as a daemon does, and gives the directions that then hold.
    async fn news(&self) -> reqwest::Result<HeartbeatReply> {
        let wait = Wait { version: VERSION, ticket: self.ticket.clone(), ..Wait::default() };
        while let Waited { changed: false, full: false } = ask(self.post(WAIT).json(&wait)).await? {}
        ask(self.post(device::DIRECTIONS).json(&AskDirections::default())).await
    }

    /// Gives the serial of the bundle that it takes, and when it has all of it.
    async fn take_bundle(self) -> reqwest::Result<(u64, Instant)> {
        let serial = self.news().await?.bundle_serial;
        let mut bundle =
            self.get(&format!("{}/{serial}", device::BUNDLES)).send().await?.error_for_status()?;
        while bundle.chunk().await?.is_some() {}
        Ok((serial, Instant::now()))
    }

    async fn answer_hunt(self) -> reqwest::Result<()> {
        let route = format!("{DEVICE_HUNTS}/{}", self.news().await?.hunts.concat());
        sleep(DAEMONS_DELAY).await;
        let _: HuntOrder = ask(self.get(&route)).await?;
        let found = |number| {
            json!({"id": format!("event-{number}"), "event_type": "command.exec", "timestamp": time::format(time::now()),
                   "user": "dev", "session_id": format!("{:032x}", fastrand::u128(..)), "command": "cat ~/.aws/credentials",
                   "repository": "github.com/acme/shop", "effects": {"reads": ["~/.aws/credentials"]}})
        };
        let events = (0..MATCHES_EACH).map(found).collect();
        let answer = HuntAnswer { version: VERSION, matches: MATCHES_EACH, events, ..HuntAnswer::default() };
        self.post(&route).json(&answer).send().await?.error_for_status().map(drop)
    }
}

/// A console, and devices that have reported to it.
async fn fleet(options: &Options) -> (Rig, Client, Vec<WaitingDevice>) {
    rlimit::increase_nofile_limit(u64::MAX).unwrap();
    let mut rig = Rig::new(options.postgres);
    rig.serve(&[]);
    let client = Client::builder().no_proxy().timeout(Duration::from_secs(60)).build().unwrap();
    let serial = rig.publish(&client, "").await;
    let token = rig.run(&["token", "create", "--role", "enroll"]);
    let join = async |number: usize| {
        let post = |route: &str, token: &str| client.post(format!("{}{route}", rig.base)).bearer_auth(token);
        let secret = format!("{:032x}", fastrand::u128(..));
        let enrol = Enroll { version: VERSION, secret, machine: machine(number) };
        let Enrolled { credential, .. } = ask(post(device::ENROLL, &token).json(&enrol)).await.unwrap();
        let reply: HeartbeatReply =
            ask(post(device::HEARTBEAT, &credential).json(&heartbeat(number, 0, serial))).await.unwrap();
        WaitingDevice {
            client: client.clone(),
            base: rig.base.clone(),
            credential,
            ticket: reply.wait_ticket,
        }
    };
    let mut devices = Vec::new();
    for numbers in Vec::from_iter(0..options.devices).chunks(500) {
        devices.extend(join_all(numbers.iter().copied().map(join)).await);
    }
    (rig, client, devices)
}

/// A few at a time, as a fleet's devices come. Thousands of new connections from one address at once would be a flood.
async fn start_each<F>(devices: Vec<WaitingDevice>, job: fn(WaitingDevice) -> F) -> Vec<JoinHandle<F::Output>>
where
    F: Future<Output: Send> + Send + 'static,
{
    let mut started = Vec::new();
    for device in devices {
        started.push(tokio::spawn(job(device)));
        if started.len().is_multiple_of(100) {
            sleep(Duration::from_millis(100)).await;
        }
    }
    started
}

pub async fn push(options: Options) -> bool {
    let (rig, client, devices) = fleet(&options).await;
    let waiting = start_each(devices, WaitingDevice::take_bundle).await;
    sleep(Duration::from_secs(3)).await;
    let new = rig.publish(&client, "mode = \"enforce\"").await;
    let pushed = Instant::now();
    let arrivals = join_all(waiting).await.into_iter().filter_map(|done| done.unwrap().ok());
    let mut times: Vec<_> =
        arrivals.filter(|(serial, _)| *serial == new).map(|(_, at)| at - pushed).collect();
    times.sort_unstable();
    let [median, last] =
        [times.get(times.len() / 2), times.last()].map(|time| time.copied().unwrap_or_default());
    println!("{} of {} waiting devices on {} got the bundle.", times.len(), options.devices, rig.database());
    println!("The median took {median:.1?}, and the last {last:.1?} (at most {PUSH_TARGET:?}).");
    println!("The console's peak memory is {} MB.", rig.peak_megabytes());
    times.len() == options.devices && last <= PUSH_TARGET
}

pub async fn hunt(options: Options) -> bool {
    let (rig, client, devices) = fleet(&options).await;
    let waiting = start_each(devices, WaitingDevice::answer_hunt).await;
    let token = rig.run(&["token", "create", "--role", "operator"]);
    let query = HuntQuery { path: "~/.aws/credentials".into(), ..HuntQuery::default() };
    let signed = SignedHunt::starting_at(time::now(), query).sign(&[SecretKey::generate().unwrap()]).unwrap();
    sleep(Duration::from_secs(3)).await;

    let started = Instant::now();
    let start = client.post(format!("{}{HUNTS}", rig.base)).json(&HuntOrder { signed, query: None });
    let hunt: Hunt = ask(start.bearer_auth(&token)).await.unwrap();
    let failures = Vec::from_iter(join_all(waiting).await.into_iter().filter_map(|done| done.unwrap().err()));
    let took = started.elapsed();
    let failed = failures.len();
    if let Some(first) = failures.first() {
        println!("The first failure: {first:?}");
    }
    let hunt: Hunt =
        ask(client.get(format!("{}{HUNTS}/{}", rig.base, hunt.id)).bearer_auth(&token)).await.unwrap();
    println!(
        "{} of {} waiting devices on {} answered, and {failed} failed.",
        hunt.answered,
        hunt.devices,
        rig.database()
    );
    println!(
        "That took {took:.1?} (at most {HUNT_TARGET:?}), and {} of {} matches are kept.",
        hunt.kept, hunt.matches
    );
    println!("The console's peak memory is {} MB.", rig.peak_megabytes());
    usize::try_from(hunt.answered) == Ok(options.devices) && took <= HUNT_TARGET
}
