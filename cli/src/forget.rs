//! `hookward forget`.

use std::process::ExitCode;

use anyhow::Result;
use hookward_daemon::client::Client;
use hookward_daemon::queries::Query;
use hookward_events::text::printable;
use serde_json::json;

use crate::output::say;

#[derive(clap::Args)]
pub struct ForgetArgs {
    /// The session, as `hookward events --json` gives it
    #[arg(long, value_name = "ID")]
    session: String,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

impl ForgetArgs {
    pub fn run(self) -> Result<ExitCode> {
        let erased: usize = Client::find().ask(Query::Forget { session_id: self.session.clone() })?;
        if self.json {
            say!("{}", json!({"session_id": self.session, "erased": erased}));
        } else {
            say!(
                "Erased {erased} records. Nothing of session {} will be stored again.",
                printable(&self.session)
            );
            say!("The agent's own transcript, and what a console already has, are not touched.");
        }
        Ok(ExitCode::SUCCESS)
    }
}
