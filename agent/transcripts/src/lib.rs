//! Reads agents' transcripts from disk, and never changes them.
//!
//! Internal to Hookward: no stable API.

pub mod cli;
mod find;
mod identify;
mod read;

pub use find::{Found, Root, discover, roots};
pub use hookward_adapters::transcript::{Ran, Sighting};
pub use read::{Batch, Cursor, read, read_export};
