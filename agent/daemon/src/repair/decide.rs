//! What a run of the installer is to do, and what to make of its report. Nothing here touches a file.

use std::path::PathBuf;

use hookward_events::{text, time};
use hookward_installer::{Change, ChangeKind, Report, Site};
use hookward_pipeline::PolicyInForce;

use crate::state::Role;

/// This many repairs of one file within the window mean that another manager keeps rewriting it.
const REPAIRS_BEFORE_BACKING_OFF: usize = 5;
const REPAIR_WINDOW: i64 = 10 * time::MINUTE;

pub struct RepairPlan {
    pub site: Site,
    /// The files that another manager keeps rewriting.
    pub leave_alone: Vec<PathBuf>,
}

pub struct Review {
    /// Each of these gets a finding.
    pub tampered: Vec<Change>,
    pub fault: Option<String>,
}

/// The recent repairs, each with its file and time.
#[derive(Default)]
pub struct RepairHistory(Vec<(PathBuf, i64)>);

impl RepairHistory {
    /// `None` if no file is to be touched.
    pub fn plan(
        &mut self,
        mut site: Site,
        role: Role,
        in_force: &PolicyInForce,
        now: i64,
    ) -> Option<RepairPlan> {
        if site.report_only {
            switch_hooks_off(&mut site);
        } else if role != Role::Daemon || in_force.is_missing() {
            return None;
        }
        Some(RepairPlan { site, leave_alone: self.contested(now) })
    }

    pub fn review(&mut self, report: Report, left_alone: &[PathBuf], now: i64) -> Review {
        let Report { changes: mut tampered, mut errors } = report;
        tampered.retain(|change| change.kind == ChangeKind::Repaired);
        self.0.extend(tampered.iter().map(|change| (change.path.clone(), now)));
        errors.extend(left_alone.iter().map(|path| {
            format!(
                "something keeps rewriting {}, so it is left alone for up to ten minutes. Add Hookward's entries to \
                 whatever manages that file; `hookward hook install --managed --dry-run` shows them",
                path.display()
            )
        }));
        Review { tampered, fault: summary(&errors) }
    }

    fn contested(&mut self, now: i64) -> Vec<PathBuf> {
        self.0.retain(|(_, when)| (0..REPAIR_WINDOW).contains(&(now - when)));
        let count = |path: &PathBuf| self.0.iter().filter(|(own, _)| own == path).count();
        let mut paths: Vec<_> = self.0.iter().map(|(path, _)| path.clone()).collect();
        paths.retain(|path| count(path) >= REPAIRS_BEFORE_BACKING_OFF);
        paths.sort();
        paths.dedup();
        paths
    }
}

/// As `hooks = false` for every agent would. Unlike an uninstall, that suspends nothing and forgets nothing that a
/// user asked for, so the hooks come back when `report_only` goes.
fn switch_hooks_off(site: &mut Site) {
    site.report_only = false;
    for vendor in hookward_adapters::VENDORS {
        site.choices.entry(vendor.id.to_owned()).or_default().hooks = false;
    }
}

/// The errors as one, in which neither their number nor the length of one hides the rest.
fn summary(errors: &[String]) -> Option<String> {
    const MOST_SHOWN: usize = 10;
    const BYTES_EACH: usize = 700;
    let shown: Vec<&str> = errors.iter().take(MOST_SHOWN).map(|error| text::cut(error, BYTES_EACH)).collect();
    match errors.len() {
        0 => None,
        1 => Some(shown.concat()),
        count => Some(format!("{count} faults with agents' settings, among them: {}", shown.join("; "))),
    }
}

#[cfg(test)]
mod tests {
    use hookward_pipeline::Origin;

    use super::*;
    use crate::policy::files;

    fn loaded() -> PolicyInForce {
        PolicyInForce::new(files::missing().unwrap().policy, Origin::Catalog)
    }

    fn changed(kind: ChangeKind) -> Report {
        let change = Change {
            agent: String::new(),
            user: String::new(),
            path: "hooks.json".into(),
            kind,
            diff: String::new(),
        };
        Report { changes: vec![change], errors: Vec::new() }
    }

    #[test]
    fn only_a_daemon_with_a_policy_writes_hooks_and_anyone_takes_them_out_for_report_only() {
        let plan = |report_only, role, in_force: &PolicyInForce| {
            RepairHistory::default().plan(Site { report_only, ..Site::default() }, role, in_force, 0)
        };
        let missing = files::missing().unwrap();
        assert!(plan(false, Role::Daemon, &loaded()).unwrap().site.choices.is_empty());
        assert!(plan(false, Role::Command, &loaded()).is_none());
        assert!(plan(false, Role::Daemon, &missing).is_none());

        let choices = plan(true, Role::Command, &missing).unwrap().site.choices;
        assert_eq!(choices.values().filter(|choice| !choice.hooks).count(), hookward_adapters::VENDORS.len());
    }

    #[test]
    fn a_repair_is_tampering_and_a_first_install_is_not() {
        let mut history = RepairHistory::default();
        assert_eq!(history.review(changed(ChangeKind::Installed), &[], 0).tampered.len(), 0);
        assert_eq!(history.review(changed(ChangeKind::Repaired), &[], 0).tampered.len(), 1);
    }

    #[test]
    fn a_file_that_keeps_being_rewritten_is_left_alone_for_a_while_and_reported() {
        let mut history = RepairHistory::default();
        let left_alone = |history: &mut RepairHistory, minute| {
            history.plan(Site::default(), Role::Daemon, &loaded(), minute * time::MINUTE).unwrap().leave_alone
        };
        for minute in 0..5 {
            assert!(left_alone(&mut history, minute).is_empty());
            history.review(changed(ChangeKind::Repaired), &[], minute * time::MINUTE);
        }
        let contested = left_alone(&mut history, 5);
        let fault = history.review(Report::default(), &contested, 5 * time::MINUTE).fault.unwrap();
        assert!(fault.starts_with("something keeps rewriting hooks.json"), "{fault}");
        assert!(left_alone(&mut history, 10).is_empty());
    }

    #[test]
    fn one_long_error_hides_no_other() {
        let errors = vec!["x".repeat(100_000), "the second".to_owned()];
        let report = Report { changes: Vec::new(), errors };
        let fault = RepairHistory::default().review(report, &[], 0).fault.unwrap();
        assert!(fault.len() < 1000 && fault.starts_with("2 faults") && fault.ends_with("the second"));
    }
}
