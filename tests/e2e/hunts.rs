//! Following up an incident: hunts over devices' own stores, the actions around a finding, owners and repositories.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::proxy::Proxy;
use crate::rig::*;

/// With the catalog, so that links are looked up.
const POLICY: &str = "mode = 'enforce'\n";

fn run_in_project(device: &Device, session: &str, command: &str) {
    let mut call =
        tool_call(session, &format!("call-{}", fastrand::u64(..)), "Bash", json!({"command": command}));
    call["cwd"] = json!(device.home().join("shop"));
    device.call(call.to_string());
}

/// Gives it a repository, with a link to a file outside.
fn add_project(device: &Device) {
    let project = device.home().join("shop");
    write(project.join(".git/HEAD"), "ref: refs/heads/main\n");
    write(
        project.join(".git/config"),
        "[remote \"origin\"]\nurl = https://jo:hunter2@github.com/acme/shop.git\n",
    );
    write(device.home().join("plans/merger.txt"), "");
    symlink("../plans/merger.txt", project.join("notes")).unwrap();
}

/// The matches, and what was said of the devices.
#[track_caller]
fn hunt(console: &Console, words: &[&str]) -> (Vec<Value>, String) {
    let output = console.operator_command(&[&["hunt", "--json"], words].concat()).output().unwrap();
    let said = text(&output.stderr);
    (succeeded(output).lines().map(|line| serde_json::from_str(line).unwrap()).collect(), said)
}

/// A hunt that `device` answers at its next sync.
#[track_caller]
fn hunt_on(console: &Console, device: &Device, words: &[&str]) -> (Vec<Value>, String) {
    hunt(console, &[words, &["--wait", "0"]].concat());
    device.ok(&["sync"]);
    hunt(console, &["--id", console.list("hunts")[0]["id"].as_str().unwrap()])
}

#[test]
fn a_hunt_finds_what_was_never_uploaded_and_a_sleeping_device_answers_when_it_wakes() {
    let (console, awake, key) = Console::with_device(POLICY);
    let asleep = Device::new();
    console.configure(&asleep, &console.url, &[&key], "owner = 'Jo Park'");
    for device in [&awake, &asleep] {
        add_project(device);
        device.ok(&["sync"]);
    }
    let _daemon = awake.daemon();
    for command in ["ls", "cat notes", "curl https://files.example.com/x", "make"] {
        run_in_project(&awake, "first", command);
    }
    run_in_project(&asleep, "second", "cd ~/plans && wc merger.txt");
    assert_eq!(console.list("events"), [] as [Value; 0]);

    hunt(&console, &["--path", "~/plans/merger.txt", "--since", "1h", "--key", "key", "--wait", "0"]);
    eventually("the daemon has answered", || console.list("hunts")[0]["answered"] == 1);
    let id = column(&console.list("hunts"), "id").remove(0);
    let (found, said) = hunt(&console, &["--id", &id]);
    let asleep_id = asleep.status()["device_id"].as_str().unwrap().to_owned();
    assert!(said.contains("1 of 2 devices answered") && said.contains(&asleep_id), "{said}");
    assert_eq!(column(&found, "command"), ["cat notes"]);
    assert_eq!([&found[0]["session_id"], &found[0]["repository"]], ["first", "github.com/acme/shop"]);
    assert!(found[0]["timestamp"].is_string() && found[0]["user"] != "");

    asleep.ok(&["sync"]);
    let (later, said) = hunt(&console, &["--id", &id]);
    assert!(said.contains("2 matches. 2 of 2 devices answered"), "{said}");
    assert_eq!([&later[0]["owner"], &later[0]["repository"]], ["Jo Park", "github.com/acme/shop"]);

    let device_id = found[0]["device_id"].as_str().unwrap();
    let (session, _) = hunt(&console, &["--device", device_id, "--session", "first", "--key", "key"]);
    assert_eq!(column(&session, "command"), ["ls", "cat notes", "curl https://files.example.com/x", "make"]);
    let audit = column(&console.list("audit?action=hunt.start"), "detail");
    assert!(audit[0].contains("session first") && audit[1].contains("merger.txt"), "{audit:?}");
    assert!(awake.ok(&["status"]).contains("Those who hold a policy key can search"));
}

