//! The queue of developers' requests for exceptions.

use hookward_wire::request::RequestStatus;
use maud::{Markup, html};

use super::listing::Table;
use super::visit::Visit;
use super::{findings, ui};
use crate::access::VIEWER;
use crate::db::Tx;
use crate::http::{Params, Route};
use crate::problem::Result;
use crate::requests::recurring::{self, LEAST_APPROVALS, WITHIN_DAYS};
use crate::requests::{self, RequestFilter, RequestView};

pub fn routes() -> Vec<Route> {
    vec![Route::get("/requests", VIEWER, page)]
}

/// Nothing while no request waits.
pub fn waiting_notice(tx: &Tx, now: i64) -> Result<Markup> {
    let waiting = requests::pending_count(tx, now)?;
    Ok(html! {
        @if waiting > 0 {
            p.notice.warn { "Waiting for a decision: " a href="/requests?status=pending" { (ui::counted(waiting, "request")) } "." }
        }
    })
}

async fn page(visit: Visit, Params(filter): Params<RequestFilter>) -> Result<Markup> {
    visit.page("Requests", move |tx, visit| body(tx, visit, &filter)).await
}

fn body(tx: &Tx, visit: &Visit, filter: &RequestFilter) -> Result<Markup> {
    let fields = html! {
        (visit.search("q", "Search", "Command, rule, reason, user or owner"))
        (visit.any_of("status", "Status", RequestStatus::ALL))
        (visit.date("since", "First day"))
        (visit.date("last_day", "Last day"))
    };
    let empty = if visit.is_filtered() {
        "No request matches these filters."
    } else {
        "Nobody has asked yet. Where the policy has console_may_approve, a deny tells the developer how."
    };
    let table = Table { thing: "request", empty, headings: &["Status", "Blocked call", "Device", "Asked"] };
    Ok(html! {
        (ui::heading("Requests", visit.csv("requests")))
        @if filter.status != [RequestStatus::Pending] { (waiting_notice(tx, visit.now)?) }
        (visit.filters(fields, &findings::linked_filters(tx, visit)?))
        (visit.list(tx, filter, table, |view| row(view, visit.now))?)
        (recurring_card(tx, visit.now)?)
    })
}

fn link(view: &RequestView) -> Markup {
    html! { a.name href={ "/requests/" (view.request.id) } { (ui::start_of(&view.request.reason, 160)) } (ui::code(&view.subject)) }
}

fn row(view: &RequestView, now: i64) -> Markup {
    html! {
        td { (ui::badge(view.status)) small { (ui::text(&view.decided_by)) } }
        td.wide { (link(view)) small { (ui::start_of(&view.rule_ids.join(", "), 160)) } }
        td { (ui::device_link(&view.device_id, &view.hostname)) small { (ui::user_and_owner(&view.request.user, &view.owner)) } }
        td { (ui::ago(view.received_at, now)) }
    }
}

fn recurring_card(tx: &Tx, now: i64) -> Result<Markup> {
    let mut calls = Vec::new();
    for (id, approvals) in recurring::all(tx, now)? {
        calls.push((requests::find(tx, &id)?, approvals));
    }
    if calls.is_empty() {
        return Ok(html! {});
    }
    let body = html! {
        p.muted { "The commonest calls with " (LEAST_APPROVALS) " approvals or more in " (WITHIN_DAYS) " days. Each has an exception that is ready to sign." }
        (ui::table(&["Latest request", "#Approvals"], &calls, "", |(view, approvals)| html! {
            td.wide { (link(view)) }
            td.number { (ui::number(approvals)) }
        }))
    };
    Ok(ui::card("Approved again and again", html! {}, body))
}
