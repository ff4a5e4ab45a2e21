//! Warns of a rule that is meant to stop calls by a field that hooks leave empty, and so would not.

use hookward_events::Verdict;

use crate::bundle::scopes;
use crate::expr::Condition;
use crate::problem::{File, Problem};
use crate::{Rule, Ruleset, Source};

/// A field of `event` that not every agent's hook fills in before a call.
pub struct SparseField<'a> {
    pub name: &'a str,
    pub empty_for: Vec<&'a str>,
    pub filled_for: Vec<&'a str>,
    /// Whether later events have it, which an earlier step of a sequence can match.
    pub comes_later: bool,
}

impl Ruleset {
    /// Adds a warning for each such field in a rule that denies or asks anywhere, or in an exception.
    pub fn warn_of_sparse_fields(&mut self, source: &Source, fields: &[SparseField]) {
        let settings: Vec<_> =
            scopes(&[self]).into_iter().map(|groups| (self.settings(&groups), groups)).collect();
        let stops_calls = |rule: &Rule| {
            settings.iter().any(|(settings, groups)| settings.standing(rule, groups) > Some(Verdict::Pass))
        };
        let mut warnings = Vec::new();
        for rule in self.rules().filter(|rule| !rule.in_catalog && stops_calls(rule)) {
            let Some(file) = source.yaml_files(false).find(|file| file.name == rule.file) else { continue };
            for field in fields {
                let steps = rule.conditions();
                let before_the_call = if field.comes_later { &steps[steps.len() - 1..] } else { steps };
                warnings.extend(before_the_call.iter().find_map(|step| field.warning(step, &file)));
            }
        }
        for when in self.config.exceptions.iter().filter_map(|exception| exception.when.as_ref()) {
            warnings.extend(fields.iter().filter_map(|field| field.warning(when, &source.settings_file())));
        }
        self.warnings.extend(warnings);
    }
}

impl SparseField<'_> {
    fn warning(&self, condition: &Condition, file: &File) -> Option<Problem> {
        let name = self.name;
        if !condition.reads_event_field(name) {
            return None;
        }
        let mut agents = self.empty_for.clone();
        if let Some(named) = condition.agents() {
            agents.retain(|agent| named.iter().any(|own| own == agent));
        }
        if agents.is_empty() {
            return None;
        }
        let help = match &self.filled_for[..] {
            [] => "No hook sends it with a call, so it cannot decide whether one is stopped.".to_owned(),
            others => {
                format!("It comes with calls from: {}. Test `event.source_agent` too.", others.join(", "))
            }
        };
        let offset = file.text.find(&format!("event.{name}")).or_else(|| file.text.find(name)).unwrap_or(0);
        let message = format!("`event.{name}` is empty before a call in the hooks of: {}", agents.join(", "));
        Some(file.problem(offset, message).help(help))
    }
}
