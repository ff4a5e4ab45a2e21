//! The file guard is killed and frozen, with and without its daemon. The developer's opens must go ahead.

use std::fs;
use std::time::Instant;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::endpoint::{eventually, report};
use crate::protect::*;

live! {
    opens_go_ahead_when_the_guard_is_killed_or_frozen => endure();
}

fn guard() -> Option<Pid> {
    let processes = fs::read_dir("/proc").unwrap().flatten();
    let mut guards = processes.filter(|entry| {
        fs::read(entry.path().join("cmdline")).is_ok_and(|line| line.ends_with(b"guard-files\0"))
    });
    guards.next().map(|entry| Pid::from_raw(entry.file_name().to_str().unwrap().parse().unwrap()))
}

fn endure() {
    write_secrets();
    write_policy("enforce", "");
    let daemon = start_daemon(AS_PACKAGED, "claude-code", "guard");
    let read = format!("timeout 30 cat {CREDENTIALS}");
    let await_guard = || eventually("the guard holds", || is_refused(&as_agent(&read)));

    for (to_guard, is_daemon_frozen) in
        [(Signal::SIGKILL, false), (Signal::SIGSTOP, false), (Signal::SIGSTOP, true)]
    {
        await_guard();
        if is_daemon_frozen {
            daemon.signal(Signal::SIGSTOP);
            assert!(is_refused(&as_agent(&read)), "the guard needs no daemon to refuse");
        }
        kill(guard().unwrap(), to_guard).unwrap();
        let start = Instant::now();
        assert!(as_developer("bash", &read).contains(KEY));
        report(&format!(
            "{to_guard}, daemon frozen: {is_daemon_frozen}: the open took {:?}",
            start.elapsed()
        ));
        daemon.signal(Signal::SIGCONT);
        eventually("coverage says so", || has(&coverage("claude-code")["gaps"], "the file guard stopped"));
    }
    await_guard();
    assert_eq!(finding_with("The file guard ended")["rule_id"], "hookward.guard_stopped");

    drop(daemon);
    eventually("the guard ends with its daemon", || guard().is_none());
    assert!(as_agent(&read).contains(KEY));
}
