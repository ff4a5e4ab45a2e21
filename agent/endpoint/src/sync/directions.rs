//! Learning from the console which bundle, pauses, trial and release the device is due, and following that.
//!
//! The reply to a heartbeat says it. When none comes, or a long poll tells of a change, the device asks by itself.

use std::ops::Range;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use hookward_client::{Console, Failure};
use hookward_events::time;
use hookward_policies::bundle;
use hookward_wire::VERSION;
use hookward_wire::device::{self, AskDirections, HeartbeatReply, RefusedBundle};
use hookward_wire::release::Offer;
use hookward_wire::rollout::{WAIT, Wait, Waited};
use url::Url;

use super::{Link, PULL};
use crate::endpoint::Endpoint;
use crate::policy::InForce;
use crate::{lock, probation};

/// What to do when the console still offers a bundle that the device has refused.
#[derive(Clone, Copy, PartialEq)]
pub enum RefusedBefore {
    /// The settings may have changed, or a person has asked.
    FetchAgain,
    Skip,
}

/// The console's latest directions.
#[derive(Default)]
pub struct Inbox {
    latest: Option<Received>,
    is_unread: bool,
    /// The long poll that they invited.
    invitation: Option<Wait>,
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
    pub(super) fn put(&mut self, console: &Url, reply: HeartbeatReply, exchange: Range<Instant>) {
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
    fn read(&mut self, console: &Url, now: Instant) -> Option<HeartbeatReply> {
        self.is_unread = false;
        let latest = self.latest_from(console)?;
        let age = now.saturating_duration_since(latest.exchange.end).as_secs();
        let mut reply = latest.reply.clone();
        for pause in &mut reply.pauses {
            pause.seconds = pause.seconds.saturating_sub(age);
        }
        Some(reply)
    }

    pub(super) fn epoch(&self, console: &Url) -> Option<String> {
        self.latest_from(console).map(|latest| latest.reply.epoch.clone())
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

impl Endpoint {
    /// Follows the latest directions, and asks for new ones first if it has followed those already.
    pub fn pull(&self, console: &Console, refused_before: RefusedBefore) -> Result<()> {
        let _turn = self.state.take_turn("pull");
        let pulled = self.ask_and_follow(console, refused_before).context("cannot pull the policy");
        match &pulled {
            Ok(()) => self.set_error(PULL, None),
            Err(error) => self.note_failure(PULL, error),
        }
        pulled
    }

    fn ask_and_follow(&self, console: &Console, refused_before: RefusedBefore) -> Result<()> {
        let has_unread = lock(&self.inbox).is_unread;
        let asked = if has_unread { Ok(()) } else { self.ask_directions(console) };
        match asked {
            Ok(()) => self.follow_directions(console, refused_before).map(|()| {
                self.update_health(|health| health.last_sync = Some(time::format(time::now())));
            }),
            // The first release's console directs only in reply to a heartbeat, so the last of those stands.
            Err(error) if Failure::of(&error) == Failure::NotFound => {
                self.follow_directions(console, refused_before)
            }
            Err(error) => Err(error),
        }
    }

    pub fn ask_directions(&self, console: &Console) -> Result<()> {
        let asked_at = Instant::now();
        let question = AskDirections {
            version: VERSION,
            groups: self.settings().groups.clone(),
            has: self.known_bundles(),
        };
        let reply =
            self.request(console, |link| console.post(device::DIRECTIONS, &link.credential, &question))?;
        lock(&self.inbox).put(&console.url, reply, asked_at..Instant::now());
        Ok(())
    }

    /// The bundles that the device runs or has refused.
    fn known_bundles(&self) -> Vec<u64> {
        vec![
            self.in_force().policy.serial(),
            self.health().refused_bundle.map_or(0, |refused| refused.serial),
        ]
    }

    fn follow_directions(&self, console: &Console, refused_before: RefusedBefore) -> Result<()> {
        let Some(directions) = lock(&self.inbox).read(&console.url, Instant::now()) else { return Ok(()) };
        let pulled = self.link(console.clone())?.pull_bundle(directions.bundle_serial, refused_before);
        self.report("pauses", self.pause_rules(&directions.pauses));
        let wait = Wait {
            version: VERSION,
            ticket: directions.wait_ticket,
            groups: self.settings().groups.clone(),
            has: self.known_bundles(),
        };
        lock(&self.inbox).invitation = (!wait.ticket.is_empty()).then_some(wait);
        pulled
    }

    pub fn run_trial(&self, console: &Console) {
        let _turn = self.state.take_turn("trial");
        let serial =
            lock(&self.inbox).latest_from(&console.url).map_or(0, |latest| latest.reply.trial_serial);
        let ran = self.link(console.clone()).and_then(|link| link.run_trial(serial));
        self.report("trial", ran.context("cannot run the console's trial"));
    }

    /// Waits on the console for a push, a trial or a pause, and gives whether there is one. After any failure there
    /// is no more waiting until new directions have been followed.
    pub fn wait_for_news(&self, console: &Console) -> bool {
        let Some(wait) = lock(&self.inbox).invitation.clone() else { return false };
        let waited = self.link(console.clone()).and_then(|link| console.post(WAIT, &link.credential, &wait));
        if matches!(waited, Ok(Waited { changed: false, full: false })) {
            return false;
        }
        // Directions that came meanwhile have brought a new ticket, and whatever was news.
        let is_latest = lock(&self.inbox).invitation.take_if(|latest| latest.ticket == wait.ticket).is_some();
        is_latest && waited.is_ok_and(|waited| waited.changed)
    }
}

impl Link<'_> {
    fn pull_bundle(&self, serial: u64, refused_before: RefusedBefore) -> Result<()> {
        let endpoint = self.endpoint;
        let was_refused = endpoint.health().refused_bundle.is_some_and(|refused| refused.serial == serial);
        let refused = if serial == 0 || serial == endpoint.in_force().policy.serial() {
            None
        } else if was_refused && refused_before == RefusedBefore::Skip {
            return Ok(());
        } else {
            let bytes = self.console.get(&format!("{}/{serial}", device::BUNDLES), &self.credential)?;
            self.take_bundle(serial, &bytes)?
        };
        endpoint.update_health(|health| health.refused_bundle = refused);
        Ok(())
    }

    /// Puts a bundle in force, or gives why it is refused.
    fn take_bundle(&self, serial: u64, bytes: &[u8]) -> Result<Option<RefusedBundle>> {
        let endpoint = self.endpoint;
        let facts = endpoint.facts();
        let verify = || {
            let bundle = bundle::accept(bytes, &endpoint.settings().trust()?, endpoint.in_force().bundle())?;
            InForce::from_bundle(bundle, &facts.device())
        };
        let new = match verify() {
            Ok(new) => new,
            Err(cause) => {
                log::error!("bundle {serial} was refused: {cause:#}");
                return Ok(Some(RefusedBundle { serial, reason: format!("{cause:#}") }));
            }
        };
        // Only a daemon can hold a policy that is not saved.
        ensure!(
            endpoint.is_daemon || probation::may_save(&new, &endpoint.state),
            "bundle {serial} waits until the update is past probation. Start the daemon"
        );
        log::info!("bundle {} is in force", new.policy.serial());
        endpoint.adopt(new);
        if endpoint.facts() != facts {
            // The settings changed while the bundle was compiled for the old ones.
            endpoint.reload();
        }
        Ok(None)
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
