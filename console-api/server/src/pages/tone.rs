//! The colours in which states are shown.

use hookward_events::{CoverageState, Outcome, Severity};
use hookward_wire::hunt::HuntProgress;
use hookward_wire::request::RequestStatus;

use crate::devices::Standing;
use crate::fleet::history::DayStanding;

hookward_events::named_enum! {
    /// Each is a class in `style.css`.
    pub enum Tone {
        Good = "good",
        Info = "info",
        Warn = "warn",
        Severe = "severe",
        Bad = "bad",
        Odd = "odd",
        Calm = "calm",
        Plain = "plain",
        Faint = "faint",
    }
}

/// A state and the colour in which it is shown. The word is always there too.
pub trait Toned: std::fmt::Display + Copy {
    fn tone(self) -> Tone;
}

impl Toned for Standing {
    fn tone(self) -> Tone {
        match self {
            Self::Protected => Tone::Good,
            Self::Monitoring => Tone::Info,
            Self::Unprotected | Self::Revoked => Tone::Bad,
            Self::Offline | Self::Retired => Tone::Plain,
        }
    }
}

impl Toned for CoverageState {
    fn tone(self) -> Tone {
        match self {
            Self::Uncovered => Tone::Bad,
            Self::Broken => Tone::Severe,
            Self::Silent => Tone::Odd,
            Self::Unverified => Tone::Warn,
            Self::Unsupported => Tone::Plain,
            Self::Idle => Tone::Calm,
            Self::Active => Tone::Good,
        }
    }
}

impl Toned for Severity {
    fn tone(self) -> Tone {
        match self {
            Self::Info => Tone::Plain,
            Self::Low => Tone::Info,
            Self::Medium => Tone::Warn,
            Self::High => Tone::Severe,
            Self::Critical => Tone::Bad,
        }
    }
}

impl Toned for Outcome {
    fn tone(self) -> Tone {
        match self {
            Self::Blocked => Tone::Good,
            Self::Asked => Tone::Info,
            Self::Monitored | Self::Excepted => Tone::Plain,
            Self::AfterTheFact => Tone::Warn,
        }
    }
}

impl Toned for DayStanding {
    fn tone(self) -> Tone {
        match self {
            Self::Protected => Tone::Good,
            Self::Partly => Tone::Warn,
            Self::Unprotected => Tone::Bad,
            Self::NotSeen => Tone::Faint,
        }
    }
}

impl Toned for HuntProgress {
    fn tone(self) -> Tone {
        match self {
            Self::Answered => Tone::Good,
            Self::Partial => Tone::Warn,
            Self::Refused => Tone::Bad,
            Self::Waiting => Tone::Plain,
        }
    }
}

impl Toned for RequestStatus {
    fn tone(self) -> Tone {
        match self {
            Self::Pending => Tone::Warn,
            Self::Approved => Tone::Good,
            Self::Refused => Tone::Bad,
            Self::Expired => Tone::Plain,
        }
    }
}
