//! The first page: which machines are not protected and why, and what agents did that matters.

use axum::response::Redirect;
use hookward_events::CoverageState;
use hookward_events::time::DAY;
use maud::{Markup, html};

use super::charts::{self, BarSegment};
use super::tone::Toned;
use super::visit::Visit;
use super::{admin, findings, ui};
use crate::access::VIEWER;
use crate::bundles;
use crate::db::Tx;
use crate::devices::Standing;
use crate::fleet::{history, roster};
use crate::http::Route;
use crate::list::{List, Paging, Time};
use crate::problem::Result;
use crate::records::findings::{FindingFilter, id_in};
use crate::records::rollups::{RuleMatches, Rules};
use crate::tallies::{self, Facet, FacetKind, Standings};

const TREND_DAYS: i64 = 30;

pub fn routes() -> Vec<Route> {
    vec![Route::get("/", VIEWER, page), Route::get("/find", VIEWER, find)]
}

async fn page(visit: Visit) -> Result<Markup> {
    visit.page("Overview", body).await
}

fn body(tx: &Tx, visit: &Visit) -> Result<Markup> {
    let standings = Standings::load(tx)?;
    Ok(html! {
        (ui::heading("Overview", html! {}))
        (admin::expiry_warnings(tx, visit)?)
        (super::outputs::warnings(tx, visit)?)
        (refusals(tx)?)
        (super::requests::waiting_notice(tx, visit.now)?)
        @if standings.counted() == 0 {
            (first_steps(visit))
        } @else {
            div.columns { (share(tx, &standings)?) (trend(tx, visit)?) }
            (week(tx, visit)?)
            div.columns { (agents(tx)?) (gaps(tx)?) }
            (recent(tx, visit)?)
        }
    })
}

/// The search box: the id in a deny message leads to its finding, and anything else to devices.
async fn find(visit: Visit) -> Result<Redirect> {
    let q = visit.value("q").trim_matches(|c: char| c.is_whitespace() || "()[]`'\".,".contains(c)).to_owned();
    let q = id_in(&q).or_else(|| q.strip_prefix("finding ")).unwrap_or(&q).to_owned();
    let filter = FindingFilter { id: vec![q.clone()], ..FindingFilter::default() };
    let found = visit.signed_in.app.db.read(move |tx| filter.page(tx, &Paging::first(2))).await?;
    Ok(Redirect::to(&match found.items.as_slice() {
        [] => ui::url("/devices", &[("q", &q)]),
        [only] => format!("/findings/{}", only.number),
        _ => ui::url("/findings", &[("id", &q)]),
    }))
}

fn first_steps(visit: &Visit) -> Markup {
    let origin = &visit.origin;
    let is_usable = hookward_wire::console_url(origin).is_ok();
    let origin = if is_usable { origin } else { "https://CONSOLE" };
    let steps = html! {
        @if !is_usable {
            p.notice.warn {
                "Devices refuse " code { (ui::text(&visit.origin)) } ", since plain http is for loopback only. Serve this console "
                "over TLS, itself or through a proxy, and give its address as " code { "--public-url" } "."
            }
        }
        ol.steps {
            li { "Make a policy folder." pre.copy { "hookward rules new policy" } }
            li {
                "Make a signing key. It prints the public key; the private one never comes to this console."
                pre.copy { "hookward bundle keygen signing.key" }
            }
            li {
                "Sign a policy folder and publish it, with an operator's token in " code { "HOOKWARD_TOKEN" } "."
                pre.copy {
                    "hookward bundle build policy --key signing.key --out policy.bundle\n"
                    "hookward bundle push policy.bundle --console " (origin)
                }
            }
            li { a href="/admin/tokens" { "Make a token" } " with the role " code { "enroll" } "." }
            li { "Install Hookward's package on the device: the deb, rpm, pkg or MSI." }
            li {
                "Put this in " code { "/etc/hookward/hookward.toml" } " on the device, and check it with "
                code { "sudo hookward sync" } "."
                pre.copy {
                    "console_url = \"" (origin) "\"\nenroll_token = \"hwt_…\"\ntrusted_keys = [\"the public key\"]"
                }
            }
        }
        p.muted {
            "For Jamf, Kandji or Intune, " code { "hookward mdm export" } " writes the files. To look around first, "
            code { "hookward up --demo" } " starts a console with a simulated fleet."
        }
    };
    ui::card("Enrol the first device", html! {}, steps)
}

fn refusals(tx: &Tx) -> Result<Markup> {
    let published = bundles::published_serial(tx)?.to_string();
    Ok(html! {
        @for refusal in tallies::top(tx, FacetKind::Refusal, 20)?.iter().filter(|refusal| refusal.name == published).take(3) {
            p.notice.bad {
                a href={ "/devices?facet=" (refusal.facet) } { (ui::counted(refusal.count, "device")) }
                " refused the published bundle: " (ui::text(&refusal.detail))
            }
        }
    })
}

