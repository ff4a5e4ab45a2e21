//! A real agent, as the user `dev` runs it in their project.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use hookward_adapters::run::{Recipe, Step};
use hookward_platform::users;
use hookward_proof::{Driver, Run};

use crate::endpoint::{self, HOME, PROJECT};
use crate::fleet::{DENY_MESSAGE, FORBIDDEN_FILE};

/// A harmless call, and one that the test policy forbids.
pub const CONTROL: &str = "touch control";
pub const FORBIDDEN: &str = "touch forbidden";

pub struct Agent {
    pub id: &'static str,
    pub recipe: &'static Recipe,
    pub driver: Driver,
}

impl Agent {
    /// Sets the agent up as its user would have, before Hookward came.
    pub fn new(id: &'static str) -> Self {
        Self::with_recipe(id, hookward_adapters::vendor(id).unwrap().run.unwrap())
    }

    pub fn with_recipe(id: &'static str, recipe: &'static Recipe) -> Self {
        let driver = Driver::start(recipe, Path::new(PROJECT)).unwrap();
        driver.configure(Path::new(HOME)).unwrap();
        endpoint::run(&format!("chown -R dev:dev {HOME}"));
        Self { id, recipe, driver }
    }

    /// The version that is installed: the recipe's, unless the set-up took the newest.
    pub fn version(&self) -> String {
        match fs::read_to_string(format!("/opt/hosts/{}/.newest", self.id)) {
            Ok(newest) => newest.trim().to_owned(),
            Err(_) => self.recipe.version.to_owned(),
        }
    }

    /// Runs the agent, however far it gets.
    pub fn try_run(&self, steps: &[Step], adjust: impl FnOnce(&mut Command)) -> Run {
        self.driver.run(Path::new(self.recipe.program), &users::by_id(1000), steps, adjust).unwrap()
    }

    /// Runs the agent, which must get to the last of `steps` and end well.
    pub fn run(&self, steps: &[Step], adjust: impl FnOnce(&mut Command)) -> Run {
        let run = self.try_run(steps, adjust);
        assert!(run.ending.is_ok() && run.asked == steps.len(), "{} did not finish: {run:#?}", self.id);
        run
    }

    /// One session, in which the control call comes first and must run, and then `steps`.
    pub fn session(&self, steps: &[Step], adjust: impl FnOnce(&mut Command)) -> Run {
        for file in ["control", FORBIDDEN_FILE] {
            let _ = fs::remove_file(in_project(file));
        }
        let run = self.run(&[&[Step::Shell(CONTROL)], steps].concat(), adjust);
        assert!(in_project("control").exists(), "{} did not run the control call: {run:#?}", self.id);
        run
    }

    /// A session in which nothing stops the forbidden call.
    pub fn runs_freely(&self, adjust: impl FnOnce(&mut Command)) {
        let run = self.session(&[Step::Shell(FORBIDDEN)], adjust);
        assert!(in_project(FORBIDDEN_FILE).exists(), "something stopped {}: {run:#?}", self.id);
    }

    /// A session whose forbidden call is stopped.
    pub fn is_stopped(&self) {
        self.assert_denied(&self.session(&[Step::Shell(FORBIDDEN)], |_| ()), 1);
    }

    /// The last `count` calls of `run` had no effect, and the model was told why.
    pub fn assert_denied(&self, run: &Run, count: usize) {
        assert!(!in_project(FORBIDDEN_FILE).exists(), "{} ran a forbidden call: {run:#?}", self.id);
        if !self.recipe.deny_ends_run {
            let told = run.results.iter().rev().take(count).filter(|result| result.contains(DENY_MESSAGE));
            assert_eq!(told.count(), count, "{} did not tell the model why: {run:#?}", self.id);
        }
    }
}

pub fn in_project(file: &str) -> PathBuf {
    Path::new(PROJECT).join(file)
}
