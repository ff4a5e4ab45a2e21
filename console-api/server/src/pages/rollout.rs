//! The cards for a waved push, the latest trial and paused rules, and their forms.

use axum::Form;
use axum::extract::Path;
use axum::response::Redirect;
use hookward_wire::rollout::{NewPause, Overview, Pause, Rollout, RolloutState, Steer, Step, TrialResults};
use maud::{Markup, html};

use super::tone::Tone;
use super::ui;
use super::visit::Visit;
use crate::access::{OPERATOR, Role};
use crate::bundles;
use crate::db::Tx;
use crate::http::Route;
use crate::list::Time;
use crate::problem::{Problem, Result};
use crate::records::findings::FindingView;
use crate::rollout::{self, pauses, trials, waves};

pub fn routes() -> Vec<Route> {
    vec![
        Route::post("/policy/rollout", OPERATOR, steer),
        Route::post("/policy/pauses", OPERATOR, pause),
        Route::post("/policy/pauses/{id}/end", OPERATOR, unpause),
    ]
}

pub fn cards(tx: &Tx, visit: &Visit) -> Result<Markup> {
    let overview = rollout::overview(tx)?;
    let trial = trials::results(tx)?;
    Ok(html! {
        @if let Some(rollout) = &overview.rollout { (waves_card(&overview, rollout, visit)) }
        @if !overview.pauses.is_empty() { (pauses_card(&overview.pauses, visit)) }
        @if trial.serial > 0 { (trial_card(&trial)) }
    })
}

fn waves_card(overview: &Overview, rollout: &Rollout, visit: &Visit) -> Markup {
    let button = |verb, step: Step, question: &str, more: Markup| {
        let fields = html! {
            (more)
            input type="hidden" name="step" value=(step);
            input type="hidden" name="serial" value=(rollout.serial);
            input type="hidden" name="reached" value=(rollout.reached);
            input type="hidden" name="halts" value=(rollout.halts);
        };
        ui::confirm(verb, question, "/policy/rollout", fields)
    };
    let changes = |from: u64, to: u64| {
        html! {
            p.foot { a href={ "/policy/changes?from=" (from) "&to=" (to) } { "What that enforces and weakens" } }
        }
    };
    let Rollout { serial, base_serial, rollback_serial, .. } = *rollout;
    let actions = html! { @if visit.may(Role::Operator) {
        @if let (RolloutState::Running, Some(next)) = (rollout.state, rollout.waves.get(rollout.reached)) {
            @let question = format!("Send bundle {serial} to {}?", ui::text(&next.to_string()));
            (button("Advance", Step::Advance, &question, changes(base_serial, serial)))
        }
        @if rollout.state == RolloutState::Halted {
            (button("Resume", Step::Resume, "Go on in spite of what halted it?", html! {}))
        }
        @if rollout.state != RolloutState::Aborted {
            @let question = format!("Take bundle {serial} back, and give every device the earlier rules again?");
            (button("Abort", Step::Abort, &question, changes(serial, rollback_serial)))
        }
    } };
    let tone = match rollout.state {
        RolloutState::Running | RolloutState::Complete => Tone::Good,
        RolloutState::Halted => Tone::Bad,
        RolloutState::Aborted => Tone::Warn,
    };
    let waves = html! { @for (index, wave) in rollout.waves.iter().enumerate() {
        @if index < rollout.reached {
            (ui::label(Tone::Good, &wave.to_string()))
        } @else {
            (ui::label(Tone::Plain, &format!("{wave}, not yet")))
        }
        " "
    } };
    let uptake_label =
        if rollout.state == RolloutState::Aborted { "Back on the earlier rules" } else { "Running it" };
    let uptake = format!(
        "{} of {}; {} refused it",
        ui::number(overview.running),
        ui::counted(overview.devices, "device"),
        ui::number(overview.refused)
    );
    let body = html! {
        @if rollout.state == RolloutState::Halted { p.notice.bad { (ui::text(&rollout.reason)) } }
        (ui::facts([
            ("Bundle", html! { code { (rollout.serial) } " " (ui::label(tone, rollout.state.as_str())) }),
            ("Waves", waves),
            (uptake_label, ui::plain(&uptake)),
        ]))
    };
    ui::card("Rollout", actions, body)
}

