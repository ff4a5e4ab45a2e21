//! `hookward release`.

use std::path::{Path, PathBuf};

use anstream::println;
use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use hookward_daemon::release::{PROGRAMS, file};
use hookward_events::text::printable;
use hookward_platform::files;
use hookward_wire::release::{
    ADVANCE, NewRelease, RELEASE, RELEASE_BYTES, ReleaseFile, ReleaseStatus, ShownRelease, WITHDRAW,
};
use hookward_wire::rollout::Wave;

use crate::bundle::{ConsoleArgs, KeyArgs};

const PROGRAM_BYTES: u64 = 256 * 1024 * 1024;
const SYSTEMS: [&str; 6] =
    ["linux-x86_64", "linux-aarch64", "macos-x86_64", "macos-aarch64", "windows-x86_64", "windows-aarch64"];

#[derive(Subcommand)]
pub enum ReleaseCommand {
    /// Sign the two programs of one system, for devices that have the key in `update_keys`
    Sign(SignArgs),
    /// Offer signed releases of one version to the fleet, with the token in HOOKWARD_TOKEN
    Push {
        /// From `release sign`, one for each system
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
        /// Offer it first to these groups or percentages in turn, such as pilot,10%. Everyone is the last wave
        #[arg(long, value_name = "WAVE,...", value_delimiter = ',')]
        waves: Vec<Wave>,
        #[command(flatten)]
        target: Target,
    },
    /// Show what is on offer, and how many devices run each version
    Status(Target),
    /// Begin the next wave
    Advance {
        #[command(flatten)]
        target: Target,
        /// Only if this version is on offer
        #[arg(long)]
        version: Option<String>,
        /// Only if exactly this many waves are over
        #[arg(long, value_name = "WAVES")]
        passed: Option<usize>,
    },
    /// Stop offering the release. Devices that have it keep it
    Withdraw {
        #[command(flatten)]
        target: Target,
        /// Only if this version is on offer
        #[arg(long)]
        version: Option<String>,
    },
}

#[derive(Args)]
pub struct SignArgs {
    /// The folder that holds hookward and hookward-hook
    dir: PathBuf,
    /// The programs' version. A device checks that they say the same
    #[arg(long)]
    version: semver::Version,
    /// What they run on
    #[arg(long, value_parser = SYSTEMS)]
    system: String,
    #[command(flatten)]
    keys: KeyArgs,
    /// The file to make
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

#[derive(Args)]
pub struct Target {
    #[command(flatten)]
    console: ConsoleArgs,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl ReleaseCommand {
    pub fn run(self) -> Result<()> {
        let (status, json) = match self {
            Self::Sign(args) => return args.run(),
            Self::Push { files, waves, target } => {
                let releases = files.iter().map(|path| read(path)).collect::<Result<Vec<_>>>()?;
                let operator = target.console.connect()?;
                for release in releases {
                    operator.post::<ReleaseStatus>(RELEASE, &NewRelease { release, waves: waves.clone() })?;
                }
                (operator.get(RELEASE)?, target.json)
            }
            Self::Status(target) => (target.console.connect()?.get(RELEASE)?, target.json),
            Self::Advance { target, version, passed } => {
                (target.step(ADVANCE, ShownRelease { version, passed })?, target.json)
            }
            Self::Withdraw { target, version } => {
                (target.step(WITHDRAW, ShownRelease { version, passed: None })?, target.json)
            }
        };
        print(&status, json)
    }
}

impl Target {
    /// Acts on the offer that the flags name, or else on the one that is there as the command starts.
    fn step(&self, route: &str, named: ShownRelease) -> Result<ReleaseStatus> {
        let operator = self.console.connect()?;
        let offered = operator.get::<ReleaseStatus>(RELEASE)?.offered;
        let shown = ShownRelease {
            version: named.version.or(offered.offers.first().map(|offer| offer.version.clone())),
            passed: named.passed.or(Some(offered.passed)),
        };
        operator.post(route, &shown)
    }
}

fn read(path: &Path) -> Result<ReleaseFile> {
    let bytes = files::read_bounded(path, RELEASE_BYTES as u64)
        .with_context(|| format!("cannot read {}", path.display()))?;
    serde_json::from_slice(&bytes)
        .with_context(|| format!("{} is not a whole file from `hookward release sign`", path.display()))
}

fn print(status: &ReleaseStatus, json: bool) -> Result<()> {
    if json {
        println!("{}", serde_json::to_string(status)?);
        return Ok(());
    }
    let offered = &status.offered;
    let due = match offered.waves.get(..=offered.passed) {
        Some(waves) => Vec::from_iter(waves.iter().map(Wave::to_string)).join(", "),
        None => "everyone".into(),
    };
    for offer in &offered.offers {
        println!("{}", printable(&format!("{} for {} is offered to {due}.", offer.version, offer.system)));
    }
    if offered.offers.is_empty() {
        println!("No release is on offer.");
    }
    if let Some(offer) = offered.offers.first()
        && offered.passed < offered.waves.len()
    {
        let flags = format!("--version {} --passed {}", printable(&offer.version), offered.passed);
        println!("`hookward release advance {flags}` begins the next wave.");
    }
    for (version, devices) in &status.devices {
        println!("Devices with {}: {devices}", printable(version));
    }
    Ok(())
}

impl SignArgs {
    fn run(self) -> Result<()> {
        let out = self.out.display();
        // It could be the key.
        ensure!(
            !self.out.exists() || read(&self.out).is_ok(),
            "{out} is not a release, so it is not overwritten. Give --out another file."
        );
        let suffix = if self.system.starts_with("windows") { ".exe" } else { "" };
        let [daemon, hook] = PROGRAMS.map(|name| {
            let name = format!("{name}{suffix}");
            let path = self.dir.join(&name);
            files::read_bounded(&path, PROGRAM_BYTES)
                .map(|bytes| (name, bytes))
                .with_context(|| format!("cannot read {}", path.display()))
        });
        let release = file::sign(&[daemon?, hook?], &self.version, &self.system, &self.keys.read()?)?;
        files::write_atomic(&self.out, serde_json::to_vec(&release)?, 0o644)
            .with_context(|| format!("cannot write {out}"))?;
        println!("Signed {} for {} as {out}.", self.version, self.system);
        Ok(())
    }
}
