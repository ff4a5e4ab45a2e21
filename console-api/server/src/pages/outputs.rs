//! Administration: outputs and their health.

use axum::Form;
use axum::extract::Path;
use axum::response::Redirect;
use hookward_events::Severity;
use maud::{Markup, html};
use serde_json::{Map, Value, json};

use super::form::{PostForm, hidden};
use super::tone::Tone;
use super::visit::Visit;
use super::{admin, ui};
use crate::access::{ADMIN, Role};
use crate::db::Tx;
use crate::http::Route;
use crate::outputs::health::{self, Output};
use crate::outputs::{self, NewOutput, OutputFormat, OutputKind, OutputSettings, Topic, delivery};
use crate::problem::{Problem, Result};

const HERE: &str = "/admin/outputs";
/// Fields of the forms that are no part of an output.
const ADDING: &str = "adding";
const SHOWN: &str = "shown";
const NO_SECRET: &str = "no_secret";

pub fn routes() -> Vec<Route> {
    vec![
        Route::get("/admin/outputs", ADMIN, page),
        Route::post("/admin/outputs", ADMIN, set),
        Route::post("/admin/outputs/{name}/test", ADMIN, test),
        Route::post("/admin/outputs/{name}/remove", ADMIN, remove),
    ]
}

pub fn warnings(tx: &Tx, visit: &Visit) -> Result<Markup> {
    Ok(html! {
        @for name in health::failing(tx)? {
            p.notice.warn {
                "The output " strong { (name) } " is failing, and its records are not arriving. "
                @if visit.may(Role::Admin) { a href=(HERE) { "See why" } }
            }
        }
    })
}

async fn page(visit: Visit) -> Result<Markup> {
    visit.page("Outputs", body).await
}

fn body(tx: &Tx, visit: &Visit) -> Result<Markup> {
    let headings = ["Output", "Health", "#Waiting", "#Delivered", "#Dropped", "Actions"];
    let empty = "Findings and alarms stay in this console. Add an output to send them on.";
    let outputs = health::all(tx)?;
    Ok(html! {
        (admin::top(visit, "outputs"))
        (ui::table(&headings, &outputs, empty, |output| row(output, visit)))
        @match outputs.iter().find(|output| output.name == visit.value("edit")) {
            Some(output) => (edit_form(output, visit)),
            None => (add_form(visit)),
        }
    })
}

fn row(output: &Output, visit: &Visit) -> Markup {
    let now = visit.now;
    let topics: Vec<_> = output.settings.send.iter().map(|topic| topic.as_str()).collect();
    let action = |verb: &str| format!("{HERE}/{}/{verb}", output.name);
    html! {
        td {
            span.name { (output.name) }
            small { (output.settings.kind) " at " (ui::text(&output.destination)) }
            small {
                (topics.join(", ")) "; from " (output.settings.min_severity) "; " (output.settings.format) " format"
            }
            @for (label, only) in [("Rules: ", &output.settings.rules), ("Groups: ", &output.settings.groups)] {
                @if !only.is_empty() { small { (label) (ui::text(&only.join(", "))) } }
            }
        }
        td.wide {
            @if output.failures > 0 {
                (ui::label(Tone::Bad, if output.stopped { "stopped" } else { "failing" })) small {
                    (ui::text(&output.last_error))
                }
            } @else if output.delivered_at.is_some() {
                (ui::label(Tone::Good, "delivering"))
            } @else {
                (ui::label(Tone::Plain, "nothing sent yet"))
            }
            @if !output.last_refusal.is_empty() && output.last_refusal != output.last_error {
                small { "Last refusal: " (ui::text(&output.last_refusal)) }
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
            (visit.form("Test", &action("test")).alone())
            a.button href={ (HERE) "?edit=" (output.name) "#edit" } { "Edit" }
            (visit.form("Remove", &action("remove")).confirm(&format!("Remove {} and discard what waits for it?", output.name), html! {}))
        } }
    }
}

fn settings_fields(form: &PostForm, settings: &OutputSettings) -> Markup {
    html! {
        (form.select("format", "Format", OutputFormat::ALL, settings.format))
        (form.select("min_severity", "Findings from", Severity::ALL, settings.min_severity))
        @for topic in Topic::ALL { (form.checkbox(topic.as_str(), &format!("Send {topic}"), settings.send.contains(topic))) }
        label.grow { "Only these rules" input name="rules" value=(form.value("rules", settings.rules.join(", "))) placeholder="All; or secrets.*, acme.x"; }
        label.grow { "Only these groups" input name="groups" value=(form.value("groups", settings.groups.join(", "))) placeholder="All; or web, data"; }
    }
}

