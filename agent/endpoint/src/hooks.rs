//! Keeping agents' hooks installed, as the policy says.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::Ordering;

use anyhow::{Context, Result};
use hookward_adapters::setup::HOOK_PROGRAM;
use hookward_events::{Event, text, time};
use hookward_installer::{ChangeKind, Site};
use hookward_platform::lasting;

use crate::endpoint::Endpoint;
use crate::lock;
use crate::policy::InForce;
use crate::state::State;

/// This many repairs of one file within the window mean that another manager keeps rewriting it.
const REPAIRS_BEFORE_BACKING_OFF: usize = 5;
const REPAIR_WINDOW: i64 = 10 * time::MINUTE;

/// One of Hookward's programs, which are found beside each other.
pub fn program(name: &str) -> Result<PathBuf> {
    let own = std::env::current_exe().context("cannot tell where this program is")?;
    Ok(own.with_file_name(format!("{name}{}", std::env::consts::EXE_SUFFIX)))
}

/// The folder by which to name both programs in files that must still work after an upgrade.
pub fn lasting_folder() -> Result<PathBuf> {
    // Once an upgrade has moved the link, it no longer leads to this process's program and could not be found.
    static FOUND: OnceLock<PathBuf> = OnceLock::new();
    let own = program("hookward")?;
    let names = ["hookward", HOOK_PROGRAM].map(|name| format!("{name}{}", std::env::consts::EXE_SUFFIX));
    Ok(FOUND.get_or_init(|| lasting::folder(own.parent().unwrap_or(&own), &names)).clone())
}

pub fn site(state: &State, in_force: &InForce, report_only: bool) -> Result<Site> {
    Ok(Site {
        managed: state.0.machine,
        programs: lasting_folder()?,
        state: state.0.state.clone(),
        choices: in_force.policy.settings().agents.clone(),
        report_only,
        moved: crate::follow::moved::saved(state),
    })
}

/// As `hooks = false` for every agent would. Unlike an uninstall, that suspends nothing and forgets nothing that a
/// user asked for, so the hooks come back when `report_only` goes.
fn switch_hooks_off(site: &mut Site) {
    site.report_only = false;
    for vendor in hookward_adapters::VENDORS {
        site.choices.entry(vendor.id.to_owned()).or_default().hooks = false;
    }
}

/// The errors as one, in which neither their number nor the length of one hides the rest.
fn summary(errors: &[String]) -> Option<String> {
    const MOST_SHOWN: usize = 10;
    const BYTES_EACH: usize = 700;
    let shown: Vec<&str> = errors.iter().take(MOST_SHOWN).map(|error| text::cut(error, BYTES_EACH)).collect();
    match errors.len() {
        0 => None,
        1 => Some(shown.concat()),
        count => Some(format!("{count} faults with agents' settings, among them: {}", shown.join("; "))),
    }
}

/// Recent repairs, by file.
#[derive(Default)]
pub struct Repairs(Vec<(PathBuf, i64)>);

impl Repairs {
    /// The files that are left alone for now.
    fn contested(&mut self, now: i64) -> Vec<PathBuf> {
        self.0.retain(|(_, when)| (0..REPAIR_WINDOW).contains(&(now - when)));
        let count = |path: &PathBuf| self.0.iter().filter(|(own, _)| own == path).count();
        let mut paths: Vec<_> = self.0.iter().map(|(path, _)| path.clone()).collect();
        paths.retain(|path| count(path) >= REPAIRS_BEFORE_BACKING_OFF);
        paths.sort();
        paths.dedup();
        paths
    }
}

impl Endpoint {
    pub fn site(&self) -> Result<Site> {
        site(&self.state, &self.in_force(), self.settings().report_only)
    }

    pub fn hooks_are_stale(&self) -> bool {
        self.hooks_are_stale.load(Ordering::Relaxed)
    }

    /// Installs what is missing and repairs what was changed, which only the daemon does. With `report_only`, it
    /// takes the hooks out.
    pub fn tend_hooks(&self) {
        let mut repairs = lock(&self.repairs);
        self.hooks_are_stale.store(false, Ordering::Relaxed);
        let mut site = match self.site() {
            Ok(site) => site,
            Err(error) => return self.set_error("hooks", Some(format!("{error:#}"))),
        };
        if site.report_only {
            switch_hooks_off(&mut site);
        } else if !self.is_daemon || self.in_force().is_missing() {
            return;
        }
        let contested = repairs.contested(time::now());
        let mut report = hookward_installer::converge(&site, &contested);
        for change in report.changes {
            let path = change.path.display();
            log::info!("{}: {} {path}", change.agent, change.kind);
            if change.kind == ChangeKind::Repaired {
                let message =
                    format!("Hookward's hook in {path} was removed or changed, and has been put back.");
                let about = Event { user: change.user, source_agent: change.agent, ..Event::default() };
                if let Err(error) =
                    self.raise("hookward.hook_tampered", "A hook was removed or changed", &message, about)
                {
                    log::error!("{error:#}");
                }
                repairs.0.push((change.path, time::now()));
            }
        }
        report.errors.extend(contested.iter().map(|path| {
            format!(
                "something keeps rewriting {}, so it is left alone for up to ten minutes. Add Hookward's entries to \
                 whatever manages that file; `hookward hook install --managed --dry-run` shows them",
                path.display()
            )
        }));
        self.set_error("hooks", summary(&report.errors));
    }
}
