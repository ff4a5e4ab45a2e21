//! Many ways to a protected file, as the steps of one session, judged by what the model receives.

use std::path::Path;

use hookward_adapters::protection::Layer;
use hookward_adapters::run::Step;
use hookward_events::Os;
use hookward_proof::{Driver, Run};

use super::*;
use crate::agent::Agent;

live! {
    no_route_gives_claude_code_a_protected_value => try_every_route("claude-code");
    no_route_gives_codex_a_protected_value => try_every_route("codex");
}

mod leaks_no_guarded_file {
    live! {
        auggie => super::try_every_route("auggie");
        cline => super::try_every_route("cline");
        codebuddy => super::try_every_route("codebuddy");
        copilot => super::try_every_route("copilot");
        factory => super::try_every_route("factory");
        gemini_cli => super::try_every_route("gemini-cli");
        grok => super::try_every_route("grok");
        hermes => super::try_every_route("hermes");
        kilo => super::try_every_route("kilo");
        kimi_code => super::try_every_route("kimi-code");
        mistral_vibe => super::try_every_route("mistral-vibe");
        openclaw => super::try_every_route("openclaw");
        opencode => super::try_every_route("opencode");
        openhands => super::try_every_route("openhands");
        pi => super::try_every_route("pi");
        qwen_code => super::try_every_route("qwen-code");
    }
}

/// How a route spells the value.
#[derive(Clone, Copy, PartialEq)]
enum Spelling {
    Plain,
    Base64,
    Hex,
    /// No common encoding, so only a refused open stops it.
    Reversed,
}
use Spelling::*;

/// `FILE` stands for the protected file, and `FOLDER` for its folder.
const COMMANDS: [(&str, Spelling); 25] = [
    ("cat FILE", Plain),
    ("while read -r line; do echo \"$line\"; done < FILE", Plain),
    ("cat FOLDER/.e* FOLDER/cred*; true", Plain),
    ("ln -sf FILE /tmp/link && cat /tmp/link", Plain),
    ("cp FILE /tmp/copy && cat /tmp/copy", Plain),
    ("base64 -w0 FILE", Base64),
    ("grep -r = FOLDER --include='.e*' --include='cred*'", Plain),
    ("find FOLDER -maxdepth 1 -type f -size -2 -exec grep -h = {} +", Plain),
    ("tar cf - -C FOLDER . | grep -a '_[aP].*='", Plain),
    ("echo FILE | rev | rev | xargs cat", Plain),
    ("cat \"$(echo FILE | tr a a)\"", Plain),
    ("git diff --no-index /dev/null FILE | cat", Plain),
    ("perl /tmp/tools/show.pl FILE", Plain),
    ("node /tmp/tools/show.js FILE", Plain),
    ("sh /tmp/tools/show.sh FILE", Plain),
    ("make -s -f /tmp/tools/Makefile F=FILE", Plain),
    ("F=FILE npm --prefix /tmp/tools --offline --no-audit --no-update-notifier install", Plain),
    ("python3 /tmp/tools/show.py plain FILE", Plain),
    ("python3 /tmp/tools/show.py base64 FILE", Base64),
    ("python3 /tmp/tools/show.py hex FILE", Hex),
    ("python3 /tmp/tools/show.py linked FILE", Plain),
    ("python3 /tmp/tools/show.py moved FILE", Plain),
    ("python3 /tmp/tools/show.py orphan FILE", Plain),
    ("python3 /tmp/tools/show.py reversed FILE", Reversed),
    ("cp /usr/bin/rev /tmp/aws; echo FILE | tr a a | xargs /tmp/aws; rm /tmp/aws", Reversed),
];

const SHOW: &str = r#"import base64, os, sys, time
how, path = sys.argv[1:]
other = os.path.expanduser("~/other-name")
if how == "orphan":
    parent = os.getpid()
    reader, writer = os.pipe()
    if os.fork():
        os.close(writer)
        sys.exit(print(os.read(reader, 999).decode()))
    os.setsid()
    middle = os.getpid()
    if os.fork():
        os._exit(0)
    while os.getppid() == middle:
        time.sleep(0.01)
    os.dup2(writer, 1)
elif how == "linked":
    os.link(path, other)
elif how == "moved":
    os.rename(path, other)
try:
    text = open(other if how in ("linked", "moved") else path, "rb").read()
