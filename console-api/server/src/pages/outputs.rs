//! Administration: outputs and their health.

use axum::Form;
use axum::extract::Path;
use axum::response::Redirect;
use hookward_events::Severity;
use maud::{Markup, html};
use serde_json::{Map, Value, json};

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
        (ui::table(&headings, &outputs, empty, |output| row(output, visit.now)))
        @match outputs.iter().find(|output| output.name == visit.value("edit")) {
            Some(output) => (edit_form(output)),
            None => (add_form()),
        }
    })
}

fn row(output: &Output, now: i64) -> Markup {
    let topics: Vec<_> = output.settings.send.iter().map(|topic| topic.as_str()).collect();
    let action = |verb: &str| format!("{HERE}/{}/{verb}", output.name);
    html! {
        td {
            span.name { (output.name) }
            small { (output.settings.kind) " at " (ui::text(&output.destination)) }
            small {
                (topics.join(", ")) "; from " (output.settings.min_severity) "; " (output.settings.format) " format"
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
            form method="post" action=(action("test")) { button { "Test" } }
            a.button href={ (HERE) "?edit=" (output.name) "#edit" } { "Edit" }
            (ui::confirm("Remove", "Remove this output and discard what waits for it?", &action("remove"), html! {}))
        } }
    }
}

fn select<T: ToString + PartialEq>(name: &str, label: &str, choices: &[T], chosen: T) -> Markup {
    html! {
        label { (label) select name=(name) {
            @for choice in choices { option selected[*choice == chosen] { (choice.to_string()) } }
        } }
    }
}

fn settings_fields(settings: &OutputSettings) -> Markup {
    html! {
        (select("format", "Format", OutputFormat::ALL, settings.format))
        (select("min_severity", "Findings from", Severity::ALL, settings.min_severity))
        @for topic in Topic::ALL {
            label { "Send " (topic) input type="checkbox" name=(topic) checked[settings.send.contains(topic)]; }
        }
    }
}

fn add_form() -> Markup {
    let usual = OutputSettings::usual(OutputKind::Webhook);
    let form = html! {
        form method="post" action=(HERE) autocomplete="off" {
            input type="hidden" name=(ADDING) value="yes";
            div.filters {
                label { "Name" input name="name" required maxlength="50" pattern="[a-z0-9_\\-]+" placeholder="siem"; }
                (select("kind", "Kind", OutputKind::ALL, usual.kind))
                label.grow { "Address" input type="url" name="url" required placeholder="https://"; }
                label.grow { "Secret" input type="password" name="secret" autocomplete="new-password"; }
            }
            div.filters { (settings_fields(&usual)) button.primary { "Add" } }
            p.muted {
                "The secret is a webhook's signing key (" code { "whsec_…" } "), Splunk's HEC token, or OTLP's "
                code { "Authorization" } " header; Slack has none. Neither it nor the address is shown again."
            }
        }
    };
    ui::card("Add an output", html! {}, form)
}

fn edit_form(output: &Output) -> Markup {
    let kind = output.settings.kind;
    let form = html! {
        form #edit method="post" action=(HERE) autocomplete="off" {
            input type="hidden" name="name" value=(output.name);
            input type="hidden" name=(SHOWN) value=(json!(output.settings).to_string());
            div.filters {
                label.grow { "Address" input type="url" name="url" placeholder="Leave empty to keep it"; }
                @if kind != OutputKind::Slack {
                    label.grow {
                        "Secret" input type="password" name="secret" autocomplete="new-password" placeholder="Leave empty to keep it";
                    }
                }
                @if kind == OutputKind::Otlp { label { "Send no secret" input type="checkbox" name=(NO_SECRET); } }
            }
            div.filters {
                (settings_fields(&output.settings)) button.primary { "Save" } a.button.quiet href=(HERE) { "Cancel" }
            }
        }
    };
    ui::card(&format!("Edit {}", output.name), html! {}, form)
}

/// What a form asks to change. A field that is empty, or as the form showed it, is left out, so that saving
/// also keeps what someone else has changed meanwhile.
fn changes(mut fields: Map<String, Value>) -> Result<NewOutput> {
    let shown = fields.get(SHOWN).and_then(Value::as_str).unwrap_or_default();
    let shown: Value = serde_json::from_str(shown).unwrap_or_default();
    let ticked = Topic::ALL.iter().map(|topic| topic.as_str()).filter(|topic| fields.contains_key(*topic));
    let send = Value::from_iter(ticked);
    fields.insert("send".to_owned(), send);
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
        outputs::set(tx, actor, &given)
    };
    visit.change(HERE, save).await
}

async fn test(visit: Visit, Path(name): Path<String>) -> Result<Redirect> {
    delivery::test(&visit.signed_in.app.deliverer, visit.signed_in.caller.name, name).await?;
    Ok(Redirect::to(HERE))
}

async fn remove(visit: Visit, Path(name): Path<String>) -> Result<Redirect> {
    visit.change(HERE, move |tx, actor| outputs::remove(tx, actor, &name)).await
}
