//! Which policies may be saved while a self-update can still be taken back.
//!
//! Old programs that came back to a policy which they cannot load would enforce nothing. So such a policy is in force
//! in the daemon alone, and the saved one stays, until the probation is over.

use crate::policy::{InForce, Origin};
use crate::state::State;

pub fn may_save(in_force: &InForce, state: &State) -> bool {
    let Some(old_version) = state.version_that_may_return() else { return true };
    match &in_force.origin {
        Origin::Bundle(bundle) => bundle.contents().suits(&old_version.to_string(), 0, None).is_ok(),
        // A folder does not say which version it needs.
        Origin::Folder(_) => false,
        Origin::Catalog | Origin::Missing => true,
    }
}
