//! The `hookward` command and its daemon.
//!
//! Every input takes one way, in [`call`]: judge, redact, store. [`endpoint`] holds what that needs, [`daemon`]
//! keeps it running, and [`request`] lets a command do the same things with or without a daemon.
//!
//! Internal to Hookward: no stable API.

mod call;
mod cli;
mod coverage;
mod daemon;
mod endpoint;
mod export;
mod fallback;
mod follow;
mod forget;
mod health;
mod hook;
mod hooks;
mod identity;
mod inputs;
mod intake;
mod late;
mod pauses;
mod policy;
mod probation;
mod proof;
mod recorder;
mod request;
mod retention;
mod sequences;
mod settings;
mod spool;
mod state;
mod sync;
mod trial;
mod update;
mod user_child;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use cli::main;

/// For the fuzz targets.
pub mod parsers {
    pub use crate::settings::Settings;
    pub use crate::settings::sources::{profile, toml};
}

/// A thread that panics on one input must not take the other callers' verdicts with it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// For bulk work between its transactions: the store's lock is not fair, and a hook may be waiting for it.
fn let_hooks_in() {
    std::thread::sleep(std::time::Duration::from_micros(200));
}
