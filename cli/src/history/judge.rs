//! Runs the rules over events that are long past.

use std::collections::HashSet;
use std::path::PathBuf;

use hookward_adapters::transcript::fingerprint;
use hookward_events::{CommandsKept, ContentKept, DigestKey, Event, Finding, time};
use hookward_platform::{random, users};
use hookward_policies::{Capability, Context, Device, Policy, Sessions, Source};
use hookward_redact::Redactor;

use crate::device;
use hookward_transcripts::Machines;

#[derive(Debug, clap::Args)]
pub(super) struct PolicyChoice {
    /// Judge by this policy folder, and not by the policy in force
    #[arg(long, value_name = "DIR")]
    policy: Option<PathBuf>,
}

pub(super) struct Judge {
    pub(super) policy: Policy,
    sessions: Sessions,
    user: String,
    own_home: String,
    /// Where links lead from that. Empty if it is no link.
    own_real_home: String,
    machines: Machines,
    /// Each session and rule that has had a finding about the permission mode.
    raised: HashSet<u64>,
    now: i64,
}

impl PolicyChoice {
    pub(super) fn judge(&self) -> anyhow::Result<Judge> {
        let policy = match &self.policy {
            Some(folder) => Policy::from_source(&Source::read(folder)?, &Device::default())?,
            None => device::policy_in_force()?,
        };
        let home = std::env::home_dir().unwrap_or_default().to_string_lossy().replace('\\', "/");
        let real_home = users::other_name_of_home(home.as_ref());
        Ok(Judge {
            policy,
            sessions: Sessions::default(),
            user: users::current().name,
            machines: Machines::new(home.clone()),
            own_real_home: real_home.unwrap_or_default().to_string_lossy().replace('\\', "/"),
            own_home: home,
            raised: HashSet::new(),
            now: time::now(),
        })
    }
}

impl Judge {
    /// Gives `event` its user and verdict. A finding's id is the same on every scan.
    pub(super) fn findings(&mut self, event: &mut Event) -> Vec<Finding> {
        event.user.clone_from(&self.user);
        let (os, home) = self.machines.of(event);
        let real_home = if home == self.own_home { self.own_real_home.as_str() } else { "" };
        let context = Context {
            later_layers: Default::default(),
            os,
            home: &home,
            real_home,
            now: self.now,
            capability: Capability::TooLate,
            paused: &[],
        };
        let mut judgement = self.sessions.judge(&self.policy, event, &context);
        event.verdict = judgement.verdict;
        if event.reports_elevated_mode() {
            judgement.findings.retain(|finding| {
                let key = [&event.source_agent, &event.session_id, &finding.rule_id].map(String::as_bytes);
                self.raised.insert(fingerprint(&key))
            });
        }
        for finding in &mut judgement.findings {
            finding.id = format!("{:016x}", fingerprint(&[event.id.as_bytes(), finding.rule_id.as_bytes()]));
        }
        judgement.findings
    }
}

pub(super) fn redactor(content: ContentKept, commands: CommandsKept) -> Redactor {
    Redactor { content, commands, key: DigestKey(random::bytes()) }
}
