//! `hookward scan` and `hookward timeline`, which judge transcripts and store nothing.

mod judge;
mod lines;
mod scan;
mod selection;
mod summary;
mod timeline;

pub use scan::ScanArgs;
pub use timeline::TimelineArgs;
