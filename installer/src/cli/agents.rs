//! `hookward agents`: what is installed, and what Hookward can do for each agent.

use std::collections::BTreeMap;
use std::io::Write;
use std::process::ExitCode;

use hookward_adapters::{VENDORS, Vendor};
use hookward_events::{Coverage, Os};
use serde::Serialize;

use super::{columns, json_lines, or_dash};
use crate::host::Host;
use crate::{Site, survey};

#[derive(Debug, clap::Args)]
pub struct AgentsArgs {
    /// List every agent that Hookward knows, with what it can do and the evidence for each system
    #[arg(long)]
    all: bool,
    /// Look in every user's home; needs an administrator
    #[arg(long)]
    managed: bool,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
pub(crate) struct Row {
    pub agent: &'static str,
    pub name: &'static str,
    installed: bool,
    /// The users who have it.
    users: Vec<String>,
    /// The oldest that is installed; empty if it is not known.
    version: String,
    pub capabilities: Vec<&'static str>,
    /// The systems on which it has a machine policy.
    pub machine_policy: Vec<Os>,
    /// For each system: `documented`, `fixture` or `live`. Empty where there is no hook.
    pub evidence: BTreeMap<Os, &'static str>,
    /// The keys of `[agents.ID]`.
    pub choices: Vec<&'static str>,
}

impl Row {
    pub fn of(vendor: &'static Vendor, installs: &[&Coverage]) -> Self {
        let capabilities = [
            ("observe", vendor.has_hooks()),
            ("deny", vendor.events.iter().any(|event| event.can_block())),
            ("ask", vendor.events.iter().any(|event| event.can_ask())),
            ("transcripts", vendor.transcripts.is_some()),
            ("otlp", vendor.setup.exporter.is_some()),
        ];
        let versions = installs.iter().map(|row| &row.version).filter(|version| !version.is_empty());
        Self {
            agent: vendor.id,
            name: vendor.name,
            installed: !installs.is_empty(),
            users: installs.iter().map(|row| row.user.clone()).collect(),
            version: versions
                .min_by_key(|version| hookward_adapters::setup::version_numbers(version))
                .cloned()
                .unwrap_or_default(),
            capabilities: capabilities.into_iter().filter_map(|(name, has)| has.then_some(name)).collect(),
            machine_policy: Os::ALL
                .iter()
                .copied()
                .filter(|&os| vendor.setup.has_machine_policy(os))
                .collect(),
            evidence: Os::ALL.iter().filter_map(|&os| Some((os, vendor.evidence(os)?.as_str()))).collect(),
            choices: vendor.setup.choices(),
        }
    }

    pub fn level(&self, os: Os) -> String {
        or_dash(self.evidence.get(&os).copied().unwrap_or_default())
    }

    fn scope(&self) -> String {
        match (self.machine_policy.contains(&Os::HOST), self.choices.is_empty()) {
            (true, _) => "managed, user",
            (false, false) => "user",
            (false, true) => "unsupported",
        }
        .to_owned()
    }
}

impl AgentsArgs {
    pub fn run(&self, site: impl Fn(bool) -> anyhow::Result<Site>) -> anyhow::Result<ExitCode> {
        self.print(&mut std::io::stdout(), &Host::of(&site(self.managed)?))?;
        Ok(ExitCode::SUCCESS)
    }

    pub(crate) fn print(&self, out: &mut dyn Write, host: &Host) -> std::io::Result<()> {
        let seen = survey::everyone(host, &host.people(), &[], None);
        let installs = |vendor: &Vendor| -> Vec<&Coverage> {
            seen.iter()
                .filter(|seen| seen.installed && seen.coverage.agent == vendor.id)
                .map(|seen| &seen.coverage)
                .collect()
        };
        let rows = VENDORS.iter().map(|vendor| Row::of(vendor, &installs(vendor)));
        let rows: Vec<Row> = rows.filter(|row| self.all || row.installed).collect();
        if self.json {
            return json_lines(out, &rows);
        }
        if rows.is_empty() {
            return writeln!(
                out,
                "No agent was found. `hookward agents --all` lists those that Hookward knows."
            );
        }
        let lines = if self.all {
            let header = ["AGENT", "INSTALLED", "HOOK", "CAPABILITIES", "LINUX", "MACOS", "WINDOWS"]
                .map(str::to_owned);
            let cells = |row: &Row| {
                let installed =
                    or_dash(if row.installed && row.version.is_empty() { "yes" } else { &row.version });
                let [linux, macos, windows] = [Os::Linux, Os::Macos, Os::Windows].map(|os| row.level(os));
                [
                    row.agent.to_owned(),
                    installed,
                    row.scope(),
                    or_dash(&row.capabilities.join(", ")),
                    linux,
                    macos,
                    windows,
                ]
            };
            columns(&[header].into_iter().chain(rows.iter().map(cells)).collect::<Vec<_>>())
        } else {
            let header = ["AGENT", "NAME", "VERSION", "HOOK"].map(str::to_owned);
            let cells =
                |row: &Row| [row.agent.to_owned(), row.name.to_owned(), or_dash(&row.version), row.scope()];
            columns(&[header].into_iter().chain(rows.iter().map(cells)).collect::<Vec<_>>())
        };
        lines.iter().try_for_each(|line| writeln!(out, "{line}"))
    }
}
