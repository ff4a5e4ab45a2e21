//! What the reply to a heartbeat would tell a device, so that a policy reaches one whose heartbeats do not arrive.

use axum::extract::State;
use axum::{Extension, Json};
use hookward_events::time;
use hookward_wire::device::{AskDirections, HeartbeatReply};

use crate::db::settings;
use crate::fleet::identity::Credential;
use crate::problem::Result;
use crate::rollout::{Asker, Directions};
use crate::serve::App;

/// Nothing is recorded, so asking does not keep a device online.
pub async fn ask(
    State(app): State<App>,
    Extension(credential): Extension<Credential>,
    Json(question): Json<AskDirections>,
) -> Result<Json<HeartbeatReply>> {
    let now = time::now();
    let (epoch, directions) = app.db.read(|tx| Ok((settings::epoch(tx)?, Directions::load(tx)?))).await?;
    let asker = Asker { device_id: &credential.device_id, groups: &question.groups, has: &question.has };
    let mut reply = directions.reply(&asker, now);
    if !app.waiting.has_room() {
        reply.wait_ticket.clear();
    }
    let interval_seconds = app.options.heartbeat_seconds.into();
    Ok(Json(HeartbeatReply { version: hookward_wire::VERSION, epoch, interval_seconds, time: now, ..reply }))
}
