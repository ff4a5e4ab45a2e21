//! Telling the console how the device stands.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use anyhow::{Context, Result};
use hookward_client::Failure;
use hookward_events::{Coverage, time};
use hookward_store::{Owed, Recorder};
use hookward_wire::VERSION;
use hookward_wire::budget::HEARTBEAT_BUDGET;
use hookward_wire::device::{Heartbeat, HeartbeatReply, Inventory, McpServer, PolicyState, Trail};

use super::api::ConsoleApi;
use super::inbox::Inbox;
use super::link::ConsoleLink;
use crate::health::Part;
use crate::lock;
use crate::mcp::Inventoried;

/// The `sequence` of the last heartbeat that the console acknowledged.
const REPORTED: &str = "reported through";
/// For when a proxy or a slow link does not let the whole heartbeat through.
const SMALL_BUDGET: usize = 16 * 1024;

/// The agents on the machine, as sync needs them.
pub(crate) trait Agents: Send + Sync {
    fn coverage(&self) -> Vec<Coverage>;
    fn mcp_servers(&self) -> Inventoried;
    /// `None` until the homes have been scanned.
    fn inventory(&self) -> Option<Inventory>;
    /// Brings the hooks in line with a new bundle, so that the heartbeat which names it shows them as they then are.
    fn follow_policy(&self);
}

pub struct Heartbeats {
    pub link: Arc<ConsoleLink>,
    pub inbox: Arc<Mutex<Inbox>>,
    pub recorder: Arc<Recorder>,
    pub agents: Arc<dyn Agents>,
    /// Tells this run of the daemon from that of a clone. `None` without a daemon.
    pub run_id: Option<String>,
}

/// How far the chain of records has come.
pub(crate) fn trail(recorder: &Recorder, owed: Owed) -> hookward_store::Result<Trail> {
    recorder.read(|store| {
        let head = store.head()?;
        let reported: i64 = store.note(REPORTED)?.unwrap_or(0);
        Ok(Trail {
            epoch: store.epoch()?,
            sequence: head.sequence.unsigned_abs(),
            head: hex::encode(head.chain),
            earlier_sequence: reported.unsigned_abs(),
            earlier_head: store.chain_at(reported)?.map(hex::encode).unwrap_or_default(),
            answers_checks: true,
            pending: store.pending(owed)?,
            lost: store.usage()?.iter().map(|usage| usage.tally.losses.unsigned_abs()).sum(),
        })
    })
}

impl Heartbeats {
    /// Enrols if need be. The reply goes to the inbox.
    pub fn send(&self, console: &dyn ConsoleApi) -> Result<()> {
        // Heartbeats that overtook each other would make the chain seem to go back.
        let _turn = self.link.state.take_turn("sync");
        let sent = self.link.request(console, |credential| self.exchange(console, credential));
        let sent = sent.with_context(|| self.link.cannot_sync());
        self.link.health.set_error(Part::Heartbeat, sent.as_ref().err().map(|error| format!("{error:#}")));
        sent
    }

    fn exchange(&self, console: &dyn ConsoleApi, credential: &str) -> Result<()> {
        let mut heartbeat = self.gather()?;
        let inventory = self.agents.inventory();
        heartbeat.inventory_digest = inventory.as_ref().map(|own| own.digest.clone()).unwrap_or_default();
        let reported_before = heartbeat.trail.earlier_sequence;
        let reply = self.post_within_budget(console, credential, &mut heartbeat)?;
        if let Ok(asked @ 1..) = i64::try_from(reply.trail_check) {
            let chain = self.recorder.read(|store| store.chain_at(asked))?;
            heartbeat.trail.earlier_sequence = reply.trail_check;
            heartbeat.trail.earlier_head = chain.map(hex::encode).unwrap_or_default();
            self.post(console, credential, &mut heartbeat)?;
        }
        if heartbeat.trail.sequence != reported_before {
            // Without the note, the console asks for the chain's value again.
            let _ = self.recorder.set_note(REPORTED, &heartbeat.trail.sequence);
        }
        // If this fails, the console asks again with its next reply.
        let wanted = inventory.filter(|_| reply.wants_inventory);
        let sent = wanted.map_or(Ok(()), |inventory| console.inventory(credential, &inventory));
        self.link.health.note(Part::Inventory, sent.context("cannot send the inventory"));
        Ok(())
    }

