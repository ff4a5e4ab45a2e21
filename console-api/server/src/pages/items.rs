//! What agents load: the fleet's list, one item with its devices, and a device's card.

use std::collections::BTreeSet;

use axum::extract::Path;
use hookward_events::inventory::{Approval, ItemKind, UNIDENTIFIED};
use maud::{Markup, html};

use super::device::where_to_look;
use super::listing::Table;
use super::tone::Tone;
use super::visit::Visit;
use super::{inventory, ui};
use crate::access::VIEWER;
use crate::db::Tx;
use crate::fleet::items::{self, DeviceItems, ItemFilter, ItemHolders, ItemOrder, ItemView};
use crate::fleet::listing::DeviceView;
use crate::http::{Params, Route};
use crate::list::{List, Paging};
use crate::problem::{Problem, Result};

/// On a device's page. Its export has them all.
const ITEMS_SHOWN: usize = 200;

pub fn routes() -> Vec<Route> {
    vec![
        Route::get("/inventory/items", VIEWER, list_page),
        Route::get("/inventory/items/{id}", VIEWER, item_page),
    ]
}

async fn list_page(visit: Visit, Params(filter): Params<ItemFilter>) -> Result<Markup> {
    visit.page("Inventory", move |tx, visit| list(tx, visit, &filter)).await
}

async fn item_page(visit: Visit, Path(id): Path<String>) -> Result<Markup> {
    let id = id.parse().map_err(|_| Problem::not_found("such item"))?;
    visit.page("Inventory", move |tx, visit| one_item(tx, visit, id)).await
}

fn approval_label(approval: Approval) -> Markup {
    match approval {
        Approval::Approved => ui::label(Tone::Good, "approved"),
        Approval::Unapproved => ui::label(Tone::Bad, "not approved"),
        Approval::NoList => ui::label(Tone::Plain, "no list"),
    }
}

/// Devices may be in different groups, or have different bundles.
fn approvals(item: &ItemView) -> Markup {
    let counts = [
        (Approval::Unapproved, item.unapproved),
        (Approval::Approved, item.approved),
        (Approval::NoList, item.devices - item.approved - item.unapproved),
    ];
    html! { @for (approval, count) in counts { @if count > 0 {
        div { (approval_label(approval)) @if count < item.devices { " " span.muted { "on " (ui::number(count)) } } }
    } } }
}

/// The target as a link, with what tells this item from others of its family.
fn target_cell(id: i64, target: &str, version: &str, digest: &str, plugin: &str) -> Markup {
    html! { td.wide {
        a.name href={ "/inventory/items/" (id) } { (ui::start_of(target, 120)) }
        small { (ui::text(version)) " " (ui::start_of(digest, 19)) }
        @if !plugin.is_empty() { small { "with " (ui::text(plugin)) } }
    } }
}

/// A menu with one choice. The first is what holds when none is made.
fn choice(visit: &Visit, name: &str, label: &str, choices: &[(&str, &str)]) -> Markup {
    html! { label { (label) select name=(name) {
        @for (value, words) in choices { option value=(value) selected[visit.value(name) == *value] { (words) } }
    } } }
}

fn list(tx: &Tx, visit: &Visit, filter: &ItemFilter) -> Result<Markup> {
    let kinds = ItemKind::ALL.iter().map(|kind| (kind.as_str(), kind.noun()));
    let kinds: Vec<_> = [("", "any")].into_iter().chain(kinds).collect();
    let approvals_offered = [
        ("", "any"),
        (Approval::Unapproved.as_str(), "not approved"),
        (Approval::Approved.as_str(), "approved"),
        (Approval::NoList.as_str(), "no list"),
    ];
    let orders = [
        (ItemOrder::Most.as_str(), "Most devices"),
        (ItemOrder::Fewest.as_str(), "Fewest devices"),
        (ItemOrder::Newest.as_str(), "Newest"),
    ];
    let fields = html! {
        (visit.search("q", "Search", "Package, URL, name or digest"))
        (choice(visit, "kind", "Kind", &kinds))
        (choice(visit, "approval", "Approval", &approvals_offered))
        (choice(visit, "gone", "Show", &[("", "in use"), ("true", "no longer in use")]))
        (choice(visit, "sort", "Sort by", &orders))
    };
    let empty = if visit.is_filtered() { "Nothing matches." } else { "No device has reported any." };
    let headings = &["What it is", "Kind", "Approval", "#Devices", "First seen", "Last seen"];
    let table = visit.list(tx, filter, Table { thing: "item", empty, headings }, |item| {
        html! {
            (target_cell(item.id, &item.target, &item.version, &item.digest, &item.plugin))
            td { (item.kind.noun()) }
            td { (approvals(item)) }
            (ui::count_cell(item.devices, &format!("/inventory/items/{}", item.id)))
            td { (ui::ago(item.first_seen, visit.now)) }
            td { (ui::ago(item.last_seen, visit.now)) }
        }
    })?;
    Ok(html! {
        (ui::heading("Inventory", visit.csv("inventory/items")))
        (inventory::tabs(None))
        (visit.filters(fields, &[]))
        (table)
    })
}

