//! `hookward selftest`: checks by effect, on a real machine, what could otherwise only be read in its system's manual.

mod as_user;
mod check;
mod hook_lines;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail, ensure};
use hookward_daemon::client::Client;
use hookward_daemon::queries::Query;
use hookward_daemon::selftest::UserOutcome;
use hookward_daemon::settings::{Facts, Found, Settings};
use hookward_platform::{files, service, users};

pub use self::as_user::serve_child;
use self::check::{Check, Outcome};
use crate::output::{json_lines, say, success_if};

const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(clap::Args)]
pub struct SelftestArgs {
    /// Also write the report to this file. It holds no secret, and can go into a bug report
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Print one JSON object a check
    #[arg(long)]
    json: bool,
}

impl SelftestArgs {
    pub fn run(self) -> Result<ExitCode> {
        ensure!(users::is_admin(), "the self-test acts as other users, so it needs an administrator");
        let client = Client::find();
        ensure!(
            client.state.layout.machine,
            "Hookward is not installed for the whole machine. Install its package"
        );
        let checks = all_checks(&client);

        let heading = format!("hookward {VERSION} on {} {}", std::env::consts::OS, std::env::consts::ARCH);
        let report = Vec::from_iter([heading].into_iter().chain(checks.iter().map(Check::line))).join("\n");
        if let Some(out) = &self.out {
            files::write_atomic(out, format!("{report}\n"), 0o644)
                .with_context(|| format!("cannot write {}", out.display()))?;
        }
        if self.json {
            json_lines(&mut std::io::stdout(), &checks)?;
        } else {
            say!("{report}");
        }
        Ok(success_if(checks.iter().all(|check| check.status != Outcome::Fail)))
    }
}

fn all_checks(client: &Client) -> Vec<Check> {
    let installed = service::check_installed().map(|()| "it runs, and starts with the machine".to_owned());
    let daemon = Check::of("daemon", check_daemon(client));
    let is_served = daemon.status == Outcome::Ok;
    let mut checks =
        vec![Check::of("service", installed.map_err(|why| anyhow!(why))), daemon, settings(client)];
    if is_served {
        checks.extend(as_users(client));
    }
    checks
}

fn check_daemon(client: &Client) -> Result<String> {
    match client.daemon_version() {
        Some(version) if version == VERSION => Ok("it answers on its socket".into()),
        Some(version) => bail!("it is still version {version}. Restart it"),
        None => bail!("it does not answer, so nothing was tried as a user"),
    }
}

/// Names the keys and where each came from, and never a value.
fn settings(client: &Client) -> Check {
    let describe = |Found { settings, given, .. }: Found| {
        let in_force: Option<Settings> = client.state.load()?;
        let saved: Facts = client.state.load_or_default();
        let is_applied =
            in_force.as_ref() == Some(&settings) && saved == Facts::new(&settings, saved.device_id.clone());
        ensure!(is_applied, "the service has not taken them in. Try again in a minute");
        let sources = given
            .0
            .into_iter()
            .map(|(source, keys)| format!("{source}: {}", Vec::from_iter(keys).join(", ")));
        Ok(format!("the service runs with {}", Vec::from_iter(sources).join("; ")))
    };
    match Settings::read(&client.state).transpose() {
        Some(found) => Check::of("settings", found.and_then(describe)),
        None => Check::skipped("settings", "none have arrived"),
    }
}

fn as_users(client: &Client) -> Vec<Check> {
    let outcomes: Vec<UserOutcome> = match client.ask(Query::Selftest) {
        Ok(outcomes) => outcomes,
        Err(error) => return vec![Check::of("child", Err(error))],
    };
    if outcomes.is_empty() {
        return vec![Check::skipped(
            "child",
            "there is no ordinary user to act as. Log one on, and run this again",
        )];
    }
    let of_user = |UserOutcome { user, checks }: UserOutcome| {
        let checks =
            checks.map_err(|why| anyhow!(why)).and_then(|checks| Ok(serde_json::from_value(checks)?));
        let checks: Vec<Check> = checks.unwrap_or_else(|error| vec![Check::of("child", Err(error))]);
        checks.into_iter().map(move |check| Check { user: user.clone(), ..check })
    };
    outcomes.into_iter().flat_map(of_user).collect()
}
