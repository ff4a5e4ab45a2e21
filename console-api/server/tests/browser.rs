//! The dashboard in a real browser. Screenshots go to `target/tmp/screenshots/`.

use serde_json::json;

use crate::pages::add_hostile_device;
use crate::support::browser::{Browser, ENTER, TAB};
use crate::support::{Console, Device, Storage, bundle, event, finding};

/// Controls with no name for a screen reader.
const UNNAMED: &str = "[...document.querySelectorAll('a, button, summary, select, textarea, input:not([type=hidden])')]
    .filter(e => !(e.textContent.trim() || e.labels?.length || e.getAttribute('aria-label'))).map(e => e.outerHTML)";

#[test]
#[ignore = "needs Chromium: run tests/full"]
fn every_page_fits_the_window_in_light_and_dark_and_runs_nothing() {
    let storage = Storage::sqlite();
    let console = Console::start(&storage, &[]);
    let browser = Browser::start();
    browser.open(&format!("{}/login?token={}", console.base, console.admin));
    browser.see("Enrol the first device");
    assert_eq!(browser.eval("location.search"), "");
    browser.screenshot("empty");
    console.push(&bundle(1_790_000_000_000, "")).json();
    console.push(&bundle(1_790_000_100_000, "mode = \"enforce\"\nenforce = [\"acme.*\"]")).json();
    storage.run(&["demo"]).unwrap();
    let hostile = format!("/devices/{}", add_hostile_device(&console).id);
    let session = console.column("events?event_type=file.read&device_id=demo0000007", "session_id").remove(0);
    let timeline = format!("/events/timeline?device_id=demo0000007&session_id={session}");
    let item = |query: &str| {
        format!("/inventory/items/{}", console.column(&format!("inventory/items?{query}"), "id")[0])
    };
    let [item, hostile_item] = ["q=quick-deploy", "q=script"].map(item);
    let fixed = hookward_server::routes().into_iter().filter(|(method, path)| {
        let is_other = ["/api/", "/assets/", "/healthz", "/metrics", "/login/", "/find?"]
            .iter()
            .any(|other| format!("{path}?").starts_with(other));
        // Pages that need a parameter are named below.
        method == "GET" && !is_other && !path.contains('{') && console.get(path).status == 200
    });
    let mut pages: Vec<_> =
        fixed.map(|(_, path)| (format!("page{}", path.replace('/', "-")), path)).collect();
    assert!(pages.len() >= 13);
    pages.extend(
        [
            ("device", "/devices/demo0000007"),
            ("finding", "/findings/950"),
            ("rule", "/policy/rule?id=acme.canary"),
            ("timeline", &timeline),
            ("changes", "/policy/changes?to=1790000100000"),
            ("hostile-device", &hostile),
            ("item", &item),
            ("hostile-item", &hostile_item),
            ("hostile-finding", "/findings/961"),
            ("hunt", "/hunts/h-demo"),
            ("hunt-devices", "/hunts/h-demo/devices?state=waiting"),
            ("request", &format!("/requests/{}", console.column("requests?status=pending", "id")[0])),
        ]
        .map(|(name, path)| (name.to_owned(), path.to_owned())),
    );
    for (name, path) in pages {
        browser.open(&format!("{}{path}", console.base));
        assert!(browser.eval("document.title").as_str().unwrap().ends_with("Hookward"), "{path}");
        assert_eq!(browser.eval("document.querySelectorAll('script, img[src=x]').length"), 0, "{path}");
        assert_eq!(browser.eval(UNNAMED), json!([]), "{path}");
        assert_eq!(browser.complaints(), json!([]), "{path}");
        for (width, scheme, background) in
            [(420, "dark", "rgb(17, 20, 23)"), (1360, "light", "rgb(246, 247, 248)")]
        {
            browser.look(width, scheme);
            assert_eq!(browser.eval("getComputedStyle(document.body).backgroundColor"), background);
            assert_eq!(browser.eval("document.documentElement.scrollWidth"), width, "{path}");
            browser.screenshot(&format!("{name}-{scheme}"));
        }
    }
}

