//! Running a signed candidate policy over this device's own history. Nothing of it is stored or enforced.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use hookward_events::secrets::BODY_PREFIX;
use hookward_events::{Event, Finding, Outcome, Record, Verdict, text, time};
use hookward_pipeline::Home;
use hookward_platform::users;
use hookward_policies::bundle::{self, Trial};
use hookward_policies::{Capability, Policy, Sessions, UNJUDGED};
use hookward_redact::Remains;
use hookward_store::{Filter, Kind, PAGE, Recorder};
use hookward_wire::VERSION;
use hookward_wire::rollout::{EXAMPLE_BYTES, EXAMPLES, RuleReport, TrialReport};

use super::api::ConsoleApi;
use super::inbox::Inbox;
use super::link::ConsoleLink;
use crate::health::Part;
use crate::lock;
use crate::state::State;
use crate::users::home_of;

/// The last trial that was reported on, and the highest that was run.
const OFFERED: &str = "trial offered";
const RAN: &str = "trial ran";

pub struct Trials {
    pub link: Arc<ConsoleLink>,
    pub inbox: Arc<Mutex<Inbox>>,
    pub recorder: Arc<Recorder>,
}

impl Trials {
    /// Runs the trial that the directions name, unless it has been reported on.
    pub fn run(&self, console: &dyn ConsoleApi) {
        let _turn = self.link.state.take_turn("trial");
        let serial = lock(&self.inbox).trial_serial(console.url());
        self.link
            .health
            .note(Part::Trial, self.run_once(console, serial).context("cannot run the console's trial"));
    }

    fn run_once(&self, console: &dyn ConsoleApi, serial: u64) -> Result<()> {
        let (offered, mut ran): (Option<u64>, Option<u64>) =
            self.recorder.read(|store| Ok((store.note(OFFERED)?, store.note(RAN)?)))?;
        if serial == 0 || offered == Some(serial) {
            return Ok(());
        }
        let credential = self.link.credential(console)?;
        let file = console.trial(&credential, serial)?;
        // A console that replays an old trial must not get a new look at the history. A serial that lies in the future
        // is ignored: a leaked key could have set it to the maximum, which would refuse every later trial.
        let floor = ran.filter(|ran| bundle::check_serial(*ran, time::now()).is_ok());
        let accepted = Trial::accept(&file, &self.link.policy.settings().trust()?, floor);
        let device = self.link.policy.facts().device();
        let mut report = TrialReport { version: VERSION, serial, ..TrialReport::default() };
        match accepted.and_then(|trial| Ok((trial.policy(&device)?, trial))) {
            Ok((policy, Trial { days, contents })) => {
                self.go_over_history(&policy, days, &mut report)?;
                ran = Some(contents.serial);
            }
            Err(cause) => report.refusal = cause.to_string(),
        }
        console.report_trial(&credential, &report)?;
        Ok(self.recorder.write(move |writer| {
            writer.set_note(OFFERED, &serial)?;
            ran.map_or(Ok(()), |ran| writer.set_note(RAN, &ran))
        })?)
    }

    fn go_over_history(&self, policy: &Policy, days: u32, report: &mut TrialReport) -> Result<()> {
        let since = Some(time::now() - i64::from(days) * time::DAY);
        let mut filter = Filter { kind: Some(Kind::Event), since, ..Filter::default() };
        let mut replay = HistoryReplay::default();
        loop {
            let page = self.recorder.read(|store| store.records(&filter, PAGE))?;
            let Some(last) = page.last() else { break };
            filter.after = last.sequence;
            for stored in page {
                if let Record::Event(event) = stored.record {
                    replay.judge(policy, *event, &self.link.state, report);
                }
            }
        }
        let matched = replay.rules.into_iter().filter(|(_, rule)| rule.matches > 0);
        report.rules = matched.map(|(rule_id, rule)| RuleReport { rule_id, ..rule }).collect();
        Ok(())
    }
}

#[derive(Default)]
struct HistoryReplay {
    sessions: Sessions,
    homes: HashMap<String, Home>,
    rules: BTreeMap<String, RuleReport>,
}

impl HistoryReplay {
    fn judge(&mut self, policy: &Policy, event: Event, state: &State, report: &mut TrialReport) {
        report.events.bodies += event.command.matches(BODY_PREFIX).count() as u32;
        let remains = Remains::of(&event);
        match remains {
            Remains::Whole => report.events.whole += 1,
            Remains::Redacted => report.events.redacted += 1,
            Remains::Hashed => {
                report.events.hashed += 1;
                return;
            }
        }
        let look_up_home =
            || users::by_name(&event.user).map(|user| home_of(state, &user)).unwrap_or_default();
        let home = self.homes.entry(event.user.clone()).or_insert_with(look_up_home);
        // Masking or cutting can leave a line that does not parse, which is not the call's doing.
        let may_be_unjudged = remains == Remains::Whole || event.verdict == Verdict::Ask;
        // What the policy then in force asked for is no part of what the candidate would have done.
        let event = Event { verdict: Verdict::Pass, ..event };
        let capability =
            if event.event_type.is_result() { Capability::TooLate } else { Capability::AskOrDeny };
        for finding in self.sessions.judge(policy, &event, &home.context(capability)).findings {
            if finding.rule_id != UNJUDGED || may_be_unjudged {
                count(&finding, self.rules.entry(finding.rule_id.clone()).or_default());
            }
        }
    }
}

fn count(finding: &Finding, rule: &mut RuleReport) {
    if finding.outcome == Outcome::Excepted {
        return;
    }
    rule.matches += 1;
    rule.would_block += u32::from(matches!(finding.outcome, Outcome::Blocked | Outcome::Asked));
    let example = text::cut(&finding.subject, EXAMPLE_BYTES).to_owned();
    if rule.examples.len() < EXAMPLES && !rule.examples.contains(&example) {
        rule.examples.push(example);
    }
}
