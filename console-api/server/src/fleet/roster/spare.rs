//! Rosters that are not in force: an upload that waits to be confirmed, and the one that an undo brings back.

use hookward_events::time;

use super::{Parsed, RosterSummary};
use crate::audit::{self, AuditAction};
use crate::db::settings::{self, Setting};
use crate::db::{AsJson, Tx, args};
use crate::problem::{Code, Problem, Result};
use crate::secret;

const PREVIOUS: &str = "previous";

/// What confirming an upload would do. Each list has the machines' serial numbers and names.
#[derive(Default)]
pub struct Preview {
    pub machines: usize,
    pub without_serial: usize,
    pub added: Vec<String>,
    pub removed: Vec<String>,
    pub changed: Vec<String>,
}

fn current(tx: &Tx) -> Result<Parsed> {
    let rows: Vec<(String, String, String)> = tx.all("SELECT serial, name, owner FROM roster", args![])?;
    Ok(Parsed {
        machines: rows.into_iter().map(|(serial, name, owner)| (serial, (name, owner))).collect(),
        without_serial: settings::get(tx, Setting::RosterWithoutSerial)?,
    })
}

fn save(tx: &Tx, id: &str, actor: &str, roster: &Parsed) -> Result<()> {
    tx.run("DELETE FROM spare_rosters WHERE id = $1", args![id])?;
    tx.run("INSERT INTO spare_rosters VALUES ($1, $2, $3, $4)", args![id, time::now(), actor, AsJson(roster)])
        .map(drop)
}

fn load(tx: &Tx, id: &str) -> Result<Option<Parsed>> {
    let saved: Option<AsJson<Parsed>> = tx.one("SELECT body FROM spare_rosters WHERE id = $1", args![id])?;
    Ok(saved.map(|AsJson(roster)| roster))
}

pub(super) fn keep_current(tx: &Tx, actor: &str) -> Result<()> {
    save(tx, PREVIOUS, actor, &current(tx)?)
}

/// Keeps an upload in place of the same person's earlier one, and gives its id.
pub fn add_draft(tx: &Tx, actor: &str, roster: &Parsed) -> Result<String> {
    tx.run("DELETE FROM spare_rosters WHERE actor = $1 AND id <> $2", args![actor, PREVIOUS])?;
    let id = secret::random::<12>()?;
    save(tx, &id, actor, roster)?;
    Ok(id)
}

pub fn preview(tx: &Tx, draft: &str) -> Result<Option<Preview>> {
    let Some(new) = load(tx, draft)? else { return Ok(None) };
    let mut old = current(tx)?.machines;
    let mut preview =
        Preview { machines: new.machines.len(), without_serial: new.without_serial, ..Preview::default() };
    for (serial, machine) in &new.machines {
        let label = format!("{serial} {} {}", machine.0, machine.1);
        match old.remove(serial) {
            None => preview.added.push(label),
            Some(was) if was != *machine => preview.changed.push(label),
            Some(_) => {}
        }
    }
    preview.removed = old.iter().map(|(serial, (name, owner))| format!("{serial} {name} {owner}")).collect();
    Ok(Some(preview))
}

/// Refuses to replace another roster than the one that was shown, which is known by the time of its upload.
fn check_shown(tx: &Tx, uploaded_at: i64) -> Result<()> {
    if settings::get_locked::<i64>(tx, Setting::RosterUploadedAt)? != uploaded_at {
        return Err(Problem::new(
            Code::Conflict,
            "Nothing was done: the roster has changed since you looked. Look again.",
        ));
    }
    Ok(())
}

pub fn confirm(tx: &Tx, actor: &str, draft: &str, uploaded_at: i64) -> Result<RosterSummary> {
    check_shown(tx, uploaded_at)?;
    let roster =
        load(tx, draft)?.ok_or_else(|| Problem::not_found("such upload any more. Upload the file again"))?;
    tx.run("DELETE FROM spare_rosters WHERE id = $1", args![draft])?;
    super::replace(tx, actor, &roster)
}

pub fn can_undo(tx: &Tx) -> Result<bool> {
    Ok(tx.one::<String>("SELECT id FROM spare_rosters WHERE id = $1", args![PREVIOUS])?.is_some())
}

pub fn undo(tx: &Tx, actor: &str, uploaded_at: i64) -> Result<RosterSummary> {
    check_shown(tx, uploaded_at)?;
    let roster = load(tx, PREVIOUS)?.ok_or_else(|| Problem::not_found("earlier roster"))?;
    audit::record(tx, actor, AuditAction::RosterUndo, "", &format!("{} machines", roster.machines.len()))?;
    super::install(tx, actor, &roster)
}
