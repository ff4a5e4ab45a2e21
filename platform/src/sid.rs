//! A security identifier, by which Windows knows a user or a group, and its text.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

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

impl Id {
    /// `S-1-5-` and these.
    pub const fn built_in<const N: usize>(given: [u32; N]) -> Self {
        let mut parts = [0; 15];
        parts.split_at_mut(N).0.copy_from_slice(&given);
        Self { revision: 1, count: N as u8, authority: [0, 0, 0, 0, 0, 5], parts }
    }

    /// A local or Active Directory account (`S-1-5-21-…`), or one of Entra ID (`S-1-12-1-…`), and no service's.
    pub fn is_person(&self) -> bool {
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
            let [0, 0, authority @ ..] = numbers.next()?.parse::<u64>().ok()?.to_be_bytes() else {
                return None;
            };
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
