//! Judging one event: which rules match, what the policy asks for, and what is done about it.

use std::cmp::Reverse;

use hookward_events::{CommandsKept, Event, Finding, Obstacle, Os, Outcome, Severity, SourceType, Verdict};
use hookward_shell::{Analysis, Effects, Place};

use crate::evaluation::{Evaluation, Failure};
use crate::policy::Active;
use crate::protect::{self, LaterLayers, PROTECTED_READ};
use crate::rule::Body;
use crate::sequence::StepMatches;
use crate::{Mode, Policy, provenance};

/// The id of the finding for rules that gave no answer.
pub const RULE_FAILED: &str = "hookward.rule_failed";
/// A longer subject is left out of findings, or each rule that matches would hold a copy of it.
pub const LONG_SUBJECT_BYTES: usize = 16 * 1024;

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub os: Os,
    pub home: &'a str,
    /// The home's other name, where a link gives it one. Otherwise empty.
    pub real_home: &'a str,
    pub now: i64,
    pub capability: Capability,
    /// The ids of the rules that are turned down to monitoring.
    pub paused: &'a [String],
    pub later_layers: LaterLayers,
}

impl Context<'static> {
    /// A developer's machine, for trying rules out.
    pub fn sample(os: Os) -> Self {
        let home = match os {
            Os::Linux => "/home/dev",
            Os::Macos => "/Users/dev",
            Os::Windows => "C:/Users/dev",
        };
        let now = hookward_events::time::now();
        Self {
            os,
            home,
            real_home: "",
            now,
            capability: Capability::AskOrDeny,
            paused: &[],
            later_layers: LaterLayers::default(),
        }
    }
}

impl<'a> Context<'a> {
    pub fn place(&self) -> Place<'a> {
        Place { os: self.os, home: self.home, real_home: self.real_home, machine: None }
    }
}

/// What the caller can still do about the action.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Capability {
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
    /// What the call would touch, with all that was looked up. Nothing in it is masked.
    pub effects: Effects,
    /// Where the call is made. Both are empty unless they were looked up.
    pub repository: String,
    pub branch: String,
    /// The matches of sequences that are past their `max_matches` and still ask or deny.
    pub(crate) unreported: Vec<Finding>,
    pub(crate) steps: Vec<StepMatches>,
    /// Whether the event's own record says that it was blocked.
    pub(crate) was_denied: bool,
}

/// Why a match does not stop the call.
#[derive(Clone, Debug, Default)]
pub(crate) enum Exemption {
    #[default]
    None,
    /// The line only shows what it would do.
    Preview,
    /// With the exception's reason.
    Excepted(String),
}

pub(crate) fn strictness(finding: &Finding) -> (Verdict, Verdict, Severity) {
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

    /// Lets through each match that blocks the call, if `reason_for` gives a reason for its rule.
    pub fn except_blocked(&mut self, mut reason_for: impl FnMut(&str) -> Option<String>) {
        let mut has_changed = false;
        for finding in self.findings.iter_mut().chain(&mut self.unreported) {
            if finding.outcome == Outcome::Blocked
                && let Some(reason) = reason_for(&finding.rule_id)
            {
                except(finding, &reason);
                has_changed = true;
            }
        }
        if !has_changed {
            return;
        }
        self.verdict = Verdict::Pass;
        self.response = Verdict::Pass;
        self.reason = None;
        for finding in std::mem::take(&mut self.findings) {
            self.add(finding);
        }
        for finding in self.unreported.clone() {
            self.weigh(&finding);
        }
    }

    /// Gives the findings the subject that was too long for each to be made with.
    pub fn fill_in_subject(&mut self, subject: &str) {
        for finding in self.findings.iter_mut().filter(|finding| finding.subject.is_empty()) {
            subject.clone_into(&mut finding.subject);
        }
    }

    /// The line that `rules eval` prints.
    pub fn summary(&self) -> serde_json::Value {
        let rules: Vec<_> =
            self.findings.iter().chain(&self.unreported).map(|finding| &finding.rule_id).collect();
        serde_json::json!({"rules": rules, "verdict": self.verdict})
    }

    /// Whether no sequence could make the response stricter, whatever came before in the session.
    pub fn is_final(&self) -> bool {
        self.steps.iter().all(|steps| steps.at_stake <= self.response)
    }

    /// Whether the event matches a step of any sequence.
    pub fn is_step(&self) -> bool {
        !self.steps.is_empty()
    }

    pub(crate) fn is_denied(&self) -> bool {
        self.response == Verdict::Deny || self.was_denied
    }
}

