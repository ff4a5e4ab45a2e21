//! The list of devices.

use std::collections::BTreeSet;

use hookward_events::CoverageState;
use maud::{Markup, html};

use super::listing::Table;
use super::tone::Toned;
use super::ui;
use super::visit::Visit;
use crate::access::VIEWER;
use crate::db::Tx;
use crate::devices::Standing;
use crate::fleet::listing::{DeviceFilter, DeviceView};
use crate::http::{Params, Route};
use crate::problem::Result;
use crate::tallies::{self, FacetKind};

pub fn routes() -> Vec<Route> {
    vec![Route::get("/devices", VIEWER, page)]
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
        (visit.search("q", "Search", "Name, serial number, user, owner or id"))
        (visit.any_of("standing", "Standing", Standing::ALL))
        (visit.any_of("agent", "Agent", choices(tx, FacetKind::Agent)?))
        (visit.any_of("state", "Agent's state", CoverageState::ALL))
        (visit.any_of("os", "System", choices(tx, FacetKind::Os)?))
        (visit.any_of("group", "Group", choices(tx, FacetKind::Group)?))
    };
    let kept = [
        ("facet", facet.unwrap_or_else(|| "A filter that no device has now".to_owned())),
        ("bundle_serial", format!("Bundle {}", visit.values("bundle_serial").join(", "))),
        ("past_group", format!("Once in {}", visit.values("past_group").join(", "))),
    ];
    let headings = ["Device", "User and owner", "Standing", "Agents", "Bundle", "Last seen"];
    let empty =
        if visit.is_filtered() { "No device matches these filters." } else { "No device has enrolled yet." };
    Ok(html! {
        (ui::heading("Devices", visit.csv("devices")))
        (visit.filters(fields, &kept))
        (visit.list(tx, &filter, Table { thing: "device", empty, headings: &headings }, |device| row(device, visit.now))?)
    })
}

fn first_few<'a>(names: impl ExactSizeIterator<Item = &'a String>) -> String {
    const SHOWN: usize = 3;
    let more = names.len().saturating_sub(SHOWN);
    let shown = names.take(SHOWN).map(|name| ui::text(name)).collect::<Vec<_>>().join(", ");
    if more > 0 { format!("{shown} +{more}") } else { shown }
}

fn row(device: &DeviceView, now: i64) -> Markup {
    const SHOWN: usize = 6;
    let mut seen = BTreeSet::new();
    let mut agents: Vec<_> = device.coverage.iter().collect();
    agents.sort_by_key(|row| row.state);
    agents.retain(|row| seen.insert(&row.agent));
    let machine = &device.machine;
    html! {
        td {
            (ui::device_link(&device.id, &machine.hostname))
            small { (ui::text(&machine.hardware_serial)) }
            small { (ui::text(&machine.os)) @if !machine.groups.is_empty() { " · " (first_few(machine.groups.iter())) } }
        }
        td { span.short.narrow { (first_few(device.users.iter())) } small { (ui::text(&machine.owner)) } }
        td.wide {
            (ui::badge(device.standing))
            @if let Some(problem) = device.problems.first() { small.clip { (ui::text(problem)) } }
            @if device.problems.len() > 1 { small { "and " (device.problems.len() - 1) " more" } }
        }
        td { div.badges {
            @for row in agents.iter().take(SHOWN) {
                @if row.state >= CoverageState::Idle { span.badge.bare title={ "Last reported " (row.state) } { (ui::text(&row.agent)) } }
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
