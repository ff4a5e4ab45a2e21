//! Hunts: searches that each device runs over its own store, and the fetch of one session from one device.
//!
//! A device runs only what a policy key has signed, unless its signed policy lets the console hunt. The checks here
//! only tell an operator early that a hunt would be refused.

mod answers;
mod lists;

use hookward_events::{HuntQuery, text, time};
use hookward_policies::HuntMatcher;
use hookward_policies::bundle::SignedHunt;
use hookward_wire::hunt::{Hunt, HuntOrder, HuntProgress, MOST_OPEN_HUNTS};

pub use self::answers::{ReceivedAnswer, receive, store_answers};
pub use self::lists::{HuntDevices, HuntMatches, Hunts, find};
use crate::audit::{self, AuditAction};
use crate::db::{AsJson, Tx, args, saturating};
use crate::problem::{Problem, Result};
use crate::rollout::{OpenHunt, Plan};
use crate::{bundles, devices};

/// Whether the published policy lets the console start a hunt by itself, on any device.
pub fn console_may_hunt(tx: &Tx, cache: &bundles::BundleCache) -> Result<bool> {
    let rules = cache.rules_if_readable(tx, bundles::published_serial(tx)?)?;
    Ok(rules.is_some_and(|rules| rules.console_may_hunt()))
}

fn read_order(tx: &Tx, cache: &bundles::BundleCache, order: &HuntOrder, now: i64) -> Result<SignedHunt> {
    match &order.query {
        Some(_) if !order.signed.is_empty() => Err(Problem::invalid("Give `signed` or `query`, not both.")),
        Some(query) if console_may_hunt(tx, cache)? => Ok(SignedHunt::starting_at(now, query.clone())),
        Some(_) => Err(Problem::invalid(
            "The signed policy does not let the console hunt by itself (`console_may_hunt`). \
             Sign the hunt with `hookward hunt --key FILE`.",
        )),
        None => SignedHunt::inspect(order.signed.as_bytes())
            .map_err(|_| Problem::invalid("`signed` is not a hunt as `hookward hunt --key` signs it.")),
    }
}

/// `random` is at least twelve hexadecimal digits.
pub fn id_from(random: &str) -> String {
    format!("h-{}", text::cut(random, 12))
}

pub fn start(
    tx: &Tx,
    cache: &bundles::BundleCache,
    actor: &str,
    id: &str,
    order: &HuntOrder,
) -> Result<Hunt> {
    let now = time::now();
    let SignedHunt { expires, query } = read_order(tx, cache, order, now)?;
    HuntMatcher::new(&query).map_err(|why| Problem::invalid(format!("{why}.")))?;
    if expires <= now {
        return Err(Problem::invalid("That hunt has expired. Sign it again, and check the clock."));
    }
    let ends_at = expires.min(now + SignedHunt::LIFETIME);
    let sql = "INSERT INTO hunts (id, started_at, started_by, ends_at, query, signed) VALUES ($1, $2, $3, $4, $5, $6)
               RETURNING seq";
    let number: i64 = tx.one(sql, args![id, now, actor, ends_at, AsJson(&query), order.signed])?.unwrap_or(0);
    let asked = list_devices(tx, number, &query)?;
    tx.run("UPDATE hunts SET devices = $2 WHERE seq = $1", args![number, saturating(asked)])?;

    let open = OpenHunt { id: id.to_owned(), ends_at, device_id: query.device_id.clone() };
    let oldest = Plan::change(tx, |plan| {
        plan.hunts.retain(|hunt| hunt.ends_at > now);
        plan.hunts.push(open);
        Ok((plan.hunts.len() > MOST_OPEN_HUNTS).then(|| plan.hunts[0].id.clone()))
    })?;
    if let Some(oldest) = oldest {
        end(tx, audit::CONSOLE, &oldest)?;
    }
    let signing = if order.signed.is_empty() { "not signed" } else { "signed" };
    audit::record(tx, actor, AuditAction::HuntStart, id, &format!("{query} ({signing})"))?;
    find(tx, id)
}

/// Gives how many devices are asked.
fn list_devices(tx: &Tx, number: i64, query: &HuntQuery) -> Result<u64> {
    let insert = "INSERT INTO hunt_devices SELECT $1, $2, id, 0, '' FROM devices";
    let waiting = HuntProgress::Waiting;
    if query.fetches_a_session() {
        devices::find(tx, &query.device_id)?;
        return tx.run(&format!("{insert} WHERE id = $3"), args![number, waiting, query.device_id]);
    }
    tx.run(&format!("{insert} WHERE standing NOT IN ('retired', 'revoked')"), args![number, waiting])
}

/// No further device is asked. The results stay.
pub fn end(tx: &Tx, actor: &str, id: &str) -> Result<Hunt> {
    Plan::change(tx, |plan| {
        plan.hunts.retain(|hunt| hunt.id != id);
        Ok(())
    })?;
    if tx.run("UPDATE hunts SET ends_at = $2 WHERE id = $1 AND ends_at > $2", args![id, time::now()])? > 0 {
        audit::record(tx, actor, AuditAction::HuntEnd, id, "")?;
    }
    find(tx, id)
}

/// What a device is to run. One that is not asked is not told what others are.
pub fn order_for(tx: &Tx, id: &str, device_id: &str) -> Result<HuntOrder> {
    let found: Option<(AsJson<HuntQuery>, String)> =
        tx.one("SELECT query, signed FROM hunts WHERE id = $1", args![id])?;
    match found.filter(|(AsJson(query), _)| is_asked(query, device_id)) {
        Some((AsJson(query), signed)) if signed.is_empty() => Ok(HuntOrder { signed, query: Some(query) }),
        Some((_, signed)) => Ok(HuntOrder { signed, query: None }),
        None => Err(Problem::not_found("such hunt")),
    }
}

fn is_asked(query: &HuntQuery, device_id: &str) -> bool {
    !query.fetches_a_session() || query.device_id == device_id
}

/// Deletes the oldest hunt that began before `cutoff`, with its results. Gives whether there was one.
pub fn expire_one(tx: &Tx, cutoff: i64, now: i64) -> Result<bool> {
    let sql = "SELECT seq FROM hunts WHERE started_at < $1 AND ends_at < $2 ORDER BY seq LIMIT 1";
    let Some(number) = tx.one::<i64>(sql, args![cutoff, now])? else { return Ok(false) };
    for (table, column) in [("hunt_matches", "hunt"), ("hunt_devices", "hunt"), ("hunts", "seq")] {
        tx.run(&format!("DELETE FROM {table} WHERE {column} = $1"), args![number])?;
    }
    Ok(true)
}
