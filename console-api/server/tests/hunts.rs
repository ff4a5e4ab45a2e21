//! Hunts at the console: who is asked, what is kept of the answers, and the pages.

use hookward_wire::hunt::DEVICE_HUNTS;
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::form::ShownForm;
use crate::support::{Console, Device, HOSTILE, Reply, Storage, bundle, event, on_both};

on_both!(
    each_device_counts_once_and_its_answer_is_bounded,
    only_its_own_device_hears_of_a_fetch,
    the_form_is_offered_only_where_the_policy_allows_and_starts_one_hunt,
);

fn hunting_console(storage: &Storage) -> Console {
    let console = Console::start(storage, &[]);
    console.push(&bundle(5, "console_may_hunt = true")).json();
    console
}

fn start(console: &Console, query: Value) -> String {
    console.post("/api/v1/hunts", json!({"query": query})).json()["id"].as_str().unwrap().to_owned()
}

fn answer(device: &Device, id: &str, answer: Value) {
    assert_eq!(Reply::of(device.post(&format!("{DEVICE_HUNTS}/{id}")).json(&answer)).status, 204);
}

fn counts(console: &Console, id: &str) -> [i64; 6] {
    let hunt = console.get(&format!("/api/v1/hunts/{id}")).json();
    ["devices", "answered", "partial", "refused", "matches", "kept"]
        .map(|count| hunt[count].as_i64().unwrap())
}

fn each_device_counts_once_and_its_answer_is_bounded(storage: Storage) {
    let console = hunting_console(&storage);
    let [greedy, partial, refusing, asleep, retired] =
        ["a", "b", "c", "d", "e"].map(|name| Device::reporting(&console, name));
    retired.act("retire");
    let id = start(&console, json!({"text": "echo"}));
    assert_eq!(greedy.send_heartbeat().json()["hunts"], json!([id]));

    let many: Vec<_> = (0..300).map(|number| event(&number.to_string(), json!({}))).collect();
    answer(&greedy, &id, json!({"events": many}));
    answer(&greedy, &id, json!({"events": many}));
    answer(&partial, &id, json!({"gap": HOSTILE, "events": [7, event("x", json!({"command": HOSTILE}))]}));
    answer(&refusing, &id, json!({"refusal": "No"}));
    answer(&Device::reporting(&console, "newcomer"), &id, json!({}));
    assert_eq!(counts(&console, &id), [5, 3, 1, 1, 301, 101]);
    assert_eq!(
        console.column(&format!("hunt-devices?hunt_id={id}&state=waiting"), "device_id"),
        [asleep.id.as_str()]
    );
    assert_eq!(console.all(&format!("hunt-devices?hunt_id={id}&limit=2")).len(), 5);
    assert_eq!(console.all(&format!("hunt-matches?hunt_id={id}&limit=30")).len(), 101);

    console
        .get(&format!("/hunts/{id}"))
        .says("Only 101 of the matches are here")
        .says("could not search everything");
    for page in ["", "/devices"].map(|end| console.get(&format!("/hunts/{id}{end}"))) {
        assert!(page.text.contains("&lt;script&gt;") && !page.text.contains("<script>"));
    }
    assert!(console.get(&format!("/api/v1/hunt-matches.csv?hunt_id={id}")).text.contains("'=1+1"));

    ShownForm::on(&console.get(&format!("/hunts/{id}")), "End").send(&console, &[]).says("It has ended");
    assert_eq!(asleep.send_heartbeat().json()["hunts"], Value::Null);
    answer(&asleep, &id, json!({"matches": 9}));
    assert_eq!(counts(&console, &id), [5, 3, 1, 1, 301, 101]);
}

fn only_its_own_device_hears_of_a_fetch(storage: Storage) {
    let console = hunting_console(&storage);
    let [own, other] = ["own", "other"].map(|name| Device::reporting(&console, name));
    let id = start(&console, json!({"device_id": own.id, "session_id": "session"}));
    assert_eq!(other.send_heartbeat().json()["hunts"], Value::Null);
    assert_eq!(
        Reply::of(console.request(Method::GET, &format!("{DEVICE_HUNTS}/{id}"), &other.credential)).status,
        404
    );
    answer(&other, &id, json!({"events": [event("forged", json!({}))]}));
    answer(
        &own,
        &id,
        json!({"events": (0..150).rev().map(|number| event(&number.to_string(), json!({}))).collect::<Vec<_>>()}),
    );
    let in_order: Vec<_> = (0..150).map(|number| number.to_string()).collect();
    assert_eq!(console.column(&format!("hunt-matches?hunt_id={id}"), "id"), in_order);
    console.get(&format!("/hunts/{id}")).says("150 events");
}

fn the_form_is_offered_only_where_the_policy_allows_and_starts_one_hunt(storage: Storage) {
    let console = Console::start(&storage, &[]);
    console.get("/hunts").does_not_say("Start the hunt").says("console_may_hunt");
    assert_eq!(console.post("/api/v1/hunts", json!({"query": {"text": "x"}})).refusal(), "400 invalid");
    console.push(&bundle(5, "[groups.pilot]\nconsole_may_hunt = true")).json();
    let form = ShownForm::on(&console.get("/hunts"), "Start the hunt");
    form.send(&console, &[("since", "2027-01-01")]).says("Give a path, a host, a text or an expression");
    for _ in 0..2 {
        form.send(&console, &[("host", "*.example.com")]).says("Asked 0 devices for host *.example.com");
    }
    assert_eq!(console.all("hunts").len(), 1);
}
