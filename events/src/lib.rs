//! The normalized event, finding and verdict, and the patterns that find secrets in text. No I/O.
//!
//! Internal to Hookward: no stable API.

mod coverage;
mod digest;
mod event;
mod finding;
mod hunt;
pub mod inventory;
pub mod json_size;
mod kept;
mod obstacle;
mod os;
pub mod proof;
pub mod secrets;
pub mod text;
pub mod time;
pub mod tool_name;
pub mod version;

pub use coverage::{AgentChoices, Coverage, CoverageState, Scope};
pub use digest::{DIGEST_PREFIX, DigestKey};
pub use event::{Actor, Confidence, Event, EventType, SourceType};
pub use finding::{Answer, Finding, Outcome, Record, Severity, Verdict};
pub use hunt::HuntQuery;
pub use kept::{CommandsKept, ContentKept};
pub use obstacle::{Cause, Obstacle};
pub use os::Os;
#[doc(hidden)]
pub use schemars;
pub use secrets::{MASK, scrub};

/// Declares an enum whose variants each have one fixed name in JSON, on the command line and in text.
#[macro_export]
macro_rules! named_enum {
    ($(#[$meta:meta])* pub enum $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)+ }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize)]
        $(#[$meta])*
        pub enum $name { $($(#[$doc])* #[serde(rename = $text)] $variant,)+ }

        impl $name {
            pub const ALL: &'static [Self] = &[$(Self::$variant,)+];

            pub const fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $text,)+ }
            }
        }

        impl $crate::schemars::JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut $crate::schemars::SchemaGenerator) -> $crate::schemars::Schema {
                $crate::schemars::json_schema!({"type": "string", "enum": [$($text),+]})
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                Self::ALL.iter().copied().find(|value| value.as_str().eq_ignore_ascii_case(text)).ok_or_else(|| {
                    format!("`{text}` is not one of: {}", [$($text),+].join(", "))
                })
            }
        }
    };
}
