//! Comparison, arithmetic, conversions and times.

use std::cmp::Ordering;

use jiff::civil::DateTime;
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::TimeZone;

use super::value::Value::*;
use super::value::{Computed, Fault, Meter, Value, WRONG_TYPE};

const OVERFLOW: Fault = Fault::Failed("arithmetic overflowed or divided by zero");
const INCONVERTIBLE: Fault = Fault::Failed("a value cannot be converted to the type asked for");

pub fn only<'a>(args: &[Value<'a>]) -> Computed<'a> {
    args.first().copied().ok_or(WRONG_TYPE)
}

pub fn equals<'a>(meter: &mut Meter<'a>, args: &[Value<'a>]) -> Computed<'a> {
    let [a, b] = *args else { return Err(WRONG_TYPE) };
    a.equals(b, meter).map(Bool)
}

pub fn ordered<'a>(meter: &mut Meter<'a>, args: &[Value<'a>], test: fn(Ordering) -> bool) -> Computed<'a> {
    let [a, b] = *args else { return Err(WRONG_TYPE) };
    meter.spend(a.bulk().min(b.bulk()))?;
    match (a, b) {
        (Null, _) | (_, Null) => Err(Fault::Failed("null has no order (test `!= null` first)")),
        _ => a.order(b).map(|order| Bool(test(order))).ok_or(WRONG_TYPE),
    }
}

pub fn arithmetic<'a>(
    args: &[Value<'a>],
    whole: fn(i128, i128) -> Option<i128>,
    fractional: fn(f64, f64) -> f64,
) -> Computed<'a> {
    match *args {
        [Int(a), Int(b)] => {
            whole(a.into(), b.into()).and_then(|n| n.try_into().ok()).map(Int).ok_or(OVERFLOW)
        }
        [Uint(a), Uint(b)] => {
            whole(a.into(), b.into()).and_then(|n| n.try_into().ok()).map(Uint).ok_or(OVERFLOW)
        }
        [Double(a), Double(b)] => Ok(Double(fractional(a, b))),
        _ => Err(WRONG_TYPE),
    }
}

pub fn add<'a>(meter: &mut Meter<'a>, args: &[Value<'a>]) -> Computed<'a> {
    match *args {
        [Str(a), Str(b)] => meter.text(&[a, b].concat()),
        [Bytes(a), Bytes(b)] => meter.keep(&[a, b].concat()).map(Bytes),
        [List(a), List(b)] => meter.list(a.iter().chain(b.iter())),
        [Timestamp(time), Duration(span)] | [Duration(span), Timestamp(time)] => {
            time.checked_add(span).map(Timestamp).or(Err(OVERFLOW))
        }
        [Duration(a), Duration(b)] => a.checked_add(b).map(Duration).ok_or(OVERFLOW),
        _ => arithmetic(args, i128::checked_add, |a, b| a + b),
    }
}

pub fn subtract<'a>(_: &mut Meter<'a>, args: &[Value<'a>]) -> Computed<'a> {
    match *args {
        [Timestamp(a), Timestamp(b)] => Ok(Duration(a.duration_since(b))),
        [Timestamp(time), Duration(span)] => time.checked_sub(span).map(Timestamp).or(Err(OVERFLOW)),
        [Duration(a), Duration(b)] => a.checked_sub(b).map(Duration).ok_or(OVERFLOW),
        _ => arithmetic(args, i128::checked_sub, |a, b| a - b),
    }
}

pub fn negate<'a>(_: &mut Meter<'a>, args: &[Value<'a>]) -> Computed<'a> {
    match only(args)? {
        Int(n) => n.checked_neg().map(Int).ok_or(OVERFLOW),
        Double(n) => Ok(Double(-n)),
        _ => Err(WRONG_TYPE),
    }
}

fn parsed<T: std::str::FromStr>(meter: &mut Meter, text: &str) -> Result<T, Fault> {
    meter.spend(text.len() / 4)?;
    text.parse().or(Err(INCONVERTIBLE))
}

fn whole<T: TryFrom<i128>>(meter: &mut Meter, args: &[Value]) -> Result<T, Fault> {
    let wide = match only(args)? {
        Int(n) => n.into(),
        Uint(n) => n.into(),
        Double(n) if n.is_finite() => n as i128,
        Str(text) => parsed(meter, text)?,
        Timestamp(time) => time.as_second().into(),
        _ => return Err(INCONVERTIBLE),
    };
    T::try_from(wide).or(Err(INCONVERTIBLE))
}

pub fn to_int<'a>(meter: &mut Meter<'a>, args: &[Value<'a>]) -> Computed<'a> {
    whole(meter, args).map(Int)
}

pub fn to_uint<'a>(meter: &mut Meter<'a>, args: &[Value<'a>]) -> Computed<'a> {
    whole(meter, args).map(Uint)
}

pub fn to_double<'a>(meter: &mut Meter<'a>, args: &[Value<'a>]) -> Computed<'a> {
    match only(args)? {
        Int(n) => Ok(Double(n as f64)),
        Uint(n) => Ok(Double(n as f64)),
        Double(n) => Ok(Double(n)),
        Str(text) => parsed(meter, text).map(Double),
        _ => Err(INCONVERTIBLE),
    }
}

pub fn to_string<'a>(meter: &mut Meter<'a>, args: &[Value<'a>]) -> Computed<'a> {
    let text = match only(args)? {
        Str(text) => return Ok(Str(text)),
        value @ Bytes(bytes) => {
            meter.spend(value.bulk())?;
            return str::from_utf8(bytes).map(Str).or(Err(INCONVERTIBLE));
        }
        Bool(flag) => flag.to_string(),
        Int(n) => n.to_string(),
        Uint(n) => n.to_string(),
        Double(n) => n.to_string(),
        Timestamp(time) => time.to_string(),
        Duration(span) => format!("{}s", span.as_secs_f64()),
        _ => return Err(INCONVERTIBLE),
    };
    meter.text(&text)
}

pub fn to_bool<'a>(_: &mut Meter<'a>, args: &[Value<'a>]) -> Computed<'a> {
    match only(args)? {
        Bool(true) | Str("1" | "t" | "T" | "true" | "TRUE" | "True") => Ok(Bool(true)),
        Bool(false) | Str("0" | "f" | "F" | "false" | "FALSE" | "False") => Ok(Bool(false)),
        _ => Err(INCONVERTIBLE),
    }
}

pub fn to_bytes<'a>(_: &mut Meter<'a>, args: &[Value<'a>]) -> Computed<'a> {
    match only(args)? {
        Str(text) => Ok(Bytes(text.as_bytes())),
        bytes @ Bytes(_) => Ok(bytes),
        _ => Err(INCONVERTIBLE),
    }
}

pub fn to_timestamp<'a>(meter: &mut Meter<'a>, args: &[Value<'a>]) -> Computed<'a> {
    match only(args)? {
        Str(text) => parsed(meter, text).map(Timestamp),
        Int(seconds) => jiff::Timestamp::from_second(seconds).map(Timestamp).or(Err(INCONVERTIBLE)),
        time @ Timestamp(_) => Ok(time),
        _ => Err(INCONVERTIBLE),
    }
}

pub fn to_duration<'a>(_: &mut Meter<'a>, args: &[Value<'a>]) -> Computed<'a> {
    match only(args)? {
        Str(text) => crate::duration(text).map(Duration).ok_or(INCONVERTIBLE),
        span @ Duration(_) => Ok(span),
        _ => Err(INCONVERTIBLE),
    }
}

/// A part of a time in UTC or a given zone, or a duration in units of `millis` (0 if it has no such unit).
pub fn part<'a>(args: &[Value<'a>], millis: i128, of: fn(DateTime) -> i16) -> Computed<'a> {
    let (time, zone) = match *args {
        [Duration(span)] => {
            return span
                .as_millis()
                .checked_div(millis)
                .and_then(|n| n.try_into().ok())
                .map(Int)
                .ok_or(WRONG_TYPE);
        }
        [Timestamp(time)] => (time, Ok(TimeZone::UTC)),
        [Timestamp(time), Str(zone)] => (time, DateTimeParser::new().parse_time_zone(zone)),
        _ => return Err(WRONG_TYPE),
    };
    Ok(Int(of(zone.or(Err(Fault::Failed("a time zone is unknown")))?.to_datetime(time)).into()))
}
