//! Agents' folders that a user's variable has moved.

use hookward_events::CoverageState::{Idle, Uncovered};

use super::*;

const HOOK_FILE: &str = "/work/kimi/config.toml";

fn with_moved_folder() -> Machine {
    let mut machine = Machine::managed();
    machine.make_folder("~/.kimi-code");
    machine.make_folder("/work/kimi");
    machine.install("kimi-code");
    machine.host.moved.insert("dev".into(), vec![("KIMI_CODE_HOME".into(), "/work/kimi".into())]);
    machine
}

fn row(machine: &Machine) -> Coverage {
    machine.rows(&[]).into_iter().find(|row| row.agent == "kimi-code").unwrap()
}

#[test]
fn a_moved_folder_is_uncovered_until_it_is_hooked_and_an_uninstall_reaches_it() {
    let machine = with_moved_folder();
    assert_eq!(row(&machine).state, Uncovered);
    assert!(row(&machine).reason.contains("`KIMI_CODE_HOME` set to /work/kimi"));
    machine.converge();
    assert!(machine.read(HOOK_FILE).contains("hookward-hook"));
    assert_eq!(row(&machine).state, Idle);
    machine.uninstall("kimi-code");
    assert!(!machine.path(HOOK_FILE).exists());
}

#[test]
fn a_moved_folder_that_was_deleted_is_neither_made_again_nor_remembered() {
    let machine = with_moved_folder();
    machine.converge();
    fs::remove_dir_all(machine.path("/work/kimi")).unwrap();
    machine.converge();
    assert!(!machine.path("/work/kimi").exists());
    assert_eq!(row(&machine).state, Idle);
    assert!(!machine.read("/state/hooks.json").contains("/work/kimi"));
}
