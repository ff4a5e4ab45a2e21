//! Deciding a request, and bringing the decision to the device that waits for it.

use std::sync::Arc;
use std::time::Duration;

use hookward_events::time::{self, MINUTE, SECOND};
use hookward_wire::request::{Decision, Decisions, REASON_CHARS, REQUEST_LIFETIME, RequestStatus};
use hookward_wire::rollout::WAIT_SECONDS;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until};

use super::list::{RequestView, find, status_at};
use crate::audit::{self, AuditAction};
use crate::db::settings::{self, Setting};
use crate::db::{Db, Tx, args};
use crate::problem::{Code, Problem, Result};
use crate::secret;
use crate::shutdown::Shutdown;

/// How often a replica looks for decisions, which may have been made at another.
const LOOK_EVERY: Duration = Duration::from_millis(400);

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Approve {
    /// For how long the call may be made again and again. Without this, or with 0, it may be made once.
    pub minutes: u32,
    /// For the developer.
    pub note: String,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Refuse {
    /// For the developer.
    pub note: String,
}

/// Locks out other decisions, so that two operators cannot both decide one request.
fn find_to_decide(tx: &Tx, id: &str, note: &str) -> Result<RequestView> {
    if note.chars().count() > REASON_CHARS {
        return Err(Problem::invalid(format!("A note has at most {REASON_CHARS} characters.")));
    }
    let decisions: u64 = settings::get_locked(tx, Setting::Decisions)?;
    settings::set(tx, Setting::Decisions, decisions + 1)?;
    find(tx, id)
}

fn decided_already(view: &RequestView) -> Problem {
    let how = match view.status {
        RequestStatus::Expired => "has lapsed".to_owned(),
        status => format!("was {status} by {}", view.decided_by),
    };
    Problem::new(
        Code::Conflict,
        format!("Nothing was done, since this request {how}. The developer can ask again."),
    )
}

fn save(
    tx: &Tx,
    actor: &str,
    id: &str,
    status: RequestStatus,
    minutes: u32,
    note: &str,
) -> Result<RequestView> {
    let sql = "UPDATE requests SET status = $2, decided_at = $3, decided_by = $4, minutes = $5, note = $6 WHERE id = $1";
    tx.run(sql, args![id, status, time::now(), actor, minutes, note.trim()])?;
    find(tx, id)
}

/// Approving a request again in the same way changes nothing.
pub fn approve(tx: &Tx, actor: &str, id: &str, Approve { minutes, note }: &Approve) -> Result<RequestView> {
    let view = find_to_decide(tx, id, note)?;
    match view.status {
        RequestStatus::Pending => {}
        RequestStatus::Approved if view.minutes.unwrap_or(0) == i64::from(*minutes) => return Ok(view),
        _ => return Err(decided_already(&view)),
    }
    let longest = view.request.longest_seconds / 60;
    if *minutes > longest {
        return Err(Problem::invalid(format!(
            "The device's signed policy lets an approval last {longest} minutes at most (`longest_approval`)."
        )));
    }
    let view = save(tx, actor, id, RequestStatus::Approved, *minutes, note)?;
    let length = if *minutes == 0 { "once".to_owned() } else { format!("for {minutes} minutes") };
    let message = format!("{actor} approved it {length}, under {}. {}", view.rule_ids.join(", "), view.note);
    tell(
        tx,
        &view,
        AuditAction::RequestApprove,
        "hookward.exception_approved",
        "A request was approved",
        &message,
    )?;
    Ok(view)
}

/// Also takes back an approval.
pub fn refuse(tx: &Tx, actor: &str, id: &str, Refuse { note }: &Refuse) -> Result<RequestView> {
    let before = find_to_decide(tx, id, note)?;
    let message = match before.status {
        RequestStatus::Pending => format!("{actor} refused it. {note}"),
        RequestStatus::Approved => format!("{actor} took back the approval of {}. {note}", before.decided_by),
        RequestStatus::Refused => return Ok(before),
        RequestStatus::Expired => return Err(decided_already(&before)),
    };
    let view = save(tx, actor, id, RequestStatus::Refused, 0, note)?;
    tell(
        tx,
        &view,
        AuditAction::RequestRefuse,
        "hookward.exception_refused",
        "A request was refused",
        &message,
    )?;
    Ok(view)
}

fn tell(
    tx: &Tx,
    view: &RequestView,
    action: AuditAction,
    rule_id: &str,
    title: &str,
    message: &str,
) -> Result<()> {
    let RequestView { request, device_id, hostname, decided_by, subject, .. } = view;
    let message = message.trim_end();
    let detail = format!("{} on {hostname} asked for `{subject}`. {message}", request.user);
    audit::record(tx, decided_by, action, &request.id, &detail)?;
    super::alert(tx, device_id, request, rule_id, title, message.to_owned())
}

/// Wakes the devices that wait at this replica whenever any request is decided.
#[derive(Default)]
pub struct DecisionNews(watch::Sender<u64>);

pub async fn keep_watching(news: Arc<DecisionNews>, db: Db) {
    loop {
        // An error is not logged here, since the sweep already reports a database that cannot be reached.
        if news.0.receiver_count() > 0
            && let Ok(count) = db.read(|tx| settings::get::<u64>(tx, Setting::Decisions)).await
        {
            news.0.send_if_modified(|known| std::mem::replace(known, count) != count);
        }
        sleep(LOOK_EVERY).await;
    }
}

fn decisions_for(tx: &Tx, device_id: &str) -> Result<Decisions> {
    type Row = (String, RequestStatus, i64, i64, String, i64, String);
    let now = time::now();
    // An approval can be taken back for as long as it lasts, which may be longer than its request would have.
    let sql = "SELECT id, status, at, decided_at, decided_by, minutes, note FROM requests
               WHERE device_id = $1 AND at > $2 ORDER BY at DESC, seq DESC LIMIT 1000";
    let rows: Vec<Row> = tx.all(sql, args![device_id, now - 4 * REQUEST_LIFETIME])?;
    let ticket = secret::short_hash(&rows, 16);
    let decision = |(id, stored, at, decided_at, decided_by, minutes, note): Row| {
        let seconds_left = u32::try_from((decided_at + minutes * MINUTE - now) / SECOND).unwrap_or(0);
        let seconds = (minutes > 0).then_some(seconds_left);
        Decision { id, status: status_at(stored, at, now), seconds, decided_by, note }
    };
    Ok(Decisions {
        version: hookward_wire::VERSION,
        ticket,
        decisions: rows.into_iter().map(decision).collect(),
    })
}

/// Waits until the decisions for a device no longer match `ticket`, or the time is up.
pub async fn await_decisions(
    db: &Db,
    news: &DecisionNews,
    device_id: &str,
    ticket: &str,
    shutdown: &Shutdown,
) -> Result<Decisions> {
    let mut news = news.0.subscribe();
    let deadline = Instant::now() + Duration::from_secs(WAIT_SECONDS);
    loop {
        let device_id = device_id.to_owned();
        let decisions = db.read(move |tx| decisions_for(tx, &device_id)).await?;
        if decisions.ticket != ticket || Instant::now() >= deadline || shutdown.has_begun() {
            return Ok(decisions);
        }
        tokio::select! {
            _ = news.changed() => {}
            () = sleep_until(deadline) => {}
            () = shutdown.wait() => {}
        }
    }
}
