//! Single values that all replicas share.

use std::fmt::Display;
use std::str::FromStr;

use super::{Tx, args, stored_by_name};
use crate::problem::Result;
use crate::secret;

hookward_events::named_enum! {
    /// A row of the table `settings`.
    pub enum Setting {
        /// When the sweep last looked for the devices that have reported today.
        ReportsNotedAt = "carried_at",
        /// The last day on which every online device was seen to have reported.
        ReportsNotedDay = "carried_day",
        /// Whether the console holds a simulated fleet.
        HasDemo = "demo",
        /// When the simulated devices were last marked as seen.
        DemoSeenAt = "demo_seen_at",
        /// Counts the decisions on requests, so that every replica can tell when there is a new one.
        Decisions = "decisions",
        /// Changes when the database is restored.
        Epoch = "epoch",
        /// Only ever locked: one replica at a time deletes findings.
        RetentionLock = "expiring",
        /// The rollout, pauses, trial and release in force, as JSON.
        Plan = "plan",
        PreviousSerial = "previous_serial",
        PublishedSerial = "published_serial",
        /// The id after which devices still have the facets of an earlier release. Empty when none has.
        RelistAfter = "relist_after",
        RosterMachines = "roster_machines",
        RosterUploadedAt = "roster_uploaded_at",
        RosterWithoutSerial = "roster_without_serial",
        /// Only ever locked: one replica at a time adds an output.
        OutputsLock = "setting_output",
        SweptAt = "swept_at",
    }
}

stored_by_name!(Setting);

/// The value, or its type's default if there is none.
pub fn get<T: FromStr + Default>(tx: &Tx, setting: Setting) -> Result<T> {
    let value: Option<String> = tx.one("SELECT value FROM settings WHERE name = $1", args![setting])?;
    Ok(value.and_then(|text| text.parse().ok()).unwrap_or_default())
}

/// Locks the setting, and reads it.
pub fn get_locked<T: FromStr + Default>(tx: &Tx, setting: Setting) -> Result<T> {
    lock(tx, setting)?;
    get(tx, setting)
}

/// Waits for every other transaction that has locked the setting, and holds the lock until this one ends.
pub fn lock(tx: &Tx, setting: Setting) -> Result<()> {
    tx.run(
        "INSERT INTO settings VALUES ($1, '') ON CONFLICT (name) DO UPDATE SET value = settings.value",
        args![setting],
    )?;
    Ok(())
}

pub fn set(tx: &Tx, setting: Setting, value: impl Display) -> Result<()> {
    let sql = "INSERT INTO settings VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = excluded.value";
    tx.run(sql, args![setting, value.to_string()]).map(drop)
}

pub fn epoch(tx: &Tx) -> Result<String> {
    get(tx, Setting::Epoch)
}

/// Devices send all that they still hold again when they see a new epoch.
pub fn renew_epoch(tx: &Tx) -> Result<()> {
    set(tx, Setting::Epoch, secret::random::<8>()?)
}
