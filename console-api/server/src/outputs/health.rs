//! What may be shown of outputs: their list, and their metrics.

use hookward_events::time::{self, SECOND};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{OutputSettings, origin, queue};
use crate::db::{Doc, Tx, args};
use crate::list::{List, Page, Paging, Time};
use crate::metrics::Exposition;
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
}

impl Output {
    pub fn drops(&self) -> [(&'static str, i64); 3] {
        [("overflowed", self.overflowed), ("expired", self.expired), ("refused", self.refused)]
    }
}

pub fn all(tx: &Tx) -> Result<Vec<Output>> {
    type Row = (String, Doc<OutputSettings>, String, i64, String, i64, i64, i64, i64, i64, i64);
    let sql =
        "SELECT name, settings, url, failures, last_error, retry_at, delivered_at, delivered, overflowed,
               expired, refused FROM outputs ORDER BY name";
    let output = |row: Row| {
        let (
            name,
            Doc(settings),
            url,
            failures,
            last_error,
            retry_at,
            delivered_at,
            delivered,
            overflowed,
            expired,
            refused,
        ) = row;
        let (queued, oldest) = queue::waiting(tx, &name)?;
        Ok(Output {
            name,
            destination: origin(&url),
            settings,
            failures,
            last_error,
            retry_at: (retry_at > time::now()).then_some(Time(retry_at)),
            delivered_at: (delivered_at > 0).then_some(Time(delivered_at)),
            queued,
            oldest_queued_at: oldest.map(Time),
            delivered,
            overflowed,
            expired,
            refused,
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
        let (mut outputs, after) = (all(tx)?, paging.after::<String>()?.unwrap_or_default());
        outputs.retain(|output| output.name > after);
        Ok(paging.page(outputs, |output| output.name.clone()))
    }
}

/// A name needs no escaping in a label: see `NewOutput`.
pub fn expose(tx: &Tx, text: &mut Exposition) -> Result<()> {
    let outputs = all(tx)?;
    let each = |value: fn(&Output) -> i64| {
        outputs.iter().map(move |output| (format!(r#"{{output="{}"}}"#, output.name), value(output)))
    };
    text.family(("output_queued", "gauge", "Records that wait for an output."), each(|output| output.queued));
    text.family(
        ("output_oldest_seconds", "gauge", "How long the first of them has waited."),
        each(|output| output.oldest_queued_at.map_or(0, |at| (time::now() - at.0) / SECOND)),
    );
    text.family(
        ("output_failures", "gauge", "Failed attempts since the last delivery."),
        each(|output| output.failures),
    );
    text.family(
        ("output_delivered_total", "counter", "Records delivered, by all replicas."),
        each(|output| output.delivered),
    );
    let drops = outputs.iter().flat_map(|output| {
        output
            .drops()
            .map(|(reason, count)| (format!(r#"{{output="{}",reason="{reason}"}}"#, output.name), count))
    });
    text.family(("output_dropped_total", "counter", "Records dropped, by all replicas."), drops);
    Ok(())
}
