//! Secrets in what a tool returns: the findings, and whether they are masked or the result is withheld.
//!
//! Two things ask for a mask. The rule [`IN_OUTPUT`] covers every secret, and `[[protect]]` covers the values of its
//! files, whatever that rule does. Each has its own finding, pauses and exceptions.

use std::collections::BTreeSet;
use std::sync::Arc;

use hookward_events::{CommandsKept, Event, EventType, Finding, Obstacle, Outcome, Verdict};
use hookward_masking::json::Edit;
use hookward_masking::{KnownValues, Source};
use hookward_policies::protect::PROTECTED_READ;
use hookward_policies::{Capability, Context, Mode, UNJUDGED};

use crate::call::Call;
use crate::policy::{IN_OUTPUT, PolicyInForce};

/// The tag by which the rule knows what the pipeline has found.
const SECRET_IN_OUTPUT: &str = "secret_in_output";
/// A finding names this many secrets, and counts the rest.
const MOST_NAMED: usize = 5;

/// The values that are secrets for one caller. They stay in memory.
#[derive(Default)]
pub struct Secrets {
    pub of_environment: Option<Arc<KnownValues>>,
    pub of_files: Option<Arc<KnownValues>>,
    /// Why the values of the protected files may not all be here.
    pub obstacle: Option<Obstacle>,
}

/// What the model gets in place of a result.
pub(crate) enum Treatment {
    Unchanged,
    Masked,
    Withheld(String),
}

/// What a caller knows of a result besides its text.
pub(crate) struct Delivery {
    pub can_be_replaced: bool,
    /// Why the text may not be all of the result.
    pub obstacle: Option<Obstacle>,
}

impl PolicyInForce {
    pub fn searches_output(&self) -> bool {
        self.in_output.is_some() || self.has_protected_files()
    }

    pub fn has_protected_files(&self) -> bool {
        !self.policy.settings().protect.is_empty()
    }

    /// Whether secrets are masked, for someone whose `paused` rules are these.
    pub(crate) fn masks_output(&self, paused: &[String]) -> bool {
        let acts =
            |id: &str| self.policy.settings().mode == Mode::Enforce && !paused.iter().any(|own| own == id);
        self.in_output > Some(Verdict::Pass) && acts(IN_OUTPUT)
            || self.has_protected_files() && acts(PROTECTED_READ)
    }

    pub(crate) fn withheld_because(&self, why: &str) -> String {
        self.with_help(&format!(
            "Withheld by Hookward: the tool ran, but its output could not be searched for secrets, since {why}. Ask for \
             less output, or send it to a file and read that in parts (rule {UNJUDGED})."
        ))
    }
}

