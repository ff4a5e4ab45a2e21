//! Runs the rules over events that are long past.

use std::path::PathBuf;

use hookward_adapters::transcript::fingerprint;
use hookward_events::{CommandsKept, ContentKept, DigestKey, Event, Finding, Os, time};
use hookward_platform::{random, users};
use hookward_policies::{Context, Device, Policy, Power, Sessions, Source};
use hookward_redact::Redactor;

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
    home: String,
    now: i64,
}

impl PolicyChoice {
    pub(super) fn judge(&self, active: impl FnOnce() -> anyhow::Result<Policy>) -> anyhow::Result<Judge> {
        let policy = match &self.policy {
            Some(folder) => Policy::from_source(&Source::read(folder)?, &Device::default())?,
            None => active()?,
        };
        let home = std::env::home_dir().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Judge {
            policy,
            sessions: Sessions::default(),
            user: users::current().name,
            home,
            now: time::now(),
        })
    }
}

impl Judge {
    /// Gives `event` its user and verdict. A finding's id is the same on every scan.
    pub(super) fn findings(&mut self, event: &mut Event) -> Vec<Finding> {
        event.user.clone_from(&self.user);
        let (os, home) = home_of(&event.project_path).unwrap_or((Os::HOST, &self.home));
        let context = Context { os, home, real_home: "", now: self.now, power: Power::TooLate, paused: &[] };
        let mut judgement = self.sessions.judge(&self.policy, event, &context);
        event.verdict = judgement.verdict;
        for finding in &mut judgement.findings {
            finding.id = format!("{:016x}", fingerprint(&[event.id.as_bytes(), finding.rule_id.as_bytes()]));
        }
        judgement.findings
    }
}

/// The home that a project lies in. A transcript may have been brought from another person's machine.
fn home_of(project: &str) -> Option<(Os, &str)> {
    let (os, start) = match project.split_once("/Users/") {
        _ if project.starts_with("/home/") => (Os::Linux, "/home/".len()),
        Some(("", _)) if !project.starts_with("/Users/Shared") => (Os::Macos, "/Users/".len()),
        Some((drive, _)) if drive.len() == 2 && drive.ends_with(':') => (Os::Windows, "C:/Users/".len()),
        _ => return None,
    };
    let name = project.get(start..)?.split('/').next()?;
    Some((os, project.get(..start + name.len())?))
}

pub(super) fn redactor(content: ContentKept, commands: CommandsKept) -> Redactor {
    Redactor { content, commands, key: DigestKey(random::bytes()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_project_tells_its_home_and_system() {
        assert_eq!(home_of("/home/ana/app"), Some((Os::Linux, "/home/ana")));
        assert_eq!(home_of("/Users/ana"), Some((Os::Macos, "/Users/ana")));
        assert_eq!(home_of("D:/Users/ana/app"), Some((Os::Windows, "D:/Users/ana")));
        assert_eq!(home_of("/srv/Users/app"), None);
    }
}
