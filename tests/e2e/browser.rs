//! An analyst's jobs in a real browser, on both databases, with a real daemon behind every record.

#[allow(dead_code, reason = "the console's own tests use the rest")]
#[path = "../../console-api/server/tests/support/browser.rs"]
mod chromium;
#[path = "../../console-api/server/tests/support/postgres.rs"]
mod postgres;

use serde_json::json;

use self::chromium::{Browser, ENTER};
use crate::rig::*;

#[test]
#[ignore = "needs Chromium and PostgreSQL: run tests/full"]
fn an_analyst_approves_a_request_triages_and_hunts_down_a_session() {
    let browser = Browser::start();
    let cluster = postgres::Cluster::start("-c fsync=off");
    for storage in [["--data", "data"], ["--database-url", &cluster.database()]] {
        let console = Console::on(&storage);
        let key = console.keygen("key");
        console.publish(
            &format!("{ENFORCE}console_may_approve = ['test.*']\nconsole_may_hunt = true"),
            &["--key", "key"],
        );
        let device = Device::new();
        console.configure(&device, &console.url, &[&key], "owner = 'Jo Park'");
        device.ok(&["sync"]);
        let _daemon = device.daemon();
        browser.look(1360, "light");
        browser.open(&format!("{}/login?token={}", console.url, console.admin_token));

        approve_a_request(&browser, &device);
        triage_by_owner(&browser, &console, &device);
        hunt_and_fetch(&browser, &device);
    }
}

fn approve_a_request(browser: &Browser, device: &Device) {
    assert!(!device.denies("cat plans/merger.txt") && device.denies("touch forbidden"));
    device.ok(&["request", "--reason", "The <b>release</b> needs it"]);
    browser.reload();
    browser.click("1 request");
    browser.click("The <b>release</b> needs it");
    browser.see("cat plans/merger.txt");
    browser.screenshot("request-pending");
    browser.click("Approve once…");
    browser.fill("note", &format!("Go ahead{ENTER}"));
    browser.see("Approved the request of");
    eventually("the developer is told", || device.ok(&["why"]).contains("Their note: Go ahead"));
    assert!(!device.denies("touch forbidden") && !device.denies("echo afterwards"));
}

fn triage_by_owner(browser: &Browser, console: &Console, device: &Device) {
    device.ok(&["sync"]);
    browser.click("Findings");
    browser.fill("q", &format!("jo park{ENTER}"));
    browser.see("2 findings");
    browser.fill("scope", "All");
    browser.fill("note", &format!("Approved{ENTER}"));
    browser.see("Set 2 findings to acknowledged");
    assert_eq!(console.list("findings?status=open"), [] as [serde_json::Value; 0]);
    browser.click("The forbidden file");
    browser.see("echo afterwards");
    browser.screenshot("finding-of-a-daemon");
}

fn hunt_and_fetch(browser: &Browser, device: &Device) {
    for command in ["git status", "head /project/plans/merger.txt", "git commit -m 'Add notes'"] {
        device.call(tool_call("quiet", command, "Bash", json!({"command": command})).to_string());
    }
    let reload_until = |words: &str| {
        eventually(words, || {
            browser.reload();
            browser.eval("document.body.innerText").as_str().unwrap().contains(words)
        });
    };
    browser.click("Hunts");
    browser.fill("path", "plans/merger.txt");
    browser.fill("expr", &format!("event.nope{ENTER}"));
    browser.see("The expression is wrong");
    assert_eq!(browser.eval("document.querySelector('[name=path]').value"), "plans/merger.txt");
    browser.screenshot("hunt-refused");
    browser.eval("document.querySelector('[name=expr]').value = ''");
    browser.click("Start the hunt");
    browser.see("Asked 1 device");
    reload_until("2 actions");
    browser.screenshot("hunt-matches");

    browser.look(390, "light");
    browser.click("Fetch the whole session");
    browser.see("Fetched session");
    reload_until("git commit -m 'Add notes'");
    assert_eq!(browser.eval("document.documentElement.scrollWidth"), 390);
    browser.screenshot("hunt-session-phone");
}
