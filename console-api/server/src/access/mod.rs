//! Who is calling, and what they may do.

pub mod audit;
pub mod links;
pub mod oidc;
mod rate;
pub mod secret;
pub mod sessions;
pub mod shares;
pub mod strangers;
pub mod tokens;

hookward_events::named_enum! {
    /// From `viewer` on, each may do all that the one before may. `enroll` may only enrol a device.
    pub enum Role {
        Enroll = "enroll",
        Viewer = "viewer",
        Operator = "operator",
        Admin = "admin",
    }
}

/// A person or a script, known by a token or a session.
#[derive(Clone, Debug, serde::Deserialize)]
pub struct Caller {
    pub name: String,
    pub role: Role,
}

impl Caller {
    pub fn may(&self, needed: Role) -> bool {
        self.role >= needed
    }
}
