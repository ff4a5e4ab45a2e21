//! Administration: tokens, refused enrolments and the audit log.

use axum::Form;
use axum::extract::Path;
use axum::response::Redirect;
use hookward_events::time::DAY;
use maud::{Markup, html};

use super::listing::Table;
use super::tone::Tone;
use super::ui;
use super::visit::Visit;
use crate::access::tokens::{self, CreatedToken, DEFAULT_DAYS, NewToken, Token, Tokens};
use crate::access::{ADMIN, Role};
use crate::audit::Audit;
use crate::db::Tx;
use crate::fleet::refusals::{self, RefusedEnrolment, RefusedEnrolments};
use crate::http::{Params, Route};
use crate::problem::{Code, Problem, Result};
use crate::sent_forms;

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
                @match token.expires_at.day() - visit.now / DAY {
                    _ if token.expires_at.0 <= visit.now => { " expired on " (token.expires_at.date()) ", and new machines are refused" }
                    0 => " expires today",
                    days => { " expires on " (token.expires_at.date()) ", in " (ui::counted(days, "day")) }
                }
                ". Give the MDM a new one. Enrolled devices are not affected."
            }
        }
    })
}

async fn tokens(visit: Visit) -> Result<Markup> {
    visit.page("Tokens", |tx, visit| token_list(tx, visit, None)).await
}

/// The secret is stored nowhere, so this answers with the page itself, where other forms redirect.
async fn create_token(visit: Visit, Form(new): Form<NewToken>) -> Result<Markup> {
    let form_id = visit.form_id();
    let create = move |tx: &Tx, actor: &str| {
        if !sent_forms::claim(tx, actor, &form_id)? {
            let message = "This form has made its token already, which is the newest below. Its secret is shown only once: if you missed it, revoke the token and make another.";
            return Err(Problem::new(Code::Conflict, message));
        }
        tokens::create(tx, actor, &new)
    };
    let created = visit.signed_in.change(create).await?;
    visit.page("Tokens", move |tx, visit| token_list(tx, visit, Some(&created))).await
}

async fn revoke_token(visit: Visit, Path(id): Path<String>) -> Result<Redirect> {
    let done = |token: Token| format!("Revoked the token {}.", token.name);
    visit.change("/admin/tokens", move |tx, actor| tokens::revoke(tx, actor, &id).map(done)).await
}

fn revoke_form(visit: &Visit, token: &Token, working_admins: i64) -> Markup {
    let warning = html! {
        @if token.role == Role::Admin && working_admins == 1 {
            p.notice.bad {
                "This is the last administrator's token. Without single sign-on, only "
                code { "hookward-console token create" } " on the server can make another."
            }
        }
    };
    let question = format!("End the token {} and its sessions for good?", token.name);
    visit.form("Revoke", &format!("/admin/tokens/{}/revoke", token.id)).confirm(&question, warning)
}

fn token_list(tx: &Tx, visit: &Visit, created: Option<&CreatedToken>) -> Result<Markup> {
    let roles = [
        (Role::Viewer, "reads"),
        (Role::Operator, "also pushes bundles and triages"),
        (Role::Admin, "also manages tokens and devices"),
        (Role::Enroll, "only enrols devices"),
    ];
    let table = Table {
        thing: "token",
        empty: "There are no tokens.",
        headings: &["Name", "Role", "Made", "Expires", "State"],
    };
    let working_admins = tokens::working_admins(tx, visit.now)?;
    let form = visit.form("Make a token", "/admin/tokens");
    Ok(html! {
        (top(visit, "tokens"))
        (expiry_warnings(tx, visit)?)
        @if let Some(created) = created {
            div.notice.good role="status" {
                "Copy this token now: it is not shown again." pre.copy #token { (created.token) }
            }
        }
        div.card { (form.around(html! { div.filters {
            label.grow { "Name" input name="name" value=(form.value("name", "")) required placeholder="Who or what will use it"; }
            label { "Role" select name="role" { @for (role, does) in roles {
                option value=(role) selected[form.value("role", "") == role.as_str()] { (role) ": " (does) }
            } } }
            label { "Days" input type="number" name="expires_days" min="1" max="3650" value=(form.value("expires_days", DEFAULT_DAYS)) required; }
            (form.button())
        } })) }
        (visit.list(tx, &Tokens {}, table, |token| html! {
            td.wide { span.name { (ui::text(&token.name)) } small { (token.id) } }
            td { (token.role) }
            td { (ui::ago(token.created_at, visit.now)) }
            td { time { (token.expires_at.date()) } }
            td { @match token.lapse(visit.now) {
                Some(lapse) => (ui::label(Tone::Plain, lapse)),
                None => (revoke_form(visit, token, working_admins)),
            } }
        })?)
    })
}