impl Call<'_> {
    /// Adds the findings about a result to its first event. `edit_strings` goes through the result's strings.
    pub(crate) fn screen(
        &mut self,
        delivery: Delivery,
        secrets: &Secrets,
        edit_strings: &mut dyn FnMut(&mut Edit),
    ) -> Treatment {
        let obstacle = Obstacle::gravest([delivery.obstacle, secrets.obstacle.clone()]);
        if delivery.can_be_replaced
            && let Some(reason) = obstacle.and_then(|obstacle| self.withhold(&obstacle))
        {
            return Treatment::Withheld(reason);
        }
        let known: Vec<_> =
            [&secrets.of_files, &secrets.of_environment].into_iter().flatten().map(Arc::as_ref).collect();
        let mut found = BTreeSet::new();
        edit_strings(&mut |text| {
            found.extend(
                hookward_masking::find(text, &known).iter().map(|secret| (secret.source, secret.description)),
            );
            None
        });
        if found.is_empty() {
            return Treatment::Unchanged;
        }
        let capability = if delivery.can_be_replaced { Capability::DenyOnly } else { Capability::TooLate };
        let blocking = self.report_secrets(&found, capability);
        if blocking.is_empty() {
            return Treatment::Unchanged;
        }
        let masks_all = blocking.iter().any(|rule_id| rule_id == IN_OUTPUT);
        edit_strings(&mut |text| {
            let mut secrets = hookward_masking::find(text, &known);
            secrets.retain(|secret| masks_all || secret.source == Source::ProtectedFile);
            (!secrets.is_empty()).then(|| hookward_masking::masked(text, secrets))
        });
        Treatment::Masked
    }

    /// Gives the ids of the rules that ask for masks.
    fn report_secrets(&mut self, found: &BTreeSet<(Source, &str)>, capability: Capability) -> Vec<String> {
        let Some(sighting) = self.sightings.first_mut() else { return Vec::new() };
        sighting.event.tag(SECRET_IN_OUTPUT);
        let event = &self.sightings[0].event;
        let policy = &self.in_force.policy;
        let context = Context { capability, ..self.context() };
        let described = |is_wanted: fn(Source) -> bool| -> Vec<&str> {
            found
                .iter()
                .filter(|(source, _)| is_wanted(*source))
                .map(|(_, description)| *description)
                .collect()
        };
        let mut findings = Vec::new();
        let of_files = described(|source| source == Source::ProtectedFile);
        if !of_files.is_empty() {
            findings.push((policy.protected_read(event, &context), of_files));
        }
        let mut by_rules = policy.judge(event, &context).findings.into_iter();
        if let Some(finding) = by_rules.find(|finding| finding.rule_id == IN_OUTPUT) {
            findings.push((finding, described(|_| true)));
        }
        let is_masked = |finding: &Finding| finding.outcome == Outcome::Blocked;
        let blocking: Vec<_> = findings
            .iter()
            .filter(|(finding, _)| is_masked(finding))
            .map(|(finding, _)| finding.rule_id.clone())
            .collect();
        let has_others = found.iter().any(|(source, _)| *source != Source::ProtectedFile);
        for (mut finding, mut descriptions) in findings {
            // What the other finding has masked was not seen, and need not be rotated.
            let is_covered = !blocking.is_empty() && (finding.rule_id == PROTECTED_READ || !has_others);
            if !is_masked(&finding) && is_covered {
                continue;
            }
            if !is_masked(&finding) && !blocking.is_empty() {
                descriptions = described(|source| source != Source::ProtectedFile);
            }
            if finding.outcome != Outcome::Excepted {
                finding.message = self.message_about(&descriptions, finding.outcome);
            }
            self.add_finding(finding);
        }
        blocking
    }

    fn message_about(&self, descriptions: &[&str], outcome: Outcome) -> String {
        let what = match descriptions.split_at_checked(MOST_NAMED) {
            // Such a policy keeps no file's name.
            _ if self.in_force.policy.settings().commands == CommandsKept::Hashed => "a secret".to_owned(),
            Some((named, rest)) if !rest.is_empty() => {
                format!("{} and {} more", named.join(", "), rest.len())
            }
            _ => descriptions.join(", "),
        };
        let consequence = match outcome {
            Outcome::Blocked => "It was masked before the model saw it.",
            Outcome::AfterTheFact => {
                "The agent lets no hook mask this result, so it was seen by the model. Rotate it."
            }
            _ => "It was not masked, so it was seen by the model. Rotate it.",
        };
        format!("A tool's output held {what}. {consequence}")
    }

    /// Treats a result that cannot be searched as the policy treats a call that cannot be judged, if it asks for masks.
    /// Gives what the model is told.
    pub(crate) fn withhold(&mut self, obstacle: &Obstacle) -> Option<String> {
        let context = Context { capability: Capability::DenyOnly, ..self.context() };
        if !self.in_force.masks_output(context.paused) {
            return None;
        }
        let event = &self.sightings.first()?.event;
        // The engine stops only what is yet to happen, and the model has yet to see this.
        let pending = Event { event_type: EventType::Other, ..event.clone() };
        let finding = self.in_force.policy.unjudged(&pending, obstacle, &context);
        if finding.outcome != Outcome::Blocked {
            return None;
        }
        let message = format!(
            "A tool's output was withheld, since it could not be searched for secrets: {}",
            obstacle.why
        );
        let finding = Finding { message, event_type: event.event_type, ..finding };
        self.sightings[0].judgement.findings.retain(|finding| finding.rule_id != UNJUDGED);
        self.add_finding(finding);
        Some(self.in_force.withheld_because(&obstacle.why))
    }

    fn add_finding(&mut self, finding: Finding) {
        if let Some(sighting) = self.sightings.first_mut() {
            sighting.judgement.add(finding);
            sighting.name_findings();
        }
    }
}
