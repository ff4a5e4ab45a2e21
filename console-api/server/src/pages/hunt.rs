//! One hunt: how far it has got, what it has found, and which devices have not answered.

use std::collections::HashSet;

use axum::extract::Path;
use axum::response::Redirect;
use hookward_events::time;
use hookward_wire::hunt::{AnswerRoom, Hunt, HuntMatch, HuntProgress, HuntedDevice};
use maud::{Markup, html};
use serde::Deserialize;

use super::listing::{self, Table};
use super::visit::Visit;
use super::{events, hunts as hunts_page, ui};
use crate::access::{OPERATOR, Role, VIEWER};
use crate::db::Tx;
use crate::http::{Params, Route};
use crate::hunts::{self, HuntDevices, HuntMatches};
use crate::list::{List, Paging, Time, Total};
use crate::problem::Result;

pub fn routes() -> Vec<Route> {
    vec![
        Route::get("/hunts/{id}", VIEWER, matches_page),
        Route::get("/hunts/{id}/devices", VIEWER, devices_page),
        Route::post("/hunts/{id}/end", OPERATOR, end),
    ]
}

fn time_of(text: &str) -> Time {
    Time(time::parse(text).unwrap_or_default())
}

/// What both of a hunt's pages start with. `list` is the API's name for the list below it.
fn header(visit: &Visit, hunt: &Hunt, list: &str) -> Markup {
    let is_open = time_of(&hunt.ends_at).0 > visit.now;
    let [matches, devices] = ["", "/devices"].map(|end| format!("/hunts/{}{end}", hunt.id));
    let tile = |label, count: i64, href: String| html! { a.card.tile href=(href) { span { (label) } strong { (ui::number(count)) } } };
    let in_state = |state: HuntProgress| ui::url(&devices, &[("state", state.as_str())]);
    let actions = html! {
        @if is_open && hunt.waiting() > 0 {
            a.button href=(visit.here()) { "Reload" }
            @if visit.may(Role::Operator) {
                @let question = format!("Stop asking the {} that have not answered?", ui::counted(hunt.waiting(), "device"));
                (visit.form("End", &format!("{matches}/end")).confirm(&question, html! {}))
            }
        }
        (ui::csv(&visit.link(&format!("/api/v1/{list}.csv"), &[("hunt_id", &hunt.id), ("limit", "")])))
    };
    html! {
        (ui::heading(if hunt.query.fetches_a_session() { "Fetched session" } else { "Hunt" }, actions))
        pre.subject { (ui::lines(&hunt.query.to_string())) }
        p.lead {
            (if hunt.is_signed { "Signed, and started by " } else { "Started by " }) (ui::text(&hunt.started_by)) " "
            (ui::ago(time_of(&hunt.started_at), visit.now)) ". It covers "
            @if let Some(since) = hunt.query.since { (ui::utc(Time(since))) } @else { "all that is kept" }
            @if let Some(until) = hunt.query.until { ", up to " (ui::utc(Time(until))) } ". "
            @if is_open { "Devices answer until " (ui::utc(time_of(&hunt.ends_at))) "." } @else { "It has ended." }
        }
        div.tiles {
            (tile("Matches", hunt.matches, matches.clone()))
            (tile("Devices that answered", hunt.answered, format!("{devices}?state=answered&state=partial")))
            (tile("Not answered", hunt.waiting(), in_state(HuntProgress::Waiting)))
            (tile("Refused", hunt.refused, in_state(HuntProgress::Refused)))
        }
        @if hunt.partial > 0 {
            p.notice.warn { a href=(in_state(HuntProgress::Partial)) { (ui::counted(hunt.partial, "device")) } " could not search everything." }
        }
        @if hunt.kept < hunt.matches {
            p.notice.warn {
                "Only " (ui::number(hunt.kept)) " of the matches are here. A device sends its newest "
                (ui::number(AnswerRoom::of(&hunt.query).events)) " at most, and a hunt's results are bounded in all. "
                "A shorter period shows others."
            }
        }
        (visit.tabs(&[(&matches, "Matches"), (&devices, "Devices")]))
    }
}

