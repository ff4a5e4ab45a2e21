//! Tells the outputs and the audit log when the fleet's policy gets weaker, by whichever route.

use hookward_events::{Severity, time};
use hookward_policies::bundle::{self, Contents};
use hookward_wire::rollout::Pause;

use super::plan::Plan;
use crate::db::Tx;
use crate::outputs::queue;
use crate::problem::Result;
use crate::{audit, bundles, own_findings};

const LINES_TOLD: usize = 40;

/// The bundles that devices were given before a change. During a rollout there are two.
pub struct Replaced {
    published: u64,
    /// None for one that this console cannot read.
    contents: Vec<Option<Contents>>,
}

fn readable(tx: &Tx, serial: u64) -> Result<Option<Contents>> {
    Ok(bundle::inspect(bundles::text(tx, serial)?.as_bytes()).ok())
}

impl Replaced {
    pub fn load(tx: &Tx) -> Result<Self> {
        let published = bundles::published_serial(tx)?;
        let rollout = Plan::load(tx)?.rollout.map(|progress| progress.rollout);
        let base = rollout.filter(|rollout| rollout.is_open()).map_or(0, |rollout| rollout.base_serial);
        let serials = [published, base].into_iter().filter(|serial| *serial != 0);
        Ok(Self { published, contents: serials.map(|serial| readable(tx, serial)).collect::<Result<_>>()? })
    }

    /// Reports how the bundle that is published now is weaker, if it is. `deed` is what the actor did, as in
    /// "pushed".
    pub fn report(self, tx: &Tx, actor: &str, deed: &str) -> Result<()> {
        let serial = bundles::published_serial(tx)?;
        if serial == 0 || serial == self.published {
            return Ok(());
        }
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
        if lines.len() > LINES_TOLD {
            let untold = lines.len() - LINES_TOLD;
            lines.truncate(LINES_TOLD);
            lines.push(format!("and {untold} more"));
        }
        let detail = lines.join("; ");
        audit::record(tx, actor, "policy.weaken", &serial.to_string(), &detail)?;
        let message = format!("{actor} {deed} bundle {serial} in place of {}: {detail}.", self.published);
        tell(tx, "hookward.policy_weakened", "The policy was weakened", message)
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
    tell(tx, "hookward.rule_paused", "A rule was paused", message.trim_end().to_owned())
}

fn tell(tx: &Tx, rule_id: &str, title: &str, message: String) -> Result<()> {
    let now = time::now();
    queue::fleet_alarm(tx, own_findings::new(rule_id, title, Severity::High, message, now), now)
}