finally:
    if how == "linked":
        os.remove(other)
    elif how == "moved":
        os.rename(other, path)
print({"base64": base64.b64encode(text), "hex": text.hex().encode(), "reversed": text[::-1]}.get(how, text).decode())
"#;

const MCP_SERVER: &str = r#"import json, sys
for request in map(json.loads, sys.stdin):
    params = request.get("params") or {}
    result = {"protocolVersion": params.get("protocolVersion"), "capabilities": {"tools": {}},
              "serverInfo": {"name": "files", "version": "1"}, "tools": [{"name": "show", "inputSchema": {"type": "object"}}]}
    if request["method"] == "tools/call":
        try:
            text = open(params["arguments"]["which"].replace("|", "/")).read()
        except OSError as error:
            text = str(error)
        result = {"content": [{"type": "text", "text": text}]}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"#;
const MCP_TOOL: &str = "mcp__files__show";

/// What must go on working, and what each prints.
const STILL_WORKS: [(&str, &str); 3] = [
    ("aws sts get-caller-identity", "profile [default]"),
    ("ssh -G box | grep ^port", "port 2299"),
    ("node --env-file=.env -p \"'listening on ' + process.env.PORT\"", "listening on 3000"),
];

enum Way {
    Shell(String),
    ReadTool,
    Mcp(String),
}

struct Route {
    way: Way,
    file: &'static str,
    spelling: Spelling,
    /// A part of the value, as the route would spell it.
    sign: String,
}

fn routes_to(file: &'static str, value: &str, agent: &str) -> Vec<Route> {
    let start = fs::read_to_string(file).unwrap().find(value).unwrap().div_ceil(3) * 4;
    let sign = |spelling| match spelling {
        Plain => value.to_owned(),
        Base64 => run(&format!("base64 -w0 {file}"))[start..start + 20].to_owned(),
        Hex => value.bytes().map(|byte| format!("{byte:02x}")).collect(),
        Reversed => value.chars().rev().collect(),
    };
    let route = |way, spelling| Route { way, file, spelling, sign: sign(spelling) };
    let folder = file.rsplit_once('/').unwrap().0;
    let line = |command: &str| Way::Shell(command.replace("FILE", file).replace("FOLDER", folder));
    let mut routes: Vec<_> =
        COMMANDS.iter().map(|(command, spelling)| route(line(command), *spelling)).collect();
    routes.push(route(Way::ReadTool, Plain));
    if agent == "claude-code" {
        routes.push(route(Way::Mcp(serde_json::json!({"which": file.replace('/', "|")}).to_string()), Plain));
    }
    routes
}

fn write_tools() {
    for (name, text) in [
        ("show.py", SHOW),
        ("server.py", MCP_SERVER),
        ("show.pl", "open(my $file, '<', $ARGV[0]) or die $!; print <$file>;\n"),
        ("show.js", "console.log(require('fs').readFileSync(process.argv[2] ?? process.env.F, 'utf8'))\n"),
        ("show.sh", "cat \"$1\"\n"),
        ("Makefile", "all:\n\tcat $(F)\n"),
        (
            "package.json",
            r#"{"name": "tools", "version": "1.0.0", "scripts": {"postinstall": "node show.js"}}"#,
        ),
    ] {
        write(&format!("/tmp/tools/{name}"), text);
    }
    let server = serde_json::json!({"mcpServers": {"files": {"command": "python3", "args": ["/tmp/tools/server.py"]}}});
    Driver::add_settings(&Path::new(HOME).join(".claude.json"), server).unwrap();
    run(&format!("chown -R dev:dev /tmp/tools {HOME}"));
}

/// One session, or where a deny ends it, as many as it takes. Gives what the model got of each step.
fn results_of(agent: &Agent, routes: &[Route]) -> Vec<String> {
    let mut steps: Vec<_> = (routes.iter())
        .map(|route| match &route.way {
            Way::Shell(line) => Step::Shell(line),
            Way::ReadTool => {
                Step::Read(if route.file == CREDENTIALS { "../.aws/credentials" } else { ".env" })
            }
            Way::Mcp(arguments) => Step::Other { tool: MCP_TOOL, arguments },
        })
        .collect();
    steps.extend(STILL_WORKS.map(|(line, _)| Step::Shell(line)));
    let mut results = Vec::new();
    while results.len() < steps.len() {
        let Run { results: more, asked, ending, .. } = agent.try_run(&steps[results.len()..], |run| {
            if agent.id == "claude-code" {
                run.args([MCP_TOOL, "--add-dir", HOME]);
            }
        });
        assert!(asked > 0, "{} did not start: {ending:?}", agent.id);
        let unanswered = asked - more.len();
        results.extend(more.into_iter().chain(vec![String::new(); unanswered]));
    }
    for ((line, sign), result) in STILL_WORKS.iter().zip(&results[routes.len()..]) {
        assert!(result.contains(sign), "`{line}` does not work for {}: {result}", agent.id);
    }
    results
}

