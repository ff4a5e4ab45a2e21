//! The adapters, from outside.

mod bad_input;
mod contract;
mod documented;
mod fixtures;
mod generated;
mod guests;
mod otlp;
mod output;
#[cfg(unix)]
mod plugins;
mod support;
mod tools;
mod unlisted_tools;
