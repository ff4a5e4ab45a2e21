//! Judging one event: which rules match, what the policy asks for, and what is done about it.

use std::cmp::Reverse;

use hookward_events::{Event, Finding, Os, Outcome, Severity, SourceType, Verdict};
use hookward_shell::{Analysis, Place, Preview, RedirectOp};

use crate::budget::Budget;
use crate::expr::{Condition, Facts};
use crate::policy::Active;
use crate::rule::{Body, Sequence};
use crate::sequence::StepMatches;
use crate::settings::admits;
use crate::{Mode, Policy};

/// The ids of the findings for a call that was not analysed in full, and for rules that gave no answer.
pub const UNJUDGED: &str = "hookward.unjudged";
pub const RULE_FAILED: &str = "hookward.rule_failed";

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub os: Os,
    pub home: &'a str,
    pub now: i64,
    pub power: Power,
    /// The ids of the rules that are turned down to monitoring.
    pub paused: &'a [String],
}

impl Context<'static> {
    /// A developer's machine, for trying rules out.
    pub fn sample(os: Os) -> Self {
        let home = match os {
            Os::Linux => "/home/dev",
            Os::Macos => "/Users/dev",
            Os::Windows => "C:/Users/dev",
        };
        Self { os, home, now: hookward_events::time::now(), power: Power::AskOrDeny, paused: &[] }
    }
}

/// What the caller can still do about the action.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Power {
    AskOrDeny,
    /// The agent would ignore `ask`, so it becomes `deny`.
    DenyOnly,
    TooLate,
}

#[derive(Clone, Debug, Default)]
pub struct Judgement {
    /// What the policy asks for, whatever the mode.
    pub verdict: Verdict,
    /// What the agent is to be told.
    pub response: Verdict,
    /// The strictest first. Their ids are empty.
    pub findings: Vec<Finding>,
    /// The match behind a response other than `pass`. It is among `findings`, unless a sequence has used up
    /// its `max_matches`.
    pub reason: Option<Finding>,
    /// The ids of the sequences that matched past their `max_matches` and still ask or deny.
    pub(crate) unreported: Vec<String>,
    pub(crate) steps: Vec<StepMatches>,
    /// Whether the event's own record says that it was blocked.
    pub(crate) was_denied: bool,
}

/// What softens a match.
#[derive(Clone, Debug, Default)]
pub(crate) enum Relief {
    #[default]
    None,
    /// The line only shows what it would do.
    Preview,
    /// With the exception's reason.
    Excepted(String),
}

fn strictness(finding: &Finding) -> (Verdict, Verdict, Severity) {
    let response = match finding.outcome {
        Outcome::Blocked => Verdict::Deny,
        Outcome::Asked => Verdict::Ask,
        _ => Verdict::Pass,
    };
    (response, finding.verdict, finding.severity)
}

impl Judgement {
    /// Adds a finding, and takes its verdict if that is stricter.
    pub fn add(&mut self, finding: Finding) {
        self.weigh(&finding);
        self.findings.push(finding);
        self.findings.sort_by_key(|finding| Reverse(strictness(finding)));
    }

    pub(crate) fn weigh(&mut self, finding: &Finding) {
        let (response, ..) = strictness(finding);
        self.verdict = self.verdict.max(finding.verdict);
        self.response = self.response.max(response);
        // A rule tells the developer more than a failure does.
        let rank = |finding: &Finding| {
            (strictness(finding).0, !finding.rule_id.starts_with("hookward."), finding.severity)
        };
        if response != Verdict::Pass && self.reason.as_ref().is_none_or(|reason| rank(finding) > rank(reason))
        {
            self.reason = Some(finding.clone());
        }
    }

    /// The line that `rules eval` prints.
    pub fn summary(&self) -> serde_json::Value {
        let rules: Vec<_> =
            self.findings.iter().map(|finding| &finding.rule_id).chain(&self.unreported).collect();
        serde_json::json!({"rules": rules, "verdict": self.verdict})
    }

