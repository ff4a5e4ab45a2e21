//! Security identifiers as the system takes and gives them.

use std::io;

use windows_sys::Win32::Security::{CopySid, PSID};

use super::check;
pub use crate::sid::Id;

/// `LocalSystem`, which the service runs as.
pub const ADMIN: Id = Id::built_in([18]);
pub(super) const ADMINISTRATORS: Id = Id::built_in([32, 544]);
pub(super) const TRUSTED_INSTALLER: Id =
    Id::built_in([80, 956_008_885, 3_418_522_649, 1_831_038_044, 1_853_292_631, 2_271_478_464]);

impl Id {
    /// # Safety
    /// `sid` points to a valid identifier.
    pub(super) unsafe fn copy(sid: PSID) -> io::Result<Self> {
        let mut id = Self::default();
        // SAFETY: `id` has room for the longest identifier.
        check(unsafe { CopySid(size_of::<Self>() as u32, (&raw mut id).cast(), sid) })?;
        Ok(id)
    }

    /// For calls that only read it.
    pub(super) fn as_raw(&self) -> PSID {
        (&raw const *self).cast_mut().cast()
    }
}
