//! The list of findings, and the same counted by rule.

use hookward_events::time::DAY;
use hookward_events::{Outcome, Severity, Verdict};
use maud::{Markup, html};

use super::bulk_triage::BulkForm;
use super::devices::choices;
use super::listing::{self, Table};
use super::tone::Tone;
use super::ui;
use super::visit::Visit;
use crate::access::{Role, VIEWER};
use crate::db::Tx;
use crate::devices;
use crate::http::{Params, Route};
use crate::list::Time;
use crate::problem::Result;
use crate::records::findings::{FindingFilter, FindingView, TriageStatus};
use crate::records::rollups::{RuleMatches, Rules};
use crate::tallies::FacetKind;

pub const HEADINGS: &[&str] = &["Severity", "Finding", "Outcome", "Device", "Agent", "When"];
pub const COUNT_HEADINGS: [&str; 6] =
    ["#Matches", "#Blocked", "#Asked", "#Let through", "#Would deny", "#Devices"];
const TABS: &[(&str, &str)] = &[("/findings", "Each finding"), ("/findings/rules", "By rule")];

pub fn routes() -> Vec<Route> {
    vec![Route::get("/findings", VIEWER, page), Route::get("/findings/rules", VIEWER, by_rule)]
}

pub fn outcome(view: &FindingView) -> Markup {
    match (view.finding.outcome, view.finding.verdict) {
        (Outcome::Monitored, _) if view.paused => ui::label(Tone::Plain, "paused"),
        (Outcome::Monitored, Verdict::Deny) => ui::label(Tone::Warn, "would deny"),
        (Outcome::Monitored, Verdict::Ask) => ui::label(Tone::Plain, "would ask"),
        (outcome, _) => ui::badge(outcome),
    }
}

pub fn title(view: &FindingView) -> &str {
    let finding = &view.finding;
    [&finding.title, &finding.rule_id].into_iter().find(|text| !text.is_empty()).unwrap_or(&finding.id)
}

pub fn row(view: &FindingView, now: i64) -> Markup {
    cells(view, &format!("/findings/{}", view.number), now)
}

fn cells(view: &FindingView, href: &str, now: i64) -> Markup {
    let finding = &view.finding;
    html! {
        td { (ui::badge(finding.severity)) }
        td.wide {
            a.name href=(href) { (ui::start_of(title(view), 200)) } (ui::code(&finding.subject))
            @if !finding.repository.is_empty() { small { (ui::start_of(&finding.repository, 160)) } }
        }
        td {
            (outcome(view)) @if view.status != TriageStatus::Open {
                small { (view.status.as_str().replace('_', " ")) }
            }
        }
        td { (ui::device_link(&view.device_id, &view.hostname)) small { (ui::user_and_owner(&finding.user, &view.owner)) } }
        td { span.short { (ui::text(crate::records::store::key(&finding.source_agent))) } }
        td { (ui::ago(view.at, now)) }
    }
}

/// The filters of findings and events that only links set.
pub fn linked_filters(tx: &Tx, visit: &Visit) -> Result<Vec<(&'static str, String)>> {
    let mut names = Vec::new();
    for id in visit.values("device_id") {
        names.push(devices::name(tx, id)?.unwrap_or_else(|| id.to_owned()));
    }
    let others = [
        ("session_id", "Session"),
        ("id", "Id"),
        ("owner", "Owner"),
        ("rule_id", "Rule"),
        ("verdict", "Verdict"),
        ("until", "Before"),
    ];
    let others =
        others.map(|(filter, label)| (filter, format!("{label} {}", visit.values(filter).join(", "))));
    Ok([("device_id", format!("Device {}", names.join(", ")))].into_iter().chain(others).collect())
}

async fn page(visit: Visit, Params(filter): Params<FindingFilter>) -> Result<Markup> {
    visit.page("Findings", move |tx, visit| body(tx, visit, filter)).await
}

