//! The rules and settings in force on one device.

use std::cmp::Reverse;
use std::sync::Arc;

use hookward_events::{Event, Verdict, time};
use hookward_shell::{Analysis, Needs};

use crate::bundle::VerifiedBundle;
use crate::config::Exception;
use crate::expr::{Directory, Facts, ParamLists, Usage};
use crate::protect::{PROTECTED_READ, ProtectedPaths};
use crate::ruleset::Scrutiny;
use crate::settings::{admits, covers};
use crate::{Context, Mode, Problems, Rule, RuleSummary, Ruleset, Settings, Source, UNJUDGED, unjudged};

/// Who a device is, as far as a policy cares.
#[derive(Clone, Debug, Default)]
pub struct Device {
    pub id: String,
    pub hostname: String,
    pub groups: Vec<String>,
    /// The device's own settings keep it from blocking, whatever mode the policy sets.
    pub monitor_only: bool,
}

pub struct Policy {
    pub(crate) serial: u64,
    pub(crate) settings: Settings,
    /// Those that deny first, then those that ask, so that no other rule can hold up a deny.
    pub(crate) rules: Vec<Active>,
    pub(crate) directory: Directory,
    /// The positions of the sequences among `rules`.
    pub(crate) sequences: Vec<usize>,
    /// The exceptions to [`UNJUDGED`] that hold for this device.
    pub(crate) unjudged_exceptions: Vec<Arc<Exception>>,
    pub(crate) protected: Arc<ProtectedPaths>,
    /// The exceptions to [`PROTECTED_READ`] that hold for this device.
    pub(crate) protect_exceptions: Vec<Arc<Exception>>,
    pub(crate) needs: Needs,
    pub(crate) params: ParamLists,
}

/// An exception, as the person whom it is for is shown it.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct ExceptionSummary {
    /// A pattern of rule ids.
    pub rule: String,
    /// Empty if it holds for any call.
    pub when: String,
    pub expires: Option<String>,
    pub reason: String,
}

impl ExceptionSummary {
    pub fn is_to(&self, rule_id: &str) -> bool {
        covers(&self.rule, rule_id)
    }
}

/// A rule that runs on this device.
pub(crate) struct Active {
    pub rule: Arc<Rule>,
    pub verdict: Verdict,
    /// Those that hold for this device. User, time and condition are tested at each match.
    pub exceptions: Vec<Arc<Exception>>,
}

impl Policy {
    pub fn from_source(source: &Source, device: &Device) -> Result<Self, Problems> {
        Ok(Self::new(&Ruleset::load(source)?, device))
    }

    pub fn from_bundle(bundle: &VerifiedBundle, device: &Device) -> Result<Self, Problems> {
        let ruleset = Ruleset::load_with(&bundle.contents().source, Scrutiny::None)?;
        Ok(Self { serial: bundle.serial(), ..Self::new(&ruleset, device) })
    }

    pub fn new(ruleset: &Ruleset, device: &Device) -> Self {
        let mut settings = ruleset.settings(&device.groups);
        if device.monitor_only {
            settings.mode = crate::Mode::Monitor;
        }
        let short_name = device.hostname.split('.').next().unwrap_or_default();
        let is_here = |exception: &&Arc<Exception>| {
            admits(&exception.groups, &device.groups)
                && admits(&exception.devices, &[device.id.as_str(), &device.hostname, short_name])
                && exception.when.as_ref().is_none_or(|when| settings.has_params_for(&when.usage))
        };
        let exceptions: Vec<_> = ruleset.config.exceptions.iter().filter(is_here).collect();
        let activate = |rule: &Arc<Rule>| {
            let verdict = settings.standing(rule, &device.groups)?;
            let own = exceptions.iter().filter(|exception| covers(&exception.rule, &rule.id));
            Some(Active { rule: rule.clone(), verdict, exceptions: own.copied().cloned().collect() })
        };
        let rules = ruleset.rules.iter().filter_map(activate).collect();
        let to_unjudged =
            exceptions.iter().filter(|exception| unjudged::is_excepted_by(exception, &settings));
        let unjudged_exceptions = to_unjudged.copied().cloned().collect();
        let to_protected = exceptions.iter().filter(|exception| covers(&exception.rule, PROTECTED_READ));
        let protect_exceptions = to_protected.copied().cloned().collect();
        Self::of(settings, rules, unjudged_exceptions).protecting(protect_exceptions)
    }

