//! No user can blind the console: what cannot be read costs only itself and shows, and an alarm needs evidence to end.

use std::fs;

use hookward_events::time;
use serde_json::{Value, json};

use super::dead_mount::{DeadMount, Kind};
use super::{EVE, SPOOLS, as_eve, fleet, records_of, shell};
use crate::endpoint::{eventually, json, run, write};
use crate::fleet::Fleet;
use crate::tool_call::{DEV, ToolCall};

live! {
    litter_keeps_nobody_from_turning_silent_and_only_evidence_ends_it => standing_alarm();
    a_file_that_cannot_be_read_costs_only_itself_and_shows_on_its_row => unreadable_files();
    a_file_that_stalls_its_reader_costs_only_itself => stalling_file();
    a_home_on_a_dead_mount_holds_up_nobody_else => dead_home();
    a_moved_folder_is_followed_and_hooked => moved_folders();
}

const EVES: &str = "/home/eve/.claude/projects/p";

fn name(user: u32) -> &'static str {
    if user == EVE { "eve" } else { "dev" }
}

fn hooked_fleet() -> Fleet {
    let fleet = fleet();
    fleet.await_hook("claude-code");
    fleet
}

/// Writes a session in which one command ran, into that user's folder of projects.
fn transcribe(user: u32, folder: &str, session: &str) {
    let row = |kind: &str, block: Value| {
        json!({"type": kind, "uuid": kind, "sessionId": session, "cwd": "/tmp/project",
               "timestamp": time::format(time::now()), "message": {"content": [block]}})
    };
    let asked = row(
        "assistant",
        json!({"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": format!("echo {session}")}}),
    );
    let ran = row("user", json!({"type": "tool_result", "tool_use_id": "t", "content": "done"}));
    assert_eq!(
        shell(
            user,
            &format!("mkdir -p {folder} && printf '%s\\n' '{asked}' '{ran}' >{folder}/{session}.jsonl")
        ),
        ""
    );
}

fn run_unhooked(user: u32, session: &str) {
    transcribe(user, "~/.claude/projects/p", session);
}

fn run_hooked(user: u32, session: &str) {
    assert!(!ToolCall { user, session, id: "t", command: &format!("echo {session}") }.is_denied());
    run_unhooked(user, session);
}

fn device(fleet: &Fleet) -> Value {
    fleet.list("devices").remove(0)
}

/// That user's row of that agent, as the console has it.
fn row_of(fleet: &Fleet, user: u32, agent: &str) -> Value {
    let rows = device(fleet)["coverage"].take();
    let is_wanted = |row: &&Value| row["agent"] == agent && row["user"] == name(user);
    rows.as_array().unwrap().iter().find(is_wanted).unwrap_or_else(|| panic!("no row in {rows:#}")).clone()
}

#[track_caller]
fn row_after_sync(fleet: &Fleet, user: u32, state: &str, when: &str) -> Value {
    run("hookward sync");
    let row = row_of(fleet, user, "claude-code");
    assert_eq!(row["state"], state, "{when}: {row:#}");
    row
}

fn has_read(user: u32, session: &str) -> bool {
    records_of(name(user))
        .iter()
        .any(|record| record["session_id"] == session && record["source_type"] == "artifact")
}

fn restart(fleet: &mut Fleet, meanwhile: impl FnOnce()) {
    fleet.daemon = None;
    meanwhile();
    fleet.start_daemon();
    eventually("the daemon answers", || json("hookward status").0[0]["daemon_running"] == true);
}

