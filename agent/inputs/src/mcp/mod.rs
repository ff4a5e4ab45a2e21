//! MCP servers: which are set up, putting the proxy in front of them, and the proxy itself.

pub mod inventory;
mod launch;
pub mod proxy;
mod spans;
pub(crate) mod wrap;

pub use launch::target;
