//! When rules were paused. A device counts its allowance and does not mark a paused match, so the console works out
//! both from what it asked for.

use hookward_wire::rollout::Pause;
use serde::Deserialize;

use crate::db::{Tx, args};
use crate::problem::Result;

#[derive(Deserialize)]
pub struct PauseSpan {
    user: String,
    pub device_id: String,
    began: i64,
    ended: i64,
}

impl PauseSpan {
    pub fn covers(&self, device_id: &str, user: &str, at: i64) -> bool {
        self.reaches(device_id)
            && (self.user.is_empty() || self.user == user)
            && (self.began..self.ended).contains(&at)
    }

    fn reaches(&self, device_id: &str) -> bool {
        self.device_id.is_empty() || self.device_id == device_id
    }
}

/// Records a new pause, or the new end of a running one.
pub fn begin(tx: &Tx, pause: &Pause, now: i64) -> Result<()> {
    let sql = "INSERT INTO pause_spans VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (id) DO UPDATE SET ended = excluded.ended";
    tx.run(sql, args![pause.id, pause.rule_id, pause.user, pause.device_id, now, pause.until]).map(drop)
}

pub fn end(tx: &Tx, id: &str, now: i64) -> Result<()> {
    tx.run("UPDATE pause_spans SET ended = $2 WHERE id = $1 AND ended > $2", args![id, now]).map(drop)
}

/// The pauses of a rule that had not ended by `since`, in the order in which they began.
pub fn of_rule(tx: &Tx, rule_id: &str, since: i64) -> Result<Vec<PauseSpan>> {
    let sql = "SELECT username, device_id, began, ended FROM pause_spans WHERE rule_id = $1 AND ended > $2 ORDER BY began";
    tx.all(sql, args![rule_id, since])
}

/// For how long the rule was paused on a device between two times. Pauses that ran side by side count once. An empty
/// `device_id` counts only the pauses of every device.
pub fn spent(spans: &[PauseSpan], device_id: &str, since: i64, until: i64) -> i64 {
    let mut counted_to = since;
    let mut spent = 0;
    for span in spans.iter().filter(|span| span.reaches(device_id)) {
        let end = span.ended.min(until);
        spent += (end - span.began.max(counted_to)).max(0);
        counted_to = counted_to.max(end);
    }
    spent
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_pauses_count_once_and_another_devices_not_at_all() {
        let span = |device_id: &str, began, ended| PauseSpan {
            user: String::new(),
            device_id: device_id.into(),
            began,
            ended,
        };
        let spans = [span("", 0, 20), span("a", 15, 30), span("b", 40, 50), span("", 90, 200)];
        assert_eq!([spent(&spans, "a", 10, 100), spent(&spans, "", 10, 100)], [30, 20]);
    }
}
