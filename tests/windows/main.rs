//! The Windows build on a throwaway machine: under Wine by `tests/windows/run`, and on Windows by the workflow.
//! These tests change the machine's registry, services and folders, one test at a time.

#![cfg(windows)]
#![allow(clippy::unwrap_used)]

mod access_lists;
mod machine;

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use hookward_platform::{host, process, socket, users};
use hookward_protocol::layout::Layout;
use hookward_protocol::spool::Place;
use serde_json::json;

use self::machine::{DATA, FORBIDDEN, KEY, Machine, PROGRAMS, run, wait_until};

#[test]
#[ignore = "needs a throwaway Windows machine: run tests/windows/run"]
fn one_users_hook_denies_with_and_without_the_daemon() {
    let machine = Machine::new();
    machine.write_policy(&machine.own_folder());
    assert_eq!(machine.json("status")[0]["install"], "user");
    assert!(machine.denies(FORBIDDEN) && !machine.denies("Get-ChildItem"));
    assert!(!machine.daemon_denies(FORBIDDEN));
    let waiting = Vec::from_iter(Place::all(&Layout::user(&machine.own_folder())).flat_map(Place::files));
    assert!(!waiting.is_empty());

    let _daemon = process::spawn(machine.command("hookward", &["daemon"]), None).unwrap();
    wait_until("the daemon denies", || machine.daemon_denies(FORBIDDEN));
    // On a busy machine one try may miss the hook's deadline, which is not what this shows.
    let large = format!("{FORBIDDEN} # {}", "large ".repeat(30_000));
    wait_until("a call larger than the pipe's buffer is denied", || machine.daemon_denies(&large));
    assert!(!machine.daemon_denies("Get-ChildItem"));
    run(&mut machine.command("hookward", &["sync"]));
    let findings = machine.json("findings");
    let blocked = findings.iter().filter(|finding| finding["rule_id"] == "test.forbidden");
    let users = Vec::from_iter(blocked.map(|finding| finding["user"].as_str().unwrap()));
    assert!(users.len() >= 3 && users.iter().all(|name| *name == users::current().name), "{findings:?}");
    assert_eq!(waiting.iter().find(|path| path.exists()), None);
}

