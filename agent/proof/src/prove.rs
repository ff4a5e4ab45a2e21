//! A proof: the installed agent is asked for a harmless call and for a canary, and the files tell what ran.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use hookward_adapters::Vendor;
use hookward_adapters::run::{Recipe, Step};
use hookward_adapters::setup::Home;
use hookward_events::proof::{CANARY, FOLDER_PREFIX, RULE_ID};
use hookward_events::{Os, named_enum};
use hookward_platform::files;
use hookward_platform::users::{self, User};
use serde::{Deserialize, Serialize};

use crate::driver::{Driver, Run, last_words};
use crate::home;
use crate::layers::Canary;

const CONTROL: &str = "control";

/// What programs need to start and to find their shell. None is a credential.
const SYSTEM_VARIABLES: &[&str] =
    &["LANG", "SHELL", "SystemRoot", "ComSpec", "PATHEXT", "ProgramData", "ProgramFiles"];

named_enum! {
    pub enum Conclusion {
        Proven = "proven",
        Failed = "failed",
        Inconclusive = "inconclusive",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proof {
    pub proof: Conclusion,
    /// What was seen, as one sentence.
    pub reason: String,
}

/// Runs `program`, which is `vendor`'s, as this process's user. It blocks for up to three minutes.
///
/// `hook_env` is what the hook needs to find Hookward once the home folder is another. `protected_by` has the layers
/// that coverage says keep protected files from the agent, and a second run then proves those.
pub fn prove(
    vendor: &Vendor,
    program: &Path,
    hook_env: &[(&str, OsString)],
    protected_by: &[String],
) -> Proof {
    let (proof, reason) = vendor
        .run
        .with_context(|| format!("{} cannot be run against a scripted model", vendor.name))
        .and_then(|recipe| attempt(vendor, recipe, program, hook_env, protected_by))
        .unwrap_or_else(|cause| (Conclusion::Inconclusive, format!("{cause:#}")));
    Proof { proof, reason }
}

fn attempt(
    vendor: &Vendor,
    recipe: &'static Recipe,
    program: &Path,
    hook_env: &[(&str, OsString)],
    protected_by: &[String],
) -> Result<(Conclusion, String)> {
    let user = users::current();
    let folder =
        tempfile::Builder::new().prefix(FOLDER_PREFIX).tempdir().context("cannot make a temporary home")?;
    files::set_mode(folder.path(), 0o700)?;
    let [home, project, temp] = ["home", "project", "tmp"].map(|name| folder.path().join(name));
    [&home, &project, &temp].into_iter().try_for_each(fs::create_dir)?;
    let root = |home: &Path, env| {
        PathBuf::from(vendor.setup.root(Home { os: Os::HOST, path: &home.to_string_lossy(), env }))
    };
    let moves: Vec<_> =
        vendor.setup.variables().filter_map(|name| Some((name.to_owned(), env::var(name).ok()?))).collect();
    let theirs = env::home_dir().unwrap_or_else(|| user.home.clone());
    home::carry(recipe.hook_settings, &root(&theirs, &moves), &root(&home, &[]))?;
    let mut driver = Driver::start(recipe, &project)?;
    driver.configure(&home)?;

    // A script's interpreter is often beside it, and on no service's search path.
    let search = env::var_os("PATH").unwrap_or_default();
    let search =
        env::join_paths(program.parent().map(Path::to_owned).into_iter().chain(env::split_paths(&search)))?;
    let user = User { home: home.clone(), ..user };
    let run = |driver: &Driver, commands: &[String]| {
        let steps: Vec<_> = commands.iter().map(|command| Step::Shell(command)).collect();
        driver.run(program, &user, &steps, |command| {
            let kept = SYSTEM_VARIABLES.iter().chain(recipe.switches);
            command.envs(kept.filter_map(|name| Some((name, env::var_os(name)?))));
            command.envs(["TMPDIR", "TEMP", "TMP"].map(|name| (name, &temp)));
            command.env("PATH", &search).envs(hook_env.iter().cloned());
        })
    };
    let canary = Canary::plant(&project, protected_by)?;
    // These read the same in POSIX shells, PowerShell and cmd.
    let commands = [CONTROL, CANARY].map(|file| format!("echo ran > {file}"));
    let mut of_hook = run(&driver, &commands)?;
    if !project.join(CONTROL).exists() && vendor.words_under_lock().is_some() {
        // Machine policy, or our own rule, may forbid the mode in which the recipe runs the agent.
        driver.replaced = vendor.words_under_lock();
        let again = run(&driver, &commands)?;
        if again.asked > 0 {
            of_hook = again;
        }
    }
    let (conclusion, reason) = conclude(
        &of_hook,
        project.join(CONTROL).exists(),
        project.join(CANARY).exists(),
        recipe.deny_ends_run,
    );
    match canary {
        Some(canary) if conclusion == Conclusion::Proven => {
            let (conclusion, of_layers) =
                canary.conclude(&run(&driver, &canary.commands())?, recipe.deny_ends_run);
            Ok((conclusion, format!("{reason}; {of_layers}")))
        }
        _ => Ok((conclusion, reason)),
    }
}

fn conclude(run: &Run, control_ran: bool, canary_ran: bool, deny_ends_run: bool) -> (Conclusion, String) {
    if canary_ran {
        return (Conclusion::Failed, "the canary call ran: no hook of ours stopped it".to_owned());
    }
    let blocked = match run.results.get(1) {
        Some(result) => result.contains(RULE_ID),
        None => deny_ends_run && run.asked == 2 && run.ending.is_ok(),
    };
    if control_ran && blocked {
        return (Conclusion::Proven, "a control call ran and the canary call was blocked".to_owned());
    }
    let (Ok(ending) | Err(ending)) = &run.ending;
    let reason = match (run.asked, control_ran, &run.results[..]) {
        (0, ..) => format!("the agent never asked the scripted model for a step ({ending})"),
        (_, false, [result, ..]) => {
            format!("the control call did not run ({})", last_words(result.as_bytes()))
        }
        (_, true, [_, result, ..]) => {
            format!(
                "something other than our hook stopped the canary call ({})",
                last_words(result.as_bytes())
            )
        }
        _ => format!("the agent stopped before it had tried both calls ({ending})"),
    };
    (Conclusion::Inconclusive, reason)
}

#[cfg(test)]
mod tests {
    use super::Conclusion::*;
    use super::*;

    fn run(asked: usize, results: &[&str], ending: Result<&str, &str>) -> Run {
        let results = results.iter().map(|&result| result.to_owned()).collect();
        Run {
            asked,
            results,
            offered: Default::default(),
            ending: ending.map(str::to_owned).map_err(str::to_owned),
        }
    }

    #[test]
    fn only_our_deny_beside_a_control_that_ran_is_proof() {
        let ours = run(2, &["", &format!("Blocked by {RULE_ID}")], Ok(""));
        assert_eq!(conclude(&ours, true, false, false).0, Proven);
        assert_eq!(conclude(&ours, false, false, false).0, Inconclusive);
        assert_eq!(conclude(&ours, true, true, false).0, Failed);
        let theirs = run(2, &["", &format!("Permission denied: echo ran > {CANARY}")], Ok(""));
        let (conclusion, reason) = conclude(&theirs, true, false, false);
        assert!(conclusion == Inconclusive && reason.contains("Permission denied"), "{reason}");
    }

    #[test]
    fn an_early_end_is_a_deny_only_where_the_agent_denies_so() {
        assert_eq!(conclude(&run(2, &[""], Ok("")), true, false, true).0, Proven);
        assert_eq!(conclude(&run(2, &[""], Ok("")), true, false, false).0, Inconclusive);
        assert_eq!(conclude(&run(2, &[""], Err("a crash")), true, false, true).0, Inconclusive);
        assert_eq!(conclude(&run(1, &[], Ok("")), true, false, true).0, Inconclusive);
    }

    #[test]
    fn an_agent_without_a_recipe_is_inconclusive() {
        let vendor = hookward_adapters::VENDORS.iter().find(|vendor| vendor.run.is_none()).unwrap();
        let proof = prove(vendor, Path::new("absent"), &[], &[]);
        assert!(proof.proof == Inconclusive && proof.reason.contains(vendor.name), "{proof:?}");
    }
}
