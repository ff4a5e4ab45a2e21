//! `up`: the whole product for one user, put together from the same commands that a company would run.

use std::io::{self, BufRead, BufReader, IsTerminal, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail, ensure};
use hookward_events::CoverageState;
use hookward_platform::files;
use hookward_platform::process::{self, Supervised};
use serde::{Deserialize, Serialize};

use crate::output::say;
use hookward_daemon::client::Client;
use hookward_daemon::daemon::Daemon;
use hookward_daemon::programs;
use hookward_daemon::settings::Settings;
use hookward_daemon::state::{PRIVATE, PUBLIC, Saved, State};
use hookward_installer::Site;

const USUAL_PORT: u16 = 7447;

#[derive(clap::Args)]
pub struct UpArgs {
    /// Hook the agents that are found without asking
    #[arg(long, short)]
    yes: bool,
    /// Fill the console with a simulated fleet, marked as such
    #[arg(long)]
    demo: bool,
    /// The console's port on 127.0.0.1 [default: as last time, else 7447, else any that is free]
    #[arg(long)]
    port: Option<u16>,
}

/// What the first `up` made, for the later ones.
#[derive(Serialize, Deserialize)]
struct Setup {
    /// For pushing the policy. It is never shown.
    admin_token: String,
    enroll_token: String,
    public_key: String,
    port: u16,
}

impl Saved for Setup {
    const FILE: &str = "up.json";
    const MODE: u32 = PRIVATE;
}

impl UpArgs {
    pub fn run(self) -> Result<ExitCode> {
        let state = State::find();
        ensure!(
            !state.layout.machine,
            "Hookward is already set up for this whole machine. `hookward status` shows how"
        );
        let home = state.layout.state.display().to_string();
        ensure!(
            Client::find().daemon_version().is_none(),
            "Hookward is already running for {home}. Stop it first"
        );
        state.prepare()?;
        let mut setup = match state.load()? {
            Some(setup) => setup,
            None => Setup::begin(&state)?,
        };
        if self.demo {
            output(console(&state, &["demo"])?)?;
        }
        let (_console, address) = serve(&state, self.port.unwrap_or_else(|| free(setup.port)))?;
        setup.port = address.port();
        state.save(&setup)?;
        let url = format!("http://{address}");
        setup.publish(&state, &url)?;

        let daemon = Daemon::start(state.clone())?;
        daemon.services.sync_now()?;
        let hooked = self.offer_hooks(daemon.services.repair.site()?)?;
        daemon.services.sync_now()?;

        let link = output(console(&state, &["token", "link", "--name", "hookward up", "--url", &url])?)?;
        say!("\nHookward is up. Sign in to the dashboard:\n\n    {link}\n");
        say!("The link works once, within 10 minutes. For another, run:\n");
        say!("    hookward-console token link --url {url} --data \"{}\"\n", state.path("console").display());
        match hooked.first() {
            Some(agent) => say!(
                "To try it, start {agent} in another terminal and ask it to run `touch hookward-canary`."
            ),
            None => say!(
                "To try it, hook an agent with `hookward hook install` and ask it to run `touch hookward-canary`."
            ),
        }
        say!("That call is denied, `hookward why` explains it, and the dashboard shows the finding.");
        say!(
            "Every other rule only records, until {} says otherwise.\n",
            state.policy_folder().join("policy.toml").display()
        );
        say!("Ctrl-C stops the console and the daemon, and `hookward up` starts them again.");
        say!("To undo everything: `hookward hook uninstall`, then delete {home}");
        daemon.wait();
        Ok(ExitCode::SUCCESS)
    }

    /// Gives the agents that are hooked afterwards.
    fn offer_hooks(&self, site: Site) -> Result<Vec<String>> {
        let agents = |wanted: fn(CoverageState) -> bool| -> Vec<String> {
            hookward_installer::survey(&site)
                .into_iter()
                .filter(|row| wanted(row.state))
                .map(|row| row.agent)
                .collect()
        };
        let unhooked = agents(|state| state == CoverageState::Uncovered);
        if !unhooked.is_empty() && (self.yes || agreed(&unhooked)?) {
            let report =
                hookward_installer::install(&site, &Vec::from_iter(unhooked.iter().map(String::as_str)));
            for change in report.changes {
                say!("Hooked {} in {}", change.agent, change.path.display());
            }
            report.errors.iter().for_each(|error| eprintln!("error: {error}"));
        }
        for row in hookward_installer::survey(&site).iter().filter(|row| row.state == CoverageState::Broken) {
            say!("{} will not run its hook yet: {} {}", row.agent, row.reason, row.remedy);
        }
        Ok(agents(|state| state == CoverageState::Idle))
    }
}

