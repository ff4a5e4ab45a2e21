//! What a reader must remember from one record to the next. It is saved, so it holds no command or prompt.

use hookward_events::text;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// The most that is kept of a name or a path.
const FIELD_BYTES: usize = 1024;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    pub session: Field,
    pub(crate) sub_agent: Field,
    pub(crate) project: Field,
    pub(crate) cwd: Field,
    pub(crate) branch: Field,
    pub(crate) model: Field,
    pub(crate) provider: Field,
    pub(crate) version: Field,
    pub(crate) entrypoint: Field,
    pub(super) mode: Field,
    /// The session's time, in a format whose records have none.
    pub(crate) started: Field,
    pub(crate) inherited: Inherited,
    /// This session's calls are not known to reach a hook under its id.
    pub(crate) unhooked: bool,
    /// The header has been read; a later one is a copy of a parent's.
    pub(crate) opened: bool,
    /// How many records have been read: the place of one that has no id of its own.
    pub(super) records: u64,
    pub(crate) last_call: u64,
    pub(super) last_message: u64,
    pub(super) open_calls: Vec<OpenCall>,
}

impl State {
    pub fn has_read_a_call(&self) -> bool {
        self.last_call != 0
    }
}

/// Something about the session that holds until a record says otherwise.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Field(pub(crate) String);

impl Field {
    /// An empty value changes nothing.
    pub fn set(&mut self, value: impl AsRef<str>) {
        if !value.as_ref().is_empty() {
            self.replace(value);
        }
    }

    pub(crate) fn replace(&mut self, value: impl AsRef<str>) {
        text::cut(value.as_ref(), FIELD_BYTES).clone_into(&mut self.0);
    }
}

/// A fork starts with a copy of its parent's records. Those calls were made, and hooked, in the parent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Inherited {
    #[default]
    Nothing,
    /// Records up to the first that is from this time or later.
    Before(i64),
    /// Records up to the first that follows on from the one with this id.
    Through(String),
}

/// A call whose result has not been read yet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct OpenCall {
    /// Of the session and the call id.
    pub(super) key: u64,
    /// Of what the call does.
    pub(super) subject: u64,
    pub(super) tool: String,
    pub(super) is_command: bool,
    pub(super) hooked: bool,
    pub(super) truncated: bool,
}

pub(super) fn digest(parts: &[&[u8]]) -> u128 {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    u128::from_be_bytes(hasher.finalize().first_chunk().copied().unwrap_or_default())
}

/// A short digest that is the same in every release, for telling whether something has changed.
pub fn fingerprint(parts: &[&[u8]]) -> u64 {
    digest(parts) as u64
}
