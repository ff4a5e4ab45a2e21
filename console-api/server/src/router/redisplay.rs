//! Answers a form that was refused with the page that it is on, so that the reason is shown beside what was typed.

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{Method, StatusCode, Uri};
use axum::middleware::Next;
use axum::response::Response;
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;

use crate::connections::Connection;
use crate::http::{RefusedForm, SentForm};

/// The page is asked for with the caller's own headers, so the guard checks it as any other request.
pub async fn run(State(routes): State<Router>, request: Request, next: Next) -> Response {
    if request.method() != Method::POST || request.uri().path().starts_with("/api/") {
        return next.run(request).await;
    }
    let mut for_page = Request::new(Body::empty());
    *for_page.headers_mut() = request.headers().clone();
    if let Some(connection) = request.extensions().get::<Arc<Connection>>() {
        for_page.extensions_mut().insert(Arc::clone(connection));
    }
    let mut refusal = next.run(request).await;
    let Some(refused) = refusal.extensions_mut().remove::<RefusedForm>() else { return refusal };
    let Some(address) = page_of(&refused.form) else { return refusal };
    *for_page.uri_mut() = address;
    for_page.extensions_mut().insert(refused);
    let Ok(mut page) = TowerToHyperService::new(routes).call(for_page).await;
    if page.status() != StatusCode::OK {
        return refusal;
    }
    *page.status_mut() = refusal.status();
    page
}

fn page_of(form: &SentForm) -> Option<Uri> {
    let address = form.value(SentForm::PAGE)?;
    let is_page = address.starts_with('/') && !address.starts_with("/api/") && !address.starts_with("/login");
    if is_page { address.parse().ok() } else { None }
}
