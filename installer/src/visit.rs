//! The installer's work in a home. Root has it done by `hookward user-child`, which runs as that user.

use std::io::ErrorKind;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use hookward_platform::user_child::{self, AnswerLimits, RunAs, UserChild, child};
use hookward_platform::users;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::host::{Host, Person, slashed};
use crate::ledger::{Claims, Memory};
use crate::moved;
use crate::pass::{Job, Pass};
use crate::site::Variable;
use crate::{Report, change, survey};

/// An upgrade can replace the program under a running daemon.
const FORMAT: u32 = 1;
pub const USER_CHILD: &str = "user-child";
const LIMITS: AnswerLimits = AnswerLimits { time: Duration::from_secs(15), bytes: 1024 * 1024 };

#[derive(Serialize, Deserialize)]
pub enum Task {
    /// The home's share of a managed install. Answered with a [`Memory`] and a [`Report`].
    Change { jobs: Vec<Job>, claims: Claims, memory: Memory },
    /// An install for this user alone, with their own ledger. Answered with a [`Report`].
    ChangeAlone { jobs: Vec<Job> },
    /// Answered with a [`survey::Seen`] for each agent that is there, or is `named`.
    Look { named: Vec<String>, settings: Option<String>, memory: Memory },
}

#[derive(Serialize, Deserialize)]
struct Request {
    format: u32,
    host: Host,
    person: Person,
    #[serde(default)]
    moved: Vec<Variable>,
    task: Task,
}

impl Request {
    fn answer(self) -> anyhow::Result<Value> {
        let Self { host, person, moved, task, .. } = self;
        Ok(match task {
            Task::Change { jobs, claims, memory } => {
                let user = &person.user.name;
                let report = Report::default();
                let mut pass =
                    Pass { host: &host, user, claims: &claims, memory, report, save: &mut |_| Ok(()) };
                pass.home(&person.user.home, &moved::jobs_for_each_folder(&host, &person, jobs, &moved));
                pass.forget_deleted_folders();
                serde_json::to_value((pass.memory, pass.report))
            }
            Task::ChangeAlone { jobs } => serde_json::to_value(change::alone(&host, &person, &jobs)),
            Task::Look { named, settings, memory } => {
                // In a home that cannot be entered, every agent would seem to be missing or broken.
                let home = host.disk(&memory).real(&slashed(&person.user.home));
                if let Err(error) = home.join(".").metadata()
                    && error.kind() != ErrorKind::NotFound
                {
                    bail!("the home cannot be entered: {error}");
                }
                let mut seen = survey::look(&host, Some(&person), &named, settings.as_deref(), &memory);
                if settings.is_none() {
                    moved::add_to_survey(&host, &person, &memory, &moved, &mut seen);
                }
                serde_json::to_value(seen)
            }
        }?)
    }
}

/// Does `task` with the rights of `person`. Whatever comes back is that user's word.
pub fn visit<T: DeserializeOwned>(host: &Host, person: &Person, task: Task) -> anyhow::Result<T> {
    let moved = host.moved.get(&person.user.name).cloned().unwrap_or_default();
    let request = Request { format: FORMAT, host: host.clone(), person: person.clone(), moved, task };
    if host.root.is_some() || person.user.id == users::current().id {
        return Ok(serde_json::from_value(request.answer()?)?);
    }
    let child = UserChild {
        program: host.main_program(),
        subcommand: USER_CHILD,
        user: &person.user,
        run_as: RunAs::TheUser,
    };
    child.ask(&request, LIMITS).with_context(|| format!("cannot reach the home of {}", person.user.name))
}

/// Visits each home.
pub fn visit_all<'a, T: DeserializeOwned + Send>(
    host: &Host,
    people: &'a [Person],
    task: impl Fn(&Person) -> Task + Sync,
) -> Vec<(&'a Person, anyhow::Result<T>)> {
    let mut answers = Vec::new();
    user_child::visit_homes(
        people,
        |person| visit(host, person, task(person)),
        |person, answer| answers.push((person, answer)),
    );
    answers
}

/// All of `hookward user-child`: one request on standard input, one answer on standard output.
pub fn serve_user_child() -> anyhow::Result<()> {
    let request: Request = child::question()?;
    ensure!(request.format <= FORMAT, "the request has format {}, from a newer Hookward", request.format);
    child::answer(&request.answer()?)
}
