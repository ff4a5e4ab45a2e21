//! What changes for the fleet between two bundles: in words, and as the files' differences.

use std::collections::{BTreeMap, BTreeSet};

use hookward_events::{Cause, Verdict};
use serde::Serialize;
use serde_json::Value;

use super::{Contents, weakening};
use crate::{Mode, Problems, Rule, Ruleset, Settings, Source, UNJUDGED, params, protect};

/// Up to this many groups, every combination of them is compared.
const COMBINED_GROUPS: usize = 7;
/// Up to this many, every pair is. Past that, the pairs of up to this many changed groups are.
const PAIRED_GROUPS: usize = 24;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Diff {
    /// One line for each change.
    pub changes: Vec<String>,
    /// One line for each rule that would stop calls that it does not stop now. It starts with the rule's id.
    pub newly_enforced: Vec<String>,
    /// One line for each way in which the fleet would stop less, or show less.
    pub weakened: Vec<String>,
    pub files: Vec<FileDiff>,
}

#[derive(Clone, Debug, Serialize)]
pub struct FileDiff {
    pub path: String,
    pub unified: String,
}

/// `old` is `None` where nothing is published yet.
pub fn diff(old: Option<&Contents>, new: &Contents) -> Result<Diff, Problems> {
    let mut nothing = Source::default();
    nothing.catalog = Some(BTreeMap::new());
    let is_first = old.is_none();
    let old = old.map_or(&nothing, |old| &old.source);
    let before = Ruleset::load_with(old, crate::ruleset::Scrutiny::None)?;
    let after = new.ruleset()?;
    let mut diff = Diff { files: files(old, &new.source), ..Diff::default() };
    diff.compare_rules(&before, &after);
    diff.compare_exceptions(&before, &after);
    if !is_first {
        diff.weakened = weakening::exceptions(&before, &after);
    }
    // Each line is told once: for everyone, or else for the groups in which it first holds.
    let mut told: Vec<(Vec<String>, Diff)> = Vec::new();
    for groups in compared_scopes(&before, &after) {
        let mut here = Diff::default();
        here.compare_in(&groups, &before, &after);
        if !is_first {
            here.weakened = weakening::in_groups(&groups, &before, &after);
        }
        let wider = || told.iter().filter(|(wider, _)| wider.iter().all(|group| groups.contains(group)));
        let label =
            if groups.is_empty() { String::new() } else { format!(" (group {})", groups.join(" and ")) };
        let fresh = |lines: fn(&Diff) -> &Vec<String>| -> Vec<String> {
            let is_fresh = |line: &&String| !wider().any(|(_, earlier)| lines(earlier).contains(line));
            lines(&here).iter().filter(is_fresh).map(|line| format!("{line}{label}")).collect()
        };
        diff.changes.extend(fresh(|diff| &diff.changes));
        diff.newly_enforced.extend(fresh(|diff| &diff.newly_enforced));
        diff.weakened.extend(fresh(|diff| &diff.weakened));
        told.push((groups, here));
    }
    Ok(diff)
}

fn group_names(rulesets: &[&Ruleset]) -> Vec<String> {
    let named = rulesets.iter().flat_map(|ruleset| {
        let tables = ruleset.config.groups.iter().map(|(name, _)| name);
        tables.chain(ruleset.rules().flat_map(|rule| &rule.groups))
    });
    named.collect::<BTreeSet<_>>().into_iter().cloned().collect()
}

/// The sets of groups that a device may be in, the smallest first. Combinations matter, since one group may
/// set the mode and another promote the rule.
pub(crate) fn scopes(rulesets: &[&Ruleset]) -> Vec<Vec<String>> {
    let names = group_names(rulesets);
    let largest = match names.len() {
        count if count <= COMBINED_GROUPS => count,
        count if count <= PAIRED_GROUPS => 2,
        _ => 1,
    };
    let mut scopes: Vec<Vec<String>> = vec![Vec::new()];
    for name in &names {
        let with_room = scopes.iter().filter(|scope| scope.len() < largest);
        let with_name: Vec<_> = with_room.map(|scope| [scope, std::slice::from_ref(name)].concat()).collect();
        scopes.extend(with_name);
    }
    if largest < names.len() {
        scopes.push(names);
    }
    scopes.sort_by(|a, b| a.len().cmp(&b.len()).then_with(|| a.cmp(b)));
    scopes
}

