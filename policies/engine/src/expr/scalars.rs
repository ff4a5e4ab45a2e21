//! Comparison, arithmetic and conversions.

use std::cmp::Ordering;

use super::times;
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
            times::timestamp(time.checked_add(span).ok())
        }
        [Duration(a), Duration(b)] => times::duration(a.checked_add(b)),
        _ => arithmetic(args, i128::checked_add, |a, b| a + b),
    }
}

pub fn subtract<'a>(_: &mut Meter<'a>, args: &[Value<'a>]) -> Computed<'a> {
    match *args {
        [Timestamp(a), Timestamp(b)] => times::duration(Some(a.duration_since(b))),
        [Timestamp(time), Duration(span)] => times::timestamp(time.checked_sub(span).ok()),
        [Duration(a), Duration(b)] => times::duration(a.checked_sub(b)),
        _ => arithmetic(args, i128::checked_sub, |a, b| a - b),
    }
}

pub fn remainder<'a>(_: &mut Meter<'a>, args: &[Value<'a>]) -> Computed<'a> {
    match *args {
        [Int(a), Int(b)] => a.checked_rem(b).map(Int).ok_or(OVERFLOW),
        [Uint(a), Uint(b)] => a.checked_rem(b).map(Uint).ok_or(OVERFLOW),
        _ => Err(WRONG_TYPE),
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
        // CEL leaves out the least integer, since the doubles on both sides of it round to it.
        Double(n) if n.is_finite() && n > i64::MIN as f64 => n as i128,
        Str(text) => parsed(meter, text)?,
        _ => return Err(INCONVERTIBLE),
    };
    T::try_from(wide).or(Err(INCONVERTIBLE))
}

pub fn to_int<'a>(meter: &mut Meter<'a>, args: &[Value<'a>]) -> Computed<'a> {
    match only(args)? {
        Timestamp(time) => Ok(Int(times::unix_seconds(time))),
        _ => whole(meter, args).map(Int),
    }
}

pub fn to_uint<'a>(meter: &mut Meter<'a>, args: &[Value<'a>]) -> Computed<'a> {
    match only(args)? {
        Double(n) if n < 0.0 => Err(INCONVERTIBLE),
        Str(text) if text.starts_with(['-', '+']) => Err(INCONVERTIBLE),
        _ => whole(meter, args).map(Uint),
    }
}

pub fn to_double<'a>(meter: &mut Meter<'a>, args: &[Value<'a>]) -> Computed<'a> {
    match only(args)? {
        Int(n) => Ok(Double(n as f64)),
        Uint(n) => Ok(Double(n as f64)),
        Double(n) => Ok(Double(n)),
        Str(text) => match parsed::<f64>(meter, text)? {
            too_large if too_large.is_infinite() && text.contains(|c: char| c.is_ascii_digit()) => {
                Err(INCONVERTIBLE)
            }
            n => Ok(Double(n)),
        },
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
        Timestamp(time) => format!("{time}Z"),
        Duration(span) => times::seconds_text(span),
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
