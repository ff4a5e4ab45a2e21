//! One device: its coverage with reasons and remedies, its bundle, its history, and retiring or revoking it.

use axum::Form;
use axum::extract::Path;
use axum::response::Redirect;
use hookward_events::time::{self, DAY, MINUTE};
use hookward_events::{Coverage, CoverageState};
use maud::{Markup, html};

use super::form::hidden;
use super::listing::Table;
use super::tone::Tone;
use super::visit::Visit;
use super::{charts, findings, items, ui};
use crate::access::{ADMIN, Role, VIEWER};
use crate::bundles;
use crate::db::Tx;
use crate::devices::{Standing, gaps};
use crate::fleet::history::{self, DayStanding};
use crate::fleet::listing::{self, CoverageChanges, DeviceView};
use crate::fleet::presence::{self, ActionRequest, DeviceAction};
use crate::http::Route;
use crate::list::{List, Paging, Time};
use crate::problem::Result;
use crate::records::findings::FindingFilter;

const PROBLEMS_SHOWN: usize = 10;

pub fn routes() -> Vec<Route> {
    vec![Route::get("/devices/{id}", VIEWER, page), Route::post("/devices/{id}/actions", ADMIN, act)]
}

async fn page(visit: Visit, Path(id): Path<String>) -> Result<Markup> {
    visit.page("Device", move |tx, visit| body(tx, visit, id)).await
}

fn body(tx: &Tx, visit: &Visit, id: String) -> Result<Markup> {
    let device = listing::find(tx, &id)?;
    let filter = FindingFilter { device_id: vec![id.clone()], ..FindingFilter::default() };
    let found = filter.page(tx, &Paging::first(10))?.items;
    let headings =
        ["Agent", "User", "State", "#Calls", "#Denies", "#Errors", "#Median, p99", "Last hook call"];
    Ok(html! {
        (ui::heading(&device.machine.hostname, html! { (ui::badge(device.standing)) (actions(&device, visit)) }))
        (notices(&device))
        (ui::card("Coverage", html! {}, html! {
            (ui::table(&headings, &device.coverage, "No AI agent is reported.", |row| coverage(row, device.standing, visit.now)))
            @for counted in &device.left_out.coverage {
                p.notice {
                    (ui::badge(counted.state)) " Rows left out of the report: " (ui::number(counted.rows)) ". "
                    (where_to_look("hookward status"))
                }
            }
        }))
        div.columns { (machine(&device, visit.now)) (policy(tx, &device)?) }
        (ui::card(
            "Recent findings",
            html! {
                a href={ "/events?device_id=" (id) }
                { "Events" }
                a href={ "/findings?device_id=" (id) }
                { "All findings" }
            },
            ui::table(findings::HEADINGS, &found, "No rule has matched here.", |found| findings::row(found, visit.now)),
        ))
        (items::of_device(tx, &device)?)
        (mcp_servers(&device))
        (protected_files(&device))
        (unlisted_tools(&device))
        (past(tx, visit, &id)?)
    })
}

async fn act(
    visit: Visit,
    Path(id): Path<String>,
    Form(ActionRequest { action }): Form<ActionRequest>,
) -> Result<Redirect> {
    visit
        .change(&format!("/devices/{id}"), move |tx, actor| {
            presence::act(tx, actor, &id, action, time::now())?;
            let device = listing::find(tx, &id)?;
            Ok(format!("{} is now {}.", device.machine.hostname, device.standing))
        })
        .await
}

fn actions(device: &DeviceView, visit: &Visit) -> Markup {
    let offer = |verb, question: &str, action: DeviceAction| {
        let question = format!("{}: {question}", device.machine.hostname);
        visit
            .form(verb, &format!("/devices/{}/actions", device.id))
            .confirm(&question, hidden("action", action))
    };
    html! {
        @if visit.may(Role::Admin) {
            @if device.standing.is_counted() {
                (offer("Retire", "Leave this device out of the fleet's figures until it reports again?", DeviceAction::Retire))
            } @else {
                (offer("Reinstate", "Count this device again, and accept what it sends?", DeviceAction::Reinstate))
            }
            @if device.standing != Standing::Revoked {
                (offer("Revoke", "Refuse all that this device sends? Enrolling it again will need approval.", DeviceAction::Revoke))
            }
        }
    }
}

