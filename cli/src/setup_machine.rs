//! `setup-machine`: what a package needs done and cannot do by its own means on every system.

use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use hookward_platform::{registry, service, users};
use hookward_protocol::settings::REGISTRY_KEY;

use hookward_daemon::settings::Facts;
use hookward_daemon::state::{PUBLIC, State, write_if_changed};
use hookward_daemon::{containers, policy, programs, repair, update};

#[derive(Clone, Copy, PartialEq, clap::Subcommand)]
pub enum MachineCommand {
    /// Make the machine's folders; on Windows also set the PATH, the registry key's rights and the service's restart
    Install,
    /// Take the programs off Windows' PATH, and let a later install hook the agents again. Data and settings stay
    Uninstall,
}

impl MachineCommand {
    pub fn run(self) -> Result<ExitCode> {
        ensure!(users::is_admin(), "only an administrator may set up the machine");
        if self == Self::Install {
            // From here on the install is the machine's, even if no settings have arrived.
            State::of_machine().prepare()?;
            registry::close_to_users(REGISTRY_KEY)
                .with_context(|| format!(r"cannot protect HKLM\{REGISTRY_KEY}"))?;
            service::restart_on_failure().context("cannot set the service to restart when it fails")?;
        }
        let state = State::of_machine();
        update::swap(&state)?.forget();
        let program = programs::path("hookward")?;
        service::set_on_path(program.parent().unwrap_or(&program), self == Self::Install)
            .context("cannot change the system's PATH")?;
        // Repair resumes at the next install, not now, when a daemon that no service manager stopped would act on it.
        let mark = state.path("uninstalled");
        if self == Self::Uninstall && state.layout.state.exists() {
            write_if_changed(&mark, b"", PUBLIC)?;
            if let Err(error) = containers::withdraw_hooks(&state) {
                eprintln!("warning: containers still have their hooks: {error:#}");
            }
        } else if mark.exists() {
            let site = repair::site(&state, &policy::files::missing()?, &Facts::default())?;
            let errors = hookward_installer::resume(&site).errors;
            ensure!(errors.is_empty(), "{}", errors.join("\n"));
            std::fs::remove_file(&mark)?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
