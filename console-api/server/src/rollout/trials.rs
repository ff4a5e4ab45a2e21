//! The latest trial: signed candidate rules that each device runs once over its own history.

use hookward_events::text;
use hookward_events::time::{self, DAY};
use hookward_policies::bundle::{self, Trial};
use hookward_wire::rollout::{
    EXAMPLE_BYTES, EXAMPLES, Judged, NewTrial, RuleResults, TrialReport, TrialResults,
};

use super::plan::{Plan, check_shown};
use crate::audit::{self, AuditAction};
use crate::db::{AsJson, Tx, args, saturating};
use crate::problem::{Code, Problem, Result};
use crate::tallies::Standings;

/// Long enough for a laptop that is shut over a weekend.
const OFFERED_FOR: i64 = 7 * DAY;

pub fn begin(tx: &Tx, actor: &str, new: &NewTrial) -> Result<()> {
    let file = &new.trial;
    let refuse = |cause: bundle::Refused| Problem::invalid(format!("No trial was started: {cause}."));
    let Trial { days, contents } = Trial::inspect(file.as_bytes()).map_err(refuse)?;
    let now = time::now();
    let serial = contents.serial;
    bundle::check_serial(serial, now).map_err(refuse)?;
    let rules: Vec<_> = contents
        .rules()
        .map_err(|cause| refuse(cause.into()))?
        .iter()
        .map(|rule| args![saturating(serial), &rule.id])
        .collect();
    Plan::change(tx, |plan| {
        if serial == plan.trial_serial {
            return Err(Problem::new(Code::SerialTaken, "That trial has already been started."));
        }
        check_shown("the latest trial", new.replaces, plan.trial_serial)?;
        plan.trial_serial = serial;
        plan.trial_until = now + OFFERED_FOR;
        for table in ["trials", "trial_files", "trial_devices", "trial_rules"] {
            tx.run(&format!("DELETE FROM {table}"), args![])?;
        }
        tx.run("INSERT INTO trials (serial, days) VALUES ($1, $2)", args![saturating(serial), days])?;
        tx.run("INSERT INTO trial_files VALUES ($1, $2)", args![saturating(serial), file])?;
        tx.insert("trial_rules", "serial, rule_id", &rules)?;
        audit::record(tx, actor, AuditAction::TrialStart, &serial.to_string(), &format!("over {days} days"))
    })
}

pub fn file(tx: &Tx, serial: u64) -> Result<String> {
    tx.one("SELECT body FROM trial_files WHERE serial = $1", args![saturating(serial)])?
        .ok_or_else(|| Problem::not_found(format!("trial with the serial {serial}")))
}

/// Counts a device's report, once. One for a trial that has been replaced is dropped.
pub fn count_report(tx: &Tx, device_id: &str, mut report: TrialReport) -> Result<()> {
    let TrialReport { serial, events: Judged { whole, redacted, hashed, bodies }, .. } = report;
    let short = |others: &str| text::printable(text::cut(others, EXAMPLE_BYTES));
    // Locking the trial's row first keeps two reports from deadlocking on its rules.
    let is_current = tx
        .one::<i64>("SELECT days FROM trials WHERE serial = $1 FOR UPDATE", args![saturating(serial)])?
        .is_some();
    if !is_current {
        return Ok(());
    }
    let sql = "INSERT INTO trial_devices VALUES ($1, $2) ON CONFLICT DO NOTHING";
    let is_repeat = tx.run(sql, args![saturating(serial), device_id])? == 0;
    if is_repeat {
        return Ok(());
    }
    if !report.refusal.is_empty() {
        let sql = "UPDATE trials SET refused = refused + 1, refusal = $2 WHERE serial = $1";
        return tx.run(sql, args![saturating(serial), short(&report.refusal)]).map(drop);
    }
    tx.run(
        "UPDATE trials SET reported = reported + 1, whole = whole + $2, redacted = redacted + $3, hashed = hashed + $4,
         bodies = bodies + $5 WHERE serial = $1",
        args![saturating(serial), whole, redacted, hashed, bodies],
    )?;
    report.rules.sort_by(|a, b| a.rule_id.cmp(&b.rule_id));
    let known: Vec<(String, AsJson<Vec<String>>)> =
        tx.all("SELECT rule_id, examples FROM trial_rules WHERE serial = $1", args![saturating(serial)])?;
    for (rule_id, AsJson(mut examples)) in known {
        let found = report.rules.binary_search_by(|rule| rule.rule_id.cmp(&rule_id));
        let Some(rule) = found.ok().and_then(|index| report.rules.get(index)) else { continue };
        // Keep as many examples as two devices can send.
        let new: Vec<_> = rule
            .examples
            .iter()
            .take(EXAMPLES)
            .map(|example| short(example))
            .filter(|example| !examples.contains(example))
            .collect();
        examples.extend(new);
        examples.truncate(2 * EXAMPLES);
        tx.run(
            "UPDATE trial_rules SET matches = matches + $3, would_block = would_block + $4, devices = devices + 1,
             blocked_devices = blocked_devices + $5, examples = $6 WHERE serial = $1 AND rule_id = $2",
            args![saturating(serial), rule_id, rule.matches, rule.would_block, i64::from(rule.would_block > 0), AsJson(&examples)],
        )?;
    }
    Ok(())
}

pub fn results(tx: &Tx) -> Result<TrialResults> {
    let sql = "SELECT serial, days, reported, refused, refusal, whole, redacted, hashed, bodies FROM trials";
    let Some((serial, days, reported, refused, refusal, whole, redacted, hashed, bodies)) =
        tx.one(sql, args![])?
    else {
        return Ok(TrialResults::default());
    };
    let sql = "SELECT rule_id, matches, would_block, devices, blocked_devices, examples FROM trial_rules
               WHERE matches > 0 ORDER BY would_block DESC, matches DESC, rule_id";
    let rule = |(rule_id, matches, would_block, devices, blocked_devices, AsJson(examples))| RuleResults {
        rule_id,
        matches,
        would_block,
        devices,
        blocked_devices,
        examples,
    };
    let rules = tx.all(sql, args![])?.into_iter().map(rule).collect();
    let devices = Standings::load(tx)?.counted();
    Ok(TrialResults {
        serial,
        days,
        reported,
        refused,
        refusal,
        whole,
        redacted,
        hashed,
        bodies,
        devices,
        rules,
    })
}
