//! The MDM's device list against the fleet: the machines that never enrolled.

use axum::Form;
use axum::body::Bytes;
use axum::extract::Multipart;
use axum::extract::multipart::MultipartError;
use axum::response::{IntoResponse, Redirect, Response};
use maud::{Markup, html};
use serde::Deserialize;

use super::form::hidden;
use super::listing::Table;
use super::tone::Tone;
use super::ui;
use super::visit::Visit;
use crate::access::{OPERATOR, Role, VIEWER};
use crate::db::Tx;
use crate::fleet::roster::spare::{self, Preview};
use crate::fleet::roster::{self, Columns, Roster, RosterShow};
use crate::http::{Explained, Params, Route};
use crate::problem::{Problem, Result};

pub fn routes() -> Vec<Route> {
    vec![
        Route::get("/roster", VIEWER, page),
        Route::post("/roster", OPERATOR, upload).up_to(roster::FILE_BYTES),
        Route::post("/roster/confirm", OPERATOR, confirm),
        Route::post("/roster/undo", OPERATOR, undo),
    ]
}

/// An upload that was refused, and what the form needs for the next try.
#[derive(Default)]
struct RefusedUpload {
    cause: String,
    columns: Columns,
    headings: Vec<String>,
}

async fn page(visit: Visit, Params(filter): Params<Roster>) -> Result<Markup> {
    show(visit, filter, RefusedUpload::default()).await
}

fn form(refused: &RefusedUpload) -> Markup {
    let Columns { serial_column, name_column, owner_column } = &refused.columns;
    let fields = [
        ("serial_column", "Column of serial numbers", serial_column),
        ("name_column", "Column of names", name_column),
        ("owner_column", "Column of owners", owner_column),
    ];
    html! {
        @if !refused.cause.is_empty() { p.notice.bad role="alert" { (ui::text(&refused.cause)) } }
        form.card method="post" action="/roster" enctype="multipart/form-data" {
            div.filters {
                label.grow {
                    "Device list as CSV, from Jamf, Intune, Kandji or a spreadsheet"
                    input type="file" name="file" accept=".csv,.tsv,.txt" required;
                }
            }
            div.filters {
                @for (name, label, chosen) in fields {
                    label {
                        (label) input name=(name) value=(chosen) list="headings" placeholder="Its heading, if unusual";
                    }
                }
                datalist #headings { @for heading in &refused.headings { option value=(ui::text(heading)) {} } }
                button.primary { "Upload" }
            }
        }
    }
}

async fn show(visit: Visit, filter: Roster, refused: RefusedUpload) -> Result<Markup> {
    visit.page("Roster", move |tx, visit| body(tx, visit, filter, refused)).await
}

fn body(tx: &Tx, visit: &Visit, filter: Roster, refused: RefusedUpload) -> Result<Markup> {
    let summary = roster::summary(tx)?;
    let shown = summary.uploaded_at.map_or(0, |at| at.0);
    let open = filter.show.unwrap_or(RosterShow::Missing);
    let views = [
        (RosterShow::Missing, "Not in the fleet"),
        (RosterShow::Enrolled, "Enrolled"),
        (RosterShow::All, "All"),
    ];
    let headings = ["Name", "Serial number", "Owner", "Device"];
    let empty = if open == RosterShow::Missing && filter.q.is_none() && summary.machines > 0 {
        "Every machine on the roster has enrolled."
    } else {
        "No machine matches."
    };
    Ok(html! {
        (ui::heading("Roster", html! {
            @if visit.may(Role::Operator) && spare::can_undo(tx)? {
                (visit.form("Undo", "/roster/undo").confirm("Bring back the roster from before the last change?", hidden("uploaded_at", shown)))
            }
            (visit.csv("roster"))
        }))
        p.lead {
            "A console cannot see a machine that never enrolled. Your MDM's device list shows them, joined by serial number."
        }
        @if visit.may(Role::Operator) {
            @match spare::preview(tx, visit.value("draft"))? {
                Some(changes) => (preview(visit, &changes, shown)),
                None => (form(&refused)),
            }
        }
        @if let Some(uploaded_at) = summary.uploaded_at {
            p.notice.warn[summary.missing > 0] {
                strong {
                    (ui::number(summary.missing)) " of " (ui::counted(summary.machines, "machine")) " not in the fleet. "
                }
                "Uploaded " (ui::ago(uploaded_at, visit.now)) "."
                @if summary.without_serial > 0 {
                    " Left out for lack of a serial number: " (ui::counted(summary.without_serial, "row")) "."
                }
            }
            (ui::tabs(views.map(|(show, label)| (format!("/roster?show={show}"), label, show == open))))
            (visit.filters(html! {
                input type="hidden" name="show" value=(open);
                (visit.search("q", "Search", "Serial number, name or owner"))
            }, &[]))
            (visit.list(tx, &filter, Table { thing: "machine", empty, headings: &headings }, |machine| html! {
                td { span.name { (ui::text(&machine.name)) } }
                td { (ui::code(&machine.hardware_serial)) }
                td { (ui::text(&machine.owner)) }
                td { @match machine.standing {
                    Some(standing) => a href={ "/devices/" (machine.former_device_id.as_ref().unwrap_or(&machine.device_id)) } { (ui::badge(standing)) },
                    None => (ui::label(Tone::Bad, "never enrolled")),
                } }
            })?)
        } @else {
            p.empty { "No roster has been uploaded." }
        }
    })
}

