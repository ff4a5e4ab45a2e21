//! Developers' requests to have one blocked call approved, and operators' decisions on them.
//!
//! The device holds an approval to its own record of the request and to its signed policy. The checks here only tell an
//! operator early that a decision would not be honoured.

mod decisions;
mod list;
pub mod recurring;

use hookward_events::time::{self, HOUR};
use hookward_events::{Finding, Outcome, Severity, Verdict};
use hookward_wire::request::{
    ACTIONS_BEFORE, ExceptionRequest, MOST_REQUESTS_AN_HOUR, REASON_CHARS, RequestStatus,
};

pub use self::decisions::{Approve, DecisionNews, Refuse, approve, await_decisions, keep_watching, refuse};
pub use self::list::{RequestFilter, RequestView, find, pending_count};
use crate::db::{AsJson, Tx, args};
use crate::outputs::queue;
use crate::problem::{Code, Problem, Result};
use crate::records::store::KEY_BYTES;
use crate::{own_findings, secret};

/// A device names its own users, so it has a limit of its own too.
const MOST_AN_HOUR_FROM_A_DEVICE: usize = 5 * MOST_REQUESTS_AN_HOUR;

fn check(request: &ExceptionRequest) -> Result<()> {
    let digits = request.id.strip_prefix("r-").unwrap_or_default();
    let is_sound = (8..=32).contains(&digits.len())
        && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
        && (1..=KEY_BYTES).contains(&request.user.len())
        && (1..=REASON_CHARS).contains(&request.reason.chars().count())
        && !request.blocks.is_empty()
        && request.actions_before.len() <= ACTIONS_BEFORE;
    if is_sound {
        return Ok(());
    }
    Err(Problem::invalid(format!(
        "A request has an id such as r-0123456789abcd, a user, a reason of up to {REASON_CHARS} characters, and a block."
    )))
}

fn check_rate(tx: &Tx, device_id: &str, user: &str, now: i64) -> Result<()> {
    let sql = "SELECT username FROM requests WHERE device_id = $1 AND at > $2";
    let users: Vec<String> = tx.all(sql, args![device_id, now - HOUR])?;
    if users.iter().filter(|own| *own == user).count() >= MOST_REQUESTS_AN_HOUR
        || users.len() >= MOST_AN_HOUR_FROM_A_DEVICE
    {
        let message = format!(
            "A user may make {MOST_REQUESTS_AN_HOUR} requests an hour, and a device {MOST_AN_HOUR_FROM_A_DEVICE}. Try again later."
        );
        return Err(Problem::rate_limited(message));
    }
    Ok(())
}

/// Stores a request and tells the outputs, unless the device has sent it before.
pub fn receive(tx: &Tx, device_id: &str, request: &ExceptionRequest) -> Result<()> {
    check(request)?;
    // One request of a device at a time, so that several at once cannot pass the limit together.
    tx.run("SELECT id FROM devices WHERE id = $1 FOR UPDATE", args![device_id])?;
    match tx.one::<String>("SELECT device_id FROM requests WHERE id = $1", args![request.id])? {
        Some(sender) if sender == device_id => return Ok(()),
        Some(_) => {
            return Err(Problem::new(Code::Conflict, "Another device has made a request with that id."));
        }
        None => {}
    }
    let now = time::now();
    check_rate(tx, device_id, &request.user, now)?;

    let actions: Vec<_> =
        request.blocks.iter().map(|block| (&block.rule_id, block.event_type, &block.subject)).collect();
    let likeness = secret::short_hash(&actions, 24);
    let mut texts =
        vec![&request.id, &request.finding_id, &request.user, &request.reason, &request.repository];
    texts.extend(request.blocks.iter().flat_map(|block| [&block.rule_id, &block.subject]));
    let search = texts.iter().map(|text| text.to_lowercase()).collect::<Vec<_>>().join("\n");
    tx.run(
        "INSERT INTO requests (id, device_id, username, at, status, likeness, search, body)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
        args![
            request.id,
            device_id,
            request.user,
            now,
            RequestStatus::Pending,
            likeness,
            search,
            AsJson(request)
        ],
    )?;
    let message =
        format!("Blocked by {}. The reason given: {}", request.rule_ids().join(", "), request.reason);
    let title = "A developer asks for an exception";
    alert(tx, device_id, request, "hookward.exception_requested", title, message)
}

fn alert(
    tx: &Tx,
    device_id: &str,
    request: &ExceptionRequest,
    rule_id: &str,
    title: &str,
    message: String,
) -> Result<()> {
    let now = time::now();
    let finding = Finding {
        // With the request in its id, a receiver does not drop a later one in the same words as a repeat.
        id: format!("{}{}", own_findings::ID_PREFIX, secret::short_hash(&(rule_id, &request.id), 16)),
        user: request.user.clone(),
        source_agent: request.source_agent.clone(),
        session_id: request.session_id.clone(),
        repository: request.repository.clone(),
        subject: request.subject().to_owned(),
        event_type: request.blocks.first().map(|block| block.event_type).unwrap_or_default(),
        verdict: Verdict::Deny,
        outcome: Outcome::Blocked,
        ..own_findings::new(rule_id, title, Severity::Medium, message, now)
    };
    queue::about_request(tx, device_id, finding, request.clone())
}
