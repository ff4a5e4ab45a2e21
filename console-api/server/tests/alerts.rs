//! Which output is told what, how often, and the report on a period.

use hookward_events::time::{self, DAY};
use serde_json::json;

use crate::support::form::ShownForm;
use crate::support::receiver::Receiver;
use crate::support::{Console, Device, Storage, bundle, eventually, finding, on_both};

on_both!(
    outputs_are_routed_by_rule_and_group_and_a_channels_repeats_are_grouped,
    a_report_sums_up_its_period
);

fn in_group(console: &Console, group: &str) -> Device {
    let mut device = Device::new(console, group);
    device.heartbeat.machine.groups = vec![group.into()];
    device.joined()
}

fn outputs_are_routed_by_rule_and_group_and_a_channels_repeats_are_grouped(storage: Storage) {
    let console = Console::start(&storage, &["--offline-seconds", "8", "--heartbeat-seconds", "2"]);
    let receiver = Receiver::start(|_| 200);
    let typed = [
        ("name", "chat"),
        ("kind", "slack"),
        ("url", &receiver.url),
        ("findings", "on"),
        ("changes", "on"),
        ("rules", "acme.*, other.one"),
        ("groups", "Web"),
    ];
    ShownForm::on(&console.get("/admin/outputs"), "Add").send(&console, &typed).says("Saved the output chat");
    let [web, data] = ["web", "data"].map(|group| in_group(&console, group));
    data.upload(&[finding("elsewhere", json!({"subject": "in another group"}))]);
    web.upload(&[finding("unrouted", json!({"rule_id": "other.two", "subject": "of another rule"}))]);
    let read = |number| {
        finding(
            &format!("f{number}"),
            json!({"outcome": "monitored", "message": "Off limits", "subject": format!("read {number}.")}),
        )
    };
    for half in [0..64, 64..128] {
        web.upload(&half.map(read).collect::<Vec<_>>());
    }
    console.push(&bundle(5, "")).json();
    storage.sql("UPDATE output_repeats SET ends = 0");
    let sent = || receiver.requests().iter().map(|request| request.body.clone()).collect::<String>();
    eventually("the repeats are sent", || {
        sent().contains("127 more in 5 minutes") && sent().contains("pushed bundle 5")
    });
    let sent = sent();
    assert_eq!(sent.matches("allowed, only monitored").count(), 2, "{sent}");
    assert!(sent.contains("read 0.") && sent.contains("read 127."), "{sent}");
    assert!(!sent.contains("Off limits") && !sent.contains("another"), "{sent}");
}

fn a_report_sums_up_its_period(storage: Storage) {
    let console = Console::start(&storage, &["--offline-seconds", "8", "--heartbeat-seconds", "2"]);
    console
        .push(&bundle(5, "console_may_pause = '1h'\n[[exceptions]]\nrule = 'acme.canary'\nusers = ['jo']"))
        .json();
    console.post("/api/v1/pauses", json!({"rule_id": "acme.canary"})).json();
    let device = in_group(&console, "web");
    let long_ago = json!({"timestamp": time::format(time::now() - 40 * DAY)});
    device.upload(&[
        finding("old", long_ago),
        finding("new", json!({})),
        finding("let", json!({"outcome": "excepted"})),
    ]);
    eventually("the group is sampled", || console.get("/history/report").text.contains("<td>web</td>"));
    console
        .get("/history/report")
        .says("Findings 2 Blocked 1 Allowed by an exception 1")
        .says("acme.canary 2 1 1")
        .says("added exception")
        .says("acme.canary: 1 pause")
        .says("one agent")
        .does_not_say("web 0%");
    console
        .get(&format!("/history/report?until={}", &time::format(time::now() - 30 * DAY)[..10]))
        .says("Not recorded Findings 1 Blocked 1")
        .says("No exception differs")
        .says("No new agent");
}

on_both!(requests_that_fail_beside_others_are_sent_again_and_no_other_is);

fn requests_that_fail_beside_others_are_sent_again_and_no_other_is(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let failed = std::sync::Arc::new(std::sync::Mutex::new(std::collections::HashSet::new()));
    let fails_once =
        move |body: &str| body.contains("unlucky") && failed.lock().unwrap().insert(body.to_owned());
    let receiver = Receiver::start(move |body| if fails_once(body) { 503 } else { 200 });
    receiver.subscribe(&console, "webhook");
    let numbered = |number: u32| {
        finding(
            &format!("f{number:03}"),
            json!({"subject": if [30, 35].contains(&number) { "unlucky" } else { "" }}),
        )
    };
    Device::reporting(&console, "laptop").upload(&(0..100).map(numbered).collect::<Vec<_>>());
    receiver.lines(100);
    eventually("the queue is empty", || console.column("outputs", "delivered") == ["100"]);
    let mut ids: Vec<_> =
        receiver.lines(100).iter().map(|line| line["id"].as_str().unwrap().to_owned()).collect();
    ids.sort();
    assert_eq!(ids, (0..100).map(|number| format!("f{number:03}")).collect::<Vec<_>>());
}
