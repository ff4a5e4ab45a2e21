//! The Python package with the real frameworks, the MCP SDK and the toolkit's own sink.

use super::{audit, in_repository, mcp_proxy, rows};
use crate::rig::{Device, ENFORCE, HOOKWARD, succeeded};

/// Runs a script in one of the environments of `tests/setup/frameworks`, with its telemetry off.
fn run(device: &Device, environment: &str, script: &str) {
    let python = in_repository(&format!("target/tools/{environment}/bin/python"));
    let mut command = device.command(python, &[in_repository(script).to_str().unwrap(), HOOKWARD]);
    let off = [
        "CREWAI_DISABLE_TELEMETRY",
        "CREWAI_DISABLE_VERSION_CHECK",
        "OTEL_SDK_DISABLED",
        "AWS_EC2_METADATA_DISABLED",
    ];
    command.envs(off.map(|name| (name, "true"))).envs([("OPENSRE_NO_TELEMETRY", "1"), ("DO_NOT_TRACK", "1")]);
    let output = command.env("PYTHONPATH", in_repository("adapters/python/src")).output();
    succeeded(output.expect("run tests/setup/frameworks"));
}

/// Gives each finding's agent and outcome, once the script's call to `touch forbidden` has had no effect.
fn denied_in(device: &Device, environment: &str, script: &str) -> Vec<String> {
    run(device, environment, script);
    assert!(device.home().join("control").exists() && !device.home().join("forbidden").exists());
    rows(device, &["findings"], &["source_agent", "outcome"])
}

#[test]
#[ignore = "needs Python and CrewAI: run tests/full"]
fn crewai_does_not_run_a_denied_tool() {
    let device = Device::with_policy(ENFORCE);
    let _daemon = device.daemon();
    assert_eq!(denied_in(&device, "crewai", "adapters/python/tests/with_crewai.py"), ["crewai blocked"; 2]);
    assert_eq!(device.json(&["events"]).len(), 4, "each call is judged once");
}

#[test]
#[ignore = "needs Python and CrewAI: run tests/full"]
fn crewai_does_not_run_a_denied_tool_where_it_runs_no_hook() {
    let device = Device::with_policy(ENFORCE);
    let _daemon = device.daemon();
    let findings = denied_in(&device, "crewai", "adapters/python/tests/with_crewai_unhooked.py");
    assert!(findings.len() > 8 && findings.iter().all(|found| found == "crewai blocked"), "{findings:?}");
    let commands = device.column(&["events"], "command");
    assert_eq!(
        commands.iter().filter(|command| *command == "touch control").count(),
        9,
        "each is judged once"
    );
}

#[test]
#[ignore = "needs Python and OpenSRE: run tests/full"]
fn opensre_does_not_run_a_denied_action() {
    let device = Device::with_policy(ENFORCE);
    assert_eq!(
        denied_in(&device, "opensre", "adapters/python/tests/with_opensre.py"),
        ["opensre blocked"; 2]
    );
    assert!(device.column(&["events"], "tool_name").contains(&"get_sre_guidance".to_owned()));
}

#[test]
#[ignore = "needs Python: run tests/full"]
fn a_decorated_function_does_not_run_when_it_is_denied() {
    let device = Device::with_policy(ENFORCE);
    let _daemon = device.daemon();
    assert_eq!(
        denied_in(&device, "crewai", "adapters/python/tests/with_decorator.py"),
        ["unknown blocked"; 10]
    );
}

#[test]
#[ignore = "needs Python and the MCP SDK: run tests/full"]
fn the_sdks_client_and_server_work_through_the_proxy() {
    let findings = denied_in(&mcp_proxy::device(""), "crewai", "tests/e2e/inputs/mcp_sdk.py");
    let blocked = "unknown blocked";
    let changed = "unknown after_the_fact";
    assert_eq!(findings, [&[blocked; 2][..], &[changed; 2], &[blocked; 2]].concat());
}

#[test]
#[ignore = "needs Python and the Agent Governance Toolkit: run tests/full"]
fn a_file_from_the_real_audit_sink_is_imported() {
    let device = Device::with_policy(ENFORCE);
    run(&device, "crewai", "tests/e2e/inputs/write_audit.py");
    audit::assert_imports(&device);
}
