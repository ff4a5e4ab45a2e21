//! `hookward why`.

use std::process::ExitCode;

use anyhow::{Result, bail};
use hookward_daemon::client::Client;
use hookward_daemon::policy;
use hookward_daemon::requests::Query;
use hookward_events::text::printable;
use hookward_events::{Finding, Outcome, Record, time};
use hookward_platform::users;
use hookward_store::{Filter, Kind, Stored, spool};

use crate::output::say;

#[derive(clap::Args)]
pub struct WhyArgs {
    /// The id that the deny named, such as f-0123456789abcd
    finding: Option<String>,
    /// Print the finding as JSON
    #[arg(long)]
    json: bool,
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
        if self.json {
            let mut object = serde_json::to_value(&finding)?;
            object["help"] = help.into();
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
        Ok(ExitCode::SUCCESS)
    }

    fn find(&self, client: &Client) -> Result<Option<Finding>> {
        let id = self.finding.as_ref().map(|id| id.trim().trim_end_matches([')', '.']).to_owned());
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
