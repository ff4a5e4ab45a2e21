//! The values that a query can be given. Every column is a 64-bit integer or text, and is never null.

use hookward_events::inventory::{Approval, ItemKind};
use hookward_events::{CoverageState, EventType, Outcome, Severity, Verdict};
use hookward_wire::hunt::HuntProgress;
use hookward_wire::request::RequestStatus;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::problem::Code;

#[derive(Clone, Debug, PartialEq)]
pub enum Param {
    Integer(i64),
    Text(String),
}

/// The parameters of one query, or one row of a batch.
pub type Args = Vec<Param>;

/// A type of which every value fits a column. `bool`, `Option`, floats, `u64` and `usize` do not implement it, so
/// the caller has to say what to store for them.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be an SQL parameter",
    note = "convert it to `i64` or text; for `u64` and `usize`, see `db::saturating`"
)]
pub trait ToParam {
    fn to_param(&self) -> Param;
}

/// Makes [`Args`] from values that implement [`ToParam`].
macro_rules! args {
    ($($value:expr),* $(,)?) => { vec![$($crate::db::ToParam::to_param(&$value)),*] };
}
pub(crate) use args;

/// Lets enums that `named_enum!` made be parameters. A variant is stored as its name.
macro_rules! stored_by_name {
    ($($name:ty),+) => {$(
        impl $crate::db::ToParam for $name {
            fn to_param(&self) -> $crate::db::Param {
                $crate::db::ToParam::to_param(self.as_str())
            }
        }
    )+};
}
pub(crate) use stored_by_name;

stored_by_name!(
    Approval,
    Code,
    CoverageState,
    EventType,
    ItemKind,
    HuntProgress,
    Outcome,
    RequestStatus,
    Severity,
    Verdict
);

impl ToParam for i64 {
    fn to_param(&self) -> Param {
        Param::Integer(*self)
    }
}

impl ToParam for u32 {
    fn to_param(&self) -> Param {
        Param::Integer(i64::from(*self))
    }
}

impl ToParam for str {
    /// Replaces NUL, which PostgreSQL's text cannot hold, so that both databases store the same.
    fn to_param(&self) -> Param {
        Param::Text(self.replace('\0', "\u{fffd}"))
    }
}

impl ToParam for String {
    fn to_param(&self) -> Param {
        self.as_str().to_param()
    }
}

impl<T: ToParam + ?Sized> ToParam for &T {
    fn to_param(&self) -> Param {
        (**self).to_param()
    }
}

/// A count or a serial as a column's integer. A number past the range becomes `i64::MAX`. No stored serial is that
/// high, so looking up such a number finds nothing.
pub fn saturating(unsigned: impl TryInto<i64>) -> i64 {
    unsigned.try_into().unwrap_or(i64::MAX)
}

/// A value that is kept in a text column as JSON.
#[derive(Debug, Default)]
pub struct AsJson<T>(pub T);

impl<T: Serialize> ToParam for AsJson<T> {
    fn to_param(&self) -> Param {
        Param::Text(serde_json::to_string(&self.0).expect("the maps in stored types have string keys"))
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for AsJson<T> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        serde_json::from_str(&String::deserialize(deserializer)?).map(Self).map_err(serde::de::Error::custom)
    }
}

/// A pattern for `LIKE $N ESCAPE '\'` that finds `text` anywhere in a lower-case column.
pub fn containing(text: &str) -> String {
    containing_ascii(&text.to_lowercase())
}

/// As [`containing`], for `LOWER(column)`. In both databases that lowers only the letters of ASCII.
pub fn containing_ascii(text: &str) -> String {
    let literal =
        text.trim().to_ascii_lowercase().replace('\\', r"\\").replace('%', r"\%").replace('_', r"\_");
    format!("%{literal}%")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Naming `check` is ambiguous, and so a compile error, for a type that implements `ToParam`.
    trait NotAParam<Which> {
        fn check() {}
    }
    impl<T> NotAParam<()> for T {}
    impl<T: ToParam> NotAParam<Param> for T {}

    const _: [fn(); 6] = [
        <bool as NotAParam<_>>::check,
        <Option<i64> as NotAParam<_>>::check,
        <Option<String> as NotAParam<_>>::check,
        <f64 as NotAParam<_>>::check,
        <u64 as NotAParam<_>>::check,
        <usize as NotAParam<_>>::check,
    ];

    #[test]
    fn each_value_becomes_the_integer_or_text_that_is_stored() {
        let text = |text: &str| Param::Text(text.to_owned());
        assert_eq!(args![-1_i64, u32::MAX], [Param::Integer(-1), Param::Integer(4_294_967_295)]);
        assert_eq!(args!["a\0b", Outcome::AfterTheFact], [text("a\u{fffd}b"), text("after_the_fact")]);
        assert_eq!(args![AsJson(["a\0"])], [text(r#"["a\u0000"]"#)]);
        assert_eq!([saturating(7_u64), saturating(u64::MAX)], [7, i64::MAX]);
    }
}
