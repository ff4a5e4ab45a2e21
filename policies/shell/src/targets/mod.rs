//! What commands act on besides files and hosts.

mod names;

pub use names::package_id;
