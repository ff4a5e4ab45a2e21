//! Reads agents' transcripts from disk, and never changes them.
//!
//! Internal to Hookward: no stable API.

pub mod cli;
mod find;
mod identify;
mod machine;
pub mod moved;
mod read;
mod walk;

pub use find::{Found, Listing, Reach, Root, agents, discover, list, roots};
pub use hookward_adapters::transcript::{Ran, Sighting};
pub use machine::Machines;
pub use read::{Batch, Cursor, Fault, read, read_export};
pub use walk::Unlisted;
