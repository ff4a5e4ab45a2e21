//! The list of devices, and the auditor's view of the same list by day.

use std::collections::BTreeSet;

use hookward_events::CoverageState;
use hookward_events::time::DAY;
use maud::{Markup, html};

use super::tone::Toned;
use super::visit::Visit;
use super::{charts, ui};
use crate::access::VIEWER;
use crate::db::Tx;
use crate::devices::Standing;
use crate::fleet::history::{DayStanding, History};
use crate::fleet::listing::{DeviceFilter, DeviceView};
use crate::http::{Params, Route};
use crate::list::{List, Time};
use crate::problem::Result;
use crate::tallies::{self, FacetKind};

pub fn routes() -> Vec<Route> {
    vec![Route::get("/devices", VIEWER, page), Route::get("/history", VIEWER, history)]
}

/// The commonest values of a kind of facet, for a filter's menu.
pub fn choices(tx: &Tx, kind: FacetKind) -> Result<BTreeSet<String>> {
    Ok(tallies::top(tx, kind, 100)?.into_iter().map(|tally| tally.name).collect())
}

async fn page(visit: Visit, Params(filter): Params<DeviceFilter>) -> Result<Markup> {
    visit.page("Devices", move |tx, visit| body(tx, visit, filter)).await
}

fn body(tx: &Tx, visit: &Visit, filter: DeviceFilter) -> Result<Markup> {
    let facet = match filter.facet {
        Some(facet) => tallies::describe(tx, facet)?,
        None => None,
    };
    let fields = html! {
        (visit.search("q", "Search", "Name, serial number or user"))
        (visit.select("standing", "Standing", Standing::ALL))
        (visit.select("agent", "Agent", choices(tx, FacetKind::Agent)?))
        (visit.select("state", "Agent's state", CoverageState::ALL))
        (visit.select("os", "System", choices(tx, FacetKind::Os)?))
        (visit.select("group", "Group", choices(tx, FacetKind::Group)?))
    };
    let kept = [
        ("facet", facet.unwrap_or_else(|| "A filter that no device has now".to_owned())),
        ("bundle_serial", format!("Bundle {}", visit.value("bundle_serial"))),
    ];
    let headings = ["Device", "Standing", "Agents", "Bundle", "Last seen"];
    let empty =
        if visit.is_filtered() { "No device matches these filters." } else { "No device has enrolled yet." };
    Ok(html! {
        (ui::heading("Devices", html! {
            @if let Some(total) = filter.total(tx)? { span.muted { (ui::counted(total, "device")) } }
            (visit.csv("devices"))
        }))
        (visit.filters(fields, &kept))
        (visit.table(&filter.page(tx, &visit.paging)?, empty, &headings, |device| row(device, visit.now)))
    })
}

fn row(device: &DeviceView, now: i64) -> Markup {
    const SHOWN: usize = 6;
    let mut seen = BTreeSet::new();
    let mut agents: Vec<_> = device.coverage.iter().collect();
    agents.sort_by_key(|row| row.state);
    agents.retain(|row| seen.insert(&row.agent));
    let about: Vec<_> = [&device.machine.os]
        .into_iter()
        .chain(device.machine.groups.iter().take(3))
        .map(String::as_str)
        .collect();
    html! {
        td { (ui::device_link(&device.id, &device.machine.hostname)) small { (ui::text(&about.join(" · "))) } }
        td.wide {
            (ui::badge(device.standing))
            @if let Some(problem) = device.problems.first() { small.clip { (ui::text(problem)) } }
        }
        td { div.badges {
            @for row in agents.iter().take(SHOWN) {
                @if row.state >= CoverageState::Idle { span.badge.bare title=(row.state) { (ui::text(&row.agent)) } }
                @else { (ui::label(row.state.tone(), &format!("{} {}", row.agent, row.state))) }
            }
            @if agents.len() > SHOWN { span.muted { "+" (agents.len() - SHOWN) } }
        } }
        td {
            @if device.policy.bundle_serial == 0 {
                span.muted { "none" }
            } @else {
                code { (device.policy.bundle_serial) }
            }
            @if let Some(refused) = &device.policy.refused { small.bad { "refused " (refused.serial) } }
        }
        td { (ui::ago(device.last_seen, now)) }
    }
}

async fn history(visit: Visit, Params(filter): Params<History>) -> Result<Markup> {
    visit.page("History", move |tx, visit| history_body(tx, visit, filter)).await
}

fn history_body(tx: &Tx, visit: &Visit, filter: History) -> Result<Markup> {
    let fields = html! {
        (visit.search("q", "Search", "Name, serial number or user"))
        (visit.select("group", "Group", choices(tx, FacetKind::Group)?))
        (visit.date("since", "First day"))
        (visit.date("until", "Last day"))
    };
    let (first, last) = filter.days()?;
    let period = format!("{} to {}", Time(first * DAY).date(), Time(last * DAY).date());
    let headings = ["Device", &period, "#Protected", "#Partly", "#Unprotected", "#Not seen"];
    let table = visit.table(&filter.page(tx, &visit.paging)?, "No device matches.", &headings, |device| html! {
        td { (ui::device_link(&device.device_id, &device.hostname)) small { (ui::text(&device.hardware_serial)) } }
        td.chart { (charts::days(&device.spans)) }
        @for days in [device.days_protected, device.days_partly, device.days_unprotected, device.days_not_seen] {
            td.number.muted[days == 0] { (days) }
        }
    });
    Ok(html! {
        (ui::heading("Who was protected on which days", visit.csv("history")))
        p.lead {
            "Days are in UTC, and 400 are kept. A day is protected if the device was so for all the time that it was online."
        }
        (visit.filters(fields, &[]))
        (charts::legend(DayStanding::ALL.iter().copied()))
        (table)
    })
}
