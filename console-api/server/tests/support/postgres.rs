//! A PostgreSQL cluster of our own in a temporary folder, reached by a Unix socket. It ends with this
//! process, however that ends.

use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

/// Serves until its input closes. A line of input crashes the server and starts it again.
const KEEPER: &str = r#"
    trap '' INT
    "$1/initdb" -D "$2/data" -U hookward -A trust -E UTF8 --no-locale --no-sync >"$2/log" 2>&1 || exit
    while :; do
        "$1/postgres" -D "$2/data" -k "$2" -p "$4" -c listen_addresses= -c max_connections=300 $3 >>"$2/log" 2>&1 &
        read -r _; closed=$?
        kill -QUIT $!; wait $!
        [ $closed = 0 ] || break
    done
    rm -r "$2"
"#;

pub struct Cluster {
    pub keeper: Child,
    folder: PathBuf,
    port: u16,
}

fn programs() -> PathBuf {
    let debian = std::fs::read_dir("/usr/lib/postgresql")
        .into_iter()
        .flatten()
        .flatten()
        .map(|v| v.path().join("bin"));
    let on_path: Vec<_> = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
    debian
        .chain(on_path)
        .find(|folder| folder.join("initdb").exists())
        .expect("no PostgreSQL: run tests/setup/postgres")
}

impl Cluster {
    /// `settings` are the server's own options, such as `-c shared_buffers=1GB`.
    pub fn start(settings: &str) -> Self {
        Self::start_on(5432, settings)
    }

    /// The port only names the Unix socket, unless `settings` give `listen_addresses`.
    pub fn start_on(port: u16, settings: &str) -> Self {
        let folder = tempfile::tempdir().unwrap().keep();
        let mut command = Command::new("sh");
        command
            .args(["-c", KEEPER, "keeper"])
            .arg(programs())
            .arg(&folder)
            .arg(settings)
            .arg(port.to_string())
            .current_dir(&folder);
        // PostgreSQL refuses to run as root.
        #[cfg(unix)]
        if nix::unistd::geteuid().is_root() {
            use std::os::unix::process::CommandExt;
            const NOBODY: u32 = 65534;
            std::os::unix::fs::chown(&folder, Some(NOBODY), Some(NOBODY)).unwrap();
            command.uid(NOBODY).gid(NOBODY);
        }
        let keeper =
            command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let cluster = Self { keeper, folder, port };
        let deadline = Instant::now() + Duration::from_secs(90);
        while sql(&cluster.url("postgres"), "SELECT 1").is_err() {
            let log = || std::fs::read_to_string(cluster.folder.join("log"));
            assert!(Instant::now() < deadline, "PostgreSQL did not start: {:?}", log());
            std::thread::sleep(Duration::from_millis(100));
        }
        cluster
    }

    fn url(&self, database: &str) -> String {
        format!("postgres:///{database}?user=hookward&host={}&port={}", self.folder.display(), self.port)
    }

    /// The address of a new, empty database.
    pub fn database(&self) -> String {
        let name = format!("console_{:x}", fastrand::u64(..));
        sql(&self.url("postgres"), &format!("CREATE DATABASE {name}")).unwrap();
        self.url(&name)
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        // Waiting closes the keeper's input.
        drop(self.keeper.wait());
    }
}

pub fn sql(url: &str, statements: &str) -> Result<(), String> {
    let output = Command::new(programs().join("psql"))
        .args(["-X", "-q", "-d", url, "-c", statements])
        .output()
        .unwrap();
    if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into_owned()) }
}
