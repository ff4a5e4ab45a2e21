//! `hookward-console serve`: one replica, from its options to its last request.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use anyhow::Context;
use clap::value_parser;
use hookward_events::time::SECOND;
use hookward_wire::device::{Enrolled, HeartbeatReply};
use tokio::net::{TcpListener, TcpSocket};
use tokio::sync::{Semaphore, watch};

use crate::access::oidc;
use crate::access::shares::Shares;
use crate::access::strangers::Strangers;
use crate::db::{Batcher, Db};
use crate::fleet::identity::Credential;
use crate::fleet::report::Beat;
use crate::fleet::{enrol, heartbeat};
use crate::metrics::Metrics;
use crate::outgoing::Outgoing;
use crate::rollout::waiting;
use crate::{bundles, connections, http, outputs, retention, routes, sweep, tls};

/// How long requests in flight get to finish after a stop.
pub const GRACE: Duration = Duration::from_secs(5);
/// Fewer than the database's connections, so that uploads never take them all.
const UPLOADS_AT_ONCE: usize = 4;

#[derive(clap::Args)]
pub struct Options {
    /// The address to serve on; port 0 takes any free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    listen: String,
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
    /// Also stop when standard input closes, so that a parent that is killed leaves no console behind
    #[arg(long, hide = true)]
    stop_with_stdin: bool,
    #[command(flatten)]
    pub retention: retention::Options,
    #[command(flatten)]
    waiting: waiting::Options,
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
    pub enrolments: Batcher<enrol::Applicant, Enrolled>,
    pub heartbeats: Batcher<(Credential, Beat), HeartbeatReply>,
    pub bundles: bundles::Cache,
    pub waiting: waiting::Waiting,
    pub outgoing: Outgoing,
    pub discovery: oidc::Discovery,
    pub strangers: Strangers,
    pub shares: Shares,
    pub body_memory: http::body::Memory,
    pub upload_turns: Semaphore,
    pub metrics: Metrics,
    /// Whether the last sweep reached the database.
    pub ready: AtomicBool,
    /// Becomes true when the replica stops taking requests.
    pub stopping: watch::Sender<bool>,
}

pub type App = Arc<Console>;

impl Console {
    pub async fn stopped(&self) {
        // The sender is this console's own, so the wait cannot fail.
        drop(self.stopping.subscribe().wait_for(|stopping| *stopping).await);
    }
}

pub async fn serve(
    db: Db,
    options: Options,
    out: &mut dyn Write,
    stop: impl Future<Output = ()>,
) -> anyhow::Result<()> {
    let certificate = options.tls.certificate().await?;
    let scheme = if certificate.is_some() { "https" } else { "http" };
    let listener = bind(&options.listen).await.with_context(|| {
        format!("cannot listen on {}; give --listen a free address such as 127.0.0.1:8080", options.listen)
    })?;
    let address = listener.local_addr()?;
    let routes = routes::all();
    let app = Arc::new(Console {
        enrolments: Batcher::start(db.clone(), enrol::apply),
        heartbeats: Batcher::start(db.clone(), heartbeat::apply),
        waiting: waiting::Waiting::new(&options.waiting),
        shares: Shares::new(options.device_mib_per_day),
        db,
        options,
        bundles: bundles::Cache::default(),
        outgoing: Outgoing::default(),
        discovery: oidc::Discovery::default(),
        strangers: Strangers::default(),
        body_memory: http::body::Memory::default(),
        upload_turns: Semaphore::new(UPLOADS_AT_ONCE),
        metrics: Metrics::new(&routes),
        ready: AtomicBool::new(true),
        stopping: watch::Sender::new(false),
    });
    tokio::spawn(sweep::keep_sweeping(Arc::clone(&app)));
    tokio::spawn(waiting::keep_looking(Arc::clone(&app)));
    tokio::spawn(outputs::delivery::keep_delivering(Arc::clone(&app)));
    tokio::spawn(retention::keep_expiring(Arc::clone(&app)));
    let server = connections::Server::new(Arc::clone(&app), http::router(&app, routes), certificate);
    let server = tokio::spawn(server.run(listener));
    let announce = async { writeln!(out, "listening on {scheme}://{address}").and_then(|()| out.flush()) };
    // `stop` is polled first, so that its signal handlers are in place before anyone is told the address.
    let stop = async {
        tokio::select! { biased; () = stop => {}, () = stdin_closed(), if app.options.stop_with_stdin => {} }
        Ok(())
    };
    tokio::try_join!(biased; stop, announce)?;
    app.stopping.send_replace(true);
    if tokio::time::timeout(GRACE, server).await.is_err() {
        log::warn!("stopped with requests unanswered; their senders will repeat them");
    }
    Ok(())
}

async fn bind(address: &str) -> std::io::Result<TcpListener> {
    let address =
        tokio::net::lookup_host(address).await?.next().ok_or(std::io::ErrorKind::AddrNotAvailable)?;
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // On Windows this option would let another program take the port.
    socket.set_reuseaddr(!cfg!(windows))?;
    socket.bind(address)?;
    // A fleet comes back all at once after an outage.
    socket.listen(4096)
}

async fn stdin_closed() {
    let (closed, wait) = tokio::sync::oneshot::channel();
    // On a thread of its own, since the runtime would wait at its end for a read that never returns.
    std::thread::spawn(|| closed.send(std::io::copy(&mut std::io::stdin(), &mut std::io::sink())));
    drop(wait.await);
}

/// Ready at Ctrl-C, or at SIGTERM where there is such a thing.
pub async fn terminated() {
    #[cfg(unix)]
    if let Ok(mut term) = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate()) {
        return tokio::select! { _ = term.recv() => {}, Ok(()) = tokio::signal::ctrl_c() => {} };
    }
    if tokio::signal::ctrl_c().await.is_err() {
        std::future::pending().await
    }
}
