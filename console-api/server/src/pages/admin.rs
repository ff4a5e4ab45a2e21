//! Administration: tokens, refused enrolments and the audit log.

use axum::Form;
use axum::extract::Path;
use axum::response::Redirect;
use hookward_events::time::DAY;
use maud::{Markup, html};

use super::tone::Tone;
use super::ui;
use super::visit::Visit;
use crate::access::tokens::{self, CreatedToken, DEFAULT_DAYS, NewToken, Tokens};
use crate::access::{ADMIN, Role};
use crate::audit::Audit;
use crate::db::Tx;
use crate::fleet::refusals::{self, RefusedEnrolment, RefusedEnrolments};
use crate::http::{Params, Route};
use crate::list::List;
use crate::problem::{Code, Result};

const TABS: &[(&str, &str)] = &[
    ("/admin/tokens", "Tokens"),
    ("/admin/enrolments", "Refused enrolments"),
    ("/devices?standing=revoked", "Revoked devices"),
    ("/admin/outputs", "Outputs"),
    ("/admin/audit", "Audit log"),
];

pub fn routes() -> Vec<Route> {
    vec![
        Route::get("/admin/tokens", ADMIN, tokens),
        Route::post("/admin/tokens", ADMIN, create_token),
        Route::post("/admin/tokens/{id}/revoke", ADMIN, revoke_token),
        Route::get("/admin/enrolments", ADMIN, enrolments),
        Route::post("/admin/enrolments/{id}/approve", ADMIN, approve),
        Route::post("/admin/enrolments/{id}/withdraw", ADMIN, withdraw_approval),
        Route::get("/admin/audit", ADMIN, audit),
    ]
}

/// The heading and the tabs, with the export of the API's list `csv`.
pub fn top(visit: &Visit, csv: &str) -> Markup {
    html! { (ui::heading("Administration", visit.csv(csv))) (visit.tabs(TABS)) }
}

pub fn expiry_warnings(tx: &Tx, visit: &Visit) -> Result<Markup> {
    Ok(html! {
        @for token in tokens::expiring(tx, visit.now)? {
            p.notice.warn {
                "The enrolment token " strong { (ui::text(&token.name)) }
                " expires on " (token.expires_at.date()) ", in "
                (ui::counted((token.expires_at.0 - visit.now) / DAY + 1, "day"))
                ". Give the MDM a new one, or new machines will be refused. Enrolled devices are not affected."
            }
        }
    })
}

async fn tokens(visit: Visit) -> Result<Markup> {
    visit.page("Tokens", |tx, visit| token_list(tx, visit, None)).await
}

async fn create_token(visit: Visit, Form(new): Form<NewToken>) -> Result<Markup> {
    let created = visit.signed_in.change(move |tx, actor| tokens::create(tx, actor, &new)).await?;
    visit.page("Tokens", move |tx, visit| token_list(tx, visit, Some(&created))).await
}

async fn revoke_token(visit: Visit, Path(id): Path<String>) -> Result<Redirect> {
    visit.change("/admin/tokens", move |tx, actor| tokens::revoke(tx, actor, &id)).await
}

