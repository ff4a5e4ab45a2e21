//! What time alone changes: who is offline, the day's history and the trend. Every replica tries, and the
//! first in each interval does the work.

use std::sync::atomic::Ordering;
use std::time::Duration;

use hookward_events::time::{self, DAY, SECOND};

use crate::db::{Tx, args, settings};
use crate::demo;
use crate::fleet::{history, presence};
use crate::problem::Result;
use crate::serve::App;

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
    while app.db.write(carry_day_over).await? {}
    app.db.write(crate::outputs::queue::trim).await?;
    app.db.write(crate::rollout::halt::check).await
}

/// If no replica has swept in this interval, takes the turn and gives the cutoff for being offline.
fn claim(tx: &Tx, interval: i64, silence: i64) -> Result<Option<i64>> {
    let (swept_at, now): (i64, _) = (settings::take(tx, "swept_at")?, time::now());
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

/// Carries some devices' standing into a new day, and says whether more remain.
fn carry_day_over(tx: &Tx) -> Result<bool> {
    let now = time::now();
    if settings::take::<i64>(tx, "carried_day")? == now / DAY {
        return Ok(false);
    }
    let last = history::carry_over(tx, &settings::get::<String>(tx, "carried_up_to")?, now)?;
    settings::set(tx, "carried_up_to", last.as_deref().unwrap_or_default())?;
    if last.is_none() {
        settings::set(tx, "carried_day", now / DAY)?;
    }
    Ok(last.is_some())
}
