//! A simulated fleet, for looking at the dashboard and for measuring it. It is written through the same
//! code as a real one, and is the same on every run.

mod activity;
mod incidents;
mod loaded;
mod machines;

use std::collections::BTreeMap;

use anyhow::ensure;
use fastrand::Rng;
use hookward_events::time::{self, DAY, HOUR, MINUTE};

use crate::bundles;
use crate::db::settings::{self, Setting};
use crate::db::{Args, Db, Tx, args};
use crate::devices::report::ReceivedHeartbeat;
use crate::devices::{Device, InventorySummary, Standing};
use crate::fleet::changes::LockedDevices;
use crate::fleet::{heartbeat, history, items, roster};
use crate::problem::Result;
use crate::records::store;
use crate::tallies::Standings;

const DAYS: i64 = 30;
const AT_ONCE: u32 = 1000;
/// Real devices that may share a console with a simulated fleet: the one of `hookward up`, and a few more.
const REAL_DEVICES: i64 = 5;

#[derive(Clone, Copy, clap::Args)]
pub struct Size {
    /// How many devices
    #[arg(long, value_name = "COUNT", default_value_t = 240, value_parser = clap::value_parser!(u32).range(1..))]
    devices: u32,
    /// How many findings, over 30 days [default: four a device]
    #[arg(long, value_name = "COUNT")]
    findings: Option<u32>,
}

pub fn is_present(tx: &Tx) -> Result<bool> {
    settings::get(tx, Setting::HasDemo)
}

/// The simulated devices send no heartbeats, so the sweep refreshes their time. The range of ids is that of
/// `SIMULATED_ID_PREFIX`.
pub fn keep_online(tx: &Tx, now: i64, silence: i64) -> Result<()> {
    if is_present(tx)? && now - settings::get::<i64>(tx, Setting::DemoSeenAt)? > silence / 4 {
        settings::set(tx, Setting::DemoSeenAt, now)?;
        tx.run(
            "UPDATE pulses SET last_seen = $1 WHERE id BETWEEN 'demo' AND 'demp' AND digest <> ''",
            args![now],
        )?;
    }
    Ok(())
}

pub async fn fill(db: &Db, size: Size) -> anyhow::Result<String> {
    if db.read(is_present).await? {
        return Ok("This console has its simulated fleet already.".to_owned());
    }
    let real = db.read(Standings::load).await?.counted();
    ensure!(
        real <= REAL_DEVICES,
        "this console has {real} real devices. Give a simulated fleet a data folder of its own"
    );
    let now = time::now();
    db.write(|tx| settings::set(tx, Setting::HasDemo, true)).await?;
    for first in (0..size.devices).step_by(AT_ONCE as usize) {
        db.write(move |tx| add_devices(tx, first..size.devices.min(first.saturating_add(AT_ONCE)), now))
            .await?;
    }
    let findings = size.findings.unwrap_or(size.devices.saturating_mul(4));
    for first in (0..findings).step_by(AT_ONCE as usize) {
        let add = move |tx: &Tx| {
            let mut events = Vec::new();
            let mut found = Vec::new();
            for number in first..findings.min(first.saturating_add(AT_ONCE)) {
                let at = now - DAYS * DAY * i64::from(findings - number) / i64::from(findings + 1);
                let incident = activity::incident(number, size.devices, at);
                found.push(incident.finding);
                // Only the newest have the events that led up to them, which keeps a large fleet quick to make.
                if findings - number <= 5000.max(findings / 20) {
                    events.extend(incident.events);
                }
            }
            store::events(tx, events)?;
            store::findings(tx, found)
        };
        db.write(add).await?;
    }
    db.write(move |tx| add_roster(tx, size.devices)).await?;
    add_incidents(db, size.devices, findings, now).await?;
    Ok(format!("Added a simulated fleet: {} devices and {findings} findings.", size.devices))
}

async fn add_incidents(db: &Db, devices: u32, findings: u32, now: i64) -> Result<()> {
    let add_requests = move |tx: &Tx| {
        for number in findings.saturating_sub(40.max(findings / 200))..findings {
            incidents::add_request(tx, number, activity::incident(number, devices, now))?;
        }
        incidents::start_hunt(tx, now)
    };
    db.write(add_requests).await?;
    for first in (0..devices).step_by(AT_ONCE as usize) {
        db.write(move |tx| {
            incidents::answer_hunt(tx, first..devices.min(first.saturating_add(AT_ONCE)), now)
        })
        .await?;
    }
    db.write(incidents::end_hunt).await
}

