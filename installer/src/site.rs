//! What the installer is told, and what it reports.

use std::collections::BTreeMap;
use std::path::PathBuf;

use hookward_adapters::setup::locks::Locks;
use hookward_events::AgentChoices;
use serde::{Deserialize, Serialize};

/// The name and the value of an environment variable.
pub type Variable = (String, String);

/// Where Hookward is installed, and what its policy allows.
#[derive(Clone, Debug, Default)]
pub struct Site {
    /// For the whole machine, or for this user alone.
    pub managed: bool,
    /// The folder of `hookward` and `hookward-hook`.
    pub programs: PathBuf,
    /// Our state folder, for what an uninstall must remember.
    pub state: PathBuf,
    pub choices: BTreeMap<String, AgentChoices>,
    /// The patterns of the protected files that vendors' machine policy is to keep from agents.
    pub unreadable: Vec<String>,
    /// By agent, what its own locks are to say.
    pub locks: BTreeMap<String, Locks>,
    pub report_only: bool,
    /// By user: the variables, such as `CODEX_HOME`, with which they are known to start agents.
    pub moved: BTreeMap<String, Vec<Variable>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Report {
    pub changes: Vec<Change>,
    /// Each names the file, the cause and the remedy.
    pub errors: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub agent: String,
    /// Empty for machine policy.
    pub user: String,
    pub path: PathBuf,
    pub kind: ChangeKind,
    /// In a dry run, the lines that would change.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub diff: String,
}

hookward_events::named_enum! {
    pub enum ChangeKind {
        /// For the first time, or because the policy or the program changed.
        Installed = "installed",
        /// Someone had changed or deleted what we wrote.
        Repaired = "repaired",
        Removed = "removed",
    }
}

/// A setting that makes an agent skip approvals or its sandbox.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Posture {
    pub agent: String,
    pub user: String,
    /// Completes "the agent ...", as in "runs tools without asking".
    pub effect: String,
    pub setting: String,
    pub path: PathBuf,
}

impl Report {
    pub(crate) fn failed(error: impl std::fmt::Display) -> Self {
        Self { changes: Vec::new(), errors: vec![format!("{error:#}")] }
    }
}

impl FromIterator<Report> for Report {
    fn from_iter<I: IntoIterator<Item = Report>>(reports: I) -> Self {
        let mut all = Self::default();
        for report in reports {
            all.changes.extend(report.changes);
            for error in report.errors {
                if !all.errors.contains(&error) {
                    all.errors.push(error);
                }
            }
        }
        all
    }
}
