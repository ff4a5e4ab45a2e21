//! What keeps one caller from using up a replica. These counts are in memory, so each replica has its own.

pub mod body;
pub mod quotas;
mod rate;
pub mod throttle;
