//! Making a request from the store's record of a blocked call.

use anyhow::{Context, Result, bail, ensure};
use hookward_events::text::{cut, printable};
use hookward_events::time::SECOND;
use hookward_events::{Event, Finding, Outcome, Record, scrub};
use hookward_pipeline::grants::{Grant, block_digest};
use hookward_pipeline::{Person, PolicyInForce};
use hookward_platform::random;
use hookward_store::{Filter, Kind, PAGE, Recorder};
use hookward_wire::request::{ACTIONS_BEFORE, Block, ExceptionRequest, REASON_CHARS, REQUEST_BYTES};

use super::OwnRequest;

const ACTION_BYTES: usize = 300;
/// How many records back the last denied call, or the actions before it, are looked for.
const LOOK_BACK: u32 = 100;

/// One user's records, the newest first.
struct UsersRecords<'a> {
    recorder: &'a Recorder,
    user: &'a str,
}

impl UsersRecords<'_> {
    fn find(&self, filter: Filter, limit: u32) -> Result<impl Iterator<Item = (i64, Record)> + use<>> {
        let filter = Filter { user: Some(self.user.to_owned()), newest_first: true, ..filter };
        let stored = self.recorder.read(|store| store.records(&filter, limit))?;
        Ok(stored.into_iter().map(|stored| (stored.sequence, stored.record)))
    }

    fn findings(&self, filter: Filter, limit: u32) -> Result<Vec<Finding>> {
        let records = self.find(Filter { kind: Some(Kind::Finding), repeats: true, ..filter }, limit)?;
        Ok(records
            .filter_map(|(_, record)| if let Record::Finding(own) = record { Some(*own) } else { None })
            .collect())
    }

    /// Each with its number.
    fn events(&self, filter: Filter, limit: u32) -> Result<Vec<(i64, Event)>> {
        let records = self.find(Filter { kind: Some(Kind::Event), ..filter }, limit)?;
        Ok(records
            .filter_map(|(at, record)| if let Record::Event(own) = record { Some((at, *own)) } else { None })
            .collect())
    }

    fn blocked_finding(&self, id: Option<&str>) -> Result<Finding> {
        let Some(id) = id else {
            let stopped = self.findings(Filter { stopped: true, ..Filter::default() }, LOOK_BACK)?;
            let last = stopped.into_iter().find(|finding| finding.outcome == Outcome::Blocked);
            return last.context("Hookward has denied none of your calls");
        };
        let found = self.findings(Filter { id: Some(id.to_owned()), ..Filter::default() }, 1)?.pop();
        let finding = found.with_context(|| format!("you have no finding {}", printable(id)))?;
        ensure!(
            finding.outcome == Outcome::Blocked,
            "finding {id} blocked nothing, so there is nothing to ask for"
        );
        Ok(finding)
    }

    /// The action that a finding has blocked, with its number.
    fn event_of(&self, finding: &Finding) -> Result<(i64, Event)> {
        let id = Some(finding.event_ids.last().cloned().unwrap_or_default());
        let event = self.events(Filter { id, repeats: true, ..Filter::default() }, 1)?.pop();
        event.context("that call is no longer on record. Make it again, and then ask")
    }

    fn actions_before(&self, number: i64, session_id: &str) -> Result<Vec<String>> {
        if session_id.is_empty() {
            return Ok(Vec::new());
        }
        let filter =
            Filter { session_id: Some(session_id.to_owned()), before: Some(number), ..Filter::default() };
        let events = self.events(filter, LOOK_BACK)?.into_iter().map(|(_, event)| event);
        let actions = events.filter(|event| event.event_type.is_action()).take(ACTIONS_BEFORE);
        let mut lines: Vec<_> = actions.map(|event| in_short(&event)).collect();
        lines.reverse();
        Ok(lines)
    }
}

fn in_short(event: &Event) -> String {
    let start = cut(event.subject(), ACTION_BYTES);
    format!("{} {start}{}", event.event_type, if start.len() < event.subject().len() { "…" } else { "" })
}

fn checked_reason(given: &str) -> Result<String> {
    let reason = scrub(given.trim()).into_owned();
    ensure!(!reason.is_empty(), "give a reason, which is what the operator decides by");
    ensure!(reason.chars().count() <= REASON_CHARS, "a reason has at most {REASON_CHARS} characters");
    Ok(reason)
}

/// For the call of the finding with that id, or else for the person's last denied call.
pub(crate) fn draft(
    recorder: &Recorder,
    in_force: &PolicyInForce,
    person: &Person,
    finding_id: Option<&str>,
    reason: &str,
    now: i64,
) -> Result<OwnRequest> {
    let reason = checked_reason(reason)?;
    if !in_force.takes_requests() {
        bail!(in_force.with_help("the policy lets the console approve nothing (`console_may_approve`)."));
    }
    let records = UsersRecords { recorder, user: &person.name };
    let named = records.blocked_finding(finding_id)?;
    let mut findings =
        records.findings(Filter { call_id: Some(named.call_id.clone()), ..Filter::default() }, PAGE)?;
    findings.retain(|finding| finding.outcome == Outcome::Blocked);
    findings.reverse();
    if let Some(Finding { rule_id, .. }) =
        findings.iter().find(|finding| !in_force.may_approve(&finding.rule_id))
    {
        let rule_id = printable(rule_id);
        bail!(
            in_force
                .with_help(&format!("the policy does not let the console approve what {rule_id} blocks."))
        );
    }
    ensure!(
        !named.call_digest.is_empty(),
        "only a call that was read in full, and stopped before it ran under this policy, can be approved"
    );

    let mut blocks = Vec::new();
    let mut block_digests = Vec::new();
    for finding in &findings {
        let (_, event) = records.event_of(finding)?;
        block_digests.push(block_digest(&person.key, &named.call_digest, &finding.rule_id, &event));
        blocks.push(Block {
            rule_id: finding.rule_id.clone(),
            message: finding.message.clone(),
            event_type: event.event_type,
            subject: event.subject().to_owned(),
            cwd: event.cwd,
        });
    }
    let (number, _) = records.event_of(&named)?;
    let longest = in_force.policy.settings().longest_approval;
    let request = ExceptionRequest {
        id: format!("r-{}", random::hex(7)),
        user: person.name.clone(),
        reason,
        actions_before: records.actions_before(number, &named.session_id)?,
        finding_id: named.id,
        source_agent: named.source_agent,
        session_id: named.session_id,
        repository: named.repository,
        blocks,
        longest_seconds: u32::try_from(longest / SECOND).unwrap_or(u32::MAX),
    };
    // Nobody may be asked to approve a part that they are not shown.
    ensure!(
        serde_json::to_vec(&request)?.len() <= REQUEST_BYTES,
        "that call has too many blocked parts to put before an operator. Split it, and ask for each part"
    );
    let grant = Grant {
        request_id: request.id.clone(),
        user: person.name.clone(),
        rule_ids: request.rule_ids(),
        call_digest: named.call_digest,
        blocks: block_digests,
        ..Grant::default()
    };
    let finding_ids = findings.into_iter().map(|finding| finding.id).collect();
    Ok(OwnRequest { request, made_at: now, finding_ids, grant, ..OwnRequest::default() })
}
