//! Replacing both programs while hooks run them, with a journal that finds the way back after a kill or a crash.
//!
//! The journal is written before each change, and every change can be repeated.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use hookward_platform::{files, random};
use semver::Version;
use serde::{Deserialize, Serialize};

use super::PROGRAMS;

const FILE: &str = "update.json";
const FORMAT: u32 = 1;
/// The one release whose journal does not say which version wrote it.
const FIRST_RELEASE: Version = Version::new(0, 1, 0);
/// A new daemon that starts this often without settling is crashing.
const MOST_STARTS: u32 = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    #[default]
    Idle,
    Swapping,
    Probation,
    Returning,
    Installed,
    Failed,
}

/// The last release that was tried.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct UpdateJournal {
    format: u32,
    pub release_id: String,
    pub stage: Stage,
    starts: u32,
    pub fault: String,
    /// The version that the release replaces.
    old_version: String,
}

impl UpdateJournal {
    /// From the state folder.
    pub fn read(state: &Path) -> Result<Self> {
        let path = state.join(FILE);
        let read = || {
            let journal: Self = serde_json::from_str(&files::read_text(&path)?)?;
            ensure!(journal.format <= FORMAT, "it was written by a newer Hookward");
            Ok(journal)
        };
        if !path.exists() {
            return Ok(Self::default());
        }
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    /// The version of the old programs, for as long as they may be put back.
    pub fn version_that_may_return(&self) -> Option<Version> {
        match self.stage {
            Stage::Swapping | Stage::Probation | Stage::Returning => {
                Some(self.old_version.parse().unwrap_or(FIRST_RELEASE))
            }
            Stage::Idle | Stage::Installed | Stage::Failed => None,
        }
    }
}

pub struct Swap {
    programs: PathBuf,
    state: PathBuf,
}

impl Swap {
    pub fn new(programs: &Path, state: &Path) -> Self {
        Self { programs: programs.to_owned(), state: state.to_owned() }
    }

    /// Beside the programs, since only a rename within one file system is a single step.
    fn work(&self) -> PathBuf {
        self.programs.join(".hookward-update")
    }

    fn programs_in(folder: &Path) -> [PathBuf; 2] {
        PROGRAMS.map(|name| folder.join(format!("{name}{}", std::env::consts::EXE_SUFFIX)))
    }

    pub fn journal(&self) -> Result<UpdateJournal> {
        UpdateJournal::read(&self.state)
    }

    fn record(&self, journal: UpdateJournal) -> Result<()> {
        let path = self.state.join(FILE);
        files::write_atomic(&path, serde_json::to_vec(&UpdateJournal { format: FORMAT, ..journal })?, 0o644)
            .with_context(|| format!("cannot write {}", path.display()))
    }

    /// Has `download` make a folder of the new programs, and keeps the old ones. Gives the new ones' paths, to be
    /// checked there.
    pub fn stage(&self, download: impl FnOnce(&Path) -> Result<()>) -> Result<[PathBuf; 2]> {
        self.tidy();
        let new = self.work().join("new");
        let old = self.work().join("old");
        let unwritable = || format!("cannot write to {}", self.work().display());
        // Written again, so that they have their mode whatever the umask, and outlast a power cut.
        let copy = |from: &Path, to: &Path| {
            let mut pairs = Self::programs_in(from).into_iter().zip(Self::programs_in(to));
            pairs.try_for_each(|(from, to)| files::write_atomic(to, fs::read(from)?, 0o755))
        };
        let fill = || {
            files::create_dirs(&new, 0o755)
                .and_then(|_| files::create_dirs(&old, 0o755))
                .with_context(unwritable)?;
            let unpacked = self.work().join("unpacked");
            download(&unpacked)?;
            copy(&unpacked, &new).and_then(|()| copy(&self.programs, &old)).with_context(unwritable)
        };
        fill().inspect_err(|_| self.tidy())?;
        Ok(Self::programs_in(&new))
    }

    /// Gives the staged release up for good.
    pub fn reject(&self, release_id: &str, fault: String) -> Result<()> {
        self.tidy();
        self.record(UpdateJournal {
            release_id: release_id.into(),
            stage: Stage::Failed,
            fault,
            ..UpdateJournal::default()
        })
    }

    /// Puts the staged programs in place, on probation. The daemon must then start again.
    pub fn commit(&self, release_id: &str) -> Result<()> {
        self.commit_while(release_id, &mut || Ok(())).inspect_err(|_| drop(self.recover()))
    }

    /// `alive` is asked before each step, so that a test can stop at any of them.
    fn commit_while(&self, release_id: &str, alive: &mut dyn FnMut() -> Result<()>) -> Result<()> {
        let journal = |stage| UpdateJournal {
            release_id: release_id.into(),
            stage,
            old_version: env!("CARGO_PKG_VERSION").into(),
            ..UpdateJournal::default()
        };
        alive()?;
        self.record(journal(Stage::Swapping))?;
        for (new, live) in
            Self::programs_in(&self.work().join("new")).iter().zip(Self::programs_in(&self.programs))
        {
            alive()?;
            self.replace(new, &live)?;
        }
        alive()?;
        self.record(journal(Stage::Probation))
    }

    fn replace(&self, from: &Path, live: &Path) -> Result<()> {
        // Windows lets a running program be moved, but not replaced.
        let make_room = |_| {
            let aside = self.work().join(random::hex(8));
            files::rename(live, &aside)?;
            files::rename(from, live).inspect_err(|_| drop(files::rename(&aside, live)))
        };
        fs::rename(from, live)
            .or_else(make_room)
            .with_context(|| format!("cannot replace {}", live.display()))
    }