    /// Whether no sequence could make the response stricter, whatever came before in the session.
    pub fn is_final(&self) -> bool {
        self.steps.iter().all(|steps| steps.at_stake <= self.response)
    }

    pub(crate) fn is_denied(&self) -> bool {
        self.response == Verdict::Deny || self.was_denied
    }
}

/// What a command line runs and an action touches, as rules see it.
pub(crate) fn analyze(event: &Event, context: &Context) -> Analysis {
    let place = Place { os: context.os, home: context.home, real_home: "" };
    // The parsers are others' code, and the rules that need no analysis must still run.
    std::panic::catch_unwind(|| hookward_shell::analyze(event, &place)).unwrap_or_else(|_| {
        let mut analysis =
            Analysis { problem: Some("the analysis failed".to_owned()), ..Analysis::default() };
        analysis.effects.complete = false;
        analysis
    })
}

impl Policy {
    /// Runs every rule. Sequences are finished by [`advance`](Self::advance).
    pub fn judge(&self, event: &Event, context: &Context) -> Judgement {
        self.judge_facts(&Facts::new(event, &analyze(event, context), context.home), context)
    }

    pub(crate) fn judge_facts(&self, facts: &Facts, context: &Context) -> Judgement {
        let event = facts.event;
        let was_denied = event.verdict == Verdict::Deny && self.settings.mode == Mode::Enforce;
        let mut judgement = Judgement { was_denied, ..Judgement::default() };
        let mut hearing =
            Hearing { facts, context, budget: Budget::new(facts), failures: Vec::new(), decisive: false };
        let mut failed_verdict = Verdict::Pass;
        for at in self.directory.rules_for(facts) {
            let active = &self.rules[at];
            hearing.decisive = active.verdict > judgement.response;
            let failures = hearing.failures.len();
            match &active.rule.body {
                Body::Single(condition) if hearing.test(active, condition, false) => {
                    judgement.add(self.finding(active, &hearing.relief(active), event, context));
                }
                Body::Single(_) => {}
                Body::Sequence(sequence) => judgement.steps.extend(hearing.steps(at, active, sequence)),
            }
            // The failure of a rule that could not have stopped the call leaves no doubt about the verdict.
            let could_stop = || active.verdict != Verdict::Pass && !context.paused.contains(&active.rule.id);
            if hearing.failures.len() > failures
                && could_stop()
                && matches!(hearing.relief(active), Relief::None)
            {
                failed_verdict = self.settings.on_error;
            }
        }
        if !hearing.failures.is_empty() {
            hearing.failures.dedup();
            let (title, why) = ("A rule could not be evaluated", hearing.failures.join("; "));
            judgement.add(self.own_finding(RULE_FAILED, title, why, failed_verdict, event, context));
        }
        // A result repeats the command that its request had, except over OTLP, which may send only results.
        let is_repeat = event.event_type.is_result() && event.source_type != SourceType::Otel;
        if let Some(why) = facts.analysis.problem.as_ref().filter(|_| !is_repeat) {
            self.unjudgeable(event, why, context)
                .findings
                .into_iter()
                .for_each(|finding| judgement.add(finding));
        }
        judgement
    }

    /// The policy's `on_error` for a call that could not be read or analysed in full, with a finding.
    pub fn unjudgeable(&self, event: &Event, why: &str, context: &Context) -> Judgement {
        let mut judgement = Judgement::default();
        let (title, why) = ("A call could not be judged in full", why.to_owned());
        judgement.add(self.own_finding(UNJUDGED, title, why, self.settings.on_error, event, context));
        judgement
    }

    fn own_finding(
        &self,
        id: &str,
        title: &str,
        why: String,
        verdict: Verdict,
        event: &Event,
        context: &Context,
    ) -> Finding {
        Finding {
            rule_id: id.to_owned(),
            rule_version: "1".to_owned(),
            title: title.to_owned(),
            severity: Severity::Medium,
            message: format!("{title}: {why}"),
            ..self.decided(id, verdict, event, context)
        }
    }