fn notices(device: &DeviceView) -> Markup {
    html! {
        @for problem in device.problems.iter().take(PROBLEMS_SHOWN) {
            p.notice.warn {
                (ui::text(problem))
                @if let Some(remedy) = gaps::remedy(problem) { small { strong { "Remedy: " } (remedy) } }
            }
        }
        @if device.problems.len() > PROBLEMS_SHOWN { p.notice.warn { "The other problems are under Coverage." } }
        @if let Some(refused) = &device.policy.refused {
            p.notice.bad { "Refused bundle " (refused.serial) ": " (ui::text(&refused.reason)) }
        }
        @for error in &device.errors { p.notice.bad { (ui::text(error)) } }
        @if !device.replaced_by.is_empty() {
            p.notice {
                "This machine has since enrolled as " (ui::device_link(&device.replaced_by, "a new device")) "."
            }
        }
    }
}

/// Nothing says that the hook of a device that has stopped reporting still works.
fn state_badge(state: CoverageState, standing: Standing) -> Markup {
    if standing.is_online() { ui::badge(state) } else { ui::label(Tone::Plain, &format!("was {state}")) }
}

pub(super) fn where_to_look(command: &str) -> Markup {
    html! { "To list them, run " code { (command) } " on the device as an administrator." }
}

fn coverage(row: &Coverage, standing: Standing, now: i64) -> Markup {
    let millis = |micros: u64| format!("{:.1}", micros as f64 / 1000.0);
    html! {
        td { span.name { (ui::text(&row.agent)) } small { (ui::text(&row.version)) } }
        td {
            @if row.user.is_empty() { span.muted { "everyone" } } @else { (ui::text(&row.user)) }
            @if let Some(scope) = row.scope { small { (scope) " hook" } }
        }
        td.wide {
            (state_badge(row.state, standing)) " " (ui::text(&row.reason))
            @if !row.remedy.is_empty() { small { strong { "Remedy: " } (ui::text(&row.remedy)) } }
            @for problem in &row.problems { small { strong { "Not read: " } (ui::text(problem)) } }
            @for gap in &row.gaps { small { strong { "Way around: " } (ui::text(gap)) } }
            @if !row.held_by.is_empty() {
                @let holders: Vec<_> = row.held_by.iter().map(|(rule_id, holder)| format!("{rule_id}: {holder}")).collect();
                small { strong { "Held by: " } (ui::text(&holders.join(", "))) }
            }
            @if !row.proof.is_empty() {
                small { strong { "Proof: " } (ui::text(&row.proof)) " " (ui::text(&row.proof_agent_version)) }
            }
        }
        td.number { (ui::number(row.calls)) }
        td.number { (ui::number(row.denies)) }
        td.number { (ui::number(row.errors)) @if row.losses > 0 { small.bad { (ui::number(row.losses)) " lost" } } }
        td.number {
            @if row.latency_p99_us > 0 { (millis(row.latency_p50_us)) ", " (millis(row.latency_p99_us)) " ms" }
        }
        td { @if let Some(at) = row.last_hook_event.as_deref().and_then(time::parse) { (ui::ago(Time(at), now)) } }
    }
}

fn machine(device: &DeviceView, now: i64) -> Markup {
    let machine = &device.machine;
    let skew = device.clock_skew_ms / MINUTE;
    let way = if skew < 0 { "behind" } else { "ahead of" };
    let facts = ui::facts([
        ("Last seen", ui::ago(device.last_seen, now)),
        ("Enrolled", ui::plain(&ui::utc(device.enrolled_at))),
        ("System", ui::plain(format!("{} {}", machine.os, machine.arch).trim())),
        ("Owner", ui::plain(&machine.owner)),
        ("Serial number", ui::plain(&machine.hardware_serial)),
        ("Groups", ui::plain(&machine.groups.join(", "))),
        ("Hookward", ui::plain(&machine.hookward_version)),
        (
            "Clock",
            html! { @if skew == 0 { "Within a minute of the console's" } @else {
                (ui::label(Tone::Warn, &format!("{} {way} the console's", ui::counted(skew.abs(), "minute"))))
            } },
        ),
        ("Device id", ui::code(&device.id)),
    ]);
    ui::card("Machine", html! {}, facts)
}

