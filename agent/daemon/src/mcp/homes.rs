//! Reading and editing the MCP settings in homes, each as its user.

use std::time::Duration;

use anyhow::Result;
use hookward_adapters::setup::Home;
use hookward_adapters::sources;
use hookward_events::{Os, scrub, text};
use hookward_inputs::mcp::servers::{Edit, Job, MOST_SERVERS, Outcome};
use hookward_platform::user_child::{self, AnswerLimits, child};
use hookward_platform::users::{self, User};
use hookward_protocol::layout::Layout;

use crate::users::children::child_for;

pub const CHILD: &str = "mcp-settings";
const LIMITS: AnswerLimits = AnswerLimits { time: Duration::from_secs(20), bytes: 16 << 20 };

/// `hookward mcp-settings`.
pub fn serve_child() -> Result<()> {
    let job: Job = child::question()?;
    let (home, env) = child::surroundings();
    child::answer(&job.run(Home { os: Os::HOST, path: &home.to_string_lossy(), env: &env }))
}

/// Does `job` in each home, as its user.
pub fn visit(layout: &Layout, users: &[User], job: &Job) -> Outcome {
    let mut all = Outcome::default();
    visit_each(layout, users, job, |mut outcome| {
        all.servers.append(&mut outcome.servers);
        all.errors.append(&mut outcome.errors);
    });
    all
}

/// For a removal. No child can run as a user who is logged off, so this process unwraps their servers itself. A link
/// of theirs gains them nothing, since the only change is to take our proxy out, which is done for everyone.
pub fn unwrap_for_logged_off(job: &Job) -> Outcome {
    let job = Job { machine: true, edit: Some(Edit::Unwrap), ..job.clone() };
    let mut all = Outcome::default();
    for user in users::logged_off() {
        let home = Home { os: Os::HOST, path: &user.home.to_string_lossy(), env: &[] };
        let mut outcome = bounded(job.run(home), &user);
        all.servers.append(&mut outcome.servers);
        all.errors.append(&mut outcome.errors);
    }
    all
}

pub(super) fn visit_each(layout: &Layout, users: &[User], job: &Job, mut take: impl FnMut(Outcome)) {
    let job = Job { machine: layout.machine, ..job.clone() };
    user_child::visit_homes(
        users,
        |user| Ok(bounded(child_for(layout, user, CHILD)?.ask(&job, LIMITS)?, user)),
        |_, outcome| take(outcome.unwrap_or_else(|error| Outcome::failed(format!("{error:#}")))),
    );
}

/// What comes back is that user's word.
fn bounded(mut outcome: Outcome, user: &User) -> Outcome {
    outcome.errors.truncate(MOST_SERVERS);
    outcome.servers.truncate(MOST_SERVERS);
    outcome.servers.retain(|server| sources::is_known(&server.agent));
    for server in &mut outcome.servers {
        for said in [&mut server.name, &mut server.transport, &mut server.target] {
            *said = scrub(text::cut(said, 1000)).into_owned();
        }
        server.user.clone_from(&user.name);
    }
    outcome
}
