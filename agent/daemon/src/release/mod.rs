//! Releases: signing and checking the device's two programs, and putting them in place. See `docs/updates.md`.

mod download;
pub mod file;
pub mod swap;

pub const PROGRAMS: [&str; 2] = ["hookward", "hookward-hook"];

/// This program's system, as a release names it.
pub fn own_system() -> String {
    format!("{}-{}", std::env::consts::OS, std::env::consts::ARCH)
}
