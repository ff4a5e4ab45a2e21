//! Waves, long polls, trials and pauses, across replicas.

use hookward_events::time;
use hookward_policies::Source;
use hookward_policies::bundle::{Contents, SecretKey, Trial};
use hookward_wire::rollout::{DEVICE_TRIALS, PAUSES, ROLLOUT, TRIAL, WAIT};
use serde_json::{Value, json};

use crate::support::{Console, Device, Reply, Storage, bundle, eventually, finding, on_both};

on_both!(
    a_push_on_one_replica_ends_a_wait_on_another,
    a_rollout_halts_only_on_denies_well_above_what_was_monitored,
    a_trial_counts_each_device_once_and_only_its_own_rules,
    a_pause_reaches_only_the_device_that_it_names,
    an_action_on_what_has_since_changed_is_refused,
);

const RULE: &str = "acme.canary";

fn a_push_on_one_replica_ends_a_wait_on_another(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let full = Console::start(&storage, &["--long-polls", "0"]);
    let wait = |device: &Device, ticket: &Value| {
        Reply::of(device.post(WAIT).json(&json!({"ticket": ticket}))).json()
    };
    let device = Device::reporting(&console, "a");
    let turned_away = Device::reporting(&full, "b");
    assert_eq!(turned_away.send_heartbeat().json()["wait_ticket"], "");
    assert_eq!(wait(&turned_away, &json!("")), json!({"changed": false, "full": true}));
    let ticket = device.send_heartbeat().json()["wait_ticket"].take();
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| wait(&device, &ticket));
        std::thread::sleep(std::time::Duration::from_secs(1));
        assert!(!waiting.is_finished());
        full.push(&bundle(10, "")).json();
        assert_eq!(waiting.join().unwrap(), json!({"changed": true, "full": false}));
    });
}

fn a_rollout_halts_only_on_denies_well_above_what_was_monitored(storage: Storage) {
    let console = Console::start(&storage, &["--offline-seconds", "4"]);
    console.push(&bundle(10, "")).json();
    let mut device = Device::reporting(&console, "pilot");
    device.heartbeat.machine.groups = vec!["pilot".into()];
    let found = |device: &Device, rule: &str, outcome: &str, count| {
        let one = |number| {
            finding(&format!("{rule}-{outcome}-{number}"), json!({"rule_id": rule, "outcome": outcome}))
        };
        device.upload(&(0..count).map(one).collect::<Vec<_>>())
    };
    found(&device, "expected", "monitored", 240);
    let push = |rollback: String| {
        console.post("/api/v1/bundles", json!({"bundle": bundle(20, "mode = 'enforce'"), "waves": [{"group": "pilot"}], "rollback": rollback}))
    };
    assert_eq!(push(bundle(21, "help = 'other rules'")).refusal(), "409 rollout_conflict");
    assert_eq!(device.send_heartbeat().json()["bundle_serial"], 10, "a refused push publishes nothing");
    push(bundle(21, "")).json();
    assert_eq!(
        [&device, &Device::reporting(&console, "other")]
            .map(|own| own.send_heartbeat().json()["bundle_serial"].take()),
        [20, 10]
    );

    device.heartbeat.policy.bundle_serial = 20;
    device.send_heartbeat().json();
    found(&device, "expected", "blocked", 50);
    found(&device, "surprising", "blocked", 10);
    let rollout = || console.get(ROLLOUT).json()["rollout"].take();
    eventually("it halts", || {
        device.send_heartbeat().json()["bundle_serial"] == 20 && rollout()["state"] == "halted"
    });
    assert!(rollout()["reason"].as_str().unwrap().starts_with("surprising stopped 10 calls"));
    assert!(console.get("/policy").text.contains("surprising stopped 10 calls"));
    assert_eq!(
        console.post(ROLLOUT, json!({"step": "resume", "halts": 0})).refusal(),
        "409 rollout_conflict"
    );
    console.post(ROLLOUT, json!({"step": "abort"})).json();
    assert_eq!(device.send_heartbeat().json()["bundle_serial"], 21);
}