    fn gather(&self) -> Result<Heartbeat> {
        let ConsoleLink { policy, health, .. } = &*self.link;
        let mut coverage = self.agents.coverage();
        let inventory = self.agents.mcp_servers();
        drop_tools_of_servers(&mut coverage, &inventory.servers);
        // The head that the console is told must outlive a power cut, or the chain would seem to go back.
        let trail =
            trail(&self.recorder, policy.owed()).and_then(|trail| self.recorder.flush().map(|()| trail));
        let trail = health.note(Part::Store, trail);
        let settings = policy.settings();
        let in_force = policy.in_force();
        let mut health = health.report();
        // If this heartbeat arrives, the console can be reached.
        health.take_error(Part::Heartbeat);
        Ok(Heartbeat {
            version: VERSION,
            machine: self.link.machine(),
            run_id: self.run_id.clone().unwrap_or_default(),
            sent_at: time::now(),
            errors: health.errors(),
            policy: PolicyState {
                bundle_serial: in_force.policy.serial(),
                verified: health.bundle_verified,
                mode: in_force.policy.settings().mode.to_string(),
                trusted_keys: settings.trust()?.keys.iter().map(ToString::to_string).collect(),
                min_serial: settings.min_serial,
                report_only: settings.report_only,
                refused: health.refused_bundle,
            },
            coverage,
            mcp_servers: inventory.servers,
            inventory_digest: String::new(),
            trail: trail.unwrap_or_default(),
            left_out: inventory.left_out,
        })
    }

    fn post_within_budget(
        &self,
        console: &dyn ConsoleApi,
        credential: &str,
        heartbeat: &mut Heartbeat,
    ) -> Result<HeartbeatReply> {
        heartbeat.fit(HEARTBEAT_BUDGET);
        let is_large = serde_json::to_vec(heartbeat)?.len() > SMALL_BUDGET;
        match self.post(console, credential, heartbeat) {
            // A proxy may also refuse a large body by hanging up.
            Err(error)
                if is_large && matches!(Failure::of(&error), Failure::TooLarge | Failure::BrokenOff) =>
            {
                heartbeat.fit(SMALL_BUDGET);
                self.post(console, credential, heartbeat)
            }
            outcome => outcome,
        }
    }

    fn post(
        &self,
        console: &dyn ConsoleApi,
        credential: &str,
        heartbeat: &mut Heartbeat,
    ) -> Result<HeartbeatReply> {
        let asked_at = Instant::now();
        heartbeat.sent_at = time::now();
        let reply = console.heartbeat(credential, heartbeat)?;
        let skew = if reply.time == 0 { 0 } else { reply.time - time::now() };
        self.link.health.update(|report| report.clock_skew_ms = skew / time::SECOND * time::SECOND);
        lock(&self.inbox).put(console.url(), reply.clone(), asked_at..Instant::now());
        Ok(reply)
    }
}

/// OpenCode spells an MCP tool `SERVER_TOOL`, as it does its own. Only the user's servers tell the two apart.
fn drop_tools_of_servers(rows: &mut [Coverage], servers: &[McpServer]) {
    for row in rows.iter_mut().filter(|row| !row.unlisted_tools.is_empty()) {
        for server in servers.iter().filter(|server| server.user == row.user && server.agent == row.agent) {
            let prefix = format!("{}_", server.name);
            row.unlisted_tools.retain(|tool| !tool.starts_with(&prefix));
        }
    }
}
