//! `hookward hook install`, `uninstall` and `status`.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::ensure;
use hookward_adapters::{VENDORS, Vendor};
use hookward_events::text::printable;
use hookward_events::{Coverage, CoverageState, Os};
use hookward_platform::users;

use super::{columns, json_lines, or_dash};
use crate::host::{Host, slashed};
use crate::ledger::Memory;
use crate::pass::{Action, Job};
use crate::{ChangeKind, Report, Site, change, survey};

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
    /// Whether this command installs hooks on this machine, rather than staging or showing them.
    pub fn changes_this_machine(&self) -> bool {
        matches!(self, Self::Install(args) if args.is_for_real())
    }

    /// Whether this command takes hooks out on this machine.
    pub fn removes_hooks(&self) -> bool {
        matches!(self, Self::Uninstall(args) if args.is_for_real())
    }

    /// `site(false)` must write nothing, as `--root` and `--dry-run` take the policy's choices from it.
    /// `evidence` adds what hook calls and transcripts show.
    pub fn run(
        &self,
        site: impl Fn(bool) -> anyhow::Result<Site>,
        evidence: impl Fn(&mut Vec<Coverage>),
    ) -> anyhow::Result<ExitCode> {
        self.run_to(&mut std::io::stdout(), &mut std::io::stderr(), site, evidence).map(ExitCode::from)
    }

    /// As [`Self::run`], giving the exit code.
    pub fn run_to(
        &self,
        out: &mut dyn Write,
        errors: &mut dyn Write,
        site: impl Fn(bool) -> anyhow::Result<Site>,
        evidence: impl Fn(&mut Vec<Coverage>),
    ) -> anyhow::Result<u8> {
        let (Self::Install(args) | Self::Uninstall(args) | Self::Status(args)) = self;
        if let Some(misuse) = args.misuse(matches!(self, Self::Install(_))) {
            writeln!(errors, "error: {misuse}")?;
            return Ok(2);
        }
        let mut host = Host { dry_run: args.dry_run, ..Host::of(&site(args.managed && args.is_for_real())?) };
        host.managed = args.managed;
        // A dry run for another system reads from an empty machine.
        let empty = args.os.filter(|&os| os != Os::HOST).map(|_| PathBuf::from("/nonexistent"));
        if let Some(root) = args.root.as_ref().or(empty.as_ref()) {
            host = host.staged(std::path::absolute(root)?, args.os.unwrap_or(Os::HOST));
        }
        let settings = args
            .settings
            .as_ref()
            .map(|path| if host.root.is_some() { Ok(path.clone()) } else { std::path::absolute(path) });
        let settings = settings.transpose()?.map(|path| match slashed(&path) {
            text if host.os == Os::Windows => text.replace('\\', "/"),
            text if !text.starts_with('/') => format!("/{text}"),
            text => text,
        });
        let run = Run { args, host, settings };
        match self {
            Self::Status(_) => run.status(out, evidence),
            _ => run.change(out, errors, matches!(self, Self::Install(_))),
        }
    }
}

impl HookArgs {
    fn named(&self) -> Vec<&'static Vendor> {
        VENDORS.iter().copied().filter(|vendor| self.agents.iter().any(|id| id == vendor.id)).collect()
    }

    fn is_for_real(&self) -> bool {
        self.root.is_none() && !self.dry_run
    }

    fn is_for_all(&self) -> bool {
        self.agents.iter().any(|id| id == ALL)
    }

    fn misuse(&self, installs: bool) -> Option<String> {
        let named = self.named();
        if self.settings.is_some() && (named.len() != 1 || self.is_for_all()) {
            return Some("--settings names one agent's file, so it needs exactly one --agent ID".into());
        }
        if self.os.is_some_and(|os| os != Os::HOST) && self.root.is_none() && !self.dry_run {
            return Some("--os names another system, so it needs --root DIR or --dry-run".into());
        }
        let lost = named.iter().find(|vendor| {
            installs && vendor.setup.needs_settings() && (self.settings.is_none() || self.managed)
        })?;
        Some(format!(
            "{} has no folder in a home; name its folder with --settings, without --managed",
            lost.name
        ))
    }
}

