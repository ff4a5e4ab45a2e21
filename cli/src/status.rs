//! `hookward status`: how the device stands.

use std::process::ExitCode;

use anyhow::Result;
use hookward_events::text::{cut, printable};
use hookward_events::{CommandsKept, ContentKept, Coverage, named_enum, time};
use hookward_policies::{Settings, Upload};
use hookward_wire::device::{RefusedBundle, Trail};
use serde::Serialize;

use crate::exemptions::Exemptions;
use crate::output::{JsonFlag, say};
use crate::request::RequestStanding;
use hookward_daemon::client::Client;
use hookward_daemon::health::HealthReport;
use hookward_daemon::queries::Query;
use hookward_daemon::settings::Facts;
use hookward_daemon::{policy, settings};
use hookward_pipeline::{Origin, PolicyInForce};

named_enum! {
    #[derive(Default)]
    pub enum Install {
        Machine = "machine",
        #[default]
        User = "user",
    }
}

named_enum! {
    #[derive(Default)]
    pub enum PolicyOrigin {
        Bundle = "bundle",
        Folder = "folder",
        Catalog = "catalog",
        #[default]
        Missing = "missing",
    }
}

#[derive(Default, Serialize)]
pub struct Status {
    pub version: &'static str,
    pub install: Install,
    pub daemon_running: bool,
    pub daemon_version: Option<String>,
    #[serde(flatten)]
    pub facts: Facts,
    pub policy: PolicyOrigin,
    pub mode: String,
    pub rules: usize,
    pub bundle_serial: u64,
    pub bundle_verified: bool,
    pub refused_bundle: Option<RefusedBundle>,
    pub last_sync: Option<String>,
    pub clock_skew_ms: i64,
    pub pending: u64,
    pub lost: u64,
    /// What the inputs other than hooks and transcripts have taken and refused.
    pub inputs: hookward_inputs::receiver::Counts,
    /// Empty where neither a daemon nor this user can tell.
    pub coverage: Vec<Coverage>,
    pub errors: Vec<String>,
    /// What is kept and what is sent, a sentence each.
    pub collected: Vec<String>,
    pub help: String,
    #[serde(flatten)]
    pub exemptions: Exemptions,
    pub requests: Vec<RequestStanding>,
}

impl Status {
    pub fn gather(client: &Client) -> Self {
        let state = &client.state;
        let daemon_version = client.daemon_version();
        let mut status = Self {
            version: env!("CARGO_PKG_VERSION"),
            install: if state.layout.machine { Install::Machine } else { Install::User },
            daemon_running: daemon_version.is_some(),
            daemon_version,
            ..Self::default()
        };
        if status.daemon_running || state.is_ours() {
            status.requests = RequestStanding::all(client);
            status.inputs = client.ask(Query::InputCounts).unwrap_or_default();
            match client
                .ask(Query::Coverage)
                .and_then(|coverage| Ok((coverage, client.ask::<Trail>(Query::Trail)?)))
            {
                Ok((coverage, trail)) => {
                    status.coverage = coverage;
                    status.pending = trail.pending;
                    status.lost = trail.lost;
                }
                Err(error) => status.errors.push(format!("{error:#}")),
            }
        }
        let health: HealthReport = state.load_or_default();
        status.errors.extend(health.errors());
        let HealthReport { last_sync, clock_skew_ms, bundle_verified, refused_bundle, .. } = health;
        // A daemon takes a moment to pick up new settings, and until then it judges by the ones that it saved.
        let saved_facts = if status.daemon_running { state.load().ok().flatten() } else { None };
        status.facts = saved_facts.unwrap_or_else(|| Facts::read(state));
        if let Err(error) = settings::check(state) {
            let fault = format!("{error:#}");
            if !status.errors.iter().any(|known| known.starts_with(&fault)) {
                status.errors.push(fault);
            }
        }
        match policy::files::load(state, &status.facts.device()) {
            Ok(in_force) => status.describe(&in_force),
            Err(error) => status.errors.push(format!("{error:#}")),
        }
        status.errors.sort();
        status.errors.dedup();
        Self { last_sync, clock_skew_ms, bundle_verified, refused_bundle, ..status }
    }

    fn describe(&mut self, in_force: &PolicyInForce) {
        let settings = in_force.policy.settings();
        self.policy = match in_force.origin {
            Origin::Bundle(_) => PolicyOrigin::Bundle,
            Origin::Folder(_) => PolicyOrigin::Folder,
            Origin::Catalog => PolicyOrigin::Catalog,
            Origin::Missing => PolicyOrigin::Missing,
        };
        self.mode = settings.mode.to_string();
        self.rules = in_force.policy.rules().len();
        self.bundle_serial = in_force.policy.serial();
        self.help = settings.help.clone();
        self.exemptions = Exemptions::of(in_force, &hookward_platform::users::current().name);
        self.collected = collected(settings, !self.facts.console_url.is_empty());
    }

    pub fn policy_line(&self) -> String {
        let source = match self.policy {
            PolicyOrigin::Bundle if self.bundle_verified => {
                format!("bundle {}, verified", self.bundle_serial)
            }
            PolicyOrigin::Bundle => {
                format!("bundle {}, which no key that is trusted now has signed", self.bundle_serial)
            }
            PolicyOrigin::Folder => "the local policy folder".to_owned(),
            PolicyOrigin::Catalog => "the built-in catalog".to_owned(),
            PolicyOrigin::Missing => return "none can be loaded, so every call gets `on_error`".to_owned(),
        };
        format!("{source}; {} rules; mode {}", self.rules, self.mode)
    }

