//! Reads the files that hold scripts and recipes, and never one that holds secrets.

use std::cell::Cell;
use std::rc::Rc;

use hookward_events::Os;

use crate::machine::Lookups;
use crate::paths::{self, Paths, base_name};
use crate::resolve::Resolver;
use crate::wildcards::Matching;

/// The names of files that hold secrets, in lower case. A shell's start-up files are among them.
const SECRET_NAMES: &[&str] = &[
    ".env",
    ".env.*",
    ".env-*",
    ".env_*",
    "*.env",
    ".envrc",
    ".envrc.*",
    ".dev.vars",
    "*.key",
    "*.pem",
    "id_*",
    "credentials",
    "credentials.*",
    ".*credentials*",
    "secret",
    "secret.*",
    "secrets",
    "secrets.*",
    ".secret*",
    ".netrc",
    ".npmrc",
    ".pgpass",
    ".pypirc",
    ".bashrc",
    ".bash_profile",
    ".profile",
    ".zshrc",
    ".zshenv",
    ".zprofile",
];
const SECRET_FOLDERS: &[&str] = &[".aws", ".azure", ".gnupg", ".kube", ".secrets", ".ssh"];

pub(crate) struct SourceFile {
    pub path: String,
    pub text: String,
}

impl SourceFile {
    pub fn folder(&self) -> &str {
        paths::parent(&self.path).unwrap_or_default()
    }
}

pub(crate) struct RecipeSources<'s> {
    pub paths: &'s Paths,
    pub resolver: &'s Resolver<'s>,
    /// The text that the line has put in a file's place, by the path that effects give the file.
    rewritten: &'s dyn Fn(&str) -> Option<String>,
    bytes_left: &'s Cell<usize>,
}

fn is_named_for_secrets(path: &str) -> bool {
    let name = base_name(path).to_lowercase();
    SECRET_NAMES.iter().any(|pattern| Matching::PLAIN.name(pattern, &name))
        || path.split('/').any(|folder| SECRET_FOLDERS.iter().any(|known| known.eq_ignore_ascii_case(folder)))
}

impl<'s> RecipeSources<'s> {
    pub fn new(
        paths: &'s Paths,
        resolver: &'s Resolver<'s>,
        rewritten: &'s dyn Fn(&str) -> Option<String>,
        bytes_left: &'s Cell<usize>,
    ) -> Self {
        Self { paths, resolver, rewritten, bytes_left }
    }

    pub(super) fn lookups(&self) -> &Lookups<'s> {
        &self.resolver.lookups
    }

    pub(super) fn os(&self) -> Os {
        self.paths.os
    }

    pub(super) fn mark_incomplete(&self) {
        self.lookups().mark_incomplete();
    }

    pub(super) fn absolute(&self, path: &str, folder: &str) -> String {
        self.paths.absolute(path, folder, false)
    }

    /// Such a file is not looked into, so that no message or record quotes it.
    pub(super) fn holds_secrets(&self, path: &str) -> bool {
        is_named_for_secrets(path) || self.lookups().machine().is_some_and(|machine| machine.protects(path))
    }

    pub(super) fn read(&self, path: &str) -> Option<Rc<SourceFile>> {
        let Some(path) = self.paths.on_disk(path).filter(|path| !self.holds_secrets(path)) else {
            self.mark_incomplete();
            return None;
        };
        let rewritten = (self.rewritten)(&self.paths.shown(path.clone()));
        let text = rewritten.as_deref().or_else(|| self.lookups().read(&path))?;
        let Some(left) = self.bytes_left.get().checked_sub(text.len()) else {
            self.mark_incomplete();
            return None;
        };
        self.bytes_left.set(left);
        Some(Rc::new(SourceFile { path, text: text.replace("\r\n", "\n") }))
    }

    /// The first of `names` that is in `folder`. All are asked for in one round.
    pub(super) fn first_in(&self, folder: &str, names: &[&str]) -> Option<Rc<SourceFile>> {
        let paths: Vec<String> = names.iter().map(|name| paths::join(folder, name)).collect();
        for path in &paths {
            self.lookups().prefetch(path);
        }
        paths.iter().find_map(|path| self.read(path))
    }

    /// The nearest file with one of `names`, in `folder` or above. It is most often in `folder`, which takes one round.
    pub(super) fn nearest(&self, folder: &str, names: &[&str]) -> Option<Rc<SourceFile>> {
        let here = self.first_in(folder, names);
        if here.is_some() || !names.iter().all(|name| self.lookups().lacks_file(&paths::join(folder, name))) {
            return here;
        }
        let above = names.iter().filter_map(|name| self.lookups().nearest(folder, name));
        let nearest = above.min_by_key(|file| std::cmp::Reverse(file.path.matches('/').count()))?;
        self.read(&nearest.path)
    }
}