async fn matches_page(visit: Visit, Path(id): Path<String>) -> Result<Markup> {
    let body = move |tx: &Tx, visit: &Visit| {
        let hunt = hunts::find(tx, &id)?;
        let list = if hunt.query.fetches_a_session() {
            session(tx, visit, &hunt)
        } else {
            matches(tx, visit, &hunt)
        };
        Ok(html! { (header(visit, &hunt, "hunt-matches")) (listing::or_notice(list)?) })
    };
    visit.page("Hunt", body).await
}

fn matches(tx: &Tx, visit: &Visit, hunt: &Hunt) -> Result<Markup> {
    let may_fetch = hunts_page::may_start(tx, visit)?;
    let row = |HuntMatch { event, device_id, hostname, owner }: &HuntMatch| {
        html! {
            td.wide { span.short { (event.event_type) } (ui::code(event.subject())) small { (ui::start_of(&event.repository, 160)) } }
            td { (ui::device_link(device_id, hostname)) small { (ui::user_and_owner(&event.user, owner)) } }
            td {
                span.short { (ui::start_of(&event.source_agent, 60)) }
                small { (ui::start_of(&event.session_id, 60)) }
                @if may_fetch && !event.session_id.is_empty() { (hunts_page::fetch_form(visit, device_id, &event.session_id)) }
            }
            td { time { (ui::utc(time_of(&event.timestamp))) } }
        }
    };
    let empty = if hunt.answered == 0 {
        "No device has answered yet."
    } else {
        "No device that has answered found anything."
    };
    let table = Table { thing: "action", empty, headings: &["Action", "Device", "Session", "When"] };
    Ok(html! {
        (visit.list(tx, &HuntMatches { hunt_id: hunt.id.clone() }, table, row)?)
        @if !may_fetch && hunt.kept > 0 {
            p.muted { "To fetch a whole session: " code { "hookward hunt --device ID --session ID --key FILE" } ". The export has the ids." }
        }
    })
}

fn session(tx: &Tx, visit: &Visit, hunt: &Hunt) -> Result<Markup> {
    let paging = Paging { limit: Some(200), ..visit.paging.clone() };
    let page = HuntMatches { hunt_id: hunt.id.clone() }.page(tx, &paging)?;
    let Some(first) = page.items.first() else {
        let words = if hunt.answered == 0 {
            "The device has not sent it yet."
        } else {
            "The device no longer has this session."
        };
        return Ok(html! { p.empty { (words) } });
    };
    let steps = page.items.iter().map(|found| (&found.event, time_of(&found.event.timestamp)));
    Ok(html! {
        p.lead {
            (ui::text(&first.event.source_agent)) ", run by " (ui::user_and_owner(&first.event.user, &first.owner)) " on "
            (ui::device_link(&first.device_id, &first.hostname)) "."
        }
        (ui::card("Timeline", html! { span.muted { (listing::total(Total::Exactly(hunt.kept), "event")) } }, events::step_list(steps, &HashSet::new())))
        (visit.pager(page.next.as_deref(), "Later"))
    })
}

#[derive(Deserialize)]
struct States {
    #[serde(default)]
    state: Vec<HuntProgress>,
}

async fn devices_page(
    visit: Visit,
    Path(id): Path<String>,
    Params(States { state }): Params<States>,
) -> Result<Markup> {
    let row = |device: &HuntedDevice| {
        html! {
            td { (ui::device_link(&device.device_id, &device.hostname)) small { (ui::text(&device.owner)) } }
            td.wide { (ui::badge(device.state)) small { (ui::text(&device.note)) } }
            td.number { (ui::number(device.matches)) }
        }
    };
    let body = move |tx: &Tx, visit: &Visit| {
        let hunt = hunts::find(tx, &id)?;
        let table = Table {
            thing: "device",
            empty: "No device is in that state.",
            headings: &["Device", "State", "#Matches"],
        };
        Ok(html! {
            (header(visit, &hunt, "hunt-devices"))
            (visit.filters(visit.any_of("state", "State", HuntProgress::ALL), &[]))
            (visit.list(tx, &HuntDevices { hunt_id: id, state }, table, row)?)
        })
    };
    visit.page("Hunt", body).await
}

async fn end(visit: Visit, Path(id): Path<String>) -> Result<Redirect> {
    let page = ui::path("/hunts", &id);
    let end =
        move |tx: &Tx, actor: &str| Ok(format!("Ended the hunt for {}.", hunts::end(tx, actor, &id)?.query));
    visit.change(&page, end).await
}
