//! The people and scripts who call the console: their tokens and sessions, and what they may do.

pub mod links;
pub mod oidc;
mod role;
pub mod sessions;
pub mod tokens;

pub use self::role::{ADMIN, Access, Caller, DEVICE, OPERATOR, Role, Traffic, VIEWER};
