//! The devices: who they are, what they report, and how each stands.

pub mod device;
pub mod enrol;
pub mod facets;
pub mod heartbeat;
pub mod history;
pub mod identity;
pub mod listing;
pub mod presence;
pub mod refusals;
pub mod report;
pub mod roster;
mod trail;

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
