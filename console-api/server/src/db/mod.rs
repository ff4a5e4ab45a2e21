//! One way to query both SQLite and PostgreSQL, so that each query is written once.
//!
//! Queries use `$1`-style parameters and the SQL that both understand. Parameters are integers or text (see
//! [`ToParam`]); rows are read by position into tuples or structs. Work runs as a plain closure on a blocking thread.

mod batcher;
pub mod copy;
mod param;
mod pool;
mod postgres;
mod postgres_address;
mod schema;
pub mod settings;
mod sqlite;
mod tx;

pub use self::batcher::{Batcher, Batching};
pub use self::param::{Args, AsJson, Param, ToParam, containing, containing_ascii, saturating};
pub(crate) use self::param::{args, stored_by_name};
pub use self::pool::Db;
pub use self::tx::{Conditions, Tx, one_of};
