//! Releases of the device's programs: the console stores them and offers them in waves, and cannot sign one.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hookward_policies::bundle::{Envelope, PayloadType};
use hookward_wire::release::{
    Manifest, NewRelease, Offer, Offered, ReleaseFile, ReleaseStatus, ShownRelease,
};
use hookward_wire::rollout::Wave;
use sha2::{Digest, Sha256};

use super::plan::{Plan, check_shown};
use super::recipient::includes;
use super::{Recipient, waves};
use crate::audit::{self, AuditAction};
use crate::db::{Tx, args};
use crate::problem::{Problem, Result};
use crate::secret;

/// Small enough for a slow line to fetch within a request's time, and for a whole wave to fetch at once.
const PART_BYTES: usize = 768 * 1024;
/// Every heartbeat's reply carries the offers.
const MOST_SYSTEMS: usize = 12;
const MOST_NAME_BYTES: usize = 64;

/// The offers for this device, one for each system. The device picks the one for its own.
pub fn offers_for(offered: &Offered, recipient: &Recipient) -> Vec<Offer> {
    let Offered { offers, waves, passed } = offered;
    let Some(first) = offers.first() else { return Vec::new() };
    let draw = first.version.bytes().fold(0_u64, |draw, byte| draw.rotate_left(8) ^ u64::from(byte));
    let is_due =
        *passed >= waves.len() || waves.iter().take(passed + 1).any(|wave| includes(wave, recipient, draw));
    if is_due { offers.clone() } else { Vec::new() }
}

/// Checks that the file is whole. Whether its key is trusted is for each device to say.
fn open(file: &ReleaseFile) -> Result<(Offer, Vec<u8>)> {
    let damaged = |cause: &dyn std::fmt::Display| {
        Problem::invalid(format!("This is not a release as `hookward release sign` writes it: {cause}"))
    };
    let envelope =
        Envelope::open(file.manifest.as_bytes(), PayloadType::Release).map_err(|cause| damaged(&cause))?;
    envelope.signers().map_err(|_| damaged(&"it was changed after it was signed"))?;
    let Manifest { version, system, archive_sha256, .. } =
        serde_json::from_slice(&envelope.payload).map_err(|cause| damaged(&cause))?;
    let archive = STANDARD.decode(&file.archive).map_err(|cause| damaged(&cause))?;
    if hex::encode(Sha256::digest(&archive)) != archive_sha256 {
        return Err(damaged(&"its programs are not those that were signed"));
    }
    if version.len().max(system.len()) > MOST_NAME_BYTES {
        return Err(damaged(&"the name of its version or system is too long"));
    }
    Ok((Offer { id: secret::short_hash(&file.manifest, 16), system, version }, archive))
}

pub fn status(tx: &Tx) -> Result<ReleaseStatus> {
    let sql = "SELECT name, count FROM tallies WHERE kind = 'hookward_version' AND count > 0 ORDER BY count DESC LIMIT 50";
    let devices = tx.all::<(String, i64)>(sql, args![])?.into_iter().collect();
    Ok(ReleaseStatus { offered: Plan::load(tx)?.release, devices })
}

/// Changes what is on offer, and deletes the files that no longer are.
fn change(tx: &Tx, edit: impl FnOnce(&mut Offered) -> Result<()>) -> Result<ReleaseStatus> {
    Plan::change(tx, |plan| {
        let before = plan.release.offers.clone();
        edit(&mut plan.release)?;
        for gone in before.iter().filter(|offer| !plan.release.offers.contains(offer)) {
            tx.run("DELETE FROM release_parts WHERE id = $1", args![gone.id.as_str()])?;
        }
        Ok(())
    })?;
    status(tx)
}

fn version(offered: &Offered) -> Result<String> {
    let first = offered.offers.first().ok_or_else(|| Problem::invalid("No release is on offer."))?;
    Ok(first.version.clone())
}

/// A release whose file has been checked. Checking is slow, so it happens before the transaction.
pub struct CheckedRelease {
    offer: Offer,
    manifest: String,
    archive: Vec<u8>,
    waves: Vec<Wave>,
}

pub fn check(NewRelease { release, waves }: NewRelease) -> Result<CheckedRelease> {
    if waves.len() > waves::MOST_WAVES {
        return Err(Problem::invalid(format!("A release has at most {} waves.", waves::MOST_WAVES)));
    }
    let (offer, archive) = open(&release)?;
    Ok(CheckedRelease { offer, manifest: release.manifest, archive, waves })
}

pub fn push(tx: &Tx, actor: &str, release: CheckedRelease) -> Result<ReleaseStatus> {
    let CheckedRelease { offer, manifest, archive, waves } = release;
    change(tx, |offered| {
        if offered.offers.first().is_none_or(|first| first.version != offer.version) {
            *offered = Offered::default();
        }
        if !waves.is_empty() && waves != offered.waves {
            offered.waves = waves;
            offered.passed = 0;
        }
        let parts = archive.chunks(PART_BYTES).map(|part| STANDARD.encode(part));
        for (part, body) in (0_i64..).zip([manifest].into_iter().chain(parts)) {
            let sql = "INSERT INTO release_parts VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
            tx.run(sql, args![offer.id.as_str(), part, body])?;
        }
        audit::record(tx, actor, AuditAction::ReleasePush, &offer.version, &offer.system)?;
        offered.offers.retain(|other| other.system != offer.system);
        offered.offers.push(offer);
        if offered.offers.len() > MOST_SYSTEMS {
            return Err(Problem::invalid(format!("A version is for at most {MOST_SYSTEMS} systems.")));
        }
        Ok(())
    })
}

pub fn advance(tx: &Tx, actor: &str, shown: &ShownRelease) -> Result<ReleaseStatus> {
    change(tx, |offered| {
        let version = version(offered)?;
        check_shown("the release on offer", shown.version.as_ref(), &version)?;
        check_shown("the number of waves that are over", shown.passed, offered.passed)?;
        offered.passed = offered.waves.len().min(offered.passed + 1);
        audit::record(tx, actor, AuditAction::ReleaseAdvance, &version, "")
    })
}

pub fn withdraw(tx: &Tx, actor: &str, shown: &ShownRelease) -> Result<ReleaseStatus> {
    change(tx, |offered| {
        let version = version(offered)?;
        check_shown("the release on offer", shown.version.as_ref(), &version)?;
        *offered = Offered::default();
        audit::record(tx, actor, AuditAction::ReleaseWithdraw, &version, "")
    })
}

/// Part 0 is the signed manifest, and the others are the archive in base64.
pub fn part(tx: &Tx, id: &str, part: u32) -> Result<Option<String>> {
    tx.one("SELECT body FROM release_parts WHERE id = $1 AND part = $2", args![id, part])
}
