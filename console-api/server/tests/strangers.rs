//! What a caller without a valid credential can make the console do.

use hookward_wire::device::{ENROLL, HEARTBEAT};
use reqwest::Method;
use serde_json::json;

use crate::support::{Api, Console, Device, Reply, Storage, on_both, raw};

on_both!(
    refused_enrolments_are_limited_and_few_are_kept_while_real_ones_go_on,
    a_sign_in_link_works_once_and_briefly,
);

#[test]
fn every_route_refuses_a_stranger_before_the_body_has_come() {
    let console = Console::start(&Storage::sqlite(), &[]);
    let device = Device::reporting(&console, "laptop");
    let made_up = [format!("hwd_{}_guess", device.id), "hwt_guess".to_owned(), String::new()];
    for (method, path) in hookward_server::routes() {
        if method != Method::POST {
            continue;
        }
        let address = path.replace(['{', '}'], "");
        for token in &made_up {
            // The two open routes must read a form, but only a small one.
            let expected: &[u16] = if path.starts_with("/log") { &[413] } else { &[401, 303] };
            let status = raw::status(&raw::send(&console, raw::post_head(&address, token, 20_000)));
            assert!(expected.contains(&status), "{path} with `{token}`: {status}");
        }
    }
    assert_eq!(raw::status(&raw::send(&console, raw::post_head(ENROLL, "hwt_guess", 100))), 401);
}

#[test]
fn a_device_that_is_refused_unread_still_learns_to_enrol_again() {
    let console = Console::start(&Storage::sqlite(), &[]);
    let mut forgotten = Device { credential: "hwd_0123_4567".into(), ..Device::new(&console, "laptop") };
    forgotten.heartbeat.errors = vec!["x".repeat(900_000)];
    for _ in 0..20 {
        assert_eq!(forgotten.send_heartbeat().refusal(), "401 unknown_device");
    }
    let mut refusals = (0..5000).map(|_| Reply::of(forgotten.post(HEARTBEAT).body("{}")).refusal());
    assert!(refusals.any(|refusal| refusal == "429 unknown_device"));
    forgotten.joined();
}

fn refused_enrolments_are_limited_and_few_are_kept_while_real_ones_go_on(storage: Storage) {
    let console = Console::start(&storage, &["--behind-proxy"]);
    let revoked = Device::reporting(&console, "lost");
    revoked.act("revoke");
    assert_eq!(Device::new(&console, "lost").enrol().refusal(), "403 needs_approval");
    let try_from = |forwarded_for: &str| {
        let request = console.request(Method::POST, ENROLL, "hwt_nonsense");
        let body = json!({"secret": format!("{:032x}", fastrand::u128(..))});
        Reply::of(request.header("x-forwarded-for", forwarded_for).json(&body))
    };

    // What the client itself puts in the header changes nothing.
    let replies: Vec<_> = (0..100).map(|number| try_from(&format!("192.0.2.{number}, 127.0.0.1"))).collect();
    let limited: Vec<_> = replies.iter().filter(|reply| reply.status == 429).collect();
    assert!(limited.len() > 60 && limited[0].text.contains("does not know that token"));
    assert_ne!(limited[0].header("retry-after"), "");
    assert_eq!(console.all("refused-enrolments").len(), 1 + replies.len() - limited.len());

    // The same address enrols a fleet, with a token that this replica has not seen before.
    let office = Api { enrolment: storage.token("enroll"), ..console.clone() };
    std::thread::scope(|scope| {
        for number in 0..60 {
            let office = &office;
            scope.spawn(move || Device::reporting(office, &format!("laptop-{number}")));
        }
    });

    for number in 0..120 {
        assert_eq!(try_from(&format!("192.0.2.{number}")).status, 401);
    }
    let codes = console.column("refused-enrolments", "code");
    assert!(codes.len() == 101 && codes.contains(&"needs_approval".to_owned()), "{}", codes.len());
}

#[test]
fn wrong_tokens_are_limited_and_a_right_one_from_the_same_address_signs_in() {
    let storage = Storage::sqlite();
    let console = Console::start(&storage, &[]);
    let sign_in = |token: &str, claimed_address: String| {
        let request = console.request(Method::POST, "/login", "").header("x-forwarded-for", claimed_address);
        Reply::of(request.form(&[("token", token)])).status
    };
    assert!((0..100).any(|number| sign_in("hwt_guess", format!("192.0.2.{number}")) == 429));
    assert_eq!(sign_in(&console.admin, String::new()), 303);

    let ask = |token: &str| Reply::of(console.request(Method::GET, "/api/v1/devices", token)).status;
    assert!((0..5000).any(|number| ask(&format!("hwt_{number}")) == 429));
    assert_eq!(ask(&storage.token("viewer")), 200);
    assert_eq!(console.column("audit?action=session.open", "action").len(), 1);
}

fn a_sign_in_link_works_once_and_briefly(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let link = || {
        let link = storage.run(&["token", "link", "--url", &console.base, "--role", "viewer"]).unwrap();
        link.trim().strip_prefix(&console.base).unwrap().to_owned()
    };
    let open = |path: &str| Reply::of(console.request(Method::GET, path, ""));
    let first = link();
    let token = first.split_once("token=").unwrap().1;
    assert_eq!(Reply::of(console.request(Method::GET, "/api/v1/devices", token)).status, 401);
    let cookie = open(&first).header("set-cookie").split(';').next().unwrap().to_owned();
    let status = |page| Reply::of(console.request(Method::GET, page, "").header("cookie", &cookie)).status;
    assert_eq!([status("/"), status("/admin/tokens")], [200, 403]);
    let again = open(&first);
    assert!(
        again.status == 401 && again.text.contains("works once") && again.header("set-cookie").is_empty()
    );

    let second = link();
    storage.sql("UPDATE sign_in_links SET expires_at = expires_at - 600001");
    assert_eq!(open(&second).status, 401);
}
