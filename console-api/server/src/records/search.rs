//! Pages through findings or events, newest first, at a cost that does not grow with the table.
//!
//! The first filter that has an index picks the rows to walk. If other filters remain, one page walks at
//! most [`WINDOW`] rows, and its cursor says where to go on.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::store;
use crate::db::{Args, Conditions, ToParam, Tx, args, containing, one_of};
use crate::devices::owners;
use crate::list::{MOST_VALUES, Page, Paging, Period, Total, cursor};
use crate::problem::{Problem, Result};

const WINDOW: i64 = 10_000;

#[derive(Clone, Copy, Default)]
pub enum Order {
    #[default]
    NewestFirst,
    OldestFirst,
}

impl Order {
    /// The `ORDER BY` clause, and the operators for "comes later" and "comes earlier".
    fn sql(self) -> (&'static str, char, char) {
        match self {
            Self::NewestFirst => ("ORDER BY at DESC, seq DESC", '<', '>'),
            Self::OldestFirst => ("ORDER BY at, seq", '>', '<'),
        }
    }
}

pub struct Search {
    table: &'static str,
    pub order: Order,
    walked: Conditions,
    has_index: bool,
    others: Vec<(String, Args)>,
}

/// Values as the indexed columns hold them.
pub fn keys(values: impl IntoIterator<Item = impl ToString>) -> Args {
    values.into_iter().map(|value| store::key(value.to_string().trim()).to_param()).collect()
}

/// The users whom a filter means: those with that name in any case, or else those whose name contains it.
fn users_called(tx: &Tx, given: &str) -> Result<Vec<String>> {
    let sql = "SELECT name FROM usernames WHERE search = $1 OR name = $2";
    let mut names: Vec<String> = tx.all(sql, args![given.trim().to_lowercase(), given])?;
    if names.is_empty() && !given.trim().is_empty() {
        let sql =
            format!(r"SELECT name FROM usernames WHERE search LIKE $1 ESCAPE '\' LIMIT {}", MOST_VALUES + 1);
        names = tx.all(&sql, args![containing(given)])?;
    }
    if names.len() > MOST_VALUES {
        return Err(Problem::invalid(format!(
            "More than {MOST_VALUES} users have such a name. Give more of it."
        )));
    }
    Ok(names)
}

impl Search {
    pub fn of(table: &'static str) -> Self {
        Self {
            table,
            order: Order::default(),
            walked: Conditions::default(),
            has_index: false,
            others: Vec::new(),
        }
    }

    /// Keeps the rows that have any of the values, if there are some. Give the filters that have an index from the
    /// most selective to the least.
    pub fn indexed(&mut self, column: &str, values: impl IntoIterator<Item = impl ToString>) {
        let values = keys(values);
        if !values.is_empty() {
            self.prefer_index(column, values);
        }
    }

    pub fn unindexed(&mut self, column: &str, values: impl IntoIterator<Item = impl ToString>) {
        let values = keys(values);
        if !values.is_empty() {
            self.check_each_row(column, values);
        }
    }

    fn prefer_index(&mut self, column: &str, values: Args) {
        if self.has_index {
            self.check_each_row(column, values);
        } else {
            self.has_index = true;
            self.walked.and(&one_of(column, &values), values);
        }
    }

    fn check_each_row(&mut self, column: &str, values: Args) {
        // As an expression, the column cannot lead the planner to another index.
        self.others.push((one_of(&format!("{column} || ''"), &values), values));
    }

    /// The filter on users, which has an index.
    pub fn users(&mut self, tx: &Tx, given: &[String]) -> Result<()> {
        let mut names = Vec::new();
        for name in given {
            names.extend(users_called(tx, name)?.iter().map(ToParam::to_param));
        }
        if !given.is_empty() {
            self.prefer_index("username", names);
        }
        Ok(())
    }

    /// The filter on owners, which takes the index on devices.
    pub fn owners(&mut self, tx: &Tx, given: &[String]) -> Result<()> {
        let mut ids = Vec::new();
        for part in given {
            ids.extend(owners::devices_of(tx, part)?.iter().map(ToParam::to_param));
        }
        if !given.is_empty() {
            self.prefer_index("device_id", ids);
        }
        Ok(())
    }

    /// A condition that the chosen index answers.
    pub fn within(&mut self, condition: &str) {
        self.walked.and(condition, args![]);
    }

    pub fn has_index(&self) -> bool {
        self.has_index
    }

    pub fn text(&mut self, q: Option<&str>) {
        if let Some(q) = q {
            let condition = format!(
                r"(subject LIKE ? ESCAPE '\' OR device_id || '' = ? OR device_id || '' IN ({}))",
                owners::OWNED_BY
            );
            self.others.push((condition, args![containing(q), q.trim(), containing(q)]));
        }
    }

    pub fn during(&mut self, period: Period) {
        period.limit(&mut self.walked);
    }

    /// Ends `filter` after [`WINDOW`] rows, and gives the `at` and `seq` of the last if there are that many.
    fn limit_to_window(&self, tx: &Tx, filter: &mut Conditions) -> Result<Option<(i64, i64)>> {
        let (order, _, earlier) = self.order.sql();
        let sql = format!("SELECT at, seq FROM {} {filter} {order} LIMIT 1 OFFSET {WINDOW}", self.table);
        let edge: Option<(i64, i64)> = tx.one(&sql, filter.args.clone())?;
        if let Some((at, seq)) = edge {
            filter.and(
                &format!("at {earlier}= ? AND (at {earlier} ? OR seq {earlier}= ?)"),
                args![at, at, seq],
            );
        }
        Ok(edge)
    }

    fn add_others(&self, filter: &mut Conditions) {
        for (condition, args) in &self.others {
            filter.and(condition, args.clone());
        }
    }

    /// `key` gives a row's `at` and `seq`.
    pub fn page<Row: DeserializeOwned, Key: Serialize>(
        &self,
        tx: &Tx,
        columns: &str,
        paging: &Paging,
        key: impl Fn(&Row) -> Key,
    ) -> Result<Page<Row>> {
        let (order, later, _) = self.order.sql();
        let mut filter = self.walked.clone();
        if let Some((at, seq)) = paging.after::<(i64, i64)>()? {
            filter.and(&format!("at {later}= ? AND (at {later} ? OR seq {later} ?)"), args![at, at, seq]);
        }
        let edge = if self.others.is_empty() { None } else { self.limit_to_window(tx, &mut filter)? };
        self.add_others(&mut filter);
        let sql = format!("SELECT {columns} FROM {} r {filter} {order} {}", self.table, paging.sql());
        let mut page = paging.page(tx.all(&sql, filter.args)?, key);
        page.next = page.next.or_else(|| edge.as_ref().map(cursor));
        Ok(page)
    }

    /// Counts the matches in the first window.
    pub fn total(&self, tx: &Tx) -> Result<Total> {
        let mut filter = self.walked.clone();
        let edge = self.limit_to_window(tx, &mut filter)?;
        if edge.is_some() && self.others.is_empty() {
            return Ok(Total::AtLeast(WINDOW));
        }
        self.add_others(&mut filter);
        let count =
            tx.one(&format!("SELECT COUNT(*) FROM {} {filter}", self.table), filter.args)?.unwrap_or(0);
        Ok(if edge.is_some() { Total::AtLeast(count) } else { Total::Exactly(count) })
    }
}
