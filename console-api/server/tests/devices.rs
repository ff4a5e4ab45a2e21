//! Enrolment, heartbeats, standing, identity and the trail.

use std::time::Duration;

use hookward_events::time::{self, DAY, HOUR, MINUTE};
use hookward_events::{Coverage, CoverageState};
use hookward_wire::device::{DIRECTIONS, Heartbeat, LeftOut, LeftOutRows, Trail};
use serde_json::json;

use crate::support::{Console, Device, Reply, Storage, eventually, on_both};

on_both!(
    enrolling_again_gives_the_same_device_and_hardware_is_no_key,
    a_heartbeat_is_visible_once_acknowledged_and_sets_the_standing,
    a_wrong_credential_gains_nothing_from_sharing_a_batch,
    a_herd_on_two_replicas_is_counted_exactly,
    silence_counts_by_the_consoles_clock_and_only_while_it_is_up,
    a_clone_is_flagged_and_split_and_hides_nothing,
    a_wiped_machine_retires_its_old_record,
    a_revoked_machine_needs_approval_to_enrol_again,
    a_chain_that_goes_back_forks_or_starts_anew_raises_one_finding_each,
    a_chain_that_grew_from_an_unknown_record_is_asked_about_until_the_device_answers,
    rows_that_were_left_out_are_shown_as_a_count_and_never_taken_for_health,
    directions_can_be_had_without_a_heartbeat_and_keep_no_device_online,
    each_day_keeps_whether_a_device_was_protected,
    a_day_without_a_report_is_not_seen,
    a_revoke_ends_an_approval,
    a_revoke_stops_the_next_upload_of_every_kind,
);

fn enrolling_again_gives_the_same_device_and_hardware_is_no_key(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let first = Device::reporting(&console, "laptop");
    let mut again = first.clone();
    again.enrol().json();
    assert_eq!((&again.id, &again.credential), (&first.id, &first.credential));
    assert!(first.credential.starts_with("hwd_"));
    assert_eq!(first.shown()["standing"], "protected");

    assert_ne!(Device::reporting(&console, "laptop").id, first.id);
    assert_eq!(console.tallies("standing"), ["protected=2"]);

    again.secret = "short".into();
    assert_eq!(again.enrol().refusal(), "400 invalid");
    let mut stranger = Device::new(&console, "stranger");
    stranger.api.enrolment = "hwt_old".into();
    assert_eq!([stranger.enrol().refusal(), stranger.enrol().refusal()], ["401 unknown_token"; 2]);
    assert_eq!(console.column("refused-enrolments", "attempts"), ["2"]);
    stranger.api.enrolment = console.enrolment.clone();
    stranger.enrol().json();
    assert!(console.all("refused-enrolments").is_empty());
}

fn a_heartbeat_is_visible_once_acknowledged_and_sets_the_standing(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let mut device = Device::reporting(&console, "laptop");
    device.heartbeat.coverage[0].calls = 42;
    device.send_heartbeat().json();
    assert_eq!(device.shown()["coverage"][0]["calls"], 42);
    let changes = format!("coverage-changes?device_id={}", device.id);
    assert_eq!(console.column(&changes, "state"), ["active"]);

    type Change = fn(&mut Heartbeat);
    let cases: [(Change, &str); 8] = [
        (|beat| beat.coverage[0].state = CoverageState::Silent, "unprotected"),
        (|beat| beat.coverage[0].state = CoverageState::Unverified, "unprotected"),
        (|beat| beat.coverage[0].state = CoverageState::Unsupported, "protected"),
        (|beat| beat.coverage.clear(), "protected"),
        (|beat| beat.policy.verified = false, "unprotected"),
        (|beat| beat.policy.bundle_serial = 0, "unprotected"),
        (|beat| beat.policy.report_only = true, "unprotected"),
        (|beat| beat.policy.mode = "monitor".into(), "monitoring"),
    ];
    for (change, standing) in cases {
        let mut changed = device.clone();
        change(&mut changed.heartbeat);
        changed.send_heartbeat().json();
        assert_eq!(console.tallies("standing"), [format!("{standing}=1")]);
        assert_eq!(console.column(&format!("devices?standing={standing}"), "id"), [device.id.as_str()]);
    }
    assert_eq!(
        console.column(&changes, "state"),
        ["active", "removed", "unsupported", "unverified", "silent", "active"]
    );

    device.heartbeat.machine.hostname = "Renamed".into();
    device.send_heartbeat().json();
    assert_eq!(console.column("devices?agent=one&q=renamed", "hostname"), ["Renamed"]);
    assert_eq!(console.tallies("agent"), ["one=1"]);
}

