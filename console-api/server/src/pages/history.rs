//! The auditor's views: who was protected on which days, and the fleet's share on each.

use hookward_events::time::DAY;
use maud::{Markup, html};

use super::charts::{self, BarSegment};
use super::devices::choices;
use super::listing::Table;
use super::tone::Tone;
use super::ui;
use super::visit::Visit;
use crate::access::VIEWER;
use crate::db::Tx;
use crate::fleet::days::FleetDays;
use crate::fleet::history::{DayStanding, History};
use crate::http::{Params, Route};
use crate::list::Time;
use crate::problem::Result;
use crate::tallies::FacetKind;

pub const TABS: &[(&str, &str)] =
    &[("/history", "By device"), ("/history/fleet", "The whole fleet"), ("/history/report", "Report")];

pub fn routes() -> Vec<Route> {
    vec![Route::get("/history", VIEWER, history), Route::get("/history/fleet", VIEWER, fleet)]
}

async fn history(visit: Visit, Params(filter): Params<History>) -> Result<Markup> {
    visit.page("History", move |tx, visit| history_body(tx, visit, filter)).await
}

fn history_body(tx: &Tx, visit: &Visit, filter: History) -> Result<Markup> {
    let fields = html! {
        (visit.search("q", "Search", "Name, serial number or user"))
        (visit.any_of("group", "Group", choices(tx, FacetKind::PastGroup)?))
        (visit.date("since", "First day"))
        (visit.date("until", "Last day"))
    };
    // The list below says what is wrong with the days, if anything is.
    let (first, last) = filter.days().unwrap_or_default();
    let period = format!("{} to {}", Time(first * DAY).date(), Time(last * DAY).date());
    let headings = ["Device", &period, "#Protected", "#Partly", "#Unprotected", "#Not seen"];
    let table = Table { thing: "device", empty: "No device matches.", headings: &headings };
    let table = visit.list(tx, &filter, table, |device| html! {
        td { (ui::device_link(&device.device_id, &device.hostname)) small { (ui::text(&device.hardware_serial)) } }
        td.chart { (charts::days(&device.spans)) }
        @for days in [device.days_protected, device.days_partly, device.days_unprotected, device.days_not_seen] {
            td.number.muted[days == 0] { (days) }
        }
    })?;
    Ok(html! {
        (ui::heading("Who was protected on which days", visit.csv("history")))
        (visit.tabs(TABS))
        p.lead {
            "Days are in UTC, and 400 are kept. A day is protected if the device was so for all the time that it was online. "
            "A group includes the devices that have since left it or the fleet."
        }
        (visit.filters(fields, &[]))
        (charts::legend(DayStanding::ALL.iter().copied()))
        (table)
    })
}

async fn fleet(visit: Visit, Params(days): Params<FleetDays>) -> Result<Markup> {
    visit.page("History", move |tx, visit| fleet_body(tx, visit, &days)).await
}

fn fleet_body(tx: &Tx, visit: &Visit, days: &FleetDays) -> Result<Markup> {
    let table = Table {
        thing: "day",
        empty: "No day is recorded in this time.",
        headings: &["Day", "Share of the fleet", "#Protected"],
    };
    let table = visit.list(tx, days, table, |day| {
        let title = format!("{}%", day.protected_percent);
        let part = BarSegment {
            tone: Tone::Good,
            size: (day.protected_percent * 10.0) as i64,
            title: title.clone(),
            href: None,
        };
        html! { td { time { (day.date) } } td.chart { (charts::bar(&[part], 1000)) } td.number { (title) } }
    })?;
    Ok(html! {
        (ui::heading("The protected share by day", visit.csv("fleet-days")))
        (visit.tabs(TABS))
        p.lead { "Each figure is the average over a day in UTC, and 400 are kept. A day on which the console did not run has no row." }
        (visit.filters(html! { (visit.date("since", "First day")) (visit.date("until", "Last day")) }, &[]))
        (table)
    })
}