    fn print(&self) -> Result<()> {
        let scope = if self.install == Install::Machine { "the whole machine" } else { "one user" };
        say!(
            "Hookward {}, set up for {scope}{}\n",
            self.version,
            if self.facts.report_only { ", reporting only" } else { "" }
        );
        say!(
            "Daemon    {}",
            if self.daemon_running {
                "running"
            } else {
                "not running; hooks judge by themselves, more slowly"
            }
        );
        say!("Policy    {}", self.policy_line());
        if let Some(RefusedBundle { serial, reason }) = &self.refused_bundle {
            say!("          bundle {serial} was refused: {}", printable(reason));
        }
        match (&*self.facts.console_url, self.last_sync.as_deref().and_then(time::parse)) {
            ("", _) => say!("Console   none"),
            (url, None) => say!("Console   {url}, not reached yet"),
            (url, Some(last)) => say!(
                "Console   {url}, last reached {}, as device {}",
                time::ago(last, time::now()),
                self.facts.device_id
            ),
        }
        if !self.facts.console_url.is_empty() || self.lost > 0 {
            say!("Records   {} waiting to be sent, {} lost", self.pending, self.lost);
        }
        if !self.inputs.is_empty() {
            let counts = self.inputs.iter().map(|(name, count)| format!("{name} {count}"));
            say!("Inputs    {}", counts.collect::<Vec<_>>().join(", "));
        }
        say!("\nAgents");
        for Coverage {
            agent,
            user,
            state,
            reason,
            remedy,
            problems,
            unlisted_tools,
            protected_by,
            held_by,
            ..
        } in &self.coverage
        {
            say!(
                "  {agent:<14} {:<10} {state:<12} {}",
                printable(user),
                printable(format!("{reason} {remedy}").trim_end())
            );
            for problem in problems {
                say!("    problem: {}", printable(problem));
            }
            if !protected_by.is_empty() {
                say!("    protected files: {}", printable(&protected_by.join(", ")));
            }
            if !held_by.is_empty() {
                let holders: Vec<_> =
                    held_by.iter().map(|(rule_id, holder)| format!("{rule_id}: {holder}")).collect();
                say!("    held by: {}", printable(&holders.join(", ")));
            }
            if !unlisted_tools.is_empty() {
                say!("    unlisted tools: {}", printable(&unlisted_tools.join(", ")));
            }
        }
        if self.coverage.is_empty() {
            say!(
                "  {}",
                if self.daemon_running || self.install == Install::User {
                    "None is installed."
                } else {
                    "None is known."
                }
            );
        }
        let in_a_line = |request: &RequestStanding| {
            format!("{}, for `{}`, {}", request.id, printable(cut(&request.subject, 80)), request.in_words())
        };
        let sections = [
            ("Requests", &self.requests.iter().map(in_a_line).collect()),
            ("Pauses and exceptions", &self.exemptions.lines()),
            ("Errors", &self.errors),
            ("What is collected", &self.collected),
        ];
        for (heading, lines) in sections {
            if !lines.is_empty() {
                say!("\n{heading}");
            }
            for line in lines.iter().flat_map(|text| text.lines()) {
                say!("  {}", printable(line));
            }
        }
        if !self.help.is_empty() {
            say!("\n{}", printable(&self.help));
        }
        Ok(())
    }
}

fn collected(settings: &Settings, has_console: bool) -> Vec<String> {
    let subjects = match settings.commands {
        CommandsKept::Redacted => "its command line, path or URL, with secrets masked",
        CommandsKept::Hashed => "a digest in place of its command line, path or URL",
    };
    let content = match settings.content {
        ContentKept::None => "Prompts and replies are not kept.",
        ContentKept::Preview => {
            "The first 200 characters of each prompt and reply are kept, with secrets masked."
        }
        ContentKept::Full => "Prompts and replies are kept, with secrets masked.",
    };
    let sent = match settings.upload {
        _ if !has_console => "Nothing leaves this machine.",
        Upload::Findings => {
            "The console gets this machine's name, its agents' coverage, what they load and how they are signed in, and each finding with the five actions before it and the five after."
        }
        Upload::Events => {
            "The console gets this machine's name, its agents' coverage, what they load and how they are signed in, and everything that is kept."
        }
    };
    let sources = match (settings.read_transcripts, settings.agents.values().any(|choices| choices.otlp)) {
        (true, true) => "hooks, transcripts and telemetry",
        (true, false) => "hooks and transcripts",
        (false, true) => "hooks and telemetry",
        (false, false) => "hooks",
    };
    let kept = format!(
        "From {sources}, each action of an agent is kept here for {} days, with {subjects}.",
        settings.retention_days
    );
    let mut sentences =
        vec![kept, format!("{content} File bodies and tool output never are."), sent.to_owned()];
    if has_console {
        let who =
            if settings.console_may_hunt { "The console's operators" } else { "Those who hold a policy key" };
        sentences.push(format!(
            "{who} can search what is kept here with a hunt, and fetch a whole session. The console logs each hunt."
        ));
    }
    sentences
}

pub fn run(JsonFlag { json }: JsonFlag) -> Result<ExitCode> {
    let status = Status::gather(&Client::find());
    if json {
        say!("{}", serde_json::to_string(&status)?);
    } else {
        status.print()?;
    }
    Ok(ExitCode::SUCCESS)
}
