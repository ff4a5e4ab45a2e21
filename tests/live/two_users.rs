//! Root trusts no user: `eve` tries to get at `dev`'s records, at the policy and at root's files.

mod dead_mount;
mod evidence;
mod lookups;

use std::fs;
use std::io::{BufReader, Write};
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Command;

use hookward_protocol::frame::{Frame, Writer};
use hookward_protocol::message::Request;
use nix::unistd::{Gid, Uid, setegid, seteuid};
use serde_json::{Value, json};

use crate::endpoint::{eventually, json, run, write};
use crate::fleet::{Fleet, POLICY_FOLDER};
use crate::tool_call::{DEV, ToolCall, feed};

live! {
    a_user_reads_their_own_records_and_no_others => reading();
    a_user_forges_no_record_or_sequence_step_of_another => forging();
    a_user_who_floods_the_socket_and_the_spool_holds_nobody_up => crowding();
    a_user_changes_no_policy_and_takes_no_file_of_the_daemons => changing();
    root_reads_and_writes_through_no_link_of_a_users => linking();
}

const EVE: u32 = 1001;
const SOCKET: &str = "/run/hookward/socket";
const SPOOLS: &str = "/var/lib/hookward/spool";
const PRIVATE: &str = "dev-private-plan";
/// It blocks only through the daemon, so it also shows that a call did not fall back.
const SEQUENCE: &str = include_str!("../e2e/sequence.yaml");

fn fleet() -> Fleet {
    let append =
        |path, line| writeln!(fs::File::options().append(true).open(path).unwrap(), "{line}").unwrap();
    append("/etc/passwd", "eve:x:1001:1001::/home/eve:/bin/bash");
    append("/etc/group", "eve:x:1001:");
    run("install -d -o eve -g eve /home/eve");
    write(&format!("{POLICY_FOLDER}/rules/sequence.yaml"), SEQUENCE);
    Fleet::start("mode = 'enforce'\nbuiltin_rules = false\nupload = 'events'\n")
}

/// Each test is a process of its own, which can take on her rights for a while.
fn as_eve<T>(work: impl FnOnce() -> T) -> T {
    setegid(Gid::from_raw(EVE)).and_then(|()| seteuid(Uid::from_raw(EVE))).unwrap();
    let done = work();
    seteuid(Uid::from_raw(0)).and_then(|()| setegid(Gid::from_raw(0))).unwrap();
    done
}

/// All that a shell line prints, whether or not it succeeds.
fn shell(user: u32, line: &str) -> String {
    let mut shell = Command::new("sh");
    shell
        .args(["-c", &format!("exec 2>&1; {line}")])
        .env("HOME", if user == EVE { "/home/eve" } else { "/home/dev" });
    String::from_utf8_lossy(&feed(shell, user, "").stdout).into_owned()
}

fn is_denied(user: u32, id: &str, command: &str) -> bool {
    ToolCall { user, session: "shared", id, command }.is_denied()
}

fn eve_sends(message: &[u8]) -> Frame {
    let mut stream = as_eve(|| UnixStream::connect(SOCKET)).unwrap();
    stream.write_all(message).unwrap();
    Frame::read_trusted(&mut BufReader::new(stream)).unwrap()
}

fn eve_asks(request: Value) -> Frame {
    eve_sends(&Writer::default().field("op", "request").field("body", request.to_string()).finish())
}

fn records_of(user: &str) -> Vec<Value> {
    let records =
        ["hookward events --sightings", "hookward findings --sightings"].map(|line| json(line).0).concat();
    records.into_iter().filter(|record| record["user"] == user).collect()
}

fn spool_line(call_id: &str, command: &str) -> String {
    let event = json!({"event_type": "command.exec", "source_agent": "claude-code", "session_id": "shared",
                       "user": "dev", "command": command});
    format!("{}\n", json!({"version": 1, "call_id": call_id, "user": "dev", "sightings": [{"event": event}]}))
}

