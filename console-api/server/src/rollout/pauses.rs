//! Asking devices to turn a rule down to monitoring. Each device enforces its signed policy's limit on pauses. The
//! check here only tells an operator early that a request would have no effect.

use std::collections::BTreeSet;

use hookward_events::time::{self, MINUTE, SECOND};
use hookward_policies::bundle::RuleBook;
use hookward_wire::rollout::{NewPause, Pause};

use super::plan::{Plan, check_shown};
use super::weakening;
use crate::audit::{self, AuditAction};
use crate::db::Tx;
use crate::outputs::queue;
use crate::problem::{Problem, Result};
use crate::{bundles, devices, pause_spans, secret};

const MOST_PAUSES: usize = 200;
const TEXT_BYTES: usize = 500;

pub fn begin(tx: &Tx, actor: &str, new: NewPause) -> Result<Pause> {
    let NewPause { rule_id, user, device_id, minutes, reason, serial: shown_serial } = new;
    if [&rule_id, &user, &device_id, &reason]
        .iter()
        .any(|text| text.len() > TEXT_BYTES || text.contains(char::is_control))
    {
        return Err(Problem::invalid(format!("Each field is one line of up to {TEXT_BYTES} bytes.")));
    }
    let serial = bundles::published_serial(tx)?;
    if serial == 0 {
        return Err(Problem::invalid("No bundle is published, so there is no rule to pause."));
    }
    check_shown("the published bundle", shown_serial, serial)?;
    let rules = bundles::rule_book(tx, serial)?;
    let is_in_bundle = rules.summaries.iter().any(|rule| rule.id == rule_id);
    if !is_in_bundle && !hookward_policies::OWN_RULES.contains(&rule_id.as_str()) {
        return Err(Problem::not_found(format!("rule `{rule_id}` in the published bundle")));
    }
    let allowed = allowance(tx, &rules, &device_id)?;
    let length = if minutes == 0 { allowed } else { i64::from(minutes) * MINUTE };
    if allowed == 0 || length > allowed {
        let minutes = allowed / MINUTE;
        return Err(Problem::invalid(format!(
            "The signed policy lets the console pause a rule for {minutes} minutes in all (`console_may_pause`). \
             For more, add an exception and push a new bundle."
        )));
    }
    let left = time_left(tx, &rules, &rule_id, &device_id)?;
    if left < SECOND {
        return Err(Problem::invalid(
            "Earlier pauses have used all the time that the signed policy allows for this rule (`console_may_pause`). \
             Add an exception and push a new bundle.",
        ));
    }
    let pause = Pause {
        id: secret::random::<6>()?,
        rule_id,
        user: user.trim().into(),
        device_id,
        reason,
        paused_by: actor.into(),
        until: time::now() + length.min(left),
    };
    Plan::change(tx, |plan| add(tx, &mut plan.pauses, pause))
}

/// The time in all for which the policy lets a rule be paused on a device, or on some device if none is named.
fn allowance(tx: &Tx, rules: &RuleBook, device_id: &str) -> Result<i64> {
    if device_id.is_empty() {
        return Ok(rules.longest_pause());
    }
    Ok(rules.pause_allowance(&devices::find(tx, device_id)?.state.report.machine.groups))
}

/// What earlier pauses have left of the allowance. `rules` are those of the published bundle.
pub fn time_left(tx: &Tx, rules: &RuleBook, rule_id: &str, device_id: &str) -> Result<i64> {
    let since = bundles::pushed_at(tx, bundles::published_serial(tx)?)?;
    let spans = pause_spans::of_rule(tx, rule_id, since)?;
    Ok(allowance(tx, rules, device_id)? - pause_spans::spent(&spans, device_id, since, time::now()))
}

/// The names of the devices on which a pause ends early, because pauses of their own used up their allowance.
pub fn ends_early_on(tx: &Tx, rules: &RuleBook, pause: &Pause) -> Result<Vec<String>> {
    let since = bundles::pushed_at(tx, bundles::published_serial(tx)?)?;
    let spans = pause_spans::of_rule(tx, &pause.rule_id, since)?;
    let named: BTreeSet<_> = spans.iter().map(|span| &span.device_id).filter(|id| !id.is_empty()).collect();
    let mut names = Vec::new();
    for id in named {
        let is_reached = pause.device_id.is_empty() || pause.device_id == *id;
        if is_reached
            && pause_spans::spent(&spans, id, since, pause.until) > allowance(tx, rules, id)? + SECOND
        {
            names.extend(devices::name(tx, id)?);
        }
    }
    Ok(names)
}

fn is_same_scope(a: &Pause, b: &Pause) -> bool {
    a.rule_id == b.rule_id && a.user == b.user && a.device_id == b.device_id
}

/// A rule has at most one pause for the same user and device, so that ending it really enforces the rule again.
fn add(tx: &Tx, pauses: &mut Vec<Pause>, mut pause: Pause) -> Result<Pause> {
    let now = time::now();
    pauses.retain(|other| other.until > now);
    if let Some(running) = pauses.iter().find(|other| is_same_scope(other, &pause)) {
        // A double click asks for the same length a moment later.
        if pause.until < running.until + MINUTE / 2 {
            return Ok(running.clone());
        }
        pause.id = running.id.clone();
    }
    pauses.retain(|other| other.id != pause.id);
    if pauses.len() >= MOST_PAUSES {
        let message = format!("{MOST_PAUSES} pauses are running. End some, or pause the rule for everyone.");
        return Err(Problem::invalid(message));
    }
    pauses.push(pause.clone());
    pause_spans::begin(tx, &pause, now)?;
    let detail = format!("for {} until {}. {}", pause.whom(), time::format(pause.until), pause.reason);
    audit::record(tx, &pause.paused_by, AuditAction::RulePause, &pause.rule_id, detail.trim_end())?;
    weakening::report_pause(tx, &pause)?;
    Ok(pause)
}

pub fn end(tx: &Tx, actor: &str, id: &str) -> Result<Pause> {
    Plan::change(tx, |plan| {
        let pause = plan.pauses.iter().find(|pause| pause.id == id).cloned();
        let pause = pause.ok_or_else(|| Problem::not_found("such pause"))?;
        plan.pauses.retain(|other| other.id != id);
        pause_spans::end(tx, id, time::now())?;
        let message = format!("{actor} ended the pause of {} for {}.", pause.rule_id, pause.whom());
        queue::change(tx, "hookward.pause_ended", "A pause was ended", message)?;
        audit::record(tx, actor, AuditAction::RuleUnpause, &pause.rule_id, &format!("for {}", pause.whom()))?;
        Ok(pause)
    })
}