async fn read_form(mut form: Multipart) -> Result<(Option<Bytes>, Columns), MultipartError> {
    let mut file = None;
    let mut columns = Columns::default();
    while let Some(field) = form.next_field().await? {
        match field.name().unwrap_or_default() {
            "serial_column" => columns.serial_column = field.text().await?,
            "name_column" => columns.name_column = field.text().await?,
            "owner_column" => columns.owner_column = field.text().await?,
            "file" => file = Some(field.bytes().await?),
            _ => {}
        }
    }
    Ok((file, columns))
}

async fn upload(visit: Visit, form: Multipart) -> Result<Response> {
    let (file, columns) = read_form(form).await.map_err(|cause| Problem::invalid(cause.body_text()))?;
    let file = file.ok_or_else(|| Problem::invalid("Choose a file."))?;
    let parse = {
        let file = file.clone();
        let columns = columns.clone();
        move || roster::parse(&file, &columns)
    };
    match tokio::task::spawn_blocking(parse).await? {
        Ok(parsed) => {
            let draft = visit.signed_in.change(move |tx, actor| spare::add_draft(tx, actor, &parsed)).await?;
            Ok(Redirect::to(&ui::url("/roster", &[("draft", &draft)])).into_response())
        }
        Err(problem) if problem.status.is_client_error() => {
            let headings = tokio::task::spawn_blocking(move || roster::headings(&file)).await?;
            let page =
                show(visit, Roster::default(), RefusedUpload { cause: problem.message, columns, headings });
            let mut response = (problem.status, page.await?).into_response();
            response.extensions_mut().insert(Explained);
            Ok(response)
        }
        Err(failure) => Err(failure),
    }
}

fn preview(visit: &Visit, preview: &Preview, uploaded_at: i64) -> Markup {
    const NAMED: usize = 10;
    let some = |machines: &[String]| {
        html! {
            strong { (ui::number(machines.len())) }
            @for machine in machines.iter().take(NAMED) { small { (ui::text(machine)) } }
            @if machines.len() > NAMED { small { "and " (ui::number(machines.len() - NAMED)) " more" } }
        }
    };
    let form = visit.form("Use this roster", "/roster/confirm");
    let body = html! {
        (ui::facts([
            ("Machines in the file", ui::plain(&ui::number(preview.machines))),
            ("Rows without a serial number", ui::plain(&ui::number(preview.without_serial))),
            ("New", some(&preview.added)),
            ("No longer listed", some(&preview.removed)),
            ("Another name or owner", some(&preview.changed)),
        ]))
        (form.around(html! {
            (hidden("draft", visit.value("draft")))
            (hidden("uploaded_at", uploaded_at))
            p.actions { (form.button()) a.button.quiet href="/roster" { "Cancel" } }
        }))
    };
    ui::card("Nothing has changed yet", html! {}, body)
}

#[derive(Deserialize)]
struct Replacement {
    #[serde(default)]
    draft: String,
    /// That of the roster that the page showed.
    uploaded_at: i64,
}

async fn confirm(
    visit: Visit,
    Form(Replacement { draft, uploaded_at }): Form<Replacement>,
) -> Result<Redirect> {
    let replace = move |tx: &Tx, actor: &str| {
        let summary = spare::confirm(tx, actor, &draft, uploaded_at)?;
        Ok(format!("The roster now has {}.", ui::counted(summary.machines, "machine")))
    };
    visit.change("/roster", replace).await
}

async fn undo(visit: Visit, Form(shown): Form<Replacement>) -> Result<Redirect> {
    let undo = move |tx: &Tx, actor: &str| {
        let summary = spare::undo(tx, actor, shown.uploaded_at)?;
        Ok(format!("The earlier roster is back, with {}.", ui::counted(summary.machines, "machine")))
    };
    visit.change("/roster", undo).await
}
