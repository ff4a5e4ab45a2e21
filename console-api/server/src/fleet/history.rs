//! Who was protected on which days, at two bits a device and day; and the fleet's trend.

use std::collections::HashMap;

use hookward_events::named_enum;
use hookward_events::time::{self, DAY};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::listing::DeviceFilter;
use crate::db::{Args, Tx, args};
use crate::devices::Standing;
use crate::list::{List, Page, Paging, Time, Total};
use crate::problem::{Problem, Result};
use crate::tallies::{self, Facet, FacetKind, Standings, Tally};

pub const DAYS_KEPT: i64 = 400;
/// The protected share is recorded for this many of the largest groups.
pub const GROUPS_SAMPLED: i64 = 200;
/// A row of `device_days` holds this many days of one device, one bit a day in each of its two masks.
pub const DAYS_A_ROW: i64 = 32;
const MERGE_DAYS: &str =
    "ON CONFLICT (block, device_id) DO UPDATE SET protected = device_days.protected | excluded.protected,
    unprotected = device_days.unprotected | excluded.unprotected";

/// The row for [`record`] that says that a device was online, with that standing, at that time.
pub fn day_row(device_id: &str, at: i64, standing: Standing) -> Args {
    let block = at / DAY / DAYS_A_ROW;
    let bit = 1_i64 << (at / DAY % DAYS_A_ROW);
    let protected = if standing == Standing::Protected { bit } else { 0 };
    args![block, device_id, protected, bit ^ protected]
}

pub fn record(tx: &Tx, rows: &[Args]) -> Result<()> {
    tx.upsert("device_days", "block, device_id, protected, unprotected", rows, MERGE_DAYS)
}

/// What one step of a pass over the devices found.
pub struct Noted {
    /// Where the next step begins; none after the last device.
    pub last_id: Option<String>,
    /// Whether one of these devices is online and has yet to report today.
    pub awaits_a_report: bool,
}

/// An unchanged heartbeat does not write to the history, so the sweep does it here. For the next devices after the id
/// `after`, this records the standing of each online one on the day of its last heartbeat. A day without a heartbeat
/// stays unrecorded.
pub fn note_reports(tx: &Tx, after: &str, now: i64) -> Result<Noted> {
    let sql = format!(
        "SELECT d.id, standing, last_seen, COALESCE(x.protected | x.unprotected, 0)
         FROM (SELECT id, standing FROM devices WHERE id > $1 ORDER BY id LIMIT 2000) d JOIN pulses p ON p.id = d.id
         LEFT JOIN device_days x ON x.block = last_seen / {DAY} / {DAYS_A_ROW} AND x.device_id = d.id ORDER BY d.id"
    );
    let mut noted = Noted { last_id: None, awaits_a_report: false };
    let mut rows = Vec::new();
    for (id, standing, last_seen, marked) in tx.all::<(String, Standing, i64, i64)>(&sql, args![after])? {
        if standing.is_online() {
            let day = last_seen / DAY;
            noted.awaits_a_report |= day < now / DAY;
            if marked >> (day % DAYS_A_ROW) & 1 == 0 {
                rows.push(day_row(&id, last_seen, standing));
            }
        }
        noted.last_id = Some(id);
    }
    record(tx, &rows)?;
    Ok(noted)
}

/// Adds to the day's average.
pub fn sample(tx: &Tx, day: i64, protected: i64, devices: i64) -> Result<()> {
    let sql = "INSERT INTO trend VALUES ($1, $2, $3) ON CONFLICT (day) DO UPDATE
               SET protected = trend.protected + excluded.protected, devices = trend.devices + excluded.devices";
    tx.run(sql, args![day, protected, devices]).map(drop)
}

/// As [`sample`], for one group.
pub fn sample_group(tx: &Tx, day: i64, group: &str, protected: i64, devices: i64) -> Result<()> {
    let sql = format!("INSERT INTO group_trend VALUES ($1, $2, $3, $4) {ADD_TO_GROUP}");
    tx.run(&sql, args![day, group, protected, devices]).map(drop)
}

const ADD_TO_GROUP: &str = "ON CONFLICT (day, name) DO UPDATE
    SET protected = group_trend.protected + excluded.protected, devices = group_trend.devices + excluded.devices";

fn sample_groups(tx: &Tx, day: i64) -> Result<()> {
    let groups = tallies::top(tx, FacetKind::Group, GROUPS_SAMPLED)?;
    let row = |group: &Tally| {
        args![day, group.name, Facet::new(FacetKind::ProtectedGroup, &group.name).id(), group.count]
    };
    let protected = "COALESCE((SELECT count FROM tallies t WHERE t.facet = b.facet), 0)";
    let sql = format!(
        "INSERT INTO group_trend SELECT day, name, {protected}, devices FROM batch b WHERE true {ADD_TO_GROUP}"
    );
    tx.run_batch("day, name, facet, devices", &groups.iter().map(row).collect::<Vec<_>>(), &sql)
}

pub fn sample_now(tx: &Tx, now: i64) -> Result<()> {
    sample_groups(tx, now / DAY)?;
    let standings = Standings::load(tx)?;
    sample(tx, now / DAY, standings.of(Standing::Protected), standings.counted())
}

