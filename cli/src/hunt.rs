//! `hookward hunt`: searching the devices' own stores.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use hookward_events::text::{count, cut, printable};
use hookward_events::{HuntQuery, time};
use hookward_policies::HuntMatcher;
use hookward_policies::bundle::SignedHunt;
use hookward_wire::hunt::{HUNT_DEVICES, HUNT_MATCHES, HUNTS, Hunt, HuntMatch, HuntOrder, HuntedDevice};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::bundle::{ConsoleArgs, Operator, read_keys};
use crate::output::{columns, json_lines, or_dash, say};
use crate::records::parse_since;

const DEVICES_NAMED: usize = 10;
const SUBJECT_BYTES: usize = 200;

#[derive(clap::Args)]
pub struct HuntArgs {
    /// A file or folder that an action would touch. A name with no root is looked for in any folder
    #[arg(long, value_name = "GLOB")]
    path: Option<String>,
    /// A host that an action would contact
    #[arg(long, value_name = "GLOB")]
    host: Option<String>,
    /// Part of a command, path, URL, tool or repository, in any letter case
    #[arg(long, value_name = "T")]
    text: Option<String>,
    /// A condition, as a rule has
    #[arg(long, value_name = "CEL")]
    expr: Option<String>,
    /// Only since then: 90m, 2d, a date or a time
    #[arg(long, value_name = "T", value_parser = parse_since)]
    since: Option<i64>,
    /// Only before then
    #[arg(long, value_name = "T", value_parser = parse_since)]
    until: Option<i64>,
    /// Fetch this whole session, from the device of --device
    #[arg(long, value_name = "ID", requires = "device")]
    session: Option<String>,
    /// The device of a match
    #[arg(long, value_name = "ID", requires = "session")]
    device: Option<String>,
    /// Show an earlier hunt, with the answers that have come since
    #[arg(long, value_name = "HUNT", conflicts_with_all = ["path", "host", "text", "expr", "since", "until", "session", "keys"])]
    id: Option<String>,
    /// A private key from `bundle keygen`. Without one, the policy must have `console_may_hunt = true`
    #[arg(long = "key", value_name = "FILE")]
    keys: Vec<PathBuf>,
    #[command(flatten)]
    console: ConsoleArgs,
    /// How long to wait for devices to answer [default: 30, and 0 with --id]
    #[arg(long, value_name = "SECONDS")]
    wait: Option<u64>,
    /// Print one JSON object a match
    #[arg(long)]
    json: bool,
}

#[derive(Deserialize)]
struct ListPage<T> {
    items: Vec<T>,
    next: Option<String>,
}

impl HuntArgs {
    pub fn run(self) -> Result<()> {
        let operator = self.console.connect()?;
        let (mut hunt, usual_wait): (Hunt, _) = match &self.id {
            Some(id) => (operator.get(&format!("{HUNTS}/{}", encoded(id.trim())))?, 0),
            None => (operator.post(HUNTS, &self.order()?)?, 30),
        };
        let deadline = Instant::now() + Duration::from_secs(self.wait.unwrap_or(usual_wait).min(86_400));
        while hunt.waiting() > 0 && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(300));
            hunt = operator.get(&format!("{HUNTS}/{}", encoded(&hunt.id)))?;
        }
        let matches = all_matches(&operator, &hunt)?;
        if self.json {
            json_lines(&mut std::io::stdout(), &matches)?;
        } else {
            print_matches(&matches)?;
        }
        summarise(&operator, &hunt)
    }

    fn order(&self) -> Result<HuntOrder> {
        let given = |part: &Option<String>| part.as_deref().unwrap_or_default().trim().to_owned();
        let query = HuntQuery {
            path: given(&self.path),
            host: given(&self.host),
            text: given(&self.text),
            expr: given(&self.expr),
            since: self.since,
            until: self.until,
            device_id: given(&self.device),
            session_id: given(&self.session),
        };
        HuntMatcher::new(&query).map_err(|why| anyhow!("{why}"))?;
        if self.keys.is_empty() {
            return Ok(HuntOrder { query: Some(query), ..HuntOrder::default() });
        }
        let signed = SignedHunt::starting_at(time::now(), query).sign(&read_keys(&self.keys)?)?;
        Ok(HuntOrder { signed, query: None })
    }
}

fn encoded(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

fn page<T: DeserializeOwned>(
    operator: &Operator,
    list: &str,
    hunt: &Hunt,
    query: &str,
) -> Result<ListPage<T>> {
    operator.get(&format!("{list}?hunt_id={}&{query}", encoded(&hunt.id)))
}

fn all_matches(operator: &Operator, hunt: &Hunt) -> Result<Vec<HuntMatch>> {
    let mut matches = Vec::new();
    let mut cursor = Some(String::new());
    while let Some(after) = cursor {
        let page = page(operator, HUNT_MATCHES, hunt, &format!("limit=200&cursor={}", encoded(&after)))?;
        matches.extend(page.items);
        cursor = page.next;
    }
    Ok(matches)
}

fn print_matches(matches: &[HuntMatch]) -> Result<()> {
    if matches.is_empty() {
        return Ok(());
    }
    let row = |HuntMatch { event, device_id, hostname, .. }: &HuntMatch| {
        let start = cut(event.subject(), SUBJECT_BYTES);
        let action =
            format!("{} {start}{}", event.event_type, if start == event.subject() { "" } else { "…" });
        [&event.timestamp, hostname, device_id, &event.user, &event.session_id, &event.repository, &action]
            .map(|cell| or_dash(cell))
    };
    let headings = ["TIME", "HOST", "DEVICE", "USER", "SESSION", "REPOSITORY", "ACTION"].map(str::to_owned);
    let rows: Vec<_> = [headings].into_iter().chain(matches.iter().map(row)).collect();
    for line in columns(&rows) {
        say!("{line}");
    }
    Ok(())
}

/// On standard error, so that the matches alone can be piped on.
fn summarise(operator: &Operator, hunt: &Hunt) -> Result<()> {
    let id = printable(&hunt.id);
    let matches = if hunt.matches == 1 { "1 match".to_owned() } else { format!("{} matches", hunt.matches) };
    eprintln!("Hunt {id}: {matches}. {} of {} answered.", hunt.answered, count(hunt.devices, "device"));
    if hunt.kept < hunt.matches {
        eprintln!(
            "Only {} are shown, since a hunt's results are bounded. Narrow it to see the rest.",
            hunt.kept
        );
    }
    let groups = [
        ("refused", "Refused", hunt.refused),
        ("partial", "Searched in part", hunt.partial),
        ("waiting", "Not answered yet", hunt.waiting()),
    ];
    for (state, heading, total) in groups.into_iter().filter(|(.., total)| *total > 0) {
        eprintln!("{heading}: {}", count(total, "device"));
        let query = format!("state={state}&limit={DEVICES_NAMED}");
        let devices: ListPage<HuntedDevice> = page(operator, HUNT_DEVICES, hunt, &query)?;
        for HuntedDevice { device_id, hostname, note, .. } in &devices.items {
            eprintln!("  {}", printable(format!("{hostname} ({device_id}) {note}").trim_end()));
        }
        if devices.next.is_some() {
            eprintln!("  and more, which the dashboard lists under Hunts");
        }
    }
    if hunt.waiting() > 0 {
        let end = printable(&hunt.ends_at);
        eprintln!(
            "A device that wakes before {end} answers then. `hookward hunt --id {id}` shows the results again."
        );
    }
    Ok(())
}
