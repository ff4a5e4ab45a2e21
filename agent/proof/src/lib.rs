//! Runs a real agent against a scripted model, to see whether its hook works.
//!
//! [`prove`] is what `hookward doctor --prove` does; the live tests use the [`Driver`] beneath it.
//! Internal to Hookward: no stable API.

mod driver;
mod home;
mod layers;
mod model;
mod prove;
mod settings;

pub use driver::{Driver, Run};
pub use prove::{Conclusion, Proof, prove};
