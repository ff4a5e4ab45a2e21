//! Runs around every handler: checks the caller, reads the body only after that, and gives every error the same
//! shape.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use axum::http::header::{self, HeaderMap, HeaderValue};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode, Uri};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use crate::access::{Access, Caller, Role};
use crate::app::App;
use crate::connections::{Connection, Source};
use crate::http::{Explained, RefusedForm, RouteKind, SentForm, header_text, identify};
use crate::limits::body;
use crate::limits::quotas::OpenRequest;
use crate::limits::throttle::EntryPoint;
use crate::problem::{self, Code, Problem, Result};
use crate::{api, pages};

const DEADLINE: Duration = Duration::from_secs(120);
/// The most of a form that is kept to be shown again.
const FORM_BYTES: usize = 256 * 1024;

/// Pages run no script and load nothing from elsewhere, so even text that was not escaped could do no harm.
const PAGE_POLICY: &str = "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

#[derive(Clone)]
pub struct Guard {
    pub app: App,
    pub number: usize,
    pub access: Access,
    pub body_bytes: usize,
    pub kind: RouteKind,
}

pub async fn run(State(guard): State<Guard>, request: Request, next: Next) -> Response {
    let began = Instant::now();
    let (mut parts, body) = request.into_parts();
    let back_to = (guard.kind == RouteKind::Page && parts.method == Method::GET).then(|| parts.uri.clone());
    let admitted = guard.admit(&mut parts, body.size_hint().exact()).await;
    let caller = parts.extensions.get::<Caller>().cloned();
    let has_body = !body.is_end_stream();
    let handled = match admitted {
        Ok(_open_request) => {
            let handled = tokio::time::timeout(DEADLINE, guard.handle(parts, body, next)).await;
            handled.unwrap_or_else(|_| Err(too_long()))
        }
        Err(refusal) => {
            if guard.access == Access::Enrolment {
                api::device::note_refused_token(&guard.app, body, &refusal).await;
            }
            Err(refusal)
        }
    };
    let is_body_unread = has_body && handled.is_err();
    let mut response = handled.into_response();
    let sent_form = response.extensions_mut().remove::<SentForm>();
    let is_ours = response.extensions().get::<Problem>().is_some()
        || response.extensions().get::<Explained>().is_some();
    if response.status().is_client_error() && !is_ours {
        response = guard.reword(response).await.into_response();
    }
    guard.app.metrics.request(guard.number, response.status(), began.elapsed());
    let problem = response.extensions().get::<Problem>().cloned();
    if let Some(problem) = &problem
        && guard.kind == RouteKind::Page
    {
        response = pages::failure(problem, caller.as_ref(), back_to.as_ref());
        if let Some(form) = sent_form {
            let is_stale = problem.status == StatusCode::CONFLICT;
            response.extensions_mut().insert(RefusedForm { form, reason: problem.message.clone(), is_stale });
        }
    }
    if response.status() == StatusCode::TOO_MANY_REQUESTS || problem.is_some_and(|own| own.asks_to_wait()) {
        // A device delays its next heartbeat by this much. It is at most one interval, so that the device is not
        // marked offline.
        let retry_after = problem::retry_after(guard.app.options.heartbeat_seconds);
        response.headers_mut().insert(header::RETRY_AFTER, retry_after);
    }
    if is_body_unread {
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    finish(response, guard.kind)
}

fn is_form(headers: &HeaderMap) -> bool {
    header_text(headers, "content-type")
        .is_some_and(|kind| kind.starts_with("application/x-www-form-urlencoded"))
}

fn too_long() -> Problem {
    Problem::new(Code::Timeout, "The request took too long.")
}

pub async fn not_found(uri: Uri) -> Response {
    let problem = Problem::not_found(format!("address {}", uri.path()));
    if uri.path().starts_with("/api/") {
        finish(problem.into_response(), RouteKind::Api)
    } else {
        finish(pages::failure(&problem, None, None), RouteKind::Page)
    }
}

fn finish(mut response: Response, kind: RouteKind) -> Response {
    let unauthorized = response.status() == StatusCode::UNAUTHORIZED;
    let headers = response.headers_mut();
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    if unauthorized {
        headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    if kind == RouteKind::Page {
        headers.entry(header::CONTENT_SECURITY_POLICY).or_insert(HeaderValue::from_static(PAGE_POLICY));
        headers.insert(header::REFERRER_POLICY, HeaderValue::from_static("same-origin"));
    }
    response
}

/// Browsers say which site a request comes from. Other clients do not, but they also send no cookie by themselves, so
/// another site cannot forge a request through them.
fn is_cross_site(headers: &HeaderMap) -> bool {
    match (header_text(headers, "sec-fetch-site"), header_text(headers, "origin")) {
        (Some(site), _) => !matches!(site, "same-origin" | "none"),
        (None, Some(origin)) => {
            origin.split_once("://").map(|(_, host)| host) != header_text(headers, "host")
        }
        (None, None) => false,
    }
}

impl Guard {
    /// Checks the caller from the headers alone. A device's request counts against its quota until the result is
    /// dropped.
    async fn admit(&self, parts: &mut Parts, declared_bytes: Option<u64>) -> Result<Option<OpenRequest<'_>>> {
        if !parts.method.is_safe() && is_cross_site(&parts.headers) {
            let message = "Another site sent this request. Open the console itself and try again.";
            return Err(Problem::new(Code::CrossSite, message));
        }
        let app = &self.app;
        let connection = parts.extensions.get::<Arc<Connection>>().cloned();
        let connection =
            connection.ok_or_else(|| Problem::unavailable(anyhow::anyhow!("a request has no connection")))?;
        let source = self.source(&parts.headers, &connection);
        parts.extensions.insert(source);
        let mut open_request = None;
        match self.access {
            Access::Open => return Ok(None),
            Access::Enrolment => identify::enrolment(app, source, &parts.headers).await?,
            Access::Role(needed) => {
                let caller = identify::caller(app, source, &parts.headers).await?;
                parts.extensions.insert(caller.clone());
                permit(&caller, needed)?;
            }
            Access::Device(traffic) => {
                let credential = identify::device(app, source, &parts.headers, traffic).await?;
                let body_bytes = body::most_bytes(declared_bytes, self.body_bytes)?;
                open_request = Some(app.quotas.admit(&credential, traffic, body_bytes)?);
                parts.extensions.insert(credential);
            }
        }
        connection.mark_authenticated();
        Ok(open_request)
    }

    fn source(&self, headers: &HeaderMap, connection: &Connection) -> Source {
        if self.app.options.behind_proxy {
            identify::forwarded_for(headers).unwrap_or(connection.source)
        } else {
            connection.source
        }
    }

    /// Reads the body and runs the handler. `Err` means that the body could not be read.
    async fn handle(&self, mut parts: Parts, body: Body, next: Next) -> Result<Response> {
        if parts.method.is_safe() {
            return Ok(next.run(Request::from_parts(parts, Body::empty())).await);
        }
        let pool = self
            .app
            .body_memory
            .pool(self.access, body::most_bytes(body.size_hint().exact(), self.body_bytes)?);
        let (bytes, _memory) = body::read(body, self.body_bytes, pool).await?;
        let secret = identify::bearer(&parts.headers).unwrap_or_default().to_owned();
        let mut sent_form = None;
        if self.kind == RouteKind::Page && is_form(&parts.headers) && bytes.len() <= FORM_BYTES {
            let form = SentForm::read(parts.uri.path(), &bytes);
            parts.extensions.insert(form.clone());
            sent_form = Some(form);
        }
        let mut response = next.run(Request::from_parts(parts, bytes.into())).await;
        if let Some(form) = sent_form {
            response.extensions_mut().insert(form);
        }
        // Enrolments, heartbeats and uploads skip the look-up if their credential passed before. If their batch has now
        // refused it, the next request must be looked up again.
        if matches!(response.status(), StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            match self.access {
                Access::Enrolment => self.app.throttle.forget(EntryPoint::Enrolment, &secret),
                Access::Device(_) => self.app.throttle.forget(EntryPoint::Device, &secret),
                _ => {}
            }
        }
        Ok(response)
    }

    /// Turns the framework's refusal of a body or a path into one of ours.
    async fn reword(&self, response: Response) -> Problem {
        let said = axum::body::to_bytes(response.into_body(), self.body_bytes * 8).await.unwrap_or_default();
        Problem::invalid(hookward_events::text::cut(&String::from_utf8_lossy(&said), 500))
    }
}

fn permit(caller: &Caller, needed: Role) -> Result<()> {
    if caller.may(needed) {
        return Ok(());
    }
    let message = format!("This takes the role {needed}, and {} has the role {}.", caller.name, caller.role);
    Err(Problem::new(Code::Forbidden, message))
}