fn add_form(visit: &Visit) -> Markup {
    let usual = OutputSettings::usual(OutputKind::Webhook);
    let form = visit.form("Add", HERE);
    let fields = html! {
        (hidden(ADDING, "yes"))
        div.filters {
            label { "Name" input name="name" value=(form.value("name", "")) required placeholder="siem"; }
            (form.select("kind", "Kind", OutputKind::ALL, usual.kind))
            label.grow { "Address" input type="url" name="url" value=(form.value("url", "")) required placeholder="https://"; }
            label.grow { "Secret" input type="password" name="secret" value=(form.value("secret", "")) autocomplete="new-password"; }
        }
        div.filters { (settings_fields(&form, &usual)) (form.button()) }
        p.muted {
            "The secret is a webhook's signing key (" code { "whsec_…" } "), Splunk's HEC token, or OTLP's "
            code { "Authorization" } " header; Slack has none. Once saved, neither it nor the address is shown again."
        }
    };
    ui::card("Add an output", html! {}, form.around(fields))
}

fn edit_form(output: &Output, visit: &Visit) -> Markup {
    const KEEP: &str = "Leave empty to keep it";
    let kind = output.settings.kind;
    let form = visit.form("Save", HERE);
    let fields = html! {
        (hidden("name", &output.name))
        (hidden(SHOWN, form.value(SHOWN, json!(output.settings))))
        div.filters #edit {
            label.grow { "Address" input type="url" name="url" value=(form.value("url", "")) placeholder=(KEEP); }
            @if kind != OutputKind::Slack {
                label.grow {
                    "Secret" input type="password" name="secret" value=(form.value("secret", "")) autocomplete="new-password" placeholder=(KEEP);
                }
            }
            @if kind == OutputKind::Otlp { (form.checkbox(NO_SECRET, "Send no secret", false)) }
        }
        div.filters { (settings_fields(&form, &output.settings)) (form.button()) a.button.quiet href=(HERE) { "Cancel" } }
    };
    ui::card(&format!("Edit {}", output.name), html! {}, form.around(fields))
}

/// What a form asks to change. A field that is empty, or as the form showed it, is left out, so that saving
/// also keeps what someone else has changed meanwhile.
fn changes(mut fields: Map<String, Value>) -> Result<NewOutput> {
    let shown = fields.get(SHOWN).and_then(Value::as_str).unwrap_or_default();
    let shown: Value = serde_json::from_str(shown).unwrap_or_default();
    let ticked = Topic::ALL.iter().map(|topic| topic.as_str()).filter(|topic| fields.contains_key(*topic));
    let send = Value::from_iter(ticked);
    fields.insert("send".to_owned(), send);
    for name in ["rules", "groups"] {
        if let Some(Value::String(typed)) = fields.remove(name) {
            fields.insert(
                name.to_owned(),
                typed.split(',').map(str::trim).filter(|item| !item.is_empty()).collect(),
            );
        }
    }
    fields.retain(|name, value| *value != "" && *value != shown[name]);
    if fields.contains_key(NO_SECRET) {
        fields.insert("secret".to_owned(), "".into());
    }
    serde_json::from_value(fields.into()).map_err(|cause| Problem::invalid(cause.to_string()))
}

async fn set(visit: Visit, Form(fields): Form<Map<String, Value>>) -> Result<Redirect> {
    let is_adding = fields.contains_key(ADDING);
    let given = changes(fields)?;
    let save = move |tx: &Tx, actor: &str| {
        if is_adding && outputs::exists(tx, &given.name)? {
            let name = &given.name;
            return Err(Problem::invalid(format!(
                "There is an output `{name}` already. Use Edit on its row."
            )));
        }
        outputs::set(tx, actor, &given)?;
        Ok(format!("Saved the output {}.", given.name))
    };
    visit.change(HERE, save).await
}

async fn test(visit: Visit, Path(name): Path<String>) -> Result<Redirect> {
    let caller = visit.signed_in.caller.name.clone();
    match delivery::test(&visit.signed_in.app.deliverer, caller, name.clone()).await? {
        Some(failure) => Err(Problem::invalid(format!("The test of {name} failed. {failure}"))),
        None => {
            visit.change(HERE, move |_, _| Ok(format!("The receiver of {name} took the test record."))).await
        }
    }
}

async fn remove(visit: Visit, Path(name): Path<String>) -> Result<Redirect> {
    let remove = move |tx: &Tx, actor: &str| {
        outputs::remove(tx, actor, &name)?;
        Ok(format!("Removed the output {name}."))
    };
    visit.change(HERE, remove).await
}
