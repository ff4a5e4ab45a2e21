//! Device settings: whom to trust and who the device is. Behaviour is in the signed policy.
//!
//! [`hookward_protocol::settings`] defines the keys, and [`sources`] reads the places that hold them.

mod facts;
mod given_keys;
mod settling;
pub mod sources;
#[cfg(test)]
mod tests;
mod values;

use std::io;

use anyhow::Result;

pub use self::facts::Facts;
pub(crate) use self::given_keys::PARTIAL_WAIT;
pub(crate) use self::settling::SettingsInForce;
use self::values::WrongValue;
pub use self::values::{Found, Settings, public_keys};
use crate::state::State;

/// For commands that act on the settings. Fails if they do not parse, or if a value is wrong and there are no last
/// good settings to go on with.
pub fn check(state: &State) -> Result<()> {
    let has_last_good =
        || state.load::<Facts>().ok().flatten().is_some_and(|facts| facts != Facts::default());
    match Settings::read(state) {
        Err(error) if is_closed_to_this_user(&error, state) => Ok(()),
        Err(error) if error.is::<WrongValue>() && has_last_good() => Ok(()),
        reading => reading.map(drop),
    }
}

/// Whether reading the settings failed only because they are the administrator's.
pub fn is_closed_to_this_user(error: &anyhow::Error, state: &State) -> bool {
    let is_denied = |cause: &io::Error| cause.kind() == io::ErrorKind::PermissionDenied;
    !state.is_ours() && error.downcast_ref().is_some_and(is_denied)
}
