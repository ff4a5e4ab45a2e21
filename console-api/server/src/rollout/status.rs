//! How far the published bundle has got.

use hookward_events::time;
use hookward_wire::rollout::Overview;

use super::plan::Plan;
use crate::bundles;
use crate::db::{Tx, args};
use crate::problem::Result;
use crate::tallies::{self, Facet, FacetKind, Standings};

/// How many devices run a bundle, and how many refused it.
#[derive(Default)]
pub(super) struct Uptake {
    pub running: i64,
    pub refused: i64,
}

pub(super) fn uptake(tx: &Tx, serial: u64) -> Result<Uptake> {
    let sql =
        "SELECT CAST(COALESCE(SUM(count), 0) AS BIGINT) FROM tallies WHERE kind = 'refusal' AND name = $1";
    let refused = tx.one(sql, args![serial.to_string()])?.unwrap_or(0);
    let running = tallies::count(tx, Facet::new(FacetKind::Bundle, serial).id())?;
    Ok(Uptake { running, refused })
}

pub fn overview(tx: &Tx) -> Result<Overview> {
    let published = bundles::published_serial(tx)?;
    let Plan { rollout, mut pauses, .. } = Plan::load(tx)?;
    let Uptake { running, refused } = if published == 0 { Uptake::default() } else { uptake(tx, published)? };
    pauses.retain(|pause| pause.until > time::now());
    let devices = Standings::load(tx)?.counted();
    let rollout = rollout.map(|active| active.rollout);
    Ok(Overview { serial: published, devices, running, refused, rollout, pauses })
}
