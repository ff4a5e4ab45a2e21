//! A security identifier, by which Windows knows a user or a group.

use std::fmt;
use std::io;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use windows_sys::Win32::Security::{CopySid, PSID};

use super::check;

/// Laid out as the system's own `SID` at its longest, so that a pointer to it serves as one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
#[repr(C)]
pub struct Id {
    revision: u8,
    count: u8,
    authority: [u8; 6],
    parts: [u32; 15],
}

/// `LocalSystem`, which the service runs as.
pub const ADMIN: Id = Id::built_in([18]);
pub(super) const ADMINISTRATORS: Id = Id::built_in([32, 544]);
pub(super) const TRUSTED_INSTALLER: Id =
    Id::built_in([80, 956_008_885, 3_418_522_649, 1_831_038_044, 1_853_292_631, 2_271_478_464]);

impl Id {
    const fn built_in<const N: usize>(given: [u32; N]) -> Self {
        let mut parts = [0; 15];
        parts.split_at_mut(N).0.copy_from_slice(&given);
        Self { revision: 1, count: N as u8, authority: [0, 0, 0, 0, 0, 5], parts }
    }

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

    /// A local or Active Directory account (`S-1-5-21-…`), or one of Entra ID (`S-1-12-1-…`), and no service's.
    pub(super) fn is_person(&self) -> bool {
        matches!((self.authority[5], self.parts[0]), (5, 21) | (12, 1))
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let authority = self.authority.iter().fold(0, |number, &byte| number << 8 | u64::from(byte));
        write!(f, "S-{}-{authority}", self.revision)?;
        self.parts.iter().take(self.count.into()).try_for_each(|part| write!(f, "-{part}"))
    }
}

impl FromStr for Id {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            let mut numbers = text.strip_prefix("S-1-")?.split('-');
            let [_, _, authority @ ..] = numbers.next()?.parse::<u64>().ok()?.to_be_bytes();
            let mut id = Self { revision: 1, authority, ..Self::default() };
            for number in numbers {
                *id.parts.get_mut(usize::from(id.count))? = number.parse().ok()?;
                id.count += 1;
            }
            Some(id)
        };
        parse().ok_or("it is not a security identifier")
    }
}

impl From<Id> for String {
    fn from(id: Id) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for Id {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}
