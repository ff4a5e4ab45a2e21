//! Deletes rows that are past their retention time, a few in each transaction so that other writes do not wait long.
//!
//! A record's age counts from its arrival, so a device with a wrong clock does not have its records deleted early.

use std::time::Duration;

use clap::value_parser;
use hookward_events::time::{self, DAY};

use crate::audit::AuditAction;
use crate::db::settings::{self, Setting};
use crate::db::{Db, Tx, args};
use crate::fleet::history::{DAYS_A_ROW, DAYS_KEPT};
use crate::hunts;
use crate::problem::Result;
use crate::records::rollups;

const AT_ONCE: u64 = 2000;
const REFUSED_SIGN_INS_KEPT: i64 = 10_000;

#[derive(Clone, Copy, clap::Args)]
#[group(id = "retention")]
pub struct Options {
    /// How long findings are kept
    #[arg(long, value_name = "DAYS", default_value_t = 400, value_parser = value_parser!(u32).range(1..))]
    findings_days: u32,
    /// How long events are kept
    #[arg(long, value_name = "DAYS", default_value_t = 90, value_parser = value_parser!(u32).range(1..))]
    events_days: u32,
    /// How long the audit log is kept
    #[arg(long, value_name = "DAYS", default_value_t = 1100, value_parser = value_parser!(u32).range(1..))]
    audit_days: u32,
}

pub async fn keep_expiring(db: Db, options: Options) {
    loop {
        if let Err(problem) = expire(&db, options, time::now()).await {
            log::error!("cannot delete expired records: {problem}");
        }
        tokio::time::sleep(Duration::from_secs(600)).await;
    }
}

async fn expire(db: &Db, options: Options, now: i64) -> Result<()> {
    let ago = |days: u32| now - i64::from(days) * DAY;
    let logs = [
        ("events", "received_at", ago(options.events_days)),
        ("answers", "received_at", ago(options.findings_days)),
        ("requests", "at", ago(options.findings_days)),
        ("audit", "at", ago(options.audit_days)),
        ("coverage_changes", "at", now - DAYS_KEPT * DAY),
    ];
    for (table, column, cutoff) in logs {
        loop {
            let deleted = db.write(move |tx| tx.run(&oldest(table, column), args![cutoff])).await?;
            if deleted < AT_ONCE {
                break;
            }
        }
    }
    let cutoff = ago(options.findings_days);
    loop {
        let deleted = db.write(move |tx| expire_findings(tx, cutoff)).await?;
        if deleted < AT_ONCE {
            break;
        }
    }
    let cutoff = ago(options.events_days);
    while db.write(move |tx| hunts::expire_one(tx, cutoff, now)).await? {}
    db.write(forget_users).await?;
    db.write(move |tx| expire_small_tables(tx, now)).await
}

/// The statement that deletes the oldest expired rows. Rows are numbered as they arrive, so the expired ones come
/// first and need no index of their own. `+ 0` keeps the planner from using an index on the column.
fn oldest(table: &str, column: &str) -> String {
    format!(
        "DELETE FROM {table} WHERE seq IN (SELECT seq FROM {table} ORDER BY seq LIMIT {AT_ONCE}) AND {column} + 0 < $1"
    )
}

fn expire_findings(tx: &Tx, cutoff: i64) -> Result<u64> {
    // Replicas take turns, because correcting the rollups depends on seeing which findings another has deleted.
    settings::lock(tx, Setting::RetentionLock)?;
    let sql = format!("{} RETURNING {}", oldest("findings", "received_at"), rollups::COUNTED);
    let deleted: Vec<rollups::Counted> = tx.all(&sql, args![cutoff])?;
    rollups::forget(tx, &deleted)?;
    Ok(deleted.len() as u64)
}

/// A user's name is kept no longer than their records.
fn forget_users(tx: &Tx) -> Result<()> {
    let sql =
        "DELETE FROM usernames WHERE NOT EXISTS (SELECT 1 FROM findings WHERE username = usernames.name)
        AND NOT EXISTS (SELECT 1 FROM events WHERE username = usernames.name)";
    tx.run(sql, args![]).map(drop)
}

fn expire_small_tables(tx: &Tx, now: i64) -> Result<()> {
    let first_day = now / DAY - DAYS_KEPT;
    // With a public provider anyone can be refused a sign-in, so the number of those is bounded.
    for refusal in [AuditAction::SessionRefuse, AuditAction::SsoRefuse] {
        let sql = "DELETE FROM audit WHERE action = $1
                   AND seq <= (SELECT seq FROM audit WHERE action = $1 ORDER BY seq DESC LIMIT 1 OFFSET $2)";
        tx.run(sql, args![refusal, REFUSED_SIGN_INS_KEPT])?;
    }
    let unused_families = "DELETE FROM item_families WHERE first_seen < $1
                           AND NOT EXISTS (SELECT 1 FROM items WHERE family = item_families.id)";
    // An upload may queue a record while its output is being removed.
    let orphans =
        "DELETE FROM output_queue WHERE queued_at < $1 AND output NOT IN (SELECT name FROM outputs)";
    for (sql, bound) in [
        ("DELETE FROM sessions WHERE expires_at < $1", now),
        ("DELETE FROM sign_in_links WHERE expires_at < $1", now),
        (orphans, now),
        ("DELETE FROM outages WHERE ended < $1", first_day * DAY),
        ("DELETE FROM group_trend WHERE day < $1", first_day),
        ("DELETE FROM trend WHERE day < $1", first_day),
        ("DELETE FROM device_days WHERE block < $1", first_day / DAYS_A_ROW),
        ("DELETE FROM finding_days WHERE count = $1", 0),
        ("DELETE FROM rule_last_days WHERE count = $1", 0),
        ("DELETE FROM sent_forms WHERE at < $1", now - 7 * DAY),
        ("DELETE FROM pause_spans WHERE ended < $1", first_day * DAY),
        ("DELETE FROM spare_rosters WHERE at < $1 AND id <> 'previous'", now - DAY),
        ("DELETE FROM tallies WHERE count = $1", 0),
        ("DELETE FROM items WHERE devices = 0 AND last_changed < $1", first_day * DAY),
        (unused_families, first_day * DAY),
        ("DELETE FROM refused_enrolments WHERE at < $1", now - 30 * DAY),
    ] {
        tx.run(sql, args![bound])?;
    }
    Ok(())
}
