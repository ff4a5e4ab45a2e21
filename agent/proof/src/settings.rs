//! An agent's settings file as a JSON value, whichever format its name says that it has.
//!
//! Comments and layout are lost, so only a throwaway home is ever written.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result};
use hookward_platform::files;
use serde_json::Value;

/// `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<Value>> {
    let text = match files::read_text(path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(None),
        text => text.with_context(|| format!("cannot read {}", path.display()))?,
    };
    // A parser's message may quote the file, and the file may hold credentials.
    let parsed = match path.extension().and_then(|extension| extension.to_str()) {
        Some("toml") => hookward_installer::from_toml(&text).ok(),
        Some("yaml") => serde_saphyr::from_str(&text).ok(),
        _ => jsonc_parser::parse_to_serde_value(&text, &Default::default()).ok(),
    };
    parsed.map(Some).with_context(|| format!("{} cannot be parsed: mend its syntax", path.display()))
}

pub fn write(path: &Path, settings: &Value) -> Result<()> {
    let text = match path.extension().and_then(|extension| extension.to_str()) {
        Some("toml") => toml_edit::ser::to_string_pretty(settings)?,
        Some("yaml") => serde_saphyr::to_string(settings)?,
        _ => format!("{settings:#}\n"),
    };
    fs::create_dir_all(path.parent().unwrap_or(path))
        .and_then(|()| fs::write(path, text))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// Lays `addition` over `base`, object by object.
pub fn merge(base: &mut Value, addition: Value) {
    match (base, addition) {
        (Value::Object(base), Value::Object(addition)) => {
            for (key, value) in addition {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (base, addition) => *base = addition,
    }
}
