//! Protected files: where each user's are.

pub mod find;
pub mod projects;
