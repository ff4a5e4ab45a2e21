//! The dashboard's figures, labels and searches mean what they seem to.

use hookward_events::time::{self, DAY, MINUTE};
use hookward_events::{Coverage, CoverageState, Event, EventType, Os, Verdict};
use hookward_policies::bundle::{self, SecretKey};
use hookward_policies::{Context, Policy, Source};
use hookward_wire::device::McpServer;
use reqwest::Method;
use serde_json::json;

use crate::support::form::{ShownForm, between, unescaped};
use crate::support::{Console, Device, Reply, Storage, bundle, event, finding, on_both};

on_both!(
    devices_are_grouped_and_found_by_all_that_is_true_of_them,
    a_search_reads_all_of_an_action_and_what_it_touches,
    a_rules_figures_follow_the_period_the_groups_and_the_pauses,
    an_unused_rollback_is_labelled_and_not_compared_with,
);

fn devices_are_grouped_and_found_by_all_that_is_true_of_them(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let [mut one, two] = ["one", "two"].map(|name| {
        let mut device = Device::new(&console, name);
        let beat = &mut device.heartbeat;
        beat.machine.groups = vec!["web".into()];
        let reason = format!("The agent ran calls that no hook saw, in session {name}.");
        beat.coverage.push(Coverage {
            user: "jo".into(),
            state: CoverageState::Silent,
            reason,
            ..beat.coverage[0].clone()
        });
        beat.mcp_servers = vec![McpServer {
            name: format!("{name}-nick"),
            target: "npx db-mcp".into(),
            ..McpServer::default()
        }];
        device.joined()
    });
    assert_eq!(console.tallies("problem"), ["one is silent: The agent ran calls that no hook saw.=2"]);
    assert_eq!(console.tallies("mcp_target"), ["npx db-mcp=2"]);
    assert_eq!(
        console.column("inventory?kind=mcp_server&q=NICK&sort=name&limit=1", "name"),
        ["one-nick", "two-nick"]
    );
    assert_eq!(console.column("devices?agent=one&state=active", "hostname"), ["one", "two"]);
    assert!(
        console.get("/api/v1/devices.csv").text.contains("dev | jo,one (dev): active | one (jo): silent")
    );
    Reply::of(
        console
            .request(Method::POST, "/api/v1/roster", &console.admin)
            .body("serial,username\nSN-two,Ada Byron\n"),
    )
    .json();
    assert_eq!(console.column("devices?q=byron", "hostname"), ["two"]);

    one.heartbeat.machine.groups = vec!["data".into()];
    one.send_heartbeat().json();
    two.act("retire");
    assert_eq!(console.column("history?group=web", "hostname"), ["one", "two"]);
    console.get("/roster").says("Ada Byron retired");
    two.act("reinstate");
    console
        .get(&format!("/devices/{}", two.id))
        .says("was active")
        .says("Has stopped reporting. Remedy: If the machine is on");
    assert_eq!(console.column("devices?state=active", "hostname"), ["one"]);
    console.get("/history?since=2027-02-01&until=2027-01-01").says("Swap them").says("First day");
}

fn a_search_reads_all_of_an_action_and_what_it_touches(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let device = Device::reporting(&console, "laptop");
    let command = format!("cd ~/.aws && cat credentials # {} the-end", "x".repeat(3000));
    let action = json!({"command": command, "tool_name": "RunShell", "user": "CORP\\Éva", "repository": "git.example/shop",
        "effects": {"reads": ["~/.aws/credentials"]}});
    let matched = json!({"subject": command, "user": "CORP\\Éva", "event_ids": ["e", "lost", "e"]});
    device.upload(&[event("e", action), finding("f-12ab34", matched)]);
    Device::reporting(&console, "other").upload(&[event("hay", json!({})), finding("hay", json!({}))]);
    let by_device = format!("q={}", device.id);
    for query in
        ["q=.aws/credentials", "q=the-end", "q=runshell", "q=example/shop", "user=éva", "q=ÉVA", &by_device]
    {
        assert_eq!(console.column(&format!("events?{query}"), "id"), ["e"], "{query}");
        assert_eq!(console.column(&format!("findings?{query}"), "id"), ["f-12ab34"], "{query}");
    }
    assert!(console.all("findings?user=nobody").is_empty());
    assert_eq!(console.column("findings?q=finding f-12ab34", "number"), ["1"]);
    assert_eq!(console.get("/find?q=Denied. (finding f-12ab34)").header("location"), "/findings/1");
    let today = &time::format(time::now())[..10];
    assert_eq!(console.all(&format!("findings?last_day={today}")).len(), 2);
    console
        .get("/findings/1")
        .says("Show all 3,039 characters")
        .says("actions that matched are shown")
        .says("Previous")
        .does_not_say("Next");
    console.get("/findings/1?user=éva").does_not_say("Previous");
}