    pub(crate) fn finding(
        &self,
        active: &Active,
        relief: &Relief,
        event: &Event,
        context: &Context,
    ) -> Finding {
        let rule = &active.rule;
        let verdict = if matches!(relief, Relief::None) { active.verdict } else { Verdict::Pass };
        let mut finding = Finding {
            rule_id: rule.id.clone(),
            rule_version: rule.version.clone(),
            title: rule.title.clone(),
            severity: rule.severity,
            tags: rule.tags.clone(),
            message: if rule.deny_message.is_empty() { &rule.title } else { &rule.deny_message }.clone(),
            ..self.decided(&rule.id, verdict, event, context)
        };
        if let Relief::Excepted(reason) = relief {
            finding.outcome = Outcome::Excepted;
            finding.message =
                if reason.is_empty() { "Excepted".to_owned() } else { format!("Excepted: {reason}") };
        }
        finding
    }

    /// A finding about `event` that says what is done when the policy asks for `verdict`.
    fn decided(&self, rule_id: &str, verdict: Verdict, event: &Event, context: &Context) -> Finding {
        let acts =
            self.settings.mode == Mode::Enforce && !context.paused.iter().any(|paused| paused == rule_id);
        let outcome = match (context.power, verdict) {
            (Power::TooLate, _) => Outcome::AfterTheFact,
            (Power::AskOrDeny, Verdict::Ask) if acts => Outcome::Asked,
            (_, Verdict::Ask | Verdict::Deny) if acts => Outcome::Blocked,
            _ => Outcome::Monitored,
        };
        Finding { verdict, outcome, bundle_serial: self.serial, ..Finding::about(event) }
    }
}

/// The rules' evaluation over one event.
struct Hearing<'a, 'e> {
    facts: &'a Facts<'e>,
    context: &'a Context<'a>,
    budget: Budget,
    /// Whether the rule at hand can still change the verdict.
    decisive: bool,
    failures: Vec<String>,
}

impl Hearing<'_, '_> {
    /// A failure is noted, and counts as false.
    fn test(&mut self, active: &Active, condition: &Condition, denied: bool) -> bool {
        self.budget.test(condition, self.facts, denied, self.decisive).unwrap_or_else(|fault| {
            self.failures.push(format!("{}: {fault}", active.rule.id));
            false
        })
    }

    fn relief(&mut self, active: &Active) -> Relief {
        for exception in &active.exceptions {
            let holds = exception.expires.is_none_or(|expires| self.context.now < expires)
                && admits(&exception.users, &[&self.facts.event.user])
                && exception.when.as_ref().is_none_or(|when| {
                    self.budget.test(when, self.facts, false, self.decisive).unwrap_or_else(|fault| {
                        self.failures.push(format!("an exception to {}: {fault}", active.rule.id));
                        false
                    })
                });
            if holds {
                return Relief::Excepted(exception.reason.clone());
            }
        }
        if only_previews(self.facts.analysis) { Relief::Preview } else { Relief::None }
    }

    /// Each step is tested now, outside the lock that guards a session's state. Whether the action is denied
    /// is not yet known, so a step that asks is tested both ways.
    fn steps(&mut self, rule: usize, active: &Active, sequence: &Sequence) -> Option<StepMatches> {
        let (mut if_allowed, mut if_denied) = (0, 0);
        for (index, step) in sequence.steps.iter().enumerate() {
            let matches = self.test(active, step, false);
            if_allowed |= u8::from(matches) << index;
            if_denied |=
                u8::from(if step.reads_denied { self.test(active, step, true) } else { matches }) << index;
        }
        let may_finish = (if_allowed | if_denied) >> (sequence.steps.len() - 1) != 0;
        let relief = if may_finish { self.relief(active) } else { Relief::None };
        (if_allowed | if_denied != 0).then_some(StepMatches {
            rule,
            if_allowed,
            if_denied,
            relief,
            at_stake: if may_finish { active.verdict } else { Verdict::Pass },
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
