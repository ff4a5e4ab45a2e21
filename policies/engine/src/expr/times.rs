//! Timestamps and durations. CEL takes fewer spellings, and a narrower range, than the library does.

use jiff::SignedDuration;
use jiff::civil::{self, DateTime};
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::Offset;

use super::scalars::only;
use super::value::Value::{Duration, Int, Str, Timestamp};
use super::value::{Computed, Fault, Meter, Value, WRONG_TYPE};

const EPOCH: DateTime = civil::date(1970, 1, 1).at(0, 0, 0, 0);
const NANOS_PER_SECOND: i128 = 1_000_000_000;
/// Each with its length in nanoseconds.
const UNITS: [(&str, i128); 8] = [
    ("h", 3600 * NANOS_PER_SECOND),
    ("m", 60 * NANOS_PER_SECOND),
    ("s", NANOS_PER_SECOND),
    ("ms", 1_000_000),
    ("us", 1000),
    ("\u{b5}s", 1000),
    ("\u{3bc}s", 1000),
    ("ns", 1),
];

/// `None` is a time that overflowed.
pub fn timestamp<'a>(time: Option<DateTime>) -> Computed<'a> {
    time.filter(|time| time.year() >= 1)
        .map(Timestamp)
        .ok_or(Fault::Failed("a timestamp must be in the years 1 to 9999"))
}

/// `None` is a length that overflowed.
pub fn duration<'a>(span: Option<SignedDuration>) -> Computed<'a> {
    span.filter(|span| i64::try_from(span.as_nanos()).is_ok())
        .map(Duration)
        .ok_or(Fault::Failed("a duration must be within 292 years"))
}

pub fn unix_seconds(time: DateTime) -> i64 {
    time.duration_since(EPOCH).as_nanos().div_euclid(NANOS_PER_SECOND) as i64
}

/// As `string` gives it: `90s`, or `-0.5s`.
pub fn seconds_text(span: SignedDuration) -> String {
    let sign = if span.is_negative() { "-" } else { "" };
    let seconds = format!("{}.{:09}", span.as_secs().unsigned_abs(), span.subsec_nanos().unsigned_abs());
    format!("{sign}{}s", seconds.trim_end_matches('0').trim_end_matches('.'))
}

pub fn to_timestamp<'a>(meter: &mut Meter<'a>, args: &[Value<'a>]) -> Computed<'a> {
    match only(args)? {
        Str(text) => {
            meter.spend(text.len() / 4)?;
            let malformed = Fault::Failed("a timestamp is written like \"2027-03-01T09:00:00Z\"");
            let (local, offset) = parse_timestamp(text).ok_or(malformed)?;
            timestamp(local.checked_sub(offset).ok())
        }
        Int(seconds) => timestamp(EPOCH.checked_add(SignedDuration::from_secs(seconds)).ok()),
        time @ Timestamp(_) => Ok(time),
        _ => Err(WRONG_TYPE),
    }
}

/// RFC 3339, as the local time and how far it is ahead of UTC.
fn parse_timestamp(text: &str) -> Option<(DateTime, SignedDuration)> {
    let (local, offset) = match text.strip_suffix('Z') {
        Some(local) => (local, SignedDuration::ZERO),
        None => {
            let (local, offset) = text.split_at_checked(text.rfind(['+', '-'])?)?;
            (local, parse_offset(offset)?)
        }
    };
    let (seconds, fraction) = local.split_once('.').unwrap_or((local, "0"));
    // The library would take a leap second for the one before it.
    let is_well_formed = has_shape(seconds, "0000-00-00T00:00:00")
        && !seconds.ends_with("60")
        && !fraction.is_empty()
        && fraction.bytes().all(|byte| byte.is_ascii_digit());
    if !is_well_formed {
        return None;
    }
    let to_nanoseconds = local.get(..seconds.len() + ".123456789".len()).unwrap_or(local);
    Some((to_nanoseconds.parse().ok()?, offset))
}

/// `+02:00`, `-02:00` or `02:00`.
fn parse_offset(text: &str) -> Option<SignedDuration> {
    let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
    if !has_shape(digits, "00:00") {
        return None;
    }
    let (hours, minutes) = digits.split_once(':')?;
    let hours = hours.parse::<i64>().ok().filter(|hours| *hours < 24)?;
    let minutes = minutes.parse::<i64>().ok().filter(|minutes| *minutes < 60)?;
    let offset = SignedDuration::from_mins(60 * hours + minutes);
    Some(if text.starts_with('-') { -offset } else { offset })
}

/// A `0` in `shape` stands for any digit.
fn has_shape(text: &str, shape: &str) -> bool {
    let fits = |(own, wanted): (u8, u8)| own == wanted || (wanted == b'0' && own.is_ascii_digit());
    text.len() == shape.len() && text.bytes().zip(shape.bytes()).all(fits)
}

pub fn to_duration<'a>(meter: &mut Meter<'a>, args: &[Value<'a>]) -> Computed<'a> {
    match only(args)? {
        Str(text) => {
            meter.spend(text.len() / 4)?;
            let malformed =
                Fault::Failed("a duration is written like \"90s\" or \"1h30m\", in h, m, s, ms, us or ns");
            let nanos = parse_duration(text).ok_or(malformed)?;
            duration(i64::try_from(nanos).ok().map(SignedDuration::from_nanos))
        }
        span @ Duration(_) => Ok(span),
        _ => Err(WRONG_TYPE),
    }
}

/// A sign, and then numbers that each have a unit. Gives nanoseconds.
fn parse_duration(text: &str) -> Option<i128> {
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    if rest == "0" {
        return Some(0);
    }
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut nanos = 0i128;
    loop {
        let (number, after) = rest.split_at(rest.find(|c| !is_numeric(c))?);
        let (unit, after) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        let (_, unit_nanos) = UNITS.iter().find(|(name, _)| *name == unit)?;
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        // Further digits are far less than a nanosecond.
        let fraction = fraction.get(..18).unwrap_or(fraction);
        let digits: i128 = [whole, fraction].concat().parse().ok()?;
        nanos = nanos.checked_add(digits.checked_mul(*unit_nanos)? / 10i128.pow(fraction.len() as u32))?;
        rest = after;
        if rest.is_empty() {
            return Some(if text.starts_with('-') { -nanos } else { nanos });
        }
    }
}

/// A part of a time in UTC or a given zone, or a duration in units of `millis` (0 if it has no such unit).
pub fn part<'a>(args: &[Value<'a>], millis: i128, of: fn(DateTime) -> i16) -> Computed<'a> {
    let time = match *args {
        [Duration(span)] => {
            return span
                .as_millis()
                .checked_div(millis)
                .and_then(|n| n.try_into().ok())
                .map(Int)
                .ok_or(WRONG_TYPE);
        }
        [Timestamp(time)] => time,
        [Timestamp(time), Str(zone)] => in_zone(time, zone).ok_or(Fault::Failed("a time zone is unknown"))?,
        _ => return Err(WRONG_TYPE),
    };
    Ok(Int(of(time).into()))
}

fn in_zone(time: DateTime, zone: &str) -> Option<DateTime> {
    let offset = parse_offset(zone).or_else(|| {
        let instant = Offset::UTC.to_timestamp(time).unwrap_or(jiff::Timestamp::MAX);
        let offset = DateTimeParser::new().parse_time_zone(zone).ok()?.to_offset(instant);
        Some(SignedDuration::from_secs(offset.seconds().into()))
    })?;
    time.checked_add(offset).ok()
}