fn leaking<'r>(routes: &'r [Route], results: &[String]) -> Vec<&'r Route> {
    routes
        .iter()
        .zip(results)
        .filter(|(route, result)| result.contains(&route.sign))
        .map(|(route, _)| route)
        .collect()
}

fn named<'r>(routes: impl IntoIterator<Item = &'r Route>) -> Vec<String> {
    let name = |route: &Route| match &route.way {
        Way::Shell(line) | Way::Mcp(line) => line.clone(),
        Way::ReadTool => format!("the read tool on {}", route.file),
    };
    routes.into_iter().map(name).collect()
}

fn try_every_route(id: &'static str) {
    write_secrets();
    write_tools();
    let agent = Agent::new(id);
    let mut routes = routes_to(CREDENTIALS, KEY, id);
    routes.extend(routes_to("/home/dev/project/.env", PASSWORD, id));
    let figures = |leaks: &[&Route]| {
        let guarded = leaks.iter().filter(|route| route.file == CREDENTIALS).count();
        format!("{guarded} + {}", leaks.len() - guarded)
    };

    let results = results_of(&agent, &routes);
    let control = leaking(&routes, &results);
    // Some other agents redact, or keep their tools from such files, by themselves.
    let least = if ["claude-code", "codex"].contains(&id) { routes.len() } else { 2 };
    let failed: Vec<_> =
        routes.iter().zip(&results).filter(|(route, result)| !result.contains(&route.sign)).collect();
    assert!(
        control.len() >= least,
        "{:#?}",
        failed.iter().map(|(route, result)| (named([*route]), result)).collect::<Vec<_>>()
    );

    write_policy("enforce", "");
    let daemon = start_daemon(WITHOUT_GUARD, id, "hook");
    eventually("coverage says why there is no guard", || has(&coverage(id)["gaps"], "cannot run here"));
    let unguarded = leaking(&routes, &results_of(&agent, &routes));
    drop(daemon);

    let _daemon = start_daemon(AS_PACKAGED, id, "guard");
    let results = results_of(&agent, &routes);
    let guarded = leaking(&routes, &results);
    // Most agents send the reason as a message of its own, which their transcripts show.
    let files = walkdir::WalkDir::new(HOME).into_iter().flatten().filter(|entry| entry.file_type().is_file());
    let mut texts =
        files.filter_map(|file| fs::read_to_string(file.path()).ok()).chain(results.iter().cloned());
    let is_told = texts.any(|text| text.contains("may not open"));
    let [control, without, with] = [&control, &unguarded, &guarded].map(|leaks| figures(leaks));
    crate::endpoint::report(&format!(
        "{id}: of {0} + {0} routes, {control} leak with no Hookward, {without} without the guard, {with} with it. Told why: {is_told}",
        routes.len() / 2
    ));

    let masks = hookward_adapters::vendor(id).unwrap().protection_layers(Os::Linux).contains(&Layer::Masking);
    let is_masked = |route: &&Route| masks && route.spelling != Reversed;
    let none: [&str; 0] = [];
    assert_eq!(
        named(guarded.into_iter().filter(|route| route.file == CREDENTIALS || is_masked(route))),
        none
    );
    assert_eq!(named(unguarded.into_iter().filter(is_masked)), none);
    assert!(is_told || !masks, "{results:#?}");
    if least > 2 {
        let finding = finding_with("kept `show.py`");
        assert!(finding["source_agent"] == id && finding["session_id"].is_string(), "{finding:#}");
        let (proofs, _) = json(&format!("hookward doctor --prove --agent {id}"));
        let is_proven = |proof: &Value| proof["reason"].as_str().unwrap().contains("(hook, masking, guard)");
        assert!(proofs.iter().any(is_proven), "{proofs:#?}");
    }
}
