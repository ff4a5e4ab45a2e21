//! The one word that sums up a device.

use crate::db::stored_by_name;

hookward_events::named_enum! {
    /// The one word for a device. `retired` and `revoked` devices are no part of the fleet's figures.
    pub enum Standing {
        Protected = "protected",
        Monitoring = "monitoring",
        Unprotected = "unprotected",
        Offline = "offline",
        Retired = "retired",
        Revoked = "revoked",
    }
}

impl Standing {
    pub fn is_counted(self) -> bool {
        self <= Self::Offline
    }

    pub fn is_online(self) -> bool {
        self < Self::Offline
    }
}

stored_by_name!(Standing);
