//! What the file guard needs of Linux, and no other system has.

pub mod opens;
pub mod processes;
