//! Who owns each device: the person whom its settings name, or else the one on the roster.

use std::collections::HashMap;

use crate::db::{Args, Tx, args, containing};
use crate::list::MOST_VALUES;
use crate::problem::{Problem, Result};

/// The owner of the device of a row `r`, as a column.
pub const OWNER: &str = "COALESCE((SELECT name FROM owners WHERE owners.device_id = r.device_id), '')";
/// The ids of the devices whose owner's name fits a pattern from [`containing`].
pub const OWNED_BY: &str = r"SELECT device_id FROM owners WHERE search LIKE ? ESCAPE '\'";

const OLD_AND_NEW: &str =
    "SELECT d.id, COALESCE(o.name, ''), COALESCE(NULLIF(d.given_owner, ''), r.owner, '')
    FROM devices d LEFT JOIN roster r ON r.serial = d.hardware LEFT JOIN owners o ON o.device_id = d.id";

/// For devices whose settings or hardware have changed. Each row is an id.
pub fn refresh(tx: &Tx, ids: &[Args]) -> Result<()> {
    save(tx, tx.batch("id", ids, &format!("{OLD_AND_NEW} WHERE d.id IN (SELECT id FROM batch)"))?)
}

/// For a new roster.
pub fn refresh_all(tx: &Tx) -> Result<()> {
    save(tx, tx.all(&format!("{OLD_AND_NEW} ORDER BY d.id"), args![])?)
}

fn save(tx: &Tx, owners: Vec<(String, String, String)>) -> Result<()> {
    let mut owned = Vec::new();
    let mut unowned = Vec::new();
    for (id, _, new) in owners.into_iter().filter(|(_, old, new)| old != new) {
        if new.is_empty() {
            unowned.push(args![id]);
        } else {
            owned.push(args![id, new, new.to_lowercase()]);
        }
    }
    tx.run_batch("id", &unowned, "DELETE FROM owners WHERE device_id IN (SELECT id FROM batch)")?;
    let replace = "ON CONFLICT (device_id) DO UPDATE SET name = excluded.name, search = excluded.search";
    tx.upsert("owners", "device_id, name, search", &owned, replace)
}

/// By device id, for those that have one.
pub fn of(tx: &Tx, ids: impl IntoIterator<Item = impl AsRef<str>>) -> Result<HashMap<String, String>> {
    let ids: Vec<_> = ids.into_iter().map(|id| args![id.as_ref()]).collect();
    let sql = "SELECT device_id, name FROM owners WHERE device_id IN (SELECT id FROM batch)";
    Ok(tx.batch("id", &ids, sql)?.into_iter().collect())
}

/// The ids of the devices whose owner's name contains `part`.
pub fn devices_of(tx: &Tx, part: &str) -> Result<Vec<String>> {
    let sql = format!("{} LIMIT {}", OWNED_BY.replace('?', "$1"), MOST_VALUES + 1);
    let ids: Vec<String> = tx.all(&sql, args![containing(part)])?;
    if ids.len() > MOST_VALUES {
        return Err(Problem::invalid(format!(
            "More than {MOST_VALUES} devices have such an owner. Give more of the name."
        )));
    }
    Ok(ids)
}
