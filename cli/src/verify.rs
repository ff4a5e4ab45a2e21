//! `hookward verify`.

use std::process::ExitCode;

use anyhow::Result;
use hookward_daemon::client::Client;
use hookward_daemon::queries::Query;
use hookward_store::Break;
use serde_json::json;

use crate::output::{JsonFlag, say, success_if};

pub fn run(JsonFlag { json }: JsonFlag) -> Result<ExitCode> {
    let checked: Result<u64, Break> = Client::find().ask(Query::Verify)?;
    match (&checked, json) {
        (Ok(records), true) => say!("{}", json!({"intact": true, "records": records})),
        (Ok(records), false) => say!("The trail is intact: {records} records."),
        (Err(Break { sequence, cause }), true) => {
            say!("{}", json!({"intact": false, "sequence": sequence, "cause": cause}))
        }
        (Err(Break { sequence, cause }), false) => say!("The trail breaks at record {sequence}: {cause}."),
    }
    Ok(success_if(checked.is_ok()))
}
