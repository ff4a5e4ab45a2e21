//! The links that a line makes, and the other names of the paths that its commands touch.

use super::Walker;
use super::touch::Touch;
use crate::paths::{self, base_name};
use crate::programs::{Invocation, Role, Trait};
use crate::resolve::LastLink;
use crate::wildcards::Matching;
use crate::{Analysis, Command};

impl Touch<'_> {
    /// Notes the links that the command makes, once its writes are known.
    pub(super) fn note_links(&self, program: &str, invocation: &Invocation) {
        let is_new_link =
            |kind: &str| ["symboliclink", "junction", "hardlink"].contains(&&*kind.to_lowercase());
        let (targets, is_symbolic): (Vec<&str>, bool) = match program {
            "ln" => {
                let is_relative = invocation.has_flag("-r") || invocation.has_flag("--relative");
                let targets = invocation.with_role(Role::Linked).map(|one| one.text);
                (targets.collect(), invocation.has_flag("-s") && !is_relative)
            }
            "mklink" => (invocation.with_role(Role::Linked).map(|one| one.text).collect(), true),
            "new-item" if invocation.value_of("-itemtype").is_some_and(is_new_link) => {
                (invocation.value_of("-target").into_iter().collect(), false)
            }
            _ => return,
        };
        let walker = self.walker;
        let mut links = self.effects.writes.clone();
        if let ([only], true) = (targets.as_slice(), links.is_empty()) {
            links.push(walker.paths.shown(self.absolute(base_name(only))));
        }
        for link in links.into_iter().take(16) {
            let named_alike = targets.iter().find(|target| base_name(target) == base_name(&link));
            let Some(target) = named_alike.or(targets.first()) else { continue };
            // A symbolic link's target starts at the link's own folder.
            let folder = paths::parent(&link).and_then(|folder| walker.paths.on_disk(folder));
            let target = match folder {
                Some(folder) if is_symbolic => walker.paths.shown_within(target, &folder),
                _ => walker.paths.shown(self.absolute(target)),
            };
            walker.resolver.notes.borrow_mut().add_link(link, target);
        }
    }
}

impl Walker<'_> {
    /// The call's own commands go first, so that those of a long script cannot use up their share of the look-ups.
    pub(super) fn add_other_names(&self, analysis: &mut Analysis) {
        if !self.resolver.may_add_names() {
            return;
        }
        let is_local =
            |command: &&mut Command| !command.traits.iter().any(|name| name == Trait::Remote.as_str());
        let is_launcher_here = |command: &&mut Command| command.wrappers.is_empty();
        let mut local: Vec<&mut Command> = analysis
            .commands
            .iter_mut()
            .filter(|command| is_local(command) || is_launcher_here(command))
            .collect();
        local.sort_by_key(|command| command.found.is_some());
        for command in local {
            let written = match command.program.as_str() {
                "mv" | "gmv" | "move" | "move-item" => LastLink::FollowedToFolder,
                "ln" | "mklink" | "new-item" => LastLink::Kept,
                _ => LastLink::Followed,
            };
            let mut matching = Matching::of_shell(command.dialect);
            matching.hides_dot_files &= !self.matches_dot_files;
            self.resolver.add_names(&mut command.effects, matching, written);
            if command.found.is_none() {
                analysis.has_too_many_paths = self.resolver.has_skipped_path();
            }
        }
    }
}
