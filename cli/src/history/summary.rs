//! What a scan comes to: how much was read, what matters most, and what to do next.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet, VecDeque};
use std::path::PathBuf;

use hookward_adapters::transcript::{Ran, Sighting};
use hookward_events::{Finding, Outcome, Severity, scrub, text};
use indicatif::HumanBytes;

use hookward_events::text::count;
use hookward_transcripts::pass::{Pass, Skipped};

/// How many calls with findings may wait for their results.
const AWAITED: usize = 256;

#[derive(Default)]
pub(super) struct Summary {
    agents: BTreeMap<String, Use>,
    rules: BTreeMap<String, Matches>,
    excepted: u64,
    /// The session, the call and the rule.
    awaited: VecDeque<[String; 3]>,
}

#[derive(Default)]
struct Use {
    sessions: HashSet<String>,
    actions: u64,
    findings: u64,
}

#[derive(Default)]
struct Matches {
    count: u64,
    /// Those whose call is known not to have run.
    stopped: u64,
    latest: Finding,
}

impl Summary {
    pub(super) fn add(&mut self, Sighting { event, ran, .. }: &Sighting, findings: &[Finding]) {
        let agent = match self.agents.get_mut(&event.source_agent) {
            Some(agent) => agent,
            None => self.agents.entry(event.source_agent.clone()).or_default(),
        };
        if !agent.sessions.contains(&event.session_id) {
            agent.sessions.insert(event.session_id.clone());
        }
        agent.actions += u64::from(event.event_type.is_action());
        for finding in findings {
            if finding.outcome == Outcome::Excepted {
                self.excepted += 1;
                continue;
            }
            agent.findings += 1;
            let matches = self.rules.entry(finding.rule_id.clone()).or_default();
            matches.count += 1;
            if finding.timestamp >= matches.latest.timestamp {
                matches.latest.clone_from(finding);
            }
            if !event.tool_call_id.is_empty() {
                self.awaited
                    .push_back([&event.session_id, &event.tool_call_id, &finding.rule_id].map(String::clone));
                self.awaited.drain(..self.awaited.len().saturating_sub(AWAITED));
            }
        }
        if event.event_type.is_result() && !event.tool_call_id.is_empty() {
            self.awaited.retain(|[session, call, rule]| {
                let is_answered = *call == event.tool_call_id && *session == event.session_id;
                if is_answered && let Some(matches) = self.rules.get_mut(rule) {
                    matches.stopped += u64::from(*ran == Ran::No);
                }
                !is_answered
            });
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.agents.is_empty()
    }

    pub(super) fn worst(&self) -> Option<Severity> {
        self.rules.values().map(|matches| matches.latest.severity).max()
    }

    /// `paths` are those that the person named.
    pub(super) fn report(&self, pass: &Pass, paths: &[PathBuf]) -> String {
        let is_whole = pass.skipped == Skipped::default();
        if pass.files.is_empty() && is_whole {
            let place = if paths.is_empty() { "in the agents' folders" } else { "there" };
            return format!(
                "No transcripts were found {place}. Name a session file or a folder with --path.\n"
            );
        }
        let size = HumanBytes(pass.size());
        let mut lines = vec![format!("\nRead {} ({size}).", count(pass.files.len() as u64, "file"))];
        lines.extend(self.agents.iter().map(|(agent, Use { sessions, actions, findings })| {
            let sessions = count(sessions.len() as u64, "session");
            format!(
                "  {agent:13}  {sessions}, {}, {}",
                count(*actions, "action"),
                count(*findings, "finding")
            )
        }));
        lines.extend(pass.skipped.sentences());
        if self.excepted > 0 {
            lines.push(format!(
                "{} excepted by the policy, and not counted here.",
                count(self.excepted, "finding")
            ));
        }
        match self.findings(paths) {
            Some(findings) => lines.extend(findings),
            None if self.is_empty() => {
                lines.push("\nNothing was judged: no prompt or call was recognised.".into())
            }
            None if is_whole => lines.push("\nNo findings.".into()),
            None => lines.push("\nNo rule matched what was read. What was skipped is not judged.".into()),
        }
        lines.join("\n") + "\n"
    }

    fn findings(&self, paths: &[PathBuf]) -> Option<Vec<String>> {
        let mut rules: Vec<_> = self.rules.values().collect();
        rules.sort_by_key(|matches| Reverse((matches.latest.severity, matches.count - matches.stopped)));
        let worst = &rules.first()?.latest;
        let mut lines =
            vec![format!("\n{}:", count(rules.iter().map(|matches| matches.count).sum::<u64>(), "finding"))];
        lines.extend(rules.iter().map(|Matches { count, stopped, latest }| {
            let Finding { severity, rule_id, title, .. } = latest;
            let last = latest.timestamp.get(..10).map(|day| format!("; last on {day}")).unwrap_or_default();
            let stopped = if *stopped > 0 { format!("; {stopped} did not run") } else { String::new() };
            format!("  {severity:8} {count:>6}  {rule_id}: {}{last}{stopped}", text::printable(title))
        }));
        let mut command = format!("hookward timeline --session {}", word(&scrub(&worst.session_id)));
        command.extend(paths.iter().map(|path| format!(" --path {}", word(&path.to_string_lossy()))));
        lines.push(format!("\nSee the latest session with {}:\n  {command}", worst.rule_id));
        lines.push(
            "To stop such calls as they are made, list their rules under `enforce` in the policy, and run:"
                .into(),
        );
        lines.push("  hookward hook install".into());
        Some(lines)
    }
}

/// `text` as one word of a command that a person may paste.
fn word(text: &str) -> String {
    let shown = text::printable(text);
    shlex::try_quote(&shown).unwrap_or_default().into_owned()
}
