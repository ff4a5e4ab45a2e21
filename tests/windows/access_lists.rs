//! What only Windows itself can show, since Wine keeps no owners or access lists, and lets servers share a pipe.

use std::fs;
use std::path::Path;
use std::process::Command;

use hookward_platform::socket;

use crate::machine::{DATA, FORBIDDEN, KEY, Machine, run, wait_until};

const USERS: &str = "S-1-5-32-545";

#[test]
#[ignore = "needs a throwaway Windows machine, and not Wine"]
fn a_folder_that_users_own_is_not_believed_and_is_set_aside() {
    let machine = Machine::new();
    machine.set(KEY, "groups", "REG_SZ", "one");
    machine.write_policy(Path::new(DATA));
    run(Command::new("icacls").args([DATA, "/setowner", &format!("*{USERS}")]));
    assert!(!machine.denies(FORBIDDEN));
    machine.install_service();
    assert!(machine.set_aside()[0].join("policy").exists() && !Path::new(DATA).join("policy").exists());
}

#[test]
#[ignore = "needs a throwaway Windows machine, and not Wine"]
fn users_can_read_the_policy_and_not_the_store() {
    let machine = Machine::new();
    machine.install_service();
    machine.write_policy(Path::new(DATA));
    wait_until("the service denies", || machine.daemon_denies(FORBIDDEN));
    let names_users = |name: &str| {
        let path = Path::new(DATA).join("state").join(name);
        wait_until("the file is there", || fs::exists(&path).unwrap());
        run(Command::new("icacls").arg(&path)).contains(r"BUILTIN\Users")
    };
    assert!(names_users("local-policy.json") && names_users("replies"));
    for private in ["store.db", "store.db-wal", "identity.json", "settings.json", "daemon.log"] {
        assert!(!names_users(private), "{private}");
    }
}

#[test]
#[ignore = "needs a throwaway Windows machine, and not Wine"]
fn the_daemon_never_joins_a_pipe_that_another_serves() {
    let pipe = Path::new(r"\\.\pipe\Hookward-test");
    let _first = socket::listen(pipe, false).unwrap();
    assert!(socket::listen(pipe, false).is_err());
}
