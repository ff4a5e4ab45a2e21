//! The protected share of the whole fleet on each day.

use hookward_events::time::DAY;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::db::{Tx, args};
use crate::list::{List, Page, Paging, Time};
use crate::problem::Result;

#[derive(Serialize, JsonSchema)]
pub struct FleetDay {
    pub date: String,
    /// The day's average, rounded down to a tenth.
    pub protected_percent: f64,
    #[serde(skip)]
    day: i64,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
pub struct FleetDays {
    /// The first day, in UTC.
    pub since: Option<Time>,
    /// The last day.
    pub until: Option<Time>,
}

impl List for FleetDays {
    type Item = FleetDay;
    const COLUMNS: &[&str] = &["date", "protected_percent"];

    fn page(&self, tx: &Tx, paging: &Paging) -> Result<Page<FleetDay>> {
        let sql = format!(
            "SELECT day, protected * 1000 / devices FROM trend WHERE devices > 0 AND day BETWEEN $1 AND $2 AND day < $3
             ORDER BY day DESC {}",
            paging.sql()
        );
        let first = self.since.map_or(0, Time::day);
        let last = self.until.map_or(i64::MAX, Time::day);
        let rows: Vec<(i64, f64)> = tx.all(&sql, args![first, last, paging.after()?.unwrap_or(i64::MAX)])?;
        let fleet_day = |(day, tenths): (i64, f64)| FleetDay {
            date: Time(day * DAY).date(),
            protected_percent: tenths / 10.0,
            day,
        };
        Ok(paging.page(rows.into_iter().map(fleet_day).collect(), |row| row.day))
    }
}
