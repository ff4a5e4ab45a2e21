//! The MDM's list of machines, joined with the fleet by serial number to find those that never enrolled.

mod parse;
pub mod spare;
mod table;

use std::collections::BTreeSet;

use hookward_events::{named_enum, time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::audit::{self, AuditAction};
use crate::db::settings::{self, Setting};
use crate::db::{Conditions, Tx, args, containing};
use crate::devices::{Standing, owners};
use crate::list::{List, Page, Paging, Time, Total};
use crate::problem::Result;

pub use self::parse::{Columns, Parsed, headings, parse};

pub const FILE_BYTES: usize = 128 * 1024 * 1024;

const JOIN: &str = "UPDATE roster SET device_id = COALESCE((SELECT id FROM devices d
    WHERE d.hardware = roster.serial AND standing NOT IN ('retired', 'revoked') LIMIT 1), '')";

const FORMER_DEVICE: &str =
    "(SELECT d.id FROM devices d WHERE d.hardware = roster.serial AND roster.device_id = ''
    ORDER BY d.standing DESC, d.id LIMIT 1)";

/// Matches the roster's rows with devices again, for hardware that has entered or left the fleet.
pub fn rejoin(tx: &Tx, hardware: &BTreeSet<String>) -> Result<()> {
    let rows: Vec<_> = hardware.iter().map(|serial| args![serial]).collect();
    tx.run_batch("serial", &rows, &format!("{JOIN} WHERE serial IN (SELECT serial FROM batch)"))
}

#[derive(Serialize, JsonSchema)]
pub struct RosterSummary {
    pub machines: i64,
    /// Machines that no device of the fleet matches.
    pub missing: i64,
    /// Rows of the file that were left out for lack of a serial number.
    pub without_serial: i64,
    pub uploaded_at: Option<Time>,
}

pub fn replace(tx: &Tx, actor: &str, parsed: &Parsed) -> Result<RosterSummary> {
    audit::record(tx, actor, AuditAction::RosterReplace, "", &format!("{} machines", parsed.machines.len()))?;
    install(tx, actor, parsed)
}

/// Puts a roster in force, and keeps the one before for an undo.
fn install(tx: &Tx, actor: &str, parsed: &Parsed) -> Result<RosterSummary> {
    settings::lock(tx, Setting::RosterUploadedAt)?;
    spare::keep_current(tx, actor)?;
    settings::set(tx, Setting::RosterUploadedAt, time::now())?;
    settings::set(tx, Setting::RosterMachines, parsed.machines.len())?;
    settings::set(tx, Setting::RosterWithoutSerial, parsed.without_serial)?;
    tx.run("DELETE FROM roster", args![])?;
    let rows = parsed.machines.iter().map(|(serial, (name, owner))| {
        args![serial, name, owner, format!("{serial} {name} {owner}").to_lowercase(), ""]
    });
    let mut rows = rows.peekable();
    while rows.peek().is_some() {
        tx.insert(
            "roster",
            "serial, name, owner, search, device_id",
            &rows.by_ref().take(5000).collect::<Vec<_>>(),
        )?;
    }
    tx.run(JOIN, args![])?;
    owners::refresh_all(tx)?;
    summary(tx)
}

pub fn summary(tx: &Tx) -> Result<RosterSummary> {
    let uploaded_at: i64 = settings::get(tx, Setting::RosterUploadedAt)?;
    Ok(RosterSummary {
        machines: settings::get(tx, Setting::RosterMachines)?,
        missing: tx.one("SELECT COUNT(*) FROM roster WHERE device_id = ''", args![])?.unwrap_or(0),
        without_serial: settings::get(tx, Setting::RosterWithoutSerial)?,
        uploaded_at: (uploaded_at > 0).then_some(Time(uploaded_at)),
    })
}

named_enum! {
    pub enum RosterShow {
        Missing = "missing",
        Enrolled = "enrolled",
        All = "all",
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct RosterMachine {
    pub hardware_serial: String,
    pub name: String,
    pub owner: String,
    /// Empty if it is not in the fleet.
    pub device_id: String,
    /// Null if it never enrolled. Otherwise that of its device, which may be retired or revoked.
    pub standing: Option<Standing>,
    /// For a machine that is not in the fleet, its retired or revoked device.
    pub former_device_id: Option<String>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
pub struct Roster {
    /// `missing` if not given.
    pub show: Option<RosterShow>,
    /// Part of a serial number, name or owner.
    pub q: Option<String>,
}

impl Roster {
    fn conditions(&self) -> Conditions {
        let mut filter = Conditions::default();
        match self.show.unwrap_or(RosterShow::Missing) {
            RosterShow::Missing => filter.and("device_id = ''", args![]),
            RosterShow::Enrolled => filter.and("device_id <> ''", args![]),
            RosterShow::All => &mut filter,
        };
        if let Some(q) = &self.q {
            filter.and(r"search LIKE ? ESCAPE '\'", args![containing(q)]);
        }
        filter
    }
}

impl List for Roster {
    type Item = RosterMachine;
    const COLUMNS: &[&str] =
        &["hardware_serial", "name", "owner", "device_id", "standing", "former_device_id"];

    fn total(&self, tx: &Tx) -> Result<Total> {
        let filter = self.conditions();
        Ok(Total::Exactly(
            tx.one(&format!("SELECT COUNT(*) FROM roster {filter}"), filter.args)?.unwrap_or(0),
        ))
    }

    fn page(&self, tx: &Tx, paging: &Paging) -> Result<Page<RosterMachine>> {
        let mut filter = self.conditions();
        filter.and("serial > ?", args![paging.after::<String>()?.unwrap_or_default()]);
        let sql = format!(
            "SELECT serial, name, owner, device_id,
                 (SELECT standing FROM devices WHERE id = COALESCE({FORMER_DEVICE}, device_id)), {FORMER_DEVICE}
             FROM roster {filter} ORDER BY serial {}",
            paging.sql()
        );
        Ok(paging.page(tx.all(&sql, filter.args)?, |row: &RosterMachine| row.hardware_serial.clone()))
    }
}