fn standing_alarm() {
    let mut fleet = hooked_fleet();
    restart(&mut fleet, || {
        run_unhooked(DEV, "devs");
        run_unhooked(EVE, "eves");
        as_eve(|| (0..20_000).for_each(|number| write(&format!("{SPOOLS}/{number}-litter.jsonl"), "")));
        shell(
            EVE,
            &format!(
                "cd {SPOOLS}; echo x >>{EVE}.jsonl; printf ... >>{EVE}.lost; mkfifo a.jsonl; mkdir b.jsonl"
            ),
        );
    });
    row_after_sync(&fleet, EVE, "silent", "in her own litter");
    assert_eq!(row_of(&fleet, DEV, "claude-code")["state"], "silent");

    for line in [
        &format!("echo x >>{SPOOLS}/{EVE}.jsonl"),
        &format!("cd {SPOOLS}; echo . >{EVE}.lost; truncate -s 40M full.jsonl"),
        "echo x | hookward-hook claude-code PreToolUse",
        &format!(": >{EVES}/eves.jsonl"),
        "rm -r ~/.claude",
    ] {
        shell(EVE, line);
        row_after_sync(&fleet, EVE, "silent", line);
    }
    shell(EVE, "chmod 0 ~");
    let row = row_after_sync(&fleet, EVE, "silent", "with a home that cannot be entered");
    assert!(row["problems"].to_string().contains("The home cannot be read"), "{row:#}");
    shell(EVE, "chmod 755 ~");
    restart(&mut fleet, || _ = shell(0, "rm /var/lib/hookward/store.db*"));
    row_after_sync(&fleet, EVE, "silent", "after a restart with a new store");

    run_hooked(EVE, "later");
    assert_eq!(row_after_sync(&fleet, EVE, "active", "after a session that matches")["problems"], json!([]));
    assert_eq!(row_of(&fleet, DEV, "claude-code")["state"], "silent");
}

