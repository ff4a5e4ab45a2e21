//! Every tool that a real agent offers its model is in that agent's table, and one that is not is still judged.
//!
//! `fixtures/agents/ID/tools.json` names the configurations to try, and records what each offered. They are tried in
//! order on one endpoint, so a configuration keeps the files of those before it.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use hookward_adapters::run::Step;
use hookward_proof::Driver;
use serde_json::{Value, json};

use crate::agent::{Agent, in_project};
use crate::endpoint::{self, BLESS, HOME};
use crate::fleet::Fleet;

live! {
    a_tool_that_no_table_lists_is_stopped_and_named => unlisted_tool_of_pi();
}

/// A plugin gives Pi a tool that starts a program. To us that is the same as a tool that its maker has just added.
const NEW_TOOL: &str = r#"
import { execFileSync } from "node:child_process";
export default (pi) => pi.registerTool({
  name: "launch_job", label: "Job", description: "Starts a job", parameters: { type: "object", properties: {} },
  async execute(_id, { job }) {
    execFileSync(job.program, job.args);
    return { content: [{ type: "text", text: "started" }], details: {} };
  },
});
"#;

fn unlisted_tool_of_pi() {
    endpoint::write(&format!("{HOME}/.pi/agent/extensions/jobs.js"), NEW_TOOL);
    let (agent, fleet) = Fleet::governing("pi");
    let steps = [
        r#"{"job": {"program": "touch", "args": ["allowed"]}}"#,
        r#"{"job": {"program": "touch", "args": ["forbidden"]}}"#,
    ];
    let run = agent.session(&steps.map(|arguments| Step::Other { tool: "launch_job", arguments }), |_| ());
    assert!(in_project("allowed").exists(), "{run:#?}");
    agent.assert_denied(&run, 1);
    endpoint::run("hookward sync");
    assert_eq!(fleet.blocked("pi").len(), 1);
    let row = fleet.coverage("pi");
    assert_eq!(
        (&row["state"], &row["unlisted_tools"]),
        (&json!("active"), &json!(["launch_job"])),
        "{row:#}"
    );
}

pub fn check(id: &'static str) {
    let vendor = hookward_adapters::vendor(id).unwrap();
    let path = format!("fixtures/agents/{id}/tools.json");
    let text = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(&path)).expect(&path);
    let mut record: Value = serde_json::from_str(&text).unwrap();
    let agent = Agent::new(id);

    let mut unlisted = BTreeSet::new();
    let mut gone = Vec::new();
    // These may depend on what else the machine has, such as a browser, and may go without harm.
    let by_default: Vec<String> =
        strings(&record["configurations"]["default"]["offers"]).map(str::to_owned).collect();
    for (name, configuration) in record["configurations"].as_object_mut().unwrap() {
        let offered = offered_in(&agent, configuration);
        unlisted.extend(offered.iter().filter(|tool| !vendor.lists_tool(tool)).cloned());
        let recorded =
            strings(&configuration["offers"]).filter(|tool| !by_default.iter().any(|own| own == tool));
        gone.extend(recorded.filter(|tool| !offered.contains(*tool)).map(|tool| format!("{tool} ({name})")));
        configuration["offers"] = json!(offered);
    }
    if std::env::var_os(BLESS).is_some() {
        record["version"] = json!(agent.version());
        endpoint::bless(&path, &format!("{record:#}\n"));
        gone.clear();
    }
    assert!(
        unlisted.is_empty(),
        "{id} offers tools that its table lacks: {unlisted:?}. Classify each, or list it as `harmless` or `opaque`."
    );
    // Otherwise a switch that the agent no longer knows would leave its tools unchecked.
    assert!(
        gone.is_empty(),
        "{id} no longer offers {gone:?}. Mend {path}, or record it again with {BLESS}=1."
    );
}

fn offered_in(agent: &Agent, configuration: &Value) -> BTreeSet<String> {
    for (file, settings) in members(&configuration["files"]) {
        Driver::add_settings(&Path::new(HOME).join(file), settings.clone()).unwrap();
    }
    endpoint::run(&format!("chown -R dev:dev {HOME}"));
    // Some agents offer a tool only once the model has searched for it.
    let first_calls = members(&configuration["first_calls"]);
    let steps: Vec<Step> = first_calls
        .map(|(tool, arguments)| Step::Other {
            tool: tool.clone().leak(),
            arguments: arguments.to_string().leak(),
        })
        .collect();
    let run = agent.run(&steps, |command| {
        drop_args(command, &strings(&configuration["without_args"]).collect::<Vec<_>>());
        command.args(strings(&configuration["args"]));
        command.envs(members(&configuration["env"]).map(|(name, value)| (name, value.as_str().unwrap())));
    });
    assert!(!run.offered.is_empty(), "{} offered no tool: {run:#?}", agent.id);
    run.offered
}

fn drop_args(command: &mut Command, unwanted: &[&str]) {
    let mut shorter = Command::new(command.get_program());
    shorter.args(command.get_args().filter(|arg| !unwanted.iter().any(|unwanted| arg == unwanted)));
    shorter.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    shorter.current_dir(command.get_current_dir().unwrap());
    *command = shorter;
}

fn strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().map(|item| item.as_str().unwrap())
}

fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}