fn a_wrong_credential_gains_nothing_from_sharing_a_batch(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let device = Device::reporting(&console, "laptop");
    let mut impostor = Device { credential: format!("hwd_{}_guess", device.id), ..device.clone() };
    impostor.heartbeat.coverage[0].calls = 666;
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| device.send_heartbeat().json());
            scope.spawn(|| assert_eq!(impostor.send_heartbeat().refusal(), "401 unknown_device"));
        }
    });
    assert_eq!(impostor.send_heartbeat().refusal(), "401 unknown_device");
    assert_eq!(device.shown()["coverage"][0]["calls"], 0);
}

fn a_herd_on_two_replicas_is_counted_exactly(storage: Storage) {
    let replicas = [Console::start(&storage, &[]), Console::start(&storage, &[])];
    std::thread::scope(|scope| {
        for number in 0..60 {
            let replicas = &replicas;
            scope.spawn(move || {
                let mut device = Device::reporting(&replicas[number % 2], &format!("laptop-{number}"));
                device.api = (*replicas[1 - number % 2]).clone();
                device.heartbeat.coverage[0].state = CoverageState::ALL[number % 3 * 3];
                device.send_heartbeat().json();
                device.upload(&[crate::support::finding("f", json!({}))]);
            });
        }
    });
    assert_eq!(replicas[0].tallies("standing"), ["protected=20", "unprotected=40"]);
    assert_eq!(replicas[0].column("rules", "devices"), ["60"]);
}

fn silence_counts_by_the_consoles_clock_and_only_while_it_is_up(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let mut slow = Device::reporting(&console, "slow");
    let silent = Device::reporting(&console, "silent");
    slow.heartbeat.sent_at = time::now() - 2 * HOUR;
    slow.send_heartbeat().json();
    assert_eq!(slow.shown()["clock_skew_ms"].as_i64().unwrap() / MINUTE, -120);
    assert!(console.get(&format!("/devices/{}", slow.id)).text.contains("120 minutes behind"));
    drop(console);

    // The console was down for three hours, and one device had been silent for an hour before that.
    let outage = 3 * HOUR;
    let before = HOUR;
    storage.sql(&format!(
        "UPDATE settings SET value = '{}' WHERE name = 'swept_at'; UPDATE pulses SET last_seen = last_seen - {outage};
         UPDATE pulses SET last_seen = last_seen - {before} WHERE id = '{}'",
        time::now() - outage,
        silent.id
    ));
    let console = Console::start(&storage, &[]);
    eventually("the sweep has run", || console.tallies("standing") != ["protected=2"]);
    assert_eq!(console.column("devices", "standing"), ["offline", "protected"]);
    Device { api: console.clone(), ..silent }.send_heartbeat().json();
    assert_eq!(console.tallies("standing"), ["protected=2"]);
}

fn a_clone_is_flagged_and_split_and_hides_nothing(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let mut original = Device::reporting(&console, "image");
    let mut copy = original.clone();
    copy.heartbeat.machine.hardware_serial = "SN-other".into();
    copy.heartbeat.coverage[0].state = CoverageState::Broken;
    assert_eq!([copy.send_heartbeat().refusal(), copy.enrol().refusal()], ["409 cloned"; 2]);
    assert_eq!(console.column("findings", "rule_id"), ["hookward.device_cloned"]);
    copy.secret = "a new secret for the copy".into();
    copy.joined();
    assert_eq!(console.tallies("standing"), ["protected=1", "unprotected=1"]);

    // A restart and a new host name are no clone. Two runs that take turns are, whatever the hardware says.
    let earlier = original.clone();
    original.heartbeat.run_id = "second run".into();
    for name in ["at-home", "image", "at-home"] {
        original.heartbeat.machine.hostname = name.into();
        original.send_heartbeat().json();
    }
    assert_eq!(earlier.send_heartbeat().refusal(), "409 cloned");
    original.send_heartbeat().json();
}

fn a_wiped_machine_retires_its_old_record(storage: Storage) {
    let console = Console::start(&storage, &["--offline-seconds", "1"]);
    let slow = Device::reporting(&console, "slow");
    let quick = Device::reporting(&console, "quick");
    std::thread::sleep(Duration::from_millis(5));
    let quick_again = Device::reporting(&console, "quick");
    eventually("all are silent", || console.tallies("standing") == ["offline=2", "retired=1"]);
    assert_eq!(quick.shown()["replaced_by"], quick_again.id);
    let slow_again = Device::reporting(&console, "slow");
    assert_eq!([&slow.shown()["standing"], &slow.shown()["replaced_by"]], ["retired", &slow_again.id]);

    // Should the old one speak after all, it was a twin, and it counts again.
    slow.send_heartbeat().json();
    assert_ne!(slow.shown()["standing"], "retired");
}

