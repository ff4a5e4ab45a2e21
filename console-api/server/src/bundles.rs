//! Signed bundles, kept and served exactly as they were pushed. The console holds no key: it checks that a
//! bundle is intact, and each device decides whether to trust it.

use std::sync::{Arc, Mutex, PoisonError};

use axum::body::Bytes;
use hookward_events::time;
use hookward_policies::bundle::{self, Contents, RuleBook};
use hookward_wire::operator::{DeviceGroup, FleetPolicy};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::audit::{self, AuditAction};
use crate::db::settings::{self, Setting};
use crate::db::{Conditions, Db, Tx, args, saturating};
use crate::list::{List, Page, Paging, Time};
use crate::problem::{Code, Problem, Result};
use crate::secret;
use crate::tallies::{self, Facet, FacetKind};

/// The serial of the bundle that was last pushed, or 0 before the first push. While it goes out in waves, some
/// devices are still given the one before.
pub fn published_serial(tx: &Tx) -> Result<u64> {
    settings::get(tx, Setting::PublishedSerial)
}

/// The highest serial below `serial` that was ever published.
pub fn serial_before(tx: &Tx, serial: u64) -> Result<Option<u64>> {
    tx.one(
        "SELECT serial FROM bundles WHERE serial < $1 AND was_published = 1 ORDER BY serial DESC LIMIT 1",
        args![saturating(serial)],
    )
}

pub fn newest_serials(tx: &Tx) -> Result<Vec<u64>> {
    tx.all("SELECT serial FROM bundles ORDER BY serial DESC LIMIT 200", args![])
}

fn refuse(cause: bundle::Refused) -> Problem {
    Problem::invalid(format!("Nothing was published: {cause}."))
}

/// Keeps a bundle without publishing it, and gives its serial.
pub fn store(tx: &Tx, actor: &str, text: &str) -> Result<u64> {
    let serial = bundle::inspect(text.as_bytes()).map_err(refuse)?.serial;
    let now = time::now();
    bundle::check_serial(serial, now).map_err(refuse)?;
    let sha256 = secret::hash(text);
    tx.run(
        "INSERT INTO bundles VALUES ($1, $2, $3, $4, $5, 0) ON CONFLICT DO NOTHING",
        args![saturating(serial), sha256, now, actor, text],
    )?;
    if tx.one("SELECT sha256 FROM bundles WHERE serial = $1", args![saturating(serial)])? != Some(sha256) {
        let message = format!("Another bundle was pushed with the serial {serial}. Build this one again.");
        return Err(Problem::new(Code::SerialTaken, message));
    }
    Ok(serial)
}

/// Also publishes a serial below the current one. Whoever misused a leaked key may have pushed a very high serial,
/// and the operator must still be able to replace that bundle.
pub fn publish(tx: &Tx, actor: &str, serial: u64) -> Result<()> {
    let current: u64 = settings::get_locked(tx, Setting::PublishedSerial)?;
    if current == serial {
        return Ok(());
    }
    tx.run("UPDATE bundles SET was_published = 1 WHERE serial = $1", args![saturating(serial)])?;
    settings::set(tx, Setting::PreviousSerial, current)?;
    settings::set(tx, Setting::PublishedSerial, serial)?;
    let detail = if current == 0 { "the first".to_owned() } else { format!("in place of {current}") };
    audit::record(tx, actor, AuditAction::BundlePush, &serial.to_string(), &detail)
}

pub fn text(tx: &Tx, serial: u64) -> Result<String> {
    tx.one("SELECT body FROM bundles WHERE serial = $1", args![saturating(serial)])?
        .ok_or_else(|| Problem::not_found(format!("bundle with the serial {serial}")))
}

pub fn contents(tx: &Tx, serial: u64) -> Result<Contents> {
    bundle::inspect(text(tx, serial)?.as_bytes()).map_err(Problem::unavailable)
}

/// The bundles that were last asked for. A whole fleet downloads the same one, and a serial's bytes never change, so
/// an entry is never stale.
#[derive(Default)]
pub struct BundleCache {
    files: Mutex<Vec<(u64, Bytes)>>,
    rules: Mutex<Vec<(u64, Arc<RuleBook>)>>,
}

impl BundleCache {
    const KEPT: usize = 4;

