//! Stands on loopback for whatever an output sends to, and keeps each request.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, StatusCode, Uri};
use serde_json::Value;

use super::eventually;

#[derive(Clone, serde::Serialize)]
pub struct Received {
    pub path: String,
    pub headers: BTreeMap<String, String>,
    pub body: String,
    /// What it was answered.
    pub status: u16,
}

impl Received {
    /// Each line of the body.
    pub fn json(&self) -> Vec<Value> {
        self.body.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

pub struct Receiver {
    pub url: String,
    requests: Arc<Mutex<Vec<Received>>>,
    _runtime: tokio::runtime::Runtime,
}

impl Receiver {
    /// Adds an output of that kind and name that sends here.
    pub fn subscribe(&self, console: &super::Console, kind: &str) {
        let secret = if kind == "webhook" { "whsec_c2lnbmluZyBrZXkgb2YgdGhlIHRlc3RzIGFsb25l" } else { "" };
        let output = serde_json::json!({"name": kind, "kind": kind, "url": self.url, "secret": secret});
        assert_eq!(console.post("/api/v1/outputs", output).status, 204);
    }

    /// `status` answers a body. A failure's reply repeats the request's address and headers.
    pub fn start(status: impl Fn(&str) -> u16 + Clone + Send + Sync + 'static) -> Self {
        Self::answering(move |body| (status(body), None))
    }

    /// `answer` gives the status for a body, and the reply's text if that is not to be the usual one.
    pub fn answering(
        answer: impl Fn(&str) -> (u16, Option<&'static str>) + Clone + Send + Sync + 'static,
    ) -> Self {
        let requests = Arc::<Mutex<Vec<Received>>>::default();
        let kept = Arc::clone(&requests);
        let handler = move |uri: Uri, headers: HeaderMap, body: String| async move {
            let (status, text) = answer(&body);
            let reply = match (text, status, uri.path()) {
                (Some(text), ..) => text.to_owned(),
                (None, 200, "/services/collector/event") => r#"{"text":"Success","code":0}"#.to_owned(),
                (None, 200, "/v1/logs") => "{}".to_owned(),
                (None, 200, _) => "ok".to_owned(),
                _ => format!("{uri} {headers:?}"),
            };
            let headers =
                headers.iter().map(|(name, value)| (name.to_string(), value.to_str().unwrap().into()));
            let received = Received { path: uri.to_string(), headers: headers.collect(), body, status };
            kept.lock().unwrap().push(received);
            (StatusCode::from_u16(status).unwrap(), reply)
        };
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        runtime.spawn(axum::serve(listener, axum::Router::new().fallback(handler)).into_future());
        Self { url, requests, _runtime: runtime }
    }

    pub fn requests(&self) -> Vec<Received> {
        self.requests.lock().unwrap().clone()
    }

    /// The requests that it answered with 200.
    pub fn taken(&self) -> Vec<Received> {
        self.requests.lock().unwrap().iter().filter(|request| request.status == 200).cloned().collect()
    }

    /// The lines of those, once there are at least `count`.
    #[track_caller]
    pub fn lines(&self, count: usize) -> Vec<Value> {
        let lines = || self.taken().iter().flat_map(Received::json).collect::<Vec<_>>();
        eventually("the records arrive", || lines().len() >= count);
        lines()
    }
}
