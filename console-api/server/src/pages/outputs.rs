//! Administration: outputs and their health.

use axum::Form;
use axum::extract::Path;
use axum::response::Redirect;
use hookward_events::Severity;
use maud::{Markup, html};
use serde_json::{Map, Value};

use super::visit::Visit;
use super::{admin, ui};
use crate::access::Role;
use crate::db::{Tx, args};
use crate::outputs::health::{self, Output};
use crate::outputs::{self, NewOutput, OutputFormat, OutputKind, Topic};
use crate::problem::{Problem, Result};

const HERE: &str = "/admin/outputs";
/// A shorter run of failures is a receiver's restart, and no news for the overview.
const LASTING_FAILURES: i64 = 5;

pub fn warnings(tx: &Tx, visit: &Visit) -> Result<Markup> {
    let sql = "SELECT name FROM outputs WHERE failures >= $1 ORDER BY name";
    Ok(html! {
        @for name in tx.all::<String>(sql, args![LASTING_FAILURES])? {
            p.notice.warn {
                "The output " strong { (name) } " is failing, and its records are waiting. "
                @if visit.caller.may(Role::Admin) { a href=(HERE) { "See why" } }
            }
        }
    })
}

pub async fn page(visit: Visit) -> Result<Markup> {
    visit
        .page("Outputs", |tx, visit| {
            let headings = ["Output", "Health", "#Waiting", "#Delivered", "#Dropped", "Actions"];
            let empty = "Findings and alarms stay in this console. Add an output to send them on.";
            Ok(html! {
                (admin::top(visit, "outputs"))
                (ui::table(&headings, &health::all(tx)?, empty, |output| row(output, visit.now)))
                (ui::card("Add or replace an output", html! {}, form()))
            })
        })
        .await
}

fn row(output: &Output, now: i64) -> Markup {
    let topics: Vec<_> = output.settings.send.iter().map(|topic| topic.as_str()).collect();
    let action = |verb: &str| format!("{HERE}/{}/{verb}", output.name);
    html! {
        td {
            span.name { (output.name) }
            small { (output.settings.kind) " at " (ui::text(&output.destination)) }
            small { (topics.join(", ")) }
        }
        td.wide {
            @if output.failures > 0 {
                (ui::label("bad", "failing")) small { (ui::text(&output.last_error)) }
            } @else if output.delivered_at.is_some() {
                (ui::label("good", "delivering"))
            } @else {
                (ui::label("plain", "nothing sent yet"))
            }
            @if let Some(at) = output.retry_at { small { "Next try: " (ui::utc(at)) } }
            @if let Some(at) = output.delivered_at { small { "Last delivery: " (ui::ago(at, now)) } }
        }
        td.number {
            (ui::number(output.queued))
            @if let Some(at) = output.oldest_queued_at { small { "first " (ui::ago(at, now)) } }
        }
        td.number { (ui::number(output.delivered)) }
        td.number {
            (ui::number(output.drops().iter().map(|(_, count)| count).sum::<i64>()))
            @for (reason, count) in output.drops() { @if count > 0 { small { (ui::number(count)) " " (reason) } } }
        }
        td { div.actions {
            form method="post" action=(action("test")) { button { "Test" } }
            (ui::confirm("Remove", "Remove this output and discard what waits for it?", &action("remove"), html! {}))
        } }
    }
}

fn select(name: &str, label: &str, choices: &[impl ToString]) -> Markup {
    html! { label { (label) select name=(name) { @for choice in choices { option { (choice.to_string()) } } } } }
}

fn form() -> Markup {
    html! {
        form method="post" action=(HERE) autocomplete="off" {
            div.filters {
                label { "Name" input name="name" required maxlength="50" pattern="[a-z0-9_\\-]+" placeholder="siem"; }
                (select("kind", "Kind", OutputKind::ALL))
                label.grow { "Address" input type="url" name="url" required placeholder="https://"; }
                label.grow { "Secret" input type="password" name="secret" autocomplete="new-password"; }
            }
            div.filters {
                (select("format", "Format", OutputFormat::ALL))
                (select("min_severity", "Findings from", Severity::ALL))
                @for topic in Topic::ALL {
                    label { "Send " (topic) input type="checkbox" name=(topic) checked[outputs::usual_topics().contains(topic)]; }
                }
                button.primary { "Save" }
            }
            p.muted {
                "The secret is a webhook's signing key (" code { "whsec_…" } "), Splunk's HEC token, or OTLP's "
                code { "Authorization" } " header; Slack has none. Neither it nor the address is shown again. "
                "Saving under a name in use replaces that output and keeps its queue."
            }
        }
    }
}

pub async fn set(visit: Visit, Form(mut fields): Form<Map<String, Value>>) -> Result<Redirect> {
    let ticked = Topic::ALL.iter().map(|topic| topic.as_str()).filter(|topic| fields.contains_key(*topic));
    let send = Value::from_iter(ticked);
    fields.insert("send".to_owned(), send);
    let new: NewOutput =
        serde_json::from_value(fields.into()).map_err(|cause| Problem::invalid(cause.to_string()))?;
    visit.change(HERE, move |tx, actor| outputs::set(tx, actor, &new)).await
}

pub async fn test(visit: Visit, Path(name): Path<String>) -> Result<Redirect> {
    visit.change(HERE, move |tx, actor| outputs::test(tx, actor, &name)).await
}

pub async fn remove(visit: Visit, Path(name): Path<String>) -> Result<Redirect> {
    visit.change(HERE, move |tx, actor| outputs::remove(tx, actor, &name)).await
}
