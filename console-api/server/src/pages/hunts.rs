//! The list of hunts, and the forms that start one.

use axum::Form;
use axum::response::Redirect;
use hookward_events::{HuntQuery, time};
use hookward_wire::hunt::{Hunt, HuntOrder};
use maud::{Markup, html};
use serde::Deserialize;

use super::form::hidden;
use super::listing::Table;
use super::ui;
use super::visit::Visit;
use crate::access::{OPERATOR, Role, VIEWER};
use crate::db::Tx;
use crate::http::{Params, Route};
use crate::hunts::{self, Hunts};
use crate::list::Time;
use crate::problem::{Problem, Result};

pub fn routes() -> Vec<Route> {
    vec![Route::get("/hunts", VIEWER, page), Route::post("/hunts", OPERATOR, start)]
}

async fn page(visit: Visit, Params(filter): Params<Hunts>) -> Result<Markup> {
    visit.page("Hunts", move |tx, visit| body(tx, visit, &filter)).await
}

fn body(tx: &Tx, visit: &Visit, filter: &Hunts) -> Result<Markup> {
    let empty = if visit.is_filtered() { "No hunt matches this filter." } else { "Nobody has hunted yet." };
    let headings = ["Looked for", "#Matches", "Devices", "Started"];
    let table = Table { thing: "hunt", empty, headings: &headings };
    Ok(html! {
        (ui::heading("Hunts", visit.csv("hunts")))
        p.lead {
            "A hunt searches what each device keeps, which is more than it uploads. A device that is asleep answers when it wakes."
        }
        @if visit.may(Role::Operator) { (ui::card("New hunt", html! {}, start_form(tx, visit)?)) }
        (visit.filters(visit.search("q", "Search", "What was looked for, or by whom"), &[]))
        (visit.list(tx, filter, table, |hunt| row(hunt, visit.now))?)
    })
}

fn row(hunt: &Hunt, now: i64) -> Markup {
    let started = Time(time::parse(&hunt.started_at).unwrap_or_default());
    html! {
        td.wide { a.name href={ "/hunts/" (hunt.id) } { (ui::start_of(&hunt.query.to_string(), 200)) } }
        td.number { (ui::number(hunt.matches)) }
        td {
            span.short { (ui::number(hunt.answered)) " of " (ui::number(hunt.devices)) " answered" }
            @if hunt.refused > 0 { small.bad { (ui::number(hunt.refused)) " refused" } }
        }
        td { (ui::ago(started, now)) small { (ui::text(&hunt.started_by)) } }
    }
}

/// Whether this visitor can start a hunt without a key.
pub fn may_start(tx: &Tx, visit: &Visit) -> Result<bool> {
    Ok(visit.may(Role::Operator) && hunts::console_may_hunt(tx, &visit.signed_in.app.bundles)?)
}

fn start_form(tx: &Tx, visit: &Visit) -> Result<Markup> {
    if !may_start(tx, visit)? {
        return Ok(html! {
            p.muted {
                "Devices run only hunts that a policy key has signed, unless the policy has "
                code { "console_may_hunt = true" } ". The results of a signed one appear here."
            }
            pre.copy { "hookward hunt --path '~/.aws/credentials' --since 7d --key FILE --console " (visit.origin) }
        });
    }
    let form = visit.form("Start the hunt", "/hunts");
    let field = |name, label, hint| html! { label.grow { (label) input name=(name) value=(form.value(name, "")) placeholder=(hint); } };
    let date =
        |name, label| html! { label { (label) input type="date" name=(name) value=(form.value(name, "")); } };
    Ok(form.around(html! {
        div.filters {
            (field("path", "File or folder", "~/.aws/credentials, or *.pem"))
            (field("host", "Host", "*.example.com"))
            (field("text", "Text", "Part of a command"))
        }
        div.filters {
            (field("expr", "Condition, in CEL", "size(effects.uploads) > 0"))
            (date("since", "First day, in UTC"))
            (date("last_day", "Last day"))
            (form.button())
        }
    }))
}

/// A button that asks a device for one session, whole.
pub fn fetch_form(visit: &Visit, device_id: &str, session_id: &str) -> Markup {
    let form = visit.form("Fetch the whole session", "/hunts");
    form.around(html! {
        (hidden("device_id", device_id))
        (hidden("session_id", session_id))
        button { "Fetch the whole session" }
    })
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct HuntForm {
    path: String,
    host: String,
    text: String,
    expr: String,
    since: String,
    last_day: String,
    device_id: String,
    session_id: String,
}

fn start_of_day(date: &str) -> Result<Option<i64>> {
    if date.is_empty() {
        return Ok(None);
    }
    let start = time::parse(&format!("{date}T00:00:00Z"));
    start.map(Some).ok_or_else(|| Problem::invalid("A day is a date such as 2027-01-31."))
}

async fn start(visit: Visit, Form(form): Form<HuntForm>) -> Result<Redirect> {
    let query = HuntQuery {
        path: form.path.trim().to_owned(),
        host: form.host.trim().to_owned(),
        text: form.text.trim().to_owned(),
        expr: form.expr.trim().to_owned(),
        since: start_of_day(&form.since)?,
        until: start_of_day(&form.last_day)?.map(|start| start + time::DAY),
        device_id: form.device_id,
        session_id: form.session_id,
    };
    let order = HuntOrder { query: Some(query), ..HuntOrder::default() };
    let id = hunts::id_from(&visit.form_id());
    let app = visit.signed_in.app.clone();
    let page = format!("/hunts/{id}");
    let start = move |tx: &Tx, actor: &str| {
        let hunt = hunts::start(tx, &app.bundles, actor, &id, &order)?;
        Ok(format!("Asked {} for {}.", ui::counted(hunt.devices, "device"), hunt.query))
    };
    visit.change(&page, start).await
}
