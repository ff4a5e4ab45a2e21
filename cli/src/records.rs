//! `hookward events`, `findings` and `export`: one listing of the store, in three forms.

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use hookward_daemon::client::Client;
use hookward_daemon::export::Exporter;
use hookward_daemon::queries::Query;
use hookward_events::text::{first_chars, printable};
use hookward_events::{Finding, Record, Verdict, time};
use hookward_store::{Filter, Kind, PAGE, Stored};
use hookward_wire::device::Trail;

type Out = BufWriter<io::StdoutLock<'static>>;

#[derive(clap::Args)]
pub struct ListArgs {
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    pub selection: RecordSelection,
}

#[derive(clap::Args)]
pub struct RecordSelection {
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
        let page: Vec<Stored> = client.ask(Query::Records { filter: filter.clone(), limit: PAGE })?;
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

impl RecordSelection {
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
        let client = Client::find();
        let exporter = Exporter::new(client.ask::<Trail>(Query::Trail)?.epoch);
        self.print(&client, None, |stored, out| exporter.write(stored, out)).map(|_| ExitCode::SUCCESS)
    }
}

impl ListArgs {
    pub fn run(self, kind: Kind) -> Result<ExitCode> {
        let any = self.selection.print(&Client::find(), Some(kind), |Stored { record, .. }, out| {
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