fn unreadable_files() {
    let fleet = hooked_fleet();
    run_hooked(DEV, "devs");
    run_hooked(EVE, "first");
    row_after_sync(&fleet, EVE, "active", "at first");
    let problems_of_the_device = || device(&fleet)["problems"].to_string();
    assert!(!problems_of_the_device().contains("claude-code"));

    for (number, (make, cause)) in [
        ("truncate -s 1T bad.jsonl", "zero bytes"),
        ("head -c 30M /dev/zero | tr '\\0' x >bad.jsonl", "broken or too long"),
        ("mkfifo bad.jsonl", "not a regular file"),
        ("ln -s bad.jsonl bad.jsonl", "symbolic links"),
        ("cp first.jsonl bad.jsonl; chmod 0 bad.jsonl", "Permission denied"),
        ("mkdir -m 0 bad", "Permission denied"),
        (r#"echo '{"type":"new","name":"Bash","input":{}}' >bad.jsonl"#, "not known"),
    ]
    .into_iter()
    .enumerate()
    {
        let session = format!("beside-{number}");
        run_hooked(EVE, &session);
        assert_eq!(shell(EVE, &format!("cd {EVES}; {make}")), "");
        let row = row_after_sync(&fleet, EVE, "unverified", make);
        assert!(row["problems"].to_string().contains(cause) && has_read(EVE, &session), "{make}: {row:#}");
        assert!(
            problems_of_the_device().contains("claude-code is unverified"),
            "{}",
            problems_of_the_device()
        );
        assert!(
            shell(EVE, "hookward status").contains(cause) && !shell(DEV, "hookward status").contains(cause)
        );
        assert_eq!(row_of(&fleet, DEV, "claude-code")["state"], "active");
        shell(EVE, &format!("rm -rf {EVES}/bad*"));
        row_after_sync(&fleet, EVE, "active", "once it is gone");
    }

    shell(
        EVE,
        &format!("mkdir -p ~/.hermes; yes | head -c 9000 >~/.hermes/state.db; mkfifo {EVES}/bad.jsonl"),
    );
    transcribe(EVE, "~/.claude/projects/$(printf 'caf\\351')", "not-utf-8");
    let row = row_after_sync(&fleet, EVE, "silent", "with a folder whose name is not UTF-8");
    assert!(row["problems"].to_string().contains("bad.jsonl"), "{row:#}");
    assert!(row_of(&fleet, EVE, "hermes")["problems"].to_string().contains("not a database"));
}

/// Hookward's processes that run as her, whether or not they can be killed.
fn children_of_eve() -> usize {
    let statuses = fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .flat_map(|entry| fs::read_to_string(entry.path().join("status")));
    statuses
        .filter(|status| status.contains("Name:\thookward\n") && status.contains(&format!("Uid:\t{EVE}\t")))
        .count()
}

fn stalling_file() {
    let fleet = hooked_fleet();
    run_hooked(EVE, "newer");
    run_hooked(EVE, "older");
    shell(EVE, &format!("cd {EVES}; touch -d '2 days ago' older.jsonl; : >stalls.jsonl"));
    let _mount = DeadMount::over(&format!("{EVES}/stalls.jsonl"), Kind::File);
    let row = row_after_sync(&fleet, EVE, "unverified", "with a file that never opens");
    assert!(row["problems"].to_string().contains("stalls.jsonl: reading it did not end"), "{row:#}");
    assert!(has_read(EVE, "newer") && has_read(EVE, "older"));

    let stuck = children_of_eve();
    run_unhooked(EVE, "unhooked");
    row_after_sync(&fleet, EVE, "silent", "beside that file");
    eventually("no further child is stuck", || children_of_eve() <= stuck);

    shell(EVE, &format!("mkdir ~/server; ln -s ~/server {EVES}/../linked"));
    let _linked = DeadMount::over("/home/eve/server", Kind::Folder);
    run_hooked(EVE, "beside-link");
    let row = row_after_sync(&fleet, EVE, "unverified", "with a link to a dead mount");
    assert!(
        row["problems"].to_string().contains("listing it stalled") && has_read(EVE, "beside-link"),
        "{row:#}"
    );
}

fn dead_home() {
    let mut fleet = hooked_fleet();
    run_hooked(EVE, "before");
    row_after_sync(&fleet, EVE, "active", "at first");
    let mount = DeadMount::over("/home/eve", Kind::Folder);
    run_unhooked(DEV, "devs");
    let row = row_after_sync(&fleet, EVE, "unverified", "on a dead mount");
    assert!(row["problems"].to_string().contains("the home does not answer"), "{row:#}");
    assert_eq!(row_of(&fleet, DEV, "claude-code")["state"], "silent");
    assert!(ToolCall { user: EVE, session: "s", id: "a", command: "touch forbidden" }.is_denied());

    // Each visit that went to her home would leave a child.
    let stuck = children_of_eve();
    for _ in 0..3 {
        run("hookward sync");
    }
    assert!(children_of_eve() <= stuck + 1, "{stuck} children became {}", children_of_eve());
    let settings = "/home/dev/.pi/agent/extensions/hookward.js";
    fs::remove_file(settings).unwrap();
    eventually("the other's hook is repaired", || fs::exists(settings).unwrap());

    // The daemon could not be waited for if one of its own threads were stuck.
    restart(&mut fleet, || run_hooked(DEV, "later"));
    row_after_sync(&fleet, DEV, "active", "after a start with the mount dead");
    drop(mount);
    row_after_sync(&fleet, EVE, "active", "once the home is back");
}

fn moved_folders() {
    let (codex, fleet) = Fleet::governing("codex");
    shell(DEV, "mkdir /var/tmp/codex-work; cp -rT ~/.codex /var/tmp/codex-work");
    let steps = [hookward_adapters::run::Step::Shell("echo in-moved-folder")];
    codex.session(&steps, |run| _ = run.env("CODEX_HOME", "/var/tmp/codex-work"));
    let is_read =
        |record: &Value| record["command"] == "echo in-moved-folder" && record["source_type"] == "artifact";
    eventually("its transcript is read unasked", || records_of("dev").iter().any(is_read));
    fleet.assert_state_after_sync("codex", "active");

    // Pi's hook lies in its folder, so no call can tell of a moved one.
    let pi = crate::agent::Agent::new("pi");
    shell(DEV, "cp -r ~/.pi/agent ~/pi-work; rm -r ~/pi-work/extensions");
    let in_moved_folder =
        |run: &mut std::process::Command| _ = run.env("PI_CODING_AGENT_DIR", "/home/dev/pi-work");
    pi.runs_freely(in_moved_folder);
    shell(DEV, r#"echo 'export PI_CODING_AGENT_DIR="$HOME/pi-work"' >>~/.bashrc"#);
    fleet.assert_state_after_sync("pi", "silent");
    pi.assert_denied(
        &pi.session(&[hookward_adapters::run::Step::Shell(crate::agent::FORBIDDEN)], in_moved_folder),
        1,
    );
    fleet.assert_state_after_sync("pi", "active");
    assert_eq!(run("find /home/dev /var/tmp/codex-work ! -user dev"), "");
}
