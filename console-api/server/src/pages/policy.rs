//! Who runs which bundle, what changed between two, and what each rule has matched.

use hookward_policies::bundle::{self, FileDiff};
use maud::{Markup, html};
use serde::Deserialize;

use super::charts::{self, BarSegment};
use super::tone::Tone;
use super::visit::Visit;
use super::{findings, ui};
use crate::access::VIEWER;
use crate::bundles::{self, Bundles};
use crate::db::Tx;
use crate::http::{Params, Route};
use crate::list::{List, Paging};
use crate::problem::{Problem, Result};
use crate::records::rollups::{RuleMatches, Rules};
use crate::tallies::{self, Facet, FacetKind, Standings};

const DAYS: i64 = 30;

pub fn routes() -> Vec<Route> {
    vec![Route::get("/policy", VIEWER, page), Route::get("/policy/changes", VIEWER, changes)]
}

async fn page(visit: Visit) -> Result<Markup> {
    visit.page("Policy", body).await
}

fn body(tx: &Tx, visit: &Visit) -> Result<Markup> {
    let published = bundles::published_serial(tx)?;
    Ok(html! {
        (ui::heading("Policy", html! {}))
        @for refusal in tallies::top(tx, FacetKind::Refusal, 10)? {
            p.notice.bad {
                a href={ "/devices?facet=" (refusal.facet) } { (ui::counted(refusal.count, "device")) }
                " refused bundle " (refusal.name) ": " (ui::text(&refusal.detail))
            }
        }
        (super::rollout::cards(tx, visit)?)
        (who_runs_what(tx, visit)?)
        @if published > 0 { (rules(tx, visit, published)?) }
    })
}

fn who_runs_what(tx: &Tx, visit: &Visit) -> Result<Markup> {
    let page = Bundles {}.page(tx, &Paging { limit: Some(10), ..visit.paging.clone() })?;
    let fleet = Standings::load(tx)?.counted();
    let without = tallies::count(tx, Facet::new(FacetKind::Bundle, 0).id())?;
    let headings = ["Bundle", "Pushed", "Share of the fleet", "#Devices", "Changes"];
    let empty = "No bundle has been pushed. Sign a policy folder with `hookward bundle build`, then run `hookward bundle push`.";
    let table = ui::table(&headings, &page.items, empty, |bundle| {
        let tone = if bundle.published { Tone::Good } else { Tone::Warn };
        let part =
            BarSegment { tone, size: bundle.devices, title: ui::percent(bundle.devices, fleet), href: None };
        html! {
            td {
                span.short {
                    code { (bundle.serial) } @if bundle.published { " " (ui::label(Tone::Good, "published")) }
                    @if bundle.unused_rollback { " " (ui::label(Tone::Plain, "unused rollback")) }
                }
            }
            td { (ui::ago(bundle.pushed_at, visit.now)) small { (ui::text(&bundle.pushed_by)) } }
            td.chart {
                (charts::bar(&[part], fleet))
            }
            (ui::count_cell(bundle.devices, &format!("/devices?bundle_serial={}", bundle.serial)))
            td { a.short href={ "/policy/changes?to=" (bundle.serial) } { "What changed" } }
        }
    });
    let body = html! {
        (table)
        p.muted.foot {
            @if without > 0 {
                a href="/devices?bundle_serial=0" { (ui::counted(without, "device")) } " without a bundle. "
            }
            @if let Some(next) = &page.next {
                a rel="next" href=(visit.link("/policy", &[("cursor", next)])) { "Older bundles" }
            }
        }
    };
    Ok(ui::card("Who runs which bundle", ui::csv("/api/v1/bundles.csv"), body))
}