    /// Adds the exceptions to `[[protect]]`, and the look-ups that it and they could use.
    fn protecting(mut self, exceptions: Vec<Arc<Exception>>) -> Self {
        if self.protected.is_empty() {
            return self;
        }
        let needs = Needs { paths: true, searched_files: true, scripts: true, ..self.needs };
        let mut usage = Usage::needing(needs);
        for when in exceptions.iter().filter_map(|exception| exception.when.as_ref()) {
            usage.add(&when.usage);
        }
        self.needs = usage.needs;
        self.protect_exceptions = exceptions;
        self
    }

    pub(crate) fn of(
        settings: Settings,
        mut rules: Vec<Active>,
        unjudged_exceptions: Vec<Arc<Exception>>,
    ) -> Self {
        rules.sort_by_key(|active| Reverse(active.verdict));
        let conditions = (rules.iter().enumerate())
            .flat_map(|(at, active)| active.rule.conditions().iter().map(move |condition| (at, condition)));
        let sequences = (0..rules.len()).filter(|at| rules[*at].rule.is_sequence()).collect();
        let directory = Directory::new(conditions);
        let exceptions = rules.iter().flat_map(|active| &active.exceptions).chain(&unjudged_exceptions);
        let of_exceptions = exceptions.filter_map(|exception| Some(&exception.when.as_ref()?.usage));
        let mut usage = Usage::default();
        for more in rules.iter().map(|active| &active.rule.usage).chain(of_exceptions) {
            usage.add(more);
        }
        let params = ParamLists::new(&settings.params);
        Self {
            serial: 0,
            protected: Arc::new(ProtectedPaths::new(&settings.protect)),
            protect_exceptions: Vec::new(),
            settings,
            directory,
            sequences,
            rules,
            unjudged_exceptions,
            needs: usage.needs,
            params,
        }
    }

    pub(crate) fn facts<'a>(
        &'a self,
        event: &'a Event,
        analysis: &'a Analysis,
        context: &Context<'a>,
    ) -> Facts<'a> {
        Facts::new(event, analysis, context.place()).with_params(&self.params)
    }

    /// The same policy in enforce mode, for seeing what it would do.
    pub fn as_if_enforcing(mut self) -> Self {
        self.settings.mode = Mode::Enforce;
        self
    }

    /// 0 unless it came in a bundle.
    pub fn serial(&self) -> u64 {
        self.serial
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn has_sequences(&self) -> bool {
        !self.sequences.is_empty()
    }

    pub fn has_blocking_sequences(&self) -> bool {
        self.settings.mode == Mode::Enforce
            && self.sequences.iter().any(|at| self.rules[*at].verdict != Verdict::Pass)
    }

    /// Whether a pause of this id would mean anything here.
    pub fn can_pause(&self, rule_id: &str) -> bool {
        rule_id == UNJUDGED
            || (rule_id == PROTECTED_READ && !self.protected.is_empty())
            || self.rules.iter().any(|active| active.rule.id == rule_id)
    }

    /// The exceptions that hold for this user on this device now.
    pub fn exceptions_for(&self, user: &str, now: i64) -> Vec<ExceptionSummary> {
        let of_rules = self.rules.iter().flat_map(|active| &active.exceptions);
        let mut summaries = Vec::new();
        for exception in of_rules.chain(&self.unjudged_exceptions).chain(&self.protect_exceptions) {
            let summary = ExceptionSummary {
                rule: exception.rule.clone(),
                when: exception.when_source.clone(),
                expires: exception.expires.map(time::format),
                reason: exception.reason.clone(),
            };
            let holds = admits(&exception.users, &[user]) && exception.expires.is_none_or(|end| now < end);
            if holds && !summaries.contains(&summary) {
                summaries.push(summary);
            }
        }
        summaries
    }

    /// The rules that run here, by id.
    pub fn rules(&self) -> Vec<RuleSummary> {
        let summary = |active: &Active| RuleSummary::new(&active.rule, active.verdict, self.settings.mode);
        let mut rules: Vec<_> = self.rules.iter().map(summary).collect();
        rules.sort_by(|a, b| a.id.cmp(&b.id));
        rules
    }
}
