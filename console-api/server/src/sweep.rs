//! Periodic upkeep: marks silent devices offline, records the day's history, trims the outputs' queues and halts a
//! failing rollout. Every replica tries, and the first in each interval does the work.

use std::sync::atomic::Ordering;
use std::time::Duration;

use hookward_events::time::{self, DAY, SECOND};

use crate::app::App;
use crate::db::settings::{self, Setting};
use crate::db::{Tx, args};
use crate::demo;
use crate::fleet::{changes, history, presence};
use crate::outputs::{bounds, repeats};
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
    loop {
        let marked = app.db.write(move |tx| presence::mark_offline(tx, cutoff, time::now())).await?;
        if marked < presence::AT_ONCE {
            break;
        }
    }
    note_todays_reports(app).await?;
    app.db.write(|tx| repeats::release(tx, time::now())).await?;
    bounds::trim(&app.db).await?;
    app.db.write(halt::check).await?;
    while app.db.write(|tx| changes::relist_some(tx, time::now())).await? {}
    Ok(())
}

/// Claims this interval's sweep, unless another replica has. Gives the time before which a last heartbeat means that
/// a device is offline.
fn claim(tx: &Tx, interval: i64, silence: i64) -> Result<Option<i64>> {
    let swept_at: i64 = settings::get_locked(tx, Setting::SweptAt)?;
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
    settings::set(tx, Setting::SweptAt, now)?;
    history::sample_now(tx, now)?;
    demo::keep_online(tx, now, silence)?;
    presence::cutoff(tx, now, silence).map(Some)
}

/// Records in the history which devices have reported today. It runs once per heartbeat interval, from midnight until
/// every online device has reported.
async fn note_todays_reports(app: &App) -> Result<()> {
    let now = time::now();
    let heartbeat = i64::from(app.options.heartbeat_seconds) * SECOND;
    let is_due = move |tx: &Tx| {
        let is_done = settings::get::<i64>(tx, Setting::ReportsNotedDay)? == now / DAY;
        if is_done || (now - settings::get_locked::<i64>(tx, Setting::ReportsNotedAt)?).abs() < heartbeat {
            return Ok(false);
        }
        settings::set(tx, Setting::ReportsNotedAt, now)?;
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
        app.db.write(move |tx| settings::set(tx, Setting::ReportsNotedDay, now / DAY)).await?;
    }
    Ok(())
}
