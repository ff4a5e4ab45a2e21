//! A file for an MDM.

use serde_json::Value;

/// The text of a file in `packaging/`.
macro_rules! packaged {
    ($name:literal) => {
        include_str!(concat!("../../../packaging/", $name))
    };
}
pub(super) use packaged;

pub struct File {
    pub path: String,
    pub text: String,
    /// Whether it holds the enrolment token.
    pub secret: bool,
}

impl File {
    pub fn new(path: impl Into<String>, text: impl Into<String>) -> Self {
        Self { path: path.into(), text: text.into(), secret: false }
    }

    pub fn secret(path: &str, text: String) -> Self {
        Self { secret: true, ..Self::new(path, text) }
    }

    pub fn json(path: &str, value: &Value) -> Self {
        Self::new(path, format!("{value:#}\n"))
    }
}
