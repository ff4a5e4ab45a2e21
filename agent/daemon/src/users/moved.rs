//! The variables, such as `CODEX_HOME`, with which each user starts agents. The daemon does not have a user's
//! environment, so it learns them from hook calls and from the user's start-up files.

use std::collections::BTreeMap;
use std::sync::Mutex;

use anyhow::Result;
use hookward_events::proof;
use hookward_pipeline::hook::Hook;
use hookward_transcripts::moved::{self, Variable};
use serde::{Deserialize, Serialize};

use crate::lock;
use crate::state::{PRIVATE, Saved, State};

/// For each user, of those that move a folder and of those that are yet to be checked.
pub const MOST_VARIABLES: usize = 32;
const VALUE_BYTES: usize = 1024;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Variables {
    /// Each moves some agent to a folder that is there.
    pub moving: Vec<Variable>,
    /// Seen in a hook call. Only a child with the user's rights can check them.
    pub unchecked: Vec<Variable>,
    /// When one was last left out for lack of room.
    pub last_overflow: i64,
}

#[derive(Default, Serialize, Deserialize)]
struct ByUser(BTreeMap<String, Variables>);

impl Saved for ByUser {
    const FILE: &str = "moved.json";
    const MODE: u32 = PRIVATE;
}

/// For the installer. An ordinary user gets none, and has their own environment.
pub fn saved(state: &State) -> BTreeMap<String, Vec<Variable>> {
    state
        .load_or_default::<ByUser>()
        .0
        .into_iter()
        .map(|(user, variables)| (user, variables.moving))
        .collect()
}

/// What a hook call tells: the variables that it ran with, and the one that explains where its transcript lies.
pub fn in_hook(env: &[Variable], hook: &Hook) -> Vec<Variable> {
    in_call(env, &hook.caller, hook.transcript(), &hook.call.person.home.path)
}

fn in_call(env: &[Variable], agent: &str, transcript: &str, home: &str) -> Vec<Variable> {
    let mut variables: Vec<Variable> =
        env.iter().filter(|variable| is_plausible(variable)).cloned().collect();
    if !transcript.is_empty() {
        variables.extend(moved::explaining(agent, transcript, home).filter(is_plausible));
    }
    variables.truncate(MOST_VARIABLES);
    variables
}

fn is_plausible((name, value): &Variable) -> bool {
    moved::names().contains(&name.as_str())
        && (1..=VALUE_BYTES).contains(&value.len())
        && !proof::is_proof_folder(value)
}

impl Variables {
    pub fn all(&self) -> Vec<Variable> {
        [&self.moving[..], &self.unchecked].concat()
    }

    fn notice(&mut self, variable: &Variable, now: i64) {
        if !is_plausible(variable) || self.moving.contains(variable) || self.unchecked.contains(variable) {
            return;
        }
        if self.unchecked.len() < MOST_VARIABLES {
            self.unchecked.push(variable.clone());
        } else {
            self.last_overflow = now;
        }
    }

    /// Takes the child's word on `asked`. Those that were known come first, so that no flood pushes one out.
    fn settle(&mut self, asked: &[Variable], moving: Vec<Variable>, now: i64) {
        self.unchecked.retain(|variable| !asked.contains(variable));
        self.moving.retain(|variable| moving.contains(variable));
        for variable in moving.into_iter().filter(is_plausible) {
            if self.moving.contains(&variable) {
                continue;
            }
            if self.moving.len() < MOST_VARIABLES {
                self.moving.push(variable);
            } else {
                self.last_overflow = now;
            }
        }
    }
}

/// Every user's variables. Noticing one touches no disk.
pub struct MovedFolders {
    state: State,
    by_user: Mutex<ByUser>,
    saving: Mutex<()>,
}

impl MovedFolders {
    pub fn load(state: State) -> Self {
        Self { by_user: Mutex::new(state.load_or_default()), saving: Mutex::default(), state }
    }

    pub fn of(&self, user: &str) -> Variables {
        lock(&self.by_user).0.get(user).cloned().unwrap_or_default()
    }

    pub fn notice(&self, user: &str, variables: &[Variable]) {
        for variable in variables.iter().take(MOST_VARIABLES) {
            let now = hookward_events::time::now();
            lock(&self.by_user).0.entry(user.to_owned()).or_default().notice(variable, now);
        }
    }

    pub fn has_unchecked(&self) -> bool {
        lock(&self.by_user).0.values().any(|variables| !variables.unchecked.is_empty())
    }

    /// Gives whether the user's moved folders have changed.
    pub fn settle(&self, user: &str, asked: &[Variable], moving: Vec<Variable>) -> bool {
        let mut by_user = lock(&self.by_user);
        let variables = by_user.0.entry(user.to_owned()).or_default();
        let before = variables.moving.clone();
        variables.settle(asked, moving, hookward_events::time::now());
        variables.moving != before
    }

    pub fn save(&self) -> Result<()> {
        let _alone = lock(&self.saving);
        let mut copy = lock(&self.by_user).0.clone();
        copy.retain(|_, variables| *variables != Variables::default());
        if copy.is_empty() && !self.state.path(ByUser::FILE).exists() {
            return Ok(());
        }
        self.state.save(&ByUser(copy))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn variable(folder: impl ToString) -> Variable {
        ("XDG_DATA_HOME".into(), folder.to_string())
    }

    #[test]
    fn a_flood_of_folders_pushes_out_no_known_one_and_is_noted() {
        let mut variables = Variables::default();
        variables.settle(&[], vec![variable("/real")], 1);
        (0..100).for_each(|number| variables.notice(&variable(number), 2));
        let mut moving = variables.all();
        moving.reverse();
        variables.settle(&variables.all(), moving, 3);
        assert_eq!((variables.moving.len(), &variables.moving[0]), (MOST_VARIABLES, &variable("/real")));
        assert_eq!((variables.unchecked.len(), variables.last_overflow), (0, 3));
    }

    #[test]
    fn other_variables_and_a_proofs_folders_are_not_kept() {
        let env = [("API_KEY".into(), "x".into()), variable("/tmp/hookward-proof-1/data"), variable("/data")];
        assert_eq!(in_call(&env, "", "", "/home/a"), [variable("/data")]);
    }

    #[test]
    fn the_relay_passes_on_every_variable_that_moves_a_folder() {
        let passed: Vec<_> = include_str!("../../../../adapters/folder-env.txt").lines().collect();
        assert_eq!(passed, moved::names());
    }
}