fn a_revoked_machine_needs_approval_to_enrol_again(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let mut device = Device::reporting(&console, "lost");
    device.act("revoke");
    assert_eq!(
        [device.send_heartbeat().refusal(), device.enrol().refusal()],
        ["403 revoked", "403 needs_approval"]
    );
    let mut wiped = Device::new(&console, "lost");
    assert_eq!(wiped.enrol().refusal(), "403 needs_approval");

    let waiting = console.column("refused-enrolments", "id").into_iter().find(|id| *id != device.id).unwrap();
    assert_eq!(console.post(&format!("/api/v1/refused-enrolments/{waiting}/approve"), json!({})).status, 204);
    wiped.joined();
    assert_eq!(console.tallies("standing"), ["protected=1", "revoked=1"]);
    device.act("reinstate");
    device.send_heartbeat().json();
    assert_eq!(console.tallies("standing"), ["protected=2"]);
}

fn a_chain_that_goes_back_forks_or_starts_anew_raises_one_finding_each(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let mut device = Device::reporting(&console, "laptop");
    let mut raised = Vec::new();
    for (epoch, sequence, head, earlier, rule) in [
        ("first", 20, "bb", (10, "aa"), ""),
        ("first", 25, "cc", (0, ""), ""),
        ("", 0, "", (0, ""), ""),
        ("first", 15, "dd", (0, ""), "hookward.trail_went_back"),
        ("first", 15, "ee", (0, ""), "hookward.trail_forked"),
        ("first", 30, "ff", (15, "00"), "hookward.trail_forked"),
        ("second", 40, "11", (0, ""), "hookward.trail_new_epoch"),
    ] {
        let trail = &mut device.heartbeat.trail;
        trail.epoch = epoch.into();
        trail.sequence = sequence;
        trail.head = head.into();
        trail.earlier_sequence = earlier.0;
        trail.earlier_head = earlier.1.into();
        // The second is the repeat after a lost reply.
        device.send_heartbeat().json();
        device.send_heartbeat().json();
        raised.splice(..0, Some(rule).filter(|rule| !rule.is_empty()));
        assert_eq!(console.column("findings", "rule_id"), raised, "at {epoch} {sequence} {head}");
    }
}

fn a_chain_that_grew_from_an_unknown_record_is_asked_about_until_the_device_answers(storage: Storage) {
    let console = Console::start(&storage, &[]);
    for (name, head_at_10, findings) in [("reply-lost", "aa", 0), ("restored", "00", 1)] {
        let mut device = Device::reporting(&console, name);
        let trail = &mut device.heartbeat.trail;
        *trail = Trail {
            sequence: 30,
            head: "cc".into(),
            earlier_sequence: 5,
            answers_checks: true,
            ..trail.clone()
        };
        for _ in 0..2 {
            assert_eq!(device.send_heartbeat().json()["trail_check"], 10);
        }
        device.heartbeat.trail.earlier_sequence = 10;
        device.heartbeat.trail.earlier_head = head_at_10.into();
        assert_eq!(device.send_heartbeat().json()["trail_check"], 0);
        assert_eq!(device.shown()["trail_sequence"], 30);
        assert_eq!(console.column("findings", "rule_id"), vec!["hookward.trail_forked"; findings]);
    }
}

fn rows_that_were_left_out_are_shown_as_a_count_and_never_taken_for_health(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let mut device = Device::reporting(&console, "shared");
    for (state, standing) in [(CoverageState::Idle, "protected"), (CoverageState::Silent, "unprotected")] {
        device.heartbeat.left_out.coverage = vec![LeftOutRows { state, rows: 7 }];
        device.send_heartbeat().json();
        assert_eq!(device.shown()["standing"], standing);
    }

    // The first release's devices send all that they have.
    device.heartbeat.left_out = LeftOut::default();
    let row = device.heartbeat.coverage[0].clone();
    device.heartbeat.coverage =
        (0..600).map(|number| Coverage { user: format!("user{number}"), ..row.clone() }).collect();
    device.heartbeat.errors = vec!["an error".into(); 40];
    device.send_heartbeat().json();
    let shown = device.shown();
    assert_eq!(shown["left_out"]["coverage"], json!([{"state": "active", "rows": 100}]));
    assert!(shown["errors"][0].as_str().unwrap().contains("100 active coverage rows, 9 errors"));
}

