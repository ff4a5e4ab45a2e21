//! What the daemon, the guard and a user's holder say to each other, as lines of JSON.

use hookward_platform::users::Id;
use hookward_policies::protect::Protect;
use serde::{Deserialize, Serialize};

/// A holder's answer. All of it is the user's word.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Holding {
    pub pid: u32,
    pub held: Vec<Held>,
    /// Whether a limit kept it from finding or holding every file.
    pub is_cut_short: bool,
}

/// A protected file, or a folder in which one may appear.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Held {
    pub descriptor: i32,
    /// As the policy's patterns match it. A link may give it another real name.
    pub path: String,
    pub is_folder: bool,
    /// The ids of the agents that need it in order to reach their model.
    pub needed_by: Vec<String>,
}

/// From the daemon to the guard.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GuardOrder {
    Plan(GuardPlan),
    /// An approved call of this agent may open these files, and those in these folders. An empty list ends that.
    LetRead {
        agent_pid: u32,
        paths: Vec<String>,
    },
}

/// All that holds for one user from now on.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct GuardPlan {
    pub user: Id,
    pub home_names: [String; 2],
    pub tables: Vec<Protect>,
    /// Otherwise opens are only reported, as in monitor mode or during a pause.
    pub refuses: bool,
    /// The files that an exception covers.
    pub excepted: Vec<String>,
    pub holding: Holding,
}

/// From the guard to the daemon.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GuardReport {
    Ready,
    /// It cannot run here, and why.
    Failed(String),
    /// The answer to a [`GuardPlan`].
    Marked {
        user: Id,
        unguarded_files: usize,
    },
    /// The answer to [`GuardOrder::LetRead`] with some paths.
    LetsRead {
        agent_pid: u32,
    },
    Opened(Opened),
    /// So many opens found the pipe full.
    Missed(u64),
}

/// An agent, or something that it started, opened a protected file or tried to.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Opened {
    pub user: Id,
    pub agent_pid: u32,
    /// Empty unless the agent was recognised by its program.
    pub agent: String,
    /// As `readers` would name it.
    pub program: String,
    pub path: String,
    pub was_refused: bool,
}
