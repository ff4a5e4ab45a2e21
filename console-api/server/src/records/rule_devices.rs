//! On how many devices each rule has matched lately. Devices are counted under the day of their last match, so the
//! figure for the last N days is a sum of N rows.

use std::collections::{BTreeMap, BTreeSet};

use hookward_events::time::DAY;

use super::rollups::Counted;
use crate::db::{Tx, args};
use crate::problem::Result;

/// Changes to the counts, by day and rule.
type Changes = BTreeMap<(i64, String), i64>;

fn apply(tx: &Tx, changes: Changes) -> Result<()> {
    let rows: Vec<_> = changes.into_iter().map(|((day, rule), count)| args![day, rule, count]).collect();
    let add = "ON CONFLICT (day, rule_id) DO UPDATE SET count = rule_last_days.count + excluded.count";
    tx.upsert("rule_last_days", "day, rule_id, count", &rows, add)
}

pub fn add(tx: &Tx, new: &[Counted]) -> Result<()> {
    const COLUMNS: &str = "rule_id, device_id, last_day";
    let mut last_days = BTreeMap::new();
    for finding in new {
        let last_day = last_days.entry((finding.rule_id.clone(), finding.device_id.clone())).or_insert(0);
        *last_day = (finding.at / DAY).max(*last_day);
    }
    let rows: Vec<_> = last_days.iter().map(|((rule, device), day)| args![rule, device, day]).collect();
    let mut changes = Changes::new();
    for (day, rule) in tx.insert_new("rule_devices", COLUMNS, &rows, "last_day, rule_id")? {
        *changes.entry((day, rule)).or_default() += 1;
    }
    let sql = format!(
        "SELECT {COLUMNS} FROM rule_devices WHERE (rule_id, device_id) IN (SELECT rule_id, device_id FROM batch) FOR UPDATE"
    );
    let mut moved = Vec::new();
    for (rule, device, old_day) in tx.batch::<(String, String, i64)>(COLUMNS, &rows, &sql)? {
        if let Some(&day) = last_days.get(&(rule.clone(), device.clone()))
            && day > old_day
        {
            moved.push(args![rule, device, day]);
            *changes.entry((old_day, rule.clone())).or_default() -= 1;
            *changes.entry((day, rule)).or_default() += 1;
        }
    }
    tx.upsert(
        "rule_devices",
        COLUMNS,
        &moved,
        "ON CONFLICT (rule_id, device_id) DO UPDATE SET last_day = excluded.last_day",
    )?;
    apply(tx, changes)
}

/// Stops counting a device once its last finding of a rule is deleted.
pub fn forget(tx: &Tx, deleted: &[Counted]) -> Result<()> {
    let pairs: BTreeSet<_> = deleted.iter().map(|finding| (&finding.rule_id, &finding.device_id)).collect();
    let pairs: Vec<_> = pairs.into_iter().map(|(rule, device)| args![rule, device]).collect();
    let sql = "DELETE FROM rule_devices WHERE (rule_id, device_id) IN (SELECT rule_id, device_id FROM batch b
        WHERE NOT EXISTS (SELECT 1 FROM findings f WHERE f.device_id = b.device_id AND f.rule_id || '' = b.rule_id))
        RETURNING last_day, rule_id";
    let mut changes = Changes::new();
    for (day, rule) in tx.batch("rule_id, device_id", &pairs, sql)? {
        *changes.entry((day, rule)).or_default() -= 1;
    }
    apply(tx, changes)
}

/// For each rule, the devices on which it has matched after that day.
pub fn after(tx: &Tx, day: i64) -> Result<Vec<(String, i64)>> {
    tx.all(
        "SELECT rule_id, CAST(SUM(count) AS BIGINT) FROM rule_last_days WHERE day > $1 GROUP BY rule_id",
        args![day],
    )
}
