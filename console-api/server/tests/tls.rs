//! The console's own TLS.

use std::fs;
use std::io::Write;
use std::net::TcpStream;
use std::time::Duration;

use reqwest::blocking::Client;
use reqwest::{Certificate, redirect};

use crate::support::{Console, Reply, Storage, eventually};

/// A new chain and key, and a client that trusts them alone.
fn issue() -> (String, String, Client) {
    let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let client = Client::builder()
        .tls_certs_only([Certificate::from_der(issued.cert.der()).unwrap()])
        .no_proxy()
        .redirect(redirect::Policy::none())
        .pool_max_idle_per_host(0)
        .timeout(Duration::from_secs(30));
    (issued.cert.pem(), issued.signing_key.serialize_pem(), client.build().unwrap())
}

#[test]
fn a_renewal_is_picked_up_and_stalled_handshakes_hold_up_nobody() {
    let storage = Storage::sqlite();
    let chain_file = storage.path("chain.pem");
    let key_file = storage.path("key.pem");
    let (chain, key, first) = issue();
    fs::write(&chain_file, format!("\u{feff}{}", chain.replace('\n', "\r\n"))).unwrap();
    fs::write(&key_file, key).unwrap();
    let console = Console::start(&storage, &["--tls-cert", &chain_file, "--tls-key", &key_file]);
    let stall = |_| {
        let mut stream = TcpStream::connect(console.base.strip_prefix("https://").unwrap()).unwrap();
        stream.write_all(b"\x16\x03").map(|()| stream).unwrap()
    };
    let stalled: Vec<_> = (0..20).map(stall).collect();
    let signed_in = Reply::of(first.get(format!("{}/login?token={}", console.base, console.admin)));
    assert!(signed_in.header("set-cookie").ends_with("; Secure"));

    let reaches = |client: &Client| client.get(format!("{}/healthz", console.base)).send().is_ok();
    let (chain, key, second) = issue();
    fs::write(&chain_file, chain).unwrap();
    // Long enough for the console to see a certificate that has no key yet.
    std::thread::sleep(Duration::from_secs(3));
    assert!(reaches(&first) && !reaches(&second));
    fs::write(&key_file, key).unwrap();
    eventually("the new certificate is served", || reaches(&second));
    assert!(!reaches(&first));
    for stream in &stalled {
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        assert!(crate::support::raw::ends(stream));
    }
}

#[test]
fn files_that_cannot_serve_are_named_at_the_start() {
    let storage = Storage::sqlite();
    fs::write(storage.path("chain"), issue().0).unwrap();
    fs::write(storage.path("key"), issue().1).unwrap();
    for (chain, key, cause) in [
        ("chain", "key", "key must be the key of the first certificate"),
        ("key", "key", "key is not a PEM certificate"),
        ("chain", "chain", "chain holds no PEM private key"),
        ("absent", "key", "cannot read"),
    ] {
        let chain = storage.path(chain);
        let key = storage.path(key);
        let said =
            storage.run(&["serve", "--listen", "127.0.0.1:0", "--tls-cert", &chain, "--tls-key", &key]);
        assert!(said.as_ref().is_err_and(|error| error.contains(cause)), "{said:?}");
    }
}

/// Another console stands in for the receiver. Any answer of its shows that its certificate was accepted.
#[test]
fn an_output_behind_a_private_root_is_reached_only_with_the_ca_file() {
    let storage = Storage::sqlite();
    let (chain, key, _) = issue();
    let [chain_file, key_file] = ["chain.pem", "key.pem"].map(|name| storage.path(name));
    fs::write(&chain_file, chain).unwrap();
    fs::write(&key_file, key).unwrap();
    let receiver = Console::start(&storage, &["--tls-cert", &chain_file, "--tls-key", &key_file]);
    let last_error = |options: &[&str]| {
        let storage = Storage::sqlite();
        let console = Console::start(&storage, options);
        console.post(
            "/api/v1/outputs",
            serde_json::json!({"name": "siem", "kind": "otlp", "url": receiver.base}),
        );
        console.post("/api/v1/outputs/siem/test", serde_json::json!({}));
        console.get("/api/v1/outputs").text
    };
    assert!(last_error(&[]).contains("certificate"));
    let trusted = last_error(&["--ca-file", &chain_file]);
    assert!(trusted.contains("404") && !trusted.contains("certificate"), "{trusted}");
}
