//! Work in a home. Root has it done by `hookward user-child`, which runs as that user and has a deadline, so
//! that no link, pipe or dead mount in a home can harm or hold up the daemon.

use std::io::ErrorKind;
use std::process::{Command, ExitCode};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use hookward_events::text;
use hookward_platform::{homes, users};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::host::{Host, Person, slashed};
use crate::ledger::{Claims, Memory};
use crate::moved::{self, Variable};
use crate::pass::{Job, Pass};
use crate::{Report, change, survey};

/// An upgrade can replace the program under a running daemon.
const FORMAT: u32 = 1;
const DEADLINE: Duration = Duration::from_secs(15);
const ANSWER_BYTES: usize = 1024 * 1024;
const HOMES_AT_ONCE: usize = 8;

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
    let child = || {
        let mut command = Command::new(host.main_program());
        command.arg("user-child");
        let output = homes::visit(command, &person.user, serde_json::to_vec(&request)?, DEADLINE)?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(
            output.status.success(),
            "{} {}",
            output.status,
            text::printable(text::cut(complaint.trim(), 300))
        );
        ensure!(output.stdout.len() <= ANSWER_BYTES, "its answer is over {ANSWER_BYTES} bytes");
        Ok(serde_json::from_slice(&output.stdout)?)
    };
    child().with_context(|| {
        format!(
            "cannot reach the home of {} through `{} user-child`",
            person.user.name,
            host.main_program().display()
        )
    })
}

/// Visits each home, several at a time, so that a slow one delays few others.
pub fn visit_all<'a, T: DeserializeOwned + Send>(
    host: &Host,
    people: &'a [Person],
    task: impl Fn(&Person) -> Task + Sync,
) -> Vec<(&'a Person, anyhow::Result<T>)> {
    let mut answers = Vec::new();
    for group in people.chunks(HOMES_AT_ONCE) {
        std::thread::scope(|scope| {
            let visits: Vec<_> = group
                .iter()
                .map(|person| (person, scope.spawn(|| visit(host, person, task(person)))))
                .collect();
            for (person, thread) in visits {
                let failed = |_| Err(anyhow::anyhow!("the check of {}'s home failed", person.user.name));
                answers.push((person, thread.join().unwrap_or_else(failed)));
            }
        });
    }
    answers
}

/// All of `hookward user-child`: one request on standard input, one answer on standard output.
pub fn serve_user_child() -> anyhow::Result<ExitCode> {
    let request: Request =
        serde_json::from_reader(std::io::stdin().lock()).context("only Hookward itself runs this command")?;
    ensure!(request.format <= FORMAT, "the request has format {}, from a newer Hookward", request.format);
    serde_json::to_writer(std::io::stdout().lock(), &request.answer()?)?;
    Ok(ExitCode::SUCCESS)
}
