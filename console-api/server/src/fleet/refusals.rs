//! Enrolments that were refused. They are kept for the administrator, who can approve a revoked machine.

use std::collections::{BTreeMap, BTreeSet};

use hookward_wire::device::Machine;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::identity;
use crate::audit::{self, AuditAction};
use crate::db::{Conditions, Tx, args};
use crate::list::{List, Page, Paging, Time};
use crate::problem::{Code, Problem, Result};

/// Anyone can send an unknown token, and a few examples show a mistake in the MDM.
const MOST_WITH_UNKNOWN_TOKEN: i64 = 100;
const MOST_OF_ANOTHER_CAUSE: i64 = 10_000;

pub struct Refused {
    pub device_id: String,
    pub machine: Machine,
    pub problem: Problem,
}

/// Each cause keeps its own newest rows, so that a flood of unknown tokens cannot push out a machine that waits for
/// approval.
pub fn record(tx: &Tx, refusals: Vec<Refused>, now: i64) -> Result<()> {
    let mut rows = BTreeMap::new();
    let mut codes = BTreeSet::new();
    for Refused { device_id, machine, problem } in refusals {
        let hardware = identity::hardware(&machine);
        let Machine { hostname, hardware_serial, .. } = machine;
        let row =
            args![device_id, now, hostname, hardware_serial, hardware, problem.code, problem.message, 1_i64];
        rows.insert(device_id, row);
        codes.insert(problem.code);
    }
    tx.upsert(
        "refused_enrolments",
        "id, at, hostname, hardware_serial, hardware, code, reason, attempts",
        &rows.into_values().collect::<Vec<_>>(),
        "ON CONFLICT (id) DO UPDATE SET at = excluded.at, code = excluded.code, reason = excluded.reason,
         attempts = refused_enrolments.attempts + 1",
    )?;
    for code in codes {
        let most = if code == Code::UnknownToken { MOST_WITH_UNKNOWN_TOKEN } else { MOST_OF_ANOTHER_CAUSE };
        let sql = "DELETE FROM refused_enrolments WHERE approved_by = '' AND id IN (
                   SELECT id FROM refused_enrolments WHERE code = $1 ORDER BY at DESC, id DESC LIMIT 1000 OFFSET $2)";
        tx.run(sql, args![code, most])?;
    }
    Ok(())
}

/// Lets a revoked machine in at its next try.
pub fn approve(tx: &Tx, actor: &str, id: &str) -> Result<()> {
    let sql = "UPDATE refused_enrolments SET approved_by = $2 WHERE id = $1 AND code = $3 RETURNING hostname";
    let hostname: String = tx
        .one(sql, args![id, actor, Code::NeedsApproval])?
        .ok_or_else(|| Problem::not_found(format!("enrolment `{id}` that waits for approval")))?;
    audit::record(tx, actor, AuditAction::EnrolmentApprove, id, &hostname)
}

pub fn withdraw_approval(tx: &Tx, actor: &str, id: &str) -> Result<()> {
    let sql = "UPDATE refused_enrolments SET approved_by = '' WHERE id = $1 AND approved_by <> '' RETURNING hostname";
    let hostname: String = tx.one(sql, args![id])?.ok_or_else(|| {
        Problem::not_found(format!("unused approval `{id}`. If the machine has enrolled, revoke its device"))
    })?;
    audit::record(tx, actor, AuditAction::EnrolmentWithdraw, id, &hostname)
}

/// Takes back every approval that would let this device's machine in, wiped or not.
pub fn withdraw_approvals_of(tx: &Tx, actor: &str, device_id: &str, machine: &Machine) -> Result<()> {
    let sql = "SELECT id FROM refused_enrolments WHERE approved_by <> ''
               AND (id = $1 OR (hardware = $2 AND hardware <> '') OR hardware = 'not recorded') FOR UPDATE";
    for id in tx.all::<String>(sql, args![device_id, identity::hardware(machine)])? {
        withdraw_approval(tx, actor, &id)?;
    }
    Ok(())
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct RefusedEnrolment {
    /// The id that the device would have.
    pub id: String,
    pub last_attempt: Time,
    pub hostname: String,
    pub hardware_serial: String,
    pub code: String,
    pub reason: String,
    pub attempts: i64,
    pub approved_by: String,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
pub struct RefusedEnrolments {}

impl List for RefusedEnrolments {
    type Item = RefusedEnrolment;
    const COLUMNS: &[&str] =
        &["id", "last_attempt", "hostname", "hardware_serial", "code", "reason", "attempts", "approved_by"];

    fn page(&self, tx: &Tx, paging: &Paging) -> Result<Page<RefusedEnrolment>> {
        let mut filter = Conditions::default();
        if let Some((at, id)) = paging.after::<(i64, String)>()? {
            filter.and("(at, id) < (?, ?)", args![at, id]);
        }
        let sql = format!(
            "SELECT id, at, hostname, hardware_serial, code, reason, attempts, approved_by
             FROM refused_enrolments {filter} ORDER BY at DESC, id DESC {}",
            paging.sql()
        );
        Ok(paging
            .page(tx.all(&sql, filter.args)?, |row: &RefusedEnrolment| (row.last_attempt.0, row.id.clone())))
    }
}
