//! What all lists share. The type of a list's query parameters implements [`List`], which gives the list an API
//! route, a CSV export, paging and a place in the OpenAPI document.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use hookward_events::time;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::db::{Conditions, Tx, args, saturating};
use crate::problem::{Problem, Result};

pub const MOST_ITEMS: usize = 1000;
/// The most values that one filter takes.
pub const MOST_VALUES: usize = 50;

pub trait List: Clone + DeserializeOwned + JsonSchema + Send + Sync + 'static {
    type Item: Serialize + JsonSchema + Send + 'static;
    /// The item's fields that go into CSV.
    const COLUMNS: &[&str];

    fn page(&self, tx: &Tx, paging: &Paging) -> Result<Page<Self::Item>>;

    /// How many items there are. A list that can be long counts them in a cheaper way than this.
    fn total(&self, tx: &Tx) -> Result<Total> {
        let page = self.page(tx, &Paging::first(MOST_ITEMS))?;
        let count = saturating(page.items.len());
        Ok(if page.next.is_some() { Total::AtLeast(count) } else { Total::Exactly(count) })
    }
}

/// The length of a list. Counting stops where it would make a page slow.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Total {
    Exactly(i64),
    AtLeast(i64),
}

/// The start of a list's period, and the time just after its end.
#[derive(Clone, Copy)]
pub struct Period {
    pub since: Option<Time>,
    pub until: Option<Time>,
}

impl Period {
    /// The period ends before `until` and with `last_day`, whichever is earlier.
    pub fn new(since: Option<Time>, until: Option<Time>, last_day: Option<Time>) -> Self {
        let next_day = last_day.map(|last| Time((last.day() + 1).saturating_mul(time::DAY)));
        Self { since, until: until.into_iter().chain(next_day).min() }
    }

    /// Limits the column `at` to the period.
    pub fn limit(self, filter: &mut Conditions) {
        if let Some(since) = self.since {
            filter.and("at >= ?", args![since.0]);
        }
        if let Some(until) = self.until {
            filter.and("at < ?", args![until.0]);
        }
    }
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "{T}Page")]
pub struct Page<T> {
    pub items: Vec<T>,
    /// The next page's `cursor`, or null after the last. A page may be short, or empty, and not the last.
    pub next: Option<String>,
}

impl<T> Page<T> {
    /// A list that is never long enough to need a second page.
    pub fn whole(items: Vec<T>) -> Self {
        Self { items, next: None }
    }

    pub fn map<U>(self, change: impl FnMut(T) -> U) -> Page<U> {
        Page { items: self.items.into_iter().map(change).collect(), next: self.next }
    }
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
pub struct Paging {
    /// The `next` of the page before.
    pub cursor: Option<String>,
    /// The most items on a page; 100 if not given.
    #[schemars(range(min = 1, max = 1000))]
    pub limit: Option<usize>,
}

impl Paging {
    pub fn first(limit: usize) -> Self {
        Self { cursor: None, limit: Some(limit) }
    }

    pub fn checked(self) -> Result<Self> {
        match self.limit {
            Some(limit) if !(1..=MOST_ITEMS).contains(&limit) => {
                Err(Problem::invalid(format!("`limit` is from 1 to {MOST_ITEMS}, not {limit}.")))
            }
            _ => Ok(self),
        }
    }

    pub fn size(&self) -> usize {
        self.limit.unwrap_or(100)
    }

    /// The sort key of the last item of the page before.
    pub fn after<Key: DeserializeOwned>(&self) -> Result<Option<Key>> {
        let read = |cursor: &String| {
            let key = URL_SAFE_NO_PAD.decode(cursor).ok().and_then(|json| serde_json::from_slice(&json).ok());
            key.ok_or_else(|| Problem::invalid("`cursor` is not the `next` of a page of this list."))
        };
        self.cursor.as_ref().map(read).transpose()
    }

    /// Asks for one row more than fits, which tells whether there is another page.
    pub fn sql(&self) -> String {
        // Large sizes are rounded up, so that there are only a few different statements to prepare.
        let size = if self.size() > 100 { self.size().next_multiple_of(100) } else { self.size() };
        format!("LIMIT {}", size + 1)
    }

    /// The page of `rows`, which a query with [`Self::sql`] gave.
    pub fn page<T, Key: Serialize>(&self, mut rows: Vec<T>, key: impl Fn(&T) -> Key) -> Page<T> {
        let more = rows.len() > self.size();
        rows.truncate(self.size());
        let next = if more { rows.last().map(|last| cursor(&key(last))) } else { None };
        Page { items: rows, next }
    }
}

pub fn cursor(key: &impl Serialize) -> String {
    URL_SAFE_NO_PAD.encode(serde_json::to_vec(key).unwrap_or_default())
}

/// Unix milliseconds in the database, and RFC 3339 in the API, where a filter may also give a date.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(pub i64);

impl Time {
    pub fn day(self) -> i64 {
        self.0.div_euclid(time::DAY)
    }

    /// The date, in UTC.
    pub fn date(self) -> String {
        hookward_events::text::cut(&time::format(self.0), "2026-01-01".len()).to_owned()
    }
}

impl Serialize for Time {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&time::format(self.0))
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let given = serde_json::Value::deserialize(deserializer)?;
        let from_text = |text| time::parse(text).or_else(|| time::parse(&format!("{text}T00:00:00Z")));
        given.as_i64().or_else(|| given.as_str().and_then(from_text)).map(Self).ok_or_else(|| {
            serde::de::Error::custom(format!(
                "{given} is not a time such as 2027-01-31 or 2027-01-31T09:00:00Z"
            ))
        })
    }
}

impl JsonSchema for Time {
    fn schema_name() -> Cow<'static, str> {
        "Time".into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "format": "date-time"})
    }
}
