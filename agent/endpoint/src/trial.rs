//! Running a signed candidate policy over this device's own history. Nothing of it is stored or enforced.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use hookward_events::secrets::BODY_PREFIX;
use hookward_events::{Event, Outcome, Record, Verdict, text, time};
use hookward_platform::users;
use hookward_policies::bundle::Trial;
use hookward_policies::{Capability, Policy, Sessions, UNJUDGED};
use hookward_redact::Remains;
use hookward_store::{Filter, Kind};
use hookward_wire::VERSION;
use hookward_wire::rollout::{DEVICE_TRIALS, EXAMPLE_BYTES, EXAMPLES, RuleReport, TrialReport};

use crate::identity::Home;
use crate::request::PAGE;
use crate::sync::Link;

/// The last trial that was reported on, and the highest that was run.
const OFFERED: &str = "trial offered";
const RAN: &str = "trial ran";

impl Link<'_> {
    pub fn run_trial(&self, serial: u64) -> Result<()> {
        let endpoint = self.endpoint;
        let (offered, ran): (Option<u64>, Option<u64>) =
            endpoint.read(|store| Ok((store.note(OFFERED)?, store.note(RAN)?)))?;
        if serial == 0 || offered == Some(serial) {
            return Ok(());
        }
        let file = self.console.get(&format!("{DEVICE_TRIALS}/{serial}"), &self.credential)?;
        let mut report = TrialReport { version: VERSION, serial, ..TrialReport::default() };
        // A console that replays an old trial must not get a new look at the history. A thief's serial sets no floor.
        let floor = ran.filter(|ran| hookward_policies::bundle::check_serial(*ran, time::now()).is_ok());
        let accepted = Trial::accept(&file, &endpoint.settings().trust()?, floor);
        let ran = match accepted.and_then(|trial| Ok((trial.policy(&endpoint.facts().device())?, trial))) {
            Ok((policy, Trial { days, contents })) => {
                self.go_over(&policy, days, &mut report).map(|()| Some(contents.serial))?
            }
            Err(cause) => {
                report.refusal = cause.to_string();
                ran
            }
        };
        self.console.send(DEVICE_TRIALS, &self.credential, &report)?;
        endpoint.write(|writer| {
            writer.set_note(OFFERED, &serial)?;
            ran.map_or(Ok(()), |ran| writer.set_note(RAN, &ran))
        })
    }

    fn go_over(&self, policy: &Policy, days: u32, report: &mut TrialReport) -> Result<()> {
        let since = Some(time::now() - i64::from(days) * time::DAY);
        let mut filter = Filter { kind: Some(Kind::Event), since, ..Filter::default() };
        let in_force = self.endpoint.in_force();
        let mut sessions = Sessions::default();
        let mut homes = HashMap::new();
        let mut rules = BTreeMap::<String, RuleReport>::new();
        loop {
            let page = self.endpoint.read(|store| store.records(&filter, PAGE))?;
            let Some(last) = page.last() else { break };
            filter.after = last.sequence;
            for stored in page {
                let Record::Event(event) = stored.record else { continue };
                report.events.bodies += event.command.matches(BODY_PREFIX).count() as u32;
                match Remains::of(&event) {
                    Remains::Whole => report.events.whole += 1,
                    Remains::Redacted => report.events.redacted += 1,
                    Remains::Hashed => {
                        report.events.hashed += 1;
                        continue;
                    }
                }
                let home: &Home = homes.entry(event.user.clone()).or_insert_with(|| {
                    users::by_name(&event.user)
                        .map(|user| self.endpoint.person(user.id).home.clone())
                        .unwrap_or_default()
                });
                // Masking or cutting can leave a line that does not parse, which is not the call's doing.
                let may_be_unjudged = Remains::of(&event) == Remains::Whole || event.verdict == Verdict::Ask;
                // What the policy then in force asked for is no part of what the candidate would have done.
                let event = Event { verdict: Default::default(), ..*event };
                let capability =
                    if event.event_type.is_result() { Capability::TooLate } else { Capability::AskOrDeny };
                for finding in sessions.judge(policy, &event, &in_force.context(home, capability)).findings {
                    if finding.rule_id == UNJUDGED && !may_be_unjudged {
                        continue;
                    }
                    let rule = rules.entry(finding.rule_id).or_default();
                    rule.matches += u32::from(finding.outcome != Outcome::Excepted);
                    rule.would_block +=
                        u32::from(matches!(finding.outcome, Outcome::Blocked | Outcome::Asked));
                    let example = text::cut(&finding.subject, EXAMPLE_BYTES).to_owned();
                    if finding.outcome != Outcome::Excepted
                        && rule.examples.len() < EXAMPLES
                        && !rule.examples.contains(&example)
                    {
                        rule.examples.push(example);
                    }
                }
            }
        }
        let matched = rules.into_iter().filter(|(_, rule)| rule.matches > 0);
        report.rules = matched.map(|(rule_id, rule)| RuleReport { rule_id, ..rule }).collect();
        Ok(())
    }
}
