//! The frame around every page, and the two files that pages load.

use std::sync::LazyLock;

use axum::http::header;
use axum::response::IntoResponse;
use maud::{DOCTYPE, Markup, html};

use super::ui;
use crate::access::{Access, Caller, Role};
use crate::http::Route;
use crate::secret;

const STYLE: &str = include_str!("../../assets/style.css");
const ICON: &str = include_str!("../../assets/icon.svg");

/// The address, the label, the least role, and the icon's path on a grid of 16.
const NAVIGATION: &[(&str, &str, Role, &str)] = &[
    ("/", "Overview", Role::Viewer, "M2 2h5v7H2zM9 2h5v4H9zM9 8h5v6H9zM2 11h5v3H2z"),
    ("/devices", "Devices", Role::Viewer, "M3 3h10v8H3zM1 13.5h14"),
    ("/findings", "Findings", Role::Viewer, "M3 14.5V2h9.5l-2 3.25 2 3.25H3"),
    ("/requests", "Requests", Role::Viewer, "M2 2.5h12v8.5H7l-3 3v-3H2z"),
    ("/events", "Events", Role::Viewer, "M1 8h3l2.5-5.5 3 11L12 8h3"),
    ("/hunts", "Hunts", Role::Viewer, "M7 2a5 5 0 1 0 0 10A5 5 0 0 0 7 2zM10.7 10.7l3.8 3.8"),
    ("/policy", "Policy", Role::Viewer, "M8 1.5l5.5 2v4c0 3.5-2.5 5.8-5.5 7-3-1.2-5.5-3.5-5.5-7v-4z"),
    ("/inventory", "Inventory", Role::Viewer, "M8 1.5l6 3v7l-6 3-6-3v-7zM2 4.5l6 3 6-3M8 7.5v7"),
    ("/roster", "Roster", Role::Viewer, "M6 4h8M6 8h8M6 12h8M2 4h1M2 8h1M2 12h1"),
    ("/history", "History", Role::Viewer, "M2 3.5h12V14H2zM2 7h12M5 1.5v3M11 1.5v3"),
    ("/admin/tokens", "Administration", Role::Admin, "M2 5h12M2 11h12M6 3v4M10.5 9v4"),
];

pub fn routes() -> Vec<Route> {
    vec![
        Route::get("/assets/style.css", Access::Open, style),
        Route::get("/assets/icon.svg", Access::Open, icon),
    ]
}

fn asset(media_type: &'static str, text: &'static str) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, media_type), (header::CACHE_CONTROL, "max-age=86400")], text)
}

async fn style() -> impl IntoResponse {
    asset("text/css; charset=utf-8", STYLE)
}

async fn icon() -> impl IntoResponse {
    asset("image/svg+xml", ICON)
}

fn document(title: &str, body: Markup) -> Markup {
    static VERSION: LazyLock<String> = LazyLock::new(|| secret::short_hash(&STYLE, 8));
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · Hookward" }
                link rel="icon" href="/assets/icon.svg";
                link rel="stylesheet" href={ "/assets/style.css?" (*VERSION) };
            }
            body { (body) }
        }
    }
}

fn brand() -> Markup {
    html! { a.brand href="/" { img src="/assets/icon.svg" alt="" width="26" height="26"; "Hookward" } }
}

/// A page for someone who is not signed in.
pub fn alone(title: &str, body: &Markup) -> Markup {
    document(title, html! { main.alone { (brand()) div.card { (body) } } })
}

pub fn framed(title: &str, caller: &Caller, path: &str, body: &Markup) -> Markup {
    let section = |path: &str| path.split('/').nth(1).map(str::to_owned);
    let page = html! {
        a.skip href="#content" { "Skip to content" }
        header.side {
            (brand())
            form action="/find" role="search" {
                input type="search" name="q" accesskey="/" aria-label="Find a device, a person's devices, or a finding by its id"
                    placeholder="Device, user or finding";
            }
            nav aria-label="Sections" {
                @for (href, label, _, icon) in NAVIGATION.iter().filter(|item| caller.may(item.2)) {
                    a href=(href) aria-current=[(section(href) == section(path)).then_some("page")] {
                        svg viewBox="0 0 16 16" aria-hidden="true" { path d=(icon) {} }
                        (label)
                    }
                }
            }
            form.who method="post" action="/logout" {
                span { (ui::text(&caller.name)) small { "Role: " (caller.role) } }
                button.quiet { "Sign out" }
            }
        }
        main #content tabindex="-1" {
            (body)
        }
    };
    document(title, page)
}

pub fn demo_banner() -> Markup {
    html! {
        p.notice.demo {
            strong { "Simulated fleet. " }
            "Devices named " code { "demo-…" } " and their records are made up."
        }
    }
}
