//! The `Retry-After` header, for devices and for the console's outputs.

use std::time::{Duration, SystemTime};

/// How long a reply asks its client to wait. `value` is a number of seconds or an HTTP date. A date counts from the
/// reply's own `Date` header where it has one, since the two clocks may disagree, and otherwise from `now`.
pub fn retry_after(value: &str, date_header: Option<&str>, now: SystemTime) -> Option<Duration> {
    if let Ok(seconds) = value.trim().parse() {
        return Some(Duration::from_secs(seconds));
    }
    let until = httpdate::parse_http_date(value).ok()?;
    let sent = date_header.and_then(|date| httpdate::parse_http_date(date).ok()).unwrap_or(now);
    Some(until.duration_since(sent).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The wait in seconds, at noon on 1 March 2026.
    fn wait(value: &str, date_header: Option<&str>) -> Option<u64> {
        let now = SystemTime::UNIX_EPOCH + Duration::from_secs(1_772_366_400);
        retry_after(value, date_header, now).map(|wait| wait.as_secs())
    }

    #[test]
    fn seconds_and_each_form_of_date_give_the_same_wait() {
        for value in [
            " 90",
            "Sun, 01 Mar 2026 12:01:30 GMT",
            "Sunday, 01-Mar-26 12:01:30 GMT",
            "Sun Mar  1 12:01:30 2026",
        ] {
            assert_eq!(wait(value, None), Some(90), "{value}");
        }
        assert_eq!(wait("Sun, 01 Mar 2026 11:00:00 GMT", None), Some(0));
        assert_eq!(wait("soon", None), None);
    }

    #[test]
    fn a_date_counts_by_the_senders_clock() {
        assert_eq!(wait("Mon, 02 Mar 2026 00:00:20 GMT", Some("Mon, 02 Mar 2026 00:00:00 GMT")), Some(20));
    }
}
