//! One finding: the actions around it, its triage, and an exception that is ready to paste.

use axum::Form;
use axum::extract::Path;
use axum::response::Redirect;
use hookward_events::Outcome;
use maud::{Markup, html};

use super::form::hidden;
use super::visit::Visit;
use super::{events, exception, findings, rollout, ui, workings};
use crate::access::{OPERATOR, Role, VIEWER};
use crate::db::Tx;
use crate::http::{Params, Route};
use crate::list::Time;
use crate::problem::Result;
use crate::records;
use crate::records::findings::{FindingFilter, FindingView, Order, TriageStatus};
use crate::records::triage::Triage;

pub fn routes() -> Vec<Route> {
    vec![
        Route::get("/findings/{number}", VIEWER, page),
        Route::post("/findings/{number}/triage", OPERATOR, triage),
    ]
}

async fn page(
    visit: Visit,
    Path(number): Path<i64>,
    Params(filter): Params<FindingFilter>,
) -> Result<Markup> {
    visit.page("Finding", move |tx, visit| body(tx, visit, number, &filter)).await
}

fn body(tx: &Tx, visit: &Visit, number: i64, filter: &FindingFilter) -> Result<Markup> {
    let view = records::findings::find(tx, number)?;
    let finding = &view.finding;
    let around = records::events::around(tx, &view)?;
    let cited = around.iter().map(|step| &step.event).filter(|event| finding.event_ids.contains(&event.id));
    let cited: Vec<_> = cited.collect();
    let session = events::session_links(tx, visit, &view.device_id, &finding.session_id)?;
    Ok(html! {
        (ui::heading(findings::title(&view), html! {
            (ui::badge(finding.severity)) (findings::outcome(&view)) (neighbours(tx, visit, &view, filter)?)
        }))
        @if !finding.subject.is_empty() { pre.subject { (ui::lines(&finding.subject)) } }
        @if !finding.message.is_empty() { p.notice { (ui::text(&finding.message)) } }
        div.columns {
            div {
                (ui::card("Details", html! {}, details(&view)))
                (workings::card(tx, visit, &view, &cited)?)
            }
            div {
                (ui::card("Triage", html! {}, triage_form(&view, visit)))
                // Findings that Hookward raises itself are not rules, so no exception applies to them. Those for
                // a call that could not be judged, and for a protected file, do take exceptions.
                @if !finding.rule_id.starts_with("hookward.") || hookward_policies::OWN_RULES.contains(&finding.rule_id.as_str()) {
                    (exception::card(tx, &view, cited.last().copied(), visit.now)?)
                    @if visit.may(Role::Operator) && matches!(finding.outcome, Outcome::Blocked | Outcome::Asked) {
                        (rollout::pause_form(tx, visit, &view)?)
                    }
                }
            }
        }
        (ui::card("Before and after it", session, html! {
            @if !around.is_empty() && cited.len() < finding.event_ids.len() {
                p.notice.warn {
                    "Only " (cited.len()) " of the " (finding.event_ids.len()) " actions that matched are shown. "
                    "The others were not uploaded, have expired, or are further back in the session."
                }
            }
            (events::steps(&around, &finding.event_ids.iter().collect()))
        }))
    })
}

async fn triage(visit: Visit, Path(number): Path<i64>, Form(triage): Form<Triage>) -> Result<Redirect> {
    let page = visit.link(&format!("/findings/{number}"), &[]);
    let save = move |tx: &Tx, actor: &str| {
        let view = records::triage::one(tx, actor, number, &triage)?;
        Ok(format!("Set finding {} to {}.", view.finding.id, view.status.as_str().replace('_', " ")))
    };
    visit.change(&page, save).await
}

fn details(view: &FindingView) -> Markup {
    let finding = &view.finding;
    let filter = |name, value: &str| {
        html! { @if !value.is_empty() { a href=(ui::url("/findings", &[(name, value)])) { (ui::text(value)) } } }
    };
    ui::facts([
        ("Id", ui::code(&finding.id)),
        (
            "Rule",
            html! { @if !finding.rule_id.is_empty() { a href=(ui::rule_url(&finding.rule_id)) { (ui::text(&finding.rule_id)) } } },
        ),
        ("Rule version", ui::plain(&finding.rule_version)),
        ("Policy's verdict", ui::plain(finding.verdict.as_str())),
        ("Bundle", html! { @if finding.bundle_serial > 0 { code { (finding.bundle_serial) } } }),
        ("Device", ui::device_link(&view.device_id, &view.hostname)),
        ("User", filter("user", &finding.user)),
        ("Owner", filter("owner", &view.owner)),
        ("Agent", filter("agent", &finding.source_agent)),
        ("Seen by", ui::plain(finding.source_type.as_str())),
        ("Project", ui::plain(&finding.project_path)),
        ("Repository", filter("q", &finding.repository)),
        (
            "Device's time",
            ui::plain(
                &hookward_events::time::parse(&finding.timestamp)
                    .map(|at| ui::utc(Time(at)))
                    .unwrap_or_default(),
            ),
        ),
        ("Received", ui::plain(&ui::utc(view.received_at))),
        ("Tags", ui::plain(&finding.tags.join(", "))),
    ])
}

fn triage_form(view: &FindingView, visit: &Visit) -> Markup {
    let form = visit.form("Save", &visit.link(&format!("/findings/{}/triage", view.number), &[]));
    html! {
        @if visit.may(Role::Operator) {
            (form.around(html! { div.stack {
                (hidden("replaces", &view.triage_revision))
                (form.select("status", "Status", TriageStatus::ALL, view.status))
                // A browser drops the first line end of a text area.
                label { "Note" textarea name="note" rows="3" { "\n" (form.value("note", &view.note)) } }
                (form.button())
            } }))
        } @else {
            (ui::facts([("Status", ui::plain(view.status.as_str())), ("Note", ui::plain(&view.note))]))
        }
        @if !view.triaged_by.is_empty() { p.muted { "Last changed by " (ui::text(&view.triaged_by)) "." } }
    }
}

/// The way to the findings beside this one in the list that led here.
fn neighbours(tx: &Tx, visit: &Visit, view: &FindingView, filter: &FindingFilter) -> Result<Markup> {
    let ways = [(Order::OldestFirst, "prev", "Previous"), (Order::NewestFirst, "next", "Next")];
    Ok(html! {
        a.button.quiet href=(visit.link("/findings", &[])) { "Back to the list" }
        @for (order, relation, label) in ways {
            @if let Some(number) = filter.neighbour(tx, view, order)? {
                a.button rel=(relation) href=(visit.link(&format!("/findings/{number}"), &[])) { (label) }
            }
        }
    })
}
