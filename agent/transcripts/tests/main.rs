//! The readers against real transcripts, bad input, and the commands.
#![allow(clippy::unwrap_used)]

mod suite {
    mod bad_input;
    mod commands;
    mod databases;
    mod exports;
    mod fixtures;
    mod hooks;
    mod nothing_dropped;
    mod parts;
    mod support;
    mod vscode;
}
