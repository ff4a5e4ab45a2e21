//! What a device knows of one agent's hook. `docs/coverage.md` defines the states.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::inventory::HeldBy;
use crate::{named_enum, text};

named_enum! {
    /// In order of precedence: the first that applies wins.
    #[derive(Default)]
    pub enum CoverageState {
        #[default]
        Uncovered = "uncovered",
        Broken = "broken",
        Silent = "silent",
        Unverified = "unverified",
        Unsupported = "unsupported",
        Idle = "idle",
        Active = "active",
    }
}

impl CoverageState {
    pub fn is_alarm(self) -> bool {
        matches!(self, Self::Uncovered | Self::Broken | Self::Silent)
    }
}

named_enum! {
    /// Whose settings hold a hook.
    pub enum Scope {
        Managed = "managed",
        User = "user",
        Project = "project",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Coverage {
    pub agent: String,
    /// Empty where the row holds for the whole machine.
    pub user: String,
    pub state: CoverageState,
    /// The cause, as one sentence. It holds no time or count, so it changes only when the cause does.
    pub reason: String,
    /// What to do about an alarm.
    pub remedy: String,
    pub scope: Option<Scope>,
    /// Known ways around the hook that the policy leaves open.
    pub gaps: Vec<String>,
    /// Evidence that could not be read, a sentence each. A row with any is an alarm or `unverified`.
    pub problems: Vec<String>,
    /// Tools that the agent called in the last 30 days and that its table does not list, the newest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unlisted_tools: Vec<String>,
    /// The layers that keep protected files from this agent's model, such as `hook`, `guard` and `masking`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub protected_by: Vec<String>,
    /// For each enforced control of what agents load, by its rule's id: what holds this agent to it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub held_by: BTreeMap<String, HeldBy>,
    /// The agent's version.
    pub version: String,
    /// A time by which the hook was in place. Calls before it prove nothing.
    pub hooked_since: Option<String>,

    pub last_hook_event: Option<String>,
    pub last_use: Option<String>,
    pub calls: u64,
    pub denies: u64,
    pub errors: u64,
    pub losses: u64,
    /// Time spent judging and storing a call, in microseconds.
    pub latency_p50_us: u64,
    pub latency_p99_us: u64,

    /// `proven`, `failed` or `inconclusive`; empty if no proof was tried.
    pub proof: String,
    pub proof_agent_version: String,
    pub proof_time: Option<String>,
}

impl Coverage {
    pub const MOST_UNLISTED_TOOLS: usize = 32;
    pub const TOOL_NAME_BYTES: usize = 64;

    /// Notes evidence that could not be read. That is never health, and it replaces no alarm.
    pub fn add_problem(&mut self, problem: &str, remedy: &str) {
        const MOST_PROBLEMS: usize = 5;
        const PROBLEM_BYTES: usize = 300;
        let problem = text::cut(problem, PROBLEM_BYTES).to_owned();
        if self.problems.is_empty() && !self.state.is_alarm() {
            self.state = CoverageState::Unverified;
            self.reason =
                "Some evidence could not be read, so a call without the hook might not show.".into();
            self.remedy = remedy.into();
        }
        if self.problems.len() < MOST_PROBLEMS && !self.problems.contains(&problem) {
            self.problems.push(problem);
        }
    }
}

/// One `[agents.ID]` table of `policy.toml`: what an install may take from the user to close a gap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AgentChoices {
    pub hooks: bool,
    pub managed_only: bool,
    pub trust_all_folders: bool,
    pub create_managed_file: bool,
    pub otlp: bool,
    pub sandbox: bool,
    pub locks: bool,
}

impl Default for AgentChoices {
    fn default() -> Self {
        Self {
            hooks: true,
            managed_only: false,
            trust_all_folders: false,
            create_managed_file: false,
            otlp: false,
            sandbox: false,
            locks: false,
        }
    }
}
