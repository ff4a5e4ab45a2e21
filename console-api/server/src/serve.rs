//! `hookward-console serve`: one replica, from its options to its last request.

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use tokio::net::{TcpListener, TcpSocket};

use crate::app::{Console, Options};
use crate::db::Db;
use crate::metrics::Metrics;
use crate::rollout::long_polls;
use crate::{connections, outputs, requests, retention, router, sweep};

/// How long requests in flight get to finish after a stop.
pub const GRACE: Duration = Duration::from_secs(5);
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
    let routes = router::routes();
    let metrics = Metrics::new(routes.iter().map(|route| (&route.method, route.path.as_str())));
    let app = Arc::new(Console::new(db, options, metrics));
    tokio::spawn(sweep::keep_sweeping(Arc::clone(&app)));
    tokio::spawn(long_polls::keep_reading_plan(Arc::clone(&app.long_polls), app.db.clone()));
    tokio::spawn(requests::keep_watching(Arc::clone(&app.decisions), app.db.clone()));
    tokio::spawn(outputs::delivery::keep_delivering(Arc::clone(&app.deliverer)));
    tokio::spawn(retention::keep_expiring(app.db.clone(), app.options.retention));
    let router = router::build(&app, routes);
    let server = connections::Server::new(router, certificate, app.options.idle(), app.shutdown.clone());
    let server = tokio::spawn(server.run(listener));
    let announce = async { writeln!(out, "listening on {scheme}://{address}").and_then(|()| out.flush()) };
    // `stop` is polled first, so that its signal handlers are in place before anyone is told the address.
    let stop = async {
        tokio::select! { biased; () = stop => {}, () = stdin_closed(), if app.options.stop_with_stdin => {} }
        Ok(())
    };
    tokio::try_join!(biased; stop, announce)?;
    app.shutdown.begin();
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
