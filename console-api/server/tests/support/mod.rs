//! A console to test against, and the callers of it.

pub mod browser;
mod device;
pub mod form;
pub mod postgres;
pub mod raw;
pub mod receiver;

use std::io::{BufRead, BufReader};
use std::sync::{Arc, LazyLock};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use hookward_policies::Source;
use hookward_policies::bundle::{self, SecretKey};
use reqwest::blocking::{Client, RequestBuilder};
use reqwest::header::HeaderMap;
use reqwest::{Method, redirect};
use serde_json::{Value, json};

pub use self::device::{Device, event, finding};
use self::postgres::Cluster;

/// Runs each of those functions, which take a [`Storage`], as one test on SQLite and one on PostgreSQL.
macro_rules! on_both {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            #[test]
            fn sqlite() {
                super::$test(crate::support::Storage::sqlite());
            }

            #[test]
            #[ignore = "needs PostgreSQL: run tests/full"]
            fn postgres() {
                super::$test(crate::support::Storage::postgres());
            }
        }
    )+};
}
pub(crate) use on_both;

/// Text that would do harm in a page, a query, a spreadsheet or a terminal, were it taken for more than text.
pub const HOSTILE: &str =
    "=1+1 <script>document.title='run'</script>\"'><img src=x> %_\\ $1 ?;--\u{0}\u{1b}[2J\u{202e}";

/// What `tests/setup/console-peers` installs.
pub const PEERS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/tools/console-peers");

#[derive(Clone)]
pub struct Storage {
    pub folder: Arc<tempfile::TempDir>,
    pub url: Option<String>,
}

impl Storage {
    pub fn sqlite() -> Self {
        assert!(
            std::env::var_os("HOOKWARD_DATABASE_URL").is_none(),
            "unset HOOKWARD_DATABASE_URL: the tests would write to it"
        );
        Self { folder: Arc::new(tempfile::tempdir().unwrap()), url: None }
    }

    pub fn postgres() -> Self {
        static SHARED: LazyLock<Cluster> = LazyLock::new(|| Cluster::start("-c fsync=off"));
        Self::in_cluster(&SHARED)
    }

    pub fn in_cluster(cluster: &Cluster) -> Self {
        Self { url: Some(cluster.database()), ..Self::sqlite() }
    }

    /// An empty one of the same kind.
    pub fn another(&self) -> Self {
        if self.url.is_some() { Self::postgres() } else { Self::sqlite() }
    }

    pub fn path(&self, name: &str) -> String {
        self.folder.path().join(name).display().to_string()
    }

    pub fn command_line(&self, words: &[&str]) -> Vec<String> {
        let data = self.path("data");
        let storage =
            ["--data", &data].into_iter().chain(self.url.iter().flat_map(|url| ["--database-url", url]));
        ["hookward-console"]
            .into_iter()
            .chain(words.iter().copied())
            .chain(storage)
            .map(str::to_owned)
            .collect()
    }

    /// Runs a command of `hookward-console`, and gives what it printed or its error.
    pub fn run(&self, words: &[&str]) -> Result<String, String> {
        let mut out = Vec::new();
        hookward_server::run(self.command_line(words), &mut out, async {})
            .map_err(|error| format!("{error:#}"))?;
        Ok(String::from_utf8(out).unwrap())
    }

    pub fn token(&self, role: &str) -> String {
        self.run(&["token", "create", "--role", role]).unwrap().trim_end().to_owned()
    }

