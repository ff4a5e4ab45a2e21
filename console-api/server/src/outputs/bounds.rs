//! Keeps each output's queue within its limits of age and length, and counts what that drops.

use hookward_events::time::{self, DAY};

use super::{OutputSettings, queue};
use crate::db::{AsJson, Db, Tx, args, saturating};
use crate::problem::Result;

const KEPT: i64 = 7 * DAY;
const EXPIRED_AT_ONCE: i64 = 20_000;
const OVERFLOWED_AT_ONCE: usize = 5000;

pub async fn trim(db: &Db) -> Result<()> {
    let outputs: Vec<(String, AsJson<OutputSettings>)> =
        db.read(|tx| tx.all("SELECT name, settings FROM outputs", args![])).await?;
    for (name, AsJson(settings)) in outputs {
        let output = name.clone();
        db.write(move |tx| drop_expired(tx, &output)).await?;
        // Choosing sorts the whole queue, so it happens outside the transaction that others wait for.
        let output = name.clone();
        let excess = db.read(move |tx| excess(tx, &output, settings.queue_limit)).await?;
        if !excess.is_empty() {
            log::warn!("output {name}: dropping {} records past its queue_limit", excess.len());
        }
        for part in excess.chunks(OVERFLOWED_AT_ONCE) {
            let output = name.clone();
            let part = part.to_vec();
            db.write(move |tx| drop_overflowed(tx, &output, &part)).await?;
        }
    }
    Ok(())
}

/// Delivery locks the output's row before the rows of its queue. The same order here avoids a deadlock.
fn lock(tx: &Tx, name: &str) -> Result<()> {
    tx.run("SELECT name FROM outputs WHERE name = $1 FOR UPDATE", args![name]).map(drop)
}

fn drop_expired(tx: &Tx, name: &str) -> Result<()> {
    let cutoff = time::now() - KEPT;
    if queue::oldest(tx, name)?.is_none_or(|queued_at| queued_at >= cutoff) {
        return Ok(());
    }
    lock(tx, name)?;
    // Rows are numbered as they come, so only the first need a look.
    let sql = "DELETE FROM output_queue WHERE queued_at < $3
               AND seq IN (SELECT seq FROM output_queue WHERE output = $1 ORDER BY seq LIMIT $2)";
    let expired = tx.run(sql, args![name, EXPIRED_AT_ONCE, cutoff])?;
    log::warn!("output {name}: dropped {expired} records that had waited for too long");
    tx.run("UPDATE outputs SET expired = expired + $2 WHERE name = $1", args![name, saturating(expired)])
        .map(drop)
}

/// The records to drop. Each is taken from the device that then has the most waiting, and is that device's
/// least severe and oldest, so one device's flood costs no other device a record.
fn excess(tx: &Tx, name: &str, limit: u32) -> Result<Vec<i64>> {
    let count = queue::length(tx, name)? - i64::from(limit);
    if count <= 0 {
        return Ok(Vec::new());
    }
    let sql = "SELECT seq FROM (
                   SELECT seq, severity,
                          ROW_NUMBER() OVER (PARTITION BY device_id ORDER BY severity DESC, seq DESC) AS place
                   FROM output_queue WHERE output = $1) AS ranked
               ORDER BY place DESC, severity, seq LIMIT $2";
    tx.all(sql, args![name, count])
}

fn drop_overflowed(tx: &Tx, name: &str, numbers: &[i64]) -> Result<()> {
    lock(tx, name)?;
    let rows: Vec<_> = numbers.iter().map(|seq| args![seq]).collect();
    let sql = "DELETE FROM output_queue WHERE seq IN (SELECT seq FROM batch) RETURNING seq";
    let dropped = tx.batch::<i64>("seq", &rows, sql)?.len();
    tx.run(
        "UPDATE outputs SET overflowed = overflowed + $2 WHERE name = $1",
        args![name, saturating(dropped)],
    )
    .map(drop)
}
