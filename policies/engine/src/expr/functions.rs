//! Every operator and function but the loops, `matches` and `glob`: how it is spelt, its types, and its code.

use std::cmp::Ordering;

use hookward_events::version;

use super::types::*;
use super::value::{Computed, Meter, Value};
use super::{collections, scalars, strings, times};

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Member,
    Global,
    Either,
    Infix(&'static str),
    Prefix(&'static str),
    Index,
}

pub type Code = for<'a> fn(&mut Meter<'a>, &[Value<'a>]) -> Computed<'a>;
/// The parameters, the receiver first, and the result.
pub type Signature = (&'static [Type], Type);

pub struct Function {
    /// As the parser gives it.
    pub name: &'static str,
    pub style: Style,
    pub signatures: &'static [Signature],
    pub code: Code,
}

pub const MAX_ARGUMENTS: usize = 3;
pub const EQUALS: &str = "_==_";
pub const DIFFERS: &str = "_!=_";
pub const IN: &str = "@in";
pub const ADD: &str = "_+_";
pub const INDEX: &str = "_[_]";

const fn function(
    name: &'static str,
    style: Style,
    signatures: &'static [Signature],
    code: Code,
) -> Function {
    Function { name, style, signatures, code }
}

const ANY_TWO: &[Signature] = &[(&[DYN, DYN], BOOL)];
const NUMBERS: &[Signature] = &[(&[INT, INT], INT), (&[UINT, UINT], UINT), (&[DOUBLE, DOUBLE], DOUBLE)];
const SUMS: &[Signature] = &[
    (&[INT, INT], INT),
    (&[UINT, UINT], UINT),
    (&[DOUBLE, DOUBLE], DOUBLE),
    (&[STR, STR], STR),
    (&[BYTES, BYTES], BYTES),
    (&[LIST, LIST], LIST),
    (&[TIMESTAMP, DURATION], TIMESTAMP),
    (&[DURATION, TIMESTAMP], TIMESTAMP),
    (&[DURATION, DURATION], DURATION),
];
const DIFFERENCES: &[Signature] = &[
    (&[INT, INT], INT),
    (&[UINT, UINT], UINT),
    (&[DOUBLE, DOUBLE], DOUBLE),
    (&[TIMESTAMP, TIMESTAMP], DURATION),
    (&[TIMESTAMP, DURATION], TIMESTAMP),
    (&[DURATION, DURATION], DURATION),
];
const TEXT_TEST: &[Signature] = &[(&[STR, STR], BOOL)];
const TEXT_CHANGE: &[Signature] = &[(&[STR], STR)];
const LIST_CHANGE: &[Signature] = &[(&[LIST], LIST)];
const DATE_PART: &[Signature] = &[(&[TIMESTAMP], INT), (&[TIMESTAMP, STR], INT)];
const TIME_PART: &[Signature] = &[(&[TIMESTAMP], INT), (&[TIMESTAMP, STR], INT), (&[DURATION], INT)];

use Style::{Either, Global, Index, Infix, Member, Prefix};

pub static FUNCTIONS: &[Function] = &[
    function(EQUALS, Infix("=="), ANY_TWO, scalars::equals),
    function(DIFFERS, Infix("!="), ANY_TWO, |meter, args| {
        Ok(Value::Bool(matches!(scalars::equals(meter, args)?, Value::Bool(false))))
    }),
    function("_<_", Infix("<"), ANY_TWO, |meter, args| scalars::ordered(meter, args, Ordering::is_lt)),
    function("_<=_", Infix("<="), ANY_TWO, |meter, args| scalars::ordered(meter, args, Ordering::is_le)),
    function("_>_", Infix(">"), ANY_TWO, |meter, args| scalars::ordered(meter, args, Ordering::is_gt)),
    function("_>=_", Infix(">="), ANY_TWO, |meter, args| scalars::ordered(meter, args, Ordering::is_ge)),
    function(IN, Infix("in"), &[(&[DYN, LIST], BOOL), (&[DYN, MAP], BOOL)], collections::holds),
    function(
        INDEX,
        Index,
        &[(&[LIST, INT], DYN), (&[LIST, UINT], DYN), (&[MAP, DYN], DYN)],
        collections::index,
    ),
    function(ADD, Infix("+"), SUMS, scalars::add),
    function("_-_", Infix("-"), DIFFERENCES, scalars::subtract),
    function("_*_", Infix("*"), NUMBERS, |_, args| {
        scalars::arithmetic(args, i128::checked_mul, |a, b| a * b)
    }),
    function("_/_", Infix("/"), NUMBERS, |_, args| {
        scalars::arithmetic(args, i128::checked_div, |a, b| a / b)
    }),
    function("_%_", Infix("%"), NUMBERS.split_at(2).0, scalars::remainder),
    function("-_", Prefix("-"), &[(&[INT], INT), (&[DOUBLE], DOUBLE)], scalars::negate),
    function(
        "size",
        Either,
        &[(&[STR], INT), (&[LIST], INT), (&[MAP], INT), (&[BYTES], INT)],
        collections::size,
    ),
    // Conversions.
    function("int", Global, &[(&[DYN], INT)], scalars::to_int),
    function("uint", Global, &[(&[DYN], UINT)], scalars::to_uint),
    function("double", Global, &[(&[DYN], DOUBLE)], scalars::to_double),
    function("string", Global, &[(&[DYN], STR)], scalars::to_string),
    function("bool", Global, &[(&[STR], BOOL), (&[BOOL], BOOL)], scalars::to_bool),
    function("bytes", Global, &[(&[STR], BYTES), (&[BYTES], BYTES)], scalars::to_bytes),
    function("timestamp", Global, &[(&[DYN], TIMESTAMP)], times::to_timestamp),
    function("duration", Global, &[(&[STR], DURATION), (&[DURATION], DURATION)], times::to_duration),
    function("dyn", Global, &[(&[DYN], DYN)], |_, args| scalars::only(args)),
    function("type", Global, &[(&[DYN], KIND)], |_, args| Ok(Value::Kind(scalars::only(args)?.kind()))),
    // Times.
    function("getFullYear", Member, DATE_PART, |_, args| times::part(args, 0, |at| at.year())),
    function("getMonth", Member, DATE_PART, |_, args| times::part(args, 0, |at| (at.month() - 1).into())),
    function("getDayOfYear", Member, DATE_PART, |_, args| times::part(args, 0, |at| at.day_of_year() - 1)),
    function("getDayOfMonth", Member, DATE_PART, |_, args| times::part(args, 0, |at| (at.day() - 1).into())),
    function("getDate", Member, DATE_PART, |_, args| times::part(args, 0, |at| at.day().into())),
    function("getDayOfWeek", Member, DATE_PART, |_, args| {
        times::part(args, 0, |at| at.weekday().to_sunday_zero_offset().into())
    }),
    function("getHours", Member, TIME_PART, |_, args| times::part(args, 3_600_000, |at| at.hour().into())),
    function("getMinutes", Member, TIME_PART, |_, args| times::part(args, 60_000, |at| at.minute().into())),
    function("getSeconds", Member, TIME_PART, |_, args| times::part(args, 1000, |at| at.second().into())),
    function("getMilliseconds", Member, TIME_PART, |_, args| times::part(args, 1, |at| at.millisecond())),
    // Strings.
    function("contains", Member, TEXT_TEST, strings::contains),
    function("startsWith", Member, TEXT_TEST, |meter, args| {
        strings::edge(meter, args, |a, b| a.starts_with(b))
    }),
    function("endsWith", Member, TEXT_TEST, |meter, args| strings::edge(meter, args, |a, b| a.ends_with(b))),
    function("isOlderThan", Member, TEXT_TEST, |meter, args| strings::edge(meter, args, version::is_older)),
    function("lowerAscii", Member, TEXT_CHANGE, |meter, args| {
        strings::change(meter, args, str::to_ascii_lowercase)
    }),
    function("upperAscii", Member, TEXT_CHANGE, |meter, args| {
        strings::change(meter, args, str::to_ascii_uppercase)
    }),
    function("trim", Member, TEXT_CHANGE, |meter, args| {
        strings::change(meter, args, |text| text.trim().into())
    }),
    function("canonical_path", Global, TEXT_CHANGE, |meter, args| {
        strings::change(meter, args, strings::canonical)
    }),
    function("indexOf", Member, &[(&[STR, STR], INT)], strings::index_of),
    function("substring", Member, &[(&[STR, INT], STR), (&[STR, INT, INT], STR)], strings::substring),
    function("replace", Member, &[(&[STR, STR, STR], STR)], strings::replace),
    function("split", Member, &[(&[STR, STR], STRS)], strings::split),
    function("join", Member, &[(&[STRS], STR), (&[STRS, STR], STR)], strings::join),
    // The lists extension.
    function("lists.range", Global, &[(&[INT], INT.list())], collections::range),
    function("slice", Member, &[(&[LIST, INT, INT], LIST)], collections::slice),
    function("reverse", Member, LIST_CHANGE, collections::reverse),
    function("distinct", Member, LIST_CHANGE, collections::distinct),
    function("sort", Member, LIST_CHANGE, collections::sort),
    function("flatten", Member, &[(&[LIST], LIST), (&[LIST, INT], LIST)], collections::flatten),
];