/// What a command line runs and an action touches, as rules see it.
pub(crate) fn analyze(event: &Event, place: &Place) -> Analysis {
    // The parsers are others' code, and the rules that need no analysis must still run.
    std::panic::catch_unwind(|| hookward_shell::analyze(event, place)).unwrap_or_else(|_| {
        let mut analysis =
            Analysis { problem: Some("the analysis failed".to_owned()), ..Analysis::default() };
        analysis.effects.complete = false;
        analysis
    })
}

impl Policy {
    /// Runs every rule. Sequences are finished by [`advance`](Self::advance).
    pub fn judge(&self, event: &Event, context: &Context) -> Judgement {
        self.judge_as_read(event, None, context)
    }

    /// As [`judge`](Self::judge). `unreadable` says why the event may not be all of its call.
    pub fn judge_as_read(&self, event: &Event, unreadable: Option<Obstacle>, context: &Context) -> Judgement {
        let analysis = analyze(event, &context.place());
        let judgement =
            self.judge_facts(Evaluation::new(&self.facts(event, &analysis, context), context), unreadable);
        self.conclude(judgement, analysis)
    }

    /// Makes a judgement ready to be stored.
    pub(crate) fn conclude(&self, mut judgement: Judgement, analysis: Analysis) -> Judgement {
        if self.settings.commands == CommandsKept::Hashed {
            // Such a policy keeps no path or command. Only `reason`, which is for the agent, still names them.
            for finding in &mut judgement.findings {
                self.remove_details(finding);
            }
        }
        let Analysis { effects, repository, branch, .. } = analysis;
        Judgement { effects, repository, branch, ..judgement }
    }

    fn remove_details(&self, finding: &mut Finding) {
        if finding.outcome != Outcome::Excepted && finding.rule_id == PROTECTED_READ {
            protect::TITLE.clone_into(&mut finding.message);
        }
        if finding.outcome != Outcome::Excepted
            && let Some(active) = self.rules.iter().find(|active| active.rule.id == finding.rule_id)
        {
            active.rule.message().clone_into(&mut finding.message);
        }
    }

    pub(crate) fn judge_facts(&self, mut evaluation: Evaluation, unreadable: Option<Obstacle>) -> Judgement {
        let facts = evaluation.facts;
        let event = facts.event;
        let mut judgement = self.run_rules(&mut evaluation);
        // A result repeats the command that its request had, except over OTLP, which may send only results.
        let is_repeat = event.event_type.is_result() && event.source_type != SourceType::Otel;
        // Text that was only taken for a command line may be a sentence, which need not be valid in a shell.
        let is_no_command =
            facts.analysis.is_only_invalid && event.has_tag(hookward_events::tool_name::GUESSED);
        let obstacle = |why| if is_no_command { Obstacle::external(why) } else { Obstacle::own_text(why) };
        let unparsed = if is_repeat { None } else { facts.analysis.problem.clone().map(obstacle) };
        let obstacle = Obstacle::gravest([unreadable, unparsed, evaluation.out_of_steps.take()]);
        let unjudged = obstacle.map(|obstacle| self.unjudged_finding(&obstacle, &mut evaluation));
        self.report_failures(&mut evaluation, &mut judgement);
        if let Some(finding) = unjudged {
            judgement.add(finding);
        }
        judgement
    }

    pub(crate) fn report_failures(&self, evaluation: &mut Evaluation, judgement: &mut Judgement) {
        if !evaluation.failures.is_empty() {
            evaluation.failures.dedup();
            let title = "A rule could not be evaluated";
            let why = evaluation.failures.join("; ");
            judgement.add(self.own_finding(
                RULE_FAILED,
                title,
                &why,
                evaluation.verdict_if_failed,
                evaluation,
            ));
        }
    }

    /// Gives the matches, and leaves the failures in `evaluation`.
    pub(crate) fn run_rules(&self, evaluation: &mut Evaluation) -> Judgement {
        let facts = evaluation.facts;
        let context = evaluation.context;
        let was_denied = facts.event.verdict == Verdict::Deny && self.settings.mode == Mode::Enforce;
        let mut judgement = Judgement { was_denied, ..Judgement::default() };
        // The look-ups show all that the text does, and know better what a recursive read would take in.
        if !evaluation.is_of_text_alone() {
            self.judge_protected(evaluation, &mut judgement);
        }
        for at in self.directory.rules_for(facts) {
            let active = &self.rules[at];
            let Some(failure) = self.run_rule(at, evaluation, &mut judgement) else { continue };
            // The failure of a rule that could not have stopped the call leaves no doubt about the verdict.
            let could_stop = active.verdict != Verdict::Pass && !context.paused.contains(&active.rule.id);
            if !could_stop || !matches!(evaluation.exemption(active), Exemption::None) {
                continue;
            }
            match self.settings.on_error {
                Some(verdict) => evaluation.verdict_if_failed = verdict,
                None if failure == Failure::CallTooComplex && evaluation.out_of_steps.is_none() => {
                    let why = format!("it takes more steps than the rule {} may use", active.rule.id);
                    evaluation.out_of_steps = Some(Obstacle::own_text(why));
                }
                None => {}
            }
        }
        judgement
    }

