//! A bundle's rules for reading: each one's text and tests, and what it does in each group.

use serde::Deserialize;

use super::{Contents, diff};
use crate::{Device, Policy, Problems, Rule, RuleSummary, Ruleset, Source};

pub struct RuleBook {
    ruleset: Ruleset,
    source: Source,
    /// As [`Contents::rules`] gives them.
    pub summaries: Vec<RuleSummary>,
    /// Each group in which a rule stands otherwise than its summary says, with how it stands there.
    pub by_group: Vec<(String, RuleSummary)>,
}

impl RuleBook {
    pub fn new(contents: &Contents) -> Result<Self, Problems> {
        let ruleset = contents.ruleset()?;
        let summaries = super::summaries(&ruleset);
        let mut by_group = Vec::new();
        for groups in diff::scopes(&[&ruleset]) {
            let [group] = groups.as_slice() else { continue };
            let settings = ruleset.settings(&groups);
            for rule in ruleset.rules() {
                let Some(verdict) = settings.standing(rule, &groups) else { continue };
                let is_usual = summaries.iter().any(|usual| {
                    usual.id == rule.id && usual.verdict == verdict && usual.mode == settings.mode
                });
                if !is_usual {
                    by_group.push((group.clone(), RuleSummary::new(rule, verdict, settings.mode)));
                }
            }
        }
        Ok(Self { ruleset, source: contents.source.clone(), summaries, by_group })
    }

    pub fn rule(&self, id: &str) -> Option<&Rule> {
        self.ruleset.rules().find(|rule| rule.id == id)
    }

    /// The file that defines the rule.
    pub fn text(&self, rule: &Rule) -> Option<&str> {
        if !rule.in_catalog {
            return self.source.files.get(&rule.file.replace('\\', "/")).map(String::as_str);
        }
        let own_path = rule.file.strip_prefix("catalog/")?;
        self.source.catalog().into_iter().find(|(path, _)| *path == own_path).map(|(_, text)| text)
    }

    /// The rule's test files. A bundle does not carry those of the catalog, so they are this program's own.
    pub fn tests(&self, rule: &Rule) -> Vec<String> {
        #[derive(Deserialize)]
        struct Subject {
            rule_id: String,
        }
        let catalog = if rule.in_catalog { Source::of_catalog() } else { Source::default() };
        let files = self.source.yaml_files(true).chain(catalog.yaml_files(true));
        let tests_it = |text: &&str| {
            text.contains(&rule.id)
                && serde_saphyr::from_str::<Subject>(text)
                    .is_ok_and(|subject| subject.rule_id.trim() == rule.id)
        };
        files.map(|file| file.text).filter(tests_it).map(str::to_owned).collect()
    }

    /// The policy of a device in those groups.
    pub fn policy(&self, groups: &[String]) -> Policy {
        Policy::new(&self.ruleset, &Device { groups: groups.to_vec(), ..Device::default() })
    }

    /// The `console_may_pause` of a device in those groups, in milliseconds.
    pub fn pause_allowance(&self, groups: &[String]) -> i64 {
        self.ruleset.settings(groups).console_may_pause
    }

    /// Whether any group lets the console start a hunt that no key has signed.
    pub fn console_may_hunt(&self) -> bool {
        diff::scopes(&[&self.ruleset]).iter().any(|groups| self.ruleset.settings(groups).console_may_hunt)
    }

    /// The greatest allowance of any group.
    pub fn longest_pause(&self) -> i64 {
        diff::scopes(&[&self.ruleset]).iter().map(|groups| self.pause_allowance(groups)).max().unwrap_or(0)
    }
}
