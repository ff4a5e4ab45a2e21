//! The state of the rules' run over one view of an event: their steps, their exceptions and their failures.

use std::sync::Arc;

use hookward_events::{Obstacle, Verdict};
use hookward_shell::{Analysis, Preview, RedirectOp};

use crate::Context;
use crate::budget::Budget;
use crate::config::Exception;
use crate::expr::{Condition, Facts, Fault};
use crate::judge::Exemption;
use crate::policy::Active;
use crate::rule::Sequence;
use crate::sequence::{StepMatches, fingerprint};
use crate::settings::admits;

/// Why a rule gave no answer. Of two, the greater counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Failure {
    RulesOwnError,
    CallTooComplex,
}

/// The rules' evaluation over one event.
pub(crate) struct Evaluation<'a, 'e> {
    pub facts: &'a Facts<'e>,
    pub context: &'a Context<'a>,
    pub budget: Budget,
    /// Whether the rule at hand can still change the verdict.
    pub decisive: bool,
    /// How the rule at hand has failed.
    pub failure: Option<Failure>,
    /// A line for each failure so far.
    pub failures: Vec<String>,
    /// What the failures so far make the policy ask for.
    pub verdict_if_failed: Verdict,
    /// Set once the call has used up the steps of a rule that could have stopped it.
    pub out_of_steps: Option<Obstacle>,
    view: View<'a, 'e>,
}

/// What the facts are of.
#[derive(Clone, Copy)]
enum View<'a, 'e> {
    /// All that is known of the call.
    Whole,
    /// Its text, while these are the facts with the look-ups.
    Text(&'a Facts<'e>),
    /// The call with its look-ups, while its text is judged apart.
    LookUps,
}

impl<'a, 'e> Evaluation<'a, 'e> {
    pub fn new(facts: &'a Facts<'e>, context: &'a Context<'a>) -> Self {
        Self {
            facts,
            context,
            budget: Budget::new(facts),
            decisive: true,
            failure: None,
            failures: Vec::new(),
            verdict_if_failed: Verdict::Pass,
            out_of_steps: None,
            view: View::Whole,
        }
    }

    pub fn of_text(facts: &'a Facts<'e>, looked_up: &'a Facts<'e>, context: &'a Context<'a>) -> Self {
        Self { view: View::Text(looked_up), ..Self::new(facts, context) }
    }

    pub fn of_look_ups(facts: &'a Facts<'e>, context: &'a Context<'a>) -> Self {
        Self { view: View::LookUps, ..Self::new(facts, context) }
    }

    /// Whether the same call is also judged with its look-ups.
    pub fn is_of_text_alone(&self) -> bool {
        matches!(self.view, View::Text(_))
    }

    /// A long script on disk is not the call's doing, so running out of steps on it is no failure.
    fn is_excused(&self, fault: Fault) -> bool {
        fault == Fault::OverBudget && matches!(self.view, View::LookUps)
    }

    /// An exception that names a repository or the like is decided by the look-ups. Any other is decided by the facts
    /// that the rule matched.
    fn test_exception(&mut self, when: &Condition) -> Result<bool, Fault> {
        if let View::Text(looked_up) = self.view
            && when.test_if_known(self.facts, false, &mut { self.budget.each }) == Err(Fault::NotLookedUp)
        {
            return self.budget.test(when, looked_up, false, self.decisive);
        }
        self.budget.test(when, self.facts, false, self.decisive)
    }

    /// A failure is noted, and counts as false.
    pub fn test(&mut self, active: &Active, condition: &Condition, denied: bool) -> bool {
        self.budget.test(condition, self.facts, denied, self.decisive).unwrap_or_else(|fault| {
            self.note_failure(active, condition, fault);
            false
        })
    }

    fn note_failure(&mut self, active: &Active, condition: &Condition, fault: Fault) {
        if self.is_excused(fault) {
            return;
        }
        let is_calls_doing = fault == Fault::OverBudget && self.budget.blames_the_call(condition);
        let failure = if is_calls_doing { Failure::CallTooComplex } else { Failure::RulesOwnError };
        self.failure = self.failure.max(Some(failure));
        self.failures.push(format!("{}: {fault}", active.rule.id));
    }

    pub fn exemption(&mut self, active: &Active) -> Exemption {
        match self.exception(&active.rule.id, &active.exceptions) {
            Some(reason) => Exemption::Excepted(reason.to_owned()),
            None if only_previews(self.facts.analysis) => Exemption::Preview,
            None => Exemption::None,
        }
    }

    /// The reason of the first of a rule's exceptions that holds.
    pub fn exception<'x>(&mut self, rule_id: &str, exceptions: &'x [Arc<Exception>]) -> Option<&'x str> {
        for exception in exceptions {
            let has_expired = exception.expires.is_some_and(|expires| self.context.now >= expires);
            if has_expired || !admits(&exception.users, &[&self.facts.event.user]) {
                continue;
            }
            let Some(when) = &exception.when else { return Some(&exception.reason) };
            match self.test_exception(when) {
                Ok(true) => return Some(&exception.reason),
                Ok(false) => {}
                Err(fault) if self.is_excused(fault) => {}
                Err(fault) => {
                    self.failure = self.failure.max(Some(Failure::RulesOwnError));
                    self.failures.push(format!("an exception to {rule_id}: {fault}"));
                }
            }
        }
        None
    }

    /// Each step is tested now, outside the lock that guards a session's state. Whether the action is denied
    /// is not yet known, so a step that asks is tested both ways.
    pub fn steps(&mut self, rule: usize, active: &Active, sequence: &Sequence) -> Option<StepMatches> {
        let mut if_allowed = 0;
        let mut if_denied = 0;
        for (index, step) in sequence.steps.iter().enumerate() {
            let matches = self.test(active, step, false);
            let matches_if_denied = if step.reads_denied { self.test(active, step, true) } else { matches };
            if_allowed |= u8::from(matches) << index;
            if_denied |= u8::from(matches_if_denied) << index;
        }
        let mut about = [Vec::new(), Vec::new()];
        for (index, texts) in sequence.about.as_deref().into_iter().flatten().enumerate() {
            if (if_allowed | if_denied) >> index & 1 == 1 {
                match texts.map(self.facts, self.budget.each, |text| fingerprint(text)) {
                    Ok(values) => about[index] = values,
                    Err(fault) => self.note_failure(active, &sequence.steps[index], fault),
                }
            }
        }
        let may_finish = (if_allowed | if_denied) >> (sequence.steps.len() - 1) != 0;
        let exemption = if may_finish { self.exemption(active) } else { Exemption::None };
        let may_stop = may_finish && matches!(exemption, Exemption::None);
        let at_stake = if may_stop { active.verdict } else { Verdict::Pass };
        (if_allowed | if_denied != 0).then_some(StepMatches {
            rule,
            if_allowed,
            if_denied,
            may_finish,
            about,
            exemption,
            at_stake,
        })
    }
}

/// `-WhatIf` does not hold back a redirect, or anything that the analysis missed.
fn only_previews(analysis: &Analysis) -> bool {
    let writes = |op| matches!(op, RedirectOp::Write | RedirectOp::Append | RedirectOp::ReadWrite);
    let is_preview = |command: &hookward_shell::Command| {
        command.preview == Preview::Preview && !command.redirects.iter().any(|redirect| writes(redirect.op))
    };
    analysis.problem.is_none() && !analysis.commands.is_empty() && analysis.commands.iter().all(is_preview)
}
