//! The log of every change that a person or a script makes. It is written in the change's own transaction.

use hookward_events::time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::db::{Conditions, ToParam, Tx, args, containing, containing_ascii, stored_by_name};
use crate::list::{List, Page, Paging, Period, Time};
use crate::problem::Result;

/// The actor when someone with access to the database runs `hookward-console` itself.
pub const COMMAND_LINE: &str = "command line";
/// The actor of a sign-in that was refused.
pub const NOBODY: &str = "unknown";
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
        HuntEnd = "hunt.end",
        HuntStart = "hunt.start",
        LinkCreate = "link.create",
        OutputRemove = "output.remove",
        OutputSet = "output.set",
        OutputTest = "output.test",
        PolicyWeaken = "policy.weaken",
        ReleaseAdvance = "release.advance",
        ReleasePush = "release.push",
        ReleaseWithdraw = "release.withdraw",
        RequestApprove = "request.approve",
        RequestRefuse = "request.refuse",
        RolloutAbort = "rollout.abort",
        RolloutAdvance = "rollout.advance",
        RolloutHalt = "rollout.halt",
        RolloutResume = "rollout.resume",
        RolloutStart = "rollout.start",
        RosterReplace = "roster.replace",
        RosterUndo = "roster.undo",
        RulePause = "rule.pause",
        RuleUnpause = "rule.unpause",
        SessionClose = "session.close",
        SessionOpen = "session.open",
        SessionRefuse = "session.refuse",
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
    /// Part of an action, such as `bundle.push` or `revoke`.
    #[serde(default)]
    pub action: Vec<String>,
    /// Part of the name of who did it.
    pub actor: Option<String>,
    /// Part of what it was done to, or of the detail.
    pub target: Option<String>,
    pub since: Option<Time>,
    /// Exclusive.
    pub until: Option<Time>,
    /// The last day to include, in UTC.
    pub last_day: Option<Time>,
}

impl List for Audit {
    type Item = AuditEntry;
    const COLUMNS: &[&str] = &["number", "time", "actor", "action", "target", "detail"];

    fn page(&self, tx: &Tx, paging: &Paging) -> Result<Page<AuditEntry>> {
        let mut filter = Conditions::default();
        if let Some(number) = paging.after::<i64>()? {
            filter.and("seq < ?", args![number]);
        }
        if !self.action.is_empty() {
            let any = vec![r"action LIKE ? ESCAPE '\'"; self.action.len()].join(" OR ");
            filter.and(
                &format!("({any})"),
                self.action.iter().map(|part| containing(part).to_param()).collect(),
            );
        }
        for (column, part) in [("actor", &self.actor), ("target || ' ' || detail", &self.target)] {
            if let Some(part) = part {
                filter.and(&format!(r"LOWER({column}) LIKE ? ESCAPE '\'"), args![containing_ascii(part)]);
            }
        }
        Period::new(self.since, self.until, self.last_day).limit(&mut filter);
        let sql = format!(
            "SELECT seq, at, actor, action, target, detail FROM audit {filter} ORDER BY seq DESC {}",
            paging.sql()
        );
        Ok(paging.page(tx.all(&sql, filter.args)?, |entry: &AuditEntry| entry.number))
    }
}
