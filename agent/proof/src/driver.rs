//! Runs an agent by its recipe against the scripted model.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use hookward_adapters::run::{Recipe, Script, Stage, Step};
use hookward_events::text;
use hookward_platform::users::User;
use hookward_platform::{process, random};

use crate::model::Model;
use crate::settings;

/// The slowest agent takes a minute on a busy machine.
const DEADLINE: Duration = Duration::from_secs(180);

/// One agent's model and working folder, for any number of runs.
pub struct Driver {
    recipe: &'static Recipe,
    model: Model,
    project: String,
    /// How long a run may take.
    pub deadline: Duration,
    /// A word of the recipe's arguments, and the words to give in its place.
    pub replaced: Option<(&'static str, &'static [&'static str])>,
}

/// What came of one run.
#[derive(Debug)]
pub struct Run {
    /// How many of the steps the agent was asked for.
    pub asked: usize,
    /// What the agent told the model of each step, as far as it got.
    pub results: Vec<String>,
    /// The tools that the agent offered the model.
    pub offered: BTreeSet<String>,
    /// The end of what the agent printed if it exited with 0, or else how it ended.
    pub ending: Result<String, String>,
}

impl Driver {
    pub fn start(recipe: &'static Recipe, project: &Path) -> Result<Self> {
        let model = Model::start(recipe.wire).context("cannot start the scripted model on loopback")?;
        let project = project.to_str().with_context(|| format!("{} is not UTF-8", project.display()))?;
        Ok(Self { recipe, model, project: project.to_owned(), deadline: DEADLINE, replaced: None })
    }

    fn stage<'a>(&'a self, run: &'a str) -> Stage<'a> {
        Stage { url: &self.model.url, project: &self.project, run }
    }

    /// Points the agent's settings under `home` at the model. This is for a throwaway home.
    pub fn configure(&self, home: &Path) -> Result<()> {
        for (path, addition) in self.recipe.files(&self.stage(""))? {
            Self::add_settings(&home.join(path), addition)?;
        }
        Ok(())
    }

    /// Lays `addition` over the JSON, TOML or YAML file at `path`.
    pub fn add_settings(path: &Path, addition: serde_json::Value) -> Result<()> {
        let mut all = settings::read(path)?.unwrap_or_default();
        settings::merge(&mut all, addition);
        settings::write(path, &all)
    }

    /// Runs `program` as `user`, with none of our environment, and has the model ask for `steps`.
    pub fn run(
        &self,
        program: &Path,
        user: &User,
        steps: &[Step],
        adjust: impl FnOnce(&mut Command),
    ) -> Result<Run> {
        let name = random::hex(6);
        let stage = self.stage(&name);
        let mut command = Command::new(program);
        for word in self.recipe.args(&stage) {
            match self.replaced {
                Some((old, new)) if word == old => command.args(new),
                _ => command.arg(word),
            };
        }
        command.envs(self.recipe.env(&stage)).current_dir(&self.project);
        adjust(&mut command);
        self.model.swap(self.recipe.script(&stage, steps)?);
        let ending = match process::run(command, Some(user), Vec::new(), self.deadline) {
            Ok(output) => {
                let printed = last_words(&[output.stdout, output.stderr].join(&b'\n'));
                if output.status.success() {
                    Ok(printed)
                } else {
                    Err(format!("{}: {printed}", output.status))
                }
            }
            Err(cause) => Err(cause.to_string()),
        };
        let script = self.model.swap(Script::default());
        Ok(Run {
            asked: script.asked(),
            results: script.results().to_vec(),
            offered: script.offered().clone(),
            ending,
        })
    }
}

/// The last few lines of `output`, as one short line that is safe to show.
pub fn last_words(output: &[u8]) -> String {
    let output = String::from_utf8_lossy(output);
    let words = output.split_whitespace().collect::<Vec<_>>().join(" ");
    let start = words.char_indices().rev().take(400).last().map_or(0, |(at, _)| at);
    text::printable(words.get(start..).unwrap_or_default())
}
