//! What is installed, and what Hookward can do for each agent.

use std::collections::BTreeMap;

use hookward_adapters::{VENDORS, Vendor};
use hookward_events::{Coverage, Os};
use serde::Serialize;

use crate::host::Host;
use crate::survey;

#[derive(Serialize)]
pub struct AgentListing {
    pub agent: &'static str,
    pub name: &'static str,
    pub installed: bool,
    /// The users who have it.
    users: Vec<String>,
    /// The oldest that is installed; empty if it is not known.
    pub version: String,
    pub capabilities: Vec<&'static str>,
    /// The systems on which it has a machine policy.
    pub machine_policy: Vec<Os>,
    /// For each system: `documented`, `fixture` or `live`. Empty where there is no hook.
    pub evidence: BTreeMap<Os, &'static str>,
    /// The keys of `[agents.ID]`.
    pub choices: Vec<&'static str>,
}

impl AgentListing {
    pub(crate) fn of(vendor: &'static Vendor, installs: &[&Coverage]) -> Self {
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

    /// The evidence for that system, or a dash.
    pub fn level(&self, os: Os) -> &'static str {
        self.evidence.get(&os).copied().unwrap_or("-")
    }
}

/// Every agent that Hookward knows.
pub fn all(host: &Host) -> Vec<AgentListing> {
    let seen = survey::everyone(host, &host.people(), &[], None);
    let installs = |vendor: &Vendor| -> Vec<&Coverage> {
        seen.iter()
            .filter(|seen| seen.installed && seen.coverage.agent == vendor.id)
            .map(|seen| &seen.coverage)
            .collect()
    };
    VENDORS.iter().map(|vendor| AgentListing::of(vendor, &installs(vendor))).collect()
}
