//! What lets this user past the rules now: pauses and exceptions, as `why` and `status` show them.

use hookward_events::time;
use hookward_pipeline::PolicyInForce;
use hookward_policies::ExceptionSummary;
use serde::Serialize;

#[derive(Default, Serialize)]
pub struct Exemptions {
    pub pauses: Vec<RunningPause>,
    pub exceptions: Vec<ExceptionSummary>,
}

#[derive(Serialize)]
pub struct RunningPause {
    rule_id: String,
    until: String,
}

impl Exemptions {
    pub fn of(in_force: &PolicyInForce, user: &str) -> Self {
        let running = |(rule_id, until)| RunningPause { rule_id, until: time::format(until) };
        Self {
            pauses: in_force.pause_ends_for(user).into_iter().map(running).collect(),
            exceptions: in_force.policy.exceptions_for(user, time::now()),
        }
    }

    pub fn for_rule(mut self, rule_id: &str) -> Self {
        self.pauses.retain(|pause| pause.rule_id == rule_id);
        self.exceptions.retain(|exception| exception.is_to(rule_id));
        self
    }

    /// A sentence for each.
    pub fn lines(&self) -> Vec<String> {
        let paused = |pause: &RunningPause| format!("{} is paused until {}.", pause.rule_id, pause.until);
        self.pauses.iter().map(paused).chain(self.exceptions.iter().map(exception_in_words)).collect()
    }
}

fn exception_in_words(ExceptionSummary { rule, when, expires, reason }: &ExceptionSummary) -> String {
    let mut line = format!("{rule} has an exception");
    if !when.is_empty() {
        line += &format!(" when `{}`", when.split_whitespace().collect::<Vec<_>>().join(" "));
    }
    if let Some(expires) = expires {
        line += &format!(" until {expires}");
    }
    if reason.is_empty() { line + "." } else { format!("{line}: {reason}") }
}
