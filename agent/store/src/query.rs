//! Reading records back.

use hookward_events::{Answer, Record};
use rusqlite::{Connection, ToSql};
use serde::{Deserialize, Serialize};

use crate::{Result, Store, all, first};

/// The most records that are read at once.
pub const PAGE: u32 = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Event,
    Finding,
}

/// Each part that is given must hold.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Filter {
    pub kind: Option<Kind>,
    pub id: Option<String>,
    pub user: Option<String>,
    pub agent: Option<String>,
    pub session_id: Option<String>,
    pub call_id: Option<String>,
    pub since: Option<i64>,
    /// Exclusive.
    pub until: Option<i64>,
    /// Only findings for which a call was stopped or put to the developer.
    pub stopped: bool,
    /// Also the later sightings of what is already listed.
    pub repeats: bool,
    /// Only records with a greater number than this.
    pub after: i64,
    /// Only records with a smaller number than this.
    pub before: Option<i64>,
    pub newest_first: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stored {
    pub sequence: i64,
    pub record: Record,
}

impl Store {
    /// Up to `limit` records in the order of storing. A finding's outcome is the one that the agent really got.
    pub fn records(&self, filter: &Filter, limit: u32) -> Result<Vec<Stored>> {
        let mut sql = String::from("SELECT seq, body FROM records WHERE body IS NOT NULL AND seq > ?");
        let mut values: Vec<&dyn ToSql> = vec![&filter.after];
        // Saying `kind <> 'event'` lets SQLite use the index of that name.
        sql += match filter.kind {
            Some(Kind::Event) => " AND kind = 'event'",
            Some(Kind::Finding) => " AND kind <> 'event' AND kind = 'finding'",
            None => " AND kind <> 'marker'",
        };
        let equal = [
            ("id", &filter.id),
            ("user", &filter.user),
            ("agent", &filter.agent),
            ("session_id", &filter.session_id),
            ("body ->> 'call_id'", &filter.call_id),
        ];
        for (column, value) in equal {
            if let Some(value) = value {
                sql += &format!(" AND {column} = ?");
                values.push(value);
            }
        }
        for (comparison, bound) in
            [("time >=", &filter.since), ("time <", &filter.until), ("seq <", &filter.before)]
        {
            if let Some(bound) = bound {
                sql += &format!(" AND {comparison} ?");
                values.push(bound);
            }
        }
        if filter.stopped {
            sql += " AND body ->> 'outcome' IN ('blocked', 'asked')";
        }
        if !filter.repeats {
            sql += " AND NOT repeat";
        }
        sql += if filter.newest_first { " ORDER BY seq DESC LIMIT ?" } else { " ORDER BY seq LIMIT ?" };
        values.push(&limit);
        let rows: Vec<(i64, String)> = all(&self.db, &sql, values.as_slice(), |row| row.try_into())?;
        rows.into_iter()
            .map(|(sequence, body)| Ok(Stored { sequence, record: settled(&self.db, &body)? }))
            .collect()
    }
}

fn settled(db: &Connection, body: &str) -> Result<Record> {
    let mut record = serde_json::from_str(body)?;
    if let Record::Finding(finding) = &mut record {
        let sql = "SELECT body FROM records WHERE id = ? AND user = ? AND body IS NOT NULL";
        let key = [&Answer::id_for(&finding.call_id), &finding.user];
        if let Some(answer) = first(db, sql, key, |row| row.get::<_, String>(0))? {
            finding.outcome = serde_json::from_str::<Answer>(&answer)?.settle(finding.outcome);
        }
    }
    Ok(record)
}
