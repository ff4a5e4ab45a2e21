//! Following the console's directions: taking the bundle that is due, and pausing rules.
//!
//! The reply to a heartbeat brings the directions. When none comes, or a long poll tells of a change, the device asks.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use hookward_client::Failure;
use hookward_events::time;
use hookward_policies::bundle;
use hookward_wire::VERSION;
use hookward_wire::device::{AskDirections, RefusedBundle};
use hookward_wire::rollout::{Wait, Waited};

use super::api::ConsoleApi;
use super::inbox::Inbox;
use super::link::ConsoleLink;
use crate::health::Part;
use crate::lock;
use crate::policy::files;
use crate::state::Role;

/// What to do when the console still offers a bundle that the device has refused.
#[derive(Clone, Copy, PartialEq)]
pub enum RefusedBefore {
    /// The settings may have changed, or a person has asked.
    FetchAgain,
    Skip,
}

pub struct Puller {
    pub link: Arc<ConsoleLink>,
    pub inbox: Arc<Mutex<Inbox>>,
    pub role: Role,
}

impl Puller {
    /// Follows the latest directions, and asks for new ones first if it has followed those already.
    pub fn pull(&self, console: &dyn ConsoleApi, refused_before: RefusedBefore) -> Result<()> {
        let _turn = self.link.state.take_turn("pull");
        let pulled = self.ask_and_follow(console, refused_before).context("cannot pull the policy");
        match &pulled {
            Ok(()) => self.link.health.set_error(Part::Pull, None),
            Err(error) => self.link.note_failure(Part::Pull, error),
        }
        pulled
    }

    fn ask_and_follow(&self, console: &dyn ConsoleApi, refused_before: RefusedBefore) -> Result<()> {
        let has_unread = lock(&self.inbox).is_unread;
        let asked = if has_unread { Ok(()) } else { self.ask_directions(console) };
        match asked {
            Ok(()) => {
                self.follow_directions(console, refused_before)?;
                self.link.health.update(|report| report.last_sync = Some(time::format(time::now())));
                Ok(())
            }
            // The first release's console directs only in reply to a heartbeat, so the last of those stands.
            Err(error) if Failure::of(&error) == Failure::NotFound => {
                self.follow_directions(console, refused_before)
            }
            Err(error) => Err(error),
        }
    }

    pub fn ask_directions(&self, console: &dyn ConsoleApi) -> Result<()> {
        let asked_at = Instant::now();
        let groups = self.link.policy.settings().groups.clone();
        let question = AskDirections { version: VERSION, groups, has: self.known_bundles() };
        let reply = self.link.request(console, |credential| console.directions(credential, &question))?;
        lock(&self.inbox).put(console.url(), reply, asked_at..Instant::now());
        Ok(())
    }

    /// Waits on the console for a push, a trial or a pause, and gives whether there is one. After any failure there
    /// is no more waiting until new directions have been followed.
    pub fn wait_for_news(&self, console: &dyn ConsoleApi) -> bool {
        let Some(wait) = lock(&self.inbox).invitation.clone() else { return false };
        let waited = self.link.credential(console).and_then(|credential| console.wait(&credential, &wait));
        if matches!(waited, Ok(Waited { changed: false, full: false })) {
            return false;
        }
        // Directions that came meanwhile have brought a new ticket, and whatever was news.
        let is_latest = lock(&self.inbox).invitation.take_if(|latest| latest.ticket == wait.ticket).is_some();
        is_latest && waited.is_ok_and(|waited| waited.changed)
    }

    /// The bundles that the device runs or has refused.
    fn known_bundles(&self) -> Vec<u64> {
        vec![self.link.policy.in_force().policy.serial(), self.refused_serial().unwrap_or(0)]
    }

    fn refused_serial(&self) -> Option<u64> {
        self.link.health.report().refused_bundle.map(|refused| refused.serial)
    }

    fn follow_directions(&self, console: &dyn ConsoleApi, refused_before: RefusedBefore) -> Result<()> {
        let Some(directions) = lock(&self.inbox).read(console.url(), Instant::now()) else { return Ok(()) };
        let pulled = self.pull_bundle(console, directions.bundle_serial, refused_before);
        self.link.health.note(Part::Pauses, self.link.policy.pause_rules(&directions.pauses));
        let wait = Wait {
            version: VERSION,
            ticket: directions.wait_ticket,
            groups: self.link.policy.settings().groups.clone(),
            has: self.known_bundles(),
        };
        lock(&self.inbox).invitation = (!wait.ticket.is_empty()).then_some(wait);
        pulled
    }

    fn pull_bundle(
        &self,
        console: &dyn ConsoleApi,
        serial: u64,
        refused_before: RefusedBefore,
    ) -> Result<()> {
        let refused = if serial == 0 || serial == self.link.policy.in_force().policy.serial() {
            None
        } else if self.refused_serial() == Some(serial) && refused_before == RefusedBefore::Skip {
            return Ok(());
        } else {
            let bytes = console.bundle(&self.link.credential(console)?, serial)?;
            self.take_bundle(serial, &bytes)?
        };
        self.link.health.update(|report| report.refused_bundle = refused);
        Ok(())
    }

    /// Puts a bundle in force, or gives why it is refused.
    fn take_bundle(&self, serial: u64, bytes: &[u8]) -> Result<Option<RefusedBundle>> {
        let policy = &self.link.policy;
        let facts = policy.facts();
        let verify = || {
            let bundle = bundle::accept(bytes, &policy.settings().trust()?, policy.in_force().bundle())?;
            files::from_bundle(bundle, &facts.device())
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
            self.role == Role::Daemon || files::may_save(&new, &self.link.state),
            "bundle {serial} waits until the update is past probation. Start the daemon"
        );
        log::info!("bundle {} is in force", new.policy.serial());
        policy.adopt(new);
        if policy.facts() != facts {
            // The settings changed while the bundle was compiled for the old ones.
            policy.reload();
        }
        Ok(None)
    }
}
