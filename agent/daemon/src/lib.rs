//! The device's services, and the daemon that runs them.
//!
//! Each service owns its state, and is handed only the other services that it needs. [`services`] puts them together,
//! and [`daemon`] gives each chore a thread. With no daemon, a command opens the same services for itself, in [`client`].
//! `docs/architecture.md` follows one call through them.
//!
//! # Layers
//!
//! A module uses only modules in the rows above its own.
//!
//! | Modules | Job |
//! |---|---|
//! | `programs`, `release`, `file_stamps`, `shares`, `lookups`, `unsaved` | Helpers that know nothing of the services |
//! | `state` | The files of the state folder |
//! | `health`, `identity`, `settings`, `export`, `grants` | What is wrong now; the device's secrets; its settings; the export file; approved calls |
//! | `policy`, `users`, `requests` | The policy in force; the machine's users, and work in their homes; their requests |
//! | `notices`, `protect` | Our own findings; where each user's protected files are |
//! | `guard`, `secrets` | The file guard; the values that are masked |
//! | `calls`, `proofs`, `retention`, `fallback`, `inventory` | Judging and recording; proofs; expiry; what agents load |
//! | `spools`, `transcripts`, `receiver`, `mcp`, `repair` | The inputs other than the socket; keeping hooks installed |
//! | `containers`, `selftest` | Agents in containers; checks that run as each user |
//! | `coverage`, `forget` | Which hooks work; erasing a session |
//! | `sync` | The console |
//! | `services` | The wiring |
//! | `queries`, `collector` | What commands ask; `hookward collect` |
//! | `socket`, `client` | The two ends of the socket |
//! | `update` | Self-update |
//! | `daemon` | The threads |
//!
//! Internal to Hookward: no stable API.

mod calls;
pub mod client;
pub mod collector;
pub mod containers;
mod coverage;
pub mod daemon;
pub mod export;
pub mod fallback;
mod file_stamps;
mod forget;
mod grants;
pub mod guard;
pub mod health;
mod identity;
pub mod inventory;
pub mod lookups;
pub mod mcp;
mod notices;
pub mod policy;
pub mod programs;
pub mod proofs;
pub mod protect;
pub mod queries;
mod receiver;
pub mod release;
pub mod repair;
pub mod requests;
mod retention;
pub mod secrets;
pub mod selftest;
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
