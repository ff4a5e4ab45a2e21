//! A report on a period, laid out for printing.

use hookward_events::time::DAY;
use hookward_policies::bundle;
use hookward_wire::request::ExceptionRequest;
use maud::{Markup, html};

use super::visit::Visit;
use super::{history, listing, ui};
use crate::access::VIEWER;
use crate::bundles;
use crate::db::{AsJson, Tx, saturating};
use crate::fleet::history::{GROUPS_SAMPLED, History};
use crate::fleet::report::{self, PeriodReport, ROWS_SHOWN, RuleCounts};
use crate::http::{Params, Route};
use crate::list::Time;
use crate::problem::Result;

const TOP_RULES: usize = 10;

pub fn routes() -> Vec<Route> {
    vec![Route::get("/history/report", VIEWER, page)]
}

async fn page(visit: Visit, Params(period): Params<History>) -> Result<Markup> {
    let body = move |tx: &Tx, visit: &Visit| {
        Ok(html! {
            (ui::heading("Report", html! {}))
            (visit.tabs(history::TABS))
            (visit.filters(html! { (visit.date("since", "First day")) (visit.date("until", "Last day")) }, &[]))
            (listing::or_notice(period.days().and_then(|(first, last)| sections(tx, first, last)))?)
        })
    };
    visit.page("Report", body).await
}

fn sections(tx: &Tx, first: i64, last: i64) -> Result<Markup> {
    let report = report::load(tx, first, last)?;
    let tile = |label: &str, figure: String| html! { div.card.tile { span { (label) } strong { (figure) } } };
    let sum = |count: fn(&RuleCounts) -> i64| ui::number(report.rules.iter().map(count).sum::<i64>());
    let share = report.fleet.as_ref().map(|fleet| ui::percent(fleet.protected, fleet.devices));
    Ok(html! {
        p.lead { (Time(first * DAY).date()) " to " (Time(last * DAY).date()) ", in UTC." }
        div.tiles {
            (tile("Protected, on average", share.unwrap_or_else(|| "Not recorded".to_owned())))
            (tile("Findings", sum(|rule| rule.matches)))
            (tile("Blocked", sum(|rule| rule.blocked)))
            (tile("Allowed by an exception", sum(|rule| rule.excepted)))
        }
        (groups(&report))
        (top_rules(&report))
        (exceptions(tx, &report)?)
        (approvals(&report))
        (new_inventory(&report))
    })
}

fn groups(report: &PeriodReport) -> Markup {
    let table = ui::table(
        &["Group", "#Protected, on average", "#Days recorded"],
        &report.groups,
        "No group is recorded.",
        |share| {
            html! {
                td { (ui::text(&share.group)) }
                td.number { (ui::percent(share.protected, share.devices)) }
                td.number { (share.days) }
            }
        },
    );
    ui::card(
        "Protected share by group",
        html! {},
        html! { (table) p.muted.foot { "The " (GROUPS_SAMPLED) " largest groups are recorded." } },
    )
}

fn top_rules(report: &PeriodReport) -> Markup {
    let top = report.rules.get(..TOP_RULES).unwrap_or(&report.rules);
    let table = ui::table(&["Rule", "#Matches", "#Blocked", "#Excepted"], top, "No rule matched.", |rule| {
        html! {
            td.wide { a.name href=(ui::rule_url(&rule.rule_id)) { (ui::text(&rule.rule_id)) } }
            @for count in [rule.matches, rule.blocked, rule.excepted] { td.number { (ui::number(count)) } }
        }
    });
    ui::card(&format!("Top rules: {} of {}", top.len(), report.rules.len()), html! {}, table)
}

fn exceptions(tx: &Tx, report: &PeriodReport) -> Result<Markup> {
    let mut lines = Vec::new();
    if let [before, Some(after)] = report.bundles
        && before != Some(after)
    {
        let old = before.map(|serial| bundles::contents(tx, serial)).transpose()?;
        match bundle::diff(old.as_ref(), &bundles::contents(tx, after)?) {
            Ok(diff) => lines.extend(diff.changes.into_iter().filter(|change| change.contains("exception"))),
            Err(_) => lines.push("This console cannot compare the bundles of this period.".to_owned()),
        }
    }
    lines.extend(
        report.pauses.iter().map(|(rule_id, count)| format!("{rule_id}: {}", ui::counted(*count, "pause"))),
    );
    let body = html! {
        @if lines.is_empty() { p.empty { "No exception differs, and no rule was paused." } }
        ul { @for line in &lines { li { (ui::text(line)) } } }
        p.muted.foot { "Exceptions are those that differ between the bundle before the period and the last one in it." }
    };
    Ok(ui::card("Exceptions and pauses", html! {}, body))
}

fn approvals(report: &PeriodReport) -> Markup {
    let row = |(AsJson(request), decided_by): &(AsJson<ExceptionRequest>, String)| {
        html! {
            td.wide { a.name href={ "/requests/" (request.id) } { (ui::start_of(&request.reason, 160)) } (ui::code(request.subject())) }
            td { (ui::text(&request.user)) }
            td { (ui::text(decided_by)) }
        }
    };
    let body = html! {
        (ui::table(&["Request", "User", "Approved by"], &report.approvals, "No request was approved.", row))
        @if report.approved > saturating(ROWS_SHOWN) { p.muted.foot { "These are the latest " (ROWS_SHOWN) "." } }
    };
    ui::card(&format!("Requests: {} approved, {} refused", report.approved, report.refused), html! {}, body)
}

fn new_inventory(report: &PeriodReport) -> Markup {
    let shown = report.new_inventory.get(..ROWS_SHOWN).unwrap_or(&report.new_inventory);
    let body = html! {
        (ui::table(&["Name", "Kind", "First seen", "#Devices now"], shown, "No new agent, MCP server or unlisted tool.", |item| html! {
            td.wide { (ui::text(&item.name)) }
            td { @if item.kind == "mcp_target" { "MCP server" } @else { (item.kind.replace('_', " ")) } }
            td { time { (Time(item.first_day * DAY).date()) } }
            td.number { (ui::number(item.devices)) }
        }))
        @if shown.len() < report.new_inventory.len() { p.muted.foot { "These are the " (ROWS_SHOWN) " commonest. There are more." } }
    };
    ui::card("New in the inventory", html! {}, body)
}
