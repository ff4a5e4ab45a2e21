//! Finds the repository that a command works in, with its settings and its branch.

use super::config::{ConfigEntry, GitConfig, Loader};
use super::{Changes, GitCall};
use crate::FileKind;
use crate::paths::{self, join};

const MOST_SETTINGS_IN_VARIABLES: usize = 16;

/// All paths are absolute.
#[derive(Clone, Default)]
pub(super) struct Location {
    /// The top of the working tree.
    pub root: String,
    /// The folder with `HEAD`. It is empty if it has not been found on the machine.
    pub git_folder: String,
    /// The folder with the settings and the branches, which all working trees share. It is empty likewise.
    pub common_folder: String,
}

impl Location {
    /// What tells one repository's settings from another's.
    pub fn settings_key(&self) -> &str {
        if self.common_folder.is_empty() { &self.root } else { &self.common_folder }
    }
}

pub(super) struct Repository {
    pub location: Location,
    pub config: GitConfig,
    /// `None` if it is not known, or `HEAD` is detached.
    pub branch: Option<String>,
}

impl GitCall<'_> {
    /// The repository as the line has left it so far. Without `uses_disk`, only the line's own text counts.
    pub(super) fn repository(&self, changes: &Changes, uses_disk: bool) -> Repository {
        let on_disk = if uses_disk { self.locate() } else { None };
        let location = changes.location(self.folder, on_disk);
        let branch = changes.branch(&location).unwrap_or_else(|| self.checked_out(&location));
        let mut loader = Loader {
            lookups: self.lookups,
            paths: self.paths,
            git_folder: &location.git_folder,
            branch: branch.as_deref().unwrap_or_default(),
            config: GitConfig::default(),
            includes: 0,
        };
        if uses_disk {
            for path in self.shared_files() {
                loader.load(&path);
            }
        }
        loader.config.entries.extend(changes.settings(None));
        if !location.common_folder.is_empty() {
            loader.load(&join(&location.common_folder, "config"));
            if loader.config.is_on("extensions.worktreeconfig") {
                loader.load(&join(&location.git_folder, "config.worktree"));
            }
        }
        for entry in changes.settings(Some(&location)).chain(self.own_settings(uses_disk)) {
            loader.add(entry);
        }
        let config = loader.config;
        Repository { location, config, branch }
    }

    fn variable(&self, name: &str, uses_disk: bool) -> Option<String> {
        let setting = match uses_disk {
            true => self.lookups.variable_for(self.command, name)?,
            false => self.command.environment.get(name)?.clone(),
        };
        Some(setting.text().unwrap_or(crate::syntax::UNKNOWN).to_owned())
    }

    pub(super) fn locate(&self) -> Option<Location> {
        // Most calls are made at the top of a plain repository, and then one round is enough.
        self.lookups.prefetch(&join(self.folder, ".git/HEAD"));
        self.lookups.prefetch(&join(self.folder, ".git/config"));
        let named =
            self.options.value("--git-dir").map(str::to_owned).or_else(|| self.variable("GIT_DIR", true));
        let (root, mut git_folder, is_file) = match named {
            Some(named) => (self.folder.to_owned(), self.absolute(&named), false),
            None => {
                let nearest = self.lookups.nearest(self.folder, ".git")?;
                let path = self.paths.on_disk(&nearest.path)?;
                (paths::parent(&path)?.to_owned(), path, nearest.kind == Some(FileKind::File))
            }
        };
        if is_file {
            let pointer = self.lookups.read(&git_folder)?.strip_prefix("gitdir:")?;
            git_folder = self.paths.absolute(pointer.trim(), &root, false);
        }
        let mut common_folder = git_folder.clone();
        if git_folder.contains("/worktrees/") {
            self.lookups.prefetch(&join(&git_folder, "HEAD"));
            self.lookups.prefetch(&self.paths.absolute("../../config", &git_folder, false));
            if let Some(common) = self.lookups.read(&join(&git_folder, "commondir")) {
                common_folder = self.paths.absolute(common.trim(), &git_folder, false);
            }
        }
        Some(Location { root, git_folder, common_folder })
    }

    fn checked_out(&self, location: &Location) -> Option<String> {
        if location.git_folder.is_empty() {
            return None;
        }
        let head = self.lookups.read(&join(&location.git_folder, "HEAD"))?;
        let branch = head.strip_prefix("ref:")?.trim().strip_prefix("refs/heads/")?;
        // A repository that keeps its references in a reftable has only this stand-in in the file.
        if branch == ".invalid" {
            self.lookups.mark_incomplete();
            return None;
        }
        Some(branch.to_owned())
    }

    /// The system's and the user's files, in the order in which git reads them.
    fn shared_files(&self) -> Vec<String> {
        let variable = |name| self.variable(name, true);
        let mut files = Vec::new();
        if variable("GIT_CONFIG_NOSYSTEM").is_none() {
            let usual = match self.paths.os {
                hookward_events::Os::Windows => "C:/Program Files/Git/etc/gitconfig",
                _ => "/etc/gitconfig",
            };
            files.push(variable("GIT_CONFIG_SYSTEM").unwrap_or(usual.to_owned()));
        }
        match variable("GIT_CONFIG_GLOBAL") {
            Some(file) => files.push(file),
            None => {
                files
                    .push(join(&variable("XDG_CONFIG_HOME").unwrap_or("~/.config".to_owned()), "git/config"));
                files.push("~/.gitconfig".to_owned());
            }
        }
        files.retain(|file| !paths::is_stream(file));
        files.iter().map(|file| self.absolute(file)).collect()
    }

    /// The settings that hold for this command alone.
    fn own_settings(&self, uses_disk: bool) -> Vec<ConfigEntry> {
        let variable = |name: &str| self.variable(name, uses_disk);
        let count = variable("GIT_CONFIG_COUNT").and_then(|count| count.parse().ok()).unwrap_or(0);
        let mut entries = Vec::new();
        for index in 0..MOST_SETTINGS_IN_VARIABLES.min(count) {
            let value = variable(&format!("GIT_CONFIG_VALUE_{index}"));
            entries.extend(
                variable(&format!("GIT_CONFIG_KEY_{index}"))
                    .map(|key| ConfigEntry::new(&key, value.as_deref())),
            );
        }
        for (key, name) in self.options.values("--config-env").filter_map(|setting| setting.rsplit_once('='))
        {
            entries.push(ConfigEntry::new(key, variable(name).as_deref()));
        }
        for setting in self.options.values("-c") {
            let (key, value) = setting.split_once('=').unwrap_or((setting, "true"));
            entries.push(ConfigEntry::new(key, Some(value)));
        }
        entries
    }

    /// The names of the local branches, with those that the line has made.
    pub(super) fn local_branches(&self, repository: &Repository) -> Vec<String> {
        let mut branches = Vec::from_iter(repository.branch.clone());
        let folder = &repository.location.common_folder;
        if !folder.is_empty() {
            let loose = self.lookups.walk(&join(folder, "refs/heads")).unwrap_or_default();
            branches.extend(loose.iter().map(|(name, _)| name.clone()));
            let packed = self.lookups.read(&join(folder, "packed-refs")).unwrap_or_default();
            branches.extend(
                packed.lines().filter_map(|line| Some(line.split_once(" refs/heads/")?.1.to_owned())),
            );
        }
        crate::model::drop_repeats(&mut branches);
        branches
    }
}