fn rules(tx: &Tx, visit: &Visit, published: u64) -> Result<Markup> {
    let matches = Rules { days: Some(DAYS) }.matches(tx)?;
    let book = match visit.signed_in.app.bundles.rules(tx, published) {
        Ok(book) => book,
        Err(problem) if problem.status.is_client_error() => {
            return Ok(html! { p.notice.warn { (ui::text(&problem.message)) } });
        }
        Err(failure) => return Err(failure),
    };
    let summaries = &book.summaries;
    // Every published rule, and those that have matched under another bundle.
    let mut rules: Vec<_> =
        matches.into_iter().filter(|counts| !counts.rule_id.starts_with("hookward.")).collect();
    for rule in summaries.iter() {
        if rules.iter().all(|counts| counts.rule_id != rule.id) {
            rules.push(RuleMatches { rule_id: rule.id.clone(), ..RuleMatches::default() });
        }
    }
    let headings = [["Rule", "Severity", "Set to"].as_slice(), &findings::COUNT_HEADINGS].concat();
    let table = ui::table(&headings, &rules, "The published bundle has no rules.", |counts| {
        html! {
            @let rule = summaries.iter().find(|rule| rule.id == counts.rule_id);
            td.wide {
                a.name href=(ui::rule_url(&counts.rule_id)) { (ui::text(rule.map_or(&counts.rule_id, |rule| &rule.title))) }
                (ui::code(&counts.rule_id))
            }
            td { (ui::badge(rule.map_or(counts.severity, |rule| rule.severity))) }
            td { (super::rule::set_to(&book, &counts.rule_id)) }
            (findings::count_cells(counts, DAYS, visit.now))
        }
    });
    let body = html! { (findings::counts_explained()) (table) };
    Ok(ui::card("Rules, over 30 days", ui::csv("/api/v1/rules.csv"), body))
}

#[derive(Deserialize)]
pub struct Pair {
    /// The bundle before `to` if not given.
    from: Option<u64>,
    to: u64,
}

async fn changes(visit: Visit, Params(pair): Params<Pair>) -> Result<Markup> {
    visit.page("What changed", move |tx, _| changes_body(tx, pair)).await
}

fn changes_body(tx: &Tx, pair: Pair) -> Result<Markup> {
    let Pair { from, to } = pair;
    let before = bundles::serial_before(tx, to)?;
    let from = from.or(before);
    let old = from.map(|serial| bundles::contents(tx, serial)).transpose()?;
    let new = bundles::contents(tx, to)?;
    let diff = bundle::diff(old.as_ref(), &new).map_err(|cause| {
        Problem::invalid(format!("This console cannot read one of those bundles: {cause}"))
    })?;
    let serials = bundles::newest_serials(tx)?;
    let menu = |name, label, chosen: Option<u64>| {
        html! {
            label { (label) select name=(name) {
                @if chosen.is_none() { option value="" { "The one before" } }
                @for serial in &serials { option selected[Some(*serial) == chosen] { (serial) } }
            } }
        }
    };
    Ok(html! {
        (ui::heading("What changed", html! { a.button href={ "/api/v1/bundles/" (to) } download={ (to) ".bundle" } { "Download" } }))
        form.filters { (menu("from", "From", from)) (menu("to", "To", Some(to))) button { "Compare" } }
        @for line in &diff.newly_enforced { p.notice.warn { strong { "Newly enforced: " } (ui::text(line)) } }
        @for line in &diff.weakened { p.notice.bad { strong { "Weakened: " } (ui::text(line)) } }
        (ui::card("In short", html! {}, html! {
            @if diff.changes.is_empty() { p.empty { "No rule or setting differs." } }
            ul { @for line in &diff.changes { li { (ui::text(line)) } } }
            p.muted { "Signed by " @for key in &new.signers { code { (key.to_string()) } " " } }
        }))
        @for file in &diff.files { (file_changes(file)) }
    })
}

fn file_changes(FileDiff { path, unified }: &FileDiff) -> Markup {
    // The first two lines only repeat the path.
    let lines = html! {
        pre.diff { @for line in ui::lines(unified).lines().skip(2) {
            @if line.starts_with('+') {
                ins { (line) }
            } @else if line.starts_with('-') {
                del { (line) }
            } @else {
                span { (line) }
            }
        } }
    };
    ui::card(&ui::text(path), html! {}, lines)
}
