//! Why a finding matched: the rule, run again on the stored action, term by term.

use hookward_events::{Event, Os};
use hookward_policies::{Context, Trace};
use maud::{Markup, html};

use super::tone::Tone;
use super::ui;
use super::visit::Visit;
use crate::db::Tx;
use crate::devices;
use crate::problem::Result;
use crate::records::findings::FindingView;

/// Judging a longer action would make the page slow.
const LONGEST_BYTES: usize = 64 * 1024;

fn term(trace: &Trace) -> Markup {
    let (tone, answer) = match trace.holds {
        Some(true) => (Tone::Good, "true"),
        Some(false) => (Tone::Plain, "false"),
        None if trace.needs_look_up => (Tone::Warn, "needs the device"),
        None => (Tone::Bad, "failed"),
    };
    html! {
        li {
            (ui::label(tone, answer)) " " code { (ui::text(&trace.term)) }
            @for value in &trace.because { small { (ui::start_of(value, 500)) } }
            @if !trace.parts.is_empty() { ul { @for part in &trace.parts { (term(part)) } } }
        }
    }
}

/// The home is not uploaded, so this takes the usual one of that system.
fn usual_home(os: Os, user: &str) -> String {
    match os {
        Os::Linux if user == "root" => "/root".to_owned(),
        Os::Linux => format!("/home/{user}"),
        Os::Macos => format!("/Users/{user}"),
        Os::Windows => format!("C:/Users/{}", user.rsplit('\\').next().unwrap_or(user)),
    }
}

/// Empty unless the console has both the rule and the actions, which are the `cited` ones.
pub fn card(tx: &Tx, visit: &Visit, view: &FindingView, cited: &[&Event]) -> Result<Markup> {
    let finding = &view.finding;
    let book = visit.signed_in.app.bundles.rules_if_readable(tx, finding.bundle_serial)?;
    let book = book.filter(|book| book.rule(&finding.rule_id).is_some());
    let device = devices::load(tx, [&view.device_id])?.pop();
    let (Some(book), Some(device), [_, ..]) = (book, device, cited) else { return Ok(html! {}) };
    let machine = &device.state.report.machine;
    let policy = book.policy(&machine.groups);
    let os = machine.os.parse().unwrap_or(Os::Linux);
    let home = usual_home(os, &finding.user);
    let context = Context { home: &home, now: view.at.0, ..Context::sample(os) };
    let traces = |event: &Event| {
        let explained = policy.explain(event, &context, std::slice::from_ref(&finding.rule_id));
        explained
            .rules
            .into_iter()
            .find(|rule| rule.id == finding.rule_id)
            .map(|rule| rule.traces)
            .unwrap_or_default()
    };
    let body = html! {
        p.muted {
            "The console ran the rule of bundle " (finding.bundle_serial) " again on the stored action. It sees only masked "
            "text and cannot look anything up on the device, so a term may differ from what the device found."
        }
        @for event in cited {
            @if cited.len() > 1 { (ui::code(event.subject())) }
            @if event.subject().len() > LONGEST_BYTES {
                p.empty { "This action is too long to run again here." }
            } @else {
                ul.terms { @for trace in traces(event) { (term(&trace)) } }
            }
        }
    };
    Ok(ui::card("Why it matched", html! { a href=(ui::rule_url(&finding.rule_id)) { "The rule" } }, body))
}
