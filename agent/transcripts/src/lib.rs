//! Reads agents' transcripts from disk, and never changes them.
//!
//! Internal to Hookward: no stable API.

mod find;
mod identify;
mod machine;
pub mod moved;
pub mod pass;
mod read;
mod walk;

pub use find::{Found, Listing, Reach, Root, agents, discover, list, roots};
pub use hookward_adapters::transcript::{Ran, Sighting};
pub use identify::check_agent;
pub use machine::Machines;
pub use read::{Batch, Cursor, Fault, read, read_export};
pub use walk::Unlisted;