struct Run<'a> {
    args: &'a HookArgs,
    host: Host,
    settings: Option<String>,
}

impl Run<'_> {
    fn jobs(&self, installs: bool) -> Vec<Job> {
        let args = self.args;
        let named = self.args.named();
        // Under a managed install, an agent that nobody named is hooked only in the homes where it is found.
        let unnamed = if args.is_for_all() && !args.managed { Action::Insist } else { Action::Hook };
        let rest = change::hookable().filter(|vendor| {
            (named.is_empty() || args.is_for_all()) && named.iter().all(|named| named.id != vendor.id)
        });
        let chosen = named.iter().filter(|vendor| vendor.has_hooks()).map(|vendor| (*vendor, Action::Insist));
        let job = |(vendor, action)| Job {
            settings: self.settings.clone(),
            ..Job::new(vendor, if installs { action } else { Action::Unhook })
        };
        chosen.chain(rest.map(|vendor| (vendor, unnamed))).map(job).collect()
    }

    /// Why a named agent cannot be hooked as asked.
    fn refusal(&self, vendor: &'static Vendor) -> Option<String> {
        let host = &self.host;
        let name = vendor.name;
        let id = vendor.id;
        if !vendor.has_hooks() {
            Some(format!("{name} offers no hook, so there is nothing to install"))
        } else if !host.choices(vendor).hooks {
            Some(format!("{name} was not hooked: the policy says `hooks = false` under [agents.{id}]"))
        } else if host.managed && self.settings.is_some() && !vendor.setup.has_machine_policy(host.os) {
            Some(format!("{name} has no machine policy; leave out --managed or --settings"))
        } else if host.managed && self.settings.is_some() && vendor.setup.managed.is_in_homes() {
            Some(format!("{name} reads its managed hook from each home; leave out --managed or --settings"))
        } else {
            None
        }
    }

    /// What a managed install does for agents whose hook goes into homes, which staging leaves out.
    fn note(&self, jobs: &[Job]) -> Option<String> {
        let host = &self.host;
        if !host.managed || host.root.is_none() || self.settings.is_some() {
            return None;
        }
        let disk = host.disk(&Memory::default());
        let mut unstaged = Vec::new();
        let mut notes = Vec::new();
        for vendor in jobs.iter().filter_map(|job| hookward_adapters::vendor(&job.agent)) {
            if !host.view(vendor, &disk, host.no_home()).uses_machine_policy() {
                unstaged.push(vendor.id);
            } else if vendor.setup.managed.is_in_homes() {
                notes.push(format!(
                    "note: only the policy is staged for {}: the daemon puts its plugin in each home",
                    vendor.id
                ));
            }
        }
        if !unstaged.is_empty() {
            notes.push(format!(
                "note: nothing is staged for {}: with no machine policy to use, the daemon hooks each home",
                unstaged.join(", ")
            ));
        }
        (!notes.is_empty()).then(|| notes.join("\n"))
    }

    fn change(&self, out: &mut dyn Write, errors: &mut dyn Write, installs: bool) -> anyhow::Result<u8> {
        let host = &self.host;
        let jobs = self.jobs(installs);
        ensure!(
            !host.managed || host.root.is_some() || host.dry_run || users::is_admin(),
            "--managed changes machine policy, so it needs an administrator; run it with sudo, or stage the files with --root DIR"
        );
        let people = host.people();
        let mut report =
            if jobs.is_empty() { Report::default() } else { change::on_request(host, &people, &jobs) };
        report.errors.extend(
            self.args.named().into_iter().filter(|_| installs).filter_map(|vendor| self.refusal(vendor)),
        );
        let rows = if installs { self.rows() } else { Vec::new() };
        if self.args.json {
            json_lines(out, &report.changes)
        } else {
            self.describe(out, &report, installs, &rows)
        }?;
        for error in &report.errors {
            writeln!(errors, "error: {}", printable(error))?;
        }
        if installs && let Some(note) = self.note(&jobs) {
            writeln!(errors, "{note}")?;
        }
        if installs && !host.dry_run {
            let is_due = |row: &&Coverage| {
                row.state == CoverageState::Broken && jobs.iter().any(|job| job.agent == row.agent)
            };
            for row in rows.iter().filter(is_due) {
                writeln!(
                    errors,
                    "warning: {}",
                    printable(&format!("{}: {} {}", row.agent, row.reason, row.remedy))
                )?;
            }
        }
        Ok(u8::from(!report.errors.is_empty()))
    }

    fn describe(
        &self,
        out: &mut dyn Write,
        report: &Report,
        installs: bool,
        found: &[Coverage],
    ) -> std::io::Result<()> {
        let rows = report.changes.iter().map(|change| {
            let kind = match (self.host.dry_run, change.kind) {
                (false, kind) => kind.as_str(),
                (true, ChangeKind::Removed) => "would remove",
                (true, _) => "would write",
            };
            [kind.to_owned(), change.agent.clone(), change.path.display().to_string()]
        });
        for (line, change) in columns(&rows.collect::<Vec<_>>()).iter().zip(&report.changes) {
            writeln!(out, "{line}")?;
            change
                .diff
                .lines()
                .try_for_each(|line| writeln!(out, "    {}", printable(&line.replace('\t', "    "))))?;
        }
        match (installs, report.changes.is_empty()) {
            _ if !report.errors.is_empty() => Ok(()),
            (true, false) if !self.host.dry_run && self.host.root.is_none() => {
                writeln!(out, "Restart any agent that is running, so that it loads the hook.")
            }
            (true, true) if found.is_empty() => writeln!(
                out,
                "No agent was found. Name one with --agent; `hookward agents --all` lists them."
            ),
            (_, true) => writeln!(out, "Nothing to change."),
            _ => Ok(()),
        }
    }

    fn rows(&self) -> Vec<Coverage> {
        let named = if self.args.is_for_all() { change::hookable().collect() } else { self.args.named() };
        let named: Vec<String> = named.iter().map(|vendor| vendor.id.to_owned()).collect();
        let mut all = survey::everyone(&self.host, &self.host.people(), &named, self.settings.as_deref());
        all.retain(|seen| named.is_empty() || self.args.is_for_all() || named.contains(&seen.coverage.agent));
        survey::rows(&self.host, all)
    }

    fn status(&self, out: &mut dyn Write, evidence: impl Fn(&mut Vec<Coverage>)) -> anyhow::Result<u8> {
        let mut rows = self.rows();
        if self.host.root.is_none() {
            evidence(&mut rows);
            let named = self.args.named();
            rows.retain(|row| {
                named.is_empty()
                    || self.args.is_for_all()
                    || named.iter().any(|vendor| vendor.id == row.agent)
            });
        }
        if self.args.json {
            json_lines(out, &rows)?;
        } else if rows.is_empty() {
            writeln!(out, "No agent was found. `hookward agents --all` lists those that Hookward knows.")?;
        } else {
            let cells = |row: &Coverage| {
                let scope = or_dash(row.scope.map_or("", |scope| scope.as_str()));
                [row.agent.clone(), or_dash(&row.user), row.state.to_string(), scope, row.reason.clone()]
            };
            let header = ["AGENT", "USER", "STATE", "SCOPE", "REASON"].map(str::to_owned);
            let lines = columns(&[header].into_iter().chain(rows.iter().map(cells)).collect::<Vec<_>>());
            for (line, row) in lines.iter().zip([None].into_iter().chain(rows.iter().map(Some))) {
                writeln!(out, "{line}")?;
                let remedy =
                    row.iter().filter(|row| !row.remedy.is_empty()).map(|row| ("remedy", &row.remedy));
                let gaps = row.iter().flat_map(|row| &row.gaps).map(|gap| ("gap", gap));
                let problems = row.iter().flat_map(|row| &row.problems).map(|problem| ("problem", problem));
                remedy
                    .chain(problems)
                    .chain(gaps)
                    .try_for_each(|(label, text)| writeln!(out, "  {label}: {}", printable(text)))?;
            }
        }
        Ok(u8::from(rows.iter().any(|row| row.state.is_alarm())))
    }
}