    /// Changes the database behind the console's back, as to make time pass.
    pub fn sql(&self, statements: &str) {
        match &self.url {
            Some(url) => postgres::sql(url, statements).unwrap(),
            None => rusqlite::Connection::open(self.path("data/console.db"))
                .unwrap()
                .execute_batch(statements)
                .unwrap(),
        }
    }
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Reply {
    pub fn of(request: RequestBuilder) -> Self {
        let response = request.send().unwrap();
        let status = response.status().as_u16();
        let headers = response.headers().clone();
        Self { status, headers, text: String::from_utf8(response.bytes().unwrap().to_vec()).unwrap() }
    }

    /// The body of a reply that must be a success.
    #[track_caller]
    pub fn json(&self) -> Value {
        assert_eq!(self.status, 200, "{}", self.text);
        serde_json::from_str(&self.text).unwrap()
    }

    /// The status and the code, as in `401 unknown_device`.
    #[track_caller]
    pub fn refusal(&self) -> String {
        let body: Value = serde_json::from_str(&self.text).unwrap();
        format!("{} {}", self.status, body["code"].as_str().unwrap_or_default())
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

/// A console's address, with an administrator's token and an enrolment token.
#[derive(Clone)]
pub struct Api {
    pub base: String,
    pub admin: String,
    pub enrolment: String,
}

impl Api {
    /// `first_line` is what `serve` prints.
    pub fn new(storage: &Storage, first_line: &str) -> Self {
        let base = first_line.trim_end().strip_prefix("listening on ").expect("the console did not start");
        Self { base: base.to_owned(), admin: storage.token("admin"), enrolment: storage.token("enroll") }
    }

    /// An empty `token` sends none.
    pub fn request(&self, method: Method, path: &str, token: &str) -> RequestBuilder {
        static CLIENT: LazyLock<Client> = LazyLock::new(|| {
            let builder =
                Client::builder().no_proxy().redirect(redirect::Policy::none()).pool_max_idle_per_host(0);
            builder.timeout(Duration::from_secs(90)).build().unwrap()
        });
        let request = CLIENT.request(method, format!("{}{path}", self.base));
        if token.is_empty() { request } else { request.bearer_auth(token) }
    }

    pub fn get(&self, path: &str) -> Reply {
        Reply::of(self.request(Method::GET, path, &self.admin))
    }

    pub fn post(&self, path: &str, body: Value) -> Reply {
        Reply::of(self.request(Method::POST, path, &self.admin).json(&body))
    }

    /// Sends a form of the dashboard.
    pub fn submit(&self, path: &str, fields: &[(&str, &str)]) -> Reply {
        Reply::of(self.request(Method::POST, path, &self.admin).form(fields))
    }

    /// Every item of the list at `/api/v1/LIST`, which may have a query.
    #[track_caller]
    pub fn all(&self, list: &str) -> Vec<Value> {
        let mut items = Vec::new();
        let mut cursor = String::new();
        loop {
            let page = self
                .get(&format!("/api/v1/{list}{}cursor={cursor}", if list.contains('?') { '&' } else { '?' }))
                .json();
            items.extend(page["items"].as_array().unwrap().iter().cloned());
            match page["next"].as_str() {
                Some(next) => cursor = next.to_owned(),
                None => return items,
            }
        }
    }

    /// One field of every item of a list, as text.
    #[track_caller]
    pub fn column(&self, list: &str, field: &str) -> Vec<String> {
        let text = |item: &Value| item[field].as_str().map_or_else(|| item[field].to_string(), str::to_owned);
        self.all(list).iter().map(text).collect()
    }

    /// The tallies of a kind, as sorted `name=devices`.
    pub fn tallies(&self, kind: &str) -> Vec<String> {
        let rows = self.all(&format!("inventory?kind={kind}"));
        let mut tallies: Vec<_> =
            rows.iter().map(|row| format!("{}={}", row["name"].as_str().unwrap(), row["devices"])).collect();
        tallies.sort();
        tallies
    }

    pub fn push(&self, bundle: &str) -> Reply {
        self.post("/api/v1/bundles", json!({"bundle": bundle}))
    }
}

/// One replica, served from a thread of this process until it is dropped.
pub struct Console {
    api: Api,
    running: Option<(tokio::sync::oneshot::Sender<()>, JoinHandle<anyhow::Result<()>>)>,
}

impl Console {
    pub fn start(storage: &Storage, options: &[&str]) -> Self {
        let line = storage.command_line(&[&["serve", "--listen", "127.0.0.1:0"], options].concat());
        let (said, mut out) = std::io::pipe().unwrap();
        let (stop, stopped) = tokio::sync::oneshot::channel();
        let thread = std::thread::spawn(move || {
            hookward_server::run(line, &mut out, async { stopped.await.unwrap_or(()) })
        });
        let Some(first_line) = BufReader::new(said).lines().next() else { panic!("{:?}", thread.join()) };
        Self { api: Api::new(storage, &first_line.unwrap()), running: Some((stop, thread)) }
    }
}

impl std::ops::Deref for Console {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            thread.join().unwrap().unwrap();
        }
    }
}

/// A signed bundle with that `policy.toml` and one rule, `acme.canary`.
pub fn bundle(serial: u64, policy: &str) -> String {
    let rule = "id: acme.canary\nversion: \"1\"\ntitle: Canary touched\nseverity: high\nexpr: event.command.contains(\"canary\")\n";
    let policy = format!("builtin_rules = false\n{policy}");
    let source = Source::of([("policy.toml", policy.as_str()), ("rules/canary.yaml", rule)]);
    bundle::build(&source, &[SecretKey::generate().unwrap()], serial).unwrap()
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "still not so after a minute: {what}");
        std::thread::sleep(Duration::from_millis(100));
    }
}
