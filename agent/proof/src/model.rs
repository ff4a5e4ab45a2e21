//! The scripted model's server, on a free loopback port.

use std::io;
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::Router;
use axum::body::Bytes;
use axum::extract::DefaultBodyLimit;
use axum::http::{StatusCode, Uri, header};
use axum::response::IntoResponse;
use hookward_adapters::run::{Script, Wire};
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};

/// A request holds the agent's whole system prompt and its tools' schemas, a few hundred kilobytes.
const REQUEST_BYTES: usize = 16 * 1024 * 1024;

/// Serves until it is dropped.
pub struct Model {
    pub url: String,
    script: Arc<Mutex<Script>>,
    _runtime: Runtime,
}

impl Model {
    pub fn start(wire: Wire) -> io::Result<Self> {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let listener = runtime.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, 0)))?;
        let url = format!("http://{}", listener.local_addr()?);
        let script = Arc::<Mutex<Script>>::default();
        let shared = Arc::clone(&script);
        let answer = move |uri: Uri, body: Bytes| async move {
            // A GET has no body.
            let request: Value = serde_json::from_slice(&body).unwrap_or_default();
            match wire.answer(uri.path(), &request, &mut lock(&shared)) {
                Some(answer) => ([(header::CONTENT_TYPE, answer.content_type)], answer.body).into_response(),
                None => (StatusCode::NOT_FOUND, "{}").into_response(),
            }
        };
        let routes = Router::new().fallback(answer).layer(DefaultBodyLimit::max(REQUEST_BYTES));
        runtime.spawn(axum::serve(listener, routes).into_future());
        Ok(Self { url, script, _runtime: runtime })
    }

    /// Plays `script` from now on, and gives back the one before.
    pub fn swap(&self, script: Script) -> Script {
        std::mem::replace(&mut lock(&self.script), script)
    }
}

fn lock(script: &Mutex<Script>) -> MutexGuard<'_, Script> {
    script.lock().unwrap_or_else(PoisonError::into_inner)
}
