//! A whole policy, loaded and checked, before it is narrowed to one device.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use hookward_events::Verdict;
use serde::Serialize;

use crate::config::{Config, Mention};
use crate::problem::{File, Problem, Problems, nearest, suggest};
use crate::protect::PROTECTED_READ;
use crate::rule::RuleReader;
use crate::settings::covers;
use crate::{Mode, OWN_RULES, Rule, Settings, Source, UNJUDGED, params};

/// Whose patterns are compiled at load. The others' wait until a call reaches them.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Scrutiny {
    /// For a bundle that was checked when it was accepted.
    None,
    OwnRules,
    All,
}

hookward_events::named_enum! {
    /// The oldest release that can load a policy. Add one with each new field, function, key or spelling.
    #[derive(Default)]
    pub enum Language {
        #[default]
        V0_1 = "0.1.0",
        V0_2 = "0.2.0",
    }
}

pub struct Ruleset {
    /// By id, including those that are switched off.
    pub(crate) rules: Vec<Arc<Rule>>,
    pub(crate) config: Config,
    /// Likely mistakes that do not stop it from loading.
    pub warnings: Vec<Problem>,
    /// What the settings and the folder's own rules need. [`Self::oldest_release`] counts the catalog too.
    language: Language,
}

/// How a rule stands on some devices.
#[derive(Clone, Debug, Serialize)]
pub struct RuleSummary {
    pub id: String,
    pub version: String,
    pub title: String,
    pub severity: hookward_events::Severity,
    pub tags: Vec<String>,
    pub in_catalog: bool,
    pub is_sequence: bool,
    /// The device groups that it is limited to.
    pub groups: Vec<String>,
    /// What a match asks for. It blocks only if `mode` is enforce.
    pub verdict: Verdict,
    pub mode: Mode,
}

impl RuleSummary {
    pub(crate) fn new(rule: &Rule, verdict: Verdict, mode: Mode) -> Self {
        Self {
            id: rule.id.clone(),
            version: rule.version.clone(),
            title: rule.title.clone(),
            severity: rule.severity,
            tags: rule.tags.clone(),
            in_catalog: rule.in_catalog,
            is_sequence: rule.is_sequence(),
            groups: rule.groups.clone(),
            verdict,
            mode,
        }
    }
}

impl Ruleset {
    pub fn load(source: &Source) -> Result<Self, Problems> {
        Self::load_with(source, Scrutiny::OwnRules)
    }

    pub(crate) fn load_with(source: &Source, scrutiny: Scrutiny) -> Result<Self, Problems> {
        let mut problems = Problems::default();
        let settings_file = source.settings_file();
        let config = problems.note(Config::read(&settings_file, scrutiny > Scrutiny::None));
        let catalog = if config.as_ref().is_some_and(uses_catalog) { source.catalog() } else { Vec::new() };
        let mut config = config.unwrap_or_default();
        let mut warnings = std::mem::take(&mut config.warnings);
        let catalog = catalog.into_iter().map(|(path, text)| File { name: format!("catalog/{path}"), text });
        let mut rules = BTreeMap::new();
        for (files, in_catalog) in
            [(catalog.collect(), true), (source.yaml_files(false).collect::<Vec<_>>(), false)]
        {
            let thorough = scrutiny > if in_catalog { Scrutiny::OwnRules } else { Scrutiny::None };
            let mut seen = HashMap::new();
            for file in &files {
                let mut reader = RuleReader { file, thorough, warnings: &mut warnings };
                if let Some(rule) =
                    problems.note(reader.read(|id| seen.insert(id.to_owned(), file.name.clone())))
                {
                    rules.insert(rule.id.clone(), Arc::new(Rule { in_catalog, ..rule }));
                }
            }
        }
        // A pattern may be meant for a rule that failed to load.
        let mut problems = problems.or(Problems::default())?;
        let matches_no_rule = |(pattern, _): &&Mention| !rules.keys().any(|id| covers(pattern, id));
        let own_rules = rules.values().filter(|rule| !rule.in_catalog);
        let mut language = own_rules.map(|rule| rule.usage.language).fold(config.language, Language::max);
        let mut unmatched: Vec<_> = config.patterns.iter().filter(matches_no_rule).collect();
        for mention in config.excepted_patterns.iter().filter(matches_no_rule) {
            if OWN_RULES.iter().any(|id| covers(&mention.0, id)) {
                language = Language::V0_2;
            } else {
                unmatched.push(mention);
            }
        }
        for (pattern, offset) in unmatched {
            let help = if covers(pattern, UNJUDGED) {
                "`on_error` sets what a call gets that cannot be judged in full, and an exception can name it.".into()
            } else if covers(pattern, PROTECTED_READ) {
                "`[[protect]]` follows `mode` and needs no list. An exception can name it.".into()
            } else {
                nearest_pattern(pattern, rules.keys())
            };
            problems
                .0
                .push(settings_file.problem(*offset, format!("`{pattern}` matches no rule")).help(help));
        }
        let mut ruleset = Self { rules: rules.into_values().collect(), config, warnings, language };
        if scrutiny > Scrutiny::None {
            problems.0.extend(ruleset.check_params(source));
        }
        problems.or(ruleset)
    }

