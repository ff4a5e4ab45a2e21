//! One replica's options, and the services that its handlers share.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use clap::value_parser;
use hookward_events::time::SECOND;
use hookward_wire::device::{Enrolled, HeartbeatReply, Inventory, Uploaded};
use tokio::sync::Semaphore;

use crate::access::oidc;
use crate::db::{Batcher, Batching, Db};
use crate::devices::Credential;
use crate::devices::report::ReceivedHeartbeat;
use crate::fleet::{enrol, heartbeat, items};
use crate::limits::body;
use crate::limits::quotas::Quotas;
use crate::limits::throttle::Throttle;
use crate::metrics::Metrics;
use crate::outgoing::{Outgoing, PrivateRoots};
use crate::outputs::delivery::Deliverer;
use crate::records::upload::{self, ParsedUpload};
use crate::rollout::long_polls::{self, LongPolls};
use crate::shutdown::Shutdown;
use crate::{bundles, hunts, requests, retention, tls};

/// Fewer than the database's connections, so that uploads never take them all.
const UPLOADS_AT_ONCE: usize = 4;
/// An inventory has many rows, and heartbeats wait while a batch of them is written.
const INVENTORIES: Batching = Batching { most_jobs: 50, ..Batching::USUAL };
/// Most of a small upload's cost is that of its statements, which a batch shares.
const SMALL_UPLOADS: Batching = Batching { most_jobs: 100, pace: Duration::from_millis(250) };
const HUNT_ANSWERS: Batching = Batching { most_jobs: 200, ..Batching::USUAL };

#[derive(clap::Args)]
pub struct Options {
    /// The address to serve on; port 0 takes any free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    pub listen: String,
    /// The address at which people and devices reach the console, if it is not the one they ask for
    #[arg(long, value_name = "URL", value_parser = hookward_wire::console_url)]
    pub public_url: Option<url::Url>,
    /// How often devices report
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = value_parser!(u32).range(1..=86_400))]
    pub heartbeat_seconds: u32,
    /// The silence after which a device is offline [default: ten heartbeats]
    #[arg(long, value_name = "SECONDS", value_parser = value_parser!(u32).range(1..))]
    offline_seconds: Option<u32>,
    /// How long a connection that has shown a credential may wait for its next request
    #[arg(long, value_name = "SECONDS", default_value_t = 100, value_parser = value_parser!(u32).range(1..=86_400))]
    idle_seconds: u32,
    /// Take a caller's address from the last entry of X-Forwarded-For, which a proxy in front must add
    #[arg(long)]
    pub behind_proxy: bool,
    /// How much one device may add to the database in a day, through this replica
    #[arg(long, value_name = "MIB", default_value_t = 200, value_parser = value_parser!(u32).range(1..))]
    device_mib_per_day: u32,
    /// Certificates to trust besides the system's, in PEM form, for outputs and the sign-on provider
    #[arg(long, value_name = "FILE", value_parser = PrivateRoots::read)]
    ca_file: Option<PrivateRoots>,
    /// Also stop when standard input closes, so that a parent that is killed leaves no console behind
    #[arg(long, hide = true)]
    pub stop_with_stdin: bool,
    #[command(flatten)]
    pub retention: retention::Options,
    #[command(flatten)]
    long_polls: long_polls::Options,
    #[command(flatten)]
    pub tls: tls::Options,
    #[command(flatten)]
    pub oidc: oidc::Options,
}

impl Options {
    pub fn idle(&self) -> Duration {
        Duration::from_secs(self.idle_seconds.into())
    }

    /// In milliseconds.
    pub fn offline_after(&self) -> i64 {
        i64::from(self.offline_seconds.unwrap_or(10 * self.heartbeat_seconds)) * SECOND
    }
}

/// What the handlers of one replica share.
pub struct Console {
    pub db: Db,
    pub options: Options,
    pub enrolments: Batcher<enrol::EnrolmentRequest, Enrolled>,
    pub heartbeats: Batcher<(Credential, ReceivedHeartbeat), HeartbeatReply>,
    pub inventories: Batcher<(Credential, Inventory), ()>,
    pub uploads: Batcher<(Credential, ParsedUpload), Uploaded>,
    pub hunt_answers: Batcher<(Credential, hunts::ReceivedAnswer), ()>,
    pub decisions: Arc<requests::DecisionNews>,
    pub bundles: bundles::BundleCache,
    pub long_polls: Arc<LongPolls>,
    pub deliverer: Arc<Deliverer>,
    outgoing: Arc<Outgoing>,
    discovery: oidc::Discovery,
    pub throttle: Throttle,
    pub quotas: Quotas,
    pub body_memory: body::BodyMemory,
    pub upload_turns: Semaphore,
    pub metrics: Metrics,
    /// Whether the last sweep reached the database.
    pub ready: AtomicBool,
    pub shutdown: Shutdown,
}

pub type App = Arc<Console>;

impl Console {
    /// Also starts the tasks that write what devices send in batches.
    pub fn new(db: Db, options: Options, metrics: Metrics) -> Self {
        let shutdown = Shutdown::default();
        let outgoing = Arc::new(Outgoing::new(options.ca_file.clone().unwrap_or_default()));
        let deliverer = Deliverer {
            db: db.clone(),
            outgoing: Arc::clone(&outgoing),
            public_url: options.public_url.clone(),
            shutdown: shutdown.clone(),
        };
        Self {
            enrolments: Batcher::start(db.clone(), enrol::apply, Batching::USUAL),
            heartbeats: Batcher::start(db.clone(), heartbeat::apply, Batching::USUAL),
            inventories: Batcher::start(db.clone(), items::receive, INVENTORIES),
            uploads: Batcher::start(db.clone(), upload::store_all, SMALL_UPLOADS),
            hunt_answers: Batcher::start(db.clone(), hunts::receive, HUNT_ANSWERS),
            decisions: Arc::default(),
            long_polls: Arc::new(LongPolls::new(&options.long_polls)),
            quotas: Quotas::new(options.device_mib_per_day),
            db,
            options,
            bundles: bundles::BundleCache::default(),
            deliverer: Arc::new(deliverer),
            outgoing,
            discovery: oidc::Discovery::default(),
            throttle: Throttle::default(),
            body_memory: body::BodyMemory::default(),
            upload_turns: Semaphore::new(UPLOADS_AT_ONCE),
            metrics,
            ready: AtomicBool::new(true),
            shutdown,
        }
    }

    pub fn relying_party(&self) -> oidc::RelyingParty<'_> {
        oidc::RelyingParty {
            options: &self.options.oidc,
            public_url: self.options.public_url.as_ref(),
            discovery: &self.discovery,
            outgoing: &self.outgoing,
        }
    }
}
