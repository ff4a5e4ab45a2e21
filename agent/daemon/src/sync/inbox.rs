//! The console's latest directions: which bundle, pauses, trial and release the device is due.

use std::ops::Range;
use std::time::Instant;

use hookward_wire::device::HeartbeatReply;
use hookward_wire::release::Offer;
use hookward_wire::rollout::Wait;
use url::Url;

#[derive(Default)]
pub struct Inbox {
    latest: Option<Received>,
    pub is_unread: bool,
    /// The long poll that they invited.
    pub invitation: Option<Wait>,
}

struct Received {
    console: Url,
    reply: HeartbeatReply,
    /// From asking to hearing.
    exchange: Range<Instant>,
}

impl Inbox {
    /// Two requests may be under way at once. An older reply that arrives last is dropped: it would name an older
    /// bundle, which the device would then report as refused.
    pub fn put(&mut self, console: &Url, reply: HeartbeatReply, exchange: Range<Instant>) {
        let is_overtaken = self
            .latest_from(console)
            .is_some_and(|latest| exchange.start < latest.exchange.end && reply.time < latest.reply.time);
        if !is_overtaken {
            self.latest = Some(Received { console: console.clone(), reply, exchange });
            self.is_unread = true;
        }
    }

    fn latest_from(&self, console: &Url) -> Option<&Received> {
        self.latest.as_ref().filter(|latest| latest.console == *console)
    }

    /// The directions, with each pause shortened by the time since they came.
    pub fn read(&mut self, console: &Url, now: Instant) -> Option<HeartbeatReply> {
        self.is_unread = false;
        let latest = self.latest_from(console)?;
        let age = now.saturating_duration_since(latest.exchange.end).as_secs();
        let mut reply = latest.reply.clone();
        for pause in &mut reply.pauses {
            pause.seconds = pause.seconds.saturating_sub(age);
        }
        Some(reply)
    }

    pub fn epoch(&self, console: &Url) -> Option<String> {
        self.latest_from(console).map(|latest| latest.reply.epoch.clone())
    }

    /// 0 if there is none.
    pub fn trial_serial(&self, console: &Url) -> u64 {
        self.latest_from(console).map_or(0, |latest| latest.reply.trial_serial)
    }

    pub fn hunts(&self, console: &Url) -> Vec<String> {
        self.latest_from(console).map(|latest| latest.reply.hunts.clone()).unwrap_or_default()
    }

    /// 0 if the console has not said.
    pub fn interval_seconds(&self) -> u64 {
        self.latest.as_ref().map_or(0, |latest| latest.reply.interval_seconds)
    }

    /// `None` if the console has not said.
    pub fn offers(&self) -> Option<Vec<Offer>> {
        self.latest.as_ref().map(|latest| latest.reply.releases.clone())
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use hookward_wire::rollout::PausedRule;

    use super::*;

    fn console() -> Url {
        "https://console.example.invalid".parse().unwrap()
    }

    #[test]
    fn a_slow_reply_does_not_undo_a_newer_one_but_a_clock_that_was_set_back_is_followed() {
        let start = Instant::now();
        let mut inbox = Inbox::default();
        let mut put = |bundle_serial, time, seconds: Range<u64>| {
            let exchange =
                start + Duration::from_secs(seconds.start)..start + Duration::from_secs(seconds.end);
            inbox.put(
                &console(),
                HeartbeatReply { bundle_serial, time, ..HeartbeatReply::default() },
                exchange,
            );
            inbox.read(&console(), start).unwrap().bundle_serial
        };
        assert_eq!(put(2, 5000, 4..6), 2);
        assert_eq!(put(1, 1000, 0..40), 2);
        assert_eq!(put(3, 10, 50..51), 3);
    }

    #[test]
    fn directions_that_are_followed_late_pause_no_longer_and_hold_for_one_console() {
        let start = Instant::now();
        let pauses = vec![PausedRule { seconds: 60, ..PausedRule::default() }];
        let mut inbox = Inbox::default();
        inbox.put(&console(), HeartbeatReply { pauses, ..HeartbeatReply::default() }, start..start);
        assert_eq!(inbox.read(&console(), start + Duration::from_secs(45)).unwrap().pauses[0].seconds, 15);
        assert!(inbox.read(&"https://other.example.invalid".parse().unwrap(), start).is_none());
    }
}
