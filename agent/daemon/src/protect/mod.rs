//! Protected files: where each user's are, and which layers keep them from a model.

pub(crate) mod coverage;
pub mod find;
pub mod projects;