fn body(tx: &Tx, visit: &Visit, filter: FindingFilter) -> Result<Markup> {
    let fields = html! {
        (visit.search("q", "Search", "Command, path, host, repository, owner or id"))
        (visit.search("user", "User", ""))
        (visit.any_of("severity", "Severity", Severity::ALL.iter().rev()))
        (visit.any_of("outcome", "Outcome", Outcome::ALL))
        (visit.any_of("agent", "Agent", choices(tx, FacetKind::Agent)?))
        (visit.any_of("status", "Status", TriageStatus::ALL))
        (visit.date("since", "First day"))
        (visit.date("last_day", "Last day"))
    };
    let empty =
        if visit.is_filtered() { "No finding matches these filters." } else { "No rule has matched yet." };
    let table = Table { thing: "finding", empty, headings: HEADINGS };
    let list = visit.page_and_total(tx, &filter).and_then(|(page, total)| {
        // The links carry the filters, so that a finding's page can lead to the next one that matches.
        let row = |view: &FindingView| {
            cells(view, &visit.link(&format!("/findings/{}", view.number), &[]), visit.now)
        };
        if !visit.may(Role::Operator) || page.items.is_empty() {
            return Ok(visit.table(&page, total, table, row));
        }
        let bulk = BulkForm::new(visit);
        let headings = [&["Select"], HEADINGS].concat();
        let table = visit.table(
            &page,
            total,
            Table { headings: &headings, ..table },
            |view| html! { td { (bulk.checkbox(view)) } (row(view)) },
        );
        bulk.around(tx, table)
    });
    Ok(html! {
        (ui::heading("Findings", visit.csv("findings")))
        (visit.tabs(TABS))
        (visit.filters(fields, &linked_filters(tx, visit)?))
        (listing::or_notice(list)?)
    })
}

/// The cells under [`COUNT_HEADINGS`], for the last `days`.
pub fn count_cells(rule: &RuleMatches, days: i64, now: i64) -> Markup {
    let since = Time(now - (days - 1) * DAY).date();
    let cell = |count, outcome: &str, verdict: &str| {
        let query = [
            ("rule_id", rule.rule_id.as_str()),
            ("outcome", outcome),
            ("verdict", verdict),
            ("since", &since),
        ];
        ui::count_cell(count, &ui::url("/findings", &query))
    };
    html! {
        (cell(rule.matches, "", ""))
        (cell(rule.blocked, "blocked", ""))
        (cell(rule.asked, "asked", ""))
        (cell(rule.monitored, "monitored", ""))
        (cell(rule.would_deny, "monitored", "deny"))
        td.number.muted[rule.devices == 0] { (ui::number(rule.devices)) }
    }
}

pub fn counts_explained() -> Markup {
    html! {
        p.lead {
            strong { "Let through" } " counts the calls that enforcing the rule would have stopped. "
            strong { "Would deny" }
            " counts those of them that the policy already denies, on devices that only monitor; "
            "calls during a pause are not among them."
        }
    }
}

async fn by_rule(visit: Visit, Params(rules): Params<Rules>) -> Result<Markup> {
    visit.page("Findings by rule", move |tx, visit| by_rule_body(tx, visit, rules)).await
}

fn by_rule_body(tx: &Tx, visit: &Visit, rules: Rules) -> Result<Markup> {
    let days = rules.days.unwrap_or(30);
    let headings = [["Severity", "Rule"].as_slice(), &COUNT_HEADINGS].concat();
    let table = Table { thing: "rule", empty: "No rule has matched in this time.", headings: &headings };
    let table = visit.list(tx, &rules, table, |rule| {
        html! {
            td { (ui::badge(rule.severity)) }
            td.wide {
                a.name href=(ui::rule_url(&rule.rule_id)) { (ui::text(&rule.rule_id)) }
            }
            (count_cells(rule, days, visit.now))
        }
    })?;
    Ok(html! {
        (ui::heading("Findings", visit.csv("rules")))
        (visit.tabs(TABS))
        p.chips { @for (span, label) in [(1, "Today"), (7, "7 days"), (30, "30 days"), (400, "400 days")] {
            a.chip href={ "?days=" (span) } aria-current=[(span == days).then_some("true")] { (label) }
        } }
        (counts_explained())
        (table)
    })
}
