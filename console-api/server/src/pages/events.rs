//! Searching the fleet's events, and one session's timeline.

use std::collections::HashSet;

use hookward_events::{Event, EventType, Verdict, text};
use maud::{Markup, html};

use super::tone::Tone;
use super::visit::Visit;
use super::{devices, findings, ui};
use crate::access::VIEWER;
use crate::db::Tx;
use crate::http::{Params, Route};
use crate::list::{List, Paging};
use crate::problem::Result;
use crate::records::events::{EventFilter, EventView, Timeline};
use crate::records::findings::FindingFilter;
use crate::records::store;
use crate::tallies::FacetKind;

const WHAT_IS_UPLOADED: &str = "Devices upload the few actions before each finding, or every event where the policy says upload = \"events\".";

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
        (visit.search("q", "Search", "Command, path, URL or tool"))
        (visit.search("user", "User", ""))
        (visit.select("event_type", "Type", EventType::ALL))
        (visit.select("agent", "Agent", devices::choices(tx, FacetKind::Agent)?))
        (visit.date("since", "Since"))
    };
    let headings = ["Type", "What", "Device", "Agent", "When"];
    let table = visit.table(&filter.page(tx, &visit.paging)?, "No event matches.", &headings, |view| {
        html! {
            @let event = &view.event;
            td { span.short { (event.event_type) } (verdict(event)) }
            td.wide { (ui::code(event.subject())) }
            td { (ui::device_link(&view.device_id, &view.hostname)) small { (ui::text(&event.user)) } }
            td {
                span.short { (ui::text(store::key(&event.source_agent))) }
                @if !event.session_id.is_empty() {
                    small { a href=(timeline_url(&view.device_id, &event.session_id)) { "Session" } }
                }
            }
            td { (ui::ago(view.at, visit.now)) }
        }
    });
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
    let Timeline { device_id, session_id } = timeline;
    let filter = FindingFilter {
        device_id: Some(device_id),
        session_id: Some(session_id),
        ..FindingFilter::default()
    };
    let found = filter.page(tx, &Paging::first(50))?.items;
    let cited: Vec<_> = found.iter().flat_map(|view| view.finding.event_ids.clone()).collect();
    Ok(html! {
        (ui::heading("Session", visit.csv("timeline")))
        @if let Some(first) = page.items.first() {
            p.lead {
                (ui::text(&first.event.source_agent)) ", run by " (ui::text(&first.event.user)) " on "
                (ui::device_link(&first.device_id, &first.hostname)) ". " (WHAT_IS_UPLOADED)
            }
        }
        @if !found.is_empty() {
            (ui::card("Findings", html! {}, ui::table(findings::HEADINGS, &found, "", |view| findings::row(view, visit.now))))
        }
        (ui::card("Timeline", html! {}, steps(&page.items, &cited)))
        @if let Some(next) = &page.next {
            nav.pager aria-label="Pages" {
                a.button rel="next" href=(visit.link("/events/timeline", &[("cursor", next)])) { "Later" }
            }
        }
    })
}

/// Events one below the other, with those that a finding cites marked. An action seen twice is shown once.
pub fn steps(events: &[EventView], cited: &[String]) -> Markup {
    let mut seen = HashSet::new();
    let mut is_shown = |event: &Event| {
        seen.insert((event.action_id.clone(), event.event_type))
            || event.action_id.is_empty()
            || cited.contains(&event.id)
    };
    html! {
        @if events.is_empty() { p.empty { "The device has uploaded no events for this, or they have expired." } }
        ol.timeline { @for EventView { event, at, .. } in events {
            @if is_shown(event) {
                li.cited[cited.contains(&event.id)] {
                    div {
                        span.name { (event.event_type) } (verdict(event))
                        @if cited.contains(&event.id) { " " (ui::label(Tone::Bad, "matched")) }
                        @if let Some(code) = event.exit_code { span.muted { " exit " (code) } }
                        time.muted { (ui::utc(*at)) }
                    }
                    @if !event.subject().is_empty() { pre { (ui::lines(text::first_chars(event.subject(), 2000))) } }
                }
            }
        } }
    }
}
