//! Proving a hook: running the real agent as its user, and remembering what came of it.

use std::time::Duration;

use anyhow::{Result, ensure};
use hookward_events::{Coverage, CoverageState, text, time};
use hookward_platform::user_child::{AnswerLimits, child};
use hookward_platform::users::{self, User};
use hookward_proof::{Conclusion, Proof};
use hookward_protocol::layout::Layout;
use hookward_store::Recorder;
use serde::{Deserialize, Serialize};

use crate::users::children::child_for;

pub const CHILD: &str = "prove-agent";
const NOTES: &str = "proof/";
const LIMITS: AnswerLimits = AnswerLimits { time: Duration::from_secs(240), bytes: 1 << 20 };

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Proved {
    pub agent: String,
    pub user: String,
    pub agent_version: String,
    pub proof: Conclusion,
    pub reason: String,
    pub time: i64,
}

/// Runs the agent of `row` as its user or, for a row of the whole machine, as the first person on it.
pub fn prove(layout: &Layout, row: &Coverage) -> Proved {
    let user = subject(layout, row);
    let Proof { proof, reason } = child_for(layout, &user, CHILD)
        .and_then(|child| child.ask(&(&row.agent, &row.protected_by), LIMITS))
        .unwrap_or_else(|error| Proof { proof: Conclusion::Inconclusive, reason: format!("{error:#}") });
    let agent = row.agent.clone();
    let agent_version = row.version.clone();
    Proved { agent, user: user.name, agent_version, proof, reason, time: time::now() }
}

fn subject(layout: &Layout, row: &Coverage) -> User {
    let others = if layout.machine && users::is_admin() { users::people() } else { Vec::new() };
    // Agents refuse some of their modes to the administrator, and it is the developers' calls that matter.
    let wanted = |user: &User| {
        if row.user.is_empty() { user.id != users::current().id } else { user.name == row.user }
    };
    others.into_iter().find(wanted).unwrap_or_else(users::current)
}

/// `hookward prove-agent`, which already runs as the user.
pub fn serve_child() -> Result<()> {
    let (agent, protected_by): (String, Vec<String>) = child::question()?;
    let user = users::current();
    let user = User { home: std::env::home_dir().unwrap_or(user.home.clone()), ..user };
    let vendor = hookward_adapters::vendor(&agent);
    let program = vendor.and_then(|vendor| hookward_installer::find_program(vendor, &user));
    let proof = match vendor.zip(program) {
        Some((vendor, program)) => hookward_proof::prove(
            vendor,
            &program,
            &[("HOOKWARD_HOME", Layout::find().state.into())],
            &protected_by,
        ),
        None => Proof {
            proof: Conclusion::Inconclusive,
            reason: format!("no program of {agent} was found that {} could run", user.name),
        },
    };
    child::answer(&proof)
}

/// The last proof for each user and agent.
pub(crate) fn saved(recorder: &Recorder) -> Result<Vec<Proved>> {
    Ok(recorder.read(|store| store.notes(NOTES))?.into_iter().map(|(_, proved)| proved).collect())
}

pub(crate) fn save(recorder: &Recorder, proved: Proved) -> Result<()> {
    ensure!(hookward_adapters::vendor(&proved.agent).is_some(), "there is no such agent");
    let bounded = |words: &str| text::cut(&hookward_events::scrub(words), 500).to_owned();
    let proved = Proved {
        agent_version: bounded(&proved.agent_version),
        reason: bounded(&proved.reason),
        time: time::now(),
        ..proved
    };
    Ok(recorder.set_note(format!("{NOTES}{}/{}", proved.agent, proved.user), &proved)?)
}

/// Proves each hook that was installed, and each agent that was upgraded, since its last proof.
pub(crate) fn prove_what_is_new(layout: &Layout, recorder: &Recorder, rows: &[Coverage]) -> Result<()> {
    for row in rows.iter().filter(|row| is_due(row)) {
        let proved = prove(layout, row);
        let reason = text::printable(&proved.reason);
        log::info!("{} for {}: {} ({reason})", proved.agent, proved.user, proved.proof);
        save(recorder, proved)?;
    }
    Ok(())
}

fn is_due(row: &Coverage) -> bool {
    let can_run = hookward_adapters::vendor(&row.agent).is_some_and(|vendor| vendor.run.is_some());
    let is_new = row.proof_time.is_none()
        || row.proof_time < row.hooked_since
        || row.proof_agent_version != row.version;
    can_run && is_new && row.state != CoverageState::Uncovered
}