fn a_rules_figures_follow_the_period_the_groups_and_the_pauses(storage: Storage) {
    let console = Console::start(&storage, &[]);
    console.push(&bundle(4, "")).json();
    let [old, new] = ["old", "new"].map(|name| Device::reporting(&console, name));
    let long_ago = json!({"timestamp": time::format(time::now() - 20 * DAY)});
    old.upload(&[finding("a", long_ago.clone())]);
    new.upload(&[finding("b", long_ago)]);
    new.upload(&[finding("c", json!({}))]);
    assert_eq!([7, 30].map(|days| console.column(&format!("rules?days={days}"), "devices")), [["1"], ["2"]]);
    console.get("/findings/3").says("allows no pause").does_not_say("Pause for everyone");

    console
        .push(&bundle(5, "console_may_pause = '1h'\n[groups.web]\nmode = 'enforce'\nenforce = ['acme.*']"))
        .json();
    console.get("/policy").says("monitor deny in web");
    console
        .get("/policy/rule?id=acme.canary")
        .says("expr: event.command.contains")
        .says("7 days 1 1 0 0 0 1 30 days 3 3 0 0 0 2");
    let pause = |device_id: &str| {
        console.post("/api/v1/pauses", json!({"rule_id": "acme.canary", "device_id": device_id}))
    };
    pause(&new.id).json();
    for device in [&old, &new] {
        device.upload(&[finding("let-through", json!({"outcome": "monitored"}))]);
    }
    assert_eq!(console.column("rules", "would_deny"), ["1"]);
    assert_eq!(console.column("findings?outcome=monitored", "paused"), ["true", "false"]);

    let hour = 60 * MINUTE;
    storage.sql(&format!("UPDATE pause_spans SET began = began - {hour}, ended = ended - {hour}; UPDATE bundles SET pushed_at = 0"));
    assert!(pause(&new.id).text.contains("used all the time"));
    let page = console.get("/findings/3");
    page.says("no time to pause it for dev on new");
    ShownForm::on(&page, "Pause for everyone")
        .send(&console, &[("minutes", "30")])
        .says("runs out sooner on new");
}

fn an_unused_rollback_is_labelled_and_not_compared_with(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let enforce = "mode = 'enforce'\nenforce = ['acme.*']";
    console.push(&bundle(10, "")).json();
    let waved =
        json!({"bundle": bundle(20, enforce), "rollback": bundle(21, ""), "waves": [{"percent": 10}]});
    console.post("/api/v1/bundles", waved).json();
    console.get("/policy").says("21 unused rollback");
    console.push(&bundle(30, enforce)).json();
    console.get("/policy/changes?to=30").says("No rule or setting differs");
}

