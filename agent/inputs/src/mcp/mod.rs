//! MCP servers: which are set up and what they are, putting the proxy in front of them, and the proxy itself.

mod grammars;
pub(crate) mod identity;
pub(crate) mod launch;
mod launchers;
mod names;
pub mod proxy;
mod results;
pub(crate) mod secrets;
pub mod servers;
pub(crate) mod target;
pub(crate) mod wrap;

pub use target::target;
