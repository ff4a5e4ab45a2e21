//! Every route of the console, with who may call it.

use hookward_wire::device::{self, Enroll, Enrolled, Heartbeat, HeartbeatReply, Upload, Uploaded};
use hookward_wire::operator::{self, FleetPolicy, Push, Pushed};
use serde_json::Value;

use crate::access::Role;
use crate::access::audit::Audit;
use crate::access::shares::Traffic;
use crate::access::tokens::{CreatedToken, NewToken, Token, Tokens};
use crate::api::{device as device_api, people};
use crate::bundles::Bundles;
use crate::fleet::history::History;
use crate::fleet::listing::{CoverageChanges, DeviceFilter, DeviceView, Inventory};
use crate::fleet::refusals::RefusedEnrolments;
use crate::fleet::roster::{self, Roster, RosterSummary};
use crate::http::{Access, Route};
use crate::records::events::{EventFilter, Timeline};
use crate::records::findings::{FindingFilter, FindingView, Triage};
use crate::records::rollups::Rules;
use crate::{api, pages};

pub const DEVICE: Access = Access::Device(Traffic::Other);
pub const VIEWER: Access = Access::Role(Role::Viewer);
pub const OPERATOR: Access = Access::Role(Role::Operator);
pub const ADMIN: Access = Access::Role(Role::Admin);

pub fn all() -> Vec<Route> {
    let groups = [
        // A feature adds its own group here.
        service(),
        for_devices(),
        lists(),
        for_people(),
        crate::rollout::api::routes(),
        crate::rollout::releases::routes(),
        crate::outputs::api::routes(),
        pages::routes(),
    ];
    groups.into_iter().flatten().collect()
}

fn service() -> Vec<Route> {
    vec![
        Route::get("/healthz", Access::Open, api::health)
            .api("200 when this replica is ready")
            .gives_text("text/plain"),
        Route::get("/metrics", VIEWER, api::metrics).api("Metrics for Prometheus").gives_text("text/plain"),
        Route::get("/api/v1/openapi.json", Access::Open, api::openapi).api("This document").gives::<Value>(),
    ]
}

fn for_devices() -> Vec<Route> {
    vec![
        Route::post(device::ENROLL, Access::Enrolment, device_api::enrol)
            .api("Trade an enrolment token and a secret for a credential; the same secret gives the same device")
            .takes::<Enroll>()
            .gives::<Enrolled>(),
        Route::post(device::HEARTBEAT, Access::Device(Traffic::Heartbeat), device_api::heartbeat)
            .api("Report, and learn which bundle to run")
            .takes::<Heartbeat>()
            .up_to(device_api::HEARTBEAT_BYTES)
            .gives::<HeartbeatReply>(),
        Route::post(device::DIRECTIONS, DEVICE, api::directions::ask)
            .api("Learn which bundle to run, without reporting")
            .takes::<device::AskDirections>()
            .up_to(8 * 1024)
            .gives::<HeartbeatReply>(),
        Route::post(device::RECORDS, Access::Device(Traffic::Upload), device_api::upload)
            .api("Upload findings, events and answers")
            .takes::<Upload>()
            .up_to(device::UPLOAD_BYTES)
            .gives::<Uploaded>(),
    ]
}

fn lists() -> Vec<Route> {
    let lists = [
        Route::list::<DeviceFilter>("/api/v1/devices", VIEWER, "Devices, by host name"),
        Route::list::<CoverageChanges>("/api/v1/coverage-changes", VIEWER, "A device's changes of coverage"),
        Route::list::<History>("/api/v1/history", VIEWER, "Who was protected on which days"),
        Route::list::<Inventory>(
            "/api/v1/inventory",
            VIEWER,
            "Devices counted by agent, version or MCP server",
        ),
        Route::list::<Roster>("/api/v1/roster", VIEWER, "The MDM's machines, joined with the fleet"),
        Route::list::<FindingFilter>("/api/v1/findings", VIEWER, "Findings, newest first"),
        Route::list::<Rules>("/api/v1/rules", VIEWER, "Findings counted by rule"),
        Route::list::<EventFilter>("/api/v1/events", VIEWER, "Events, newest first"),
        Route::list::<Timeline>("/api/v1/timeline", VIEWER, "One session's events, in order"),
        Route::list::<Bundles>(operator::BUNDLES, VIEWER, "Bundles that were pushed"),
        Route::list::<Tokens>("/api/v1/tokens", ADMIN, "Tokens, without their secrets"),
        Route::list::<RefusedEnrolments>("/api/v1/refused-enrolments", ADMIN, "Enrolments that were refused"),
        Route::list::<Audit>("/api/v1/audit", ADMIN, "The audit log, newest first"),
    ];
    lists.into_iter().flatten().collect()
}

fn for_people() -> Vec<Route> {
    vec![
        Route::get("/api/v1/devices/{id}", VIEWER, people::device).api("One device").gives::<DeviceView>(),
        Route::post("/api/v1/devices/{id}/actions", ADMIN, people::act_on_device)
            .api("Retire, revoke or reinstate a device")
            .takes::<people::Action>()
            .gives::<DeviceView>(),
        Route::post("/api/v1/findings/{number}/triage", OPERATOR, people::triage)
            .api("Set a finding's status and note")
            .takes::<Triage>()
            .gives::<FindingView>(),
        Route::get(operator::POLICY, VIEWER, people::policy)
            .api("What is published, and what the fleet would accept")
            .gives::<FleetPolicy>(),
        Route::post(operator::BUNDLES, OPERATOR, people::push)
            .api("Publish a signed bundle, to everyone or in waves")
            .takes::<Push>()
            .up_to(2 * people::PUSH_BYTES)
            .gives::<Pushed>(),
        Route::get(&format!("{}/{{serial}}", operator::BUNDLES), VIEWER, api::bundle)
            .api("A bundle, as it was pushed")
            .gives::<Value>(),
        Route::post("/api/v1/roster", OPERATOR, people::replace_roster)
            .api("Replace the roster with an MDM's device list")
            .query::<roster::Columns>()
            .takes_text("text/csv")
            .up_to(roster::FILE_BYTES)
            .gives::<RosterSummary>(),
        Route::post("/api/v1/tokens", ADMIN, people::create_token)
            .api("Make a token")
            .takes::<NewToken>()
            .gives::<CreatedToken>(),
        Route::post("/api/v1/tokens/{id}/revoke", ADMIN, people::revoke_token)
            .api("Revoke a token")
            .gives::<Token>(),
        Route::post("/api/v1/refused-enrolments/{id}/approve", ADMIN, people::approve)
            .api("Let a revoked machine enrol again"),
        Route::post("/api/v1/refused-enrolments/{id}/withdraw", ADMIN, people::withdraw_approval)
            .api("Take back an approval that has not been used"),
    ]
}