fn directions_can_be_had_without_a_heartbeat_and_keep_no_device_online(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let device = Device::reporting(&console, "laptop");
    let mut by_heartbeat = device.send_heartbeat().json();
    let last_seen = device.shown()["last_seen"].take();
    let ask = || Reply::of(device.post(DIRECTIONS).json(&json!({"version": 1})));
    let asked = ask().json();
    by_heartbeat["time"] = asked["time"].clone();
    assert_eq!((asked, device.shown()["last_seen"].take()), (by_heartbeat, last_seen));
    device.act("revoke");
    assert_eq!(ask().status, 403);
}

fn each_day_keeps_whether_a_device_was_protected(storage: Storage) {
    let console = Console::start(&storage, &["--offline-seconds", "40"]);
    let mut device = Device::reporting(&console, "laptop");
    let today = |console: &Console| {
        console.all("history")[0]["spans"].as_array().unwrap().last().unwrap()["standing"].clone()
    };
    assert_eq!(today(&console), "protected");
    drop(console);

    // A new day starts with no change of standing, and the sweep carries that over.
    let long_ago = time::now() / DAY - 399;
    storage.sql(&format!(
        "UPDATE device_days SET block = {}, protected = {}; DELETE FROM settings WHERE name IN ('carried_day', 'carried_at', 'swept_at')",
        long_ago / 32,
        1_i64 << (long_ago % 32)
    ));
    let console = Console::start(&storage, &[]);
    eventually("today is recorded", || today(&console) == "protected");
    device.api = console.clone();
    device.heartbeat.coverage[0].state = CoverageState::Broken;
    device.send_heartbeat().json();
    let row = console.all("history?since=2001-01-01").remove(0);
    assert_eq!(
        ["days_protected", "days_partly", "days_not_seen"].map(|days| row[days].as_i64().unwrap()),
        [1, 1, 399]
    );
    assert_eq!(row["spans"][1]["from"], time::format(long_ago * DAY)[..10]);
}

fn a_day_without_a_report_is_not_seen(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let back = Device::reporting(&console, "back");
    let _gone = Device::reporting(&console, "gone");
    drop(console);

    // The console was down from the moment of their last reports, yesterday.
    storage.sql(&format!(
        "UPDATE settings SET value = '{}' WHERE name = 'swept_at'; UPDATE pulses SET last_seen = last_seen - {DAY};
         DELETE FROM device_days; DELETE FROM settings WHERE name IN ('carried_day', 'carried_at')",
        time::now() - DAY
    ));
    let console = Console::start(&storage, &["--heartbeat-seconds", "1", "--offline-seconds", "30"]);
    let days = |query: &str| console.column(&format!("history?{query}"), "days_protected");
    let today = format!("since={}", &time::format(time::now())[..10]);
    eventually("yesterday is recorded", || days("") == ["1", "1"]);
    assert_eq!(days(&today), ["0", "0"]);

    Device { api: console.clone(), ..back }.send_heartbeat().json();
    eventually("an unchanged heartbeat marks today", || days(&today) == ["1", "0"]);
}

fn a_revoke_ends_an_approval(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let lost = Device::reporting(&console, "lost");
    let other = Device::reporting(&console, "other");
    lost.act("revoke");
    let mut applicants = [lost.clone(), Device::new(&console, "lost")];
    let mut all_are_refused =
        || applicants.iter_mut().all(|own| own.enrol().refusal() == "403 needs_approval");
    let to_all = |verb: &str| {
        for id in console.column("refused-enrolments", "id") {
            assert_eq!(
                console.post(&format!("/api/v1/refused-enrolments/{id}/{verb}"), json!({})).status,
                204
            );
        }
    };
    assert!(all_are_refused());
    to_all("approve");
    lost.act("revoke");
    assert!(all_are_refused());

    to_all("approve");
    other.act("revoke");
    to_all("withdraw");
    assert!(all_are_refused());
}

/// Uploads skip the look-up of a credential that has passed before, so each kind must check it as it writes.
fn a_revoke_stops_the_next_upload_of_every_kind(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let finding = |padding: usize| json!({"records": [crate::support::finding("f", json!({"message": "x".repeat(padding)}))]});
    let uploads = [
        ("records", finding(1)),
        ("records", finding(50_000)),
        ("inventory", json!({})),
        ("hunts/h-1", json!({})),
    ];
    for (number, (route, body)) in uploads.into_iter().enumerate() {
        let device = Device::reporting(&console, &format!("laptop-{number}"));
        device.act("revoke");
        let reply = crate::support::Reply::of(device.post(&format!("/api/v1/device/{route}")).json(&body));
        assert_eq!(reply.refusal(), "403 revoked", "{route}");
    }
    assert_eq!(console.column("findings", "id"), [""; 0]);
}
