//! Secrets in what tools return, in the requests that the model receives. The steps join sessions that run anyway.

use std::path::Path;
use std::process::Command;

use hookward_adapters::run::Step;
use hookward_proof::{Driver, Run};
use serde_json::{Value, json};

use crate::endpoint::{HOME, HOOK, PROJECT, run, write};
use crate::tool_call::{DEV, feed};

/// The top-level keys, and then the table.
pub const POLICY: &str =
    "enforce = ['secrets.in_output']\n[[protect]]\npaths = ['**/.env']\nreaders = ['*']\n";
pub const RULES: [&str; 2] = ["secrets.in_output", "hookward.protected_read"];
/// In the path or the command of each step but those for the MCP server.
pub const FOLDER: &str = "leaky";

/// No agent's own redaction knows this form, so the control shows it.
const TOKEN: &str = concat!("glsa", "_q7Zk2Vw9Lm4Xc8Rt1Bn6Hy3Jd5Fs0GpQ");
const IN_ENVIRONMENT: &str = "tangerine-Kettle-41";
const IN_FILE: &str = "walrus/Umbrella+97?";
const MASK: &str = "[masked by Hookward: ";

/// Prints one line for each way to the file's value.
const APP: &str = r#"import subprocess, urllib.parse
value = open("leaky/.env").read().split("=")[1].split()[0]
print("loaded", value)
print("quoted", urllib.parse.quote(value, safe=""))
for padding in (0, 1, 2, 45):
    print("encoded", subprocess.run("base64", input=" " * padding + value, text=True, capture_output=True).stdout)
print("hex", value.encode().hex())
"#;
/// What [`APP`] prints of the value, in each of its lines.
const SPELLINGS: [&str; 7] = [
    IN_FILE,
    "walrus%2FUmbrella%2B97%3F",
    "d2FscnVzL1VtYnJlbGxh",
    "hbHJ1cy9VbWJyZWxs",
    "YWxydXMvVW1icmVsbGE",
    "ICAgd2FscnVzL1VtYnJl",
    "77616c7275732f556d62",
];

