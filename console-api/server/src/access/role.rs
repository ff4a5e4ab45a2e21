//! Roles, and what a route demands of its caller.

use crate::db::stored_by_name;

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

stored_by_name!(Role);

/// Each kind of request has a quota of its own, so that a device's uploads cannot crowd out its heartbeats.
#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub enum Traffic {
    Heartbeat,
    Upload,
    /// Long polls, downloads and trial reports.
    Other,
}

/// Who may call a route, and what its handler is given besides `Extension<Source>`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    Open,
    /// That role or a higher one, by token or session. The handler can take `SignedIn`.
    Role(Role),
    /// An enrolled device, within its quota for that traffic. The handler can take `Extension<Credential>`.
    Device(Traffic),
    /// An enrolment token.
    Enrolment,
}

pub const DEVICE: Access = Access::Device(Traffic::Other);
pub const VIEWER: Access = Access::Role(Role::Viewer);
pub const OPERATOR: Access = Access::Role(Role::Operator);
pub const ADMIN: Access = Access::Role(Role::Admin);
