//! What is done about a call that cannot be judged in full.

use hookward_events::{Cause, Event, EventType, Finding, Obstacle, Verdict};
use hookward_shell::Analysis;

use crate::config::Exception;
use crate::evaluation::Evaluation;
use crate::settings::covers;
use crate::{Context, Policy, Settings};

/// The id of the finding. Pauses and exceptions name it as they do a rule.
pub const UNJUDGED: &str = "hookward.unjudged";
/// What the model is told to do about a call that its own text keeps from being judged.
pub const SPLIT_OR_SIMPLIFY: &str = "Please split it into smaller calls, or simplify it";
const TITLE: &str = "A call could not be judged in full";

/// A policy that sets `on_error` has said what such calls get, so only an exception that names ours changes that.
pub(crate) fn is_excepted_by(exception: &Exception, settings: &Settings) -> bool {
    covers(&exception.rule, UNJUDGED)
        && (settings.on_error.is_none() || exception.rule.starts_with("hookward."))
}

impl Policy {
    /// The finding for an event that is not analysed at all.
    pub fn unjudged(&self, event: &Event, obstacle: &Obstacle, context: &Context) -> Finding {
        let mut analysis = Analysis { problem: Some(obstacle.why.clone()), ..Analysis::default() };
        analysis.effects.complete = false;
        let facts = self.facts(event, &analysis, context);
        self.unjudged_finding(obstacle, &mut Evaluation::new(&facts, context))
    }

    pub(crate) fn unjudged_finding(&self, obstacle: &Obstacle, evaluation: &mut Evaluation) -> Finding {
        let event = evaluation.facts.event;
        // An event of no known type may be a call whose type lay past a limit.
        let may_be_action = event.event_type.is_action() || event.event_type == EventType::Other;
        let cause = if may_be_action { obstacle.cause } else { Cause::External };
        let verdict = self.settings.verdict_if_unjudged(cause);
        let mut finding = self.own_finding(UNJUDGED, TITLE, &obstacle.why, verdict, evaluation);
        if verdict == Verdict::Pass {
            return finding;
        }
        match evaluation.exception(UNJUDGED, &self.unjudged_exceptions) {
            Some(reason) => crate::judge::except(&mut finding, reason),
            None if cause == Cause::OwnText => finding.message += &format!(". {SPLIT_OR_SIMPLIFY}"),
            None => {}
        }
        finding
    }
}
