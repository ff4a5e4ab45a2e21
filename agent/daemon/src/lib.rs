//! The device's services, and the daemon that runs them.
//!
//! Each service owns its state, and is handed only the other services that it needs. [`services`] puts them together,
//! and [`daemon`] gives each chore a thread. With no daemon, a command opens the same services for itself, in [`client`].
//! `docs/architecture.md` lists them all, and follows one call through them.
//!
//! Internal to Hookward: no stable API.

mod calls;
pub mod client;
pub mod collector;
mod coverage;
pub mod daemon;
pub mod export;
pub mod fallback;
mod file_stamps;
mod forget;
pub mod health;
mod identity;
pub mod lookups;
pub mod mcp;
mod notices;
pub mod policy;
pub mod programs;
pub mod proofs;
pub mod protect;
mod receiver;
pub mod release;
pub mod repair;
pub mod requests;
mod retention;
pub mod secrets;
pub mod services;
pub mod settings;
mod shares;
mod socket;
mod spools;
pub mod state;
pub mod sync;
pub mod transcripts;
pub mod unsaved;
pub mod update;
pub mod users;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A thread that panics on one input must not take the other callers' verdicts with it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