#[test]
fn the_offered_exception_lifts_every_rule_from_that_action_alone_and_the_page_says_why_it_matched() {
    let rule = |id: &str| {
        format!(
            "id: {id}\nversion: '1'\ntitle: T\nseverity: high\nenforce: true\nexpr: event.command.contains('canary') && event.user != 'root'\n"
        )
    };
    let rules = [rule("acme.one"), rule("acme.two")];
    let source = |exceptions: &str| {
        let policy = format!("builtin_rules = false\nmode = 'enforce'\n{exceptions}");
        let test = "rule_id: acme.one\nmatch: [touch a-tested-canary]\n";
        Source::of([
            ("policy.toml", &*policy),
            ("rules/one.yaml", &rules[0]),
            ("rules/two.yaml", &rules[1]),
            ("rules/one_tests.yaml", test),
        ])
    };
    let console = Console::start(&Storage::sqlite(), &[]);
    console.push(&bundle::build(&source(""), &[SecretKey::generate().unwrap()], 5).unwrap()).json();
    console.get("/policy/rule?id=acme.one").says("a-tested-canary");
    let device = Device::reporting(&console, "laptop");
    for (number, command) in
        ["touch canary", "echo \"it's\" \\ é\t\u{202e}\ntouch canary"].into_iter().enumerate()
    {
        let id = number.to_string();
        let blocked = |rule: &str| {
            finding(
                &format!("{rule}{id}"),
                json!({"rule_id": rule, "call_id": id, "event_ids": [id], "bundle_serial": 5}),
            )
        };
        device.upload(&[event(&id, json!({"command": command})), blocked("acme.one"), blocked("acme.two")]);
        let page = console.get(&format!("/findings/{}", 2 * number + 1));
        page.says("Why it matched").says("true event.command.contains(");
        let this_device = hookward_policies::Device { id: device.id.clone(), ..Default::default() };
        let offered = unescaped(between(&page.text, "id=\"exception\">", "</pre>"));
        let policy = Policy::from_source(&source(&offered), &this_device).unwrap();
        let verdict = |command: &str| {
            let event =
                Event { command: command.into(), user: "dev".into(), ..Event::new(EventType::CommandExec) };
            policy.judge(&event, &Context::sample(Os::Linux)).response
        };
        assert_eq!([verdict(command), verdict("rm canary")], [Verdict::Pass, Verdict::Deny], "{offered}");
    }
}

#[test]
fn a_timeline_marks_every_finding_and_a_list_leads_back_a_page() {
    let console = Console::start(&Storage::sqlite(), &[]);
    let device = Device::reporting(&console, "laptop");
    let pair = |number: usize| {
        [
            event(&format!("e{number}"), json!({})),
            finding(&format!("f{number}"), json!({"event_ids": [format!("e{number}")]})),
        ]
    };
    device.upload(&(0..120).flat_map(pair).collect::<Vec<_>>());
    let timeline = console.get(&format!("/events/timeline?device_id={}&session_id=session", device.id));
    assert_eq!(timeline.says("All: 120 findings").text.matches(">matched<").count(), 120);

    let follow = |page: &Reply, way: &str| {
        console.get(&unescaped(between(&page.text, &format!("rel=\"{way}\" href=\""), "\"")))
    };
    let third = follow(&follow(&console.get("/events"), "next"), "next");
    follow(third.says("echo e19 "), "prev").says("echo e69 ").does_not_say("echo e19 ").says("120 events");
}

#[test]
fn the_overview_keeps_warning_of_an_expired_token_and_offers_no_address_that_devices_refuse() {
    let storage = Storage::sqlite();
    let console = Console::start(&storage, &[]);
    let page = Reply::of(console.request(Method::GET, "/", &console.admin).header("host", "console.example"));
    page.says("Devices refuse")
        .says("console_url = \"https://CONSOLE\"")
        .says("hookward rules new")
        .says("package");
    storage.sql(&format!("UPDATE tokens SET expires_at = {} WHERE role = 'enroll'", time::now() - DAY));
    console.get("/").says("and new machines are refused");
    storage.token("enroll");
    console.get("/").does_not_say("The enrolment token");

    storage.sql(&format!("INSERT INTO trend VALUES ({}, 2, 3)", time::now() / DAY - 399));
    console.get("/history/fleet").says("66.6%");
}

#[test]
fn a_rule_of_the_catalog_has_its_text_and_tests_too() {
    let console = Console::start(&Storage::sqlite(), &[]);
    let source = Source::of([("policy.toml", "")]);
    console.push(&bundle::build(&source, &[SecretKey::generate().unwrap()], 5).unwrap()).json();
    console
        .get("/policy/rule?id=tamper.hookward_stop")
        .says("title: Hookward stopped")
        .says("rule_id: tamper.hookward_stop");
}
