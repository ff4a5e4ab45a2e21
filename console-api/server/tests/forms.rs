//! Every form keeps what was typed, shows its refusal in place, confirms what it did, and is safe to send twice.

use reqwest::Method;
use serde_json::json;

use crate::support::form::{ShownForm, between};
use crate::support::{Console, Device, Reply, Storage, bundle, finding, on_both};

on_both!(
    a_second_operators_triage_does_not_erase_the_first_unseen,
    bulk_triage_changes_what_was_shown_and_nothing_else,
    a_form_that_is_sent_twice_acts_once,
    a_roster_is_previewed_and_can_be_undone,
);

fn a_second_operators_triage_does_not_erase_the_first_unseen(storage: Storage) {
    let console = Console::start(&storage, &[]);
    Device::reporting(&console, "laptop").upload(&[finding("f", json!({}))]);
    let [first, second] = [(); 2].map(|()| ShownForm::on(&console.get("/findings/1"), "Save"));
    first.send(&console, &[("status", "resolved"), ("note", "Rotated")]).says("Set finding f to resolved.");

    let typed = [("status", "false_positive"), ("note", "A <test> key")];
    let refused = second.send(&console, &typed);
    assert_eq!(refused.status, 409);
    refused.says("with the note \"Rotated\"").says("Note A <test> key");
    assert!(refused.text.contains("value=\"false_positive\" selected"));
    assert_eq!(console.column("findings", "note"), ["Rotated"]);

    let long = "x".repeat(2001);
    let again = ShownForm::on(&refused, "Save");
    again.send(&console, &[("status", "open"), ("note", &long)]).says("this has 2001").says(&long);
    again.send(&console, &typed).says("to false positive");
}

fn bulk_triage_changes_what_was_shown_and_nothing_else(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let device = Device::reporting(&console, "laptop");
    device.upload(&(0..130).map(|number| finding(&format!("noisy-{number}"), json!({}))).collect::<Vec<_>>());
    device.upload(&[finding("other", json!({"rule_id": "acme.other"}))]);
    console.post("/api/v1/findings/1/triage", json!({"status": "resolved", "note": "Real"})).json();

    let page = console.get("/findings?rule_id=acme.canary");
    let form = ShownForm::on(&page, "Apply");
    let boxes = page.text.split("name=\"finding\"").skip(1);
    let boxes: Vec<_> = boxes.map(|rest| between(rest, "value=\"", "\"")).collect();
    form.send(&console, &[("scope", "ticked"), ("status", "resolved")]).says("Tick at least one");
    let taken = boxes[0].split('.').next().unwrap();
    console.post(&format!("/api/v1/findings/{taken}/triage"), json!({"status": "acknowledged"})).json();
    form.send(
        &console,
        &[("scope", "ticked"), ("status", "resolved"), ("finding", boxes[0]), ("finding", boxes[1])],
    )
    .says("Set 1 finding to resolved. Left 1 alone");

    device.upload(&[finding("unseen", json!({}))]);
    form.send(&console, &[("scope", "matching"), ("status", "false_positive"), ("note", "Noise")])
        .says("Set 127 findings");
    assert_eq!(console.column("findings?status=open", "id"), ["unseen", "other"]);
    assert_eq!(console.column("findings?id=noisy-0", "note"), ["Real"]);
    assert_eq!(console.all("audit?target=noisy-77").len(), 1);

    let reopen =
        |query: &str| console.post(&format!("/api/v1/findings/triage?{query}"), json!({"status": "open"}));
    assert_eq!(reopen("rule=acme.other").refusal(), "400 invalid");
    assert_eq!(reopen("status=false_positive").json()["changed"], 127);
    assert_eq!(console.column("findings?id=noisy-77", "note"), ["Noise"]);
}

fn a_form_that_is_sent_twice_acts_once(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let page = console.get("/admin/tokens");
    page.says("the last administrator's token");
    let form = ShownForm::on(&page, "Make a token");
    let typed = [("name", "Second"), ("role", "admin"), ("expires_days", "9")];
    let replies = std::thread::scope(|scope| {
        [(); 2].map(|()| scope.spawn(|| form.send(&console, &typed))).map(|sent| sent.join().unwrap())
    });
    assert_eq!(replies.iter().filter(|reply| reply.text.contains("hwt_")).count(), 1);
    form.send(&console, &typed)
        .says("has made its token already")
        .does_not_say("the last administrator's token");
    assert_eq!(console.all("tokens").len(), 3);

    console.push(&bundle(5, "console_may_pause = '1h'")).json();
    Device::reporting(&console, "laptop").upload(&[finding("f", json!({}))]);
    let pause = ShownForm::on(&console.get("/findings/1"), "Pause for everyone");
    let refused = pause.send(&console, &[("minutes", "61"), ("reason", "Release night")]);
    assert!(
        refused.text.contains("value=\"Release night\"")
            && refused.text.matches("<details class=\"confirm\" open").count() == 1
    );
    let paused = pause.send(&console, &[("minutes", "5")]);
    let end = ShownForm::on(paused.says("Paused acme.canary for"), "End now");
    for _ in 0..2 {
        end.send(&console, &[]).says("Ended the pause");
    }
    pause.send(&console, &[("minutes", "5")]).does_not_say("Paused rules");
}

fn a_roster_is_previewed_and_can_be_undone(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let request = |path| console.request(Method::POST, path, &console.admin);
    Reply::of(request("/api/v1/roster").body("name,serial\nold,A1\nkept,B2\n")).json();
    let body = "--b\r\nContent-Disposition: form-data; name=\"file\"\r\n\r\nname,serial\nrenamed,B2\nnew,C3\nnewer,D4\n\r\n--b--\r\n";
    let uploaded =
        Reply::of(request("/roster").header("content-type", "multipart/form-data; boundary=b").body(body));
    let preview = console.get(uploaded.header("location"));
    preview.says("New 2 C3 new D4 newer No longer listed 1 A1 old Another name or owner 1 B2 renamed");
    assert_eq!(console.column("roster", "name"), ["old", "kept"]);

    let stale_undo = ShownForm::on(&preview, "Undo");
    let replaced = ShownForm::on(&preview, "Use this roster").send(&console, &[]);
    replaced.says("The roster now has 3 machines");
    stale_undo.send(&console, &[]).says("has changed since you looked");
    let undo = ShownForm::on(&replaced, "Undo");
    for _ in 0..2 {
        undo.send(&console, &[]).says("The earlier roster is back");
        assert_eq!(console.column("roster", "name"), ["old", "kept"]);
    }
}

#[test]
fn sign_outs_and_refused_sign_ins_are_audited_and_a_late_form_is_not_dropped_in_silence() {
    let console = Console::start(&Storage::sqlite(), &[]);
    let sign_in =
        |token: &str| Reply::of(console.request(Method::POST, "/login", "").form(&[("token", token)]));
    assert_eq!(sign_in("hwt_wrong").status, 401);
    let signed_in = sign_in(&console.admin);
    let cookie = signed_in.header("set-cookie").split(';').next().unwrap();
    let post = |path| {
        Reply::of(
            console.request(Method::POST, path, "").header("cookie", cookie).form(&[("role", "viewer")]),
        )
    };
    post("/logout");
    post("/admin/tokens").says("Nothing was saved");
    assert_eq!(
        console.column("audit?action=SESSION", "action"),
        ["session.close", "session.open", "session.refuse"]
    );
    assert_eq!(console.column("audit?actor=unknown&last_day=2200-01-01", "target"), ["127.0.0.1"]);
    assert!(console.all("audit?last_day=2001-01-01").is_empty());
}