fn policy(tx: &Tx, device: &DeviceView) -> Result<Markup> {
    let policy = &device.policy;
    let published = bundles::published_serial(tx)?;
    let facts = ui::facts([
        (
            "Bundle",
            html! {
                @if policy.bundle_serial == 0 { "None" } @else { code { (policy.bundle_serial) } }
                @if policy.bundle_serial != published {
                    " " (ui::label(Tone::Warn, &format!("published: {published}")))
                }
            },
        ),
        ("Mode", ui::plain(if policy.report_only { "report only" } else { &policy.mode })),
        ("Pinned keys", html! { @for key in &policy.trusted_keys { (ui::code(key)) } }),
        (
            "Records",
            html! {
                (ui::number(device.trail_sequence)) " stored, " (ui::number(device.records_pending)) " to upload"
                @if device.records_lost > 0 {
                    " " (ui::label(Tone::Bad, &format!("{} lost", ui::number(device.records_lost))))
                }
            },
        ),
        ("Store epoch", ui::code(&device.trail_epoch)),
        ("Chain head", ui::code(&device.trail_head)),
    ]);
    Ok(ui::card("Policy and records", html! {}, facts))
}

fn mcp_servers(device: &DeviceView) -> Markup {
    let headings = ["Name", "Agent", "User", "Transport", "Target"];
    let table = ui::table(&headings, &device.mcp_servers, "None is reported.", |server| {
        html! {
            td {
                span.name { (ui::text(&server.name)) } @if server.wrapped { " " (ui::label(Tone::Good, "proxied")) }
            }
            @for cell in [&server.agent, &server.user, &server.transport] { td { (ui::text(cell)) } }
            td.wide { (ui::code(&server.target)) }
        }
    });
    let left_out = device.left_out.mcp_servers;
    let body = html! {
        (table)
        @if left_out > 0 {
            p.notice {
                "Servers left out of the report: " (ui::number(left_out)) ". " (where_to_look("hookward mcp list"))
            }
        }
    };
    ui::card("MCP servers", html! {}, body)
}

fn protected_files(device: &DeviceView) -> Markup {
    if device.coverage.iter().all(|row| row.protected_by.is_empty()) {
        return html! {};
    }
    let table = ui::table(&["Agent", "User", "Layers that hold"], &device.coverage, "", |row| {
        html! {
            @for cell in [&row.agent, &row.user] { td { (ui::text(cell)) } }
            td.wide { @if row.protected_by.is_empty() { "none" } @else { (ui::text(&row.protected_by.join(", "))) } }
        }
    });
    ui::card("Protected files", html! {}, table)
}

fn unlisted_tools(device: &DeviceView) -> Markup {
    let rows: Vec<_> = device.coverage.iter().filter(|row| !row.unlisted_tools.is_empty()).collect();
    if rows.is_empty() {
        return html! {};
    }
    let table =
        ui::table(&["Agent", "User", "Tools, judged by the shape of their arguments"], &rows, "", |row| {
            html! {
                @for cell in [&row.agent, &row.user] { td { (ui::text(cell)) } }
                td.wide { (ui::text(&row.unlisted_tools.join(", "))) }
            }
        });
    ui::card("Unlisted tools", html! {}, table)
}

fn past(tx: &Tx, visit: &Visit, id: &str) -> Result<Markup> {
    let today = visit.now / DAY;
    let spans = history::spans(tx, &[id], (today - 89, today))?.pop().unwrap_or_default();
    let changes = CoverageChanges { device_id: id.to_owned() };
    let table = Table {
        thing: "change",
        empty: "No change of coverage is recorded.",
        headings: &["Changed", "Agent", "User", "State"],
    };
    let body = html! {
        (charts::days(&spans))
        (charts::legend(DayStanding::ALL.iter().copied()))
        (visit.list(tx, &changes, table, |change| html! {
            td { (ui::ago(change.time, visit.now)) }
            td { (ui::text(&change.agent)) }
            td { (ui::text(&change.user)) }
            td.wide {
                @match change.state.parse::<CoverageState>() {
                    Ok(state) => (ui::badge(state)),
                    Err(_) => (ui::label(Tone::Plain, &change.state)),
                }
                " " (ui::text(&change.reason))
            }
        })?)
    };
    Ok(ui::card("The last 90 days", ui::csv(&format!("/api/v1/coverage-changes.csv?device_id={id}")), body))
}
