//! What may be shown of outputs: their list, and their metrics.

use hookward_events::time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::config::origin;
use super::{OutputSettings, queue};
use crate::db::{AsJson, Tx, args};
use crate::list::{List, Page, Paging, Time};
use crate::problem::Result;

#[derive(Serialize, JsonSchema)]
pub struct Output {
    pub name: String,
    /// The scheme, host and port of its address.
    pub destination: String,
    #[serde(flatten)]
    pub settings: OutputSettings,
    /// Attempts that have failed since the last delivery.
    pub failures: i64,
    pub last_error: String,
    /// The receiver has said that it is gone. Records wait until the output is saved or passes a test.
    pub stopped: bool,
    pub retry_at: Option<Time>,
    pub delivered_at: Option<Time>,
    pub queued: i64,
    pub oldest_queued_at: Option<Time>,
    pub delivered: i64,
    /// Dropped because the queue was past its limit.
    pub overflowed: i64,
    /// Dropped after waiting too long.
    pub expired: i64,
    /// Dropped because the receiver would not take them.
    pub refused: i64,
    /// Why the last of those was refused.
    pub last_refusal: String,
}

impl Output {
    pub fn drops(&self) -> [(&'static str, i64); 3] {
        [("overflowed", self.overflowed), ("expired", self.expired), ("refused", self.refused)]
    }
}

#[derive(Deserialize)]
struct Row {
    name: String,
    settings: AsJson<OutputSettings>,
    url: String,
    failures: i64,
    last_error: String,
    stopped: i64,
    retry_at: i64,
    delivered_at: i64,
    delivered: i64,
    overflowed: i64,
    expired: i64,
    refused: i64,
    last_refusal: String,
}

pub fn all(tx: &Tx) -> Result<Vec<Output>> {
    let sql = "SELECT name, settings, url, failures, last_error, stopped, retry_at, delivered_at, delivered,
               overflowed, expired, refused, last_refusal FROM outputs ORDER BY name";
    let output = |row: Row| {
        Ok(Output {
            queued: queue::length(tx, &row.name)?,
            oldest_queued_at: queue::oldest(tx, &row.name)?.map(Time),
            name: row.name,
            destination: origin(&row.url),
            settings: row.settings.0,
            failures: row.failures,
            last_error: row.last_error,
            stopped: row.stopped != 0,
            retry_at: (row.retry_at > time::now()).then_some(Time(row.retry_at)),
            delivered_at: (row.delivered_at > 0).then_some(Time(row.delivered_at)),
            delivered: row.delivered,
            overflowed: row.overflowed,
            expired: row.expired,
            refused: row.refused,
            last_refusal: row.last_refusal,
        })
    };
    tx.all(sql, args![])?.into_iter().map(output).collect()
}

#[derive(Clone, Deserialize, JsonSchema)]
pub struct Outputs {}

impl List for Outputs {
    type Item = Output;
    const COLUMNS: &[&str] = &[
        "name",
        "kind",
        "destination",
        "format",
        "failures",
        "last_error",
        "delivered_at",
        "queued",
        "delivered",
        "overflowed",
        "expired",
        "refused",
    ];

    fn page(&self, tx: &Tx, paging: &Paging) -> Result<Page<Output>> {
        let mut outputs = all(tx)?;
        let after = paging.after::<String>()?.unwrap_or_default();
        outputs.retain(|output| output.name > after);
        Ok(paging.page(outputs, |output| output.name.clone()))
    }
}

/// The names of the outputs that have stopped or keep failing.
pub fn failing(tx: &Tx) -> Result<Vec<String>> {
    // A shorter run of failures is usually just a receiver that restarts.
    const LASTING_FAILURES: i64 = 5;
    let sql = "SELECT name FROM outputs WHERE failures >= $1 OR stopped <> 0 ORDER BY name";
    tx.all(sql, args![LASTING_FAILURES])
}
