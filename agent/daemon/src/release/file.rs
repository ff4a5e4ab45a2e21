//! A release file: making one, and what a device checks before it runs any of it.

use anyhow::{Context, Result, anyhow, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::write::GzEncoder;
use hookward_policies::bundle::{Envelope, PayloadType, PublicKey, SecretKey};
use hookward_wire::release::{Manifest, RELEASE_BYTES, ReleaseFile};
use semver::Version;
use sha2::{Digest, Sha256};

const FORMAT: u32 = 1;
/// The archive's one folder.
pub(super) const FOLDER: &str = "programs";

/// `programs` are file names with their contents.
pub fn sign(
    programs: &[(String, Vec<u8>)],
    version: &Version,
    system: &str,
    keys: &[SecretKey],
) -> Result<ReleaseFile> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::best()));
    for (name, bytes) in programs {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        header.set_mode(0o755);
        archive.append_data(&mut header, format!("{FOLDER}/{name}"), bytes.as_slice())?;
    }
    let archive = archive.into_inner()?.finish()?;
    let manifest = Manifest {
        format: FORMAT,
        version: version.to_string(),
        system: system.to_owned(),
        archive_bytes: archive.len(),
        archive_sha256: hex::encode(Sha256::digest(&archive)),
    };
    let manifest = Envelope::seal(PayloadType::Release, &serde_json::to_vec(&manifest)?, keys)?;
    let file = ReleaseFile { manifest, archive: STANDARD.encode(archive) };
    ensure!(
        file.manifest.len() + file.archive.len() < RELEASE_BYTES,
        "the release would be larger than 48 MB. Sign a release build"
    );
    Ok(file)
}

/// A manifest that this device may act on.
#[derive(Debug)]
pub struct Accepted(pub(super) Manifest);

pub fn accept(signed: &[u8], keys: &[PublicKey], system: &str, running: &Version) -> Result<Accepted> {
    let envelope = Envelope::open(signed, PayloadType::Release)
        .map_err(|_| anyhow!("its manifest is not a release's"))?;
    envelope.verify(keys).map_err(|_| anyhow!("no key in `update_keys` signed it as it is"))?;
    let manifest: Manifest =
        serde_json::from_slice(&envelope.payload).context("its manifest cannot be read")?;
    ensure!(manifest.format <= FORMAT, "it has the newer format {}. Install its package", manifest.format);
    ensure!(manifest.system == system, "it is for {}, and this is {system}", manifest.system);
    let version: Version = manifest.version.parse()?;
    ensure!(
        version.cmp_precedence(running).is_gt(),
        "it is version {version}, which is not newer than {running}"
    );
    ensure!(manifest.archive_bytes <= RELEASE_BYTES, "it is too large");
    Ok(Accepted(manifest))
}

impl Accepted {
    pub fn version(&self) -> &str {
        &self.0.version
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SYSTEM: &str = "linux-x86_64";

    fn programs() -> Vec<(String, Vec<u8>)> {
        vec![("hookward".into(), b"the daemon".to_vec()), ("hookward-hook".into(), b"the hook".to_vec())]
    }

    fn signed(version: &str, system: &str) -> (ReleaseFile, PublicKey) {
        let key = SecretKey::generate().unwrap();
        let public = key.public();
        (sign(&programs(), &version.parse().unwrap(), system, &[key]).unwrap(), public)
    }

    /// Serves the archive in parts of eight characters.
    fn take(file: &ReleaseFile, key: PublicKey) -> Result<Vec<(String, Vec<u8>)>> {
        let accepted = accept(file.manifest.as_bytes(), &[key], SYSTEM, &Version::new(1, 2, 3))?;
        let archive = file.archive.clone();
        let scratch = tempfile::tempdir()?;
        let part =
            move |part: usize| Ok(archive.as_bytes().chunks(8).nth(part - 1).unwrap_or_default().to_vec());
        let folder = scratch.path().join("new");
        accepted.download(part, &folder).inspect_err(|_| assert!(!folder.exists()))?;
        programs()
            .into_iter()
            .map(|(name, _)| Ok((name.clone(), std::fs::read(folder.join(name))?)))
            .collect()
    }

    #[track_caller]
    fn assert_refused((file, key): (ReleaseFile, PublicKey), cause: &str) {
        let refusal = format!("{:#}", take(&file, key).unwrap_err());
        assert!(refusal.contains(cause), "{refusal}");
    }

    #[test]
    fn a_newer_release_for_this_system_gives_its_programs() {
        let (file, key) = signed("1.10.0", SYSTEM);
        assert_eq!(take(&file, key).unwrap(), programs());
    }

    #[test]
    fn a_release_that_is_not_newer_or_not_for_this_system_is_refused() {
        for version in ["1.2.2", "1.2.3", "1.2.3-rc.1", "1.2.3+again"] {
            assert_refused(signed(version, SYSTEM), "not newer");
        }
        for system in ["linux-aarch64", "macos-x86_64"] {
            assert_refused(signed("2.0.0", system), "and this is linux-x86_64");
        }
    }

    #[test]
    fn a_truncated_altered_or_padded_archive_is_refused() {
        let (mut file, key) = signed("2.0.0", SYSTEM);
        file.archive.truncate(16);
        assert_refused((file, key), "cut short");
        let (mut file, key) = signed("2.0.0", SYSTEM);
        file.archive.replace_range(16..20, "AAAA");
        assert_refused((file, key), "not those that were signed");
        let (mut file, key) = signed("2.0.0", SYSTEM);
        file.archive = "AAAAAAAA".repeat(file.archive.len());
        assert_refused((file, key), "not those that were signed");
    }

    #[test]
    fn only_a_release_signature_by_an_update_key_counts() {
        let (file, _) = signed("2.0.0", SYSTEM);
        let other = SecretKey::generate().unwrap();
        let public = other.public();
        assert_refused((file.clone(), other.public()), "update_keys");
        let payload = Envelope::open(file.manifest.as_bytes(), PayloadType::Release).unwrap().payload;
        let as_policy = Envelope::seal(PayloadType::Policy, &payload, &[other]).unwrap();
        let manifest = as_policy.replace(PayloadType::Policy.as_str(), PayloadType::Release.as_str());
        assert_refused((ReleaseFile { manifest, ..file }, public), "update_keys");
    }
}
