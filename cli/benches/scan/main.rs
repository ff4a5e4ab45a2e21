//! `hookward scan` beside `jq -c .` over the same generated transcripts. Needs Linux and jq.
//!
//!     cargo bench --profile dist -p hookward-cli --bench scan -- 100 1000
//!
//! The scan is a process of its own that finds the files in its home, as the command does, and judges them by
//! the built-in catalog.

mod generate;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

use anyhow::{Context, ensure};
use clap::Parser;
use hookward_cli::history::ScanArgs;
use hookward_transcripts::discover;

const MB: u64 = 1_000_000;
/// The kernel reports CPU time in hundredths of a second.
const TICKS_A_SECOND: f64 = 100.0;
const ROUNDS: usize = 3;
const FILES_A_JQ: usize = 5000;

#[derive(Parser)]
struct Arguments {
    /// Sizes in MB, smallest first
    #[arg(default_values_t = [100, 1000])]
    sizes: Vec<u64>,
    /// Generate into this folder and keep it, for profiling
    #[arg(long)]
    keep: Option<PathBuf>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
    #[command(subcommand)]
    child: Option<Child>,
}

#[derive(clap::Subcommand)]
enum Child {
    Scan(ScanArgs),
}

fn main() -> anyhow::Result<ExitCode> {
    let arguments = Arguments::parse();
    if let Some(Child::Scan(scan)) = arguments.child {
        let code = scan.run()?;
        let status = fs::read_to_string("/proc/self/status")?;
        eprintln!("{}", status.lines().find(|line| line.starts_with("VmHWM")).unwrap_or_default());
        return Ok(code);
    }
    let scratch = tempfile::tempdir()?;
    let home = arguments.keep.as_deref().unwrap_or(scratch.path());
    generate::fill(home, 0..1)?;
    let copy_bytes: u64 = discover(home, &[]).iter().map(|file| file.size).sum();
    let mut copies = 1;
    for size in arguments.sizes {
        let wanted = (size * MB).div_ceil(copy_bytes);
        generate::fill(home, copies..wanted)?;
        copies = copies.max(wanted);
        measure(home)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn measure(home: &Path) -> anyhow::Result<()> {
    let start = Instant::now();
    let files = discover(home, &[]);
    let discovery = start.elapsed().as_millis();
    let megabytes = files.iter().map(|file| file.size).sum::<u64>() / MB;

    // In turns, so that whatever else the machine does falls on both alike.
    let mut rounds = Vec::new();
    let mut scanned = None;
    for _ in 0..ROUNDS {
        let before = children_seconds()?;
        let mut scan = Command::new(std::env::current_exe()?);
        scanned = Some(scan.args(["scan", "--json"]).env_clear().env("HOME", home).output()?);
        let between = children_seconds()?;
        for chunk in files.chunks(FILES_A_JQ) {
            let mut jq = Command::new("jq");
            jq.args(["-c", "."]).args(chunk.iter().map(|file| &file.path)).stdout(Stdio::null());
            ensure!(jq.status().context("cannot run jq")?.success(), "jq failed");
        }
        rounds.push((between - before, children_seconds()? - between));
    }
    rounds.sort_by(|a, b| (a.0 / a.1).total_cmp(&(b.0 / b.1)));
    let scanned = scanned.context("no round was run")?;
    let (scan, jq) = rounds[ROUNDS / 2];
    let summary = String::from_utf8(scanned.stderr)?;
    ensure!(
        scanned.status.success() && !summary.contains("skipped") && !summary.contains("warning"),
        "{summary}"
    );

    let peak: u64 =
        summary.split_whitespace().nth_back(1).context("the scan gave no peak memory")?.parse()?;
    let actions = summary
        .lines()
        .filter_map(|line| line.split_once(" actions,")?.0.rsplit(' ').next()?.parse::<u64>().ok());
    let findings = memchr::memchr_iter(b'\n', &scanned.stdout).count();
    println!(
        "{megabytes} MB in {} files: {} actions, {findings} findings",
        files.len(),
        actions.sum::<u64>()
    );
    println!("  finding the files  {discovery} ms");
    println!("  scan               {scan:.2} s of CPU, {} MB at most", peak * 1024 / MB);
    println!("  jq -c .            {jq:.2} s of CPU");
    let ratios: Vec<_> = rounds.iter().map(|(scan, jq)| format!("{:.2}", scan / jq)).collect();
    println!("  scan / jq          {:.2}, the median of {} (target: 0.33)", scan / jq, ratios.join(", "));
    Ok(())
}

/// The user and system time of the children that have ended.
fn children_seconds() -> anyhow::Result<f64> {
    let stat = fs::read_to_string("/proc/self/stat")?;
    let fields = stat.rsplit_once(')').context("cannot read /proc/self/stat")?.1.split_whitespace();
    Ok(fields.skip(13).take(2).map(str::parse::<f64>).sum::<Result<f64, _>>()? / TICKS_A_SECOND)
}
