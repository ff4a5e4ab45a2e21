//! What each device is told to do: which bundle to run, which trial, which rules to pause and which release to take.

mod directions;
pub mod halt;
pub mod long_polls;
pub mod pauses;
mod plan;
mod recipient;
pub mod releases;
mod status;
pub mod trials;
pub mod waves;
pub mod weakening;

pub use self::directions::Directions;
pub use self::plan::{OpenHunt, Plan};
pub use self::recipient::Recipient;
pub use self::status::overview;