/// As [`scopes`]. Where there are too many groups to pair them all, those that changed are still paired.
fn compared_scopes(before: &Ruleset, after: &Ruleset) -> Vec<Vec<String>> {
    let names = group_names(&[before, after]);
    let mut scopes = scopes(&[before, after]);
    if names.len() > PAIRED_GROUPS {
        let has_changed = |name: &&String| {
            let alone = std::slice::from_ref(*name);
            before.settings(alone) != after.settings(alone)
        };
        for changed in names.iter().filter(has_changed).take(PAIRED_GROUPS) {
            let others = names.iter().filter(|other| *other != changed);
            scopes.extend(others.map(|other| vec![changed.clone(), other.clone()]));
        }
        scopes.sort_by_key(Vec::len);
    }
    scopes
}

/// What happens to a call that gets `verdict`, given the mode.
pub(super) fn acting(settings: &Settings, verdict: Option<Verdict>) -> Verdict {
    match (settings.mode, verdict) {
        (Mode::Enforce, Some(verdict)) => verdict,
        _ => Verdict::Pass,
    }
}

pub(super) fn by_id(ruleset: &Ruleset) -> BTreeMap<&str, &Rule> {
    ruleset.rules().map(|rule| (rule.id.as_str(), rule)).collect()
}

impl Diff {
    pub(super) fn compare_rules(&mut self, before: &Ruleset, after: &Ruleset) {
        let old = by_id(before);
        let new = by_id(after);
        let has_catalog = |rules: &BTreeMap<_, &Rule>| rules.values().any(|rule| rule.in_catalog);
        for (rules, others, verb) in [(&new, &old, "added"), (&old, &new, "removed")] {
            let only_here = rules.values().filter(|rule| !others.contains_key(rule.id.as_str()));
            let (catalog, single): (Vec<&Rule>, Vec<&Rule>) =
                only_here.partition(|rule| rule.in_catalog && !has_catalog(others));
            self.changes.extend(
                (!catalog.is_empty()).then(|| format!("{verb} the catalog's {} rules", catalog.len())),
            );
            self.changes.extend(single.iter().map(|rule| format!("{verb} rule {}: {}", rule.id, rule.title)));
        }
        for (was, is) in new.values().filter_map(|rule| Some((old.get(rule.id.as_str())?, rule))) {
            let wording = |rule: &Rule| {
                (rule.version.clone(), rule.title.clone(), rule.deny_message.clone(), rule.severity)
            };
            if was.fingerprint != is.fingerprint {
                self.changes.push(format!("changed what {} matches", is.id));
            } else if wording(was) != wording(is) {
                self.changes.push(format!("changed the version, title, message or severity of {}", is.id));
            }
        }
    }

    fn compare_exceptions(&mut self, before: &Ruleset, after: &Ruleset) {
        let summaries = |ruleset: &Ruleset| -> BTreeSet<_> {
            ruleset.config.exceptions.iter().map(|exception| exception.summary.clone()).collect()
        };
        let old = summaries(before);
        let new = summaries(after);
        self.changes.extend(new.difference(&old).map(|summary| format!("added exception {summary}")));
        self.changes.extend(old.difference(&new).map(|summary| format!("removed exception {summary}")));
    }