    /// Adds the match or the steps of the rule at position `at`. Gives how it failed, if it did.
    fn run_rule(&self, at: usize, evaluation: &mut Evaluation, judgement: &mut Judgement) -> Option<Failure> {
        let active = &self.rules[at];
        evaluation.decisive = active.verdict > judgement.response;
        evaluation.failure = None;
        match &active.rule.body {
            Body::Single(condition) => {
                if evaluation.test(active, condition, false) {
                    let exemption = evaluation.exemption(active);
                    let facts = evaluation.facts;
                    let mut finding = self.finding(active, &exemption, facts.event, evaluation.context);
                    if finding.outcome != Outcome::Excepted
                        && let Some(detail) = &active.rule.detail
                        && let Some(sentence) = detail.say(facts, evaluation.budget.each)
                    {
                        provenance::append(&mut finding.message, &sentence);
                    }
                    judgement.add(finding);
                }
            }
            Body::Sequence(sequence) => {
                if let Some(mut steps) = evaluation.steps(at, active, sequence) {
                    if !self.acts_on(&active.rule.id, evaluation.context) {
                        steps.at_stake = Verdict::Pass;
                    }
                    judgement.steps.push(steps);
                }
            }
        }
        evaluation.failure
    }

    pub(crate) fn own_finding(
        &self,
        id: &str,
        title: &str,
        why: &str,
        verdict: Verdict,
        evaluation: &Evaluation,
    ) -> Finding {
        Finding {
            rule_id: id.to_owned(),
            rule_version: "1".to_owned(),
            title: title.to_owned(),
            severity: Severity::Medium,
            message: format!("{title}: {why}"),
            ..self.decided(id, verdict, evaluation.facts.event, evaluation.context)
        }
    }

    pub(crate) fn finding(
        &self,
        active: &Active,
        exemption: &Exemption,
        event: &Event,
        context: &Context,
    ) -> Finding {
        let rule = &active.rule;
        let verdict = if matches!(exemption, Exemption::None) { active.verdict } else { Verdict::Pass };
        let mut finding = Finding {
            rule_id: rule.id.clone(),
            rule_version: rule.version.clone(),
            title: rule.title.clone(),
            severity: rule.severity,
            tags: rule.tags.clone(),
            message: rule.message().to_owned(),
            ..self.decided(&rule.id, verdict, event, context)
        };
        if let Exemption::Excepted(reason) = exemption {
            except(&mut finding, reason);
        }
        finding
    }

    /// Whether the verdict of that rule would be carried out.
    fn acts_on(&self, rule_id: &str, context: &Context) -> bool {
        self.settings.mode == Mode::Enforce
            && context.capability != Capability::TooLate
            && !context.paused.iter().any(|paused| paused == rule_id)
    }

    /// A finding about `event` that says what is done when the policy asks for `verdict`.
    fn decided(&self, rule_id: &str, verdict: Verdict, event: &Event, context: &Context) -> Finding {
        let acts = self.acts_on(rule_id, context);
        let outcome = match (context.capability, verdict) {
            (Capability::TooLate, _) => Outcome::AfterTheFact,
            (Capability::AskOrDeny, Verdict::Ask) if acts => Outcome::Asked,
            (_, Verdict::Ask | Verdict::Deny) if acts => Outcome::Blocked,
            _ => Outcome::Monitored,
        };
        let mut finding = Finding { verdict, outcome, bundle_serial: self.serial, ..Finding::about(event) };
        if finding.subject.len() > LONG_SUBJECT_BYTES {
            finding.subject = String::new();
        }
        finding
    }
}

/// Makes `finding` one that an exception with this reason covers.
pub(crate) fn except(finding: &mut Finding, reason: &str) {
    finding.verdict = Verdict::Pass;
    finding.outcome = Outcome::Excepted;
    finding.message = if reason.is_empty() { "Excepted".to_owned() } else { format!("Excepted: {reason}") };
}
