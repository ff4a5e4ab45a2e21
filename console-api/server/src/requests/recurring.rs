//! Calls that are approved again and again. A signed exception would spare everyone the asking.

use hookward_events::time::DAY;

use crate::db::{Tx, args};
use crate::problem::Result;

pub const LEAST_APPROVALS: usize = 3;
pub const WITHIN_DAYS: i64 = 30;
const MOST_LISTED: usize = 10;

/// The id of the latest request for each such call, with how often it was approved. The commonest comes first.
pub fn all(tx: &Tx, now: i64) -> Result<Vec<(String, i64)>> {
    let sql = format!(
        "SELECT r.id, alike.approvals FROM requests r JOIN (
             SELECT MAX(seq) AS seq, COUNT(*) AS approvals FROM requests WHERE decided_at > $1 AND status || '' = 'approved'
             GROUP BY likeness || '' HAVING COUNT(*) >= {LEAST_APPROVALS}
         ) alike ON alike.seq = r.seq ORDER BY alike.approvals DESC, r.seq DESC LIMIT {MOST_LISTED}"
    );
    tx.all(&sql, args![now - WITHIN_DAYS * DAY])
}

/// The user and the device id of each recent approval of the same call, if it recurs.
pub fn approvals_like(tx: &Tx, likeness: &str, now: i64) -> Result<Option<Vec<(String, String)>>> {
    let sql = "SELECT username, device_id FROM requests WHERE likeness = $1 AND decided_at > $2 AND status || '' = 'approved'";
    let approvals = tx.all(sql, args![likeness, now - WITHIN_DAYS * DAY])?;
    Ok((approvals.len() >= LEAST_APPROVALS).then_some(approvals))
}
