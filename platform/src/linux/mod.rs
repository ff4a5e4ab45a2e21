//! What the file guard needs of Linux, and no other system has.

pub mod mount_view;
pub mod opens;
pub mod processes;
pub mod shared_folder;
