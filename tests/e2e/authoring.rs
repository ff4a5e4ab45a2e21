//! `rules` and `bundle`, as a rule's author runs them.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Output;

use serde_json::{Value, json};

use crate::rig::{Console, Device, ENFORCE, HOOKWARD, feed, text, write};

/// An author with the folder that `rules new` makes, as `p`.
fn author() -> Device {
    let author = Device::new();
    author.ok(&["rules", "new", "p"]);
    author
}

#[track_caller]
fn assert_fails(output: Output, words: &str) {
    let said = text(&output.stdout) + &text(&output.stderr);
    assert!(output.status.code() == Some(1) && said.contains(words), "{}: {said}", output.status);
}

#[test]
fn a_new_folder_passes_its_tests_and_nothing_is_overwritten() {
    let author = author();
    assert!(author.ok(&["rules", "check", "--policy", "p"]).contains("1 deny"));
    assert!(author.ok(&["rules", "test", "--policy", "p"]).contains("5 cases passed"));
    assert!(
        author.column(&["rules", "list", "--policy", "p"], "id").contains(&"example.kubeconfig_read".into())
    );
    assert_fails(author.run(&["rules", "new", "p"]), "already exists");

    author.ok(&["bundle", "keygen", "key"]);
    assert_eq!(fs::metadata(author.home().join("key")).unwrap().permissions().mode() & 0o777, 0o600);
    assert_fails(author.run(&["bundle", "keygen", "key"]), "never overwritten");
    assert_fails(author.run(&["bundle", "build", "p", "--key", "key", "--out", "key"]), "never overwritten");
}

#[test]
fn a_failing_test_or_an_unknown_agent_stops_a_build() {
    for (file, contents, check, words) in [
        (
            "p/rules/more_tests.yaml",
            "rule_id: example.kubeconfig_read\nmatch: [ls]",
            "test",
            "should match `ls`",
        ),
        ("p/policy.toml", "[agents.claude]\nhooks = false", "check", "Did you mean `claude-code`?"),
        ("p/policy.toml", "[agents.codex]\ntrust_all_folders = true", "check", "no such setting"),
    ] {
        let author = author();
        author.ok(&["bundle", "keygen", "key"]);
        write(author.home().join(file), contents);
        assert_fails(author.run(&["rules", check, "--policy", "p"]), words);
        assert_fails(author.run(&["bundle", "build", "p", "--key", "key", "--out", "bundle"]), words);
        assert!(!author.home().join("bundle").exists());
    }
}

#[test]
fn eval_runs_sequences_and_a_bad_line_costs_only_itself() {
    let author = Device::new();
    write(author.home().join("p/policy.toml"), "builtin_rules = false");
    let steps = "[{expr: event.command == 'a'}, {expr: effects.reads.glob('~/b')}]";
    let rule = format!(
        "{{id: ab, version: 1, title: T, severity: low, enforce: true, sequence: {{within: 1m, steps: {steps}}}}}"
    );
    write(author.home().join("p/rules/ab.yaml"), rule);
    let first = r#"{"event_type":"command.exec","command":"a","session_id":"s"}"#;
    let last = r#"{"event_type":"file.read","file_path":"/home/zoë/b","session_id":"s"}"#;
    let alone = last.replace("session_id", "sesion_id");
    let input = format!("\u{feff}{first}\r\n{{\"cut\r\n\r\n{{\"command\":\"a\"}}\n{alone}\n{last}");
    let output = feed(author.start_hook(HOOKWARD, &["rules", "eval", "--policy", "p"]), input);
    let lines: Vec<Value> =
        text(&output.stdout).lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let pass = json!({"rules": [], "verdict": "pass"});
    assert_eq!((&lines[0], &lines[1]["line"], &lines[2]["line"]), (&pass, &json!(2), &json!(4)));
    assert_eq!(lines[3..], [pass, json!({"rules": ["ab"], "verdict": "deny"})]);
    assert!(text(&output.stderr).contains("Did you mean `session_id`?"));
    assert_fails(output, "line 4: the event has no `event_type`");
}

