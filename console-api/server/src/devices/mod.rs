//! What a device is: its credential, its last report and its standing. `fleet` is what changes devices.
//!
//! A device has a row in three tables. `devices` is what lists search, `reports` holds its [`DeviceState`], and
//! `pulses` holds its latest heartbeat: the one narrow row that an unchanged heartbeat rewrites.
//! Its column `vitals` holds [`report::Statistics`].

mod credential;
pub mod gaps;
pub mod owners;
pub mod report;
mod standing;
mod stored;

pub use self::credential::Credential;
pub use self::standing::Standing;
pub use self::stored::{Device, DeviceState, InventorySummary, find, load, load_locked, name};

/// The host name of the device of a row `r`, as a column.
pub const HOSTNAME: &str = "COALESCE((SELECT name FROM devices WHERE devices.id = r.device_id), '')";

/// Starts the id of a simulated device. A real id is hexadecimal, so it never starts like this.
pub const SIMULATED_ID_PREFIX: &str = "demo";