    pub fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.rules.iter().map(Arc::as_ref)
    }

    /// The oldest release that does all that the policy asks. It may lack rules of the catalog that only monitor.
    pub(crate) fn oldest_release(&self) -> Language {
        let patterns: Vec<_> = self.config.patterns.iter().chain(&self.config.excepted_patterns).collect();
        let is_named = |rule: &&Rule| patterns.iter().any(|(pattern, _)| covers(pattern, &rule.id));
        self.rules().filter(is_named).map(|rule| rule.usage.language).fold(self.language, Language::max)
    }

    /// Finds the slips that would leave a rule silently not running. Those that may be meant become warnings.
    fn check_params(&mut self, source: &Source) -> Vec<Problem> {
        let file = source.settings_file();
        let conditions = self.config.exceptions.iter().filter_map(|exception| exception.when.as_ref());
        let usages = self.rules.iter().map(|rule| &rule.usage).chain(conditions.map(|when| &when.usage));
        let read: BTreeSet<&str> = usages.flat_map(|usage| &usage.params).map(String::as_str).collect();
        let mut errors = Vec::new();
        for (name, offset) in self.config.params.iter().filter(|(name, _)| !read.contains(name.as_str())) {
            let problem = file.problem(*offset, format!("no rule reads `params.{name}`")).over(name);
            let is_unset = |other: &&str| !self.config.params.iter().any(|(set, _)| set == other);
            match nearest(name, read.iter().copied().filter(is_unset)) {
                Some(near) => errors.push(problem.help(format!("Did you mean `{near}`?"))),
                None => {
                    let names = params::control_names().collect::<Vec<_>>().join(", ");
                    self.warnings.push(problem.help(format!("The catalog's controls read: {names}.")));
                }
            }
        }
        for rule in &self.rules {
            let is_unset = |name: &&String| !self.config.params.iter().any(|(set, _)| set == *name);
            let Some(name) = rule.usage.required_params().find(is_unset) else { continue };
            let message = format!("{} never runs, since `params.{name}` is not set", rule.id);
            let help = format!("Set `{name}` under `[params]` in policy.toml.");
            let is_control = params::control_names().any(|control| control == name);
            if let Some((_, offset)) = self.config.patterns.iter().find(|(pattern, _)| *pattern == rule.id) {
                self.warnings.push(file.problem(*offset, message).help(help));
            } else if !rule.in_catalog && !is_control {
                self.warnings.push(Problem::in_file(&rule.file, message).help(help));
            }
        }
        errors
    }

    pub(crate) fn uses_catalog(&self) -> bool {
        uses_catalog(&self.config)
    }

    /// The settings of a device in no group but those given.
    pub(crate) fn settings(&self, groups: &[String]) -> Settings {
        self.config.settings(groups)
    }

    /// Checks the `[agents.ID]` tables against `offered`: each agent's id with the keys that it takes.
    pub fn check_agents(&self, source: &Source, offered: &BTreeMap<&str, Vec<&str>>) -> Result<(), Problems> {
        let file = source.settings_file();
        let mut problems = Problems::default();
        for ((agent, offset), keys) in &self.config.agents {
            let Some(valid) = offered.get(agent.as_str()) else {
                let problem = file.problem(*offset, format!("unknown agent `{agent}`")).over(agent);
                problems.0.push(problem.help(suggest(agent, offered.keys().copied())));
                continue;
            };
            for (key, offset) in keys.iter().filter(|(key, _)| !valid.contains(&key.as_str())) {
                let problem =
                    file.problem(*offset, format!("{agent} has no such setting as `{key}`")).over(key);
                problems.0.push(problem.help(match valid[..] {
                    [] => "This agent offers no hook, so there is nothing to set.".to_owned(),
                    _ => format!("It takes: {}.", valid.join(", ")),
                }));
            }
        }
        problems.or(())
    }
}

fn uses_catalog(config: &Config) -> bool {
    let in_group = |(group, _): &(String, _)| config.settings(std::slice::from_ref(group)).builtin_rules;
    config.base.builtin_rules || config.groups.iter().any(in_group)
}

pub(crate) fn nearest_pattern<'a>(pattern: &str, ids: impl Iterator<Item = &'a String>) -> String {
    let families =
        |id: &'a String| [Some(id.clone()), id.split_once('.').map(|(family, _)| format!("{family}.*"))];
    let candidates: Vec<_> = ids.flat_map(families).flatten().collect();
    match nearest(pattern, candidates.iter().map(String::as_str)) {
        Some(near) => format!("Did you mean `{near}`?"),
        None => "`hookward rules list` shows the ids.".to_owned(),
    }
}
