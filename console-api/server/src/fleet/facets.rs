//! Works out the facets under which a device is counted and listed.

use std::collections::{BTreeMap, BTreeSet};

use hookward_events::CoverageState;
use hookward_wire::operator::DeviceGroup;

use crate::devices::{DeviceState, Standing};
use crate::tallies::{Facet, FacetKind};

pub fn of(state: &DeviceState) -> BTreeSet<Facet> {
    let standing = state.standing();
    let mut facets = BTreeSet::from([Facet::new(FacetKind::Standing, standing)]);
    for group in state.report.machine.groups.iter().chain(&state.past_groups) {
        facets.insert(Facet::new(FacetKind::PastGroup, group));
    }
    if !standing.is_counted() {
        return facets;
    }
    let report = &state.report;
    let policy = &report.policy;
    facets.insert(Facet::new(FacetKind::Os, &report.machine.os));
    facets.insert(Facet::new(FacetKind::HookwardVersion, &report.machine.hookward_version));
    facets.insert(Facet::new(FacetKind::Bundle, policy.bundle_serial));
    for group in &report.machine.groups {
        facets.insert(Facet::new(FacetKind::Group, group));
        if standing == Standing::Protected {
            facets.insert(Facet::new(FacetKind::ProtectedGroup, group));
        }
    }
    for problem in state.problems() {
        facets.insert(Facet::new(FacetKind::Problem, problem));
    }
    if let Some(refused) = &policy.refused {
        facets.insert(Facet::with_detail(FacetKind::Refusal, refused.serial, &refused.reason));
    }
    if state.has_reported {
        facets.insert(Facet::new(FacetKind::Trust, serde_json::to_string(&trust(state)).unwrap_or_default()));
    }
    // A fault is still there when the device goes offline, but nothing says that a hook still works.
    let is_known = |state: CoverageState| standing.is_online() || state < CoverageState::Idle;
    // In the totals an agent counts once a device, in the state of its worst row.
    let mut worst: BTreeMap<&str, CoverageState> = BTreeMap::new();
    for row in &report.coverage {
        worst.entry(&row.agent).and_modify(|state| *state = row.state.min(*state)).or_insert(row.state);
        facets.insert(Facet::with_detail(FacetKind::AgentVersion, &row.agent, &row.version));
        if is_known(row.state) {
            facets.insert(Facet::new(FacetKind::State, row.state));
            facets.insert(Facet::with_detail(FacetKind::AgentRowState, &row.agent, row.state));
        }
        for tool in &row.unlisted_tools {
            facets.insert(Facet::with_detail(FacetKind::UnlistedTool, tool, &row.agent));
        }
    }
    for (agent, state) in worst {
        facets.insert(Facet::new(FacetKind::Agent, agent));
        if is_known(state) {
            facets.insert(Facet::with_detail(FacetKind::AgentState, agent, state));
        }
    }
    for server in &report.mcp_servers {
        facets.insert(Facet::with_detail(FacetKind::McpServer, &server.name, &server.transport));
        let target = if server.target.is_empty() { &server.name } else { &server.target };
        facets.insert(Facet::with_detail(FacetKind::McpTarget, target, &server.transport));
    }
    for account in state.inventory.iter().flat_map(|inventory| &inventory.accounts) {
        let organisation =
            if account.organisation.is_empty() { &account.organisation_id } else { &account.organisation };
        let detail = format!("{} {organisation}", account.kind);
        facets.insert(Facet::with_detail(FacetKind::Account, &account.agent, detail.trim_end()));
    }
    facets
}

fn trust(state: &DeviceState) -> DeviceGroup {
    let policy = &state.report.policy;
    DeviceGroup {
        hookward_version: state.report.machine.hookward_version.clone(),
        trusted_keys: policy.trusted_keys.clone(),
        min_serial: policy.min_serial,
        bundle_serial: policy.bundle_serial,
        verified: policy.verified,
        refusal: policy.refused.as_ref().map(|refused| refused.reason.clone()).unwrap_or_default(),
        ..DeviceGroup::default()
    }
}
