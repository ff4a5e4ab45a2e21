//! Raises the findings of one scan, and remembers enough that the next does not raise them again.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use hookward_events::inventory::{Approval, Item};
use hookward_events::{EventType, Finding, Outcome, Severity, SourceType, time};
use hookward_inputs::inventory::Found;
use hookward_pipeline::Person;
use hookward_platform::users::User;
use hookward_policies::Policy;
use serde::{Deserialize, Serialize};

use super::changes::Contents;
use super::{approval, scripts};
use crate::lock;
use crate::notices::Notices;

/// There is one note for each user after this.
const NOTE: &str = "inventory/";
/// Past either of these, the scripts that are left wait for the next scan.
const MOST_FINDINGS: usize = 100;
const TIME_FOR_SCRIPTS: Duration = Duration::from_secs(10);
/// Past this many digests, a user's scripts are all read afresh.
const MOST_CHECKED: usize = 20_000;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Remembered {
    contents: Contents,
    /// The digests of the items whose scripts have been through the rules.
    items: BTreeSet<String>,
    /// A keyed digest of each such script.
    scripts: BTreeSet<String>,
}

pub(super) struct Reviewer {
    notices: Arc<Notices>,
    /// Two reviews of one user at once would both raise a finding.
    turn: Mutex<()>,
}

impl Reviewer {
    pub fn new(notices: Arc<Notices>) -> Self {
        Self { notices, turn: Mutex::default() }
    }

    fn remembered(&self, user: &str) -> Result<Remembered> {
        Ok(self.notices.recorder.read(|store| store.note(&format!("{NOTE}{user}")))?.unwrap_or_default())
    }

    pub fn checked_digests(&self, user: &str) -> BTreeSet<String> {
        self.remembered(user).unwrap_or_default().items
    }

    /// Also drops the scripts, which are kept nowhere.
    pub fn review(&self, user: &User, found: &mut [Found]) {
        if let Err(error) = self.raise_findings(&self.notices.users.person(user.id), found) {
            log::warn!("cannot review what the agents of {} load: {error:#}", user.name);
        }
        found.iter_mut().for_each(|found| found.scripts = None);
    }

    fn raise_findings(&self, person: &Person, found: &[Found]) -> Result<()> {
        let _turn = lock(&self.turn);
        let in_force = self.notices.policy.in_force();
        if in_force.is_missing() {
            return Ok(());
        }
        let policy = &in_force.policy;
        let before = self.remembered(&person.name)?;
        let mut remembered = before.clone();
        let decided =
            |found: &Found| Item { approval: approval(found, policy, &person.home), ..found.item.clone() };
        let items: Vec<Item> = found.iter().map(decided).collect();
        let changed = remembered.contents.update(&items, &person.key, |item| is_pinned(item, policy));
        let mut findings: Vec<Finding> =
            changed.into_iter().take(MOST_FINDINGS).map(|item| changed_finding(item, policy)).collect();
        findings.extend(remembered.check_scripts(found, policy, person));
        for finding in findings {
            self.notices.record(finding, person)?;
        }
        if remembered != before {
            self.notices.recorder.set_note(format!("{NOTE}{}", person.name), &remembered)?;
        }
        Ok(())
    }
}

impl Remembered {
    fn check_scripts(&mut self, found: &[Found], policy: &Policy, person: &Person) -> Vec<Finding> {
        if self.items.len() + self.scripts.len() > MOST_CHECKED {
            self.items.clear();
            self.scripts.clear();
        }
        let began = Instant::now();
        let mut findings = Vec::new();
        for Found { item, scripts, .. } in found {
            let Some(scripts) = scripts else { continue };
            for script in scripts {
                if findings.len() >= MOST_FINDINGS || began.elapsed() > TIME_FOR_SCRIPTS {
                    return findings;
                }
                if self.scripts.insert(person.key.digest(&[&script.command])) {
                    findings.extend(scripts::findings(item, script, policy, person));
                }
            }
            if !item.digest.is_empty() {
                self.items.insert(item.digest.clone());
            }
        }
        findings
    }
}

/// Whether the policy has an entry for one version or content of the item.
fn is_pinned(item: &Item, policy: &Policy) -> bool {
    let pins_it =
        |entry: &String| entry.strip_prefix(&item.target).is_some_and(|pin| pin.starts_with(['@', ':']));
    !item.target.contains("://") && policy.entries(item.kind.list()).iter().any(pins_it)
}

fn changed_finding(item: &Item, policy: &Policy) -> Finding {
    let now = [&item.target, &item.version, &item.digest].map(String::as_str);
    let now = now.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ");
    let (severity, standing) = match item.approval {
        Approval::Unapproved => (Severity::High, "is no longer approved"),
        _ => (Severity::Low, "is still approved, as its entry pins no version or digest"),
    };
    Finding {
        timestamp: time::format(time::now()),
        rule_id: "hookward.inventory_changed".into(),
        title: "Something that agents load changed since it was approved".into(),
        message: format!("The {} {} is now {now}. It {standing}.", item.kind.noun(), item.name),
        severity,
        tags: vec!["attack.t1195.002".into()],
        outcome: Outcome::Monitored,
        bundle_serial: policy.serial(),
        user: item.user.clone(),
        source_agent: item.agent.clone(),
        source_type: SourceType::Artifact,
        event_type: EventType::ConfigAgent,
        subject: item.target.clone(),
        ..Finding::default()
    }
}
