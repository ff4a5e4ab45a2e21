//! Times are Unix milliseconds in code, and RFC 3339 in UTC wherever they are stored or sent.

use jiff::Timestamp;

pub const SECOND: i64 = 1000;
pub const MINUTE: i64 = 60 * SECOND;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

pub fn now() -> i64 {
    Timestamp::now().as_millisecond()
}

/// Always with three decimals, so that the texts sort as the times do.
pub fn format(millis: i64) -> String {
    Timestamp::from_millisecond(millis).map(|time| format!("{time:.3}")).unwrap_or_default()
}

pub fn parse(text: &str) -> Option<i64> {
    text.parse::<Timestamp>().ok().map(Timestamp::as_millisecond)
}

/// How long before `now` something was, for people: "5 min ago".
pub fn ago(millis: i64, now: i64) -> String {
    match now.saturating_sub(millis).max(0) {
        age if age < MINUTE => format!("{} s ago", age / SECOND),
        age if age < HOUR => format!("{} min ago", age / MINUTE),
        age if age < 2 * DAY => format!("{} h ago", age / HOUR),
        age => format!("{} days ago", age / DAY),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_seconds_keep_their_decimals_and_offsets_are_read() {
        assert_eq!(format(1_798_185_600_000), "2026-12-25T08:00:00.000Z");
        assert_eq!(parse("2026-12-25T09:00:00+01:00"), Some(1_798_185_600_000));
        assert_eq!(parse("yesterday"), None);
    }
}