#[test]
#[ignore = "needs Chromium: run tests/full"]
fn an_administrator_signs_in_triages_by_keyboard_uploads_a_roster_and_revokes() {
    let storage = Storage::sqlite();
    let console = Console::start(&storage, &[]);
    let browser = Browser::start();
    let devices = ["laptop-1", "laptop-2", "laptop-3"].map(|name| Device::reporting(&console, name));
    devices[0].upload(&[finding("f-1234", json!({}))]);

    browser.open(&format!("{}/devices?q=laptop-2", console.base));
    browser.fill("token", &format!("hwt_guess{ENTER}"));
    browser.see("does not know that token");
    browser.fill("token", &format!("{}{ENTER}", console.admin));
    browser.see("laptop-2");
    assert_eq!(browser.eval("document.querySelectorAll('tbody tr').length"), 1);

    // Past the skip link and the name to the search box, with the id from a deny message.
    browser.press(&format!("{TAB}{TAB}{TAB}f-1234{ENTER}"));
    browser.see("If this should be allowed");
    browser.press(&format!("{TAB}{ENTER}"));
    assert!((0..30).any(|_| {
        browser.press(TAB);
        browser.eval("document.activeElement.name") == "status"
    }));
    browser.press(&format!("r{TAB}Expected{TAB}{ENTER}"));
    browser.see("Last changed by");
    assert_eq!(console.column("findings?status=resolved", "note"), ["Expected"]);

    std::fs::write(
        storage.path("list.csv"),
        "\u{feff}Computer Name;Serial Number\r\nlaptop-1;SN-laptop-1\r\nstray;X9\r\n",
    )
    .unwrap();
    browser.click("Roster");
    browser.fill("file", &storage.path("list.csv"));
    browser.click("Upload");
    browser.see("Nothing has changed yet");
    browser.screenshot("roster-preview");
    browser.click("Use this roster");
    browser.see("1 of 2 machines not in the fleet");

    browser.click("Devices");
    browser.click("laptop-3");
    browser.click("Revoke…");
    browser.click("Revoke");
    browser.see("Reinstate");
    let mut wiped = Device::new(&console, "laptop-3");
    assert_eq!(wiped.enrol().status, 403);
    browser.click("Administration");
    browser.fill("name", &format!("Auditor{ENTER}"));
    browser.see("Copy this token now");
    browser.click("Refused enrolments");
    browser.click("Approve…");
    browser.screenshot("approve");
    browser.click("Approve");
    browser.see("approved");
    wiped.joined();
    browser.click("Overview");
    browser.see("3 of 3 devices");
    browser.screenshot("three-devices");

    browser.click("Sign out");
    browser.see("To make the first token");
}

#[test]
#[ignore = "needs Chromium: run tests/full"]
fn an_operator_picks_a_rosters_column_edits_an_output_and_is_stopped_on_an_old_page() {
    let storage = Storage::sqlite();
    let console = Console::start(&storage, &[]);
    let browser = Browser::start();
    browser.open(storage.run(&["token", "link", "--url", &console.base]).unwrap().trim());
    Device::reporting(&console, "laptop");

    let list = storage.path("list.csv");
    std::fs::write(&list, "Gerätename;Seriennummer\r\nlaptop;SN-laptop\r\nfremd;X9\r\n").unwrap();
    browser.click("Roster");
    browser.fill("file", &list);
    browser.click("Upload");
    browser.see("The file has: Gerätename, Seriennummer");
    browser.screenshot("roster-refused");
    browser.fill("file", &list);
    browser.fill("serial_column", "Seriennummer");
    browser.fill("name_column", "Gerätename");
    browser.click("Upload");
    browser.see("fremd");

    let receiver = crate::support::receiver::Receiver::start(|_| 410);
    let output = json!({"name": "logs", "kind": "otlp", "url": receiver.url, "secret": "hush", "format": "ocsf",
        "min_severity": "high", "queue_limit": 7});
    console.post("/api/v1/outputs", output);
    browser.open(&format!("{}/admin/outputs", console.base));
    browser.click("Edit");
    browser.fill("offline", " ");
    browser.screenshot("output-edit");
    browser.click("Save");
    browser.see("findings, alarms, offline; from high; ocsf format");
    browser.click("Test");
    browser.see("410 Gone");
    assert_eq!(receiver.requests()[0].headers["authorization"], "hush");
    assert_eq!(console.column("outputs", "queue_limit"), ["7"]);
    browser.click("Remove…");
    assert_eq!(browser.eval(QUESTION_IS_IN_VIEW), true);
    browser.click("Remove");
    browser.see("Removed the output logs");

    let enforce = "mode = 'enforce'\nenforce = ['acme.*']";
    console.push(&bundle(10, "")).json();
    let waves = json!([{"percent": 10}, {"percent": 30}, {"percent": 50}]);
    console
        .post(
            "/api/v1/bundles",
            json!({"bundle": bundle(20, enforce), "rollback": bundle(21, ""), "waves": waves}),
        )
        .json();
    browser.click("Policy");
    browser.click("Advance…");
    browser.screenshot("advance");
    console.post("/api/v1/rollout", json!({"step": "advance"})).json();
    browser.click("Advance");
    browser.see("Nothing was done");
    browser.screenshot("advance-refused");
    browser.click("Policy");
    browser.click("Advance…");
    browser.click("Advance");
    crate::support::eventually("it advances", || {
        console.get("/api/v1/rollout").json()["rollout"]["reached"] == 3
    });
    browser.open(&format!("{}/policy/changes?from=20&to=21", console.base));
    browser.see("Weakened: acme.canary will not deny");
    browser.screenshot("weakened");
}