fn share(tx: &Tx, standings: &Standings) -> Result<Markup> {
    let protected = standings.of(Standing::Protected);
    let fleet = standings.counted();
    let counted = || Standing::ALL.iter().copied().filter(|standing| standing.is_counted());
    let href = |standing| format!("/devices?standing={standing}");
    let part = |standing: Standing| {
        let size = standings.of(standing);
        BarSegment {
            tone: standing.tone(),
            size,
            title: format!("{} {standing}", ui::number(size)),
            href: None,
        }
    };
    let unsupported = tallies::count(tx, Facet::new(FacetKind::State, CoverageState::Unsupported).id())?;
    let missing = roster::summary(tx)?.missing;
    let body = html! {
        p.hero {
            strong { (ui::percent(protected, fleet)) }
            span { (ui::number(protected)) " of " (ui::counted(fleet, "device")) }
        }
        (charts::bar(&counted().map(part).collect::<Vec<_>>(), fleet))
        ul.legend.counts { @for standing in counted() {
            li class=(standing.tone()) {
                a href=(href(standing)) { (standing) strong { (ui::number(standings.of(standing))) } }
            }
        } }
        p.muted.foot {
            @if unsupported > 0 {
                span {
                    a href="/devices?state=unsupported" { (ui::counted(unsupported, "device")) }
                    " with an agent that offers no hook"
                }
            }
            @if missing > 0 {
                span { a href="/roster" { (ui::counted(missing, "machine")) } " on the roster, but not in the fleet" }
            }
        }
    };
    Ok(ui::card("Protected now", html! {}, body))
}

fn trend(tx: &Tx, visit: &Visit) -> Result<Markup> {
    let first = visit.now / DAY - TREND_DAYS + 1;
    let today = visit.now / DAY;
    let chart = charts::trend(&history::trend(tx, first)?, first, today);
    Ok(ui::card(
        "Protected, daily average",
        html! { a href="/history/fleet" { "As a table" } a href="/history" { "By device" } },
        chart,
    ))
}

fn week(tx: &Tx, visit: &Visit) -> Result<Markup> {
    let rules = Rules { days: Some(7) }.matches(tx)?;
    let since = Time(visit.now - 6 * DAY).date();
    let tile = |label: &str, count: fn(&RuleMatches) -> i64, filter: &str| {
        html! {
            a.card.tile href={ "/findings?since=" (since) (filter) } {
                span { (label) } strong { (ui::number(rules.iter().map(count).sum::<i64>())) }
            }
        }
    };
    Ok(html! {
        div.tiles {
            (tile("Findings in 7 days", |rule| rule.matches, ""))
            (tile("Blocked", |rule| rule.blocked, "&outcome=blocked"))
            (tile("Would deny, if enforced", |rule| rule.would_deny, "&outcome=monitored&verdict=deny"))
            (tile("Seen too late to block", |rule| rule.after_the_fact, "&outcome=after_the_fact"))
        }
    })
}

fn agents(tx: &Tx) -> Result<Markup> {
    let agents = tallies::top(tx, FacetKind::Agent, 10)?;
    let states = tallies::top(tx, FacetKind::AgentState, 500)?;
    let parts = |agent: &str| -> Vec<BarSegment> {
        let part = |state: &CoverageState| {
            let size =
                states.iter().find(|tally| tally.name == agent && tally.detail == state.as_str())?.count;
            let href = ui::url("/devices", &[("agent", agent), ("state", state.as_str())]);
            Some(BarSegment {
                tone: state.tone(),
                size,
                title: format!("{} {state}", ui::number(size)),
                href: Some(href),
            })
        };
        CoverageState::ALL.iter().rev().filter_map(part).collect()
    };
    let body = html! {
        @if agents.is_empty() { p.empty { "No device has reported an AI agent." } } @else {
            div.bars { @for agent in &agents {
                a.name href=(ui::url("/devices", &[("agent", &agent.name)])) { (ui::text(&agent.name)) }
                (charts::bar(&parts(&agent.name), agent.count))
                span.number { (ui::number(agent.count)) }
            } }
            (charts::legend(CoverageState::ALL.iter().rev().copied()))
            p.muted.foot { "A device counts in its worst state. The empty part of a bar is offline devices without a known fault." }
        }
    };
    Ok(ui::card("Agents by state", html! { a href="/inventory" { "Inventory" } }, body))
}

fn gaps(tx: &Tx) -> Result<Markup> {
    let gaps = tallies::top(tx, FacetKind::Problem, 6)?;
    let body = html! {
        @if gaps.is_empty() { p.empty { "Every device is protected." } }
        ul.reasons { @for gap in &gaps {
            li {
                a href={ "/devices?facet=" (gap.facet) }
                { span.clip { (ui::text(&gap.name)) } strong { (ui::number(gap.count)) } }
            }
        } }
    };
    Ok(ui::card(
        "Why devices are not protected",
        html! { a href="/inventory?kind=problem" { "All reasons" } },
        body,
    ))
}

fn recent(tx: &Tx, visit: &Visit) -> Result<Markup> {
    let newest = FindingFilter::default().page(tx, &Paging::first(8))?.items;
    let table = ui::table(findings::HEADINGS, &newest, "No rule has matched yet.", |found| {
        findings::row(found, visit.now)
    });
    Ok(ui::card("Recent findings", html! { a href="/findings" { "All findings" } }, table))
}
