//! `hookward hook install`, `uninstall` and `status`.

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use hookward_adapters::VENDORS;
use hookward_daemon::client::Client;
use hookward_daemon::queries::Query;
use hookward_daemon::services::Services;
use hookward_daemon::settings;
use hookward_daemon::state::{Role, State};
use hookward_events::text::printable;
use hookward_events::{Coverage, CoverageState, Os, Scope};
use hookward_installer::{ChangeKind, HookRequest, HookTarget, Installed, Report, Site};
use hookward_platform::users;

use crate::device;
use crate::output::{columns, json_lines, or_dash, say, success_if};

/// As clap gives for a flag that it does not know.
const WRONG_USAGE: u8 = 2;
const ALL: &str = "all";

#[derive(Debug, clap::Subcommand)]
pub enum HookCommand {
    /// Add Hookward's hook to agents' settings
    Install(HookArgs),
    /// Take Hookward's hook out again. With --managed, the daemon leaves it out until the next install
    Uninstall(HookArgs),
    /// Say whether each agent will run the hook. Exits 1 if one is uncovered, broken or silent
    Status(HookArgs),
}

#[derive(Debug, clap::Args)]
pub struct HookArgs {
    /// An agent's id, or `all`; may be repeated [default: the installed agents]
    #[arg(long = "agent", value_name = "ID", value_delimiter = ',', value_parser = agent_id)]
    agents: Vec<String>,
    /// For every user: machine policy where the agent has one, and otherwise each home
    #[arg(long)]
    managed: bool,
    /// The settings file to use, such as a project's; for a plugin, its folder. Needs one --agent
    #[arg(long, value_name = "PATH")]
    settings: Option<PathBuf>,
    /// Stage the files under DIR, which stands for / and C:\, and touch nothing else
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// The system to stage for: linux, macos or windows [default: this one]
    #[arg(long)]
    os: Option<Os>,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
}

fn agent_id(text: &str) -> Result<String, String> {
    let id = text.trim().to_ascii_lowercase();
    if id == ALL || hookward_adapters::vendor(&id).is_some() {
        return Ok(id);
    }
    Err(format!(
        "no such agent; use `{ALL}` or one of: {}",
        VENDORS.iter().map(|vendor| vendor.id).collect::<Vec<_>>().join(", ")
    ))
}

impl HookCommand {
    pub fn run(self) -> Result<ExitCode> {
        if let Some(misuse) = self.misuse() {
            eprintln!("error: {misuse}");
            return Ok(ExitCode::from(WRONG_USAGE));
        }
        match self {
            Self::Install(args) => args.install(),
            Self::Uninstall(args) => args.uninstall(),
            Self::Status(args) => args.status(),
        }
    }

    fn misuse(&self) -> Option<String> {
        let (Self::Install(args) | Self::Uninstall(args) | Self::Status(args)) = self;
        let request = args.request();
        if request.settings.is_some() && (request.named.len() != 1 || request.all_agents) {
            return Some("--settings names one agent's file, so it needs exactly one --agent ID".into());
        }
        if request.os.is_some_and(|os| os != Os::HOST) && request.is_for_real() {
            return Some("--os names another system, so it needs --root DIR or --dry-run".into());
        }
        if !matches!(self, Self::Install(_)) || (request.settings.is_some() && !request.managed) {
            return None;
        }
        let homeless = request.named.iter().find(|vendor| vendor.setup.needs_settings())?;
        Some(format!(
            "{} has no folder in a home; name its folder with --settings, without --managed",
            homeless.name
        ))
    }
}

impl HookArgs {
    fn request(&self) -> HookRequest {
        let is_named = |id: &str| self.agents.iter().any(|named| named == id);
        HookRequest {
            named: VENDORS.iter().copied().filter(|vendor| is_named(vendor.id)).collect(),
            all_agents: is_named(ALL),
            managed: self.managed,
            settings: self.settings.clone(),
            root: self.root.clone(),
            os: self.os,
            dry_run: self.dry_run,
        }
    }

    fn target(&self) -> Result<HookTarget> {
        self.request().at(&self.site()?)
    }

    fn site(&self) -> Result<Site> {
        let request = self.request();
        // Staging and a dry run take only the policy's choices from the site, and need nothing of the machine's.
        let scope = if request.managed && request.is_for_real() { Scope::Managed } else { Scope::User };
        device::site(scope)
    }

    /// Some locks depend on what this machine's users have set up. Where that is not known, they are left out.
    fn target_with_locks(&self) -> Result<HookTarget> {
        let mut site = self.site()?;
        let is_this_machine = self.root.is_none() && self.os.is_none_or(|os| os == Os::HOST);
        if self.managed && is_this_machine && !site.locks.is_empty() {
            site.locks = Client::find().ask(Query::Locks).unwrap_or(site.locks);
        }
        self.request().at(&site)
    }

