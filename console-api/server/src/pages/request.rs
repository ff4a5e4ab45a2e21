//! One request: what would be let through, the session around it, and the decision.

use axum::Form;
use axum::extract::Path;
use axum::response::Redirect;
use hookward_wire::request::{Block, RequestStatus};
use maud::{Markup, html};

use super::form::{PostForm, hidden};
use super::visit::Visit;
use super::{events, exception, ui};
use crate::access::{OPERATOR, Role, VIEWER};
use crate::db::Tx;
use crate::http::Route;
use crate::list::{List, Paging};
use crate::problem::Result;
use crate::records;
use crate::records::findings::{FindingFilter, FindingView};
use crate::requests::{self, Approve, Refuse, RequestView, recurring};

pub fn routes() -> Vec<Route> {
    vec![
        Route::get("/requests/{id}", VIEWER, page),
        Route::post("/requests/{id}/approve", OPERATOR, approve),
        Route::post("/requests/{id}/refuse", OPERATOR, refuse),
    ]
}

async fn page(visit: Visit, Path(id): Path<String>) -> Result<Markup> {
    visit.page("Request", move |tx, visit| body(tx, visit, &requests::find(tx, &id)?)).await
}

fn body(tx: &Tx, visit: &Visit, view: &RequestView) -> Result<Markup> {
    let request = &view.request;
    let filter = FindingFilter {
        id: vec![request.finding_id.clone()],
        device_id: vec![view.device_id.clone()],
        ..FindingFilter::default()
    };
    let finding = filter.page(tx, &Paging::first(1))?.items.pop();
    let actions = html! { (ui::badge(view.status)) a.button.quiet href="/requests?status=pending" { "Back to the queue" } };
    let recurring = recurring::approvals_like(tx, &view.likeness, visit.now)?;
    Ok(html! {
        (ui::heading(&format!("{} asks for an exception", request.user), actions))
        div.columns {
            div {
                (ui::card("Their reason", html! {}, ui::block(&request.reason)))
                (ui::card("What an approval lets through", html! {}, html! { @for block in &request.blocks { (blocked(block)) } }))
            }
            div {
                (ui::card("Decision", html! {}, decision(visit, view)))
                (ui::card("Details", html! {}, details(view, finding.as_ref())))
            }
        }
        @if let Some(approvals) = recurring { (exception::recurring_card(request, &approvals, visit.now)) }
        (session(tx, visit, view, finding.as_ref())?)
    })
}

fn blocked(block: &Block) -> Markup {
    html! {
        (ui::block(&block.subject))
        (ui::facts([
            ("Blocked by", html! { a href=(ui::rule_url(&block.rule_id)) { (ui::text(&block.rule_id)) } }),
            ("Because", ui::plain(&block.message)),
            ("Action", ui::plain(block.event_type.as_str())),
            ("Folder", ui::plain(&block.cwd)),
        ]))
    }
}

fn details(view: &RequestView, finding: Option<&FindingView>) -> Markup {
    let request = &view.request;
    let finding_link = match finding {
        Some(finding) => {
            html! { a href={ "/findings/" (finding.number) } { (ui::text(&request.finding_id)) } }
        }
        None => ui::plain(&request.finding_id),
    };
    ui::facts([
        ("Id", ui::code(&request.id)),
        ("Asked", ui::plain(&ui::utc(view.received_at))),
        ("Device", ui::device_link(&view.device_id, &view.hostname)),
        ("Owner", ui::plain(&view.owner)),
        ("Agent", ui::plain(&request.source_agent)),
        ("Repository", ui::plain(&request.repository)),
        ("Finding", finding_link),
    ])
}

fn length_in_words(view: &RequestView) -> String {
    view.minutes
        .map_or_else(|| "once".to_owned(), |minutes| format!("for {}", ui::counted(minutes, "minute")))
}

