//! What the `bundle` commands and the console say to each other, with an operator's token.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// `POST` [`Push`], answered by [`Pushed`]. `GET` with `/SERIAL` added gives that bundle's bytes.
pub const BUNDLES: &str = "/api/v1/bundles";
/// `GET` [`FleetPolicy`].
pub const POLICY: &str = "/api/v1/policy";

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Push {
    /// The signed bundle file's text.
    pub bundle: String,
    /// The waves before the one to everyone. With none, it goes to everyone at once.
    pub waves: Vec<crate::rollout::Wave>,
    /// With waves: the published bundle's contents, signed under a serial above that of `bundle`.
    pub rollback: String,
    /// The published bundle as the caller saw it, or 0 for none. The push is refused if there is another by now.
    pub replaces: Option<u64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Pushed {
    pub serial: u64,
}

/// What is published, and what the fleet would accept.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct FleetPolicy {
    /// 0 if nothing was pushed.
    pub serial: u64,
    /// The bundle that was published before that one; 0 if none.
    pub previous_serial: u64,
    pub devices: Vec<DeviceGroup>,
}

/// Devices that are alike in everything that decides whether they take a bundle.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct DeviceGroup {
    pub count: u64,
    /// One of them.
    pub hostname: String,
    pub hookward_version: String,
    pub trusted_keys: Vec<String>,
    pub min_serial: u64,
    pub bundle_serial: u64,
    pub verified: bool,
    /// Why they refused the last bundle offered; empty if they did not.
    pub refusal: String,
}
