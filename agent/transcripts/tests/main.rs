//! The readers against real transcripts and bad input.
#![allow(clippy::unwrap_used)]

mod suite {
    mod bad_input;
    mod databases;
    mod exports;
    mod fixtures;
    mod hooks;
    mod parts;
    mod support;
    mod vscode;
}
