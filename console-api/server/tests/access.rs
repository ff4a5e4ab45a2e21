//! Tokens, sessions, and every route against every kind of caller.

use reqwest::Method;
use serde_json::json;

use crate::support::{Api, Console, Device, Reply, Storage, on_both};

on_both!(
    every_route_admits_its_callers_and_no_others,
    a_revoked_or_expired_token_stops_working_and_ends_its_sessions,
    every_change_is_audited_and_no_secret_is_listed,
);

/// Who may call a route, worked out from its address alone. A new route is a viewer's to read and an
/// operator's to change unless it is named here.
fn admitted(method: &Method, path: &str) -> &'static [&'static str] {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| path.starts_with(prefix));
    if starts(&["/healthz", "/api/v1/openapi.json", "/assets/", "/login", "/logout"]) {
        &["anyone"]
    } else if path == "/api/v1/device/enroll" {
        &["enroll"]
    } else if starts(&["/api/v1/device/"]) {
        &["device"]
    } else if starts(&["/admin/", "/api/v1/tokens", "/api/v1/audit", "/api/v1/refused-enrolments"])
        || path.starts_with("/api/v1/outputs")
        || path.ends_with("/{id}/actions")
    {
        &["admin"]
    } else if method == Method::GET {
        &["admin", "operator", "viewer"]
    } else {
        &["admin", "operator"]
    }
}

fn every_route_admits_its_callers_and_no_others(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let device = Device::reporting(&console, "good");
    let revoked = Device::reporting(&console, "revoked");
    revoked.act("revoke");
    let mut callers =
        ["admin", "operator", "viewer", "enroll"].map(|role| (role, storage.token(role))).to_vec();
    callers.extend([
        ("device", device.credential.clone()),
        ("revoked device", revoked.credential.clone()),
        ("device's id with another secret", format!("hwd_{}_guess", device.id)),
        ("unknown token", "hwt_guess".to_owned()),
        ("nobody", String::new()),
    ]);
    let routes = hookward_server::routes();
    assert!(routes.len() > 60);
    for (method, path) in routes {
        let expected = admitted(&method, &path);
        if expected == ["anyone"] && method != Method::GET {
            continue;
        }
        let address: Vec<_> =
            path.split('/').map(|part| if part.starts_with('{') { "1" } else { part }).collect();
        let body = if path.ends_with("/enroll") {
            json!({"secret": "a secret of some length"})
        } else {
            json!(device.heartbeat)
        };
        for (who, token) in &callers {
            let request = console.request(method.clone(), &address.join("/"), token);
            let reply = Reply::of(if method == Method::GET { request } else { request.json(&body) });
            let is_refused =
                matches!(reply.status, 401 | 403) || reply.header("location").starts_with("/login");
            let may = expected.contains(who) || expected == ["anyone"];
            assert_eq!(!is_refused, may, "{method} {path} as {who}: {} {}", reply.status, reply.text);
            assert!(reply.status < 500, "{method} {path} as {who}: {}", reply.text);
        }
    }
}

fn sign_in(api: &Api, query: &str) -> Reply {
    Reply::of(api.request(Method::GET, &format!("/login?{query}"), ""))
}

fn cookie(api: &Api, token: &str) -> String {
    sign_in(api, &format!("token={token}")).header("set-cookie").split(';').next().unwrap().to_owned()
}

fn overview_status(api: &Api, cookie: &str) -> u16 {
    Reply::of(api.request(Method::GET, "/", "").header("cookie", cookie)).status
}

fn a_revoked_or_expired_token_stops_working_and_ends_its_sessions(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let other_replica = Console::start(&storage, &[]);
    let made = console.post("/api/v1/tokens", json!({"name": "reader", "role": "viewer"})).json();
    let token = made["token"].as_str().unwrap();
    assert!(token.starts_with("hwt_"));
    let session = cookie(&console, token);
    assert_eq!(overview_status(&other_replica, &session), 200);

    storage.run(&["token", "revoke", made["id"].as_str().unwrap()]).unwrap();
    assert_eq!(
        Reply::of(console.request(Method::GET, "/api/v1/devices", token)).refusal(),
        "401 lapsed_token"
    );
    assert_eq!(overview_status(&other_replica, &session), 303);

    storage.sql("UPDATE tokens SET expires_at = 1");
    assert!(console.get("/api/v1/devices").text.contains("is expired"));
}

fn every_change_is_audited_and_no_secret_is_listed(storage: Storage) {
    let console = Console::start(&storage, &[]);
    let device = Device::reporting(&console, "laptop");
    device.upload(&[crate::support::finding("f", json!({}))]);
    console.push(&crate::support::bundle(5, "")).json();
    console.post("/api/v1/findings/1/triage", json!({"status": "resolved"})).json();
    Reply::of(console.request(Method::POST, "/api/v1/roster", &console.admin).body("serial\nA1\n")).json();
    device.act("revoke");
    assert_eq!(
        console.column("audit?limit=2", "action"),
        ["device.revoke", "roster.replace", "finding.triage", "bundle.push", "token.create", "token.create"]
    );
    let session = cookie(&console, &console.admin);
    storage.run(&["backup", "--out", &storage.path("copy")]).unwrap();
    let everything = [
        String::from_utf8_lossy(&std::fs::read(storage.path("copy")).unwrap()).into_owned(),
        storage.run(&["token", "list", "--json"]).unwrap(),
        console.get("/api/v1/tokens").text,
    ]
    .concat();
    assert!(everything.contains("laptop"));
    for secret in [&console.admin, &console.enrolment, &device.credential, &device.secret, &session] {
        assert!(!everything.contains(&secret[secret.len() - 20..]), "{secret}");
    }
}

#[test]
fn a_session_is_not_for_other_sites_and_ends_at_sign_out() {
    let console = Console::start(&Storage::sqlite(), &["--public-url", "https://hookward.example.com"]);
    let with_next = |next| sign_in(&console, &format!("token={}&next={next}", console.admin));
    assert_eq!(with_next("/devices%3Fq%3Da").header("location"), "/devices?q=a");
    for elsewhere in
        ["//example.invalid", "/%5Cexample.invalid", "https://example.invalid", "/%09/example.invalid"]
    {
        assert_eq!(with_next(elsewhere).header("location"), "/");
    }
    assert!(with_next("/").header("set-cookie").ends_with("HttpOnly; SameSite=Lax; Secure"));
    assert_eq!(sign_in(&console, &format!("token={}", console.enrolment)).status, 403);

    let session = cookie(&console, &console.admin);
    let post = |path, (name, value)| {
        let request = console.request(Method::POST, path, "").header("cookie", &session).header(name, value);
        Reply::of(request.form(&[("role", "admin")])).status
    };
    assert_eq!(post("/admin/tokens", ("sec-fetch-site", "same-site")), 403);
    assert_eq!(post("/admin/tokens", ("origin", "https://example.invalid")), 403);
    assert_eq!(post("/admin/tokens", ("origin", &console.base)), 200);
    post("/logout", ("sec-fetch-site", "same-origin"));
    assert_eq!(overview_status(&console, &session), 303);
}
