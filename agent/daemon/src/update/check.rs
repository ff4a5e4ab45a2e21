//! Trying a release's programs before they replace the running ones.

use std::env::consts::EXE_SUFFIX;
use std::fs;
use std::io::{BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hookward_events::text;
use hookward_platform::process;
use hookward_protocol::frame::Frame;
use hookward_protocol::message::{Request, Response};
use hookward_store::Store;

use crate::identity::Identity;
use crate::release::PROGRAMS;
use crate::services::Services;
use crate::settings::Settings;
use crate::state::{Role, State};
use crate::{policy, socket};

/// The command that a release must keep, since its predecessors run it.
pub const CHILD: &str = "check-update";
/// The folder in which that command works.
pub const SCRATCH: &str = "check";
const CHECK_TIME: Duration = Duration::from_secs(60);

pub fn check(staged: &[PathBuf; 2], version: &str) -> Result<()> {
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
pub fn serve_child() -> Result<()> {
    let real = State::find();
    real.load::<Settings>()?;
    real.load::<Identity>()?;
    let scratch = State::in_folder(&real.path(SCRATCH));
    let _ = fs::remove_dir_all(&scratch.layout.state);
    let services = Arc::new(Services::open(scratch, Role::Command)?);
    services.policy.adopt(policy::files::current(&real)?);
    services.recorder.read(Store::head)?;
    socket::start(services.clone())?;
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
    let mut stream = hookward_protocol::connect(&services.state.layout.socket, CHECK_TIME)?;
    stream.write_all(&call.encode())?;
    Response::decode(&Frame::read_trusted(&mut BufReader::new(stream))?).context("a call got no answer")?;
    Ok(())
}
