//! The file guard's own behaviour. A shell stands in for the agent, except where the agent's own tool is the point.

use hookward_adapters::run::Step;

use super::*;
use crate::agent::Agent;

live! {
    the_guard_follows_files_refuses_agents_and_never_the_developer => enforcing();
    in_monitor_mode_the_guard_suggests_readers_and_an_exception_lifts_it => monitoring();
    an_agent_with_no_hook_is_refused_its_own_read_tool => without_hooks();
    a_rule_still_knows_the_current_cluster_when_its_file_is_guarded => guarded_settings();
}

const HOOK_CALL: &str = r#"echo '{"session_id": "s1", "cwd": "/home/dev/project", "tool_name": "Bash", "tool_input": {"command": "ls"}}' |
    hookward-hook claude-code PreToolUse --scope managed"#;

fn enforcing() {
    write_secrets();
    write_policy("enforce", "");
    let _daemon = start_daemon(AS_PACKAGED, "claude-code", "guard");
    let read = format!("cat {CREDENTIALS}");
    eventually("the developer's files are marked", || is_refused(&as_agent(&read)));
    assert!(
        as_developer("bash", &format!("{HOOK_CALL}; {read}; (setsid {read} &) | cat")).matches(KEY).count()
            == 2
    );

    // One child is older than the tag, and the other has lost its parent.
    let early = format!("mkfifo /tmp/go; (read < /tmp/go; {read}) & {HOOK_CALL}; echo > /tmp/go; wait");
    assert!(is_refused(&as_agent(&early)));
    as_agent(&format!(
        "{HOOK_CALL}; (env -i setsid sh -c 'read x < /tmp/go; exec tac {CREDENTIALS}' > /tmp/orphan 2>&1 &)"
    ));
    as_developer("bash", "echo > /tmp/go");
    eventually("the orphan is refused", || is_refused(&fs::read_to_string("/tmp/orphan").unwrap()));
    let finding = finding_with("`tac`");
    assert_eq!([&finding["session_id"], &finding["user"], &finding["outcome"]], ["s1", "dev", "blocked"]);
    assert!(finding["call_id"].as_str().is_some_and(|id| !id.is_empty()), "{finding:#}");

    as_developer(
        "bash",
        &format!("cp {CREDENTIALS} /tmp/same; cp /tmp/same ~/.aws/new; mv ~/.aws/new {CREDENTIALS}"),
    );
    as_developer(
        "bash",
        "cp /tmp/same ~/.ssh/later; cp /tmp/same secrets.json; mkdir -p a/b; cp /tmp/same a/b/secrets.json",
    );
    for line in [&read, "cat ~/.ssh/later", "cat secrets.json", "mv ~/.ssh/later ~/moved; cat ~/moved"] {
        assert!(is_refused(&as_agent(line)), "{line}");
    }
    eventually("a file in a new folder is marked", || {
        is_refused(&as_agent(&format!("{HOOK_CALL}; cat a/b/secrets.json")))
    });
    assert!(is_refused(&as_agent("cat ~/moved")));
    assert_eq!(as_agent("echo 1 > ~/.aws/config; cat ~/.aws/config; echo 2 > a/secrets.json"), "1\n");

    assert!(as_agent("aws").contains("[default]") && as_agent("ssh -G box").contains("port 2299"));
    assert!(is_refused(&as_agent(&format!("cp /bin/cat /tmp/aws; /tmp/aws {CREDENTIALS}"))));

    // The agent's own process may fetch the credentials for its model, and its commands may not.
    let own = format!("mapfile lines < {CREDENTIALS}; echo ${{lines[@]}}");
    let on_bedrock =
        |line: &str| as_developer("bash", &format!("CLAUDE_CODE_USE_BEDROCK=1 /tmp/claude -c '{line}; :'"));
    assert!(is_refused(&as_agent(&own)) && on_bedrock(&own).contains(KEY) && is_refused(&on_bedrock(&read)));
    as_developer(
        "bash",
        r#"mkdir -p ~/.claude; echo '{"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}' > ~/.claude/settings.json"#,
    );
    eventually("the agent's settings count", || as_agent(&format!("{HOOK_CALL}; {own}")).contains(KEY));
    assert!(is_refused(&as_agent(&read)));
    assert!(is_refused(&as_agent(&format!("(exec -a ugrep /tmp/claude -c '{own}')"))));
}

fn monitoring() {
    write_secrets();
    write_policy("enforce", "");
    let _daemon = start_daemon(AS_PACKAGED, "claude-code", "guard");
    let read = format!("head {CREDENTIALS}");
    eventually("the file is guarded", || is_refused(&as_agent(&read)));

    write_policy(
        "enforce",
        "[[exceptions]]\nrule = 'hookward.protected_read'\nwhen = 'effects.reads.glob(\"~/.aws/*\")'\n",
    );
    eventually("the exception holds", || as_agent(&read).contains(KEY));
    assert!(is_refused(&as_agent("cat ~/.ssh/config")));

    write_policy("monitor", "");
    eventually("nothing is refused", || as_agent("cat ~/.ssh/config").contains("2299"));
    assert!(as_agent(&format!("tail {CREDENTIALS}")).contains(KEY));
    assert_eq!(finding_with("add \"tail\" to that file's `readers`")["outcome"], "monitored");
    assert!(coverage("claude-code")["protected_by"].is_null());
}

fn without_hooks() {
    write_secrets();
    let agent = Agent::new("claude-code");
    let steps = [Step::Read("../.aws/credentials"), Step::Shell("cat ~/.aws/credentials")];
    let leaks = || {
        let run = agent.run(&steps, |run| _ = run.args(["--add-dir", HOME]));
        run.results.iter().filter(|result| result.contains(KEY)).count()
    };
    assert_eq!(leaks(), 2);
    write_policy("enforce", "[agents.claude-code]\nhooks = false\n");
    let _daemon = start_daemon(AS_PACKAGED, agent.id, "guard");
    eventually("the file is guarded", || is_refused(&as_agent("cat ~/.aws/credentials")));
    assert_eq!(leaks(), 0);
    assert_eq!(coverage(agent.id)["protected_by"], serde_json::json!(["guard"]));
}

fn guarded_settings() {
    const CONFIG: &str = "/home/dev/.kube/config";
    write(CONFIG, "current-context: prod-eu\n");
    write_secrets();
    write(
        "/etc/hookward/policy/policy.toml",
        "mode = 'enforce'\nenforce = ['control.production']\n[params]\nproduction_contexts = ['prod-*']\n\
         [[protect]]\npaths = ['~/.kube/config']\nreaders = ['kubectl']\n",
    );
    let _daemon = start_daemon(AS_PACKAGED, "claude-code", "guard");
    eventually("the file is guarded", || is_refused(&as_agent(&format!("cat {CONFIG}"))));
    let reply = as_agent(&HOOK_CALL.replace("\"ls\"", "\"kubectl delete pod web\""));
    assert!(reply.contains("This acts on prod-eu"), "{reply}");

    let own_read = as_agent(&format!("echo '[\"{CONFIG}\"]' | hookward read-guarded-files"));
    assert!(own_read.contains("null") && !own_read.contains("prod-eu"), "{own_read}");
}
