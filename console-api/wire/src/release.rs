//! Releases of the device's programs, as operators, the console and devices speak of them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::rollout::Wave;

/// A device's: `GET` with `/ID/0` added gives the signed manifest, and `/ID/1` onwards the archive's base64 in parts.
pub const DEVICE_RELEASES: &str = "/api/v1/device/releases";
/// An operator's: `POST` takes [`NewRelease`], and `GET` gives [`ReleaseStatus`].
pub const RELEASE: &str = "/api/v1/release";
/// An operator's, as is the next: `POST` may take [`ShownRelease`], and gives [`ReleaseStatus`].
pub const ADVANCE: &str = "/api/v1/release/advance";
pub const WITHDRAW: &str = "/api/v1/release/withdraw";

/// The most that a release file may hold.
pub const RELEASE_BYTES: usize = 48 * 1024 * 1024;

/// What `hookward release sign` writes.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReleaseFile {
    /// A DSSE envelope around a [`Manifest`].
    pub manifest: String,
    /// A `.tar.gz` of a folder `programs`, in base64.
    pub archive: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub format: u32,
    pub version: String,
    /// Such as `linux-x86_64`.
    pub system: String,
    pub archive_bytes: usize,
    pub archive_sha256: String,
}

/// A release that a device is due. It believes none of this before it has verified the manifest.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Offer {
    pub id: String,
    pub system: String,
    pub version: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct NewRelease {
    pub release: ReleaseFile,
    /// Everyone is the last wave. With none, another system of the published version keeps that version's waves.
    #[serde(default)]
    pub waves: Vec<Wave>,
}

/// The offer as its caller saw it. An advance or a withdrawal is refused if what is given has changed since.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ShownRelease {
    pub version: Option<String>,
    /// A withdrawal passes over this, since it is wanted however far that version has got.
    pub passed: Option<usize>,
}

/// The one version that is on offer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Offered {
    /// One for each system; none if nothing is published.
    pub offers: Vec<Offer>,
    pub waves: Vec<Wave>,
    /// How many waves are over. When all are, everyone is due.
    pub passed: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ReleaseStatus {
    #[serde(flatten)]
    pub offered: Offered,
    /// How many devices run each version.
    pub devices: BTreeMap<String, i64>,
}
