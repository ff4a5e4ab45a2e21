//! Judging a call against the machine that it is made on.
//!
//! A look-up only ever adds. Where it changes what the rules see, they also run on the text alone, and each rule's
//! stricter answer counts. Otherwise a script could switch off a rule that has `!` or `all` in it, bring an exception
//! into play, or use up a rule's steps.

use hookward_events::{Event, EventType, Finding, Obstacle, Outcome};
use hookward_shell::{Analysis, Answer, Machine, Needs, Place, Question};

use crate::evaluation::Evaluation;
use crate::expr::{Facts, HomeNames, LinkedFolder};
use crate::judge::{Exemption, analyze, strictness};
use crate::rule::Body;
use crate::sequence::StepMatches;
use crate::{Context, Judgement, Policy, RULE_FAILED, provenance};

const TOO_MANY_PATHS: &str = "it names more files than can be looked up";

/// A call as the look-ups show it.
pub(crate) struct LookedUp {
    pub analysis: Analysis,
    /// The analysis of the text alone, if that differs.
    pub text_alone: Option<Analysis>,
    linked_folders: Vec<LinkedFolder>,
}

impl LookedUp {
    fn new(
        event: &Event,
        context: &Context,
        machine: &mut Machine,
        look_up: impl FnMut(&[Question]) -> Vec<Answer>,
    ) -> Self {
        let see = |machine: &Machine| {
            let place = Place { machine: Some(machine), ..context.place() };
            let analysis = analyze(event, &place);
            let effects = &analysis.effects;
            let has_paths =
                [&effects.reads, &effects.writes, &effects.deletes].iter().any(|paths| !paths.is_empty());
            let linked_folders = if has_paths { linked_folders(event, &place) } else { Vec::new() };
            (analysis, linked_folders)
        };
        let (analysis, linked_folders) = machine.consult(see, look_up);
        let text_alone = analyze(event, &context.place());
        let is_same = text_alone.effects == analysis.effects
            && text_alone.problem == analysis.problem
            && text_alone.commands == analysis.commands;
        Self { analysis, text_alone: (!is_same).then_some(text_alone), linked_folders }
    }
}

/// The event's folders that a link gives a second name. A file in the project must not seem to lie outside it.
fn linked_folders(event: &Event, place: &Place) -> Vec<LinkedFolder> {
    let mut folders = vec![&event.project_path, &event.cwd];
    folders.dedup();
    let names_of = |folder: &String| {
        let write = Event { file_path: folder.clone(), ..Event::new(EventType::FileWrite) };
        let mut names = analyze(&write, place).effects.writes.into_iter();
        Some(LinkedFolder { written: names.next()?, real: names.next_back()? })
    };
    folders.into_iter().filter_map(names_of).collect()
}

impl Policy {
    /// The look-ups that the rules and exceptions in force could use.
    pub fn needs(&self) -> Needs {
        self.needs
    }

    /// As [`judge_as_read`](Self::judge_as_read), with look-ups. `look_up` answers one round of questions.
    pub fn judge_on_machine(
        &self,
        event: &Event,
        unreadable: Option<Obstacle>,
        context: &Context,
        machine: &mut Machine,
        look_up: impl FnMut(&[Question]) -> Vec<Answer>,
    ) -> Judgement {
        let looked_up = self.look_up(event, context, machine, look_up);
        let judgement = self.judge_looked_up(event, &looked_up, unreadable, context);
        self.conclude(judgement, looked_up.analysis)
    }

    pub(crate) fn look_up(
        &self,
        event: &Event,
        context: &Context,
        machine: &mut Machine,
        look_up: impl FnMut(&[Question]) -> Vec<Answer>,
    ) -> LookedUp {
        if !self.protected.is_empty() {
            let protected = self.protected.clone();
            let home = HomeNames::new(&context.place());
            machine.keep_out_of(move |path| protected.readers_in(path, &home).is_some());
        }
        LookedUp::new(event, context, machine, look_up)
    }

