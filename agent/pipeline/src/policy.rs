//! The policy that calls are judged by, with where it came from and which of its rules are paused.

use std::sync::{Mutex, PoisonError};

use hookward_events::inventory::Control;
use hookward_events::{Verdict, time};
use hookward_policies::bundle::VerifiedBundle;
use hookward_policies::protect::PROTECTED_READ;
use hookward_policies::{Policy, Source};
use hookward_redact::Redactor;

use crate::pauses::Pauses;
use crate::person::Person;

/// The rule that asks for secrets in a tool's output to be masked.
pub(crate) const IN_OUTPUT: &str = "secrets.in_output";

pub enum Origin {
    Bundle(VerifiedBundle),
    Folder(Source),
    Catalog,
    /// There is a policy, and it cannot be loaded. Hooks get its last `on_error`.
    Missing,
}

pub struct PolicyInForce {
    pub policy: Policy,
    pub origin: Origin,
    /// Why the policy is not the one that it should be.
    pub fault: Option<String>,
    /// What [`IN_OUTPUT`] asks for. `None` if it does not run here.
    pub(crate) in_output: Option<Verdict>,
    pauses: Mutex<Pauses>,
}

impl PolicyInForce {
    pub fn new(policy: Policy, origin: Origin) -> Self {
        let in_output = policy.rules().iter().find(|rule| rule.id == IN_OUTPUT).map(|rule| rule.verdict);
        Self { policy, origin, fault: None, in_output, pauses: Mutex::default() }
    }

    pub fn is_missing(&self) -> bool {
        matches!(self.origin, Origin::Missing)
    }

    pub fn bundle(&self) -> Option<&VerifiedBundle> {
        match &self.origin {
            Origin::Bundle(bundle) => Some(bundle),
            _ => None,
        }
    }

    /// Gives the pauses that held until now.
    pub fn replace_pauses(&self, pauses: Pauses) -> Pauses {
        std::mem::replace(&mut self.pauses.lock().unwrap_or_else(PoisonError::into_inner), pauses)
    }

    /// The rules that the console has turned down to monitoring for this user, or with `None` for everyone.
    pub fn paused_for(&self, user: Option<&str>) -> Vec<String> {
        let pauses = self.pauses.lock().unwrap_or_else(PoisonError::into_inner);
        pauses.rules_for(self.policy.serial(), user, time::now())
    }

    /// The same rules, each with the time at which its pause ends.
    pub fn pause_ends_for(&self, user: &str) -> Vec<(String, i64)> {
        let pauses = self.pauses.lock().unwrap_or_else(PoisonError::into_inner);
        pauses.ends_for(self.policy.serial(), Some(user), time::now())
    }

    /// Whether the console may approve anything. Only a signed policy can say so.
    pub fn takes_requests(&self) -> bool {
        self.bundle().is_some() && !self.policy.settings().console_may_approve.is_empty()
    }

    pub fn may_approve(&self, rule_id: &str) -> bool {
        self.takes_requests() && self.policy.settings().may_approve(rule_id)
    }

    /// What vendors' own machine policy may keep from agents now. It holds for every user, so a pause for one ends it.
    pub fn unreadable_paths(&self) -> Vec<String> {
        let is_paused = self.pauses.lock().unwrap_or_else(PoisonError::into_inner).names(PROTECTED_READ);
        if is_paused { Vec::new() } else { self.policy.unreadable_paths() }
    }

    /// Whether a vendor's lock would now say the same as the control. It too holds for every user.
    pub fn may_lock(&self, control: Control) -> bool {
        let is_paused = self.pauses.lock().unwrap_or_else(PoisonError::into_inner).names(control.as_str());
        !is_paused && self.policy.always_denies(control, time::now())
    }

    pub fn redactor(&self, person: &Person) -> Redactor {
        let settings = self.policy.settings();
        Redactor { content: settings.content, commands: settings.commands, key: person.key.clone() }
    }

    /// The time before which nothing is kept.
    pub fn kept_since(&self) -> i64 {
        time::now() - i64::from(self.policy.settings().retention_days) * time::DAY
    }

    /// `message`, followed by whom the policy says to ask.
    pub fn with_help(&self, message: &str) -> String {
        format!("{message} {}", self.policy.settings().help).trim_end().to_owned()
    }
}
