//! What Hookward knows of each AI agent.
//!
//! Internal to Hookward: no stable API.

pub mod audit;
mod decode;
mod evidence;
mod hook_event;
pub mod hook_fields;
pub mod json;
pub mod loads;
pub mod mcp_files;
pub mod model_credentials;
mod normalize;
pub mod otlp;
mod output;
mod plugin;
pub mod processes;
pub mod protection;
mod protocol;
mod reply;
pub mod run;
pub mod setup;
pub mod sources;
mod tools;
pub mod transcript;
mod unfamiliar;
mod vendor;
mod vendors;

pub use decode::{Decoded, HookCall, decode};
pub use evidence::{EDITORS, Evidence};
pub use hook_event::{HookEvent, Meaning};
pub use output::Output;
pub use plugin::PluginFile;
pub use reply::Reply;
pub use tools::{Unjudged, into_result};
pub use vendor::Vendor;
pub use vendors::{VENDORS, vendor};
