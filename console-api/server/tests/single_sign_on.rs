//! Signing in through a real OpenID Connect provider, `oidc-provider`, on loopback.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use reqwest::Method;

use crate::support::{Api, Console, PEERS, Reply, Storage};

/// Never asked for: the tests take the callback to a replica themselves, as a load balancer would.
const PUBLIC: &str = "https://console.example.invalid";

struct Provider {
    child: Child,
    issuer: String,
}

impl Provider {
    fn start(groups_in: &str) -> Self {
        let mut child = Command::new("node")
            .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/peers/provider.mjs"))
            .args([PEERS, &format!("{PUBLIC}/login/oidc/callback"), groups_in])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut said = BufReader::new(child.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let issuer = said.find(|line| line.starts_with("http://"));
        Self { child, issuer: issuer.expect("no provider: run tests/setup/console-peers") }
    }

    fn console(&self, storage: &Storage, secret: &str) -> Console {
        self.console_with(storage, secret, &[])
    }

    fn console_with(&self, storage: &Storage, secret: &str, more: &[&str]) -> Console {
        let options = [
            ["--public-url", PUBLIC],
            ["--oidc-issuer", &self.issuer],
            ["--oidc-client-id", "console"],
            ["--oidc-client-secret", secret],
            ["--oidc-scopes", "email,groups"],
            ["--oidc-role", "viewer=staff"],
            ["--oidc-role", "admin=cn=security"],
        ];
        Console::start(storage, &[options.as_flattened(), more].concat())
    }
}

impl Drop for Provider {
    fn drop(&mut self) {
        // Waiting closes its standard input.
        self.child.wait().unwrap();
    }
}

/// A browser's cookies.
#[derive(Clone, Default)]
struct Visitor(BTreeMap<String, String>);

impl Visitor {
    fn get(&mut self, site: &Api, path: &str) -> Reply {
        let cookies: Vec<_> = self.0.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let reply = Reply::of(site.request(Method::GET, path, "").header("cookie", cookies.join("; ")));
        for line in reply.headers.get_all("set-cookie") {
            let (name, value) = line.to_str().unwrap().split(';').next().unwrap().split_once('=').unwrap();
            self.0.insert(name.to_owned(), value.to_owned());
        }
        reply
    }

    /// Goes to the provider as `account`, and gives the path that it sends the browser back to.
    fn visit(&mut self, console: &Api, provider: &Provider, account: &str) -> String {
        let site = Api { base: provider.issuer.clone(), ..console.clone() };
        let mut reply = self.get(console, "/login/oidc?next=/findings");
        loop {
            assert_eq!(reply.status, 303, "{}", reply.text);
            let path = reply.header("location").trim_start_matches(&provider.issuer).to_owned();
            reply = match path.strip_prefix(PUBLIC) {
                Some(callback) => return callback.to_owned(),
                None if path.starts_with("/interaction/") => self.get(&site, &format!("{path}?as={account}")),
                None => self.get(&site, &path),
            };
        }
    }

