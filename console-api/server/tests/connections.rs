//! Every connection ends, and none of them keeps a device out.

use std::io::Write;
use std::time::Duration;

use hookward_wire::device::HEARTBEAT;

use crate::support::{Console, Device, Storage, eventually, raw};

#[test]
fn idle_and_slow_connections_all_end_while_a_devices_stays_open() {
    let console = Console::start(&Storage::sqlite(), &[]);
    let impatient = Console::start(&Storage::sqlite(), &["--idle-seconds", "2"]);
    let beat = |device: &Device| {
        let body = serde_json::to_string(&device.heartbeat).unwrap();
        raw::post_head(HEARTBEAT, &device.credential, body.len()) + &body
    };
    let device = Device::reporting(&console, "laptop");
    let mut kept = raw::send(&console, beat(&device));
    assert_eq!(raw::status(&kept), 200);

    let silent = [
        ("idle", raw::send(&console, "")),
        ("half a head", raw::send(&console, "GET /healthz HTTP/1.1\r\nHo")),
        ("idle after a request", raw::send(&console, "GET /healthz HTTP/1.1\r\nHost: a\r\n\r\n")),
        ("half a sign-in", raw::send(&console, raw::post_head("/login", "", 100))),
        ("half a heartbeat", raw::send(&console, raw::post_head(HEARTBEAT, &device.credential, 100))),
        ("a device's, when idle", raw::send(&impatient, beat(&Device::reporting(&impatient, "laptop")))),
    ];
    let download = format!(
        "GET /metrics HTTP/1.1\r\nAuthorization: Bearer {}\r\n\r\n{}",
        console.admin,
        "GET /api/v1/openapi.json HTTP/1.1\r\n\r\n".repeat(400)
    );
    let dripping = [
        ("a slow head", raw::send(&console, "GET /healthz HTTP/1.1\r\nHost: ")),
        ("a slow body", raw::send(&console, raw::post_head(HEARTBEAT, &device.credential, 100_000))),
        ("a reader that does not read", raw::send(&console, download)),
    ];
    std::thread::scope(|scope| {
        for (what, mut stream) in dripping {
            stream.set_write_timeout(Some(Duration::from_secs(5))).unwrap();
            scope.spawn(move || eventually(what, || stream.write_all(b"a").is_err()));
        }
        for (what, stream) in &silent {
            assert!(raw::ends(stream), "{what}");
        }
    });
    kept.write_all(b"GET /nowhere HTTP/1.1\r\nConnection: close\r\n\r\n").unwrap();
    assert!(std::io::read_to_string(kept).unwrap().contains("404 Not Found"));
}

#[cfg(unix)]
#[test]
fn heartbeats_go_on_at_the_limit_on_open_files() {
    let storage = Storage::sqlite();
    let mut limited = std::process::Command::new("sh");
    limited.args(["-c", r#"ulimit -n 256 && exec "$0" "$@""#]).arg(std::env::current_exe().unwrap());
    let (mut replica, said) = crate::durability::spawn_replica_by(limited, &storage);
    let console = crate::support::Api::new(&storage, &said);
    let device = Device::reporting(&console, "laptop");
    rlimit::increase_nofile_limit(4096).unwrap();

    // Waiting for these to time out would take longer than a request is given.
    let _idle: Vec<_> = (0..1100).map(|_| raw::send(&console, "")).collect();
    device.send_heartbeat().json();
    Device::reporting(&console, "newcomer");

    // Nor can connections that have shown a credential take all the room.
    let request = format!("GET /metrics HTTP/1.1\r\nAuthorization: Bearer {}\r\n\r\n", console.admin);
    let answered = |_| {
        let stream = raw::send(&console, &request);
        assert_eq!(raw::status(&stream), 200);
        stream
    };
    let _known: Vec<_> = (0..220).map(answered).collect();
    device.send_heartbeat().json();
    assert!(replica.wait().unwrap().success());
}
