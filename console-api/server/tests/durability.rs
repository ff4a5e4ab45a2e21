//! Nothing is acknowledged before it is committed: a replica or the database dies under load, and no record
//! is lost or doubled.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use hookward_wire::device::RECORDS;
use serde_json::json;

use crate::support::postgres::Cluster;
use crate::support::{Api, Console, Device, Storage, eventually, finding, on_both};

on_both!(killing_a_replica_under_load_loses_and_doubles_nothing);

/// Makes this test program a console: it holds the command line, as JSON.
const AS_CONSOLE: &str = "HOOKWARD_TEST_AS_CONSOLE";

/// A console in a process of its own, which ends with this one.
fn spawn_replica(storage: &Storage) -> (Child, String) {
    spawn_replica_by(Command::new(std::env::current_exe().unwrap()), storage)
}

/// `command` runs this test program with the arguments that are added to it.
pub fn spawn_replica_by(mut command: Command, storage: &Storage) -> (Child, String) {
    let line = storage.command_line(&["serve", "--listen", "127.0.0.1:0", "--stop-with-stdin"]);
    command
        .args(["--exact", "durability::a_replica_stops_when_its_input_closes"])
        .env(AS_CONSOLE, json!(line).to_string());
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
    let said = lines.find_map(|line| Some(line[line.find("listening on")?..].to_owned()));
    (child, said.unwrap_or_default())
}

#[test]
fn a_replica_stops_when_its_input_closes() {
    if let Ok(line) = std::env::var(AS_CONSOLE) {
        let line: Vec<String> = serde_json::from_str(&line).unwrap();
        return hookward_server::run(line, &mut std::io::stdout(), std::future::pending()).unwrap();
    }
    let storage = Storage::sqlite();
    let (mut replica, said) = spawn_replica(&storage);
    assert_eq!(Api::new(&storage, &said).get("/healthz").status, 200);
    assert!(replica.wait().unwrap().success());
}

/// Four devices upload, each repeating a batch until it is acknowledged, while `disrupt` strikes three
/// times. It gives the address to use from then on.
fn upload_through(api: &Api, mut disrupt: impl FnMut() -> String) {
    const BATCH: usize = 20;
    let base = Mutex::new(api.base.clone());
    let batches = AtomicUsize::new(0);
    let done = AtomicBool::new(false);
    let devices = ["a", "b", "c", "d"].map(|name| Device::reporting(api, name));
    let keep_uploading = |mut device: Device| {
        let mut acknowledged = Vec::new();
        while !done.load(SeqCst) {
            let ids: Vec<_> =
                (0..BATCH).map(|n| format!("{}-{}", device.id, acknowledged.len() + n)).collect();
            let body = json!({"records": ids.iter().map(|id| finding(id, json!({}))).collect::<Vec<_>>()});
            eventually("the upload is acknowledged", || {
                device.api.base = base.lock().unwrap().clone();
                device.post(RECORDS).json(&body).send().is_ok_and(|reply| reply.status() == 200)
            });
            acknowledged.extend(ids);
            batches.fetch_add(1, SeqCst);
            std::thread::sleep(Duration::from_millis(5));
        }
        acknowledged
    };
    let wait_for_progress = || {
        let enough = batches.load(SeqCst) + 8;
        eventually("uploads go on", || batches.load(SeqCst) > enough);
    };
    let acknowledged: BTreeSet<_> = std::thread::scope(|scope| {
        let uploaders = devices.map(|device| scope.spawn(|| keep_uploading(device)));
        for _ in 0..3 {
            wait_for_progress();
            let next = disrupt();
            *base.lock().unwrap() = next;
        }
        wait_for_progress();
        done.store(true, SeqCst);
        uploaders.into_iter().flat_map(|uploader| uploader.join().unwrap()).collect()
    });
    let api = Api { base: base.into_inner().unwrap(), ..api.clone() };
    let mut stored = api.column("findings?limit=1000", "id");
    stored.sort();
    assert!(stored.iter().eq(&acknowledged), "{} stored, {} acknowledged", stored.len(), acknowledged.len());
    assert_eq!(api.column("rules", "matches"), [stored.len().to_string()]);
}

fn killing_a_replica_under_load_loses_and_doubles_nothing(storage: Storage) {
    let (mut replica, said) = spawn_replica(&storage);
    upload_through(&Api::new(&storage, &said), || {
        replica.kill().unwrap();
        replica.wait().unwrap();
        let said;
        (replica, said) = spawn_replica(&storage);
        said.replace("listening on ", "")
    });
    replica.wait().unwrap();
}

#[test]
#[ignore = "needs PostgreSQL: run tests/full"]
fn crashing_the_database_under_load_loses_and_doubles_nothing() {
    let mut cluster = Cluster::start("");
    let storage = Storage::in_cluster(&cluster);
    let console = Console::start(&storage, &["--offline-seconds", "1"]);
    upload_through(&console, || {
        writeln!(cluster.keeper.stdin.as_mut().unwrap()).unwrap();
        console.base.clone()
    });
    drop(cluster);
    eventually("the replica says that it is not ready", || console.get("/healthz").status == 503);
}
