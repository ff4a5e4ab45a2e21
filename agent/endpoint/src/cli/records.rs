//! `events`, `findings`, `export`, `why` and `verify`: reading the store.

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, bail};
use hookward_events::text::{first_chars, printable};
use hookward_events::{Finding, Outcome, Record, Verdict, time};
use hookward_platform::users;
use hookward_store::{Break, Filter, Kind, Stored};
use hookward_wire::device::Trail;
use serde_json::json;

use super::{healthy_if, say};
use crate::export::Exporter;
use crate::policy::InForce;
use crate::request::{Client, PAGE, Request};
use crate::spool;

type Out = BufWriter<io::StdoutLock<'static>>;

#[derive(clap::Args)]
pub struct ListArgs {
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    pub selection: Selection,
}

#[derive(clap::Args)]
pub struct Selection {
    /// Only this agent's
    #[arg(long, value_name = "ID")]
    agent: Option<String>,
    /// Only this session's
    #[arg(long, value_name = "ID")]
    session: Option<String>,
    /// Only from then on: a length of time ago (90m, 2d), a date, or an RFC 3339 time
    #[arg(long, value_name = "T", value_parser = parse_since)]
    since: Option<i64>,
    /// Keep printing new ones
    #[arg(long, short)]
    follow: bool,
    /// List an action once for each source that saw it
    #[arg(long)]
    sightings: bool,
}

pub fn parse_since(text: &str) -> Result<i64, String> {
    let now = jiff::ZonedDateTime::now();
    let ago = || now.checked_sub(text.parse::<jiff::Span>().ok()?.abs()).ok();
    let local =
        || text.parse::<jiff::civil::DateTime>().ok()?.to_zoned_datetime(now.time_zone().clone()).ok();
    time::parse(text)
        .or_else(|| Some(ago().or_else(local)?.timestamp().as_millisecond()))
        .ok_or_else(|| "expected something like 90m, 2d, 2026-03-01 or 2026-03-01T12:00:00Z".into())
}

/// Hands every matching record to `take`, a page at a time, and leaves `filter` at the last one.
pub fn each_record(
    client: &Client,
    filter: &mut Filter,
    mut take: impl FnMut(Stored) -> Result<()>,
) -> Result<()> {
    loop {
        let page: Vec<Stored> = client.ask(Request::Records { filter: filter.clone(), limit: PAGE })?;
        let is_last = page.len() < PAGE as usize;
        for stored in page {
            filter.after = stored.sequence;
            take(stored)?;
        }
        if is_last {
            return Ok(());
        }
    }
}

/// An event or a finding as the object that scripts see, with every field.
pub fn json_line(record: &Record) -> serde_json::Result<String> {
    match record {
        Record::Event(event) => serde_json::to_string(event),
        Record::Finding(finding) => serde_json::to_string(finding),
        Record::Answer(answer) => serde_json::to_string(answer),
    }
}

pub fn text_line(record: &Record) -> String {
    let subject = |text: &str| first_chars(text, 160).to_owned();
    printable(&match record {
        Record::Event(event) => {
            let verdict =
                if event.verdict == Verdict::Pass { String::new() } else { format!("[{}] ", event.verdict) };
            let when = first_chars(&event.timestamp, 19);
            format!(
                "{when}Z  {}  {:<12} {:<18} {verdict}{}",
                event.user,
                event.source_agent,
                event.event_type,
                subject(event.subject())
            )
        }
        Record::Finding(found) => {
            let when = first_chars(&found.timestamp, 19);
            let about = if found.subject.is_empty() { &found.message } else { &found.subject };
            let Finding { id, user, source_agent, severity, outcome, rule_id, .. } = &**found;
            format!(
                "{when}Z  {id}  {user}  {source_agent:<12} {severity:<8} {outcome:<14} {rule_id}  {}",
                subject(about)
            )
        }
        Record::Answer(answer) => format!("call {} got {}", answer.call_id, answer.returned),
    })
}

impl Selection {
    /// Gives whether there was anything to print.
    fn print(
        self,
        client: &Client,
        kind: Option<Kind>,
        print: impl Fn(&Stored, &mut Out) -> Result<()>,
    ) -> Result<bool> {
        let Self { agent, session, since, sightings, follow } = self;
        let mut filter =
            Filter { kind, agent, session_id: session, since, repeats: sightings, ..Filter::default() };
        let mut out = BufWriter::new(io::stdout().lock());
        loop {
            each_record(client, &mut filter, |stored| print(&stored, &mut out))?;
            out.flush()?;
            if !follow {
                return Ok(filter.after > 0);
            }
            std::thread::sleep(Duration::from_millis(500));
        }
    }

    pub fn export(self) -> Result<ExitCode> {
        let client = Client::new();
        let exporter = Exporter::new(client.ask::<Trail>(Request::Trail)?.epoch);
        self.print(&client, None, |stored, out| exporter.write(stored, out)).map(|_| ExitCode::SUCCESS)
    }
}

impl ListArgs {
    pub fn run(self, kind: Kind) -> Result<ExitCode> {
        let any = self.selection.print(&Client::new(), Some(kind), |Stored { record, .. }, out| {
            Ok(writeln!(out, "{}", if self.json { json_line(record)? } else { text_line(record) })?)
        })?;
        if !any && !self.json {
            eprintln!(
                "Nothing is recorded that matches. `hookward status` shows whether your agents are hooked."
            );
        }
        Ok(ExitCode::SUCCESS)
    }
}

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
        let client = Client::new();
        let Some(finding) = self.find(&client)? else {
            if let Some(id) = &self.finding {
                bail!("you have no finding {}. `hookward findings` lists them", printable(id));
            }
            eprintln!("Hookward has stopped none of your calls.");
            return Ok(ExitCode::SUCCESS);
        };
        let in_force = InForce::current(&client.state).ok();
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
                .ask::<Vec<Stored>>(Request::Records { filter, limit: 1 })?
                .into_iter()
                .map(|stored| stored.record)
                .collect()
        } else {
            eprintln!("The daemon is not running, so only the calls since it stopped can be seen.");
            spool::own_records(&client.state)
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

pub fn verify(json: bool) -> Result<ExitCode> {
    let checked: Result<u64, Break> = Client::new().ask(Request::Verify)?;
    match (&checked, json) {
        (Ok(records), true) => say!("{}", json!({"intact": true, "records": records})),
        (Ok(records), false) => say!("The trail is intact: {records} records."),
        (Err(Break { sequence, cause }), true) => {
            say!("{}", json!({"intact": false, "sequence": sequence, "cause": cause}))
        }
        (Err(Break { sequence, cause }), false) => say!("The trail breaks at record {sequence}: {cause}."),
    }
    Ok(healthy_if(checked.is_ok()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn since_takes_a_length_of_time_a_date_or_an_instant() {
        assert_eq!(parse_since("1970-01-02T00:00:00Z"), Ok(time::DAY));
        assert!((parse_since("1970-01-03").unwrap() - 2 * time::DAY).abs() <= 14 * time::HOUR);
        assert!((time::now() - parse_since("2d").unwrap() - 2 * time::DAY).abs() <= 2 * time::HOUR);
        assert!(parse_since("lately").is_err());
    }
}