#[test]
#[ignore = "needs a throwaway Windows machine: run tests/windows/run"]
fn the_service_starts_before_its_settings_and_follows_the_registry() {
    let machine = Machine::new();
    fs::write(DATA, "in the way").unwrap();
    machine.install_service();
    assert_eq!(machine.set_aside().len(), 1);
    assert_eq!(machine.json("status")[0]["install"], "machine");

    machine.write_policy(Path::new(DATA));
    wait_until("the service denies", || machine.daemon_denies(FORBIDDEN));
    let drop_in = r"C:\Program Files\ClaudeCode\managed-settings.d\50-hookward.json";
    wait_until("the service writes hooks", || {
        fs::read_to_string(drop_in).is_ok_and(|text| text.contains("hookward-hook.exe"))
    });
    assert!(fs::read_to_string(format!(r"{DATA}\state\daemon.log")).unwrap().contains("is listening"));

    let saved = |name| fs::read_to_string(format!(r"{DATA}\state\{name}")).unwrap_or_default();
    machine.set(KEY, "groups", "REG_MULTI_SZ", r"one\0two");
    wait_until("the service has the groups", || saved("device.json").contains(r#"["one","two"]"#));
    machine.set(KEY, "min_serial", "REG_SZ", "soon");
    wait_until("the service names the fault", || saved("health.json").contains("Hookward: `min_serial`"));
    assert_eq!(machine.json("status")[0]["groups"], json!(["one", "two"]));

    let wsl = r"HKCU\Software\Microsoft\Windows\CurrentVersion\Lxss\{hookward-test}";
    machine.set(wsl, "DistributionName", "REG_SZ", "Example-24.04");
    assert!(host::wsl_distributions(&users::current()).contains(&"Example-24.04".into()));
    let status = machine.json("status").remove(0);
    run(Command::new("reg").args(["delete", wsl, "/f"]));
    // A runner's own account may have no session, and the service knows only those who have.
    if std::env::var("HOOKWARD_THROWAWAY").unwrap() == "wine" {
        assert!(status["coverage"].to_string().contains("Example-24.04"), "{status}");
        assert_eq!(status["errors"].as_array().unwrap().len(), 1, "{status}");
    }

    machine.stop_service();
    assert!(machine.denies(FORBIDDEN) && !machine.daemon_denies(FORBIDDEN));
}

#[test]
#[ignore = "needs a throwaway Windows machine: run tests/windows/run"]
fn the_registry_alone_makes_the_install_the_machines_in_each_of_its_forms() {
    let machine = Machine::new();
    machine.write_policy(&machine.own_folder());
    machine.set(KEY, "report_only", "REG_DWORD", "1");
    machine.set(KEY, "min_serial", "REG_QWORD", "1790000000000");
    machine.set(KEY, "console_url", "REG_SZ", "");
    for (name, group) in [("10", "last"), ("1", "first"), ("2", "zweite Gruppe ü")] {
        machine.set(&format!(r"{KEY}\groups"), name, "REG_SZ", group);
    }
    let status = machine.json("status").remove(0);
    assert_eq!((&status["install"], &status["report_only"]), (&json!("machine"), &json!(true)), "{status}");
    assert_eq!(
        (&status["groups"], &status["errors"]),
        (&json!(["first", "zweite Gruppe ü", "last"]), &json!([]))
    );
    assert!(!machine.denies(FORBIDDEN), "the user's own policy still applies");
}

#[test]
#[ignore = "needs a throwaway Windows machine: run tests/windows/run"]
fn setup_adds_to_the_path_once_and_uninstall_restores_it() {
    let machine = Machine::new();
    let variables = r"SYSTEM\CurrentControlSet\Control\Session Manager\Environment";
    let path = || hookward_platform::registry::text(variables, "Path").unwrap();
    let before = path();
    for _ in 0..2 {
        run(&mut machine.command("hookward", &["setup-machine", "install"]));
    }
    assert_eq!(path(), format!("{before};{PROGRAMS}"));
    run(&mut machine.command("hookward", &["setup-machine", "uninstall"]));
    assert_eq!(path(), before);
}

#[test]
#[ignore = "needs a throwaway Windows machine: run tests/windows/run"]
fn the_hook_outwaits_neither_an_open_input_nor_a_silent_pipe() {
    let machine = Machine::new();
    machine.write_policy(&machine.own_folder());
    let mut hook = machine.command("hookward-hook", &["claude-code", "PreToolUse"]);
    let mut hook = hook.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let mut input = hook.stdin.take().unwrap();
    input.write_all(br#"{"tool_name":"#).unwrap();
    wait_until("the hook gives up on its input", || hook.try_wait().unwrap().is_some());
    assert!(hook.wait().unwrap().success());

    // With the same folder as the hook's, and so the same pipe.
    let pipe = Layout::own().socket;
    let _silent = socket::listen(&pipe, false).unwrap();
    assert!(machine.denies(FORBIDDEN));
    let mut marks = fs::read_dir(machine.own_folder().join("spool")).unwrap();
    assert!(marks.any(|mark| mark.unwrap().path().extension().unwrap() == "stalled"));
}

#[test]
#[ignore = "needs a throwaway Windows machine: run tests/windows/run"]
fn killing_the_mcp_proxy_ends_the_server_and_its_child() {
    let machine = Machine::new();
    machine.write_policy(&machine.own_folder());
    // The server is `cmd`, and its child a daemon, which never looks at its input.
    let words = ["mcp", "proxy", "--", r"C:\Windows\System32\cmd.exe", "/c", r".\hookward.exe", "daemon"];
    let mut proxy = machine.command("hookward", &words);
    let mut proxy = proxy.current_dir(PROGRAMS).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let is_running = || machine.json("status")[0]["daemon_running"] == true;
    wait_until("the server's child runs", is_running);
    proxy.kill().unwrap();
    proxy.wait().unwrap();
    wait_until("the server's child has ended", || !is_running());
}

#[test]
#[ignore = "needs a throwaway Windows machine: run tests/windows/run"]
fn a_child_gets_the_users_environment_and_is_ended_at_its_deadline() {
    let machine = Machine::new();
    let user = users::current();
    assert_eq!(users::by_name(&user.name).as_ref(), Some(&user));
    assert!(users::people().contains(&user) && !host::name().is_empty() && !host::machine_id().is_empty());

    let mut set = Command::new(r"C:\Windows\System32\cmd.exe");
    set.args(["/c", "set"]).env("KEPT", "kept");
    let output = process::run(set, Some(&user), Vec::new(), Duration::from_secs(60)).unwrap();
    let variables = String::from_utf8_lossy(&output.stdout);
    assert!(variables.contains(&format!("USERPROFILE={}\r", user.home.display())), "{output:?}");
    assert!(variables.contains("KEPT=kept") && !variables.contains("HOOKWARD_THROWAWAY"), "{variables}");

    let odd = r#"a "b\" c\"#;
    let output =
        process::run(machine.command("hookward", &[odd]), Some(&user), Vec::new(), Duration::from_secs(60));
    assert!(String::from_utf8_lossy(&output.unwrap().stderr).contains(&format!("'{odd}'")));

    let late = process::run(
        machine.command("hookward", &["daemon"]),
        Some(&user),
        Vec::new(),
        Duration::from_secs(2),
    );
    assert_eq!(late.unwrap_err().kind(), std::io::ErrorKind::TimedOut);
    assert_eq!(machine.json("status")[0]["daemon_running"], false);
}
