//! The connection to a PostgreSQL server that is named as another machine, and reached on loopback.

#![cfg(unix)]

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::{PermissionsExt, chown};

use crate::support::Storage;
use crate::support::postgres::Cluster;

const NAME: &str = "db.example.invalid";

fn listening(settings: &str) -> (Cluster, u16) {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    (Cluster::start_on(port, &format!("-c listen_addresses=127.0.0.1 {settings}")), port)
}

fn connect(host: &str, port: u16, parameters: &str) -> Result<String, String> {
    let url = format!("postgres://hookward:planted@{host}:{port}/postgres?hostaddr=127.0.0.1{parameters}");
    Storage { url: Some(url), ..Storage::sqlite() }.run(&["token", "list"])
}

#[track_caller]
fn assert_refused(result: Result<String, String>, cause: &str) {
    let said = result.unwrap_err();
    assert!(said.contains(cause) && said.contains("sslrootcert") && !said.contains("planted"), "{said}");
}

#[test]
#[ignore = "needs PostgreSQL: run tests/full"]
fn a_database_without_tls_is_used_only_if_the_url_says_so() {
    let (_cluster, port) = listening("");
    assert_refused(connect(NAME, port, ""), "does not support TLS");
    connect(NAME, port, "&sslmode=disable").unwrap();
    connect(NAME, port, "&sslmode=prefer").unwrap();
    connect("localhost", port, "").unwrap();
}

#[test]
#[ignore = "needs PostgreSQL: run tests/full"]
fn the_databases_certificate_must_be_trusted_and_have_its_name() {
    let files = Storage::sqlite();
    let chain = files.path("chain.pem");
    let key = files.path("key.pem");
    let issued = rcgen::generate_simple_self_signed([NAME.to_owned()]).unwrap();
    fs::write(&chain, issued.cert.pem()).unwrap();
    fs::write(&key, issued.signing_key.serialize_pem()).unwrap();
    // PostgreSQL takes only a key that is its own user's alone.
    fs::set_permissions(files.folder.path(), fs::Permissions::from_mode(0o755)).unwrap();
    fs::set_permissions(&key, fs::Permissions::from_mode(0o600)).unwrap();
    if nix::unistd::geteuid().is_root() {
        chown(&key, Some(65534), None).unwrap();
    }
    let (_cluster, port) = listening(&format!("-c ssl=on -c ssl_cert_file={chain} -c ssl_key_file={key}"));
    let trusted = format!("&sslrootcert={chain}");
    assert_refused(connect(NAME, port, ""), "certificate");
    assert_refused(connect("other.example.invalid", port, &trusted), "certificate");
    connect(NAME, port, &trusted).unwrap();
    connect(NAME, port, &format!("&sslmode=verify-full{trusted}")).unwrap();
}