async fn enrolments(visit: Visit) -> Result<Markup> {
    visit.page("Refused enrolments", enrolments_body).await
}

fn enrolments_body(tx: &Tx, visit: &Visit) -> Result<Markup> {
    let headings = ["Machine", "Why", "#Tries", "Last try", "Approval"];
    let table = Table {
        thing: "machine",
        empty: "No enrolment was refused in the last 30 days.",
        headings: &headings,
    };
    Ok(html! {
        (top(visit, "refused-enrolments"))
        (visit.list(tx, &RefusedEnrolments {}, table, |refused| html! {
            td { span.name { (ui::text(&refused.hostname)) } small { (ui::text(&refused.hardware_serial)) } }
            td.wide { (ui::text(&refused.reason)) }
            td.number { (ui::number(refused.attempts)) }
            td { (ui::ago(refused.last_attempt, visit.now)) }
            td { (approval(visit, refused)) }
        })?)
    })
}

fn approval(visit: &Visit, refused: &RefusedEnrolment) -> Markup {
    let action = |verb: &str| format!("/admin/enrolments/{}/{verb}", refused.id);
    let question = format!(
        "This machine was revoked. Let it enrol again? It says that it is {}, which the console cannot check.",
        ui::text(&refused.hostname)
    );
    html! {
        @if !refused.approved_by.is_empty() {
            (ui::label(Tone::Good, "approved")) small { (ui::text(&refused.approved_by)) }
            (visit.form("Take back", &action("withdraw")).alone())
        } @else if refused.code == Code::NeedsApproval.as_str() {
            (visit.form("Approve", &action("approve")).confirm(&question, html! {}))
        }
    }
}

async fn approve(visit: Visit, Path(id): Path<String>) -> Result<Redirect> {
    let done = |()| "The machine is approved, and enrols at its next try.".to_owned();
    visit.change("/admin/enrolments", move |tx, actor| refusals::approve(tx, actor, &id).map(done)).await
}

async fn withdraw_approval(visit: Visit, Path(id): Path<String>) -> Result<Redirect> {
    let done = |()| "The approval is taken back.".to_owned();
    visit
        .change("/admin/enrolments", move |tx, actor| refusals::withdraw_approval(tx, actor, &id).map(done))
        .await
}

async fn audit(visit: Visit, Params(filter): Params<Audit>) -> Result<Markup> {
    visit.page("Audit log", move |tx, visit| audit_body(tx, visit, filter)).await
}

fn audit_body(tx: &Tx, visit: &Visit, filter: Audit) -> Result<Markup> {
    let headings = ["When", "Who", "Action", "On", "Detail"];
    let empty = if visit.is_filtered() { "No record matches these filters." } else { "Nothing is recorded." };
    let fields = html! {
        (visit.search("action", "Action", "Such as bundle.push or revoke"))
        (visit.search("actor", "Who", ""))
        (visit.search("target", "On, or detail", ""))
        (visit.date("since", "First day"))
        (visit.date("last_day", "Last day"))
    };
    Ok(html! {
        (top(visit, "audit"))
        (visit.filters(fields, &[("until", format!("Before {}", visit.value("until")))]))
        (visit.list(tx, &filter, Table { thing: "record", empty, headings: &headings }, |entry| html! {
            td { time { (ui::utc(entry.time)) } }
            td { span.short { (ui::text(&entry.actor)) } }
            td { a href=(ui::url("/admin/audit", &[("action", &entry.action)])) { (entry.action) } }
            td { span.short title=(ui::text(&entry.target)) { (ui::text(&entry.target)) } }
            td.wide { (ui::text(&entry.detail)) }
        })?)
    })
}
