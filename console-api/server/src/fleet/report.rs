//! The figures of a report on a period.

use hookward_events::time::DAY;
use hookward_wire::request::{ExceptionRequest, RequestStatus};
use serde::Deserialize;

use crate::db::{AsJson, Tx, args};
use crate::problem::Result;

pub const ROWS_SHOWN: usize = 50;

/// Sums over the samples of a period.
#[derive(Deserialize)]
pub struct Share {
    pub group: String,
    pub protected: i64,
    pub devices: i64,
    /// How many days have a sample.
    pub days: i64,
}

#[derive(Deserialize)]
pub struct RuleCounts {
    pub rule_id: String,
    pub matches: i64,
    pub blocked: i64,
    pub excepted: i64,
}

#[derive(Deserialize)]
pub struct NewItem {
    pub kind: String,
    pub name: String,
    pub first_day: i64,
    pub devices: i64,
}

pub struct PeriodReport {
    pub fleet: Option<Share>,
    pub groups: Vec<Share>,
    /// The commonest comes first.
    pub rules: Vec<RuleCounts>,
    /// How often each rule was paused.
    pub pauses: Vec<(String, i64)>,
    /// How many requests were approved, and how many refused.
    pub approved: i64,
    pub refused: i64,
    /// The latest of those approved, up to [`ROWS_SHOWN`], each with who approved it.
    pub approvals: Vec<(AsJson<ExceptionRequest>, String)>,
    /// The serials of the last bundles that were pushed before the period and by its end.
    pub bundles: [Option<u64>; 2],
    /// One more than [`ROWS_SHOWN`] means that there are more.
    pub new_inventory: Vec<NewItem>,
}

/// The report from the first day to the last.
pub fn load(tx: &Tx, first: i64, last: i64) -> Result<PeriodReport> {
    const SUMS: &str = "CAST(SUM(protected) AS BIGINT), CAST(SUM(devices) AS BIGINT), COUNT(*)";
    const IN_PERIOD: &str = "WHERE day BETWEEN $1 AND $2";
    let of_outcome =
        |outcome| format!("CAST(SUM(CASE WHEN outcome = '{outcome}' THEN count ELSE 0 END) AS BIGINT)");
    let rules = format!(
        "SELECT rule_id, CAST(SUM(count) AS BIGINT), {}, {} FROM finding_days {IN_PERIOD} AND count > 0
         GROUP BY rule_id ORDER BY 2 DESC, 1",
        of_outcome("blocked"),
        of_outcome("excepted")
    );
    let pauses = "SELECT rule_id, COUNT(*) FROM pause_spans WHERE began >= $1 AND began < $2 GROUP BY rule_id ORDER BY 1";
    let pushed_before = |day: i64| {
        let sql = "SELECT serial FROM bundles WHERE was_published = 1 AND pushed_at < $1 ORDER BY pushed_at DESC, serial DESC LIMIT 1";
        tx.one(sql, args![day * DAY])
    };
    let new_inventory = format!(
        "SELECT kind, name, first_day, count FROM tallies WHERE kind IN ('agent', 'mcp_target', 'unlisted_tool')
         AND count > 0 AND first_day BETWEEN $1 AND $2 ORDER BY count DESC, name LIMIT {}",
        ROWS_SHOWN + 1
    );
    let decided = "FROM requests WHERE decided_at >= $1 AND decided_at < $2 AND status || '' = $3";
    let decided_as = |status: RequestStatus| args![first * DAY, (last + 1) * DAY, status];
    let count_of = |status| tx.one(&format!("SELECT COUNT(*) {decided}"), decided_as(status));
    let approvals = format!("SELECT body, decided_by {decided} ORDER BY decided_at DESC LIMIT {ROWS_SHOWN}");
    Ok(PeriodReport {
        approved: count_of(RequestStatus::Approved)?.unwrap_or(0),
        refused: count_of(RequestStatus::Refused)?.unwrap_or(0),
        approvals: tx.all(&approvals, decided_as(RequestStatus::Approved))?,
        fleet: tx.one(
            &format!("SELECT '', {SUMS} FROM trend {IN_PERIOD} AND devices > 0 HAVING COUNT(*) > 0"),
            args![first, last],
        )?,
        groups: tx.all(
            &format!("SELECT name, {SUMS} FROM group_trend {IN_PERIOD} GROUP BY name ORDER BY name"),
            args![first, last],
        )?,
        rules: tx.all(&rules, args![first, last])?,
        pauses: tx.all(pauses, args![first * DAY, (last + 1) * DAY])?,
        bundles: [pushed_before(first)?, pushed_before(last + 1)?],
        new_inventory: tx.all(&new_inventory, args![first, last])?,
    })
}
