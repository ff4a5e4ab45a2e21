//! What a device and the console say to each other. This file lists everything that leaves a machine,
//! apart from the fields of the records themselves, and what `rollout`, `hunt` and `request` add.

use hookward_events::inventory::{Account, Item};
use hookward_events::{Coverage, CoverageState};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// `POST` [`Enroll`] with the enrolment token.
pub const ENROLL: &str = "/api/v1/device/enroll";
/// `POST` [`Heartbeat`] with the device's credential, as for every route below.
pub const HEARTBEAT: &str = "/api/v1/device/heartbeat";
/// `POST` [`AskDirections`]: gives what the reply to a heartbeat would, for a device whose heartbeats do not arrive.
pub const DIRECTIONS: &str = "/api/v1/device/directions";
/// `GET` with `/SERIAL` added: the signed bundle, byte for byte as it was pushed.
pub const BUNDLES: &str = "/api/v1/device/bundles";
/// `POST` [`Inventory`], when the reply to a heartbeat wants it.
pub const INVENTORY: &str = "/api/v1/device/inventory";
/// `POST` [`Upload`].
pub const RECORDS: &str = "/api/v1/device/records";

/// The most records, and the most bytes, that one upload may hold.
pub const UPLOAD_RECORDS: usize = 500;
pub const UPLOAD_BYTES: usize = 4 * 1024 * 1024;

/// The refusal's code when the console does not know a credential: the device enrols again.
pub const UNKNOWN_DEVICE: &str = "unknown_device";
/// The refusal's code when another machine holds the same secret, as after cloning a disk: the device
/// makes a new secret and enrols again.
pub const CLONED: &str = "cloned";

