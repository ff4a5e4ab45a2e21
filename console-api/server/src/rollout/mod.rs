//! What each device is told to do: which bundle to run, which trial, and which rules to pause.
//!
//! All of it is one small document, read once for a batch of heartbeats, so that a device costs no query.

pub mod api;
pub mod halt;
pub mod pauses;
pub mod releases;
pub mod trials;
pub mod waiting;
pub mod waves;
pub mod weakening;

use axum::http::StatusCode;
use hookward_events::time::{self, SECOND};
use hookward_wire::device::HeartbeatReply;
use hookward_wire::rollout::{Overview, Pause, PausedRule};
use serde::{Deserialize, Serialize};

use crate::access::secret;
use crate::bundles::Published;
use crate::db::{Tx, args, settings};
use crate::fleet::facets::{self, Facet, Standings};
use crate::problem::{Problem, Result};

const PLAN: &str = "plan";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Plan {
    rollout: Option<waves::Progress>,
    pauses: Vec<Pause>,
    trial_serial: u64,
    trial_until: i64,
    release: hookward_wire::release::Offered,
}

impl Plan {
    fn parse(text: &str) -> Result<Self> {
        if text.is_empty() {
            Ok(Self::default())
        } else {
            serde_json::from_str(text).map_err(Problem::unavailable)
        }
    }

    fn load(tx: &Tx) -> Result<Self> {
        Self::parse(&settings::get::<String>(tx, PLAN)?)
    }

    /// Changes the plan, one replica at a time.
    fn change<T>(tx: &Tx, change: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let mut plan = Self::parse(&settings::take::<String>(tx, PLAN)?)?;
        let value = change(&mut plan)?;
        settings::set(tx, PLAN, serde_json::to_string(&plan).map_err(Problem::unavailable)?)?;
        Ok(value)
    }
}

fn conflict(message: impl Into<String>) -> Problem {
    Problem::new(StatusCode::CONFLICT, "rollout_conflict", message)
}

/// Refuses an action if its caller says that they were `shown` something other than what is there `now`.
fn check_shown<T: PartialEq + std::fmt::Display>(what: &str, shown: Option<T>, now: T) -> Result<()> {
    match shown {
        Some(shown) if shown != now => Err(conflict(format!(
            "Nothing was done, since this has changed after you looked: {what} is {now}, not {shown}. Look again."
        ))),
        _ => Ok(()),
    }
}

/// A device, as far as it decides what the device is told.
pub struct Asker<'a> {
    pub device_id: &'a str,
    pub groups: &'a [String],
    /// The bundles that it runs or has refused.
    pub has: &'a [u64],
}

#[derive(Default, PartialEq)]
pub struct Directions {
    published: u64,
    plan: Plan,
}

impl Directions {
    pub fn load(tx: &Tx) -> Result<Self> {
        // In this order: seeing a waved bundle published, but not yet its waves, would send it to everyone.
        let published = Published::load(tx)?.serial;
        Ok(Self { published, plan: Plan::load(tx)? })
    }

    /// The part of a heartbeat's reply that directs the device.
    pub fn reply(&self, asker: &Asker, now: i64) -> HeartbeatReply {
        let Plan { rollout, pauses, trial_serial, trial_until, release } = &self.plan;
        let bundle_serial =
            rollout.as_ref().and_then(|progress| progress.serial_for(asker)).unwrap_or(self.published);
        let own: Vec<_> = pauses
            .iter()
            .filter(|pause| pause.device_id.is_empty() || pause.device_id == asker.device_id)
            .collect();
        let running = |pause: &&Pause| {
            let seconds = u64::try_from((pause.until - now) / SECOND).ok().filter(|seconds| *seconds > 0)?;
            Some(PausedRule { rule_id: pause.rule_id.clone(), user: pause.user.clone(), seconds })
        };
        HeartbeatReply {
            bundle_serial,
            trial_serial: if now < *trial_until { *trial_serial } else { 0 },
            pauses: own.iter().filter_map(running).collect(),
            // Of nothing that time alone changes: the device sees to the end of a pause by itself.
            wait_ticket: secret::short_hash(&(bundle_serial, trial_serial, &own), 16),
            releases: releases::offers_for(release, asker),
            ..HeartbeatReply::default()
        }
    }
}

/// How many devices run a bundle, and how many refused it.
fn uptake(tx: &Tx, serial: u64) -> Result<(i64, i64)> {
    let sql =
        "SELECT CAST(COALESCE(SUM(count), 0) AS BIGINT) FROM tallies WHERE kind = 'refusal' AND name = $1";
    let refused = tx.one(sql, args![serial.to_string()])?.unwrap_or(0);
    Ok((facets::count(tx, Facet::new("bundle", serial, "").id())?, refused))
}

pub fn overview(tx: &Tx) -> Result<Overview> {
    let Directions { published, plan: Plan { rollout, mut pauses, .. } } = Directions::load(tx)?;
    let (running, refused) = if published == 0 { (0, 0) } else { uptake(tx, published)? };
    pauses.retain(|pause| pause.until > time::now());
    let devices = Standings::load(tx)?.counted();
    let rollout = rollout.map(|progress| progress.rollout);
    Ok(Overview { serial: published, devices, running, refused, rollout, pauses })
}
