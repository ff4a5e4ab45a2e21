//! The daemon's local socket, or its named pipe on Windows, whose peers are identified by the system.

use crate::system;
pub use crate::system::{Listener, Stream, listen, peer, withdraw};
use crate::users::Id;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Peer {
    pub id: Id,
    /// Root, or on Windows anyone who is elevated.
    pub is_admin: bool,
}

impl Peer {
    pub fn this_process() -> Self {
        Self { id: system::current_id(), is_admin: system::is_admin() }
    }
}
