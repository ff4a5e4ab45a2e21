//! A judgement with its workings, for a rule's author.

use hookward_events::{Event, Finding, Verdict};
use hookward_shell::Analysis;
use serde::Serialize;

use crate::budget::Budget;
use crate::expr::{Condition, Facts, Trace};
use crate::judge::analyze;
use crate::policy::Active;
use crate::ruleset::nearest_pattern;
use crate::settings::{covers, lists};
use crate::{Context, Policy};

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
        let analysis = analyze(event, context);
        let facts = Facts::new(event, &analysis, context.place());
        let mut judgement = self.judge_facts(&facts, None, context);
        judgement.fill_in_subject(event.subject());
        let steps = Budget::new(&facts).each;
        let denied = judgement.is_denied();
        let workings = |active: &Active| {
            let rule = &active.rule;
            let conditions = rule.conditions();
            let is_telling =
                |condition: &Condition| condition.test(&facts, denied, &mut { steps }) != Ok(false);
            let asked = lists(asked, &rule.id);
            (asked || conditions.iter().any(is_telling)).then(|| Workings {
                asked,
                id: rule.id.clone(),
                title: rule.title.clone(),
                file: rule.file.clone(),
                traces: conditions
                    .iter()
                    .map(|condition| condition.trace(&facts, denied, steps.saturating_mul(8)))
                    .collect(),
            })
        };
        let rules = self.rules.iter().filter_map(workings).collect();
        drop(facts);
        Explanation {
            analysis,
            verdict: judgement.verdict,
            response: judgement.response,
            findings: judgement.findings,
            rules,
        }
    }
}
