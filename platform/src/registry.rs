//! The machine's registry. On a system without one, no key exists.

use std::io;

use crate::system;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    Text(String),
    /// A `REG_MULTI_SZ`, or a subkey's texts, which is how Group Policy writes a list.
    Texts(Vec<String>),
    Number(u64),
    Other,
}

/// The values and subkeys of a key under `HKEY_LOCAL_MACHINE`, by name. Empty if there is no such key.
pub fn read(key: &str) -> io::Result<Vec<(String, Value)>> {
    system::registry_values(key)
}

/// Lets only administrators read the key, which is created if need be.
pub fn close_to_users(key: &str) -> io::Result<()> {
    system::close_registry_key(key)
}

/// One text under `HKEY_LOCAL_MACHINE`.
pub fn text(key: &str, name: &str) -> Option<String> {
    read(key).ok()?.into_iter().find_map(|(own, value)| match value {
        Value::Text(text) if own.eq_ignore_ascii_case(name) => Some(text),
        _ => None,
    })
}