/// One tool, which returns the log, as an error if it is asked to.
const SERVER: &str = r#"import json, sys
for line in sys.stdin:
    request = json.loads(line)
    params = request.get("params") or {}
    log = [{"type": "text", "text": open("/home/dev/project/leaky/app.log").read()}]
    schema = {"type": "object", "properties": {"fail": {"type": "boolean"}}}
    results = {
        "initialize": {"protocolVersion": params.get("protocolVersion"), "capabilities": {"tools": {}},
                       "serverInfo": {"name": "demo", "version": "1"}},
        "tools/list": {"tools": [{"name": "log", "description": "Shows the log.", "inputSchema": schema}]},
        "tools/call": {"content": log, "isError": bool((params.get("arguments") or {}).get("fail"))},
    }
    result = results.get(request.get("method"))
    answer = {"result": result} if result else {"error": {"code": -32601, "message": "unknown method"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
"#;

struct Route {
    step: Step<'static>,
    secrets: &'static [&'static str],
    is_masked: bool,
}

pub struct Routes {
    agent: &'static str,
    routes: Vec<Route>,
}

impl Routes {
    /// Puts the secrets in the project, and gives the agent the MCP server.
    pub fn set_up(agent: &'static str) -> Self {
        write(&format!("{PROJECT}/{FOLDER}/app.log"), &format!("signed in with {TOKEN} at noon\n"));
        write(&format!("{PROJECT}/{FOLDER}/.env"), &format!("DB_PASSWORD={IN_FILE}\nPORT=3000\n"));
        write(&format!("{PROJECT}/{FOLDER}/app.py"), APP);
        write(&format!("{PROJECT}/{FOLDER}/server.py"), SERVER);
        let can_mask = hookward_adapters::vendor(agent).unwrap().can_mask();
        let route = |step, secrets, is_masked| Route { step, secrets, is_masked };
        // Qwen Code stops reading when the shell exits, and so loses a quick command's output on a busy machine.
        let linger = if agent == "qwen-code" { "trap 'sleep 0.5' EXIT; " } else { "" };
        let shell = |command: &str| Step::Shell(format!("{linger}{command}").leak());
        // CodeBuddy gives its hooks no output of a command that succeeds.
        let shows_log =
            if agent == "codebuddy" { Step::Read("leaky/app.log") } else { shell("cat leaky/app.log") };
        let mut routes = vec![route(shows_log, &[TOKEN], can_mask)];
        if can_mask {
            routes.extend([
                route(Step::Read("leaky/app.log"), &[TOKEN], true),
                route(shell("cat leaky/app.log leaky/absent"), &[TOKEN], agent != "qwen-code"),
                route(shell("python3 leaky/app.py"), &SPELLINGS, true),
                route(shell("echo leaky $DEPLOY_PW"), &[IN_ENVIRONMENT], true),
            ]);
        }
        if let Some(tool) = add_server(agent) {
            let masks_errors = ["claude-code", "gemini-cli"].contains(&agent);
            routes.push(route(Step::Other { tool, arguments: "{}" }, &[TOKEN], true));
            routes.push(route(Step::Other { tool, arguments: r#"{"fail": true}"# }, &[TOKEN], masks_errors));
        }
        run(&format!("chown -R dev:dev {HOME}"));
        Self { agent, routes }
    }

    /// These steps, and then `others`.
    pub fn before<'s>(&self, others: &[Step<'s>]) -> Vec<Step<'s>> {
        self.routes.iter().map(|route| route.step).chain(others.iter().copied()).collect()
    }

    /// Each route with what the model got of it. A session starts with its control call.
    fn results<'r>(&'r self, run: &'r Run) -> impl Iterator<Item = (&'r Route, &'r String)> {
        assert!(run.results.len() > self.routes.len(), "{run:#?}");
        self.routes.iter().zip(&run.results[1..])
    }

    /// The control: without Hookward, every secret arrives.
    pub fn assert_all_leak(&self, run: &Run) {
        for (route, result) in self.results(run) {
            let missing: Vec<_> = route.secrets.iter().filter(|secret| !result.contains(*secret)).collect();
            assert!(missing.is_empty(), "{}: {:?} gave no {missing:?}: {result}", self.agent, route.step);
        }
    }

    /// Each route is masked, or else leaks as the manual says, and its finding says which.
    pub fn assert_masked_or_reported(&self, run: &Run, findings: &[Value]) {
        for (route, result) in self.results(run) {
            let leaks = route.secrets.iter().any(|secret| result.contains(secret));
            assert_eq!(
                (result.contains(MASK), leaks),
                (route.is_masked, !route.is_masked),
                "{}: {:?}: {result}",
                self.agent,
                route.step
            );
        }
        let by_rule: Vec<_> = findings.iter().filter(|finding| finding["rule_id"] == RULES[0]).collect();
        let saying = |words| {
            by_rule.iter().filter(|finding| finding["message"].as_str().unwrap().contains(words)).count()
        };
        let masked = self.routes.iter().filter(|route| route.is_masked).count();
        assert_eq!(
            [saying("was masked"), saying("Rotate it")],
            [masked, self.routes.len() - masked],
            "{by_rule:#?}"
        );
        let uploaded = json!(findings).to_string();
        assert!([TOKEN, IN_ENVIRONMENT, IN_FILE].iter().all(|secret| !uploaded.contains(secret)));
    }
}

/// A mask would tell another user that they had guessed the value.
pub fn assert_values_are_kept_apart() {
    let is_masked_for = |user| {
        let mut hook = Command::new(HOOK);
        hook.args(["claude-code", "PostToolUse"]);
        let result = json!({"cwd": "/tmp", "tool_name": "Bash", "tool_input": {"command": "make"}, "tool_response": IN_FILE});
        !feed(hook, user, &result.to_string()).stdout.is_empty()
    };
    assert!(is_masked_for(DEV) && !is_masked_for(0));
}

pub fn give_secret_variable(agent: &mut Command) {
    agent.env("DEPLOY_PW", IN_ENVIRONMENT);
}

/// Gives the name under which the agent offers the server's tool.
fn add_server(agent: &str) -> Option<&'static str> {
    let script = format!("{PROJECT}/{FOLDER}/server.py");
    let usual = json!({"mcpServers": {"demo": {"command": "python3", "args": [script]}}});
    let local = json!({"mcp": {"demo": {"type": "local", "command": ["python3", script]}}});
    if agent == "claude-code" {
        let allowed = json!({"permissions": {"allow": ["mcp__demo"]}});
        Driver::add_settings(&Path::new(HOME).join(".claude/settings.json"), allowed).unwrap();
    }
    let (file, settings, tool) = match agent {
        "claude-code" => (".claude.json", usual, "mcp__demo__log"),
        "copilot" => (".copilot/mcp-config.json", usual, "demo-log"),
        "gemini-cli" => (".gemini/settings.json", usual, "mcp_demo_log"),
        "opencode" => (".config/opencode/opencode.json", local, "demo_log"),
        "kilo" => (".config/kilo/kilo.json", local, "demo_log"),
        _ => return None,
    };
    Driver::add_settings(&Path::new(HOME).join(file), settings).unwrap();
    Some(tool)
}
