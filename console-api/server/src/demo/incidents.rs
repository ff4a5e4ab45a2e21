//! The simulated fleet's requests for exceptions, and one hunt that it has answered.

use hookward_events::{HuntQuery, Outcome, time};
use hookward_policies::bundle::{SecretKey, SignedHunt};
use hookward_wire::hunt::{HuntAnswer, HuntOrder};
use hookward_wire::request::{Block, ExceptionRequest};

use super::activity::Incident;
use super::machines;
use crate::bundles::BundleCache;
use crate::db::Tx;
use crate::hunts::{self, ReceivedAnswer};
use crate::problem::{Problem, Result};
use crate::requests::{self, Approve, Refuse};

const ACTOR: &str = "demo";
const HUNT: &str = "h-demo";
const REASONS: [&str; 3] = [
    "The staging cluster must be rebuilt before tonight's release.",
    "Our own installer; the package mirror is down.",
    "Debugging a sign-in failure with the platform team.",
];

/// Makes a request of the incident if it was blocked. Most are decided.
pub fn add_request(tx: &Tx, number: u32, Incident { finding: arrival, .. }: Incident) -> Result<()> {
    let finding = arrival.record;
    if finding.outcome != Outcome::Blocked {
        return Ok(());
    }
    let block = Block {
        rule_id: finding.rule_id,
        message: finding.title,
        event_type: finding.event_type,
        subject: finding.subject,
        cwd: finding.project_path,
    };
    let request = ExceptionRequest {
        id: format!("r-{number:014x}"),
        user: finding.user,
        reason: REASONS[number as usize % REASONS.len()].to_owned(),
        finding_id: finding.id,
        source_agent: finding.source_agent,
        session_id: finding.session_id,
        repository: finding.repository,
        blocks: vec![block],
        actions_before: Vec::new(),
        longest_seconds: 3600,
    };
    match requests::receive(tx, &arrival.device_id, &request) {
        // A very small fleet reaches the limit on requests.
        Err(problem) if problem.asks_to_wait() && problem.status.is_client_error() => return Ok(()),
        received => received?,
    }
    match number % 5 {
        0 => Ok(()),
        1 => requests::refuse(tx, ACTOR, &request.id, &Refuse { note: "Use the pipeline for this.".into() })
            .map(drop),
        _ => requests::approve(tx, ACTOR, &request.id, &Approve::default()).map(drop),
    }
}

/// Its key is thrown away, so no real device would run it.
pub fn start_hunt(tx: &Tx, now: i64) -> Result<()> {
    let query = HuntQuery {
        path: "~/.aws/credentials".into(),
        since: Some(now - 7 * time::DAY),
        ..HuntQuery::default()
    };
    let key = SecretKey::generate().map_err(Problem::unavailable)?;
    let signed = SignedHunt::starting_at(now, query).sign(&[key]).map_err(Problem::unavailable)?;
    hunts::start(tx, &BundleCache::default(), ACTOR, HUNT, &HuntOrder { signed, query: None }).map(drop)
}

/// One device in 25 is asleep, and one in 16 has a match.
pub fn answer_hunt(tx: &Tx, numbers: std::ops::Range<u32>, now: i64) -> Result<()> {
    let mut answers = Vec::new();
    for number in numbers.filter(|number| number % 25 != 3) {
        let event = serde_json::json!({
            "event_type": "command.exec", "command": "cd ~/.aws && cat credentials", "user": machines::user(number),
            "timestamp": time::format(now - i64::from(number % 150) * time::HOUR), "session_id": format!("{number:016x}"),
            "source_agent": machines::AGENTS[0], "repository": super::activity::REPOSITORY,
        });
        let events = if number % 16 == 0 { vec![event] } else { Vec::new() };
        let body = serde_json::to_vec(&HuntAnswer { events, ..HuntAnswer::default() })
            .map_err(Problem::unavailable)?;
        answers.push(ReceivedAnswer::read(HUNT.to_owned(), machines::id(number), &body)?);
    }
    hunts::store_answers(tx, answers)
}

pub fn end_hunt(tx: &Tx) -> Result<()> {
    hunts::end(tx, ACTOR, HUNT).map(drop)
}
