//! Works out the facets under which a device is counted and listed.

use std::collections::{BTreeMap, BTreeSet};

use hookward_events::CoverageState;
use hookward_wire::operator::DeviceGroup;

use crate::devices::DeviceState;
use crate::tallies::{Facet, FacetKind};

pub fn of(state: &DeviceState) -> BTreeSet<Facet> {
    let standing = state.standing();
    let mut facets = BTreeSet::from([Facet::new(FacetKind::Standing, standing)]);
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
    // An agent counts once a device, in the state of its worst row.
    let mut worst: BTreeMap<&str, CoverageState> = BTreeMap::new();
    for row in &report.coverage {
        worst.entry(&row.agent).and_modify(|state| *state = row.state.min(*state)).or_insert(row.state);
        facets.insert(Facet::with_detail(FacetKind::AgentVersion, &row.agent, &row.version));
        for tool in &row.unlisted_tools {
            facets.insert(Facet::with_detail(FacetKind::UnlistedTool, tool, &row.agent));
        }
    }
    for (agent, state) in worst {
        facets.insert(Facet::new(FacetKind::Agent, agent));
        facets.insert(Facet::new(FacetKind::State, state.as_str()));
        facets.insert(Facet::with_detail(FacetKind::AgentState, agent, state.as_str()));
    }
    for server in &report.mcp_servers {
        facets.insert(Facet::with_detail(FacetKind::McpServer, &server.name, &server.transport));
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