fn decision(visit: &Visit, view: &RequestView) -> Markup {
    let user = &view.request.user;
    let longest = view.request.longest_seconds / 60;
    let offer = |verb, step: &str, question: String, fields: &dyn Fn(&PostForm) -> Markup| {
        let form = visit.form(verb, &format!("/requests/{}/{step}", view.request.id));
        let note =
            html! { label { "Note for the developer" input name="note" value=(form.value("note", "")); } };
        form.confirm(&question, html! { (fields(&form)) (note) })
    };
    let minutes = |form: &PostForm| {
        html! { label { "Minutes, up to " (longest) input type="number" name="minutes" min="1" max=(longest) value=(form.value("minutes", longest.min(30))) required; } }
    };
    let call = format!("`{}`", ui::start_of(&view.subject, 120));
    html! {
        @match view.status {
            RequestStatus::Pending => p.muted { "An approval holds for this user on this device, and only for this same call in this folder." },
            RequestStatus::Expired => p.muted { "Nobody decided in time. The developer can ask again." },
            RequestStatus::Approved | RequestStatus::Refused => (ui::facts([
                ("Approved", html! { @if view.status == RequestStatus::Approved { (length_in_words(view)) } }),
                ("Decided by", ui::plain(&view.decided_by)),
                ("When", ui::plain(&view.decided_at.map(ui::utc).unwrap_or_default())),
                ("Note", ui::plain(&view.note)),
            ])),
        }
        @if visit.may(Role::Operator) { div.actions {
            @if view.status == RequestStatus::Pending {
                (offer("Approve once", "approve", format!("Let {user} run {call} once?"), &|_| hidden("minutes", 0)))
                @if longest > 0 { (offer("Approve for a time", "approve", format!("Let {user} run {call} for a time?"), &minutes)) }
                (offer("Refuse", "refuse", format!("Refuse {user} the call {call}?"), &|_| html! {}))
            } @else if view.status == RequestStatus::Approved {
                (offer("Take back", "refuse", format!("Take back the approval of {call} for {user}?"), &|_| html! {}))
            }
        } }
    }
}

/// The uploaded events around the finding. Until those arrive, the request's own short list stands in.
fn session(tx: &Tx, visit: &Visit, view: &RequestView, finding: Option<&FindingView>) -> Result<Markup> {
    let around = finding.map(|finding| records::events::around(tx, finding)).transpose()?.unwrap_or_default();
    let cited = finding.iter().flat_map(|view| &view.finding.event_ids).collect();
    let before = &view.request.actions_before;
    let steps = html! {
        @if !around.is_empty() { (events::steps(&around, &cited)) }
        @else if before.is_empty() { p.empty { "The call was the first action of its session." } }
        @else { p.muted { "The last actions before the call:" } (ui::block(&before.join("\n"))) }
    };
    Ok(ui::card(
        "The session around it",
        events::session_links(tx, visit, &view.device_id, &view.request.session_id)?,
        steps,
    ))
}

async fn approve(visit: Visit, Path(id): Path<String>, Form(form): Form<DecisionForm>) -> Result<Redirect> {
    let page = ui::path("/requests", &id);
    let approve = move |tx: &Tx, actor: &str| {
        let view = requests::approve(tx, actor, &id, &Approve { minutes: form.minutes, note: form.note })?;
        Ok(format!("Approved the request of {} {}.", view.request.user, length_in_words(&view)))
    };
    visit.change(&page, approve).await
}

async fn refuse(visit: Visit, Path(id): Path<String>, Form(form): Form<DecisionForm>) -> Result<Redirect> {
    let page = ui::path("/requests", &id);
    let refuse = move |tx: &Tx, actor: &str| {
        let view = requests::refuse(tx, actor, &id, &Refuse { note: form.note })?;
        Ok(format!("Refused the request of {}.", view.request.user))
    };
    visit.change(&page, refuse).await
}

#[derive(Default, serde::Deserialize)]
#[serde(default)]
struct DecisionForm {
    minutes: u32,
    note: String,
}