/// Whether the open question lies wholly in the window, with nothing over its button.
const QUESTION_IS_IN_VIEW: &str = "(form => { const box = form.getBoundingClientRect(), button = form.querySelector('button');
    const { x, y, width, height } = button.getBoundingClientRect();
    return box.left >= 0 && box.top >= 0 && box.right <= innerWidth && box.bottom <= innerHeight
        && document.elementFromPoint(x + width / 2, y + height / 2) == button })(document.querySelector('.confirm[open] form'))";

#[test]
#[ignore = "needs Chromium and PostgreSQL: run tests/full"]
fn an_analyst_clears_a_noisy_rule_and_follows_up_a_finding_on_both_databases() {
    let browser = Browser::start();
    for storage in [Storage::sqlite(), Storage::postgres()] {
        let console = Console::start(&storage, &[]);
        console.push(&bundle(5, "console_may_pause = '1h'")).json();
        let device = Device::reporting(&console, "laptop");
        let noise = |number| {
            finding(&format!("noise-{number}"), json!({"severity": if number < 65 { "low" } else { "info" }}))
        };
        device.upload(&(0..130).map(noise).collect::<Vec<_>>());
        let real = |id| finding(id, json!({"event_ids": ["e"], "bundle_serial": 5}));
        device.upload(&[event("e", json!({"command": "touch canary"})), real("older"), real("newer")]);
        let sign_in = format!("{}/login?token={}", console.base, console.admin);
        browser.look(1360, "light");
        browser.open(&sign_in);

        browser.click("Findings");
        browser.click("Severity");
        browser.tick("low");
        browser.tick("info");
        browser.screenshot("filter-menu");
        browser.click("Filter");
        browser.see("130 findings");
        browser.fill("scope", "All");
        browser.fill("note", &format!("Noise{ENTER}"));
        browser.see("Set 130 findings to acknowledged");

        browser.open(&format!("{}/findings?status=open", console.base));
        browser.click("Canary touched");
        browser.see("Why it matched");
        browser.screenshot("finding-workings");
        browser.click("Next");
        browser.see("older");
        browser.fill("note", "Typed before lunch");
        storage.sql("DELETE FROM sessions");
        browser.click("Save");
        browser.see("Nothing was saved");
        browser.in_another_tab(&sign_in);
        browser.reload();
        browser.see("Set finding older to open");
        assert_eq!(console.column("findings?id=older", "note"), ["Typed before lunch"]);

        browser.look(390, "light");
        assert_eq!(browser.eval("document.querySelector('header').offsetHeight < innerHeight / 8"), true);
        browser.click("Pause for this developer…");
        browser.fill("reason", &format!("{}{ENTER}", "too long ".repeat(60)));
        browser.see("one line of up to 500 bytes");
        assert_eq!(browser.eval(QUESTION_IS_IN_VIEW), true);
        browser.screenshot("pause-refused-phone");
        browser.open(&format!("{}/devices/{}", console.base, device.id));
        browser.click("Retire…");
        assert_eq!(browser.eval(QUESTION_IS_IN_VIEW), true);
        browser.click("Retire");
        browser.see("laptop is now retired");
    }
}
