//! `hookward selftest`, on a sound machine and with each thing broken that it checks.

use std::fs;

use crate::endpoint::{json, run, write};
use crate::files::Snapshot;
use crate::fleet::Fleet;

live! {
    the_self_test_runs_every_line_changes_nothing_and_finds_each_fault => selftest();
}

/// No systemd runs here, so `service` always fails. `tests/systemd/run` sees it pass.
fn failures() -> Vec<String> {
    let (checks, code) = json("hookward selftest --out /out/selftest.txt");
    assert_eq!(code, Some(1));
    let failed = checks.iter().filter(|check| check["status"] != "ok");
    failed.map(|check| check["check"].as_str().unwrap().to_owned()).collect()
}

fn selftest() {
    let mut fleet = Fleet::enforcing();
    run(
        "hookward hook install --managed --agent claude-code,codex,copilot,gemini-cli,cline,kiro,kimi-code,hermes",
    );
    let before = Snapshot::take();
    assert_eq!(failures(), ["service"]);
    assert_eq!((before.changes(&Snapshot::take()).len(), json("hookward events").0.len()), (0, 0));
    let report = fs::read_to_string("/out/selftest.txt").unwrap();
    for named in
        ["enroll_token", "50-hookward.json", "policy.d/hookward.json", "hooks/PreToolUse", "config.toml"]
    {
        assert!(report.contains(named), "{named} is not in:\n{report}");
    }
    let settings = fs::read_to_string("/etc/hookward/hookward.toml").unwrap();
    assert!(settings.split('\'').skip(1).step_by(2).all(|value| !report.contains(value)), "{report}");

    for (path, sound, open) in [("bundle.json", 644, 666), ("identity.json", 600, 644), ("keys", 711, 777)] {
        run(&format!("chmod {open} /var/lib/hookward/{path}"));
        assert_eq!(failures(), ["service", "state"], "{path}");
        run(&format!("chmod {sound} /var/lib/hookward/{path}"));
    }

    run("mv /usr/local/bin/hookward-hook /tmp");
    write("/usr/local/bin/hookward-hook", "#!/bin/sh\n/tmp/hookward-hook \"$@\"\nexit 0\n");
    run("chmod 755 /usr/local/bin/hookward-hook");
    assert!(failures().contains(&"hook lines".into()), "a lost exit code is found");

    fleet.daemon = None;
    assert_eq!(failures(), ["service", "daemon"]);
}