    pub async fn get(&self, db: &Db, serial: u64) -> Result<Bytes> {
        let cached = || self.files.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, bytes)) = cached().iter().find(|(known, _)| *known == serial) {
            return Ok(bytes.clone());
        }
        let bytes = Bytes::from(db.read(move |tx| text(tx, serial)).await?);
        let mut cached = cached();
        cached.retain(|(known, _)| *known != serial);
        cached.insert(0, (serial, bytes.clone()));
        cached.truncate(Self::KEPT);
        Ok(bytes)
    }

    /// A bundle's rules. They are cached because listing them means compiling them all.
    pub fn rules(&self, tx: &Tx, serial: u64) -> Result<Arc<RuleBook>> {
        let mut cached = self.rules.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, rules)) = cached.iter().find(|(known, _)| *known == serial) {
            return Ok(Arc::clone(rules));
        }
        let rules = Arc::new(rule_book(tx, serial)?);
        cached.insert(0, (serial, Arc::clone(&rules)));
        cached.truncate(Self::KEPT);
        Ok(rules)
    }

    /// As [`Self::rules`], but a bundle that is missing or unreadable is no failure.
    pub fn rules_if_readable(&self, tx: &Tx, serial: u64) -> Result<Option<Arc<RuleBook>>> {
        match self.rules(tx, serial) {
            Err(problem) if problem.status.is_client_error() => Ok(None),
            rules => rules.map(Some),
        }
    }
}

pub fn rule_book(tx: &Tx, serial: u64) -> Result<RuleBook> {
    RuleBook::new(&contents(tx, serial)?).map_err(|cause| {
        Problem::invalid(format!(
            "This console cannot read the rules of bundle {serial}; upgrade it. {cause}"
        ))
    })
}

pub fn pushed_at(tx: &Tx, serial: u64) -> Result<i64> {
    Ok(tx.one("SELECT pushed_at FROM bundles WHERE serial = $1", args![saturating(serial)])?.unwrap_or(0))
}

pub fn fleet_policy(tx: &Tx) -> Result<FleetPolicy> {
    let group = |tally: tallies::Tally| -> Result<DeviceGroup> {
        let example = tx.one(
            "SELECT name FROM device_facets WHERE facet = $1 ORDER BY name LIMIT 1",
            args![tally.facet],
        )?;
        let alike = serde_json::from_str(&tally.name).map_err(Problem::unavailable)?;
        Ok(DeviceGroup { count: tally.count.unsigned_abs(), hostname: example.unwrap_or_default(), ..alike })
    };
    Ok(FleetPolicy {
        serial: published_serial(tx)?,
        previous_serial: settings::get(tx, Setting::PreviousSerial)?,
        devices: tallies::top(tx, FacetKind::Trust, 500)?.into_iter().map(group).collect::<Result<_>>()?,
    })
}

#[derive(Serialize, JsonSchema)]
pub struct StoredBundle {
    pub serial: u64,
    pub sha256: String,
    pub pushed_at: Time,
    pub pushed_by: String,
    pub published: bool,
    /// It was signed to take a rollout back, and has not been needed.
    pub unused_rollback: bool,
    /// The devices on which it is in force.
    pub devices: i64,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
pub struct Bundles {}

impl List for Bundles {
    type Item = StoredBundle;
    const COLUMNS: &[&str] =
        &["serial", "sha256", "pushed_at", "pushed_by", "published", "devices", "unused_rollback"];

    fn page(&self, tx: &Tx, paging: &Paging) -> Result<Page<StoredBundle>> {
        let mut filter = Conditions::default();
        if let Some(serial) = paging.after::<i64>()? {
            filter.and("serial < ?", args![serial]);
        }
        let sql = format!(
            "SELECT serial, sha256, pushed_at, pushed_by, was_published FROM bundles {filter} ORDER BY serial DESC {}",
            paging.sql()
        );
        let published = published_serial(tx)?;
        let bundle = |(serial, sha256, pushed_at, pushed_by, was_published): (u64, _, _, _, i64)| {
            let devices = tallies::count(tx, Facet::new(FacetKind::Bundle, serial).id())?;
            Ok(StoredBundle {
                serial,
                sha256,
                pushed_at,
                pushed_by,
                published: serial == published,
                unused_rollback: was_published == 0,
                devices,
            })
        };
        let rows = tx.all(&sql, filter.args)?;
        let bundles = rows.into_iter().map(bundle).collect::<Result<_>>()?;
        Ok(paging.page(bundles, |bundle: &StoredBundle| bundle.serial))
    }
}
