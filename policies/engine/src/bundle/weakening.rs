//! The ways in which one policy stops less, or shows less, than the one before it.

use hookward_events::{AgentChoices, Cause, CommandsKept, Verdict, time};

use super::diff::{acting, by_id};
use crate::config::Exception;
use crate::settings::{admits, covers};
use crate::{Mode, OWN_RULES, Ruleset, Settings, Upload, params, protect};

/// What is weaker for a device in `groups`, a line for each thing.
pub(super) fn in_groups(groups: &[String], before: &Ruleset, after: &Ruleset) -> Vec<String> {
    let old = before.settings(groups);
    let new = after.settings(groups);
    let mut lines = settings(&old, &new);
    lines.extend(agents(&old, &new));
    lines.extend(params::loosened(&old.params, &new.params));
    lines.extend(protect::changes::loosened(&old.protect, &new.protect));
    let ids = before.rules().map(|rule| rule.id.as_str()).chain(OWN_RULES);
    let approvable: Vec<_> = ids.filter(|id| new.may_approve(id) && !old.may_approve(id)).collect();
    if !approvable.is_empty() {
        lines.push(format!("the console may approve calls blocked by {}", approvable.join(", ")));
    }
    let new_rules = by_id(after);
    let mut catalog_rules_off = Vec::new();
    for rule in before.rules() {
        let id = &rule.id;
        let was = old.standing(rule, groups);
        if was.is_none() {
            continue;
        }
        let later = new_rules.get(id.as_str());
        let is = later.and_then(|later| new.standing(later, groups));
        let did = acting(&old, was);
        let does = acting(&new, is);
        match (later, is) {
            (_, None) if did != Verdict::Pass => lines.push(format!("{id} will not run, and so not {did}")),
            (_, None) if rule.in_catalog => catalog_rules_off.push(id),
            (None, _) | (_, None) => lines.push(format!("{id} will not run")),
            _ if does == Verdict::Pass && did != Verdict::Pass => lines.push(format!("{id} will not {did}")),
            _ if does < did => lines.push(format!("{id} will {does}, not {did}")),
            // Whether one expression matches all that another does cannot be worked out.
            (Some(later), _) if did != Verdict::Pass && later.fingerprint != rule.fingerprint => {
                lines.push(format!("{id} may {did} less, by a changed expression"));
            }
            (Some(later), _) if later.severity < rule.severity => {
                lines.push(format!("{id} will have the severity {}, not {}", later.severity, rule.severity));
            }
            _ => {}
        }
    }
    if new.builtin_rules {
        lines.extend(catalog_rules_off.iter().map(|id| format!("{id} will not run")));
    } else if !catalog_rules_off.is_empty() {
        lines.push("the catalog will not run".to_owned());
    }
    lines
}

fn is_laxer_on_error(old: &Settings, new: &Settings) -> bool {
    let verdict = |settings: &Settings, cause| acting(settings, Some(settings.verdict_if_unjudged(cause)));
    [Cause::OwnText, Cause::External].into_iter().any(|cause| verdict(new, cause) < verdict(old, cause))
}

fn settings(old: &Settings, new: &Settings) -> Vec<String> {
    let checks = [
        (
            old.mode == Mode::Enforce && new.mode == Mode::Monitor,
            "the mode will be monitor, so nothing is blocked",
        ),
        (is_laxer_on_error(old, new), "more calls that cannot be judged in full will pass"),
        (new.console_may_pause > old.console_may_pause, "the console may pause rules for longer"),
        (
            !new.console_may_approve.is_empty() && new.longest_approval > old.longest_approval,
            "an approval may last longer",
        ),
        (old.read_transcripts && !new.read_transcripts, "transcripts will not be read"),
        (old.prove && !new.prove, "hooks will not be proved"),
        (old.upload == Upload::Events && new.upload != Upload::Events, "events will not be uploaded"),
        (old.export_file && !new.export_file, "records will not be written to the export file"),
        (new.retention_days < old.retention_days, "devices will keep records for fewer days"),
        (
            old.commands != new.commands && new.commands == CommandsKept::Hashed,
            "commands will be kept only as digests",
        ),
    ];
    checks.into_iter().filter(|(is_weaker, _)| *is_weaker).map(|(_, line)| line.to_owned()).collect()
}

fn agents(old: &Settings, new: &Settings) -> Vec<String> {
    // Each of these closes a gap while it is on.
    let switches = |settings: &Settings, id: &String| {
        let AgentChoices {
            hooks,
            managed_only,
            trust_all_folders,
            create_managed_file,
            otlp,
            sandbox,
            locks,
        } = settings.agents.get(id).cloned().unwrap_or_default();
        [
            ("hooks", hooks),
            ("managed_only", managed_only),
            ("trust_all_folders", trust_all_folders),
            ("create_managed_file", create_managed_file),
            ("otlp", otlp),
            ("sandbox", sandbox),
            ("locks", locks),
        ]
    };
    let only_in_new = new.agents.keys().filter(|id| !old.agents.contains_key(*id));
    let mut lines = Vec::new();
    for id in old.agents.keys().chain(only_in_new) {
        for ((key, was_on), (_, is_on)) in switches(old, id).into_iter().zip(switches(new, id)) {
            if was_on && !is_on {
                lines.push(format!("{id} will have `{key}` off"));
            }
        }
    }
    for (id, organisation) in &old.organisations {
        if new.organisations.get(id) != Some(organisation) {
            lines.push(format!("{id} will not be held to the organisation {organisation}"));
        }
    }
    lines
}

/// The exceptions that let something through which no earlier one did.
pub(super) fn exceptions(before: &Ruleset, after: &Ruleset) -> Vec<String> {
    // An exception to a rule that is itself new takes nothing away.
    let old_ids: Vec<&str> = before.rules().map(|rule| rule.id.as_str()).chain(OWN_RULES).collect();
    let now = time::now();
    let mut lines = Vec::new();
    for new in &after.config.exceptions {
        let has_expired = new.expires.is_some_and(|expires| expires <= now);
        let was_excepted = |id: &str| {
            before.config.exceptions.iter().any(|old| covers(&old.rule, id) && holds_wherever(old, new))
        };
        if !has_expired && old_ids.iter().any(|id| covers(&new.rule, id) && !was_excepted(id)) {
            lines.push(format!("a new or wider exception: {}", new.summary));
        }
    }
    lines
}

/// Whether the conditions of `wide` are met whenever those of `narrow` are.
fn holds_wherever(wide: &Exception, narrow: &Exception) -> bool {
    // An empty list stands for everyone.
    let includes = |wide: &[String], narrow: &[String]| {
        wide.is_empty() || (!narrow.is_empty() && narrow.iter().all(|name| admits(wide, &[name])))
    };
    includes(&wide.groups, &narrow.groups)
        && includes(&wide.users, &narrow.users)
        && includes(&wide.devices, &narrow.devices)
        && (wide.when.is_none() || wide.when_source == narrow.when_source)
        && wide.expires.unwrap_or(i64::MAX) >= narrow.expires.unwrap_or(i64::MAX)
}
