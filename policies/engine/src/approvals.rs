//! What a policy says of a server, skill or plugin apart from any call: for the inventory, and for vendors' locks.

use hookward_events::Verdict;
use hookward_events::inventory::{ALLOWED_AGENTS, Approval, Control, DIGEST_PIN, UNIDENTIFIED};

use crate::expr::HomeNames;
use crate::policy::Active;
use crate::settings::covers;
use crate::{Context, Mode, Policy};

impl Policy {
    /// Whether the list of that name covers one of `names`, as the control that reads it would decide.
    pub fn approval(&self, list: &str, names: &[String], context: &Context) -> Approval {
        let Some(globs) = self.params.globs(list).filter(|_| !names.is_empty()) else {
            return Approval::NoList;
        };
        let home = HomeNames::new(&context.place());
        let is_covered = |name: &String| name != UNIDENTIFIED && globs.find(name, &home, &mut 0).is_some();
        if names.iter().any(is_covered) { Approval::Approved } else { Approval::Unapproved }
    }

    /// The entries of a list of `[params]`. Empty if it is not set.
    pub fn entries(&self, list: &str) -> &[String] {
        self.settings.params.get(list).map_or(&[], Vec::as_slice)
    }

    /// Whether files must be hashed to decide by this list. An image's digest is in its name.
    pub fn pins_content(&self, list: &str) -> bool {
        self.entries(list).iter().any(|entry| entry.contains(DIGEST_PIN) && !entry.starts_with("docker:"))
    }

    pub fn has_oldest_version_for(&self, agent: &str) -> bool {
        let bounded = self.entries(ALLOWED_AGENTS).iter().filter_map(|entry| entry.split_once(">="));
        bounded.map(|(pattern, _)| pattern).any(|pattern| covers(pattern, agent))
    }

    /// Whether a match of the control would be stopped, for some user at least.
    pub fn enforces(&self, control: Control) -> bool {
        self.settings.mode == Mode::Enforce
            && self.active(control).is_some_and(|rule| rule.verdict != Verdict::Pass)
    }

    /// Whether the catalog's own rule denies every match on this device, for everyone. Only then does a vendor's lock
    /// say the same as the rule.
    pub fn always_denies(&self, control: Control, now: i64) -> bool {
        let denies = |active: &Active| {
            let has_exception = active.exceptions.iter().any(|own| own.expires.is_none_or(|end| now < end));
            active.verdict == Verdict::Deny && active.rule.in_catalog && !has_exception
        };
        self.settings.mode == Mode::Enforce && self.active(control).is_some_and(denies)
    }

    fn active(&self, control: Control) -> Option<&Active> {
        self.rules.iter().find(|active| active.rule.id == control.as_str())
    }
}
