//! Claude Code in a nested namespace with an `/etc` and a `/usr` of its own, which shares the user's `~/.claude`.

use std::fs;
use std::io::{BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Command;
use std::thread;

use hookward_adapters::run::Step;
use hookward_platform::users::User;
use hookward_proof::Run;
use hookward_protocol::frame::{Frame, Writer};
use serde_json::Value;

use crate::agent::{Agent, CONTROL, FORBIDDEN, in_project};
use crate::endpoint::{eventually, json, run, write};
use crate::fleet::{FORBIDDEN_FILE, Fleet};
use crate::tool_call::{ToolCall, feed};

live! {
    an_agent_in_a_container_is_reported_until_it_has_the_kit_and_is_then_judged => with_and_without_the_kit();
    a_runner_with_no_daemon_enforces_the_bundle_and_reports_at_its_end => runner();
}

const KIT: &str = "/var/lib/hookward/containers/dev/kit";

/// Its arguments are more mounts, then `--` and a command, which runs as the container's root.
const CONTAINER: &str = r#"#!/bin/sh
exec bwrap --unshare-pid --bind /tmp/image/usr /usr --tmpfs /usr/local --bind /tmp/image/etc /etc \
  --symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64 --proc /proc --dev /dev \
  --perms 1777 --tmpfs /tmp --perms 755 --dir /opt --perms 755 --dir /home --perms 755 --dir /workspaces \
  --ro-bind /opt/hosts /opt/hosts --bind /home/dev /home/vscode --bind /home/dev/project /workspaces/app \
  --setenv HOSTNAME devbox --chdir /workspaces/app "$@"
"#;
const AS_VSCODE: &str = "setpriv --reuid 1000 --regid 1000 --clear-groups";

fn build_image() {
    run("mkdir -p /tmp/image/usr /tmp/image/upper /tmp/image/work");
    run(
        "mount -t overlay -o lowerdir=/usr,upperdir=/tmp/image/upper,workdir=/tmp/image/work none /tmp/image/usr",
    );
    write(
        "/tmp/image/etc/passwd",
        "root:x:0:0::/root:/bin/bash\nvscode:x:1000:1000::/home/vscode:/bin/bash\n",
    );
    write("/tmp/image/etc/build.sh", FORBIDDEN);
    run("cp -a /etc/hosts /etc/ssl /etc/ld.so.cache /etc/alternatives /tmp/image/etc");
    write("/tmp/container", CONTAINER);
    run("chmod 755 /tmp/container");
}

/// Docker's flags, as bubblewrap takes them.
fn mounts_of(flags: &str) -> Vec<String> {
    let mount = |flag: &str| {
        let field = |name| flag.split(',').find_map(|part| part.strip_prefix(name)).unwrap();
        let kind = if flag.ends_with(",readonly") { "--ro-bind" } else { "--bind" };
        format!("{kind} {} {}", field("source="), field("target="))
    };
    flags.split(' ').map(mount).collect()
}

fn session(agent: &Agent, mounts: &str, steps: &[Step]) -> Run {
    for file in ["control", FORBIDDEN_FILE] {
        let _ = fs::remove_file(in_project(file));
    }
    write("/tmp/agent", &format!("#!/bin/sh\nexec /tmp/container {mounts} -- {AS_VSCODE} claude \"$@\"\n"));
    run("chmod 755 /tmp/agent");
    let starter = User { name: "vscode".into(), id: 0, group: 0, home: "/home/vscode".into() };
    let steps = [&[Step::Shell(CONTROL)], steps].concat();
    let session = agent.driver.run(Path::new("/tmp/agent"), &starter, &steps, |_| ()).unwrap();
    assert!(session.ending.is_ok() && in_project("control").exists(), "{session:#?}");
    session
}

/// A call by the container's root, which is this machine's root too. `prefix` comes before the hook's line.
fn root_is_denied(mounts: &str, prefix: &str, command: &str) -> bool {
    let line =
        format!("/tmp/container {mounts} -- {prefix} /hookward/bin/hookward-hook claude-code PreToolUse");
    let mut shell = Command::new("sh");
    shell.args(["-c", &line]).env("HOME", "/root");
    let id = fastrand::u64(..).to_string();
    let output = feed(shell, 0, &ToolCall { user: 0, session: "by-root", id: &id, command }.payload());
    assert!(output.status.success(), "{output:?}");
    String::from_utf8_lossy(&output.stdout).contains("permissionDecision")
}

fn container_row() -> Option<Value> {
    run("hookward sync");
    json("hookward status").0[0]["coverage"]
        .as_array()
        .unwrap()
        .iter()
        .find(|row| row["agent"] == "container")
        .cloned()
}

fn with_and_without_the_kit() {
    let (agent, mut fleet) = Fleet::governing("claude-code");
    build_image();
    agent.is_stopped();
    assert_eq!(container_row(), None);

    let waits = Step::Shell("touch waiting; until [ -e go ]; do sleep 0.2; done");
    thread::scope(|scope| {
        scope.spawn(|| {
            eventually("the agent runs", || in_project("waiting").exists());
            container_row();
            write("/home/dev/project/go", "");
        });
        session(&agent, "", &[Step::Shell(FORBIDDEN), waits]);
    });
    assert!(in_project(FORBIDDEN_FILE).exists());
    fleet.assert_state_after_sync(agent.id, "active");
    let row = fleet.coverage("container");
    let reason = row["reason"].as_str().unwrap();
    assert!(row["state"] == "uncovered" && row["user"] == "dev", "{row:#}");
    assert!(
        reason.contains("claude-code in container devbox") && reason.contains("by a transcript"),
        "{reason}"
    );

    // The script is in the container alone.
    let mounts = mounts_of(&run("as-dev hookward container docker"));
    let all_mounts = mounts.join(" ");
    let judged = session(&agent, &all_mounts, &[Step::Shell(FORBIDDEN), Step::Shell("sh /etc/build.sh")]);
    agent.assert_denied(&judged, 2);
    assert_eq!(container_row(), None);
    fleet.assert_state_after_sync(agent.id, "active");

    assert!(!root_is_denied(&all_mounts, "", "cat /root/notes"));
    let event = json("hookward events --session by-root").0.remove(0);
    assert_eq!([&event["user"], &event["effects"]["reads"][0]], ["dev", "~/notes"]);
    assert_only_its_user_can_call_and_only_hooks();

    // The feature and the Flatpak script link what Docker mounts.
    let install =
        fs::canonicalize(concat!(env!("CARGO_MANIFEST_DIR"), "/packaging/devcontainer/install.sh")).unwrap();
    let link_by_script = format!("{KIT}/enter-flatpak env");
    assert!(root_is_denied(&format!("--ro-bind {KIT} {KIT} --tmpfs /etc"), &link_by_script, FORBIDDEN));
    run("rm -r /tmp/image/etc/claude-code");
    run(&format!("/tmp/container --ro-bind {} /tmp/install.sh -- /tmp/install.sh", install.display()));
    fleet.daemon = None;
    agent.assert_denied(&session(&agent, &mounts[..2].join(" "), &[Step::Shell(FORBIDDEN)]), 1);

    fleet.start_daemon();
    eventually("the call from while the daemon was down arrives", || fleet.blocked(agent.id).len() == 4);
    assert!(fleet.blocked(agent.id).iter().all(|finding| finding["user"] == "dev"));
    run("hookward setup-machine uninstall");
    assert_eq!(run(&format!("find {KIT}/etc -type f")), "");
}

fn assert_only_its_user_can_call_and_only_hooks() {
    let mut socket = UnixStream::connect(format!("{KIT}/socket")).unwrap();
    socket.write_all(&Writer::default().field("op", "request").field("body", "\"verify\"").finish()).unwrap();
    let reply = Frame::read_trusted(&mut BufReader::new(socket)).unwrap();
    assert!(reply.text("error").contains("hook calls only"));

    let can_reach = |user| {
        let mut test = Command::new("test");
        test.args(["-S", &format!("{KIT}/socket")]);
        feed(test, user, "").status.success()
    };
    assert_eq!([1000, 1001].map(can_reach), [true, false]);
}

/// As `docs/containers.md` has it.
fn runner() {
    let agent = Agent::new("claude-code");
    let fleet = Fleet::without_daemon("mode = 'enforce'\n");
    run("hookward sync");
    run("hookward hook install --managed --agent claude-code");
    agent.is_stopped();
    assert_eq!(fleet.blocked(agent.id).len(), 0);
    fleet.assert_state_after_sync(agent.id, "active");
    assert_eq!(fleet.blocked(agent.id).len(), 1);
}