    fn compare_in(&mut self, groups: &[String], before: &Ruleset, after: &Ruleset) {
        let old = before.settings(groups);
        let new = after.settings(groups);
        let old_values = values(&old);
        let new_values = values(&new);
        for key in old_values.keys().chain(new_values.keys()).collect::<BTreeSet<_>>() {
            let [was, is] =
                [&old_values, &new_values].map(|values| values.get(key).map_or("default", String::as_str));
            self.changes.extend((was != is).then(|| format!("{key}: {was} -> {is}")));
        }
        self.changes.extend(params::changes(&old.params, &new.params));
        self.changes.extend(protect::changes::described(&old.protect, &new.protect));
        let protected_before = if old.mode == Mode::Enforce { &old.protect[..] } else { &[] };
        if new.mode == Mode::Enforce && protect::changes::is_tightened(protected_before, &new.protect) {
            self.newly_enforced.push(format!("{} will deny more reads", protect::PROTECTED_READ));
        }
        let is_tightened = |name: &String| match (old.params.get(name), new.params.get(name)) {
            (Some(was), Some(is)) => params::is_tightened(name, was, is),
            (was, is) => was != is,
        };
        let name = |verdict: Option<Verdict>| match verdict {
            None => "off",
            Some(Verdict::Pass) => "monitor",
            Some(verdict) => verdict.as_str(),
        };
        let old_rules = by_id(before);
        for rule in after.rules() {
            let earlier = old_rules.get(rule.id.as_str());
            let was = earlier.and_then(|rule| old.standing(rule, groups));
            let is = new.standing(rule, groups);
            if was != is && (earlier.is_some() || is > Some(Verdict::Pass)) {
                self.changes.push(format!("{}: {} -> {}", rule.id, name(was), name(is)));
            }
            let did = acting(&old, was);
            let does = acting(&new, is);
            if does > did {
                self.newly_enforced.push(format!("{} will {does}", rule.id));
            } else if does != Verdict::Pass
                && earlier.is_some_and(|earlier| earlier.fingerprint != rule.fingerprint)
            {
                self.newly_enforced.push(format!("{} will {does} by a changed expression", rule.id));
            } else if does != Verdict::Pass && rule.usage.params.iter().any(is_tightened) {
                self.newly_enforced.push(format!("{} will {does} by a changed list", rule.id));
            }
        }
        let tightens = |cause| {
            let does = acting(&new, Some(new.verdict_if_unjudged(cause)));
            does > acting(&old, Some(old.verdict_if_unjudged(cause)))
        };
        if tightens(Cause::External) {
            self.newly_enforced.push(format!("{UNJUDGED} will deny each call that cannot be judged in full"));
        } else if tightens(Cause::OwnText) {
            self.newly_enforced
                .push(format!("{UNJUDGED} will stop each call whose own text cannot be judged"));
        }
    }
}

/// Each setting as text. The lists of rules are left out, as their effect is told rule by rule.
fn values(settings: &Settings) -> BTreeMap<String, String> {
    fn flatten(key: String, value: &Value, all: &mut BTreeMap<String, String>) {
        match value {
            Value::Array(_) => {}
            Value::Object(fields) => {
                fields.iter().for_each(|(name, value)| flatten(format!("{key}.{name}"), value, all))
            }
            _ => drop(all.insert(key.trim_start_matches('.').to_owned(), value.to_string())),
        }
    }
    let mut all = BTreeMap::new();
    flatten(String::new(), &serde_json::to_value(settings).unwrap_or_default(), &mut all);
    let lengths =
        [("console_may_pause", settings.console_may_pause), ("longest_approval", settings.longest_approval)];
    for (key, millis) in lengths {
        all.insert(key.to_owned(), format!("\"{:#}\"", jiff::SignedDuration::from_millis(millis)));
    }
    all.insert("console_may_approve".to_owned(), format!("{:?}", settings.console_may_approve));
    all
}

fn files(old: &Source, new: &Source) -> Vec<FileDiff> {
    let with_catalog = !old.catalog().is_empty() && !new.catalog().is_empty();
    let [old, new] = [old, new].map(|source| {
        let catalog = if with_catalog { source.catalog() } else { Vec::new() };
        let own = source.files.iter().map(|(path, text)| (path.clone(), text.as_str()));
        own.chain(catalog.into_iter().map(|(path, text)| (format!("catalog/{path}"), text)))
            .collect::<BTreeMap<_, _>>()
    });
    let compare = |path: &String| {
        let [was, is] = [&old, &new].map(|files| files.get(path).copied().unwrap_or_default());
        let unified = || similar::TextDiff::from_lines(was, is).unified_diff().header(path, path).to_string();
        (was != is).then(|| FileDiff { path: path.clone(), unified: unified() })
    };
    old.keys().chain(new.keys()).collect::<BTreeSet<_>>().into_iter().filter_map(compare).collect()
}
