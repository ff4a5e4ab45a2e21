//! One finding: what led up to it, its triage, and an exception that is ready to paste.

use axum::Form;
use axum::extract::Path;
use axum::response::Redirect;
use hookward_events::Outcome;
use hookward_events::time::DAY;
use maud::{Markup, html};

use super::visit::Visit;
use super::{events, findings, rollout, ui};
use crate::access::{OPERATOR, Role, VIEWER};
use crate::db::Tx;
use crate::http::Route;
use crate::list::Time;
use crate::problem::Result;
use crate::records;
use crate::records::findings::{FindingView, NOTE_CHARS, Triage, TriageStatus};

pub fn routes() -> Vec<Route> {
    vec![
        Route::get("/findings/{number}", VIEWER, page),
        Route::post("/findings/{number}/triage", OPERATOR, triage),
    ]
}

async fn page(visit: Visit, Path(number): Path<i64>) -> Result<Markup> {
    visit.page("Finding", move |tx, visit| body(tx, visit, number)).await
}

fn body(tx: &Tx, visit: &Visit, number: i64) -> Result<Markup> {
    let view = records::findings::find(tx, number)?;
    let finding = &view.finding;
    let before = records::events::leading_up_to(tx, &view)?;
    let session = html! {
        @if !finding.session_id.is_empty() {
            a href=(events::timeline_url(&view.device_id, &finding.session_id)) { "Whole session" }
        }
    };
    Ok(html! {
        (ui::heading(findings::title(&view), html! { (ui::badge(finding.severity)) (findings::outcome(&view)) }))
        @if !finding.subject.is_empty() { pre.subject { (ui::lines(&finding.subject)) } }
        @if !finding.message.is_empty() { p.notice { (ui::text(&finding.message)) } }
        div.columns {
            (ui::card("Details", html! {}, details(&view)))
            div {
                (ui::card("Triage", html! {}, triage_form(&view, visit)))
                // Findings that Hookward raises itself are not rules, so no exception applies to them. The one for
                // a call that could not be judged does take exceptions.
                @if !finding.rule_id.starts_with("hookward.") || hookward_policies::OWN_RULES.contains(&finding.rule_id.as_str()) {
                    (ui::card("If this should be allowed", html! {}, html! {
                        p.muted {
                            "Add this to the end of " code { "policy.toml" } ", then build and push the bundle."
                        }
                        pre.copy #exception { (exception(&view, visit.now)) }
                    }))
                    @if visit.may(Role::Operator) && matches!(finding.outcome, Outcome::Blocked | Outcome::Asked) {
                        (rollout::pause_form(tx, &view)?)
                    }
                }
            }
        }
        (ui::card("What led up to it", session, events::steps(&before, &finding.event_ids)))
    })
}

async fn triage(visit: Visit, Path(number): Path<i64>, Form(triage): Form<Triage>) -> Result<Redirect> {
    visit
        .change(&format!("/findings/{number}"), move |tx, actor| {
            records::findings::triage(tx, actor, number, &triage)
        })
        .await
}

fn details(view: &FindingView) -> Markup {
    let finding = &view.finding;
    let filter = |name, value: &str| {
        html! { @if !value.is_empty() { a href=(ui::url("/findings", &[(name, value)])) { (ui::text(value)) } } }
    };
    ui::facts([
        ("Id", ui::code(&finding.id)),
        ("Rule", filter("rule_id", &finding.rule_id)),
        ("Rule version", ui::plain(&finding.rule_version)),
        ("Policy's verdict", ui::plain(finding.verdict.as_str())),
        ("Bundle", html! { @if finding.bundle_serial > 0 { code { (finding.bundle_serial) } } }),
        ("Device", ui::device_link(&view.device_id, &view.hostname)),
        ("User", filter("user", &finding.user)),
        ("Agent", filter("agent", &finding.source_agent)),
        ("Seen by", ui::plain(finding.source_type.as_str())),
        ("Project", ui::code(&finding.project_path)),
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
    html! {
        @if visit.may(Role::Operator) {
            form.stack method="post" action={ "/findings/" (view.number) "/triage" } {
                label { "Status" select name="status" { @for status in TriageStatus::ALL {
                    option value=(status) selected[*status == view.status] { (status.as_str().replace('_', " ")) }
                } } }
                label { "Note" textarea name="note" rows="2" maxlength=(NOTE_CHARS) { (view.note) } }
                button.primary { "Save" }
            }
        } @else {
            (ui::facts([("Status", ui::plain(view.status.as_str())), ("Note", ui::plain(&view.note))]))
        }
        @if !view.triaged_by.is_empty() { p.muted { "Last changed by " (ui::text(&view.triaged_by)) "." } }
    }
}

/// As narrow as the finding allows: this rule, for this user on this device, for 30 days.
fn exception(FindingView { finding, device_id, .. }: &FindingView, now: i64) -> String {
    // The device chose these texts. On one line and quoted, they cannot add a key or widen the pattern.
    let quoted = |text: &str| serde_json::Value::from(ui::text(text)).to_string();
    let users = if finding.user.is_empty() {
        String::new()
    } else {
        format!("users = [{}]\n", quoted(&finding.user))
    };
    format!(
        "[[exceptions]]\nrule = {}\n{users}devices = [{}]\nexpires = {}\nreason = {}",
        quoted(&finding.rule_id.replace('*', "")),
        quoted(device_id),
        Time(now + 30 * DAY).date(),
        quoted(&format!("Finding {}", finding.id)),
    )
}
