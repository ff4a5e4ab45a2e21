//! A judgement with its workings, for a rule's author.

use hookward_events::{Event, Finding, Verdict};
use hookward_shell::{Analysis, Answer, Machine, Question};
use serde::Serialize;

use crate::budget::Budget;
use crate::evaluation::Evaluation;
use crate::expr::{Facts, Trace};
use crate::judge::analyze;
use crate::policy::Active;
use crate::ruleset::nearest_pattern;
use crate::settings::{covers, lists};
use crate::{Context, Judgement, Policy};

#[derive(Serialize)]
pub struct Explanation {
    #[serde(flatten)]
    pub analysis: Analysis,
    pub verdict: Verdict,
    pub response: Verdict,
    pub findings: Vec<Finding>,
    pub rules: Vec<Workings>,
}

/// How one rule saw the event.
#[derive(Serialize)]
pub struct Workings {
    pub id: String,
    pub title: String,
    pub file: String,
    /// Whether it was asked about.
    #[serde(skip)]
    pub asked: bool,
    /// One, or one for each step of a sequence.
    pub traces: Vec<Trace>,
}

impl Policy {
    /// The first of `patterns` that matches no rule that runs here, and a line of help.
    pub fn unmatched<'a>(&self, patterns: &'a [String]) -> Option<(&'a str, String)> {
        let ids = || self.rules.iter().map(|active| &active.rule.id);
        let pattern = patterns.iter().find(|pattern| !ids().any(|id| covers(pattern, id)))?;
        Some((pattern, nearest_pattern(pattern, ids())))
    }

    /// Shows the rules that match or fail, the sequences in which the event is a step, and those in `asked`
    /// (patterns of ids) whether they match or not.
    pub fn explain(&self, event: &Event, context: &Context, asked: &[String]) -> Explanation {
        let analysis = analyze(event, &context.place());
        let facts = self.facts(event, &analysis, context);
        let judgement = self.judge_facts(Evaluation::new(&facts, context), None);
        self.explanation(judgement, &facts, None, asked)
    }

    /// As [`explain`](Self::explain), with look-ups.
    pub fn explain_on_machine(
        &self,
        event: &Event,
        context: &Context,
        asked: &[String],
        machine: &mut Machine,
        look_up: impl FnMut(&[Question]) -> Vec<Answer>,
    ) -> Explanation {
        let looked_up = self.look_up(event, context, machine, look_up);
        let judgement = self.judge_looked_up(event, &looked_up, None, context);
        let text_alone = looked_up.text_alone.as_ref().map(|analysis| self.facts(event, analysis, context));
        self.explanation(
            judgement,
            &self.looked_up_facts(event, &looked_up, context),
            text_alone.as_ref(),
            asked,
        )
    }

    fn explanation<'e>(
        &self,
        mut judgement: Judgement,
        facts: &Facts<'e>,
        text_alone: Option<&Facts<'e>>,
        asked: &[String],
    ) -> Explanation {
        judgement.fill_in_subject(facts.event.subject());
        let steps = Budget::new(facts).each;
        let denied = judgement.is_denied();
        let workings = |active: &Active| {
            let rule = &active.rule;
            let conditions = rule.conditions();
            let is_telling = |facts: &Facts| {
                conditions.iter().any(|condition| condition.test(facts, denied, &mut { steps }) != Ok(false))
            };
            let asked = lists(asked, &rule.id);
            // A rule that only the text matches is shown as it saw the text.
            let telling = [Some(facts), text_alone].into_iter().flatten().find(|facts| is_telling(facts));
            (asked || telling.is_some()).then(|| Workings {
                asked,
                id: rule.id.clone(),
                title: rule.title.clone(),
                file: rule.file.clone(),
                traces: conditions
                    .iter()
                    .map(|condition| {
                        condition.trace(telling.unwrap_or(facts), denied, steps.saturating_mul(8))
                    })
                    .collect(),
            })
        };
        let rules = self.rules.iter().filter_map(workings).collect();
        Explanation {
            analysis: facts.analysis.clone(),
            verdict: judgement.verdict,
            response: judgement.response,
            findings: judgement.findings,
            rules,
        }
    }
}
