//! Triaging many findings at once: those that are ticked, or all that match the list's filters.

use axum::body::Bytes;
use axum::response::Redirect;
use maud::{Markup, html};
use serde::Deserialize;

use super::form::{PostForm, hidden};
use super::ui;
use super::visit::Visit;
use crate::access::OPERATOR;
use crate::db::{Tx, saturating};
use crate::http::{Params, Route, read_fields};
use crate::problem::{Problem, Result};
use crate::records::findings::{FindingFilter, FindingView, TriageStatus};
use crate::records::triage::{self, BulkTriage, Selection, Triaged};

const ACTION: &str = "/findings/triage";

pub fn routes() -> Vec<Route> {
    vec![Route::post(ACTION, OPERATOR, submit)]
}

hookward_events::named_enum! {
    pub enum Scope {
        Ticked = "ticked",
        Matching = "matching",
    }
}

#[derive(Deserialize)]
struct Choice {
    scope: Scope,
    /// Each is a finding's number, a dot, and the triage revision that the page showed.
    #[serde(default)]
    finding: Vec<String>,
}

pub struct BulkForm<'a> {
    visit: &'a Visit,
    form: PostForm<'a>,
}

impl<'a> BulkForm<'a> {
    pub fn new(visit: &'a Visit) -> Self {
        Self { visit, form: visit.form("Apply", &visit.link(ACTION, &[])) }
    }

    pub fn checkbox(&self, view: &FindingView) -> Markup {
        let value = format!("{}.{}", view.number, view.triage_revision);
        let is_ticked =
            self.form.sent_values("finding").is_some_and(|ticked| ticked.contains(&value.as_str()));
        html! { input type="checkbox" name="finding" value=(value) checked[is_ticked] aria-label={ "Select " (ui::text(&view.finding.id)) }; }
    }

    pub fn around(&self, tx: &Tx, table: Markup) -> Result<Markup> {
        let form = &self.form;
        let all = if self.visit.value("status").is_empty() {
            "All open findings that match, on every page"
        } else {
            "All findings that match, on every page"
        };
        let scopes = [(Scope::Ticked, "The ticked findings"), (Scope::Matching, all)];
        let chosen = form.value("scope", Scope::Ticked);
        Ok(form.around(html! {
            div.filters.bulk {
                (hidden("up_to", triage::newest_number(tx)?))
                label { "Triage" select name="scope" { @for (scope, label) in scopes {
                    option value=(scope) selected[chosen == scope.as_str()] { (label) }
                } } }
                (form.select("status", "As", TriageStatus::ALL, TriageStatus::Acknowledged))
                label.grow { "Note" input name="note" value=(form.value("note", "")) placeholder="Leave empty to keep each note"; }
                (form.button())
            }
            (table)
        }))
    }
}

fn ticked(values: &[String]) -> Result<Selection> {
    let read = |value: &String| {
        let (number, revision) = value.split_once('.')?;
        Some((number.parse().ok()?, revision.to_owned()))
    };
    let findings: Vec<_> = values.iter().filter_map(read).collect();
    if findings.is_empty() {
        return Err(Problem::invalid("Tick at least one finding, or choose all that match."));
    }
    Ok(Selection { findings, has_more: false })
}

fn confirmation(Triaged { changed, skipped, has_more }: Triaged, status: TriageStatus) -> String {
    let mut said = format!(
        "Set {} to {}.",
        ui::counted(saturating(changed), "finding"),
        status.as_str().replace('_', " ")
    );
    if skipped > 0 {
        said += &format!(" Left {} alone, which someone else changed meanwhile.", ui::number(skipped));
    }
    if has_more {
        said += " More match than can be changed at once: apply it again for the rest.";
    }
    said
}

async fn submit(visit: Visit, Params(filter): Params<FindingFilter>, body: Bytes) -> Result<Redirect> {
    let choice: Choice = read_fields(&body)?;
    let bulk: BulkTriage = read_fields(&body)?;
    let (selection, bulk) = match choice.scope {
        Scope::Ticked => (ticked(&choice.finding)?, bulk),
        Scope::Matching => {
            visit.signed_in.app.db.read(move |tx| Ok((triage::select(tx, filter, &bulk)?, bulk))).await?
        }
    };
    let list = visit.link("/findings", &[]);
    visit
        .change(&list, move |tx, actor| {
            Ok(confirmation(triage::many(tx, actor, selection, &bulk)?, bulk.status))
        })
        .await
}
