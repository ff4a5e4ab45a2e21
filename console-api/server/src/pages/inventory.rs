//! The fleet counted by agent, version, MCP server and more.

use maud::{Markup, html};

use super::charts::{self, BarSegment};
use super::form::hidden;
use super::listing::Table;
use super::tone::Tone;
use super::ui;
use super::visit::Visit;
use crate::access::VIEWER;
use crate::db::Tx;
use crate::fleet::inventory::{Inventory, InventoryKind, InventoryOrder};
use crate::http::{Params, Route};
use crate::problem::Result;
use crate::tallies::Standings;

/// Each view, with its tab's label and the heading of its rows.
const VIEWS: &[(InventoryKind, &str, &str)] = &[
    (InventoryKind::AgentVersion, "Agents", "Agent and version"),
    (InventoryKind::Account, "Accounts", "Agent, account and organisation"),
    (InventoryKind::McpTarget, "MCP servers", "Program or address"),
    (InventoryKind::McpServer, "MCP nicknames", "Name in the agent's settings"),
    (InventoryKind::UnlistedTool, "Unlisted tools", "Tool and agent"),
    (InventoryKind::HookwardVersion, "Hookward versions", "Version"),
    (InventoryKind::Os, "Systems", "System"),
    (InventoryKind::Group, "Groups", "Group"),
    (InventoryKind::Problem, "Gaps", "Reason"),
];

pub fn routes() -> Vec<Route> {
    vec![Route::get("/inventory", VIEWER, page)]
}

/// With `None`, the tab of the items is the open one.
pub fn tabs(open: Option<InventoryKind>) -> Markup {
    let view = |&(kind, label, _): &(InventoryKind, &'static str, _)| {
        (format!("/inventory?kind={kind}"), label, Some(kind) == open)
    };
    let mut tabs: Vec<_> = VIEWS.iter().map(view).collect();
    tabs.insert(1, ("/inventory/items".to_owned(), "What agents load", open.is_none()));
    ui::tabs(tabs)
}

async fn page(visit: Visit, Params(inventory): Params<Inventory>) -> Result<Markup> {
    visit.page("Inventory", move |tx, visit| body(tx, visit, inventory)).await
}

fn body(tx: &Tx, visit: &Visit, inventory: Inventory) -> Result<Markup> {
    let open = inventory.kind.unwrap_or(InventoryKind::AgentVersion);
    let heading = VIEWS.iter().find(|view| view.0 == open).map_or("Name", |view| view.2);
    let fleet = Standings::load(tx)?.counted();
    let empty = if inventory.q.is_some() { "Nothing matches." } else { "No device has reported any." };
    let sort = inventory.sort.unwrap_or(InventoryOrder::Most);
    let orders = [
        (InventoryOrder::Most, "Most devices"),
        (InventoryOrder::Fewest, "Fewest devices"),
        (InventoryOrder::Name, "Name"),
    ];
    let fields = html! {
        (visit.search("q", "Search", ""))
        (hidden("kind", open))
        label { "Sort by" select name="sort" { @for (order, label) in orders { option value=(order) selected[order == sort] { (label) } } } }
    };
    let table = visit.list(
        tx,
        &inventory,
        Table { thing: "row", empty, headings: &[heading, "Share of the fleet", "#Devices"] },
        |row| {
            let part = BarSegment {
                tone: Tone::Info,
                size: row.devices,
                title: ui::percent(row.devices, fleet),
                href: None,
            };
            html! {
                td.wide { span.name { (ui::text(&row.name)) } " " span.muted { (ui::text(&row.detail)) } }
                td.chart { (charts::bar(&[part], fleet)) }
                (ui::count_cell(row.devices, &format!("/devices?facet={}", row.facet)))
            }
        },
    )?;
    Ok(html! {
        (ui::heading("Inventory", visit.csv("inventory")))
        (tabs(Some(open)))
        (visit.filters(fields, &[]))
        (table)
    })
}
