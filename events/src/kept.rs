//! The policy's choices about how much of an event is kept.

use crate::named_enum;

named_enum! {
    /// How much of prompts and replies is kept.
    #[derive(Default)]
    pub enum ContentKept {
        #[default]
        None = "none",
        Preview = "preview",
        Full = "full",
    }
}

named_enum! {
    /// How command lines, paths and URLs are kept.
    #[derive(Default)]
    pub enum CommandsKept {
        #[default]
        Redacted = "redacted",
        Hashed = "hashed",
    }
}
