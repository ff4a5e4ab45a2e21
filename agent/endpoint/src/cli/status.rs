//! `status` and `sync`: how the device stands.

use std::process::ExitCode;

use anyhow::Result;
use hookward_events::text::printable;
use hookward_events::{CommandsKept, ContentKept, Coverage, time};
use hookward_policies::{Settings, Upload};
use hookward_wire::device::{RefusedBundle, Trail};
use serde::Serialize;

use super::{healthy_if, say};
use crate::health::Health;
use crate::identity::Facts;
use crate::policy::{InForce, Origin};
use crate::request::{Client, Request};
use crate::sync::Synced;

#[derive(Default, Serialize)]
pub struct Status {
    pub version: &'static str,
    /// `machine` or `user`.
    pub install: &'static str,
    pub daemon_running: bool,
    pub daemon_version: Option<String>,
    #[serde(flatten)]
    pub facts: Facts,
    /// `bundle`, `folder`, `catalog` or `missing`.
    pub policy: &'static str,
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
}

impl Status {
    pub fn gather(client: &Client) -> Self {
        let state = &client.state;
        let daemon_version = client.daemon_version();
        let mut status = Self {
            version: env!("CARGO_PKG_VERSION"),
            install: if state.0.machine { "machine" } else { "user" },
            daemon_running: daemon_version.is_some(),
            daemon_version,
            policy: "missing",
            ..Self::default()
        };
        if status.daemon_running || state.is_ours() {
            status.inputs = client.ask(Request::InputCounts).unwrap_or_default();
            match client
                .ask(Request::Coverage)
                .and_then(|coverage| Ok((coverage, client.ask::<Trail>(Request::Trail)?)))
            {
                Ok((coverage, trail)) => {
                    (status.coverage, status.pending, status.lost) = (coverage, trail.pending, trail.lost)
                }
                Err(error) => status.errors.push(format!("{error:#}")),
            }
        }
        let Health { last_sync, clock_skew_ms, bundle_verified, refused_bundle, errors } =
            state.load().ok().flatten().unwrap_or_default();
        status.errors.extend(errors.into_values());
        // A daemon takes a moment to pick up new settings, and until then it judges by the ones that it saved.
        let saved_facts = if status.daemon_running { state.load().ok().flatten() } else { None };
        status.facts = saved_facts.unwrap_or_else(|| Facts::read(state));
        if let Err(error) = crate::settings::check(state) {
            let fault = format!("{error:#}");
            if !status.errors.iter().any(|known| known.starts_with(&fault)) {
                status.errors.push(fault);
            }
        }
        match InForce::load(state, &status.facts.device()) {
            Ok(in_force) => status.describe(&in_force),
            Err(error) => status.errors.push(format!("{error:#}")),
        }
        status.errors.sort();
        status.errors.dedup();
        Self { last_sync, clock_skew_ms, bundle_verified, refused_bundle, ..status }
    }

    fn describe(&mut self, in_force: &InForce) {
        let settings = in_force.policy.settings();
        self.policy = match in_force.origin {
            Origin::Bundle(_) => "bundle",
            Origin::Folder(_) => "folder",
            Origin::Catalog => "catalog",
            Origin::Missing => "missing",
        };
        self.mode = settings.mode.to_string();
        self.rules = in_force.policy.rules().len();
        self.bundle_serial = in_force.policy.serial();
        self.help = settings.help.clone();
        self.collected = collected(settings, !self.facts.console_url.is_empty());
    }

    pub fn policy_line(&self) -> String {
        let source = match self.policy {
            "bundle" if self.bundle_verified => format!("bundle {}, verified", self.bundle_serial),
            "bundle" => format!("bundle {}, which no key that is trusted now has signed", self.bundle_serial),
            "folder" => "the local policy folder".to_owned(),
            "catalog" => "the built-in catalog".to_owned(),
            _ => return "none can be loaded, so every call gets `on_error`".to_owned(),
        };
        format!("{source}; {} rules; mode {}", self.rules, self.mode)
    }

    fn print(&self) -> Result<()> {
        let scope = if self.install == "machine" { "the whole machine" } else { "one user" };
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
        for Coverage { agent, user, state, reason, remedy, problems, unlisted_tools, .. } in &self.coverage {
            say!(
                "  {agent:<14} {:<10} {state:<12} {}",
                printable(user),
                printable(format!("{reason} {remedy}").trim_end())
            );
            for problem in problems {
                say!("    problem: {}", printable(problem));
            }
            if !unlisted_tools.is_empty() {
                say!("    unlisted tools: {}", printable(&unlisted_tools.join(", ")));
            }
        }
        if self.coverage.is_empty() {
            say!(
                "  {}",
                if self.daemon_running || self.install == "user" {
                    "None is installed."
                } else {
                    "None is known."
                }
            );
        }
        for (heading, lines) in [("Errors", &self.errors), ("What is collected", &self.collected)] {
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
            "The console gets this machine's name, its agents' coverage and MCP servers, and each finding with the five actions before it."
        }
        Upload::Events => {
            "The console gets this machine's name, its agents' coverage and MCP servers, and everything that is kept."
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
    vec![kept, format!("{content} File bodies and tool output never are."), sent.to_owned()]
}

pub fn status(json: bool) -> Result<ExitCode> {
    let status = Status::gather(&Client::new());
    if json {
        say!("{}", serde_json::to_string(&status)?);
    } else {
        status.print()?;
    }
    Ok(ExitCode::SUCCESS)
}

pub fn sync(json: bool) -> Result<ExitCode> {
    let client = Client::new();
    let mut synced: Result<Synced> = client.ask(Request::Sync);
    // A daemon that started meanwhile loaded the policy from before this sync, and would go on judging by it.
    if client.has_answered_itself() && client.daemon_version().is_some() {
        let uploaded_before = synced.map_or(0, |synced| synced.uploaded);
        synced = client.ask(Request::Sync);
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
    Ok(healthy_if(synced.refused_bundle.is_none()))
}
