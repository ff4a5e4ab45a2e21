//! Small named values that must change in step with the records.

use rusqlite::Connection;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Result, Store, Writer, all, first, run};

pub fn get<T: DeserializeOwned>(db: &Connection, name: &str) -> Result<Option<T>> {
    let text: Option<String> = first(db, "SELECT value FROM notes WHERE name = ?", [name], |row| row.get(0))?;
    Ok(text.map(|text| serde_json::from_str(&text)).transpose()?)
}

pub fn set(db: &Connection, name: &str, value: &impl Serialize) -> Result<()> {
    run(db, "REPLACE INTO notes VALUES (?, ?)", [name, &serde_json::to_string(value)?]).map(drop)
}

impl Store {
    pub fn note<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        get(&self.db, name)
    }

    /// Every note whose name starts with `prefix`, by the rest of its name.
    pub fn notes<T: DeserializeOwned>(&self, prefix: &str) -> Result<Vec<(String, T)>> {
        let sql = "SELECT substr(name, length(?1) + 1), value FROM notes WHERE name >= ?1 AND name < ?1 || char(1114111)";
        let rows: Vec<(String, String)> = all(&self.db, sql, [prefix], |row| row.try_into())?;
        rows.into_iter().map(|(name, value)| Ok((name, serde_json::from_str(&value)?))).collect()
    }
}

impl Writer<'_> {
    pub fn set_note(&self, name: &str, value: &impl Serialize) -> Result<()> {
        set(&self.db, name, value)
    }

    pub fn remove_note(&self, name: &str) -> Result<()> {
        run(&self.db, "DELETE FROM notes WHERE name = ?", [name]).map(drop)
    }
}
