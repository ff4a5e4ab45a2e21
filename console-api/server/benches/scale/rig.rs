//! A console in a process of its own, with its database, and what they consume.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use hookward_policies::Source;
use hookward_policies::bundle::{self, SecretKey};
use reqwest::Client;

use crate::postgres::Cluster;

/// Makes this program `hookward-console`.
pub const AS_CONSOLE: &str = "HOOKWARD_BENCH_AS_CONSOLE";

pub struct Rig {
    replicas: Vec<Child>,
    cluster: Option<(Cluster, String)>,
    folder: tempfile::TempDir,
    /// The address of the first replica, and of each.
    pub base: String,
    pub bases: Vec<String>,
    /// Another build of `hookward-console`, to measure in place of this one.
    pub program: Option<PathBuf>,
    /// The limit on open files to run it under.
    pub open_files: Option<u32>,
}

impl Rig {
    /// PostgreSQL has its default settings, `fsync` among them, apart from its memory.
    pub fn new(postgres: bool) -> Self {
        let cluster = postgres.then(|| Cluster::start("-c shared_buffers=1GB -c max_wal_size=4GB"));
        let cluster = cluster.map(|cluster| {
            let url = cluster.database();
            (cluster, url)
        });
        Self {
            replicas: Vec::new(),
            cluster,
            folder: tempfile::tempdir().unwrap(),
            base: String::new(),
            bases: Vec::new(),
            program: None,
            open_files: None,
        }
    }

    pub fn database(&self) -> &'static str {
        if self.cluster.is_some() { "PostgreSQL" } else { "SQLite" }
    }

    fn command(&self, words: &[&str]) -> Command {
        let program = self.program.clone().unwrap_or_else(|| std::env::current_exe().unwrap());
        let mut command = Command::new(&program);
        if let Some(files) = self.open_files {
            command = Command::new("prlimit");
            command.arg(format!("--nofile={files}")).arg(program);
        }
        command
            .env(AS_CONSOLE, "1")
            .env_remove("HOOKWARD_DATABASE_URL")
            .args(words)
            .arg("--data")
            .arg(self.folder.path());
        command.args(self.cluster.iter().flat_map(|(_, url)| ["--database-url", url]));
        command
    }

    pub fn run(&self, words: &[&str]) -> String {
        let output = self.command(words).stderr(Stdio::inherit()).output().unwrap();
        assert!(output.status.success(), "{words:?} failed");
        String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
    }

    /// Starts one more replica.
    pub fn serve(&mut self, options: &[String]) {
        let mut command = self.command(&["serve", "--listen", "127.0.0.1:0", "--stop-with-stdin"]);
        let mut replica = command.args(options).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let said = BufReader::new(replica.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        self.replicas.push(replica);
        self.bases.push(said.replace("listening on ", ""));
        self.base.clone_from(&self.bases[0]);
    }

    /// Publishes the catalog, and gives the bundle's serial.
    pub async fn publish(&self, client: &Client, policy: &str) -> u64 {
        let serial = hookward_events::time::now().unsigned_abs();
        let file =
            bundle::build(&Source::of([("policy.toml", policy)]), &[SecretKey::generate().unwrap()], serial);
        let push = client
            .post(format!("{}/api/v1/bundles", self.base))
            .json(&serde_json::json!({"bundle": file.unwrap()}));
        let token = self.run(&["token", "create", "--role", "operator"]);
        push.bearer_auth(token).send().await.unwrap().error_for_status().unwrap();
        serial
    }

    /// Does now what autovacuum would do within minutes of a bulk load.
    pub fn settle(&self) {
        if let Some((_, url)) = &self.cluster {
            crate::postgres::sql(url, "VACUUM ANALYZE")
                .and_then(|()| crate::postgres::sql(url, "CHECKPOINT"))
                .unwrap();
        }
    }

    /// The CPU time of the console and of the database server so far, to 10 ms a process.
    pub fn cpu(&self) -> [Duration; 2] {
        let database = self.cluster.as_ref().map(|(cluster, _)| tree_cpu(cluster.keeper.id()));
        [self.replicas.iter().map(|replica| tree_cpu(replica.id())).sum(), database.unwrap_or_default()]
    }

    /// Of the replica that has needed most.
    pub fn peak_megabytes(&self) -> u64 {
        let peak = |replica: &Child| {
            let status = fs::read_to_string(format!("/proc/{}/status", replica.id())).unwrap();
            let kibibytes = status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap();
            kibibytes.parse::<u64>().unwrap() * 1024 / 1_000_000
        };
        self.replicas.iter().map(peak).max().unwrap()
    }

    /// Tables and indexes, without PostgreSQL's log.
    pub fn megabytes_on_disk(&self) -> u64 {
        let data =
            self.cluster.as_ref().map(|(cluster, _)| format!("/proc/{}/cwd/data/base", cluster.keeper.id()));
        bytes_in(data.as_ref().map_or(self.folder.path(), Path::new)) / 1_000_000
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        // Waiting closes its input, which stops it.
        for replica in &mut self.replicas {
            drop(replica.wait());
        }
    }
}

fn bytes_in(folder: &Path) -> u64 {
    let size = |entry: fs::DirEntry| match entry.metadata() {
        Ok(about) if about.is_dir() => bytes_in(&entry.path()),
        about => about.map_or(0, |about| about.len()),
    };
    fs::read_dir(folder).unwrap().flatten().map(size).sum()
}

/// Of a process and its descendants, those that have ended among them.
fn tree_cpu(root: u32) -> Duration {
    let read = |entry: fs::DirEntry| {
        let stat = fs::read_to_string(entry.path().join("stat")).ok()?;
        let fields: Vec<u64> =
            stat.rsplit_once(") ")?.1.split(' ').map(|field| field.parse().unwrap_or(0)).collect();
        Some((
            entry.file_name().to_str()?.parse::<u64>().ok()?,
            fields[1],
            fields[11..15].iter().sum::<u64>(),
        ))
    };
    let processes: Vec<_> = fs::read_dir("/proc").unwrap().flatten().filter_map(read).collect();
    let mut ticks = 0;
    let mut ahead = vec![u64::from(root)];
    while let Some(next) = ahead.pop() {
        ticks += processes.iter().filter(|(id, ..)| *id == next).map(|(.., ticks)| ticks).sum::<u64>();
        ahead.extend(processes.iter().filter(|(_, parent, _)| *parent == next).map(|(id, ..)| id));
    }
    Duration::from_millis(ticks * 10)
}
