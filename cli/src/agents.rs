//! `hookward agents`.

use std::io;

use anyhow::Result;
use hookward_events::{Os, Scope};
use hookward_installer::AgentListing;

use crate::device;
use crate::output::{columns, json_lines, or_dash, say};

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

impl AgentsArgs {
    pub fn run(&self) -> Result<()> {
        let site = device::site(if self.managed { Scope::Managed } else { Scope::User })?;
        let mut agents = hookward_installer::agents(&site);
        agents.retain(|agent| self.all || agent.installed);
        if self.json {
            return Ok(json_lines(&mut io::stdout(), &agents)?);
        }
        if agents.is_empty() {
            say!("No agent was found. `hookward agents --all` lists those that Hookward knows.");
            return Ok(());
        }
        for line in if self.all { table_of_all(&agents) } else { table_of_installed(&agents) } {
            say!("{line}");
        }
        Ok(())
    }
}

fn table_of_all(agents: &[AgentListing]) -> Vec<String> {
    let header = ["AGENT", "INSTALLED", "HOOK", "CAPABILITIES", "LINUX", "MACOS", "WINDOWS"];
    let mut rows = vec![header.map(str::to_owned)];
    for agent in agents {
        let installed = if agent.installed && agent.version.is_empty() { "yes" } else { &agent.version };
        rows.push([
            agent.agent.to_owned(),
            or_dash(installed),
            scopes(agent).to_owned(),
            or_dash(&agent.capabilities.join(", ")),
            agent.level(Os::Linux).to_owned(),
            agent.level(Os::Macos).to_owned(),
            agent.level(Os::Windows).to_owned(),
        ]);
    }
    columns(&rows)
}

fn table_of_installed(agents: &[AgentListing]) -> Vec<String> {
    let mut rows = vec![["AGENT", "NAME", "VERSION", "HOOK"].map(str::to_owned)];
    for agent in agents {
        rows.push([
            agent.agent.to_owned(),
            agent.name.to_owned(),
            or_dash(&agent.version),
            scopes(agent).to_owned(),
        ]);
    }
    columns(&rows)
}

/// Where its hook can go on this system.
fn scopes(agent: &AgentListing) -> &'static str {
    if agent.machine_policy.contains(&Os::HOST) {
        "managed, user"
    } else if agent.choices.is_empty() {
        "unsupported"
    } else {
        "user"
    }
}
