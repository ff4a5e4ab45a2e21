//! Getting Hookward onto machines and keeping it new: `hookward mdm` and `hookward release`.
//!
//! Internal to Hookward: no stable API.

pub mod mdm;
pub mod release;
