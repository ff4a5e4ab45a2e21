//! Self-update: fetching the release that the console offers, trying it, and starting again as it.

use std::env::consts::EXE_SUFFIX;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use hookward_deploy::release::swap::{Stage, Swap};
use hookward_deploy::release::{PROGRAMS, file, own_system};
use hookward_events::text;
use hookward_platform::{process, service};
use hookward_protocol::frame::Frame;
use hookward_protocol::layout::Layout;
use hookward_protocol::message::{Request, Response};
use hookward_wire::release::{DEVICE_RELEASES, Offer};
use semver::Version;

use crate::endpoint::Endpoint;
use crate::identity::Identity;
use crate::policy::InForce;
use crate::settings::{self, Settings};
use crate::state::State;
use crate::sync::Link;
use crate::{daemon, hooks, lock};

/// The command that a release must keep, since its predecessors run it.
pub const CHILD: &str = "check-update";
const SCRATCH: &str = "check";
/// A new daemon that lasts this long stays.
const PROBATION: Duration = Duration::from_secs(30);
const CHECK_TIME: Duration = Duration::from_secs(60);
const RETRY: Duration = Duration::from_secs(900);

pub fn swap(state: &State) -> Result<Swap> {
    let program = hooks::program("hookward")?;
    Ok(Swap::new(program.parent().unwrap_or(&program), &state.0.state))
}

/// The first thing that a daemon does, so that one that crashes later is still counted.
pub fn recover(state: &State) {
    let attempt = || {
        // A second daemon, which is about to be turned away, is not a start.
        let Some(alone) = state.lock_file("daemon").ok().filter(|file| file.try_lock().is_ok()) else {
            return Ok(());
        };
        state.check_owner()?;
        if swap(state)?.recover()? {
            drop(alone);
            log::warn!("an update was taken back");
            return Err(start_again());
        }
        Ok(())
    };
    if let Err(error) = attempt() {
        log::error!("cannot finish an update: {error:#}");
    }
}

fn start_again() -> anyhow::Error {
    let failed = hooks::program("hookward").map(|program| service::start_again(&program));
    failed.map_or_else(|error| error, |cause| anyhow!(cause).context("cannot start the daemon again"))
}

/// The daemon's chore.
pub fn keep_new() -> impl FnMut(&Endpoint) {
    let started = Instant::now();
    let mut is_settled = false;
    let mut tried: Option<(Option<Offer>, Vec<String>, Instant)> = None;
    move |endpoint| {
        if !is_settled && started.elapsed() >= PROBATION {
            is_settled = endpoint.report("probation", end_probation(endpoint)).is_some();
            if is_settled {
                // An offer may have been waiting for this.
                tried = None;
            }
        }
        let Some(offers) = lock(&endpoint.inbox).offers() else { return };
        let keys = endpoint.settings().update_keys.clone();
        let offer = offers.into_iter().find(|offer| !keys.is_empty() && offer.system == own_system());
        if tried
            .as_ref()
            .is_some_and(|(old, old_keys, due)| (old, old_keys) == (&offer, &keys) && Instant::now() < *due)
        {
            return;
        }
        let outcome = offer.as_ref().map_or(Ok(()), |offer| {
            let version = text::cut(&offer.version, 64);
            install(endpoint, offer).with_context(|| format!("release {version} is not installed"))
        });
        endpoint.report("update", outcome);
        tried = Some((offer, keys, Instant::now() + RETRY.mul_f64(0.5 + fastrand::f64())));
    }
}

fn end_probation(endpoint: &Endpoint) -> Result<()> {
    if endpoint.state.version_that_may_return().is_some() {
        swap(&endpoint.state)?.settle()?;
        endpoint.save_policy();
    }
    Ok(())
}

