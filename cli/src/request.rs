//! `hookward request`, and how `why` and `status` tell of requests.

use anyhow::{Context, Result};
use hookward_daemon::client::Client;
use hookward_daemon::queries::Query;
use hookward_daemon::requests::OwnRequest;
use hookward_events::text::printable;
use hookward_events::time;
use hookward_wire::request::RequestStatus;
use serde::Serialize;

use crate::output::say;
use crate::why::finding_id;

#[derive(clap::Args)]
pub struct RequestArgs {
    /// The id that the deny named, such as f-0123456789abcd [default: your last denied call]
    finding: Option<String>,
    /// Why the call is needed, for the operator who decides
    #[arg(long, value_name = "TEXT")]
    reason: String,
    /// Print the request as JSON
    #[arg(long)]
    json: bool,
}

impl RequestArgs {
    pub fn run(self) -> Result<()> {
        let query =
            Query::Request { finding_id: self.finding.as_deref().map(finding_id), reason: self.reason };
        let own: Option<OwnRequest> = Client::find().ask(query)?;
        let request = RequestStanding::from(own.context("the request was not kept")?);
        if self.json {
            say!("{}", serde_json::to_string(&request)?);
            return Ok(());
        }
        say!("Asked for:\n\n    {}\n", printable(&request.subject));
        say!("Request {} {}", request.id, request.in_words());
        say!("`hookward why` or `hookward status` shows the answer.");
        Ok(())
    }
}

/// A request as its user is shown it.
#[derive(Serialize)]
pub struct RequestStanding {
    pub id: String,
    pub status: RequestStatus,
    pub user: String,
    pub finding_ids: Vec<String>,
    pub rule_ids: Vec<String>,
    pub subject: String,
    pub reason: String,
    pub made_at: String,
    /// Whether the console has it.
    pub delivered: bool,
    pub decided_by: String,
    pub note: String,
    /// The rest is about an approval.
    pub once: bool,
    pub used: bool,
    pub until: Option<String>,
}

impl From<OwnRequest> for RequestStanding {
    fn from(own: OwnRequest) -> Self {
        Self {
            subject: own.request.subject().to_owned(),
            rule_ids: own.request.rule_ids(),
            id: own.request.id,
            status: own.status,
            user: own.request.user,
            finding_ids: own.finding_ids,
            reason: own.request.reason,
            made_at: time::format(own.made_at),
            delivered: own.is_delivered,
            decided_by: own.decided_by,
            note: own.note,
            once: own.grant.is_once,
            used: own.grant.last_use.is_some(),
            until: (own.status == RequestStatus::Approved).then(|| time::format(own.grant.until)),
        }
    }
}

impl RequestStanding {
    /// Those of the last week, the oldest first. There are none where nobody can answer this user.
    pub fn all(client: &Client) -> Vec<Self> {
        let requests: Vec<OwnRequest> = client.ask(Query::Requests).unwrap_or_default();
        requests.into_iter().map(Self::from).collect()
    }

    /// Goes after the request's id.
    pub fn in_words(&self) -> String {
        let by = &self.decided_by;
        let until = self.until.as_deref().unwrap_or_default();
        let has_ended = time::parse(until).is_none_or(|end| end <= time::now());
        let standing = match self.status {
            RequestStatus::Pending if self.delivered => "waits for an operator.".to_owned(),
            RequestStatus::Pending => "is kept, and will be sent when the console can be reached.".to_owned(),
            RequestStatus::Expired => "has lapsed. Ask again if it is still needed.".to_owned(),
            RequestStatus::Refused => format!("was refused by {by}."),
            RequestStatus::Approved if self.once && self.used => {
                format!("was approved once by {by}, and is used.")
            }
            RequestStatus::Approved if has_ended => format!("was approved by {by}, which ended at {until}."),
            RequestStatus::Approved => {
                let how_often = if self.once { " once" } else { "" };
                format!(
                    "is approved{how_often} by {by}, until {until}. Have the agent make the same call again."
                )
            }
        };
        let note = if self.note.is_empty() { String::new() } else { format!(" Their note: {}", self.note) };
        printable(&format!("{standing}{note}"))
    }
}