fn agreed(agents: &[String]) -> Result<bool> {
    if !io::stdin().is_terminal() {
        say!(
            "Found {}. No settings were changed, as there is no terminal to ask on; `--yes` hooks them.",
            agents.join(", ")
        );
        return Ok(false);
    }
    write!(io::stdout(), "Found {}. Add Hookward's hook to their settings? [y/N] ", agents.join(", "))?;
    io::stdout().flush()?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(["y", "yes"].contains(&answer.trim().to_lowercase().as_str()))
}

impl Setup {
    fn begin(state: &State) -> Result<Self> {
        let settings = state.settings();
        let folder = state.policy_folder();
        if Settings::read(state)?.is_some_and(|found| !found.settings.console_url.is_empty()) {
            bail!(
                "{} already names a console. Set HOOKWARD_HOME to another folder for a trial",
                settings.display()
            );
        }
        files::create_dirs(folder.join("rules"), 0o700)?;
        for (name, text) in [
            ("policy.toml", include_str!("up/policy.toml")),
            ("rules/canary.yaml", include_str!("up/canary.yaml")),
        ] {
            if !folder.join(name).exists() {
                files::write_atomic(folder.join(name), text, PUBLIC)?;
            }
        }
        let token =
            |role| output(console(state, &["token", "create", "--name", "hookward up", "--role", role])?);
        let admin_token = token("admin")?;
        let enroll_token = token("enroll")?;
        let setup = Self {
            admin_token,
            enroll_token,
            public_key: output(bundle("keygen", &key(state))?)?,
            port: USUAL_PORT,
        };
        state.save(&setup)?;
        Ok(setup)
    }

    fn publish(&self, state: &State, url: &str) -> Result<()> {
        let file = state.path("built.bundle");
        let mut build = bundle("build", &state.policy_folder())?;
        build.arg("--key").arg(key(state)).arg("--out").arg(&file);
        output(build)?;
        let mut push = bundle("push", &file)?;
        push.args(["--console", url, "--yes"]).env("HOOKWARD_TOKEN", &self.admin_token);
        output(push)?;
        let Self { enroll_token, public_key, .. } = self;
        let settings = format!(
            "# Written by `hookward up` each time it starts.\n\
             console_url = {url:?}\nenroll_token = {enroll_token:?}\ntrusted_keys = [{public_key:?}]\n"
        );
        Ok(files::write_atomic(state.settings(), settings, PRIVATE)?)
    }
}

fn key(state: &State) -> PathBuf {
    state.path("signing.key")
}

fn bundle(action: &str, path: &Path) -> Result<Command> {
    let mut command = Command::new(programs::path("hookward")?);
    command.args(["bundle", action]).arg(path);
    Ok(command)
}

fn console(state: &State, words: &[&str]) -> Result<Command> {
    let mut command = Command::new(programs::path("hookward-console")?);
    command.args(words).arg("--data").arg(state.path("console"));
    Ok(command)
}

/// What a command prints; if it fails, what it says of that.
fn output(mut command: Command) -> Result<String> {
    let output =
        command.output().with_context(|| format!("cannot run {}", command.get_program().display()))?;
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr).trim().trim_start_matches("error: ")
    );
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// `port` if nothing listens there, else 0, which stands for any.
fn free(port: u16) -> u16 {
    TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_or(0, |_| port)
}

fn serve(state: &State, port: u16) -> Result<(Supervised, SocketAddr)> {
    let listen = format!("127.0.0.1:{port}");
    let words = ["serve", "--listen", &listen, "--heartbeat-seconds", "15", "--stop-with-stdin"];
    let mut child = process::spawn(console(state, &words)?, None).context("cannot run hookward-console")?;
    let (stdout, mut stderr) =
        child.0.stdout.take().zip(child.0.stderr.take()).context("the console has no output")?;
    let mut stdout = BufReader::new(stdout);
    let mut line = String::new();
    stdout.read_line(&mut line)?;
    let Some(address) =
        line.trim().strip_prefix("listening on http://").and_then(|address| address.parse().ok())
    else {
        bail!("the console did not start: {}", io::read_to_string(stderr)?.trim());
    };
    let mut log = files::open_private(state.path("console.log"))?;
    log.set_len(0)?;
    std::thread::spawn(move || io::copy(&mut stderr, &mut log));
    std::thread::spawn(move || io::copy(&mut stdout, &mut io::sink()));
    Ok((child, address))
}
