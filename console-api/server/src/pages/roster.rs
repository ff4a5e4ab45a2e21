//! The MDM's device list against the fleet: the machines that never enrolled.

use axum::extract::Multipart;
use axum::extract::multipart::MultipartError;
use axum::response::Redirect;
use maud::{Markup, html};

use super::ui;
use super::visit::Visit;
use crate::access::Role;
use crate::api::people;
use crate::fleet::roster::{self, Roster, RosterShow};
use crate::http::Params;
use crate::list::List;
use crate::problem::{Problem, Result};

pub async fn page(visit: Visit, Params(filter): Params<Roster>) -> Result<Markup> {
    visit
        .page("Roster", move |tx, visit| {
            let summary = roster::summary(tx)?;
            let open = filter.show.unwrap_or(RosterShow::Missing);
            let views = [(RosterShow::Missing, "Not enrolled"), (RosterShow::Enrolled, "Enrolled"), (RosterShow::All, "All")];
            let headings = ["Name", "Serial number", "Owner", "Device"];
            let empty = if open == RosterShow::Missing && filter.q.is_none() { "Every machine on the roster has enrolled." } else { "No machine matches." };
            Ok(html! {
                (ui::heading("Roster", visit.csv("roster")))
                p.lead { "A console cannot see a machine that never enrolled. Your MDM's device list shows them, joined by serial number." }
                @if visit.caller.may(Role::Operator) {
                    form.card.filters method="post" action="/roster" enctype="multipart/form-data" {
                        label.grow {
                            "Device list as CSV, from Jamf, Intune, Kandji or a spreadsheet, with a Serial Number column"
                            input type="file" name="file" accept=".csv,.tsv,.txt" required;
                        }
                        button.primary { @if summary.machines > 0 { "Replace the roster" } @else { "Upload" } }
                    }
                }
                @if let Some(uploaded_at) = summary.uploaded_at {
                    p.notice.warn[summary.missing > 0] {
                        strong { (ui::number(summary.missing)) " of " (ui::counted(summary.machines, "machine")) " not enrolled. " }
                        "Uploaded " (ui::ago(uploaded_at, visit.now)) "."
                        @if summary.without_serial > 0 { " Left out for lack of a serial number: " (ui::counted(summary.without_serial, "row")) "." }
                    }
                    (ui::tabs(views.map(|(show, label)| (format!("/roster?show={show}"), label, show == open))))
                    (visit.filters(html! {
                        input type="hidden" name="show" value=(open);
                        (visit.search("q", "Search", "Serial number, name or owner"))
                    }, &[]))
                    (visit.table(&filter.page(tx, &visit.paging)?, empty, &headings, |machine| html! {
                        td { span.name { (ui::text(&machine.name)) } }
                        td { (ui::code(&machine.hardware_serial)) }
                        td { (ui::text(&machine.owner)) }
                        td { @match machine.standing {
                            Some(standing) => a href={ "/devices/" (machine.device_id) } { (ui::badge(standing)) },
                            None => (ui::label("bad", "not enrolled")),
                        } }
                    }))
                } @else {
                    p.empty { "No roster has been uploaded." }
                }
            })
        })
        .await
}

pub async fn upload(visit: Visit, mut form: Multipart) -> Result<Redirect> {
    let refuse = |cause: MultipartError| Problem::new(cause.status(), "invalid", cause.body_text());
    let field = form.next_field().await.map_err(refuse)?.ok_or_else(|| Problem::invalid("Choose a file."))?;
    let (app, caller) = visit.as_api();
    people::replace_roster(app, caller, field.bytes().await.map_err(refuse)?)
        .await
        .map(|_| Redirect::to("/roster"))
}