    pub(crate) fn looked_up_facts<'a>(
        &'a self,
        event: &'a Event,
        looked_up: &'a LookedUp,
        context: &Context<'a>,
    ) -> Facts<'a> {
        self.facts(event, &looked_up.analysis, context).looked_up(&looked_up.linked_folders)
    }

    pub(crate) fn judge_looked_up(
        &self,
        event: &Event,
        looked_up: &LookedUp,
        unreadable: Option<Obstacle>,
        context: &Context,
    ) -> Judgement {
        // A link could otherwise hide behind a long list of harmless files.
        let used_up = looked_up.analysis.has_too_many_paths.then(|| Obstacle::own_text(TOO_MANY_PATHS));
        let unreadable = Obstacle::gravest([unreadable, used_up]);
        let facts = self.looked_up_facts(event, looked_up, context);
        let Some(text_alone) = &looked_up.text_alone else {
            return self.judge_facts(Evaluation::new(&facts, context), unreadable);
        };
        let text_facts = self.facts(event, text_alone, context);
        let of_text = self.judge_facts(Evaluation::of_text(&text_facts, &facts, context), unreadable);
        let mut evaluation = Evaluation::of_look_ups(&facts, context);
        let mut of_machine = self.run_rules(&mut evaluation);
        self.report_failures(&mut evaluation, &mut of_machine);
        for finding in &mut of_machine.findings {
            let is_in_text = |own: &Finding| own.rule_id == finding.rule_id && own.outcome == finding.outcome;
            if finding.outcome != Outcome::Excepted && !of_text.findings.iter().any(is_in_text) {
                self.say_where(finding, &facts, text_alone);
            }
        }
        merge(of_text, of_machine)
    }

    /// Adds to a finding that only the look-ups gave where they found the action.
    fn say_where(&self, finding: &mut Finding, facts: &Facts, text_alone: &Analysis) {
        if let Some(active) = self.rules.iter().find(|active| active.rule.id == finding.rule_id)
            && let Body::Single(condition) = &active.rule.body
            && let Some(sentence) = provenance::describe(condition, facts, text_alone)
        {
            provenance::append(&mut finding.message, &sentence);
        }
    }
}

/// Keeps each rule's stricter finding. Of two alike it keeps the machine's, whose message can name more.
fn merge(of_text: Judgement, of_machine: Judgement) -> Judgement {
    let mut findings = of_text.findings;
    for finding in of_machine.findings {
        match findings.iter_mut().find(|own| own.rule_id == finding.rule_id) {
            None => findings.push(finding),
            Some(own) if strictness(&finding) > strictness(own) => *own = finding,
            Some(own)
                if own.outcome == finding.outcome
                    && own.verdict == finding.verdict
                    && own.rule_id != RULE_FAILED =>
            {
                *own = finding;
            }
            Some(_) => {}
        }
    }
    let mut steps = of_text.steps;
    for more in of_machine.steps {
        match steps.iter_mut().find(|own| own.rule == more.rule) {
            Some(own) => own.merge(more),
            None => steps.push(more),
        }
    }
    steps.sort_by_key(|steps| steps.rule);
    let mut merged = Judgement { steps, was_denied: of_text.was_denied, ..Judgement::default() };
    for finding in findings {
        merged.add(finding);
    }
    merged
}

impl StepMatches {
    fn merge(&mut self, other: Self) {
        self.if_allowed |= other.if_allowed;
        self.if_denied |= other.if_denied;
        self.at_stake = self.at_stake.max(other.at_stake);
        // An exemption is only worked out for an event that may be the last step.
        if other.may_finish && (!self.may_finish || matches!(other.exemption, Exemption::None)) {
            self.exemption = other.exemption;
        }
        self.may_finish |= other.may_finish;
        for (own, more) in self.about.iter_mut().zip(other.about) {
            own.extend(more);
            own.sort_unstable();
            own.dedup();
        }
    }
}
