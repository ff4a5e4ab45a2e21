//! Telling the console how the device stands.

use std::time::Instant;

use anyhow::{Context, Result};
use hookward_client::{Console, Failure};
use hookward_events::{Coverage, time};
use hookward_wire::VERSION;
use hookward_wire::budget::HEARTBEAT_BUDGET;
use hookward_wire::device::{self, Heartbeat, HeartbeatReply, McpServer, PolicyState, Trail};

use super::{HEARTBEAT, Link};
use crate::endpoint::Endpoint;
use crate::lock;

/// The `sequence` of the last heartbeat that the console acknowledged.
const REPORTED: &str = "reported through";
/// For when a proxy or a slow link does not let the whole heartbeat through.
const SMALL_BUDGET: usize = 16 * 1024;

impl Endpoint {
    /// Enrols if need be. The reply goes to the inbox.
    pub fn send_heartbeat(&self, console: &Console) -> Result<()> {
        // Heartbeats that overtook each other would make the chain seem to go back.
        let _turn = self.state.take_turn("sync");
        // A call that a transcript showed may be waiting in a spool.
        self.take_in_spools();
        let sent = self.request(console, |link| link.send_heartbeat()).with_context(|| self.cannot_sync());
        self.set_error(HEARTBEAT, sent.as_ref().err().map(|error| format!("{error:#}")));
        sent
    }

    pub fn trail(&self) -> Result<Trail> {
        self.read(|store| {
            let head = store.head()?;
            let reported: i64 = store.note(REPORTED)?.unwrap_or(0);
            Ok(Trail {
                epoch: store.epoch()?,
                sequence: head.sequence.unsigned_abs(),
                head: hex::encode(head.chain),
                earlier_sequence: reported.unsigned_abs(),
                earlier_head: store.chain_at(reported)?.map(hex::encode).unwrap_or_default(),
                answers_checks: true,
                pending: store.pending(self.owed())?,
                lost: store.usage()?.iter().map(|usage| usage.tally.losses.unsigned_abs()).sum(),
            })
        })
    }

    fn gather_heartbeat(&self) -> Result<Heartbeat> {
        let mut coverage = self.coverage();
        let inventory = self.mcp_servers();
        drop_tools_of_servers(&mut coverage, &inventory.servers);
        // The head that the console is told must outlive a power cut, or the chain would seem to go back.
        let trail = self.report("store", self.trail().and_then(|trail| self.flush().map(|()| trail)));
        let settings = self.settings();
        let in_force = self.in_force();
        let mut health = self.health();
        // If this heartbeat arrives, the console can be reached.
        health.errors.remove(HEARTBEAT);
        Ok(Heartbeat {
            version: VERSION,
            machine: self.machine(),
            run_id: self.run_id.clone(),
            sent_at: time::now(),
            errors: health.errors_in_order(),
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
            trail: trail.unwrap_or_default(),
            left_out: inventory.left_out,
        })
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

impl Link<'_> {
    fn send_heartbeat(&self) -> Result<()> {
        let endpoint = self.endpoint;
        let mut heartbeat = endpoint.gather_heartbeat()?;
        let reported_before = heartbeat.trail.earlier_sequence;
        let reply = self.post_within_budget(&mut heartbeat)?;
        if let Ok(asked @ 1..) = i64::try_from(reply.trail_check) {
            let chain = endpoint.read(|store| store.chain_at(asked))?;
            heartbeat.trail.earlier_sequence = reply.trail_check;
            heartbeat.trail.earlier_head = chain.map(hex::encode).unwrap_or_default();
            self.post(&mut heartbeat)?;
        }
        if heartbeat.trail.sequence != reported_before {
            // Without the note, the console asks for the chain's value again.
            let _ = endpoint.write(|writer| writer.set_note(REPORTED, &heartbeat.trail.sequence));
        }
        Ok(())
    }

    fn post_within_budget(&self, heartbeat: &mut Heartbeat) -> Result<HeartbeatReply> {
        heartbeat.fit(HEARTBEAT_BUDGET);
        let is_large = serde_json::to_vec(heartbeat)?.len() > SMALL_BUDGET;
        match self.post(heartbeat) {
            // A proxy may also refuse a large body by hanging up.
            Err(error)
                if is_large && matches!(Failure::of(&error), Failure::TooLarge | Failure::BrokenOff) =>
            {
                heartbeat.fit(SMALL_BUDGET);
                self.post(heartbeat)
            }
            outcome => outcome,
        }
    }

    fn post(&self, heartbeat: &mut Heartbeat) -> Result<HeartbeatReply> {
        let asked_at = Instant::now();
        heartbeat.sent_at = time::now();
        let reply: HeartbeatReply = self.console.post(device::HEARTBEAT, &self.credential, heartbeat)?;
        let skew = if reply.time == 0 { 0 } else { reply.time - time::now() };
        self.endpoint.update_health(|health| health.clock_skew_ms = skew / time::SECOND * time::SECOND);
        lock(&self.endpoint.inbox).put(&self.console.url, reply.clone(), asked_at..Instant::now());
        Ok(reply)
    }
}