#[test]
fn explain_shows_what_matched_and_why_a_rule_did_not() {
    let author = author();
    let explain = |line| author.ok(&["rules", "explain", "--policy", "p", "--rule", "example.*", line]);
    let matched = explain("cd ~/.kube && cat config; echo '\u{1b}[2J'");
    for part in
        ["2. cat config", "DENY example.kubeconfig_read", r#"path is "~/.kube/config""#, "Verdict: deny"]
    {
        assert!(matched.contains(part) && !matched.contains('\u{1b}'), "{matched}");
    }
    let missed = explain("kubectl get pods");
    assert!(
        missed.contains("NO MATCH example.kubeconfig_read") && missed.contains("effects.reads is empty"),
        "{missed}"
    );
}

#[test]
fn explain_looks_at_this_machine_unless_it_is_told_not_to() {
    let author = author();
    write(author.home().join("package.json"), r#"{"scripts": {"config": "cat ~/.kube/config"}}"#);
    let explain = |flags: &[&str]| {
        author.ok(&[&["rules", "explain", "--policy", "p", "npm run config"], flags].concat())
    };
    let looked = explain(&[]);
    assert!(looked.contains("`npm run config` runs `cat ~/.kube/config` (package.json)."), "{looked}");
    for flags in [&["--text-only"][..], &["--home", "/home/other"]] {
        assert!(explain(flags).contains("Verdict: pass"));
    }
}

#[test]
fn a_rollback_brings_back_the_earlier_files_under_a_higher_serial() {
    let console = Console::new();
    let key = console.keygen("key");
    console.publish(ENFORCE, &["--key", "key", "--serial", "1"]);
    let said = console.publish("builtin_rules = false", &["--key", "key", "--serial", "2"]);
    assert!(said.contains(r#"mode: "enforce" -> "monitor""#), "{said}");

    assert_fails(console.bundle(&["rollback", "--key", "key"]), "--yes");
    console.keygen("other");
    assert_fails(
        console.bundle(&["rollback", "--key", "other", "--yes"]),
        &format!("signed by {key}, which you did not name"),
    );
    assert!(console.bundle(&["rollback", "--key", "key", "--yes"]).status.success());

    assert!(console.bundle(&["pull", "back", "--trusted-key", &key]).status.success());
    let file = |name| fs::read_to_string(console.engineer.home().join(name)).unwrap();
    assert_eq!(
        (file("back/policy.toml"), file("back/rules/forbidden.yaml")),
        (ENFORCE.into(), file("policy/rules/forbidden.yaml"))
    );
    assert_fails(console.bundle(&["pull", "back"]), "not empty");
    assert_fails(console.bundle(&["push", "bundle"]), "is not above");
}

#[test]
fn a_push_warns_of_devices_that_would_refuse_it_and_a_dry_run_publishes_nothing() {
    let (console, device, _) = Console::with_device(ENFORCE);
    device.ok(&["sync"]);
    console.keygen("other");
    for (flags, reason) in [
        (&["--key", "other"][..], "none of the keys pinned there"),
        (&["--key", "key", "--min-agent-version", "99.0.0"], "needs Hookward 99.0.0"),
    ] {
        console.build("builtin_rules = false", flags);
        let warned = text(&console.bundle(&["push", "bundle", "--dry-run"]).stderr);
        assert!(warned.contains("warning: 1 device (such as") && warned.contains(reason), "{warned}");
    }
    let said = console.publish(ENFORCE, &["--key", "key"]);
    assert!(said.contains("No rule or setting changes") && !said.contains("warning"), "{said}");
    assert!(text(&console.bundle(&["push", "bundle"]).stdout).contains("already published"));
}

fn write_rule(author: &Device, keys: &str) {
    write(
        author.home().join("p/rules/own.yaml"),
        format!("id: own.r\nversion: '1'\ntitle: Own\nseverity: low\n{keys}"),
    );
}

#[test]
fn the_folder_of_an_explained_call_is_its_project_under_either_name_of_the_home() {
    let author = author();
    write_rule(&author, "enforce: true\nexpr: effects.writes.exists(p, !p.startsWith(event.project_path))");
    let real = author.home().canonicalize().unwrap().join("real");
    let link = author.home().join("link");
    fs::create_dir_all(real.join("app")).unwrap();
    std::os::unix::fs::symlink(&real, &link).unwrap();
    let verdict = |command| {
        let place = ["--home", link.to_str().unwrap(), "--cwd", "real/app"];
        author
            .column(&[&["rules", "explain", "--policy", "p", command], &place[..]].concat(), "verdict")
            .remove(0)
    };
    assert_eq!(
        [verdict("touch a"), verdict("touch ~/app/a"), verdict("touch ../a")],
        ["pass", "pass", "deny"]
    );
}

#[test]
fn an_enforcing_rule_on_a_field_that_hooks_leave_empty_is_warned_of_with_the_agents() {
    let author = author();
    author.ok(&["bundle", "keygen", "key"]);
    let warning = |keys: &str| {
        write_rule(&author, keys);
        let checked = text(&author.run(&["rules", "check", "--policy", "p"]).stderr);
        assert_eq!(
            checked,
            text(&author.run(&["bundle", "build", "p", "--key", "key", "--out", "b"]).stderr)
        );
        checked.lines().next().unwrap_or_default().to_owned()
    };
    let branch = warning("enforce: true\nexpr: event.git_branch == 'main'");
    assert!(
        branch.contains("own.yaml:6:7: `event.git_branch` is empty") && branch.contains("claude-code"),
        "{branch}"
    );
    let model = warning("enforce: true\nexpr: event.model != 'approved'");
    assert!(model.contains("gemini-cli") && !model.contains("codex"), "{model}");
    assert_eq!(
        warning("enforce: true\nexpr: event.source_agent == 'codex' && event.model != 'approved'"),
        ""
    );
    assert_eq!(warning("expr: event.git_branch == 'main'"), "");
}