    /// For the start of a daemon. Gives whether the old programs were put back, so that it must start again.
    pub fn recover(&self) -> Result<bool> {
        self.recover_while(&mut || Ok(()))
    }

    fn recover_while(&self, alive: &mut dyn FnMut() -> Result<()>) -> Result<bool> {
        let journal = self.journal()?;
        let afterwards = match journal.stage {
            Stage::Idle | Stage::Installed | Stage::Failed => {
                self.tidy();
                return Ok(false);
            }
            Stage::Probation if journal.starts < MOST_STARTS => {
                return self.record(UpdateJournal { starts: journal.starts + 1, ..journal }).map(|()| false);
            }
            // The release is not to blame for a power cut, so it will be tried again.
            Stage::Swapping => UpdateJournal::default(),
            Stage::Probation | Stage::Returning => {
                alive()?;
                self.record(UpdateJournal { stage: Stage::Returning, ..journal.clone() })?;
                let fault = format!(
                    "its daemon stopped {MOST_STARTS} times soon after starting, so the old programs are back"
                );
                UpdateJournal { stage: Stage::Failed, fault, ..journal }
            }
        };
        for (old, live) in
            Self::programs_in(&self.work().join("old")).iter().zip(Self::programs_in(&self.programs))
        {
            alive()?;
            // One that is missing went back before a kill.
            if old.exists() {
                self.replace(old, &live)?;
            }
        }
        alive()?;
        self.record(afterwards).map(|()| true)
    }

    /// Ends a probation well.
    pub fn settle(&self) -> Result<()> {
        let journal = self.journal()?;
        if journal.stage == Stage::Probation {
            self.record(UpdateJournal { stage: Stage::Installed, ..journal })?;
            self.tidy();
        }
        Ok(())
    }

    /// For when a package has taken charge of the programs: nothing may be put back over its own.
    pub fn forget(&self) {
        let _ = fs::remove_file(self.state.join(FILE));
        self.tidy();
    }

    fn tidy(&self) {
        // On Windows a hook may still be running an old program, which then goes next time.
        let _ = fs::remove_dir_all(self.work());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn staged() -> (tempfile::TempDir, Swap) {
        let folder = tempfile::tempdir().unwrap();
        let swap = Swap::new(folder.path(), folder.path());
        let fill = |folder: &Path, text| {
            fs::create_dir_all(folder)?;
            Ok(Swap::programs_in(folder).iter().try_for_each(|path| fs::write(path, text))?)
        };
        fill(folder.path(), "old").unwrap();
        swap.stage(|folder| fill(folder, "new")).unwrap();
        (folder, swap)
    }

    fn live(swap: &Swap) -> [String; 2] {
        Swap::programs_in(&swap.programs).map(|path| fs::read_to_string(path).unwrap())
    }

    fn killed_at(step: u32) -> impl FnMut() -> Result<()> {
        let mut steps = 0..step;
        move || steps.next().map(drop).context("killed")
    }

    fn out_of_starts() -> (tempfile::TempDir, Swap) {
        let (folder, swap) = staged();
        swap.commit("id").unwrap();
        (0..MOST_STARTS).for_each(|_| assert!(!swap.recover().unwrap()));
        (folder, swap)
    }

    #[test]
    fn a_settled_release_stays_however_often_it_starts() {
        let (_folder, swap) = out_of_starts();
        swap.settle().unwrap();
        assert!(!swap.recover().unwrap() && !swap.work().exists());
        assert_eq!(live(&swap), ["new", "new"]);
    }

    #[test]
    fn a_kill_at_any_step_of_the_swap_and_of_its_undoing_leaves_the_old_programs() {
        for (first, second) in (0..4).flat_map(|first| (0..4).map(move |second| (first, second))) {
            let (_folder, swap) = staged();
            swap.commit_while("id", &mut killed_at(first)).unwrap_err();
            // Both programs are there at every moment.
            live(&swap);
            drop(swap.recover_while(&mut killed_at(second)));
            live(&swap);
            swap.recover().unwrap();
            assert_eq!(live(&swap), ["old", "old"], "killed at {first} and {second}");
            assert_eq!(swap.journal().unwrap().stage, Stage::Idle);
        }
        staged().1.commit_while("id", &mut killed_at(4)).unwrap();
    }

    #[test]
    fn a_crashing_release_is_taken_back_even_if_that_is_killed_at_any_step() {
        for step in 0..4 {
            let (_folder, swap) = out_of_starts();
            swap.recover_while(&mut killed_at(step)).unwrap_err();
            assert!(swap.recover().unwrap());
            assert_eq!(live(&swap), ["old", "old"]);
            let journal = swap.journal().unwrap();
            assert_eq!((journal.stage, journal.release_id.as_str()), (Stage::Failed, "id"));
        }
        assert!(out_of_starts().1.recover_while(&mut killed_at(4)).unwrap());
    }

    #[test]
    fn the_old_version_may_return_from_the_swap_until_the_end_of_probation() {
        let (folder, swap) = staged();
        let returning = || swap.journal().unwrap().version_that_may_return().map(|old| old.to_string());
        assert_eq!(returning(), None);
        swap.commit("id").unwrap();
        swap.recover().unwrap();
        assert_eq!(returning().unwrap(), env!("CARGO_PKG_VERSION"));
        swap.settle().unwrap();
        assert_eq!(returning(), None);

        fs::write(folder.path().join(FILE), r#"{"format":1,"stage":"probation"}"#).unwrap();
        assert_eq!(returning().unwrap(), "0.1.0");
    }

    #[test]
    fn nothing_is_put_back_over_a_package() {
        let (_folder, swap) = out_of_starts();
        swap.forget();
        assert!(!swap.recover().unwrap());
        assert_eq!(live(&swap), ["new", "new"]);
    }
}