fn token_list(tx: &Tx, visit: &Visit, created: Option<&CreatedToken>) -> Result<Markup> {
    let roles = [
        (Role::Viewer, "reads"),
        (Role::Operator, "also pushes bundles and triages"),
        (Role::Admin, "also manages tokens and devices"),
        (Role::Enroll, "only enrols devices"),
    ];
    let headings = ["Name", "Role", "Made", "Expires", "State"];
    Ok(html! {
        (top(visit, "tokens"))
        (expiry_warnings(tx, visit)?)
        @if let Some(created) = created {
            div.notice.good role="status" {
                "Copy this token now: it is not shown again." pre.copy #token { (created.token) }
            }
        }
        form.card.filters method="post" action="/admin/tokens" {
            label.grow { "Name" input name="name" required maxlength="100" placeholder="Who or what will use it"; }
            label {
                "Role" select name="role" {
                    @for (role, does) in roles { option value=(role) { (role) ": " (does) } }
                }
            }
            label { "Days" input type="number" name="expires_days" min="1" max="3650" value=(DEFAULT_DAYS) required; }
            button.primary { "Make a token" }
        }
        (visit.table(&Tokens {}.page(tx, &visit.paging)?, "There are no tokens.", &headings, |token| html! {
            td.wide { span.name { (ui::text(&token.name)) } small { (token.id) } }
            td { (token.role) }
            td { (ui::ago(token.created_at, visit.now)) }
            td { time { (token.expires_at.date()) } }
            td { @match token.lapse(visit.now) {
                Some(lapse) => (ui::label(Tone::Plain, lapse)),
                None => (ui::confirm("Revoke", "End this token and its sessions for good?", &format!("/admin/tokens/{}/revoke", token.id), html! {})),
            } }
        }))
    })
}

async fn enrolments(visit: Visit) -> Result<Markup> {
    visit.page("Refused enrolments", enrolments_body).await
}

fn enrolments_body(tx: &Tx, visit: &Visit) -> Result<Markup> {
    let headings = ["Machine", "Why", "#Tries", "Last try", "Approval"];
    let page = RefusedEnrolments {}.page(tx, &visit.paging)?;
    Ok(html! {
        (top(visit, "refused-enrolments"))
        (visit.table(&page, "No enrolment was refused in the last 30 days.", &headings, |refused| html! {
            td { span.name { (ui::text(&refused.hostname)) } small { (ui::text(&refused.hardware_serial)) } }
            td.wide { (ui::text(&refused.reason)) }
            td.number { (ui::number(refused.attempts)) }
            td { (ui::ago(refused.last_attempt, visit.now)) }
            td { (approval(refused)) }
        }))
    })
}

fn approval(refused: &RefusedEnrolment) -> Markup {
    let action = |verb: &str| format!("/admin/enrolments/{}/{verb}", refused.id);
    let question = format!(
        "This machine was revoked. Let it enrol again? It says that it is {}, which the console cannot check.",
        ui::text(&refused.hostname)
    );
    html! {
        @if !refused.approved_by.is_empty() {
            (ui::label(Tone::Good, "approved")) small { (ui::text(&refused.approved_by)) }
            form method="post" action=(action("withdraw")) { button { "Take back" } }
        } @else if refused.code == Code::NeedsApproval.as_str() {
            (ui::confirm("Approve", &question, &action("approve"), html! {}))
        }
    }
}

async fn approve(visit: Visit, Path(id): Path<String>) -> Result<Redirect> {
    visit.change("/admin/enrolments", move |tx, actor| refusals::approve(tx, actor, &id)).await
}

async fn withdraw_approval(visit: Visit, Path(id): Path<String>) -> Result<Redirect> {
    visit.change("/admin/enrolments", move |tx, actor| refusals::withdraw_approval(tx, actor, &id)).await
}

async fn audit(visit: Visit, Params(filter): Params<Audit>) -> Result<Markup> {
    visit.page("Audit log", move |tx, visit| audit_body(tx, visit, filter)).await
}

fn audit_body(tx: &Tx, visit: &Visit, filter: Audit) -> Result<Markup> {
    let headings = ["When", "Who", "Action", "On", "Detail"];
    Ok(html! {
        (top(visit, "audit"))
        (visit.filters(visit.search("action", "Action", "Such as bundle.push"), &[]))
        (visit.table(&filter.page(tx, &visit.paging)?, "Nothing is recorded.", &headings, |entry| html! {
            td { time { (ui::utc(entry.time)) } }
            td { span.short { (ui::text(&entry.actor)) } }
            td { a href=(ui::url("/admin/audit", &[("action", &entry.action)])) { (entry.action) } }
            td { span.short { (ui::text(&entry.target)) } }
            td.wide { (ui::text(&entry.detail)) }
        }))
    })
}
