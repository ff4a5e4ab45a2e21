//! One exchange with the console: enrol, heartbeat, pull, upload.

use std::sync::atomic::Ordering;

use anyhow::{Context, Result, bail, ensure};
use hookward_events::{Os, time};
use hookward_platform::{host, random};
use hookward_policies::Upload as Uploads;
use hookward_policies::bundle;
use hookward_wire::VERSION;
use hookward_wire::device::{
    self, Enroll, Enrolled, Heartbeat, HeartbeatReply, Machine, PolicyState, RefusedBundle, Trail, Upload,
    Uploaded,
};
use hookward_wire::rollout::{WAIT, Wait, Waited};
use serde::{Deserialize, Serialize};

use crate::endpoint::Endpoint;
use crate::identity::Enrolment;
use crate::lock;
use crate::policy::InForce;
use hookward_client::{Console, Refused};

const CONSOLE_EPOCH: &str = "console epoch";
/// The `sequence` of the last heartbeat that the console acknowledged.
const REPORTED: &str = "reported through";

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Synced {
    /// Empty if the settings name no console.
    pub console_url: String,
    pub bundle_serial: u64,
    pub refused_bundle: Option<RefusedBundle>,
    pub uploaded: usize,
    pub interval_seconds: u64,
}

#[derive(Clone)]
pub struct Invitation {
    console: Console,
    credential: String,
    wait: Wait,
}

/// A console and this device's standing with it.
pub struct Link<'a> {
    pub endpoint: &'a Endpoint,
    pub console: Console,
    pub credential: String,
}

impl Endpoint {
    /// `hookward sync`: everything that the daemon does by itself, now.
    pub fn sync_now(&self) -> Result<Synced> {
        self.reload();
        self.meet_people();
        self.tend_hooks();
        self.follow_transcripts(&self.users());
        self.sync(self.settings().connect(), true)
    }

    /// `insist` fetches a bundle again that was refused before.
    pub fn sync(&self, console: Result<Option<Console>>, insist: bool) -> Result<Synced> {
        let _turn = self.state.take_turn("sync");
        self.take_in_spools();
        self.report("export", self.export_to_file());
        let exchange = || match console? {
            Some(console) => {
                let url = self.facts().console_url;
                self.exchange(console, insist).with_context(|| format!("cannot sync with {url}"))
            }
            None => Ok(Synced::default()),
        };
        let synced = exchange();
        self.set_error("console", synced.as_ref().err().map(|error| format!("{error:#}")));
        // Afterwards, and by the console's clock if ours is ahead of it, so that a wrong clock deletes nothing.
        let ahead = if synced.is_ok() { -self.health().clock_skew_ms.min(0) } else { 0 };
        self.report("retention", self.apply_limits(ahead));
        self.report("store", self.flush());
        Ok(Synced {
            bundle_serial: self.in_force().policy.serial(),
            refused_bundle: self.health().refused_bundle,
            ..synced?
        })
    }

    fn exchange(&self, console: Console, insist: bool) -> Result<Synced> {
        let greet = || self.link(console.clone()).and_then(|link| Ok((link.heartbeat()?, link)));
        let (reply, link) = greet().or_else(|error| {
            let mut identity = self.identity()?;
            match error.downcast_ref::<Refused>().map(|refused| refused.refusal.code.as_str()) {
                // The console was restored or replaced. The same secret gives the same device, if it still has one.
                Some(device::UNKNOWN_DEVICE) => {}
                Some(device::CLONED) => identity.secret = random::hex(32),
                _ => return Err(error),
            }
            identity.enrolment = None;
            self.set_identity(identity)?;
            greet()
        })?;
        let pulled = link.pull(reply.bundle_serial, insist);
        self.report("pauses", self.pause_rules(&reply.pauses));
        *lock(&self.offers) = Some(reply.releases);
        let uploaded = link.upload(&reply.epoch);
        if pulled? {
            self.tend_hooks();
            link.heartbeat()?;
        }
        let uploaded = uploaded?;
        self.report("trial", link.run_trial(reply.trial_serial).context("cannot run the console's trial"));
        let refused = self.health().refused_bundle.map_or(0, |refused| refused.serial);
        let (groups, has) = (self.settings().groups.clone(), vec![self.in_force().policy.serial(), refused]);
        let wait = Wait { version: VERSION, ticket: reply.wait_ticket, groups, has };
        *lock(&self.invitation) = (!wait.ticket.is_empty()).then_some(Invitation {
            console: link.console,
            credential: link.credential,
            wait,
        });
        self.update_health(|health| health.last_sync = Some(time::format(time::now())));
        Ok(Synced {
            console_url: self.facts().console_url,
            uploaded,
            interval_seconds: reply.interval_seconds,
            ..Synced::default()
        })
    }