fn pauses_card(pauses: &[Pause], visit: &Visit) -> Markup {
    let table = ui::table(&["Rule", "For", "Until", "By", "Action"], pauses, "", |pause| {
        html! {
            td { (ui::code(&pause.rule_id)) }
            td { (ui::text(&pause.whom())) }
            td { (ui::utc(Time(pause.until))) }
            td { (ui::text(&pause.paused_by)) small { (ui::text(&pause.reason)) } }
            td {
                @if visit.may(Role::Operator) {
                    form method="post" action={ "/policy/pauses/" (pause.id) "/end" } { button { "End now" } }
                }
            }
        }
    });
    ui::card("Paused rules", html! {}, table)
}

fn trial_card(trial: &TrialResults) -> Markup {
    let headings = ["Rule", "#Would block", "#On devices", "#Matches", "Examples"];
    let body = html! {
        p.muted {
            (ui::number(trial.reported)) " of " (ui::counted(trial.devices, "device")) " went over "
            (ui::counted(trial.days.into(), "day")) " of history. "
            (ui::counted(trial.whole, "event")) " judged in full, "
            (ui::number(trial.redacted)) " with parts redacted, and "
            (ui::number(trial.hashed)) " hashed and not judged."
            @if trial.bodies > 0 {
                " Bodies of commands, which are not kept and were not judged: " (ui::number(trial.bodies)) "."
            }
        }
        @if trial.refused > 0 {
            p.notice.warn { (ui::counted(trial.refused, "device")) " refused it: " (ui::text(&trial.refusal)) }
        }
        (ui::table(&headings, &trial.rules, "No rule has matched.", |rule| html! {
            td { (ui::code(&rule.rule_id)) }
            @for count in [rule.would_block, rule.blocked_devices, rule.matches] { td.number { (ui::number(count)) } }
            td.wide { @for example in &rule.examples { div { (ui::code(example)) } } }
        }))
    };
    ui::card(&format!("Trial {}", trial.serial), html! {}, body)
}

/// For a finding's page: lets this developer, or everyone, past the rule for a while.
pub fn pause_form(tx: &Tx, view: &FindingView) -> Result<Markup> {
    let published = bundles::published_serial(tx)?;
    let finding = &view.finding;
    let fields = |user: &str, device_id: &str| {
        html! {
            @for (name, value) in [("rule_id", &*finding.rule_id), ("user", user), ("device_id", device_id)] {
                input type="hidden" name=(name) value=(ui::text(value));
            }
            input type="hidden" name="serial" value=(published);
            label { "Minutes" input type="number" name="minutes" min="1" value="60" required; }
            label { "Reason" input name="reason" maxlength="200"; }
        }
    };
    let body = html! {
        p.muted {
            "The rule only records meanwhile. The signed policy's " code { "console_may_pause" } " says for how long."
        }
        (ui::confirm("Pause for this developer", "For this user, on this device.", "/policy/pauses", fields(&finding.user, &view.device_id)))
        (ui::confirm("Pause for everyone", "For every user, on every device.", "/policy/pauses", fields("", "")))
    };
    Ok(ui::card("If someone is stuck now", html! {}, body))
}

async fn steer(visit: Visit, Form(steer): Form<Steer>) -> Result<Redirect> {
    if steer.serial.is_none() || steer.reached.is_none() {
        return Err(Problem::invalid("That page does not say which rollout it showed. Load it again."));
    }
    visit.change("/policy", move |tx, actor| waves::steer(tx, actor, steer)).await
}

async fn pause(visit: Visit, Form(new): Form<NewPause>) -> Result<Redirect> {
    visit.change("/policy", move |tx, actor| pauses::begin(tx, actor, new)).await
}

async fn unpause(visit: Visit, Path(id): Path<String>) -> Result<Redirect> {
    visit.change("/policy", move |tx, actor| pauses::end(tx, actor, &id)).await
}