/// What a machine says of itself. These are hints for people, never keys.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Machine {
    pub hostname: String,
    pub os: String,
    pub arch: String,
    pub hardware_serial: String,
    pub machine_id: String,
    pub hookward_version: String,
    pub groups: Vec<String>,
    /// Whom the MDM has given the machine to.
    pub owner: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Enroll {
    pub version: u32,
    /// Random, and saved before the first request: enrolling again with it gives the same device.
    pub secret: String,
    pub machine: Machine,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Enrolled {
    pub version: u32,
    pub device_id: String,
    pub credential: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Heartbeat {
    pub version: u32,
    pub machine: Machine,
    /// The device's clock, in Unix milliseconds.
    pub sent_at: i64,
    /// Random, and new each time the daemon starts; empty without a daemon. Two that take turns are clones.
    pub run_id: String,
    pub policy: PolicyState,
    pub coverage: Vec<Coverage>,
    pub mcp_servers: Vec<McpServer>,
    /// That of the device's [`Inventory`]. Empty if it has none yet.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub inventory_digest: String,
    pub trail: Trail,
    /// What is wrong on the device now, a sentence each.
    pub errors: Vec<String>,
    #[serde(skip_serializing_if = "LeftOut::is_empty")]
    pub left_out: LeftOut,
}

/// What a heartbeat had no room for. The first of its errors says the same in words.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct LeftOut {
    /// The worst state comes first.
    pub coverage: Vec<LeftOutRows>,
    pub mcp_servers: u64,
    /// Names of unlisted tools.
    #[serde(skip_serializing_if = "is_zero")]
    pub unlisted_tools: u64,
    pub errors: u64,
    pub groups: u64,
    pub trusted_keys: u64,
    /// Up to five users who stand out by how many of their rows and servers were left out.
    pub users: Vec<String>,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

/// How many coverage rows in one state were left out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct LeftOutRows {
    pub state: CoverageState,
    pub rows: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct AskDirections {
    pub version: u32,
    pub groups: Vec<String>,
    /// The bundles that the device runs or has refused.
    pub has: Vec<u64>,
}

/// What the agents on a device load, and how they are signed in. It replaces the one before it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Inventory {
    pub version: u32,
    /// Changes when anything else here does.
    pub digest: String,
    pub items: Vec<Item>,
    pub accounts: Vec<Account>,
    /// How many items there was no room for.
    pub left_out: u64,
    /// How many files and folders could not be read, or were past a limit.
    pub problems: u64,
}

impl Inventory {
    /// A console need not ask for an inventory with this digest, unless it has another.
    pub const DIGEST_OF_NOTHING: &str = "none";

    pub fn is_empty(&self) -> bool {
        self.items.is_empty() && self.accounts.is_empty() && self.problems == 0
    }
}

/// An MCP server that an agent is set up to use.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct McpServer {
    pub agent: String,
    pub user: String,
    pub name: String,
    /// `stdio`, `http` or `sse`.
    pub transport: String,
    /// The program or address, without secrets.
    pub target: String,
    /// Whether its calls pass through Hookward's proxy.
    pub wrapped: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct PolicyState {
    /// 0 if no bundle is in force.
    pub bundle_serial: u64,
    /// Whether a key that is pinned now verifies the bundle in force.
    pub verified: bool,
    /// `enforce` or `monitor`, for this device's groups.
    pub mode: String,
    pub trusted_keys: Vec<String>,
    pub min_serial: u64,
    pub report_only: bool,
    /// The last bundle that the device would not take, until it takes another.
    pub refused: Option<RefusedBundle>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RefusedBundle {
    /// The serial under which the console offered it.
    pub serial: u64,
    pub reason: String,
}

/// The state of the device's store.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Trail {
    /// Changes when the store is replaced.
    pub epoch: String,
    /// The number of the last record, and the chain's value there, in hexadecimal.
    pub sequence: u64,
    pub head: String,
    /// The `sequence` of the last heartbeat that was acknowledged, and the chain's value there as the store
    /// has it now; empty if unknown. It shows a chain that was cut and has grown again.
    pub earlier_sequence: u64,
    pub earlier_head: String,
    /// Whether the device answers a reply's `trail_check`.
    pub answers_checks: bool,
    /// Records that wait to be uploaded.
    pub pending: u64,
    /// Records lost to a stated limit, or with an earlier store.
    pub lost: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct HeartbeatReply {
    /// No default, here or in [`Uploaded`]: some proxy's JSON must not pass for the console's.
    pub version: u32,
    /// Changes when the console's database is replaced or restored: the device then sends everything again.
    #[serde(default)]
    pub epoch: String,
    /// The bundle that this device should have; 0 if none was pushed.
    #[serde(default)]
    pub bundle_serial: u64,
    /// The trial that this device should have run; 0 if none.
    #[serde(default)]
    pub trial_serial: u64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pauses: Vec<crate::rollout::PausedRule>,
    /// The ids of the hunts that this device should have answered.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hunts: Vec<String>,
    /// For a long poll, which returns when the four fields above would differ. Empty if there is no room for one.
    #[serde(default)]
    pub wait_ticket: String,
    /// The release that this device is due, for each system.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub releases: Vec<crate::release::Offer>,
    /// Seconds until the next heartbeat.
    #[serde(default)]
    pub interval_seconds: u64,
    /// The console's clock, in Unix milliseconds.
    #[serde(default)]
    pub time: i64,
    /// The record at which the console last saw the device's chain, if this heartbeat did not vouch for it; else 0.
    /// The device sends the heartbeat again, with this as `earlier_sequence`.
    #[serde(default)]
    pub trail_check: u64,
    /// The console has no inventory with the heartbeat's `inventory_digest`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub wants_inventory: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Upload {
    pub version: u32,
    /// Each a [`hookward_events::Record`]. They are read one by one, so that a bad one holds up no other.
    pub records: Vec<serde_json::Value>,
}

/// Sent once the records are committed. The three counts add up to the number sent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Uploaded {
    pub version: u32,
    pub stored: usize,
    pub repeated: usize,
    pub rejected: usize,
}
