//! The log of every change that a person or a script makes. It is written in the change's own transaction.

use hookward_events::time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::db::{Conditions, Tx, args, stored_by_name};
use crate::list::{List, Page, Paging, Time};
use crate::problem::Result;

/// The actor when someone with access to the database runs `hookward-console` itself.
pub const COMMAND_LINE: &str = "command line";
/// The actor when the console acts by itself.
pub const CONSOLE: &str = "console";

hookward_events::named_enum! {
    /// What was done.
    pub enum AuditAction {
        BundlePush = "bundle.push",
        DatabaseNewEpoch = "database.new_epoch",
        DatabaseRestore = "database.restore",
        DeviceReinstate = "device.reinstate",
        DeviceRetire = "device.retire",
        DeviceRevoke = "device.revoke",
        EnrolmentApprove = "enrolment.approve",
        EnrolmentWithdraw = "enrolment.withdraw",
        FindingTriage = "finding.triage",
        LinkCreate = "link.create",
        OutputRemove = "output.remove",
        OutputSet = "output.set",
        OutputTest = "output.test",
        PolicyWeaken = "policy.weaken",
        ReleaseAdvance = "release.advance",
        ReleasePush = "release.push",
        ReleaseWithdraw = "release.withdraw",
        RolloutAbort = "rollout.abort",
        RolloutAdvance = "rollout.advance",
        RolloutHalt = "rollout.halt",
        RolloutResume = "rollout.resume",
        RolloutStart = "rollout.start",
        RosterReplace = "roster.replace",
        RulePause = "rule.pause",
        RuleUnpause = "rule.unpause",
        SessionOpen = "session.open",
        SsoAccept = "sso.accept",
        SsoRefuse = "sso.refuse",
        TokenCreate = "token.create",
        TokenRevoke = "token.revoke",
        TrialStart = "trial.start",
    }
}

stored_by_name!(AuditAction);

/// `target` names what was changed. It and `detail` are shown to people, and are empty where there is nothing to say.
pub fn record(tx: &Tx, actor: &str, action: AuditAction, target: &str, detail: &str) -> Result<()> {
    let sql = "INSERT INTO audit (at, actor, action, target, detail) VALUES ($1, $2, $3, $4, $5)";
    tx.run(sql, args![time::now(), actor, action, target, detail]).map(drop)
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct AuditEntry {
    pub number: i64,
    pub time: Time,
    pub actor: String,
    pub action: String,
    pub target: String,
    pub detail: String,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
pub struct Audit {
    /// Such as `token.create` or `bundle.push`.
    pub action: Option<String>,
}

impl List for Audit {
    type Item = AuditEntry;
    const COLUMNS: &[&str] = &["number", "time", "actor", "action", "target", "detail"];

    fn page(&self, tx: &Tx, paging: &Paging) -> Result<Page<AuditEntry>> {
        let mut filter = Conditions::default();
        if let Some(number) = paging.after::<i64>()? {
            filter.and("seq < ?", args![number]);
        }
        if let Some(action) = &self.action {
            filter.and("action = ?", args![action]);
        }
        let sql = format!(
            "SELECT seq, at, actor, action, target, detail FROM audit {filter} ORDER BY seq DESC {}",
            paging.sql()
        );
        Ok(paging.page(tx.all(&sql, filter.args)?, |entry: &AuditEntry| entry.number))
    }
}
