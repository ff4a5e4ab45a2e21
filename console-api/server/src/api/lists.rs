//! The lists. Each has a route for a page of JSON and one for all of it as CSV.

use axum::Json;
use axum::extract::State;
use hookward_wire::operator;

use super::csv;
use crate::access::tokens::Tokens;
use crate::access::{ADMIN, Access, VIEWER};
use crate::app::App;
use crate::audit::Audit;
use crate::bundles::Bundles;
use crate::fleet::days::FleetDays;
use crate::fleet::history::History;
use crate::fleet::inventory::Inventory;
use crate::fleet::items::{DeviceItems, ItemFilter, ItemHolders};
use crate::fleet::listing::{CoverageChanges, DeviceFilter};
use crate::fleet::refusals::RefusedEnrolments;
use crate::fleet::roster::Roster;
use crate::http::{Filters, Params, Route};
use crate::list::{List, Page, Paging};
use crate::problem::Result;
use crate::records::events::{EventFilter, Timeline};
use crate::records::findings::FindingFilter;
use crate::records::rollups::Rules;

pub fn routes() -> Vec<Route> {
    let lists = [
        both_forms::<DeviceFilter>("/api/v1/devices", VIEWER, "Devices, by host name"),
        both_forms::<CoverageChanges>("/api/v1/coverage-changes", VIEWER, "A device's changes of coverage"),
        both_forms::<History>("/api/v1/history", VIEWER, "Who was protected on which days"),
        both_forms::<FleetDays>("/api/v1/fleet-days", VIEWER, "The protected share of the fleet on each day"),
        both_forms::<Inventory>(
            "/api/v1/inventory",
            VIEWER,
            "Devices counted by agent, version or MCP server",
        ),
        both_forms::<ItemFilter>(
            "/api/v1/inventory/items",
            VIEWER,
            "MCP servers, skills, plugins and hooks in the fleet",
        ),
        both_forms::<ItemHolders>("/api/v1/inventory/devices", VIEWER, "The devices that have one item"),
        both_forms::<DeviceItems>("/api/v1/device-inventory", VIEWER, "What the agents on one device load"),
        both_forms::<Roster>("/api/v1/roster", VIEWER, "The MDM's machines, joined with the fleet"),
        both_forms::<FindingFilter>("/api/v1/findings", VIEWER, "Findings, newest first"),
        both_forms::<Rules>("/api/v1/rules", VIEWER, "Findings counted by rule"),
        both_forms::<EventFilter>("/api/v1/events", VIEWER, "Events, newest first"),
        both_forms::<Timeline>("/api/v1/timeline", VIEWER, "One session's events, in order"),
        both_forms::<Bundles>(operator::BUNDLES, VIEWER, "Bundles that were pushed"),
        both_forms::<Tokens>("/api/v1/tokens", ADMIN, "Tokens, without their secrets"),
        both_forms::<RefusedEnrolments>("/api/v1/refused-enrolments", ADMIN, "Enrolments that were refused"),
        both_forms::<Audit>("/api/v1/audit", ADMIN, "The audit log, newest first"),
    ];
    lists.into_iter().flatten().collect()
}

/// A list as JSON at `path`, and whole as CSV at `path.csv`.
pub fn both_forms<L: List>(path: &str, access: Access, summary: &str) -> [Route; 2] {
    let json = Route::get(path, access, list::<L>)
        .api(summary)
        .query::<L>()
        .query::<Paging>()
        .gives::<Page<L::Item>>();
    let csv = Route::get(&format!("{path}.csv"), access, csv::export::<L>)
        .api(&format!("{summary}, as CSV"))
        .query::<L>()
        .gives_text("text/csv");
    [json, csv]
}

async fn list<L: List>(
    State(app): State<App>,
    Filters(list): Filters<L>,
    Params(paging): Params<Paging>,
) -> Result<Json<Page<L::Item>>> {
    let paging = paging.checked()?;
    app.db.read(move |tx| list.page(tx, &paging)).await.map(Json)
}