    /// Waits on the console for a push, a trial or a pause, and fetches it. After any failure there is no more
    /// waiting until a heartbeat has gone well.
    pub fn wait_for_news(&self) {
        let Some(Invitation { console, credential, wait }) = lock(&self.invitation).clone() else { return };
        let waited = console.post::<Waited>(WAIT, &credential, &wait);
        if matches!(waited, Ok(Waited { changed: false, full: false })) {
            return;
        }
        // A heartbeat meanwhile has brought a new ticket, and whatever was news.
        let is_latest = lock(&self.invitation).take_if(|latest| latest.wait.ticket == wait.ticket).is_some();
        if is_latest && waited.is_ok_and(|waited| waited.changed) {
            drop(self.sync(self.settings().connect(), false));
        }
    }

    /// Uploads what is new between heartbeats.
    pub fn upload_news(&self, console: Console) -> Result<()> {
        let _turn = self.state.take_turn("sync");
        let epoch: Option<String> = self.read(|store| store.note(CONSOLE_EPOCH))?;
        self.link(console)?.upload(&epoch.unwrap_or_default()).map(drop)
    }

    /// Enrols if need be.
    pub fn link(&self, console: Console) -> Result<Link<'_>> {
        let mut identity = self.identity()?;
        // A credential is shown only to the console that gave it.
        if let Some(enrolment) =
            identity.enrolment.take().filter(|own| own.console_url == console.url.as_str())
        {
            return Ok(Link { endpoint: self, console, credential: enrolment.credential });
        }
        let token = &self.settings().enroll_token;
        ensure!(!token.is_empty(), "this device is not enrolled, and `enroll_token` is not set");
        // Saved first, so that a reply that gets lost makes no second device.
        self.state.save(&identity)?;
        let request = Enroll { version: VERSION, secret: identity.secret.clone(), machine: self.machine() };
        let Enrolled { device_id, credential, .. } =
            console.post(device::ENROLL, token, &request).context("enrolment failed")?;
        ensure!(
            !credential.is_empty(),
            "enrolment failed: the reply is not the console's; is a proxy in the way?"
        );
        log::info!("enrolled as {device_id}");
        identity.enrolment = Some(Enrolment {
            console_url: console.url.to_string(),
            device_id,
            credential: credential.clone(),
        });
        self.set_identity(identity)?;
        // Exceptions may name this device.
        self.reload();
        Ok(Link { endpoint: self, console, credential })
    }

    fn machine(&self) -> Machine {
        Machine {
            hostname: host::name(),
            os: Os::HOST.to_string(),
            arch: std::env::consts::ARCH.into(),
            hardware_serial: host::hardware_serial(),
            machine_id: host::machine_id(),
            hookward_version: env!("CARGO_PKG_VERSION").into(),
            groups: self.settings().groups.clone(),
        }
    }

    pub fn uploads_events(&self) -> bool {
        self.in_force().policy.settings().upload == Uploads::Events
    }

    pub fn trail(&self) -> Result<Trail> {
        self.read(|store| {
            let (head, reported) = (store.head()?, store.note(REPORTED)?.unwrap_or(0));
            Ok(Trail {
                epoch: store.epoch()?,
                sequence: head.sequence.unsigned_abs(),
                head: hex::encode(head.chain),
                earlier_sequence: i64::unsigned_abs(reported),
                earlier_head: store.chain_at(reported)?.map(hex::encode).unwrap_or_default(),
                pending: store.pending(self.uploads_events())?,
                lost: store.usage()?.iter().map(|usage| usage.tally.losses.unsigned_abs()).sum(),
            })
        })
    }

    fn apply_limits(&self, clock_ahead: i64) -> Result<()> {
        const RECORDS_PER_USER: i64 = 2_000_000;
        let in_force = self.in_force();
        let has_console = !self.settings().console_url.is_empty();
        let limits = hookward_store::Limits {
            // With no policy to say how long, nothing is deleted for its age.
            keep_since: if in_force.is_missing() { 0 } else { in_force.kept_since() - clock_ahead },
            records_per_user: RECORDS_PER_USER,
            owes_findings: has_console,
            owes_events: has_console && self.uploads_events(),
        };
        while self.write(|writer| writer.trim(&limits))? {
            crate::let_hooks_in();
        }
        if let Err(cause) = self.purge_erased_text() {
            log::debug!("erased text stays on the disk until the next try: {cause:#}");
        }
        Ok(())
    }
}

