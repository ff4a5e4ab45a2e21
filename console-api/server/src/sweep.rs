//! What time alone changes: who is offline, the day's history and the trend. Every replica tries, and the
//! first in each interval does the work.

use std::sync::atomic::Ordering;
use std::time::Duration;

use hookward_events::time::{self, DAY, SECOND};

use crate::app::App;
use crate::db::{Tx, args, settings};
use crate::demo;
use crate::fleet::{history, presence};
use crate::outputs::bounds;
use crate::problem::Result;
use crate::rollout::halt;

pub async fn keep_sweeping(app: App) {
    let interval = (app.options.offline_after() / 4).clamp(SECOND / 4, 10 * SECOND);
    loop {
        let result = sweep(&app, interval).await;
        app.ready.store(result.is_ok(), Ordering::Relaxed);
        let pause = if result.is_ok() { interval } else { interval.min(SECOND) };
        if let Err(problem) = result {
            log::error!("cannot use the database: {problem}");
        }
        tokio::time::sleep(Duration::from_millis(pause.unsigned_abs())).await;
    }
}

async fn sweep(app: &App, interval: i64) -> Result<()> {
    let silence = app.options.offline_after();
    let Some(cutoff) = app.db.write(move |tx| claim(tx, interval, silence)).await? else { return Ok(()) };
    while app.db.write(move |tx| presence::mark_offline(tx, cutoff, time::now())).await? == presence::AT_ONCE
    {
    }
    note_todays_reports(app).await?;
    bounds::trim(&app.db).await?;
    app.db.write(halt::check).await
}

/// If no replica has swept in this interval, takes the turn and gives the cutoff for being offline.
fn claim(tx: &Tx, interval: i64, silence: i64) -> Result<Option<i64>> {
    let swept_at: i64 = settings::take(tx, "swept_at")?;
    let now = time::now();
    if (now - swept_at).abs() < interval / 2 {
        return Ok(None);
    }
    if swept_at > 0 && now - swept_at > 3 * interval {
        tx.run(
            "INSERT INTO outages (began, ended) VALUES ($1, $2) ON CONFLICT DO NOTHING",
            args![swept_at, now],
        )?;
    }
    settings::set(tx, "swept_at", now)?;
    history::sample_now(tx, now)?;
    demo::keep_online(tx, now, silence)?;
    presence::cutoff(tx, now, silence).map(Some)
}

/// Passes over the devices once in each heartbeat, from midnight until all that are online have reported.
async fn note_todays_reports(app: &App) -> Result<()> {
    let now = time::now();
    let heartbeat = i64::from(app.options.heartbeat_seconds) * SECOND;
    let is_due = move |tx: &Tx| {
        let is_done = settings::get::<i64>(tx, "carried_day")? == now / DAY;
        if is_done || (now - settings::take::<i64>(tx, "carried_at")?).abs() < heartbeat {
            return Ok(false);
        }
        settings::set(tx, "carried_at", now)?;
        Ok(true)
    };
    if !app.db.write(is_due).await? {
        return Ok(());
    }
    let mut awaits_a_report = false;
    let mut after = Some(String::new());
    while let Some(id) = after {
        let noted = app.db.write(move |tx| history::note_reports(tx, &id, now)).await?;
        awaits_a_report |= noted.awaits_a_report;
        after = noted.last_id;
    }
    if !awaits_a_report {
        app.db.write(move |tx| settings::set(tx, "carried_day", now / DAY)).await?;
    }
    Ok(())
}
