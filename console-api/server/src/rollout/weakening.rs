//! Tells the outputs and the audit log when the fleet's policy gets weaker, by whichever route.

use hookward_events::{Severity, time};
use hookward_policies::bundle::{self, Contents};
use hookward_wire::rollout::Pause;

use super::plan::Plan;
use crate::audit::{self, AuditAction};
use crate::db::Tx;
use crate::outputs::queue;
use crate::problem::Result;
use crate::{bundles, own_findings};

const MOST_LINES: usize = 40;

/// The bundles that devices were given before a change. During a rollout there are two.
pub struct PolicyBefore {
    published: u64,
    /// None for one that this console cannot read.
    contents: Vec<Option<Contents>>,
}

fn readable(tx: &Tx, serial: u64) -> Result<Option<Contents>> {
    Ok(bundle::inspect(bundles::text(tx, serial)?.as_bytes()).ok())
}

impl PolicyBefore {
    pub fn load(tx: &Tx) -> Result<Self> {
        let published = bundles::published_serial(tx)?;
        let rollout = Plan::load(tx)?.rollout.map(|active| active.rollout);
        let base = rollout.filter(|rollout| rollout.is_open()).map_or(0, |rollout| rollout.base_serial);
        let serials = [published, base].into_iter().filter(|serial| *serial != 0);
        Ok(Self { published, contents: serials.map(|serial| readable(tx, serial)).collect::<Result<_>>()? })
    }

    /// Reports the bundle that is published now, and how it is weaker. `action` is what the actor did, as in
    /// "pushed".
    pub fn report(self, tx: &Tx, actor: &str, action: &str) -> Result<()> {
        let serial = bundles::published_serial(tx)?;
        if serial == 0 || serial == self.published {
            return Ok(());
        }
        queue::change(
            tx,
            "hookward.policy_published",
            "A policy was published",
            format!("{actor} {action} bundle {serial}."),
        )?;
        let new = readable(tx, serial)?;
        let mut lines: Vec<String> = Vec::new();
        for old in &self.contents {
            for line in weakened(old.as_ref(), new.as_ref()) {
                if !lines.contains(&line) {
                    lines.push(line);
                }
            }
        }
        if lines.is_empty() {
            return Ok(());
        }
        if lines.len() > MOST_LINES {
            let omitted = lines.len() - MOST_LINES;
            lines.truncate(MOST_LINES);
            lines.push(format!("and {omitted} more"));
        }
        let detail = lines.join("; ");
        audit::record(tx, actor, AuditAction::PolicyWeaken, &serial.to_string(), &detail)?;
        let message = format!("{actor} {action} bundle {serial} in place of {}: {detail}.", self.published);
        send_alarm(tx, "hookward.policy_weakened", "The policy was weakened", message)
    }
}

fn weakened(old: Option<&Contents>, new: Option<&Contents>) -> Vec<String> {
    match old.zip(new).map(|(old, new)| bundle::diff(Some(old), new)) {
        Some(Ok(diff)) => diff.weakened,
        _ => vec!["this console cannot compare the two, so the new one may be weaker".to_owned()],
    }
}

pub fn report_pause(tx: &Tx, pause: &Pause) -> Result<()> {
    let Pause { paused_by, rule_id, until, reason, .. } = pause;
    let message =
        format!("{paused_by} paused {rule_id} for {} until {}. {reason}", pause.whom(), time::format(*until));
    send_alarm(tx, "hookward.rule_paused", "A rule was paused", message.trim_end().to_owned())
}

fn send_alarm(tx: &Tx, rule_id: &str, title: &str, message: String) -> Result<()> {
    let now = time::now();
    queue::fleet_alarm(tx, own_findings::new(rule_id, title, Severity::High, message, now), now)
}