/// The share of the fleet that was protected, from 0 to 1, on each day from `first` that had a fleet.
pub fn trend(tx: &Tx, first: i64) -> Result<Vec<(i64, f64)>> {
    let sql = "SELECT day, protected, devices FROM trend WHERE day >= $1 AND devices > 0 ORDER BY day";
    let days: Vec<(i64, f64, f64)> = tx.all(sql, args![first])?;
    Ok(days.into_iter().map(|(day, protected, devices)| (day, protected / devices)).collect())
}

named_enum! {
    /// `protected` and `unprotected` hold for all the time that the device was online that day.
    pub enum DayStanding {
        Protected = "protected",
        Partly = "partly",
        Unprotected = "unprotected",
        NotSeen = "not_seen",
    }
}

/// Days in a row on which a device stood the same.
#[derive(Serialize, JsonSchema)]
pub struct Span {
    pub from: String,
    pub to: String,
    pub days: i64,
    pub standing: DayStanding,
}

#[derive(Serialize, JsonSchema)]
pub struct DeviceHistory {
    pub device_id: String,
    pub hostname: String,
    pub hardware_serial: String,
    pub days_protected: i64,
    pub days_partly: i64,
    pub days_unprotected: i64,
    pub days_not_seen: i64,
    pub spans: Vec<Span>,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
pub struct History {
    /// Part of a host name, serial number or user name.
    pub q: Option<String>,
    /// A group that the device is in, or once was.
    #[serde(default)]
    pub group: Vec<String>,
    /// The first day, in UTC; 29 days before the last if not given.
    pub since: Option<Time>,
    /// The last day; today if not given.
    pub until: Option<Time>,
}

impl History {
    fn devices(&self) -> DeviceFilter {
        DeviceFilter { q: self.q.clone(), past_group: self.group.clone(), ..DeviceFilter::default() }
    }

    /// The first and the last day, within those that are kept.
    pub fn days(&self) -> Result<(i64, i64)> {
        let today = time::now() / DAY;
        let kept = |day: i64| day.clamp(today - DAYS_KEPT, today);
        let last = self.until.map_or(today, Time::day);
        let first = self.since.map_or(last - 29, Time::day);
        if first > last {
            return Err(Problem::invalid("The first day is after the last. Swap them."));
        }
        Ok((kept(first), kept(last)))
    }
}

/// The spans of each of those devices, from the first day to the last.
pub fn spans(tx: &Tx, ids: &[&str], (first, last): (i64, i64)) -> Result<Vec<Vec<Span>>> {
    let blocks = first / DAYS_A_ROW..=last / DAYS_A_ROW;
    let keys: Vec<_> = ids.iter().flat_map(|id| blocks.clone().map(move |block| args![block, id])).collect();
    let sql = "SELECT d.block, d.device_id, protected, unprotected
               FROM batch b JOIN device_days d ON d.block = b.block AND d.device_id = b.device_id";
    let rows: Vec<(i64, String, i64, i64)> = tx.batch("block, device_id", &keys, sql)?;
    let masks: HashMap<_, _> = rows
        .iter()
        .map(|(block, id, protected, unprotected)| ((*block, id.as_str()), (*protected, *unprotected)))
        .collect();
    let of_device = |id: &&str| {
        let on = |day: i64| {
            let (protected, unprotected) = masks.get(&(day / DAYS_A_ROW, *id)).copied().unwrap_or_default();
            match (protected >> (day % DAYS_A_ROW) & 1, unprotected >> (day % DAYS_A_ROW) & 1) {
                (0, 0) => DayStanding::NotSeen,
                (_, 0) => DayStanding::Protected,
                (0, _) => DayStanding::Unprotected,
                _ => DayStanding::Partly,
            }
        };
        let days: Vec<_> = (first..=last).map(|day| (day, on(day))).collect();
        let span = |run: &[(i64, DayStanding)]| {
            let &(from, standing) = run.first()?;
            let &(to, _) = run.last()?;
            Some(Span {
                from: Time(from * DAY).date(),
                to: Time(to * DAY).date(),
                days: to - from + 1,
                standing,
            })
        };
        days.chunk_by(|a, b| a.1 == b.1).filter_map(span).collect()
    };
    Ok(ids.iter().map(of_device).collect())
}

impl List for History {
    type Item = DeviceHistory;
    const COLUMNS: &[&str] = &[
        "device_id",
        "hostname",
        "hardware_serial",
        "days_protected",
        "days_partly",
        "days_unprotected",
        "days_not_seen",
        "spans",
    ];

    fn total(&self, tx: &Tx) -> Result<Total> {
        self.devices().total(tx)
    }

    fn page(&self, tx: &Tx, paging: &Paging) -> Result<Page<DeviceHistory>> {
        let devices = self.devices().page(tx, paging)?;
        let ids: Vec<_> = devices.items.iter().map(|device| device.id.as_str()).collect();
        let mut spans = spans(tx, &ids, self.days()?)?.into_iter();
        Ok(devices.map(|device| {
            let spans = spans.next().unwrap_or_default();
            let days =
                |standing| spans.iter().filter(|span| span.standing == standing).map(|span| span.days).sum();
            DeviceHistory {
                device_id: device.id,
                hostname: device.machine.hostname,
                hardware_serial: device.machine.hardware_serial,
                days_protected: days(DayStanding::Protected),
                days_partly: days(DayStanding::Partly),
                days_unprotected: days(DayStanding::Unprotected),
                days_not_seen: days(DayStanding::NotSeen),
                spans,
            }
        }))
    }
}