fn transcript(command: &str) -> String {
    let content = json!([{"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": command}}]);
    let row = json!({"type": "assistant", "uuid": "u", "sessionId": "shared", "cwd": "/tmp/project",
                     "message": {"role": "assistant", "content": content}});
    format!("{row}\n")
}

fn reading() {
    let mut fleet = fleet();
    assert!(
        is_denied(DEV, "a", &format!("touch forbidden {PRIVATE}")) && is_denied(EVE, "a", "touch forbidden")
    );
    let finding = records_of("dev").pop().unwrap()["id"].take();
    let ways = [
        "hookward events --sightings --json".into(),
        "hookward findings --session shared --json".into(),
        "hookward export".into(),
        "hookward why".into(),
        format!("hookward why {finding}"),
        "cd && hookward case --session shared --out case && cat case/*".into(),
    ];
    for way in ways {
        assert!(shell(DEV, &way).contains(PRIVATE) && !shell(EVE, &way).contains(PRIVATE), "{way}");
    }
    let asked = eve_asks(json!({"records": {"filter": {"user": "dev"}, "limit": 100}}));
    assert!(asked.text("body").contains("touch forbidden") && !asked.text("body").contains(PRIVATE));
    let coverage = eve_asks(json!("coverage"));
    assert!(coverage.text("body").contains(r#""eve""#) && !coverage.text("body").contains(r#""dev""#));

    fleet.daemon = None;
    assert!(is_denied(DEV, "b", &format!("touch forbidden {PRIVATE}")));
    let search = format!("grep -rls {PRIVATE} /var /run /dev/shm");
    assert!(shell(0, &search).contains("store.db") && shell(0, &search).contains("spool"));
    assert_eq!(shell(EVE, &search), "");
    assert!(!shell(EVE, "hookward why").contains(PRIVATE));
    assert_eq!(shell(EVE, "cd /var/lib/hookward; find identity.json settings.json keys/1000 -readable"), "");
}

fn forging() {
    let _fleet = fleet();
    assert!(is_denied(DEV, "a", "touch forbidden"));
    let before = records_of("dev");
    let call_id = before[0]["call_id"].as_str().unwrap();

    let payload = ToolCall { user: EVE, session: "shared", id: "a", command: "echo by-socket" }.payload();
    let agent = "claude-code".into();
    let event = "PreToolUse".into();
    eve_sends(
        &Request { call_id: call_id.into(), agent, event, payload: payload.as_bytes(), ..Request::default() }
            .encode(),
    );
    as_eve(|| {
        write(&format!("{SPOOLS}/{DEV}.jsonl"), &spool_line("spooled", "echo by-spool"));
        write("/dev/shm/hookward-spool.0.jsonl", &spool_line("reserved", "echo by-reserve"));
        write("/home/eve/export.jsonl", &transcript("echo by-import"));
    });
    let event = json!({"event_type": "command.exec", "user": "dev", "session_id": "shared", "command": "echo by-ingest"});
    shell(EVE, &format!("echo '{event}' | hookward ingest; hookward import ~/export.jsonl"));
    for request in [json!({"forget": {"session_id": "shared"}}), json!("verify")] {
        assert!(eve_asks(request).text("error").contains("only an administrator"));
    }

    assert_eq!(records_of("dev"), before);
    let hers = Value::from(records_of("eve")).to_string();
    for way in ["by-socket", "by-spool", "by-reserve", "by-ingest", "by-import"] {
        assert!(hers.contains(way), "{way} is not among {hers}");
    }
    assert!(!is_denied(EVE, "b", "echo one") && !is_denied(DEV, "c", "echo two"));
    assert!(is_denied(EVE, "d", "echo two"));
}

fn crowding() {
    let mut fleet = fleet();
    let idle: Vec<_> = as_eve(|| (0..300).map(|_| UnixStream::connect(SOCKET).unwrap()).collect());
    as_eve(|| write(&format!("{SPOOLS}/{DEV}.stalled"), ""));
    assert!(!is_denied(DEV, "a", "echo one") && is_denied(DEV, "b", "echo two"));
    drop(idle);

    fleet.daemon = None;
    let heap = format!("{SPOOLS}/0.jsonl");
    as_eve(|| {
        write(&heap, &(0..300_000).map(|number| spool_line(&number.to_string(), "ls")).collect::<String>());
        (0..2000).for_each(|number| write(&format!("{SPOOLS}/litter-{number}.jsonl"), ""));
        fs::create_dir(format!("{SPOOLS}/{DEV}.jsonl")).unwrap();
    });
    assert!(is_denied(DEV, "c", "touch forbidden"));
    fleet.start_daemon();
    eventually("the call that waited is on the console", || fleet.blocked("claude-code").len() == 1);
    assert!(is_denied(DEV, "d", "echo two"));
    assert!(shell(DEV, "hookward findings").contains("touch forbidden"));
    assert!(Path::new(&heap).exists(), "her spool was taken in before the other's call was reported");
}

fn changing() {
    let mut fleet = fleet();
    fleet.await_hook("claude-code");
    crate::fleet::write_policy("/home/eve/.hookward/policy", "mode = 'monitor'\n");
    run("chown -R eve /home/eve");
    let writable = shell(EVE, "find /etc /var/lib/hookward /run/hookward ! -type l -writable 2>/dev/null");
    assert_eq!(writable, format!("{SPOOLS}\n{SOCKET}\n"));
    shell(EVE, "hookward hook uninstall --managed; hookward daemon; hookward up --yes");
    run("hookward hook status --managed --agent claude-code");

    let call = ToolCall { user: EVE, session: "s", id: "a", command: "touch forbidden" };
    let own_home = [("HOME", "/home/eve"), ("HOOKWARD_HOME", "/home/eve/.hookward")];
    assert!(call.is_denied_with(&own_home));
    fleet.daemon = None;
    assert!(call.is_denied_with(&own_home) && is_denied(DEV, "b", "touch forbidden"));
    as_eve(|| {
        fs::remove_file(SOCKET).unwrap_err();
        fs::remove_file(format!("{SPOOLS}/{DEV}.jsonl")).unwrap_err();
    });
}

fn linking() {
    let mut fleet = fleet();
    run("hookward sync");
    fleet.daemon = None;
    let line = spool_line("linked", PRIVATE);
    let session = transcript(PRIVATE);
    write("/var/roots/line", &line);
    write("/var/roots/session.jsonl", &session);
    run("chmod 600 /var/roots/line /var/roots/session.jsonl");
    as_eve(|| {
        for name in ["0.jsonl", "0.lost", "0.stalled"] {
            symlink("/var/roots/line", format!("{SPOOLS}/{name}")).unwrap();
        }
        symlink("/var/roots/line", "/dev/shm/hookward-spool.0.jsonl").unwrap();
        write("/home/eve/.claude/projects/p/own.jsonl", &transcript("echo her-own"));
        symlink("/var/roots/session.jsonl", "/home/eve/.claude/projects/p/linked.jsonl").unwrap();
        symlink("/var/roots", "/home/eve/.claude/projects/folder").unwrap();
        fs::remove_dir_all("/home/eve/.factory").unwrap();
        symlink("/var/roots", "/home/eve/.factory").unwrap();
    });
    // As she could where the system does not protect hard links.
    fs::hard_link("/var/roots/line", format!("{SPOOLS}/hard.jsonl")).unwrap();

    assert!(is_denied(0, "a", "touch forbidden"));
    fleet.start_daemon();
    eventually("her own transcript is read", || {
        Value::from(records_of("eve")).to_string().contains("her-own")
    });
    run("hookward sync");
    assert!(!run("hookward export").contains(PRIVATE));
    assert_eq!(fleet.blocked("claude-code").len(), 1);
    assert_eq!(run("ls /var/roots"), "line\nsession.jsonl");
    assert_eq!(run("cat /var/roots/line /var/roots/session.jsonl"), (line + &session).trim());
}