/// Returns only if there is nothing to do, or it cannot be done.
fn install(endpoint: &Endpoint, offer: &Offer) -> Result<()> {
    let running: Version = env!("CARGO_PKG_VERSION").parse()?;
    if offer.version.parse::<Version>().is_ok_and(|offered| offered.cmp_precedence(&running).is_le()) {
        return Ok(());
    }
    ensure!(
        offer.id.len() <= 64 && offer.id.bytes().all(|byte| byte.is_ascii_hexdigit()),
        "its id is not one"
    );
    let swap = swap(&endpoint.state)?;
    let settings = endpoint.settings();
    let journal = swap.journal()?;
    match journal.stage {
        Stage::Failed if journal.release_id == offer.id => return Err(anyhow!(journal.fault)),
        Stage::Installed if journal.release_id == offer.id => return Ok(()),
        Stage::Swapping | Stage::Probation | Stage::Returning => return Ok(()),
        Stage::Idle | Stage::Failed | Stage::Installed => {}
    }
    let Link { console, credential, .. } =
        endpoint.link(settings.connect()?.context("no console is set")?)?;
    let route = format!("{DEVICE_RELEASES}/{}", offer.id);
    let part = move |number: usize| console.get(&format!("{route}/{number}"), &credential);
    let release =
        file::accept(&part(0)?, &settings::public_keys(&settings.update_keys)?, &own_system(), &running)?;
    let staged = swap.stage(|folder| release.download(part, folder))?;
    let checked = check(&staged, release.version());
    let _ = fs::remove_dir_all(endpoint.state.path(SCRATCH));
    if let Err(error) = checked {
        let fault = format!("it failed its health check, so the old programs stay: {error:#}");
        swap.reject(&offer.id, fault.clone())?;
        return Err(anyhow!(fault));
    }
    // No heartbeat is cut in two.
    let _turn = endpoint.state.take_turn("sync");
    swap.commit(&offer.id)?;
    log::info!("starting again as version {}", release.version());
    endpoint.set_error("update", None);
    endpoint.report("store", endpoint.flush());
    let error = start_again();
    // Each failure to start counts, as a crash does, until the old programs are back.
    while !swap.recover()? {}
    Err(error)
}

fn check(staged: &[PathBuf; 2], version: &str) -> Result<()> {
    let run = |program: &Path, word: &str| {
        let name = format!("`{} {word}`", program.file_name().unwrap_or_default().display());
        let mut command = Command::new(program);
        command.arg(word);
        let output = process::run(command, None, Vec::new(), CHECK_TIME)
            .with_context(|| format!("cannot run {name}"))?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(
            output.status.success(),
            "{name} ended with {}. {}",
            output.status,
            text::cut(complaint.trim(), 300)
        );
        Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
    };
    for (program, name) in staged.iter().zip(PROGRAMS) {
        let said = run(program, "--version")?;
        ensure!(
            said == format!("{name} {version}"),
            "{name}{EXE_SUFFIX} says that it is `{}`",
            text::cut(&said, 64)
        );
    }
    let [daemon, _] = staged;
    run(daemon, CHILD).map(drop)
}

/// Shows that this program can take over: it reads the device's settings, identity and policy, and serves a call.
/// It writes only to a folder of its own, and never opens the device's store.
pub fn serve_child() -> Result<ExitCode> {
    let real = State::find();
    real.load::<Settings>()?;
    real.load::<Identity>()?;
    let scratch = State(Layout::user(&real.path(SCRATCH)));
    let _ = fs::remove_dir_all(&scratch.0.state);
    let endpoint = Arc::new(Endpoint::open(scratch, false)?);
    endpoint.adopt(InForce::current(&real)?);
    endpoint.read(|store| store.head())?;
    daemon::listener::start(endpoint.clone())?;
    let call = Request {
        call_id: CHILD.into(),
        agent: CHILD.into(),
        event: CHILD.into(),
        scope: "user".into(),
        env: Vec::new(),
        payload: b"{}",
        fault: "".into(),
        ..Request::default()
    };
    let mut stream = hookward_protocol::connect(&endpoint.state.0.socket, CHECK_TIME)?;
    stream.write_all(&call.encode())?;
    Response::decode(&Frame::read_trusted(&mut std::io::BufReader::new(stream))?)
        .context("a call got no answer")?;
    Ok(ExitCode::SUCCESS)
}
