//! End-to-end tests of the built programs, set up for one user in a temporary home.
//! What needs root, several users or a real agent is in `tests/live`.

#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod authoring;
mod blind_spots;
mod browser;
mod bundles;
#[cfg(target_os = "linux")]
mod containers;
mod coverage;
mod fallback;
mod fleet;
mod forget;
mod formats;
mod hook_command;
mod hook_input;
mod hunts;
mod inputs;
mod layers;
mod loaded;
mod lookups;
mod masking;
mod mdm;
mod proxy;
mod reporting;
mod requests;
mod rig;
mod rollout;
mod sessions;
mod settings;
// Only there can a test stand in for the system's certificates.
#[cfg(target_os = "linux")]
mod tls;
mod tutorial;
mod unjudged;
mod unlisted_tools;
mod up;
mod updates;
