//! The daemon's part in `hookward selftest`. On Windows only the service can start a child as a user.

use std::path::PathBuf;
use std::time::Duration;

use hookward_events::Verdict;
use hookward_installer::Site;
use hookward_pipeline::Person;
use hookward_platform::user_child::AnswerLimits;
use hookward_platform::users::{self, ADMIN, User};
use hookward_protocol::layout::Layout;
use hookward_protocol::message::{Request, Response};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::users::children::child_for;

pub const CHILD: &str = "selftest-as-user";
const MOST_USERS: usize = 3;
/// PowerShell takes about half a second to start for each line.
const LIMITS: AnswerLimits = AnswerLimits { time: Duration::from_secs(240), bytes: 256 << 10 };

/// What the child is told.
#[derive(Serialize, Deserialize)]
pub struct UserTest {
    /// Who it should be.
    pub user: User,
    pub hook_files: Vec<PathBuf>,
}

#[derive(Serialize, Deserialize)]
pub struct UserOutcome {
    pub user: String,
    /// The child's checks, or why it gave none.
    pub checks: Result<Value, String>,
}

/// What the daemon has understood of a call, which it prints in place of a verdict.
#[derive(Serialize, Deserialize)]
pub struct Echo {
    pub user: String,
    pub agent: String,
    /// That of a deny of this event.
    pub exit_code: u8,
}

pub(crate) fn echo(request: &Request, person: &Person) -> Response {
    let deny = hookward_adapters::vendor(&request.agent)
        .map(|vendor| vendor.reply(&request.event, Verdict::Deny, ""));
    let exit_code = deny.map_or(0, |reply| reply.exit_code);
    let echo = Echo { user: person.name.clone(), agent: request.agent.chars().take(64).collect(), exit_code };
    Response { stdout: serde_json::to_string(&echo).unwrap_or_default(), exit_code, ..Response::default() }
}

pub(crate) fn run_as_users(layout: &Layout, site: &Site) -> Vec<UserOutcome> {
    let watched = hookward_installer::watched(site);
    let run_as = |user: User| {
        let in_home = watched.in_homes.get(&user.name).into_iter().flatten();
        let test = UserTest { hook_files: watched.own.iter().chain(in_home).cloned().collect(), user };
        let checks = child_for(layout, &test.user, CHILD).and_then(|child| child.ask(&test, LIMITS));
        UserOutcome { user: test.user.name, checks: checks.map_err(|error| format!("{error:#}")) }
    };
    users::people().into_iter().filter(|user| user.id != ADMIN).take(MOST_USERS).map(run_as).collect()
}
