//! `hookward sync`.

use std::process::ExitCode;

use anyhow::Result;
use hookward_daemon::client::Client;
use hookward_daemon::queries::Query;
use hookward_daemon::sync::Synced;
use hookward_events::text::printable;
use hookward_wire::device::RefusedBundle;

use crate::output::{JsonFlag, say, success_if};

pub fn run(JsonFlag { json }: JsonFlag) -> Result<ExitCode> {
    let client = Client::find();
    let mut synced: Result<Synced> = client.ask(Query::Sync);
    // A daemon that started meanwhile loaded the policy from before this sync, and would go on judging by it.
    if client.has_answered_itself() && client.daemon_version().is_some() {
        let uploaded_before = synced.map_or(0, |synced| synced.uploaded);
        synced = client.ask(Query::Sync);
        if let Ok(synced) = &mut synced {
            synced.uploaded += uploaded_before;
        }
    }
    let synced = synced?;
    let Synced { console_url, bundle_serial, uploaded, .. } = &synced;
    if json {
        say!("{}", serde_json::to_string(&synced)?);
    } else if console_url.is_empty() {
        say!("Spools and transcripts are taken in. No console is set.");
    } else {
        let policy = if *bundle_serial == 0 {
            "No bundle is".to_owned()
        } else {
            format!("Bundle {bundle_serial} is")
        };
        say!("Synced with {console_url}. {policy} in force; {uploaded} records were uploaded.");
    }
    for warning in &synced.warnings {
        eprintln!("warning: {}", printable(warning));
    }
    if let Some(RefusedBundle { serial, reason }) = &synced.refused_bundle {
        eprintln!("error: bundle {serial} was refused, and the policy is as it was: {}", printable(reason));
    }
    Ok(success_if(synced.refused_bundle.is_none()))
}
