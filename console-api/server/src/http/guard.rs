//! Stands before every route: checks the caller, bounds the request, and gives every error one shape.

use std::time::{Duration, Instant};

use axum::extract::{Request, State};
use axum::http::header::{self, HeaderMap, HeaderValue};
use axum::http::{Method, StatusCode, Uri};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use hookward_events::time;

use super::Access;
use crate::access::{Caller, Role, sessions, tokens};
use crate::fleet::identity::Credential;
use crate::pages;
use crate::problem::{Problem, Result};
use crate::serve::App;

const DEADLINE: Duration = Duration::from_secs(120);

/// Pages run no script and load nothing from elsewhere, so text that slipped its escaping could do nothing.
const PAGE_POLICY: &str = "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

/// Marks a refusal whose handler has made its own page for it.
#[derive(Clone)]
pub struct Explained;

#[derive(Clone)]
pub struct Gate {
    pub app: App,
    pub number: usize,
    pub access: Access,
    pub body_bytes: usize,
    pub is_page: bool,
}

pub async fn guard(State(gate): State<Gate>, mut request: Request, next: Next) -> Response {
    let began = Instant::now();
    let back_to = (gate.is_page && request.method() == Method::GET).then(|| request.uri().clone());
    let admitted = gate.admit(&mut request).await;
    let caller = request.extensions().get::<Caller>().cloned();
    let mut response = match admitted {
        Err(problem) => problem.into_response(),
        Ok(()) => tokio::time::timeout(DEADLINE, next.run(request)).await.unwrap_or_else(|_| {
            Problem::new(StatusCode::REQUEST_TIMEOUT, "timeout", "The request took too long.").into_response()
        }),
    };
    let is_ours = response.extensions().get::<Problem>().is_some()
        || response.extensions().get::<Explained>().is_some();
    if response.status().is_client_error() && !is_ours {
        response = gate.reword(response).await.into_response();
    }
    gate.app.metrics.request(gate.number, response.status(), began.elapsed());
    match response.extensions().get::<Problem>() {
        Some(problem) if gate.is_page => {
            finish(pages::failure(problem, caller.as_ref(), back_to.as_ref()), true)
        }
        _ => finish(response, gate.is_page),
    }
}

pub async fn not_found(uri: Uri) -> Response {
    let problem = Problem::not_found(format!("address {}", uri.path()));
    if uri.path().starts_with("/api/") {
        finish(problem.into_response(), false)
    } else {
        finish(pages::failure(&problem, None, None), true)
    }
}

fn finish(mut response: Response, is_page: bool) -> Response {
    let unauthorized = response.status() == StatusCode::UNAUTHORIZED;
    let headers = response.headers_mut();
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    if unauthorized {
        headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    if is_page {
        headers.entry(header::CONTENT_SECURITY_POLICY).or_insert(HeaderValue::from_static(PAGE_POLICY));
        headers.insert(header::REFERRER_POLICY, HeaderValue::from_static("same-origin"));
    }
    response
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

pub fn bearer(headers: &HeaderMap) -> Result<&str> {
    let given = text(headers, "authorization").and_then(|value| value.split_once(' '));
    given
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map(|(_, token)| token.trim())
        .ok_or_else(|| {
            Problem::new(
                StatusCode::UNAUTHORIZED,
                "unauthenticated",
                "Send a token as `Authorization: Bearer TOKEN`.",
            )
        })
}

/// Whether the browser's connection is encrypted, if only as far as a proxy.
pub fn is_https(app: &App, headers: &HeaderMap) -> bool {
    app.options.tls.is_on()
        || app.options.public_url.as_ref().is_some_and(|url| url.scheme() == "https")
        || text(headers, "x-forwarded-proto") == Some("https")
}

/// A browser says which site a request comes from; other clients carry no cookie unasked.
fn is_cross_site(headers: &HeaderMap) -> bool {
    match (text(headers, "sec-fetch-site"), text(headers, "origin")) {
        (Some(site), _) => !matches!(site, "same-origin" | "none"),
        (None, Some(origin)) => origin.split_once("://").map(|(_, host)| host) != text(headers, "host"),
        (None, None) => false,
    }
}

impl Gate {
    async fn admit(&self, request: &mut Request) -> Result<()> {
        if !request.method().is_safe() && is_cross_site(request.headers()) {
            let message = "Another site sent this request. Open the console itself and try again.";
            return Err(Problem::new(StatusCode::FORBIDDEN, "cross_site", message));
        }
        match self.access {
            Access::Open | Access::Enrolment => {}
            Access::Role(needed) => {
                let caller = self.caller(request.headers()).await?;
                request.extensions_mut().insert(caller.clone());
                permit(&caller, needed)?;
            }
            Access::Device | Access::DeviceInBatch => {
                let credential = Credential::parse(bearer(request.headers())?)?;
                self.app.limits.spend(&credential.hash, 1, time::now())?;
                if self.access == Access::Device {
                    let presented = credential.clone();
                    self.app.db.read(move |tx| presented.verify(tx)).await?;
                }
                request.extensions_mut().insert(credential);
            }
        }
        let declared =
            text(request.headers(), "content-length").and_then(|length| length.parse::<usize>().ok());
        if declared.is_some_and(|length| length > self.body_bytes) { Err(self.too_large()) } else { Ok(()) }
    }

    async fn caller(&self, headers: &HeaderMap) -> Result<Caller> {
        match (bearer(headers).map(str::to_owned), sessions::presented(headers)) {
            (Ok(token), _) => self.app.db.read(move |tx| Ok(tokens::verify(tx, &token)?.caller())).await,
            (Err(missing), None) => Err(missing),
            (Err(missing), Some(session)) => {
                self.app.db.read(move |tx| sessions::find(tx, &session)).await?.ok_or(missing)
            }
        }
    }

    fn too_large(&self) -> Problem {
        Problem::too_large(format!(
            "This route takes a body of at most {} KiB. Nothing was stored.",
            self.body_bytes / 1024
        ))
    }

    /// Turns the framework's refusal of a body or a path into one of ours.
    async fn reword(&self, response: Response) -> Problem {
        if response.status() == StatusCode::PAYLOAD_TOO_LARGE {
            return self.too_large();
        }
        let said = axum::body::to_bytes(response.into_body(), self.body_bytes * 8).await.unwrap_or_default();
        Problem::invalid(hookward_events::text::cut(&String::from_utf8_lossy(&said), 500))
    }
}

fn permit(caller: &Caller, needed: Role) -> Result<()> {
    if caller.may(needed) {
        return Ok(());
    }
    let message = format!("This takes the role {needed}, and {} has the role {}.", caller.name, caller.role);
    Err(Problem::new(StatusCode::FORBIDDEN, "forbidden", message))
}