fn add_devices(tx: &Tx, numbers: std::ops::Range<u32>, now: i64) -> Result<()> {
    // With nothing published, the fleet runs a bundle that the console has not seen.
    let serial = match bundles::published_serial(tx)? {
        0 => (now - 3 * DAY).unsigned_abs(),
        published => published,
    };
    let mut devices = LockedDevices::default();
    let mut past = Past::default();
    let mut loaded = BTreeMap::new();
    for number in numbers {
        let mut random = Rng::with_seed(u64::from(number) + 1);
        let offline = random.u8(..100) < 4;
        let seen = now - if offline { random.i64(HOUR..4 * DAY) } else { random.i64(0..MINUTE) };
        let mut device = Device { id: machines::id(number), ..Device::default() };
        device.state.enrolled_at = now - random.i64(DAYS * DAY..3 * DAYS * DAY);
        heartbeat::record_heartbeat(
            &mut device,
            ReceivedHeartbeat::new(machines::heartbeat(number, serial, seen, &mut random), seen),
        );
        past.add(&device, now, &mut random);
        device.state.absence = offline.then_some(Standing::Offline);
        let accounts = vec![loaded::account(number)];
        device.state.inventory = Some(InventorySummary { accounts, ..InventorySummary::default() });
        loaded.insert(device.id.clone(), loaded::items(number));
        devices.put(device);
    }
    past.save(tx)?;
    // The fleet has had these from its start, so they are no findings.
    items::replace(tx, loaded, now - DAYS * DAY)?;
    devices.save(tx, now)
}

/// The days before today, in which more and more of the fleet came to be protected.
#[derive(Default)]
struct Past {
    days: Vec<Args>,
    /// By day, how many devices were protected, and how many there were.
    trend: BTreeMap<i64, (i64, i64)>,
    /// The same by day and group.
    group_trend: BTreeMap<(i64, String), (i64, i64)>,
}

impl Past {
    fn add(&mut self, device: &Device, now: i64, random: &mut Rng) {
        let enforcing_since = now / DAY - random.i64(4..3 * DAYS);
        let mut masks: BTreeMap<i64, (i64, i64)> = BTreeMap::new();
        for day in device.state.enrolled_at / DAY..now / DAY {
            let online = day <= device.last_seen / DAY && random.u8(..100) >= 4;
            let protected =
                online && day >= enforcing_since && device.state.standing() == Standing::Protected;
            let (protected_days, unprotected_days) = masks.entry(day / history::DAYS_A_ROW).or_default();
            *protected_days |= i64::from(protected) << (day % history::DAYS_A_ROW);
            *unprotected_days |=
                i64::from(online && (!protected || day == enforcing_since)) << (day % history::DAYS_A_ROW);
            let (sum, fleet) = self.trend.entry(day).or_default();
            *sum += i64::from(protected);
            *fleet += 1;
            for group in &device.state.report.machine.groups {
                let (sum, members) = self.group_trend.entry((day, group.clone())).or_default();
                *sum += i64::from(protected);
                *members += 1;
            }
        }
        self.days.extend(masks.into_iter().map(|(block, (protected_days, unprotected_days))| {
            args![block, device.id, protected_days, unprotected_days]
        }));
    }

    fn save(self, tx: &Tx) -> Result<()> {
        history::record(tx, &self.days)?;
        for (day, (protected, fleet)) in self.trend {
            history::sample(tx, day, protected, fleet)?;
        }
        for ((day, group), (protected, members)) in self.group_trend {
            history::sample_group(tx, day, &group, protected, members)?;
        }
        Ok(())
    }
}

/// The fleet and a few machines more, unless someone has uploaded a roster.
fn add_roster(tx: &Tx, devices: u32) -> Result<()> {
    if roster::summary(tx)?.machines > 0 {
        return Ok(());
    }
    let row = |number| (machines::serial(number), (machines::hostname(number), machines::user(number)));
    let machines = (0..devices.saturating_add(devices.div_ceil(40))).map(row).collect();
    roster::replace(tx, "demo", &roster::Parsed { machines, without_serial: 0 }).map(drop)
}