fn one_item(tx: &Tx, visit: &Visit, id: i64) -> Result<Markup> {
    let item = items::find(tx, id)?;
    let facts = ui::facts([
        ("Kind", ui::plain(item.kind.noun())),
        ("Approval", approvals(&item)),
        ("Version", ui::plain(&item.version)),
        ("Digest", ui::code(&item.digest)),
        ("Comes with", ui::plain(&item.plugin)),
        ("First source", ui::code(&item.source)),
        ("First seen", ui::ago(item.first_seen, visit.now)),
        ("Last seen", ui::ago(item.last_seen, visit.now)),
    ]);
    let joined =
        |texts: &BTreeSet<String>| ui::start_of(&Vec::from_iter(texts.iter().cloned()).join(", "), 200);
    let headings = &["Device", "Users", "Name and agent", "Approval", "First seen", "Last seen"];
    let table = Table { thing: "device", empty: "No device has it any more.", headings };
    let holders = visit.list(tx, &ItemHolders { item: id }, table, |holder| {
        html! {
            td { (ui::device_link(&holder.device_id, &holder.hostname)) }
            td { (joined(&holder.users)) }
            td.wide { (joined(&holder.names)) small { (joined(&holder.agents)) } }
            td { (approval_label(holder.approval)) }
            td { (ui::ago(holder.first_seen, visit.now)) }
            td { (ui::ago(holder.last_seen, visit.now)) }
        }
    })?;
    let others = ui::url("/inventory/items", &[("q", &item.target)]);
    Ok(html! {
        (ui::heading(&ui::start_of(&item.target, 120), html! { a.button href=(others) { "All versions" } }))
        div.columns { (ui::card("What it is", html! {}, facts)) (ui::card("To approve it", html! {}, how_to_approve(&item))) }
        (ui::card("Devices", ui::csv(&format!("/api/v1/inventory/devices.csv?item={id}")), holders))
    })
}

fn how_to_approve(view: &ItemView) -> Markup {
    let item = view.item();
    let pinned = item.pinned_entries();
    html! {
        @if !view.approve_with.is_empty() {
            p { "Add this entry to the list under " code { "[params]" } " in " code { "policy.toml" } ", and publish the policy." }
            (ui::block(&view.approve_with))
            @if !pinned.is_empty() { p { "Or approve it only as it is now:" } }
            @for entry in pinned { (ui::block(&item.approval_line(&entry))) }
            @if item.kind == ItemKind::Mcp { p.muted { "Where it comes with a plugin, that plugin must be approved too." } }
        } @else if item.kind == ItemKind::Hook {
            p { "No list approves a hook. " code { "managed_only = true" } " stops the hooks of users and projects." }
        } @else if item.target.starts_with(UNIDENTIFIED) {
            p { "Its settings do not say for certain what it starts. Have them name a package, an image, a URL or a program." }
        } @else {
            p { "Its name has a part that is masked, or that a list would read as a pattern. Write its entry by hand." }
        }
    }
}

/// Nothing for a device that has sent no inventory.
pub fn of_device(tx: &Tx, device: &DeviceView) -> Result<Markup> {
    let Some(summary) = &device.inventory else { return Ok(html! {}) };
    let page = DeviceItems { device_id: device.id.clone() }.page(tx, &Paging::first(ITEMS_SHOWN))?;
    let headings = ["What it is", "Kind", "Name", "Agent", "User", "Approval"];
    let items = ui::table(&headings, &page.items, "None is reported.", |listed| {
        let item = &listed.item;
        html! {
            (target_cell(listed.id, &item.target, &item.version, &item.digest, &item.plugin))
            td { (item.kind.noun()) }
            td { (ui::start_of(&item.name, 40)) @if let Some(scope) = item.scope { small { (scope) } } }
            @for cell in [&item.agent, &item.user] { td { (ui::text(cell)) } }
            td { (approval_label(item.approval)) }
        }
    });
    let body = html! {
        (items)
        @if page.next.is_some() { p.notice { "These are the first " (ITEMS_SHOWN) ". The export has them all." } }
        @if summary.left_out > 0 || summary.problems > 0 {
            p.notice.warn {
                "Items left out of the report: " (ui::number(summary.left_out))
                ". Files that could not be read, or were past a limit: " (ui::number(summary.problems)) ". "
                (where_to_look("hookward inventory"))
            }
        }
    };
    let accounts = ui::table(
        &["Agent", "User", "Account", "Organisation"],
        &summary.accounts,
        "",
        |account| {
            html! {
                @for cell in [&account.agent, &account.user, &account.kind] { td { (ui::text(cell)) } }
                td.wide { (ui::text(&account.organisation)) " " span.muted { (ui::text(&account.organisation_id)) } }
            }
        },
    );
    let export = ui::csv(&format!("/api/v1/device-inventory.csv?device_id={}", device.id));
    Ok(html! {
        (ui::card("What agents load", export, body))
        @if !summary.accounts.is_empty() { (ui::card("Accounts", html! {}, accounts)) }
    })
}
