//! `hookward mdm check`: the device's standing in one line, so that no MDM script has to parse anything.

use std::process::ExitCode;

use anstream::println;
use anyhow::Result;
use clap::Args;
use hookward_daemon::client::Client;
use hookward_daemon::settings;
use hookward_daemon::settings::sources::Values;
use hookward_events::text;
use serde_json::{Value, json};

use super::file::File;
use crate::output::success_if;
use crate::status::Status;

/// Intune keeps 2,048 characters of a script's output.
const LINE_BYTES: usize = 1500;
const FAULT_BYTES: usize = 300;
/// A fact that must be true of a healthy device.
struct Condition {
    field: &'static str,
    /// What is wrong if it is not.
    fault: &'static str,
    /// What the device's user can do. Compliance can lock them out for hours, so it demands only what has a remedy.
    remedy: Option<&'static str>,
}

const CONDITIONS: [Condition; 4] = [
    Condition {
        field: "service_running",
        fault: "Hookward's service is not running",
        remedy: Some("Restart the computer. If that does not help, ask IT to reinstall Hookward."),
    },
    Condition {
        field: "enrolled",
        fault: "Hookward is not enrolled",
        remedy: Some(
            "Connect to the company's network. If that does not help, send IT the output of hookward doctor.",
        ),
    },
    Condition {
        field: "policy_verified",
        fault: "Hookward has no verified policy",
        remedy: Some(
            "Connect to the company's network. If that does not help, send IT the output of hookward status.",
        ),
    },
    // One session that began before the install makes this false.
    Condition { field: "agents_covered", fault: "An AI agent is not covered by Hookward", remedy: None },
];

#[derive(Args)]
pub struct CheckArgs {
    /// Print every field as one JSON object
    #[arg(long)]
    json: bool,
    /// Print this field alone, and exit 0 whatever it says
    #[arg(long, value_name = "NAME", conflicts_with = "json", value_parser = [
        "version", "health", "agents", "last_event", "service_running", "enrolled", "policy_verified", "agents_covered",
        "report_only",
    ])]
    field: Option<String>,
}

impl CheckArgs {
    pub fn run(self) -> Result<ExitCode> {
        let client = Client::find();
        let Status { daemon_running, facts, bundle_verified, coverage, .. } = Status::gather(&client);
        let settings_fault = settings::check(&client.state).err().map(|error| format!("{error:#}"));
        let mut agents = Vec::from_iter(coverage.iter().map(|row| format!("{}={}", row.agent, row.state)));
        agents.sort();
        agents.dedup();
        let mut report = json!({
            "version": env!("CARGO_PKG_VERSION"),
            "service_running": daemon_running,
            "enrolled": !facts.device_id.is_empty(),
            "policy_verified": bundle_verified,
            "report_only": facts.report_only,
            "agents_covered": facts.report_only || !coverage.iter().any(|row| row.state.is_alarm()),
            "agents": text::cut(&agents.join(" "), LINE_BYTES),
            "last_event": coverage.iter().filter_map(|row| row.last_hook_event.as_deref()).max().unwrap_or("never"),
        });
        let mut faults = Vec::from_iter(
            CONDITIONS.iter().filter(|wanted| report[wanted.field] != true).map(|wanted| wanted.fault),
        );
        if let Some(fault) = &settings_fault {
            faults.insert(0, text::cut(fault, FAULT_BYTES));
        }
        report["health"] = if faults.is_empty() { "healthy".into() } else { faults.join("; ").into() };
        match if self.json { &report } else { &report[self.field.as_deref().unwrap_or("health")] } {
            Value::String(line) => println!("{}", text::printable(line)),
            other => println!("{}", serde_json::to_string(other)?),
        }
        Ok(success_if(faults.is_empty() || self.field.is_some()))
    }
}

/// Intune's custom compliance rules over what `check --json` prints.
pub(super) fn compliance_rules(values: &Values) -> File {
    let rule = |Condition { field, fault, remedy }: &Condition| {
        Some(json!({
            "SettingName": field,
            "Operator": "IsEquals",
            "DataType": "Boolean",
            "Operand": true,
            "MoreInfoUrl": values.get("console_url"),
            "RemediationStrings": [{"Language": "en_US", "Title": fault, "Description": (*remedy)?}],
        }))
    };
    File::json("compliance-rules.json", &json!({"Rules": Vec::from_iter(CONDITIONS.iter().filter_map(rule))}))
}
