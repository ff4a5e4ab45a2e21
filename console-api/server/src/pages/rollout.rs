//! The cards for a waved push, the latest trial and paused rules, and their forms.

use axum::Form;
use axum::extract::Path;
use axum::response::Redirect;
use hookward_events::time::MINUTE;
use hookward_wire::rollout::{NewPause, Overview, Pause, Rollout, RolloutState, Steer, Step, TrialResults};
use maud::{Markup, html};

use super::form::hidden;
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
        @if !overview.pauses.is_empty() { (pauses_card(tx, &overview, visit)?) }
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
        visit.form(verb, "/policy/rollout").confirm(question, fields)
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

fn pauses_card(tx: &Tx, overview: &Overview, visit: &Visit) -> Result<Markup> {
    let book = visit.signed_in.app.bundles.rules_if_readable(tx, overview.serial)?;
    let mut rows = Vec::new();
    for pause in &overview.pauses {
        let used_up = book.as_ref().map(|book| pauses::ends_early_on(tx, book, pause)).transpose()?;
        rows.push((pause, used_up.unwrap_or_default()));
    }
    let table = ui::table(&["Rule", "For", "Until", "By", "Action"], &rows, "", |(pause, used_up)| {
        html! {
            td { (ui::code(&pause.rule_id)) }
            td { (ui::text(&pause.whom())) }
            td.wide {
                (ui::utc(Time(pause.until)))
                @if !used_up.is_empty() { small.bad { "The allowance runs out sooner on " (ui::text(&used_up.join(", "))) "." } }
            }
            td.wide { (ui::text(&pause.paused_by)) small { (ui::text(&pause.reason)) } }
            td {
                @if visit.may(Role::Operator) {
                    (visit.form("End now", &format!("/policy/pauses/{}/end", pause.id)).alone())
                }
            }
        }
    });
    Ok(ui::card("Paused rules", html! {}, table))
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
pub fn pause_form(tx: &Tx, visit: &Visit, view: &FindingView) -> Result<Markup> {
    let published = bundles::published_serial(tx)?;
    let Some(book) = visit.signed_in.app.bundles.rules_if_readable(tx, published)? else {
        return Ok(html! {});
    };
    let rule_id = &view.finding.rule_id;
    let offer = |verb, whom: &str, user: &str, device_id: &str| -> Result<Markup> {
        let left = pauses::time_left(tx, &book, rule_id, device_id)? / MINUTE;
        let form = visit.form(verb, "/policy/pauses");
        let fields = html! {
            @for (name, value) in [("rule_id", &**rule_id), ("user", user), ("device_id", device_id)] { (hidden(name, ui::text(value))) }
            (hidden("serial", published))
            label { "Minutes, up to " (left) input type="number" name="minutes" min="1" max=(left) value=(form.value("minutes", left.min(60))) required; }
            label { "Reason" input name="reason" value=(form.value("reason", "")); }
        };
        Ok(html! {
            @if left > 0 {
                (form.confirm(&format!("Pause {rule_id} for {whom}?"), fields))
            } @else {
                p.muted { "The policy's allowance leaves no time to pause it for " (ui::text(whom)) "." }
            }
        })
    };
    let developer = format!("{} on {}", view.finding.user, view.hostname);
    let body = html! {
        @if book.longest_pause() == 0 {
            p.muted { "The signed policy allows no pause. " code { "console_may_pause" } " would." }
        } @else if book.rule(rule_id).is_none() && !hookward_policies::OWN_RULES.contains(&rule_id.as_str()) {
            p.muted { "The published bundle no longer has this rule." }
        } @else {
            p.muted { "The rule only records meanwhile. The signed policy's " code { "console_may_pause" } " says for how long." }
            div.actions {
                (offer("Pause for this developer", &developer, &view.finding.user, &view.device_id)?)
                (offer("Pause for everyone", "every user on every device", "", "")?)
            }
        }
    };
    Ok(ui::card("If someone is stuck now", html! {}, body))
}

async fn steer(visit: Visit, Form(steer): Form<Steer>) -> Result<Redirect> {
    if steer.serial.is_none() || steer.reached.is_none() {
        return Err(Problem::invalid("That page does not say which rollout it showed. Load it again."));
    }
    let done = match steer.step {
        Step::Advance => "The rollout has gone on to its next wave.",
        Step::Resume => "The rollout is running again.",
        Step::Abort => "The rollout is aborted, and the earlier rules are published again.",
    };
    visit.change("/policy", move |tx, actor| waves::steer(tx, actor, steer).map(|()| done.to_owned())).await
}

async fn pause(visit: Visit, Form(new): Form<NewPause>) -> Result<Redirect> {
    let done = |pause: Pause| {
        format!("Paused {} for {} until {}.", pause.rule_id, pause.whom(), ui::utc(Time(pause.until)))
    };
    visit.change("/policy", move |tx, actor| pauses::begin(tx, actor, new).map(done)).await
}

async fn unpause(visit: Visit, Path(id): Path<String>) -> Result<Redirect> {
    let done = |pause: Pause| format!("Ended the pause of {} for {}.", pause.rule_id, pause.whom());
    visit.change("/policy", move |tx, actor| pauses::end(tx, actor, &id).map(done)).await
}
