//! The receiver: OTLP/HTTP and the ingest API, on a loopback port that any local process can reach.

mod request;
mod routes;

use std::any::Any;
use std::collections::BTreeMap;
use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use hookward_events::Event;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde_json::Value;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, oneshot};

use crate::{MESSAGE_BYTES, lock};

/// Where exporters send by default, and where the installer points them.
pub const ADDRESS: &str = "127.0.0.1:4318";
/// The descriptors are the daemon's, whose hooks need theirs.
const CONNECTIONS: usize = 64;
const TIME_PER_CONNECTION: Duration = Duration::from_secs(15);
const BYTES_IN_FLIGHT: usize = 2 * MESSAGE_BYTES;
const WORKERS: usize = 2;

/// How many times each thing has happened, by name.
pub type Counts = BTreeMap<String, u64>;

/// What the receiver hands its input to. It is called on threads that may block.
pub trait Pipeline: Send + Sync + 'static {
    /// Waits until there is memory to work on a body of this size, which is the caller's until the result is dropped.
    fn wait_for_turn(&self, bytes: usize) -> Result<Box<dyn Any>>;
    /// Judges and stores what an export held.
    fn take_logs(&self, events: Vec<Event>) -> Result<()>;
    /// The answer to one event, which has an `error` if the event could not be read.
    fn take_event(&self, json: &[u8]) -> Result<Value>;
    fn add_counts(&self, counts: &Counts);
}

/// Listens until it is dropped.
pub struct Receiver {
    pub address: SocketAddr,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

struct Shared {
    pipeline: Arc<dyn Pipeline>,
    counts: Mutex<Counts>,
    bytes: Arc<Semaphore>,
    requests: Allowance,
    events: Allowance,
}

impl Receiver {
    pub fn start(address: SocketAddr, pipeline: Arc<dyn Pipeline>) -> Result<Self> {
        ensure!(
            address.ip().is_loopback(),
            "cannot listen on {address}: the receiver checks no credentials, so it takes only a loopback address"
        );
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .max_blocking_threads(WORKERS)
            .build()?;
        let listener = runtime.block_on(TcpListener::bind(address)).with_context(|| {
            format!("cannot receive OTLP on {address}. If another collector has that port, stop it")
        })?;
        let address = listener.local_addr()?;
        let shared = Arc::new(Shared {
            pipeline,
            counts: Mutex::default(),
            bytes: Arc::new(Semaphore::new(BYTES_IN_FLIGHT)),
            requests: Allowance::per_minute(6_000),
            events: Allowance::per_minute(30_000),
        });
        let (stop, stopped) = oneshot::channel();
        let thread = thread::Builder::new().name("receiver".into()).spawn(move || {
            runtime.spawn(accept(listener, shared.clone()));
            runtime.spawn(keep_counts(shared.clone()));
            let _ = runtime.block_on(stopped);
            drop(runtime);
            shared.save_counts();
        })?;
        Ok(Self { address, running: Some((stop, thread)) })
    }
}

impl Drop for Receiver {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

async fn accept(listener: TcpListener, shared: Arc<Shared>) {
    let places = Arc::new(Semaphore::new(CONNECTIONS));
    // Past the limit, connections wait in the system's queue, and cost us nothing.
    while let Ok(place) = places.clone().acquire_owned().await {
        match listener.accept().await {
            Ok((stream, _)) => {
                let shared = shared.clone();
                tokio::spawn(async move {
                    serve(stream, shared).await;
                    drop(place);
                });
            }
            // Out of descriptors, most likely, which passes.
            Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
        }
    }
}

/// One request for each connection, so that one deadline bounds both.
async fn serve(stream: TcpStream, shared: Arc<Shared>) {
    let service = service_fn(|request| {
        let shared = shared.clone();
        async move { Ok::<_, Infallible>(routes::answer(request, shared).await) }
    });
    let mut http = http1::Builder::new();
    http.keep_alive(false).half_close(true).max_buf_size(64 << 10);
    let served =
        tokio::time::timeout(TIME_PER_CONNECTION, http.serve_connection(TokioIo::new(stream), service));
    if !matches!(served.await, Ok(Ok(()))) {
        shared.count("http_refused", 1);
    }
}

/// Counts are saved together, so that a flood of refusals is no flood of writes.
async fn keep_counts(shared: Arc<Shared>) {
    loop {
        tokio::time::sleep(Duration::from_secs(1)).await;
        if !lock(&shared.counts).is_empty() {
            let shared = shared.clone();
            let _ = tokio::task::spawn_blocking(move || shared.save_counts()).await;
        }
    }
}

impl Shared {
    fn count(&self, name: &str, number: usize) {
        if number > 0 {
            *lock(&self.counts).entry(name.to_owned()).or_default() += number as u64;
        }
    }

    fn save_counts(&self) {
        let counts = std::mem::take(&mut *lock(&self.counts));
        self.pipeline.add_counts(&counts);
    }
}

/// A rate, of which a whole minute's worth may be spent at once.
struct Allowance {
    per_minute: f64,
    left: Mutex<(f64, Instant)>,
}

impl Allowance {
    fn per_minute(number: u32) -> Self {
        Self { per_minute: number.into(), left: Mutex::new((number.into(), Instant::now())) }
    }

    fn spend(&self, number: usize, now: Instant) -> bool {
        let (left, since) = &mut *lock(&self.left);
        let earned = now.saturating_duration_since(*since).as_secs_f64() * self.per_minute / 60.0;
        *left = (*left + earned).min(self.per_minute);
        *since = now.max(*since);
        let enough = *left >= number as f64;
        if enough {
            *left -= number as f64;
        }
        enough
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spent_allowance_comes_back_with_time_and_is_never_saved_up() {
        let allowance = Allowance::per_minute(60);
        let start = Instant::now();
        let after = |seconds| start + Duration::from_secs(seconds);
        assert!(allowance.spend(60, start));
        assert!(!allowance.spend(1, start));
        assert!(!allowance.spend(11, after(10)) && allowance.spend(10, after(10)));
        assert!(!allowance.spend(61, after(3600)) && allowance.spend(60, after(3600)));
    }
}
