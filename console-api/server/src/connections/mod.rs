//! Accepts connections and sees that each one ends, so that the console needs no proxy in front of it.

mod stall;
mod tracker;

use std::io::ErrorKind;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::{HeaderValue, Request, header};
use futures_util::TryFutureExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::time::{sleep_until, timeout};
use tokio_rustls::TlsAcceptor;

use self::stall::WriteTimeout;
use self::tracker::Tracker;
use crate::shutdown::Shutdown;

pub use self::tracker::{Connection, Source};

const HANDSHAKE: Duration = Duration::from_secs(10);
/// From this age, an anonymous connection is closed after its next reply, so that a busy one is not cut off in the
/// middle of a request.
const ANONYMOUS_LAST_REPLY: Duration = Duration::from_secs(10);
/// At this age an anonymous connection is closed, if no request is under way on it.
const ANONYMOUS_IDLE: Duration = Duration::from_secs(20);
/// At this age it is closed in any case.
const ANONYMOUS_LIFETIME: Duration = Duration::from_secs(30);
const WRITE_STALL: Duration = Duration::from_secs(20);
const LINGER: Duration = Duration::from_secs(5);
/// The most that a request's line and headers may take.
const HEAD_BYTES: usize = 32 * 1024;

/// How many connections a replica can hold. Some files are left for its database and its outputs.
pub fn capacity() -> usize {
    let files = rlimit::increase_nofile_limit(u64::MAX).unwrap_or(u64::MAX);
    let reserved = (files / 4).clamp(48, 256);
    usize::try_from(files.saturating_sub(reserved).max(8)).unwrap_or(usize::MAX)
}

pub struct Server {
    idle_timeout: Duration,
    shutdown: Shutdown,
    router: TowerToHyperService<Router>,
    certificate: Option<watch::Receiver<TlsAcceptor>>,
    tracker: Arc<Tracker>,
}

impl Server {
    pub fn new(
        router: Router,
        certificate: Option<watch::Receiver<TlsAcceptor>>,
        idle_timeout: Duration,
        shutdown: Shutdown,
    ) -> Arc<Self> {
        let router = TowerToHyperService::new(router);
        Arc::new(Self { idle_timeout, shutdown, router, certificate, tracker: Tracker::new(capacity()) })
    }

    /// Serves until the replica stops, and then until the requests under way are answered.
    pub async fn run(self: Arc<Self>, listener: TcpListener) {
        tokio::select! {
            () = self.keep_accepting(listener) => {}
            () = self.shutdown.wait() => {}
        }
        self.tracker.all_closed().await;
    }

    async fn keep_accepting(self: &Arc<Self>, listener: TcpListener) {
        for number in 0.. {
            match listener.accept().await {
                Ok((socket, peer)) => {
                    let connection = self.tracker.admit(Source::of(peer.ip()), number).await;
                    tokio::spawn(Arc::clone(self).serve_until_closed(socket, Arc::new(connection)));
                }
                Err(cause) if cause.kind() == ErrorKind::ConnectionAborted => {}
                Err(cause) => {
                    log::debug!("cannot accept a connection: {cause}");
                    self.tracker.make_room().await;
                }
            }
        }
    }

    async fn serve_until_closed(self: Arc<Self>, socket: TcpStream, connection: Arc<Connection>) {
        tokio::select! {
            () = self.serve_socket(socket, &connection) => {}
            () = connection.evicted() => {}
            () = still_anonymous(&connection, ANONYMOUS_LIFETIME) => {}
        }
    }

    async fn serve_socket(&self, mut socket: TcpStream, connection: &Arc<Connection>) {
        drop(socket.set_nodelay(true));
        let stream = WriteTimeout::new(&mut socket, WRITE_STALL);
        let acceptor = self.certificate.as_ref().map(|newest| newest.borrow().clone());
        let ended = match acceptor {
            None => self.serve_http(stream, connection).await,
            // On the heap, so that a connection without TLS does not carry its state.
            Some(acceptor) => match timeout(HANDSHAKE, Box::pin(acceptor.accept(stream))).await {
                Ok(Ok(stream)) => self.serve_http(Box::new(stream), connection).await,
                _ => return,
            },
        };
        if ended.is_err() {
            return;
        }
        // Closing a socket that has unread input resets it, and the client may lose the reply. A device
        // that is refused before its body is read must still learn why.
        let mut nowhere = tokio::io::sink();
        tokio::select! {
            _ = timeout(LINGER, tokio::io::copy(&mut socket, &mut nowhere)) => {}
            () = self.shutdown.wait() => {}
        }
    }

    async fn serve_http(
        &self,
        stream: impl AsyncRead + AsyncWrite + Unpin,
        connection: &Arc<Connection>,
    ) -> hyper::Result<()> {
        let service = service_fn(|mut request: Request<Incoming>| {
            request.extensions_mut().insert(Arc::clone(connection));
            self.router.call(request).map_ok(|mut response| {
                if !self.may_stay_open(connection) {
                    response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
                }
                response
            })
        });
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(self.idle_timeout).max_buf_size(HEAD_BYTES);
        let mut requests = pin!(http.serve_connection(TokioIo::new(stream), service));
        tokio::select! {
            ended = requests.as_mut() => return ended,
            () = self.shutdown.wait() => {}
            () = still_anonymous(connection, ANONYMOUS_IDLE) => {}
        }
        requests.as_mut().graceful_shutdown();
        requests.await
    }

    fn may_stay_open(&self, connection: &Connection) -> bool {
        if connection.is_authenticated() {
            self.tracker.has_room_to_idle()
        } else {
            connection.opened_at.elapsed() < ANONYMOUS_LAST_REPLY
        }
    }
}

/// Ready when the connection reaches `age` without a valid credential, and otherwise never.
async fn still_anonymous(connection: &Connection, age: Duration) {
    sleep_until((connection.opened_at + age).into()).await;
    if connection.is_authenticated() {
        std::future::pending().await
    }
}