    /// The statuses of a viewer's page and an administrator's.
    fn admitted(&mut self, console: &Api) -> [u16; 2] {
        ["/findings", "/admin/tokens"].map(|page| self.get(console, page).status)
    }
}

#[test]
#[ignore = "needs oidc-provider: run tests/full"]
fn groups_give_roles_on_any_replica() {
    for groups_in in ["id_token", "userinfo"] {
        let provider = Provider::start(groups_in);
        let storage = Storage::sqlite();
        let [console, other] = [(); 2].map(|()| provider.console(&storage, "client secret"));
        assert!(Visitor::default().get(&console, "/login").text.contains("href=\"/login/oidc\""));
        for (account, status, admitted) in [
            ("reader,staff", 303, [200, 403]),
            ("chief,staff,cn=security", 303, [200, 200]),
            ("guest,Staff,staffing", 403, [303, 303]),
            ("", 403, [303, 303]),
        ] {
            let mut visitor = Visitor::default();
            let callback = visitor.visit(&console, &provider, account);
            let reply = visitor.get(&other, &callback);
            assert_eq!(reply.status, status, "{groups_in} {account}: {}", reply.text);
            assert_eq!(reply.header("location"), if status == 303 { "/findings" } else { "" });
            assert_eq!(visitor.admitted(&console), admitted, "{account}");
        }
        assert_eq!(
            console.column("audit?action=sso.accept", "actor"),
            ["chief@example.com (SSO)", "reader@example.com (SSO)"]
        );
        assert_eq!(console.column("audit?action=sso.refuse", "actor"), ["guest@example.com (SSO)"]);
    }
}

#[test]
#[ignore = "needs oidc-provider: run tests/full"]
fn a_code_serves_once_and_only_the_browser_that_asked() {
    let provider = Provider::start("id_token");
    let storage = Storage::sqlite();
    let console = provider.console(&storage, "client secret");
    let mut owner = Visitor::default();
    let mut other = Visitor::default();
    let callback = owner.visit(&console, &provider, "chief,cn=security");
    assert_eq!(other.get(&console, &callback).status, 400);
    let own_callback = other.visit(&console, &provider, "reader,staff");
    assert_eq!(other.get(&console, &callback).status, 400);
    let code = |path: &str| path.split(['?', '&']).find(|pair| pair.starts_with("code=")).unwrap().to_owned();
    assert_eq!(
        other.get(&console, &own_callback.replace(&code(&own_callback), &code(&callback))).status,
        502
    );

    let wrong_secret = provider.console(&storage, "another secret");
    assert_eq!(other.get(&wrong_secret, &own_callback).status, 502);
    let mut copy = other.clone();
    assert_eq!(other.get(&console, &own_callback).status, 303);
    assert_eq!(copy.get(&console, &own_callback).status, 502);
    assert_eq!(copy.admitted(&console), [303, 303]);
}

#[test]
#[ignore = "needs oidc-provider: run tests/full"]
fn an_email_address_gives_a_role_only_if_it_is_verified() {
    for claims_in in ["id_token", "userinfo"] {
        let provider = Provider::start(claims_in);
        let by_email = ["--oidc-groups-claim", "email", "--oidc-role", "admin=chief@example.com"];
        let storage = Storage::sqlite();
        let console = provider.console_with(&storage, "client secret", &by_email);
        for (account, status) in [("chief,unverified", 403), ("chief", 403), ("chief,verified", 303)] {
            let mut visitor = Visitor::default();
            let callback = visitor.visit(&console, &provider, account);
            let reply = visitor.get(&console, &callback);
            assert_eq!(reply.status, status, "{claims_in} {account}: {}", reply.text);
            assert_eq!(reply.text.contains("is verified"), status == 403);
        }
    }
}

#[test]
#[ignore = "needs oidc-provider: run tests/full"]
fn claims_in_other_forms_sign_in_and_groups_that_were_left_out_are_explained() {
    let provider = Provider::start("id_token");
    let storage = Storage::sqlite();
    let console = provider.console(&storage, "client secret");
    for (account, status, words) in
        [("reader,staff,as-text", 303, ""), ("reader,staff,too-many", 403, "too many groups")]
    {
        let mut visitor = Visitor::default();
        let callback = visitor.visit(&console, &provider, account);
        let reply = visitor.get(&console, &callback);
        assert!(
            reply.status == status && reply.text.contains(words),
            "{account}: {} {}",
            reply.status,
            reply.text
        );
    }
}

#[test]
#[ignore = "needs oidc-provider: run tests/full"]
fn made_up_codes_are_limited_and_a_real_one_from_the_same_address_signs_in() {
    let provider = Provider::start("id_token");
    let storage = Storage::sqlite();
    let console = provider.console(&storage, "client secret");
    let mut visitor = Visitor::default();
    let callback = visitor.visit(&console, &provider, "reader,staff");
    let made_up = callback.replace("code=", "code=x");
    assert!((0..100).any(|_| visitor.get(&console, &made_up).status == 429));
    assert_eq!(visitor.get(&console, &callback).status, 303);
}

#[test]
fn a_provider_that_is_down_is_not_asked_for_each_visitor() {
    let provider = crate::support::receiver::Receiver::start(|_| 500);
    let options = [
        "--public-url",
        PUBLIC,
        "--oidc-issuer",
        &provider.url,
        "--oidc-client-id",
        "c",
        "--oidc-role",
        "admin=a",
    ];
    let console = Console::start(&Storage::sqlite(), &options);
    for _ in 0..50 {
        assert_eq!(Visitor::default().get(&console, "/login/oidc").status, 502);
    }
    assert!((1..10).contains(&provider.requests().len()));
}

#[test]
fn half_a_set_up_is_refused_at_the_start() {
    for (options, cause) in [
        (["--oidc-issuer", PUBLIC], "--oidc-role"),
        (["--oidc-issuer", "http://id.example.invalid"], "https://"),
        (["--oidc-role", "enroll=staff"], "viewer=GROUP"),
    ] {
        let said = Storage::sqlite().run(&[&["serve", "--listen", "127.0.0.1:0"][..], &options].concat());
        assert!(said.as_ref().is_err_and(|error| error.contains(cause)), "{said:?}");
    }
}
