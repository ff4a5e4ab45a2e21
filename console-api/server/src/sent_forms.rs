//! The forms that have been carried out. A double click or a reload sends a form again, and must not repeat it.

use hookward_events::time;

use crate::db::{Tx, args};
use crate::problem::Result;

/// Claims a form's id, and says whether this is its first sending. A second waits here until the first has ended.
pub fn claim(tx: &Tx, actor: &str, id: &str) -> Result<bool> {
    let sql = "INSERT INTO sent_forms VALUES ($1, $2, $3, '') ON CONFLICT DO NOTHING";
    Ok(tx.run(sql, args![id, time::now(), actor])? > 0)
}

pub fn confirm(tx: &Tx, id: &str, confirmation: &str) -> Result<()> {
    tx.run("UPDATE sent_forms SET confirmation = $2 WHERE id = $1", args![id, confirmation]).map(drop)
}

/// What a form did. Only its sender is told.
pub fn confirmation(tx: &Tx, actor: &str, id: &str) -> Result<Option<String>> {
    tx.one("SELECT confirmation FROM sent_forms WHERE id = $1 AND actor = $2", args![id, actor])
}
