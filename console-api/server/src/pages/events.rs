//! Searching the fleet's events, and one session's timeline.

use std::collections::HashSet;

use hookward_events::{Event, EventType, Verdict};
use maud::{Markup, html};

use super::listing::{self, Table};
use super::tone::Tone;
use super::visit::Visit;
use super::{devices, findings, hunts, ui};
use crate::access::VIEWER;
use crate::db::Tx;
use crate::http::{Params, Route};
use crate::list::{List, MOST_ITEMS, Paging, Time};
use crate::problem::Result;
use crate::records::events::{EventFilter, EventView, Timeline};
use crate::records::findings::FindingFilter;
use crate::records::store;
use crate::tallies::FacetKind;

const FINDINGS_SHOWN: usize = 10;
const WHAT_IS_UPLOADED: &str = "Devices upload the few actions before and after each finding, or every event where the policy says upload = \"events\".";

pub fn routes() -> Vec<Route> {
    vec![Route::get("/events", VIEWER, page), Route::get("/events/timeline", VIEWER, timeline)]
}

pub fn timeline_url(device_id: &str, session_id: &str) -> String {
    ui::url("/events/timeline", &[("device_id", device_id), ("session_id", store::key(session_id))])
}

fn verdict(event: &Event) -> Markup {
    html! {
        @if event.verdict != Verdict::Pass { " " (ui::label(Tone::Warn, &format!("verdict {}", event.verdict))) }
    }
}

async fn page(visit: Visit, Params(filter): Params<EventFilter>) -> Result<Markup> {
    visit.page("Events", move |tx, visit| body(tx, visit, filter)).await
}

fn body(tx: &Tx, visit: &Visit, filter: EventFilter) -> Result<Markup> {
    let fields = html! {
        (visit.search("q", "Search", "Command, path, host, repository or owner"))
        (visit.search("user", "User", ""))
        (visit.any_of("event_type", "Type", EventType::ALL))
        (visit.any_of("agent", "Agent", devices::choices(tx, FacetKind::Agent)?))
        (visit.date("since", "First day"))
        (visit.date("last_day", "Last day"))
    };
    let headings = ["Type", "What", "Device", "Agent", "When"];
    let table = Table { thing: "event", empty: "No event matches.", headings: &headings };
    let table = visit.list(tx, &filter, table, |view| {
        html! {
            @let event = &view.event;
            td { span.short { (event.event_type) } (verdict(event)) }
            td.wide { (ui::code(event.subject())) @if !event.repository.is_empty() { small { (ui::start_of(&event.repository, 160)) } } }
            td { (ui::device_link(&view.device_id, &view.hostname)) small { (ui::user_and_owner(&event.user, &view.owner)) } }
            td {
                span.short { (ui::text(store::key(&event.source_agent))) }
                @if !event.session_id.is_empty() {
                    small { a href=(timeline_url(&view.device_id, &event.session_id)) { "Session" } }
                }
            }
            td { (ui::ago(view.at, visit.now)) }
        }
    })?;
    Ok(html! {
        (ui::heading("Events", visit.csv("events")))
        p.lead { (WHAT_IS_UPLOADED) }
        (visit.filters(fields, &findings::linked_filters(tx, visit)?))
        (table)
    })
}

async fn timeline(visit: Visit, Params(timeline): Params<Timeline>) -> Result<Markup> {
    visit.page("Session", move |tx, visit| timeline_body(tx, visit, timeline)).await
}

fn timeline_body(tx: &Tx, visit: &Visit, timeline: Timeline) -> Result<Markup> {
    let page = timeline.page(tx, &Paging { limit: Some(200), ..visit.paging.clone() })?;
    let total = timeline.total(tx)?;
    let Timeline { device_id, session_id } = timeline;
    let fetch =
        html! { @if hunts::may_start(tx, visit)? { (hunts::fetch_form(visit, &device_id, &session_id)) } };
    let all_findings = ui::url("/findings", &[("device_id", &device_id), ("session_id", &session_id)]);
    let filter = FindingFilter {
        device_id: vec![device_id],
        session_id: vec![session_id],
        ..FindingFilter::default()
    };
    let found = filter.page(tx, &Paging::first(MOST_ITEMS))?;
    let cited = found.items.iter().flat_map(|view| &view.finding.event_ids).collect();
    let shown = found.items.get(..FINDINGS_SHOWN).unwrap_or(&found.items);
    Ok(html! {
        (ui::heading("Session", html! { (fetch) (visit.csv("timeline")) }))
        @if let Some(first) = page.items.first() {
            p.lead {
                (ui::text(&first.event.source_agent)) ", run by " (ui::text(&first.event.user)) " on "
                (ui::device_link(&first.device_id, &first.hostname)) ". " (WHAT_IS_UPLOADED)
            }
        }
        @if !shown.is_empty() {
            (ui::card(
                "Findings",
                html! { a href=(all_findings) { "All: " (listing::total(filter.total(tx)?, "finding")) } },
                ui::table(findings::HEADINGS, shown, "", |view| findings::row(view, visit.now)),
            ))
        }
        @if found.next.is_some() { p.notice.warn { "Only the actions of the newest " (ui::number(MOST_ITEMS)) " findings are marked." } }
        (ui::card("Timeline", html! { span.muted { (listing::total(total, "event")) } }, steps(&page.items, &cited)))
        (visit.pager(page.next.as_deref(), "Later"))
    })
}

/// The way to a session's uploaded events, and to fetching all of it where the console may.
pub fn session_links(tx: &Tx, visit: &Visit, device_id: &str, session_id: &str) -> Result<Markup> {
    Ok(html! {
        @if !session_id.is_empty() {
            a href=(timeline_url(device_id, session_id)) { "All that was uploaded" }
            @if hunts::may_start(tx, visit)? { (hunts::fetch_form(visit, device_id, session_id)) }
        }
    })
}

/// Uploaded events as a [`step_list`].
pub fn steps(events: &[EventView], cited: &HashSet<&String>) -> Markup {
    html! {
        @if events.is_empty() { p.empty { "The device has uploaded no events for this, or they have expired." } }
        @else { p.muted { "Only what the device uploaded is here, so other actions may have run between these steps." } }
        (step_list(events.iter().map(|view| (&view.event, view.at)), cited))
    }
}

/// Events one below the other, with those that a finding cites marked. An action seen twice is shown once.
pub fn step_list<'a>(events: impl Iterator<Item = (&'a Event, Time)>, cited: &HashSet<&String>) -> Markup {
    let mut seen = HashSet::new();
    let mut is_shown = |event: &Event| {
        seen.insert((event.action_id.clone(), event.event_type))
            || event.action_id.is_empty()
            || cited.contains(&event.id)
    };
    html! {
        ol.timeline { @for (event, at) in events {
            @if is_shown(event) {
                li.cited[cited.contains(&event.id)] {
                    div {
                        span.name { (event.event_type) } (verdict(event))
                        @if cited.contains(&event.id) { " " (ui::label(Tone::Bad, "matched")) }
                        @if let Some(code) = event.exit_code { span.muted { " exit " (code) } }
                        time.muted { (ui::utc(at)) }
                    }
                    @if !event.subject().is_empty() { (ui::block(event.subject())) }
                }
            }
        } }
    }
}
