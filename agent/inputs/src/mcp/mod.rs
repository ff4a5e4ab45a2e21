//! MCP servers: which are set up, putting the proxy in front of them, and the proxy itself.

pub mod inventory;
mod launch;
mod launchers;
pub mod proxy;
mod results;
mod secrets;
mod target;
pub(crate) mod wrap;

pub use target::target;