    fn install(&self) -> Result<ExitCode> {
        let is_for_real = self.request().is_for_real();
        if is_for_real {
            // The settings may say to write no hook.
            settings::check(&State::find())?;
        }
        let Installed { report, rows, agents, notes } = self.target_with_locks()?.install()?;
        let closing = match (report.changes.is_empty(), rows.is_empty()) {
            (false, _) => {
                is_for_real.then_some("Restart any agent that is running, so that it loads the hook.")
            }
            (true, true) => {
                Some("No agent was found. Name one with --agent; `hookward agents --all` lists them.")
            }
            (true, false) => Some("Nothing to change."),
        };
        self.print_report(&report, closing)?;
        for note in notes {
            eprintln!("note: {note}");
        }
        for row in rows {
            if !self.dry_run && row.state == CoverageState::Broken && agents.contains(&row.agent) {
                eprintln!("warning: {}", printable(&format!("{}: {} {}", row.agent, row.reason, row.remedy)));
            }
        }
        let state = State::find();
        // The hook needs its user's key and spool. Under a machine install, the daemon prepares an ordinary user's.
        if is_for_real && state.is_ours() {
            Services::open(state, Role::Command)?.users.refresh();
        }
        Ok(success_if(report.errors.is_empty()))
    }

    fn uninstall(&self) -> Result<ExitCode> {
        let report = self.target()?.uninstall()?;
        self.print_report(&report, report.changes.is_empty().then_some("Nothing to change."))?;
        if self.managed && self.request().is_for_real() {
            for user in users::logged_off() {
                let name = printable(&user.name);
                eprintln!("warning: {name} is not logged on, so any hook in their own folders stays there");
            }
        }
        let client = Client::find();
        // The device is to see that the hook is gone, so that calls from before the next install do not count against it.
        if self.request().is_for_real() && client.state.store().exists() {
            let _ = client.ask::<Vec<Coverage>>(Query::Coverage);
        }
        Ok(success_if(report.errors.is_empty()))
    }

    fn print_report(&self, report: &Report, closing: Option<&str>) -> Result<()> {
        if self.json {
            json_lines(&mut io::stdout(), &report.changes)?;
        } else {
            self.print_changes(report)?;
            if let Some(closing) = closing
                && report.errors.is_empty()
            {
                say!("{closing}");
            }
        }
        for error in &report.errors {
            eprintln!("error: {}", printable(error));
        }
        Ok(())
    }

    fn print_changes(&self, report: &Report) -> Result<()> {
        let rows = report.changes.iter().map(|change| {
            let kind = match (self.dry_run, change.kind) {
                (false, kind) => kind.as_str(),
                (true, ChangeKind::Removed) => "would remove",
                (true, _) => "would write",
            };
            [kind.to_owned(), change.agent.clone(), change.path.display().to_string()]
        });
        for (line, change) in columns(&rows.collect::<Vec<_>>()).iter().zip(&report.changes) {
            say!("{line}");
            for line in change.diff.lines() {
                say!("    {}", printable(&line.replace('\t', "    ")));
            }
        }
        Ok(())
    }

    fn status(&self) -> Result<ExitCode> {
        let request = self.request();
        let mut rows = self.target()?.rows();
        if request.root.is_none() && request.os.is_none_or(|os| os == Os::HOST) {
            rows = with_evidence(rows);
            rows.retain(|row| request.covers(&row.agent));
        }
        if self.json {
            json_lines(&mut io::stdout(), &rows)?;
        } else if rows.is_empty() {
            say!("No agent was found. `hookward agents --all` lists those that Hookward knows.");
        } else {
            print_states(&rows)?;
        }
        Ok(success_if(!rows.iter().any(|row| row.state.is_alarm())))
    }
}

/// Adds what hook calls and transcripts show. With no store there is no evidence, and asking would only create one.
fn with_evidence(rows: Vec<Coverage>) -> Vec<Coverage> {
    let client = Client::find();
    if !client.state.store().exists() {
        return rows;
    }
    client.ask(Query::Evidence(rows.clone())).unwrap_or(rows)
}

fn print_states(rows: &[Coverage]) -> Result<()> {
    let mut table = vec![["AGENT", "USER", "STATE", "SCOPE", "REASON"].map(str::to_owned)];
    for row in rows {
        let scope = or_dash(row.scope.map_or("", |scope| scope.as_str()));
        table.push([row.agent.clone(), or_dash(&row.user), row.state.to_string(), scope, row.reason.clone()]);
    }
    let mut lines = columns(&table).into_iter();
    say!("{}", lines.next().unwrap_or_default());
    for (line, row) in lines.zip(rows) {
        say!("{line}");
        if !row.remedy.is_empty() {
            say!("  remedy: {}", printable(&row.remedy));
        }
        for problem in &row.problems {
            say!("  problem: {}", printable(problem));
        }
        for gap in &row.gaps {
            say!("  gap: {}", printable(gap));
        }
    }
    Ok(())
}
