//! What a hunt looks for in devices' own stores.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Each part that is given must hold. A part that a reader does not know is refused, since passing over it would find
/// more than was asked for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct HuntQuery {
    /// A glob for a file or folder that the action would touch.
    pub path: String,
    /// A glob for a host that it would contact.
    pub host: String,
    /// Part of its command, path, URL, tool, repository or effects, in any letter case.
    pub text: String,
    /// A CEL condition, as a rule has.
    pub expr: String,
    /// In Unix milliseconds, as is `until`.
    pub since: Option<i64>,
    /// Exclusive.
    pub until: Option<i64>,
    /// These two come together and alone. They fetch one session whole.
    pub device_id: String,
    pub session_id: String,
}

impl HuntQuery {
    pub fn fetches_a_session(&self) -> bool {
        !self.session_id.is_empty()
    }

    /// The parts that say what to look for, by name, without the empty ones.
    pub fn terms(&self) -> Vec<(&'static str, &str)> {
        let terms = [("path", &self.path), ("host", &self.host), ("text", &self.text), ("expr", &self.expr)];
        terms
            .into_iter()
            .filter(|(_, value)| !value.is_empty())
            .map(|(name, value)| (name, &**value))
            .collect()
    }
}

impl std::fmt::Display for HuntQuery {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.fetches_a_session() {
            return write!(f, "session {} of device {}", self.session_id, self.device_id);
        }
        let terms: Vec<_> = self.terms().iter().map(|(name, value)| format!("{name} {value}")).collect();
        f.write_str(&terms.join(" and "))
    }
}
