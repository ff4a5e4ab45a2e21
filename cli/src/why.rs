//! `hookward why`.

use std::process::ExitCode;

use anyhow::{Result, bail};
use hookward_daemon::client::Client;
use hookward_daemon::policy;
use hookward_daemon::queries::Query;
use hookward_events::text::printable;
use hookward_events::{Finding, Outcome, Record, time};
use hookward_platform::users;
use hookward_store::{Filter, Kind, Stored, spool};

use crate::exemptions::Exemptions;
use crate::output::say;
use crate::request::RequestStanding;

#[derive(clap::Args)]
pub struct WhyArgs {
    /// The id that the deny named, such as f-0123456789abcd
    finding: Option<String>,
    /// Print the finding as JSON
    #[arg(long)]
    json: bool,
}

/// The id as it is copied from a deny message, without the punctuation after it.
pub fn finding_id(given: &str) -> String {
    given.trim().trim_end_matches([')', '.']).to_owned()
}

impl WhyArgs {
    pub fn run(self) -> Result<ExitCode> {
        let client = Client::find();
        let Some(finding) = self.find(&client)? else {
            if let Some(id) = &self.finding {
                bail!("you have no finding {}. `hookward findings` lists them", printable(id));
            }
            eprintln!("Hookward has stopped none of your calls.");
            return Ok(ExitCode::SUCCESS);
        };
        let in_force = policy::files::current(&client.state).ok();
        let help =
            in_force.as_ref().map(|in_force| in_force.policy.settings().help.clone()).unwrap_or_default();
        let exemptions = in_force.as_ref().map(|in_force| Exemptions::of(in_force, &finding.user));
        let exemptions = exemptions.unwrap_or_default().for_rule(&finding.rule_id);
        // After a refusal the agent may try again, which gives the same call a new finding.
        let is_about_it = |request: &RequestStanding| {
            let is_same_call =
                request.subject == finding.subject && request.rule_ids.contains(&finding.rule_id);
            request.user == finding.user && (request.finding_ids.contains(&finding.id) || is_same_call)
        };
        let request = RequestStanding::all(&client).into_iter().rfind(is_about_it);
        if self.json {
            let mut object = serde_json::to_value(&finding)?;
            object["help"] = help.into();
            object["request"] = serde_json::to_value(&request)?;
            object["pauses"] = serde_json::to_value(&exemptions.pauses)?;
            object["exceptions"] = serde_json::to_value(&exemptions.exceptions)?;
            say!("{object}");
            return Ok(ExitCode::SUCCESS);
        }
        let what = match finding.outcome {
            Outcome::Blocked => "blocked this call",
            Outcome::Asked => "had the agent ask before this call",
            Outcome::Monitored => "only recorded this call",
            Outcome::Excepted => "let this call through under an exception",
            Outcome::AfterTheFact => "noticed this afterwards",
        };
        let when =
            time::parse(&finding.timestamp).map(|then| time::ago(then, time::now())).unwrap_or_default();
        say!(
            "Hookward {what}, {when}, in {}:\n\n    {}\n",
            printable(&finding.source_agent),
            printable(&finding.subject)
        );
        let help = if help.is_empty() {
            "Whoever looks after Hookward here. Give them the finding's id."
        } else {
            &help
        };
        let rule = format!("{}: {} ({})", finding.rule_id, finding.title, finding.severity);
        for (label, words) in
            [("Why", &*finding.message), ("Rule", &rule), ("Finding", &finding.id), ("Ask", help)]
        {
            if !words.is_empty() {
                say!("{label:<8} {}", printable(words));
            }
        }
        for line in exemptions.lines() {
            say!("{:<8} {}", "Now", printable(&line));
        }
        if let Some(request) = &request {
            say!("{:<8} {} {}", "Request", request.id, request.in_words());
        } else if !finding.call_digest.is_empty() {
            say!("{:<8} hookward request {} --reason TEXT", "Request", printable(&finding.id));
        }
        Ok(ExitCode::SUCCESS)
    }

    fn find(&self, client: &Client) -> Result<Option<Finding>> {
        let id = self.finding.as_deref().map(finding_id);
        let records = if client.is_served() {
            let user = id.is_none().then(|| users::current().name);
            let filter = Filter {
                kind: Some(Kind::Finding),
                stopped: id.is_none(),
                id: id.clone(),
                user,
                repeats: true,
                newest_first: true,
                ..Filter::default()
            };
            client
                .ask::<Vec<Stored>>(Query::Records { filter, limit: 1 })?
                .into_iter()
                .map(|stored| stored.record)
                .collect()
        } else {
            eprintln!("The daemon is not running, so only the calls since it stopped can be seen.");
            spool::own_records(&client.state.layout)
        };
        let wanted = |finding: &Finding| match &id {
            Some(id) => finding.id == *id,
            None => matches!(finding.outcome, Outcome::Blocked | Outcome::Asked | Outcome::AfterTheFact),
        };
        Ok(records.into_iter().rev().find_map(|record| match record {
            Record::Finding(finding) if wanted(&finding) => Some(*finding),
            _ => None,
        }))
    }
}
