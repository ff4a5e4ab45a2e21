//! A weaker policy reaches the outputs and the audit log, by whichever route it came.

use hookward_wire::rollout::{PAUSES, ROLLOUT};
use serde_json::json;

use crate::support::receiver::Receiver;
use crate::support::{Console, Storage, bundle, on_both};

on_both!(a_weakening_push_abort_pause_or_restore_goes_to_the_outputs);

const ENFORCE: &str = "mode = 'enforce'\nenforce = ['acme.*']\nconsole_may_pause = '1h'";
const MONITOR: &str = "console_may_pause = '1h'";

fn a_weakening_push_abort_pause_or_restore_goes_to_the_outputs(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let receiver = Receiver::start(|_| 200);
    let output = json!({"name": "siem", "kind": "splunk", "url": receiver.url, "secret": "s",
        "send": ["findings"], "min_severity": "critical"});
    assert_eq!(console.post("/api/v1/outputs", output).status, 204);
    let in_waves = |serial, policy, before| {
        let push = json!({"bundle": bundle(serial, policy), "rollback": bundle(serial + 1, before), "waves": [{"percent": 10}]});
        console.post("/api/v1/bundles", push).json();
    };
    console.push(&bundle(10, MONITOR)).json();
    storage.run(&["backup", "--out", &storage.path("backup.db")]).unwrap();
    in_waves(20, ENFORCE, MONITOR);
    console.post(ROLLOUT, json!({"step": "abort"})).json();
    console.push(&bundle(30, ENFORCE)).json();
    console.post(PAUSES, json!({"rule_id": "acme.canary"})).json();
    in_waves(40, MONITOR, ENFORCE);
    // The same as bundle 40, and weaker than what nine in ten devices run.
    console.push(&bundle(50, MONITOR)).json();
    console.push(&bundle(60, ENFORCE)).json();
    assert_eq!(console.column("audit?action=policy.weaken", "target"), ["50", "40", "21"]);
    assert!(console.get("/policy/changes?from=30&to=50").text.contains("acme.canary will not deny"));
    receiver.lines(4);
    drop(console);

    storage.run(&["restore", "--from", &storage.path("backup.db"), "--replace"]).unwrap();
    let _console = Console::start(&storage, &[]);
    let lines = receiver.lines(5);
    let expected = [
        "published bundle 21",
        "paused acme.canary",
        "pushed bundle 40",
        "pushed bundle 50",
        "with bundle 10",
    ];
    assert_eq!(lines.len(), expected.len());
    for (line, words) in lines.iter().zip(expected) {
        assert!(line["event"]["message"].as_str().unwrap().contains(words), "{line}");
    }
    assert_eq!(lines[0]["event"]["rule_id"], "hookward.policy_weakened");
}