fn a_trial_counts_each_device_once_and_only_its_own_rules(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let serial = time::now().unsigned_abs();
    let rule = "id: mine\nversion: '1'\ntitle: Mine\nseverity: low\nexpr: event.command == 'x'";
    let source = Source::of([("policy.toml", "builtin_rules = false"), ("rules/mine.yaml", rule)]);
    let trial = Trial { days: 7, contents: Contents::new(&source, serial).unwrap() };
    let file = trial.sign(&[SecretKey::generate().unwrap()]).unwrap();
    assert!(console.push(&file).refusal().starts_with("400"), "a trial is no policy");
    assert_eq!(console.post(TRIAL, json!({"trial": file, "replaces": 5})).refusal(), "409 rollout_conflict");
    console.post(TRIAL, json!({"trial": file})).json();
    let matched = |rule| json!({"rule_id": rule, "matches": 3, "would_block": 2, "examples": ["<b>\u{0}"]});
    let report =
        json!({"serial": serial, "events": {"whole": 5}, "rules": [matched("mine"), matched("made up")]});
    for device in ["a", "b"].map(|name| Device::reporting(&console, name)) {
        assert_eq!(device.send_heartbeat().json()["trial_serial"], serial);
        (0..2).for_each(|_| assert_eq!(Reply::of(device.post(DEVICE_TRIALS).json(&report)).text, ""));
    }
    let results = console.get(TRIAL).json();
    assert_eq!([&results["reported"], &results["whole"]], [2, 10]);
    assert_eq!(
        results["rules"],
        json!([{"rule_id": "mine", "matches": 6, "would_block": 4, "devices": 2, "blocked_devices": 2, "examples": ["<b>\\u{0}"]}])
    );
    assert!(console.get("/policy").text.contains("&lt;b&gt;"));
}

fn a_pause_reaches_only_the_device_that_it_names(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let stuck = Device::reporting(&console, "a");
    let other = Device::reporting(&console, "b");
    let pause =
        || console.post(PAUSES, json!({"rule_id": RULE, "user": "dev", "device_id": stuck.shown()["id"]}));
    console.push(&bundle(10, "")).json();
    assert!(pause().refusal().starts_with("400"));
    console.push(&bundle(20, "console_may_pause = '2h'")).json();
    let stale = json!({"rule_id": RULE, "serial": 10});
    assert_eq!(console.post(PAUSES, stale).refusal(), "409 rollout_conflict");
    let id = pause().json()["id"].take();
    assert_eq!(pause().json()["id"], id, "a double click makes one pause");
    let told = |device: &Device| device.send_heartbeat().json()["pauses"][0].clone();
    assert!(
        told(&other).is_null()
            && told(&stuck)["rule_id"] == RULE
            && told(&stuck)["seconds"].as_u64() <= Some(7200)
    );
    assert!(console.get("/policy").text.contains("Paused rules"));
    console.post(&format!("{PAUSES}/{}/end", id.as_str().unwrap()), json!({})).json();
    assert!(told(&stuck).is_null());
    console.post(PAUSES, json!({"rule_id": "hookward.unjudged"})).json();
    assert_eq!(told(&other)["rule_id"], "hookward.unjudged");
}

fn an_action_on_what_has_since_changed_is_refused(storage: Storage) {
    let replicas = [Console::start(&storage, &[]), Console::start(&storage, &[])];
    let console = &replicas[0];
    let push = |serial: u64, replaces: u64| {
        let waves = json!([{"percent": 10}, {"percent": 30}, {"percent": 50}]);
        let push = json!({"bundle": bundle(serial, "help = 'new'"), "rollback": bundle(serial + 1, ""), "waves": waves, "replaces": replaces});
        console.post("/api/v1/bundles", push)
    };
    console.push(&bundle(10, "")).json();
    assert_eq!(push(20, 0).refusal(), "409 rollout_conflict");
    push(20, 10).json();

    let shown = |step| [("step", step), ("serial", "20"), ("reached", "1"), ("halts", "0")];
    let mut statuses = std::thread::scope(|scope| {
        let clicks =
            replicas.each_ref().map(|own| scope.spawn(|| own.submit("/policy/rollout", &shown("advance"))));
        clicks.map(|click| click.join().unwrap().status)
    });
    statuses.sort_unstable();
    assert_eq!(statuses, [303, 409]);
    assert_eq!(console.submit("/policy/rollout", &[("step", "advance")]).status, 400);
    let rollout = || console.get(ROLLOUT).json()["rollout"].take();
    assert_eq!(rollout()["reached"], 2);
    assert_eq!(console.post(ROLLOUT, json!({"step": "advance"})).json()["rollout"]["reached"], 3);

    // An abort holds however far its own bundle has got, and never for a newer one.
    assert_eq!(console.submit("/policy/rollout", &shown("abort")).status, 303);
    push(30, 21).json();
    assert_eq!(console.submit("/policy/rollout", &shown("abort")).status, 409);
    assert_eq!(rollout()["state"], "running");
}
