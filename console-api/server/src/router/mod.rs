//! Joins the routes of the API and the dashboard, and puts the guard in front of each.

mod guard;
mod redisplay;

use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;

use crate::app::App;
use crate::http::Route;
use crate::problem::{Code, Problem};
use crate::{api, pages};

pub fn routes() -> Vec<Route> {
    let mut routes = api::routes();
    routes.extend(pages::routes());
    routes
}

pub fn build(app: &App, routes: Vec<Route>) -> Router {
    let add = |router: Router<App>, (number, route): (usize, Route)| {
        let Route { access, body_bytes, .. } = route;
        let guard = guard::Guard { app: Arc::clone(app), number, access, body_bytes, kind: route.kind() };
        // The guard reads the body, within the route's own limit.
        let guarded = (DefaultBodyLimit::disable(), axum::middleware::from_fn_with_state(guard, guard::run));
        router.route(&route.path, route.handler.route_layer(guarded))
    };
    let wrong_method = async || Problem::new(Code::WrongMethod, "That address does not take this method.");
    let router = routes.into_iter().enumerate().fold(Router::new(), add);
    let router = router
        .fallback(guard::not_found)
        .method_not_allowed_fallback(wrong_method)
        .with_state(Arc::clone(app));
    router.clone().layer(axum::middleware::from_fn_with_state(router, redisplay::run))
}
