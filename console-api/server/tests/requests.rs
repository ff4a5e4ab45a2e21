//! Requests for exceptions: the queue, decisions, alerts, limits, and the exception that recurring ones suggest.

use hookward_policies::{Ruleset, Source};
use hookward_wire::request::{DECISIONS, DEVICE_REQUESTS};
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::form::{ShownForm, between, unescaped};
use crate::support::receiver::Receiver;
use crate::support::{Console, Device, HOSTILE, Reply, Storage, on_both};

on_both!(
    a_decision_is_made_once_and_wakes_the_device_at_another_replica,
    a_request_stays_text_in_pages_exports_and_slack,
    requests_are_limited_for_each_user_and_lapse,
    approvals_that_recur_suggest_an_exception,
);

fn id(number: u32) -> String {
    format!("r-{number:014x}")
}

fn ask(device: &Device, number: u32, user: &str, words: &str) -> Reply {
    let block =
        json!({"rule_id": "acme.canary", "event_type": "command.exec", "subject": format!("touch {words}")});
    let request = json!({
        "id": id(number), "user": user, "reason": format!("Needed: {words}"), "blocks": [block], "longest_seconds": 3600,
        "actions_before": [format!("ls {words}")], "repository": "github.com/acme/shop",
    });
    Reply::of(device.post(DEVICE_REQUESTS).json(&request))
}

fn decide(console: &Console, number: u32, step: &str, how: Value) -> Reply {
    console.post(&format!("/api/v1/requests/{}/{step}", id(number)), how)
}

fn a_decision_is_made_once_and_wakes_the_device_at_another_replica(storage: Storage) {
    let [console, other_replica] = [(); 2].map(|()| Console::start(&storage, &[]));
    let [device, stranger] = ["laptop", "other"].map(|name| Device::reporting(&other_replica, name));
    assert_eq!([1, 1].map(|number| ask(&device, number, "dev", "canary").status), [204, 204]);
    assert_eq!(ask(&stranger, 1, "dev", "canary").refusal(), "409 conflict");
    assert_eq!(console.column("requests", "status"), ["pending"]);
    let decisions = |device: &Device, ticket: &Value| {
        Reply::of(device.post(DECISIONS).json(&json!({"ticket": ticket}))).json()
    };
    assert_eq!(decisions(&stranger, &json!(""))["decisions"], json!([]));
    let ticket = decisions(&device, &json!(""))["ticket"].take();

    let approve = format!("/api/v1/requests/{}/approve", id(1));
    assert_eq!(Reply::of(console.request(Method::POST, &approve, &storage.token("viewer"))).status, 403);
    assert!(decide(&console, 1, "approve", json!({"minutes": 61})).text.contains("60 minutes at most"));
    let woken = std::thread::scope(|scope| {
        let waiting = scope.spawn(|| decisions(&device, &ticket));
        std::thread::sleep(std::time::Duration::from_millis(500));
        decide(&console, 1, "approve", json!({"minutes": 30})).json();
        waiting.join().unwrap()
    });
    assert_eq!(woken["decisions"][0]["status"], "approved");
    assert!((1700..=1800).contains(&woken["decisions"][0]["seconds"].as_u64().unwrap()));

    assert_eq!(decide(&console, 1, "approve", json!({"minutes": 30})).json()["minutes"], 30);
    assert_eq!(decide(&console, 1, "approve", json!({})).refusal(), "409 conflict");
    assert_eq!(decide(&console, 1, "refuse", json!({})).json()["status"], "refused");
    assert_eq!(decide(&console, 1, "approve", json!({"minutes": 30})).refusal(), "409 conflict");
    assert_eq!(console.column("audit?action=request", "action"), ["request.refuse", "request.approve"]);
}

fn a_request_stays_text_in_pages_exports_and_slack(storage: Storage) {
    let console = Console::start(&storage, &["--public-url", "https://console.example.invalid"]);
    let [slack, webhook] = [(); 2].map(|()| Receiver::start(|_| 200));
    for (kind, receiver) in [("slack", &slack), ("webhook", &webhook)] {
        receiver.subscribe(&console, kind);
    }
    let device = Device::reporting(&console, "laptop");
    let words = format!("<!channel> {HOSTILE}");
    assert_eq!(ask(&device, 1, "=dev", &words).status, 204);

    let line = webhook.lines(1).remove(0);
    assert_eq!(
        (&line["rule_id"], &line["request"]["id"]),
        (&json!("hookward.exception_requested"), &json!(id(1)))
    );
    let message = slack.lines(1).remove(0);
    assert!(!message["text"].as_str().unwrap().contains("channel"));
    for part in
        ["Needed: <!channel>", "ls <!channel>", "github.com/acme/shop", &format!("/requests/{}", id(1))]
    {
        assert!(message["blocks"].to_string().contains(part), "{part}: {message}");
    }

    let page = console.get(&format!("/requests/{}", id(1)));
    let refused = ShownForm::on(&page, "Refuse").send(&console, &[("note", &"x".repeat(501))]);
    refused.says("A note has at most 500 characters");
    let done = ShownForm::on(&page, "Approve once").send(&console, &[("note", HOSTILE)]);
    done.says("Approved the request of =dev once");
    for page in [done, console.get("/requests"), console.get("/history/report"), console.get("/admin/audit")]
    {
        assert!(page.text.contains("&lt;script&gt;") && !page.text.contains("<script>"));
    }
    assert!(console.get("/api/v1/requests.csv").text.contains(",'=dev,"));
    assert_eq!(webhook.lines(2)[1]["rule_id"], "hookward.exception_approved");
}

fn requests_are_limited_for_each_user_and_lapse(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let device = Device::reporting(&console, "laptop");
    assert!((0..10).all(|number| ask(&device, number, "dev", "canary").status == 204));
    assert_eq!(ask(&device, 10, "dev", "canary").refusal(), "429 rate_limited");
    assert_eq!(ask(&device, 11, "jo", "other").status, 204);
    assert_eq!(ask(&device, 12, "jo", &"x".repeat(500)).refusal(), "400 invalid");
    console.get("/").says("Waiting for a decision: 11 requests");

    storage.sql("UPDATE requests SET at = at - 4 * 86400000 WHERE username = 'dev'");
    assert_eq!(console.column("requests?status=pending&status=approved", "user"), ["jo"]);
    assert_eq!(console.column("requests?status=expired&q=CANARY", "status"), ["expired"; 10]);
    assert_eq!(decide(&console, 0, "approve", json!({})).refusal(), "409 conflict");
}

fn approvals_that_recur_suggest_an_exception(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let device = Device::reporting(&console, "laptop");
    for (number, user) in [(1, "dev"), (2, "jo"), (3, "dev")] {
        console.get("/requests").does_not_say("Approved again and again");
        ask(&device, number, user, "it's");
        decide(&console, number, "approve", json!({})).json();
    }
    console.get("/requests").says("Approved again and again");
    let page = console.get(&format!("/requests/{}", id(3)));
    let exception = unescaped(between(&page.text, "id=\"exception\">", "</pre>"));
    assert!(
        exception.contains(r#"users = ["dev", "jo"]"#) && exception.contains("touch it's"),
        "{exception}"
    );
    let rule = "id: acme.canary\nversion: '1'\ntitle: Canary\nseverity: low\nexpr: event.command != ''\n";
    Ruleset::load(&Source::of([("policy.toml", exception.as_str()), ("rules/canary.yaml", rule)])).unwrap();
}
