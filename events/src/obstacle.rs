//! Why a call could not be judged in full, and whose doing that is.

/// Unless the policy sets `on_error`, this decides whether the call is stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The call's syntax, size or nesting, or the time or rule steps that it uses up. A model can bring these about
    /// in order to hide something, and can also avoid them.
    OwnText,
    /// A payload of an unknown shape, an overloaded machine, a rule's own error or our install.
    External,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Obstacle {
    pub cause: Cause,
    pub why: String,
}

impl Obstacle {
    pub fn own_text(why: impl Into<String>) -> Self {
        Self { cause: Cause::OwnText, why: why.into() }
    }

    pub fn external(why: impl Into<String>) -> Self {
        Self { cause: Cause::External, why: why.into() }
    }

    /// The one that decides: the first that is the call's own doing, or else the first of all.
    pub fn gravest(obstacles: impl IntoIterator<Item = Option<Self>>) -> Option<Self> {
        obstacles.into_iter().flatten().min_by_key(|obstacle| obstacle.cause != Cause::OwnText)
    }
}
