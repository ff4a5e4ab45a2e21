//! `scan` and `timeline`, from their command lines to their output.
#![allow(clippy::unwrap_used)]

mod commands;
mod nothing_dropped;
#[allow(dead_code, reason = "the readers' own tests use the rest of it")]
#[path = "../../../agent/transcripts/tests/suite/support.rs"]
mod support;
