//! One rule: what it does where, what it has matched, its text and its tests.

use hookward_events::Verdict;
use hookward_policies::bundle::RuleBook;
use hookward_policies::{Mode, Rule, RuleSummary};
use maud::{Markup, html};
use serde::Deserialize;

use super::tone::Tone;
use super::visit::Visit;
use super::{findings, ui};
use crate::access::VIEWER;
use crate::bundles;
use crate::db::Tx;
use crate::http::{Params, Route};
use crate::list::{List, Paging};
use crate::problem::Result;
use crate::records::findings::FindingFilter;
use crate::records::rollups::{RuleMatches, Rules};

const PERIODS: [(i64, &str); 4] = [(1, "Today"), (7, "7 days"), (30, "30 days"), (400, "400 days")];

pub fn routes() -> Vec<Route> {
    vec![Route::get("/policy/rule", VIEWER, page)]
}

#[derive(Deserialize)]
struct Which {
    id: String,
}

fn standing(rule: &RuleSummary) -> Markup {
    match (rule.verdict, rule.mode) {
        (Verdict::Pass, _) => ui::label(Tone::Plain, "monitor"),
        (verdict, Mode::Monitor) => ui::label(Tone::Warn, &format!("would {verdict}")),
        (verdict, Mode::Enforce) => ui::label(Tone::Good, verdict.as_str()),
    }
}

/// What the bundle has the rule do, and what it does in the groups where that differs.
pub fn set_to(book: &RuleBook, id: &str) -> Markup {
    html! {
        @match book.summaries.iter().find(|rule| rule.id == id) {
            None => span.muted.short { "not published" },
            Some(rule) => {
                (standing(rule))
                @if !rule.groups.is_empty() { small { "only in " (ui::text(&rule.groups.join(", "))) } }
            }
        }
        @for (group, rule) in book.by_group.iter().filter(|(_, rule)| rule.id == id) {
            small { (standing(rule)) " in " (ui::text(group)) }
        }
    }
}

async fn page(visit: Visit, Params(Which { id }): Params<Which>) -> Result<Markup> {
    visit.page("Rule", move |tx, visit| body(tx, visit, &id)).await
}

fn body(tx: &Tx, visit: &Visit, id: &str) -> Result<Markup> {
    let book = visit.signed_in.app.bundles.rules_if_readable(tx, bundles::published_serial(tx)?)?;
    let published = book.as_deref().and_then(|book| Some((book, book.rule(id)?)));
    let newest = FindingFilter { rule_id: vec![id.to_owned()], ..FindingFilter::default() }
        .page(tx, &Paging::first(5))?;
    Ok(html! {
        (ui::heading(published.map_or(id, |(_, rule)| &rule.title), html! {}))
        @match published {
            Some((book, rule)) => (about(book, rule)),
            None if id.starts_with("hookward.") => p.notice { "Hookward raises these findings itself, so there is no rule file." },
            None => p.notice { "The published bundle has no such rule." },
        }
        (figures(tx, visit, id)?)
        (ui::card(
            "Recent findings",
            html! { a href=(ui::url("/findings", &[("rule_id", id)])) { "All findings" } },
            ui::table(findings::HEADINGS, &newest.items, "It has not matched.", |view| findings::row(view, visit.now)),
        ))
        @if let Some((book, rule)) = published { (files(book, rule)) }
    })
}

fn about(book: &RuleBook, rule: &Rule) -> Markup {
    let facts = ui::facts([
        ("Id", ui::plain(&rule.id)),
        ("Version", ui::plain(&rule.version)),
        ("Severity", ui::badge(rule.severity)),
        ("Set to", set_to(book, &rule.id)),
        ("Description", ui::plain(&rule.description.split_whitespace().collect::<Vec<_>>().join(" "))),
        ("Deny message", ui::plain(rule.deny_message.trim())),
        ("From", ui::plain(if rule.in_catalog { "The built-in catalog" } else { &rule.file })),
    ]);
    ui::card("In the published bundle", html! {}, facts)
}

fn figures(tx: &Tx, visit: &Visit, id: &str) -> Result<Markup> {
    let mut rows = Vec::new();
    for (days, label) in PERIODS {
        let counts = Rules { days: Some(days) }.matches(tx)?.into_iter().find(|rule| rule.rule_id == id);
        rows.push((
            days,
            label,
            counts.unwrap_or(RuleMatches { rule_id: id.to_owned(), ..RuleMatches::default() }),
        ));
    }
    let headings = [["Period"].as_slice(), &findings::COUNT_HEADINGS].concat();
    let table = ui::table(
        &headings,
        &rows,
        "",
        |(days, label, counts)| html! { td { (label) } (findings::count_cells(counts, *days, visit.now)) },
    );
    Ok(ui::card("Matches", html! {}, html! { (findings::counts_explained()) (table) }))
}

/// A bundle carries the catalog's rules as JSON, in which an expression is one line of escapes.
fn rule_text(text: &str) -> Markup {
    let Ok(serde_json::Value::Object(fields)) = serde_json::from_str(text) else {
        return html! { pre { (ui::lines(text)) } };
    };
    let line = |(key, value): (&String, &serde_json::Value)| match value.as_str() {
        Some(text) => format!("{key}: {}", text.trim_end()),
        None => format!("{key}: {value:#}"),
    };
    html! { pre { (ui::lines(&fields.iter().map(line).collect::<Vec<_>>().join("\n"))) } }
}

fn files(book: &RuleBook, rule: &Rule) -> Markup {
    let tests = book.tests(rule);
    html! {
        @if let Some(text) = book.text(rule) { (ui::card("Text", html! {}, rule_text(text))) }
        (ui::card("Tests", html! {}, html! {
            @if tests.is_empty() { p.empty { "The bundle has no test of this rule." } }
            @for text in &tests { (ui::block(text)) }
        }))
    }
}