impl Link<'_> {
    fn heartbeat(&self) -> Result<HeartbeatReply> {
        let endpoint = self.endpoint;
        let coverage = endpoint.coverage();
        // The head that the console is told must outlive a power cut, or the chain would seem to go back.
        let trail =
            endpoint.report("store", endpoint.trail().and_then(|trail| endpoint.flush().map(|()| trail)));
        let (settings, in_force, mut health) = (endpoint.settings(), endpoint.in_force(), endpoint.health());
        // If this heartbeat arrives, the console can be reached.
        health.errors.remove("console");
        let heartbeat = Heartbeat {
            version: VERSION,
            machine: endpoint.machine(),
            run_id: endpoint.run_id.clone(),
            mcp_servers: endpoint.mcp_servers().servers,
            sent_at: time::now(),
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
            trail: trail.unwrap_or_default(),
            errors: health.errors.into_values().collect(),
        };
        let reply: HeartbeatReply = self.console.post(device::HEARTBEAT, &self.credential, &heartbeat)?;
        if heartbeat.trail.sequence != heartbeat.trail.earlier_sequence {
            // A store that fails must not keep a new policy away.
            let _ = endpoint.write(|writer| writer.set_note(REPORTED, &heartbeat.trail.sequence));
        }
        let skew = if reply.time == 0 { 0 } else { reply.time - time::now() };
        endpoint.update_health(|health| health.clock_skew_ms = skew / time::SECOND * time::SECOND);
        Ok(reply)
    }

    /// Gives whether the console has something new to hear: a bundle taken or refused.
    fn pull(&self, serial: u64, insist: bool) -> Result<bool> {
        let endpoint = self.endpoint;
        let (in_force, before) = (endpoint.in_force(), endpoint.health().refused_bundle);
        let refused = if serial == 0 || serial == in_force.policy.serial() {
            None
        } else if !insist && before.as_ref().is_some_and(|refused| refused.serial == serial) {
            return Ok(false);
        } else {
            let bytes = self.console.get(&format!("{}/{serial}", device::BUNDLES), &self.credential)?;
            let verify = || {
                InForce::from_bundle(
                    bundle::accept(&bytes, &endpoint.settings().trust()?, in_force.bundle())?,
                    &endpoint.facts().device(),
                )
            };
            match verify() {
                Ok(new) if !endpoint.is_daemon && !crate::probation::may_save(&new, &endpoint.state) => {
                    bail!("bundle {serial} waits until the update is past probation. Start the daemon");
                }
                Ok(new) => {
                    log::info!("bundle {} is in force", new.policy.serial());
                    endpoint.adopt(new);
                    None
                }
                Err(cause) => {
                    log::error!("bundle {serial} was refused: {cause:#}");
                    Some(RefusedBundle { serial, reason: format!("{cause:#}") })
                }
            }
        };
        let changed = refused != before || endpoint.in_force().policy.serial() != in_force.policy.serial();
        endpoint.update_health(|health| health.refused_bundle = refused);
        Ok(changed)
    }

    /// Sends all that the console is owed, and gives the number of records.
    fn upload(&self, epoch: &str) -> Result<usize> {
        let endpoint = self.endpoint;
        if endpoint.read(|store| store.note::<String>(CONSOLE_EPOCH))?.as_deref() != Some(epoch) {
            endpoint.write(|writer| {
                writer.shipped_through(0).and_then(|()| writer.set_note(CONSOLE_EPOCH, &epoch))
            })?;
        }
        endpoint.has_news.store(false, Ordering::Relaxed);
        let (last, mut sent) = (endpoint.read(|store| store.head())?.sequence, 0);
        loop {
            // Room is left for the envelope.
            let room = device::UPLOAD_BYTES - 1024;
            let shipment = endpoint
                .read(|store| store.shipment(endpoint.uploads_events(), device::UPLOAD_RECORDS, room))?;
            if shipment.records.is_empty() {
                return Ok(sent);
            }
            endpoint.flush()?;
            // A body that no longer parses goes as null, and is counted among the rejected.
            let records: Vec<_> =
                shipment.records.iter().map(|body| serde_json::from_str(body).unwrap_or_default()).collect();
            let Uploaded { stored, repeated, rejected, .. } = self.console.post(
                device::RECORDS,
                &self.credential,
                &Upload { version: VERSION, records },
            )?;
            if stored + repeated + rejected != shipment.records.len() {
                bail!("the console did not account for every record, so they will be sent again");
            }
            endpoint.write(|writer| {
                writer.tally(
                    "",
                    "",
                    &hookward_store::Tally { losses: rejected as i64, ..Default::default() },
                )?;
                writer.shipped_through(shipment.through)
            })?;
            sent += stored;
            if shipment.through >= last {
                return Ok(sent);
            }
        }
    }
}
