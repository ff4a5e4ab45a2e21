//! Pages through findings or events, newest first, at a cost that does not grow with the table.
//!
//! The first filter that has an index picks the rows to walk. If other filters remain, one page walks at
//! most [`WINDOW`] rows, and its cursor says where to go on.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::store;
use crate::db::{Args, Conditions, Tx, args, containing};
use crate::list::{Page, Paging, Time, cursor};
use crate::problem::Result;

const WINDOW: usize = 10_000;
const NEWEST_FIRST: &str = "ORDER BY at DESC, seq DESC";

/// The host name of a record's device, as a column.
pub const HOSTNAME: &str = "COALESCE((SELECT name FROM devices WHERE devices.id = r.device_id), '')";

#[derive(Default)]
pub struct Search {
    walked: Conditions,
    has_index: bool,
    others: Vec<(String, Args)>,
}

impl Search {
    /// Give the filters that have an index from the most selective to the least.
    pub fn indexed(&mut self, column: &str, value: &Option<impl ToString>) -> &mut Self {
        match value {
            Some(value) if !self.has_index => {
                self.has_index = true;
                self.walked.and(&format!("{column} = ?"), args![store::key(value.to_string().trim())]);
                self
            }
            _ => self.unindexed(column, value),
        }
    }

    pub fn unindexed(&mut self, column: &str, value: &Option<impl ToString>) -> &mut Self {
        // As an expression, the column cannot lead the planner to another index.
        if let Some(value) = value {
            self.others.push((format!("{column} || '' = ?"), args![store::key(value.to_string().trim())]));
        }
        self
    }

    /// A condition that the chosen index answers.
    pub fn within(&mut self, condition: &str, args: Args) -> &mut Self {
        self.walked.and(condition, args);
        self
    }

    pub fn text_and_time(
        &mut self,
        q: &Option<String>,
        since: Option<Time>,
        until: Option<Time>,
    ) -> &mut Self {
        if let Some(q) = q {
            self.others.push((r"subject LIKE ? ESCAPE '\'".to_owned(), args![containing(q)]));
        }
        for (condition, time) in [("at >= ?", since), ("at < ?", until)] {
            if let Some(time) = time {
                self.within(condition, args![time.0]);
            }
        }
        self
    }

    /// `key` gives a row's `at` and `seq`.
    pub fn page<Row: DeserializeOwned, Key: Serialize>(
        &self,
        tx: &Tx,
        table: &str,
        columns: &str,
        paging: &Paging,
        key: impl Fn(&Row) -> Key,
    ) -> Result<Page<Row>> {
        let mut filter = self.walked.clone();
        if let Some((at, seq)) = paging.after::<(i64, i64)>()? {
            filter.and("at <= ? AND (at < ? OR seq < ?)", args![at, at, seq]);
        }
        let mut edge: Option<(i64, i64)> = None;
        if !self.others.is_empty() {
            let sql = format!("SELECT at, seq FROM {table} {filter} {NEWEST_FIRST} LIMIT 1 OFFSET {WINDOW}");
            edge = tx.one(&sql, filter.args.clone())?;
        }
        if let Some((at, seq)) = edge {
            filter.and("at >= ? AND (at > ? OR seq >= ?)", args![at, at, seq]);
        }
        for (condition, args) in &self.others {
            filter.and(condition, args.clone());
        }
        let sql = format!("SELECT {columns} FROM {table} r {filter} {NEWEST_FIRST} {}", paging.sql());
        let mut page = paging.page(tx.all(&sql, filter.args)?, key);
        page.next = page.next.or_else(|| edge.as_ref().map(cursor));
        Ok(page)
    }
}