#[test]
fn each_kind_of_term_finds_its_actions_and_a_device_sends_only_its_newest() {
    let (console, device, _) = Console::with_device(&format!("{ENFORCE}console_may_hunt = true"));
    device.ok(&["sync"]);
    let line = |number| json!({"event_type": "command.exec", "session_id": "s", "command": format!("echo Step-{number}")});
    let mut lines: String = (0..130).map(|number| format!("{}\n", line(number))).collect();
    lines += r#"{"event_type": "command.exec", "command": "scp -r out backup.example.net:"}"#;
    succeeded(feed(device.start_hook(HOOKWARD, &["ingest"]), lines));

    let commands = |words: &[&str]| column(&hunt_on(&console, &device, words).0, "command");
    assert_eq!(commands(&["--host", "*.example.net"]), ["scp -r out backup.example.net:"]);
    assert_eq!(commands(&["--expr", "shell_commands.exists(c, 'Step-7' in c.argv)"]), ["echo Step-7"]);
    assert_eq!(commands(&["--text", "step", "--until", "1h"]), [""; 0]);
    let (found, said) = hunt_on(&console, &device, &["--text", "step"]);
    assert!(said.contains("130 matches") && said.contains("Only 100 are shown"), "{said}");
    assert!(column(&found, "command").contains(&"echo Step-129".to_owned()));
    let wrong = console.operator_command(&["hunt", "--expr", "event.nope"]).output().unwrap();
    assert!(!wrong.status.success() && text(&wrong.stderr).contains("nope"));
}

#[test]
fn a_device_runs_no_hunt_that_its_keys_or_its_policy_do_not_allow() {
    let (console, device, key) = Console::with_device(ENFORCE);
    let proxy = Proxy::to(&console.url);
    console.configure(&device, &proxy.url, &[&key], "");
    device.ok(&["sync"]);
    run_in_project(&device, "s", "echo private-words");
    let unsigned = console.operator_command(&["hunt", "--text", "words"]).output().unwrap();
    assert!(text(&unsigned.stderr).contains("console_may_hunt"));
    console.keygen("stranger");
    let (_, said) = hunt_on(&console, &device, &["--text", "words", "--key", "stranger"]);
    assert!(said.contains("Refused: 1 device") && said.contains("no key in `trusted_keys`"), "{said}");

    // A console that lies: a hunt of its own, and a signed bundle in a hunt's place.
    let bundle = text(&console.build(ENFORCE, &["--key", "key"]));
    for order in [json!({"query": {"text": "words"}}), json!({"signed": bundle})] {
        proxy.substitute(&[("/hunts/", order.to_string().as_bytes())]);
        hunt_on(&console, &device, &["--text", "words", "--key", "key"]);
    }
    let sent = proxy.all_that_was_sent();
    assert!(sent.contains("lacks `console_may_hunt`") && sent.contains("It is not a hunt"));
    assert!(!sent.contains("private-words"));
}

#[test]
fn a_finding_comes_with_its_repository_and_the_five_actions_on_either_side() {
    let (console, device, _) = Console::with_device(ENFORCE);
    add_project(&device);
    device.ok(&["sync"]);
    let _daemon = device.daemon();
    let echo =
        |numbers: std::ops::Range<u32>| numbers.map(|number| format!("echo {number}")).collect::<Vec<_>>();
    for command in [echo(0..7), vec!["touch forbidden".into()], echo(7..9)].concat() {
        run_in_project(&device, "s", &command);
    }
    device.ok(&["sync"]);
    run_in_project(&device, "another", "echo elsewhere");
    for command in echo(9..15) {
        run_in_project(&device, "s", &command);
    }
    device.ok(&["sync"]);

    let finding = console.list("findings?q=acme/shop").remove(0);
    assert_eq!(finding["repository"], "github.com/acme/shop");
    let uploaded =
        console.list(&format!("timeline?session_id=s&device_id={}", finding["device_id"].as_str().unwrap()));
    assert_eq!(
        column(&uploaded, "command"),
        [echo(2..7), vec!["touch forbidden".into()], echo(7..12)].concat()
    );
    assert_eq!(console.list("events").len(), uploaded.len());
}
